//! Counts the windows in which no tick came.

use super::{JobSettings, Snapshot};
use crate::store::journal::{self, Event};
use crate::store::{Context, Journal};
use jsc_base::{DAY, Time, show, zone};
use jsc_filters::wire::{Code, Job, Problem};

/// Windows are counted this far back, by looking at the clock at this interval.
const LOOKED_BACK: i64 = 30 * DAY;
const STEP: i64 = 60;

/// Says so if the latest windows of a job that is on have all passed without a tick.
pub(crate) fn windows(context: &Context, jobs: &[Job], snapshot: &Snapshot) -> Option<Problem> {
    let (state, now) = (&context.project.state, snapshot.now);
    let on = jobs.iter().filter(|it| snapshot.settings.is_on(&it.name));
    let mut windows = on
        .filter_map(|it| {
            Some((
                JobSettings::of(it, &snapshot.settings).window?,
                snapshot.history(it).switched_on?,
            ))
        })
        .peekable();
    windows.peek()?;
    let gap = |entry: journal::Entry| {
        if let Event::Gap { last_tick } = entry.event { Some([last_tick, entry.at]) } else { None }
    };
    let mut gaps: Vec<_> =
        Journal::of_gaps(state).read().into_iter().flatten().filter_map(gap).collect();
    gaps.push([journal::last_tick(state)?, now]);
    let zone = zone::local();
    let missed = windows
        .map(|(window, since)| {
            count(&gaps, since.max(now.plus(-LOOKED_BACK)), now, |time| {
                window.next_open(time, zone)
            })
        })
        .max()?;
    let which = if missed == 1 { "window".into() } else { format!("{missed} windows") };
    let message = format!("no tick came in the last {which}: was the machine asleep?");
    (missed > 0).then(|| Problem::new(Code::MissedWindows, message, show(&context.project.root)))
}

/// `gaps` are the spans without a tick, oldest first, and the last of them ends now.
fn count(gaps: &[[Time; 2]], since: Time, now: Time, next_open: impl Fn(Time) -> Time) -> usize {
    let ticking = gaps.iter().zip([since].into_iter().chain(gaps.iter().map(|[_, end]| *end)));
    let served = ticking
        .filter(|([end, _], start)| next_open(*start) <= *end)
        .map(|([end, _], _)| *end)
        .max();
    let (mut time, mut missed) = (served.unwrap_or(since).max(since), 0);
    let mut counts = next_open(time) > time;
    while time <= now {
        time = next_open(time).max(time);
        while time <= now && next_open(time) <= time {
            time = time.plus(STEP);
        }
        missed += usize::from(std::mem::replace(&mut counts, true) && time <= now);
    }
    missed
}
