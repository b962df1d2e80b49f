//! Windows, with a count of their hours that owes nothing to the tools' own.

use crate::support::{DAY, HOUR, NOW};
use proptest::prelude::*;
use proptest::sample::select;

/// It is in UTC, as the sandbox is.
#[derive(Clone, Copy, Debug)]
pub(super) struct Window {
    text: &'static str,
    /// The days on which it opens, where Monday is 0.
    days: &'static [i64],
    first_hour: i64,
    hours: i64,
}

/// Histories begin on a Friday at 09:00, so the first two change within minutes or hours of that.
const WINDOWS: [Window; 4] = [
    Window { text: "09:00-10:00", days: &[0, 1, 2, 3, 4, 5, 6], first_hour: 9, hours: 1 },
    Window { text: "Mon-Fri 08:00-18:00", days: &[0, 1, 2, 3, 4], first_hour: 8, hours: 10 },
    Window { text: "Thu-Sat 22:00-10:00", days: &[3, 4, 5], first_hour: 22, hours: 12 },
    Window { text: "Fri-Sun", days: &[4, 5, 6], first_hour: 0, hours: 24 },
];

pub(super) fn any_or_none() -> impl Strategy<Value = Option<Window>> {
    prop::option::weighted(0.4, select(&WINDOWS[..]))
}

/// The flag of `jsc-set` that settings it.
pub(super) fn flag(window: Option<Window>) -> String {
    window.map(|window| format!("--window '{}'", window.text)).unwrap_or_default()
}

/// Whether a start is allowed so many seconds after [`NOW`].
pub(super) fn allows(window: Option<Window>, seconds: i64) -> bool {
    window.is_none_or(|Window { days, first_hour, hours, .. }| {
        let since_opening = NOW + seconds - first_hour * HOUR;
        // The epoch fell on a Thursday.
        let day = (since_opening.div_euclid(DAY) + 3).rem_euclid(7);
        days.contains(&day) && since_opening.rem_euclid(DAY) < hours * HOUR
    })
}
