//! Computes when a job may next start. It does no I/O.

use jiff::tz::TimeZone;
use jsc_base::{Span, Time, zone};
use jsc_filters::sources::Cron;

/// How many coming starts are listed, at most.
pub(crate) const AHEAD_MAX: usize = 20_000;

#[derive(Clone, Debug)]
pub(crate) enum Recurrence {
    /// The check alone decides.
    Work,
    /// An interval of elapsed time, which a change to or from summer time does not affect.
    Every(Span),
    Cron {
        text: String,
        zone: Option<String>,
    },
    /// One start, from this time on.
    Once(Time),
}

impl Recurrence {
    pub(crate) fn label(&self) -> Option<String> {
        match self {
            Recurrence::Work => None,
            Recurrence::Once(_) => Some("once".into()),
            Recurrence::Every(span) => Some(span.to_string()),
            Recurrence::Cron { text, .. } => Some(text.clone()),
        }
    }

    /// Returns the moment from which a start is allowed, or `None` if one is allowed at any time.
    /// Cron times up to `waits_since` do not count.
    pub(crate) fn next(
        &self,
        last_start: Option<Time>,
        waits_since: Time,
    ) -> Result<Option<Time>, String> {
        match self {
            Recurrence::Work => Ok(None),
            Recurrence::Once(time) => Ok(Some(*time)),
            Recurrence::Every(span) => Ok(last_start.map(|start| start.plus(span.seconds()))),
            Recurrence::Cron { text, zone } => {
                let after = last_start.unwrap_or(waits_since).max(waits_since);
                let next = text.parse::<Cron>()?.next(after, &zone_of(zone.as_deref())?);
                next.map(Some).ok_or_else(|| format!("`{text}` matches no later time"))
            }
        }
    }

    /// Returns the start times from `first` through `end`, assuming that each run starts on time.
    /// `delay` moves a time on to when a start is next allowed.
    pub(crate) fn ahead(&self, first: Time, end: Time, delay: impl Fn(Time) -> Time) -> Vec<Time> {
        let step: Box<dyn Fn(Time) -> Option<Time>> = match self {
            Recurrence::Work => return Vec::new(),
            Recurrence::Once(_) => Box::new(|_| None),
            Recurrence::Every(span) => Box::new(|start| Some(start.plus(span.seconds()))),
            Recurrence::Cron { text, zone } => {
                match (text.parse::<Cron>(), zone_of(zone.as_deref())) {
                    (Ok(cron), Ok(zone)) => Box::new(move |start| cron.next(start, &zone)),
                    _ => return Vec::new(),
                }
            }
        };
        let starts = std::iter::successors(Some(delay(first)), |start| {
            step(*start).filter(|next| next > start).map(&delay)
        });
        starts.take_while(|start| *start <= end).take(AHEAD_MAX).collect()
    }
}

fn zone_of(name: Option<&str>) -> Result<TimeZone, String> {
    match name {
        None | Some("local") => Ok(zone::local().clone()),
        Some(name) => zone::named(name).ok_or_else(|| format!("`{name}` is not a time zone")),
    }
}
