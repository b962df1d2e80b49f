//! Five-field cron expressions.

use crate::base::clock::Time;
use crate::base::text::quote;
use croner::parser::{CronParser, FixedTimeRule, Seconds, Year};
use jiff::{Timestamp, tz::TimeZone};
use std::str::FromStr;

#[rustfmt::skip]
const MONTHS: [&str; 12] = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const DAYS: [&str; 7] = ["sun", "mon", "tue", "wed", "thu", "fri", "sat"];

#[derive(Clone, Debug)]
pub(crate) struct Cron(Box<croner::Cron>);

impl Cron {
    /// The first matching time after `after`.
    pub(crate) fn next(&self, after: Time, zone: &TimeZone) -> Option<Time> {
        let next = self.0.find_next_occurrence(&after.in_zone(zone), false).ok()?;
        Some(next.timestamp().into())
    }
}

impl FromStr for Cron {
    type Err = String;

    fn from_str(text: &str) -> Result<Cron, String> {
        let refuse = |why: &str| format!("{} is no cron expression: {why}", quote(text));
        let fields: Vec<&str> = text.split_whitespace().collect();
        if fields.len() != 5 {
            return Err(refuse("write five fields, minute hour day month weekday"));
        }
        // The crate knows more than cron does (L, W, #, ?); a schedule does not.
        for (field, names) in fields.iter().zip([&[][..], &[], &[], &MONTHS, &DAYS]) {
            let known = |part: &str| {
                part == "*"
                    || (!part.is_empty() && part.bytes().all(|b| b.is_ascii_digit()))
                    || names.iter().any(|name| part.eq_ignore_ascii_case(name))
            };
            if !field.split([',', '-', '/']).all(known) {
                return Err(refuse(&format!(
                    "{} is no number, name, list, range or step",
                    quote(field)
                )));
            }
        }
        let parser = CronParser::builder()
            .seconds(Seconds::Disallowed)
            .year(Year::Disallowed)
            // So that `0 1,13 * * *` runs once, not twice, in the hour that autumn repeats.
            .fixed_time_rule(FixedTimeRule::NoWildcard)
            .build();
        let parsed = parser.parse(&fields.join(" ")).map_err(|error| refuse(&error.to_string()))?;
        let cron = Cron(Box::new(parsed));
        match cron.next(Timestamp::UNIX_EPOCH.into(), &TimeZone::UTC) {
            Some(_) => Ok(cron),
            None => Err(refuse("no date ever matches it")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_cron_knows_is_read() {
        for text in ["0 8 * * 1-5", "*/15 0-6/2 1,15 JAN-mar sun", "0 0 29 2 *", "0 0 * * 7"] {
            assert!(text.parse::<Cron>().is_ok(), "{text}");
        }
        for text in [
            "@daily",
            "0 0 L * *",
            "0 0 * * 5#2",
            "0 0 31 2 *",
            "0 0 8 * * *",
            "*/0 * * * *",
            "mon * * * *",
        ] {
            assert!(text.parse::<Cron>().is_err(), "{text}");
        }
    }
}
