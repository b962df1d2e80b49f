//! A leniently parsed record from any source. It may lack keys, and its values may be of any type.

use crate::wire::queue::task_id;
use jsc_base::{Time, json};
use serde_json::value::RawValue;
use std::borrow::Cow;

/// Defines `LooseRecord`, with a field for each key that the report reads from any kind of record.
#[rustfmt::skip]
macro_rules! keys {
    ($($key:ident)+) => {
        #[derive(Clone, Copy, Debug, Default)]
        pub(super) struct LooseRecord<'a> {
            $(pub $key: Field<'a>,)+
            /// The value of the key `for`, which is a keyword in Rust.
            pub key: Field<'a>,
        }

        impl<'a> LooseRecord<'a> {
            fn set(&mut self, key: &str, value: &'a RawValue) {
                match key {
                    $(stringify!($key) => self.$key = Field(Some(value)),)+
                    "for" => self.key = Field(Some(value)),
                    _ => {}
                }
            }
        }
    };
}

keys! {
    name title command skill id file state problem message code path line
    ts age pid cli session next_run fail_count fail_count_text
    detail verified cwd project review step result question verify proved started_at ended_at cost_usd denied
    every cron timezone when waits_for each cap home_agent
    outcome on pace next last_result last_check at run ahead since until
}

impl<'a> LooseRecord<'a> {
    /// Reads a record. A value that is not an object becomes a record with that value as its name.
    pub(super) fn read(value: &'a RawValue) -> LooseRecord<'a> {
        let mut record = LooseRecord::default();
        if !json::entries(value, |key, value| record.set(key, value)) {
            record.name = Field(Some(value));
        }
        record
    }

    pub(super) fn label(&self) -> Cow<'a, str> {
        let names = [self.name, self.title, self.command, self.skill, self.id, self.file];
        names.into_iter().find_map(Field::text).unwrap_or(Cow::Borrowed("?"))
    }

    /// The id of the queued task that a run or a decision is for.
    pub(super) fn task(&self) -> Option<Cow<'a, str>> {
        let job = self.command.text().or(self.name.text())?;
        self.key.text().filter(|key| task_id(&job, Some(key)).is_some())
    }

    /// Names the item that a run or a decision is for.
    pub(super) fn item(&self) -> Option<Cow<'a, str>> {
        let key = self.key.text()?;
        Some(format!("{} {key}", if self.task().is_some() { "task" } else { "for" }).into())
    }

    /// Returns the number of failures in a row, spelled as in the input, if it is above zero.
    pub(super) fn failures(&self) -> Option<Cow<'a, str>> {
        self.fail_count.number().filter(|count| *count > 0.0)?;
        self.fail_count_text.text().or_else(|| self.fail_count.text())
    }

    /// Returns the message of the record's problem, if it has one.
    pub(super) fn problem_message(&self) -> Option<Cow<'a, str>> {
        self.problem.record().map(|problem| problem.message_text())
    }

    /// Returns the record's message, falling back to its code and then to its label.
    pub(super) fn message_text(&self) -> Cow<'a, str> {
        self.message.text().or_else(|| self.code.text()).unwrap_or_else(|| self.label())
    }

    /// Returns a decision's last check if that check failed, unless the decision's outcome makes
    /// the failure irrelevant.
    pub(super) fn failed_check(&self) -> Option<LooseRecord<'a>> {
        let superseding = ["off", "no-work", "start", "resume", "started", "resumed", "skipped"];
        if superseding.iter().any(|outcome| self.outcome.is(outcome)) {
            return None;
        }
        self.last_check.record().filter(|check| check.outcome.is("check-failed"))
    }

    /// Whether this is a heartbeat whose writer has never been set up on this machine.
    pub(super) fn has_no_directory(&self) -> bool {
        self.problem.record().is_some_and(|problem| problem.code.is("no-directory"))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Field<'a>(pub Option<&'a RawValue>);

impl<'a> Field<'a> {
    fn known(self) -> Option<&'a RawValue> {
        self.0.filter(|value| value.get() != "null")
    }

    /// Returns the text of a string, or the JSON of any other value. `null` gives `None`.
    pub(super) fn text(self) -> Option<Cow<'a, str>> {
        self.known().map(|value| json::string(value).unwrap_or(Cow::Borrowed(value.get())))
    }

    pub(super) fn is(self, word: &str) -> bool {
        self.text().is_some_and(|text| text == word)
    }

    pub(super) fn number(self) -> Option<f64> {
        self.text()?.parse().ok()
    }

    pub(super) fn time(self) -> Option<Time> {
        self.text()?.parse().ok()
    }

    /// Formats a time in the local zone. Any other value is returned unchanged.
    pub(super) fn local(self) -> Option<Cow<'a, str>> {
        self.time().map(|time| time.local().into()).or_else(|| self.text())
    }

    pub(super) fn record(self) -> Option<LooseRecord<'a>> {
        self.known().filter(|value| value.get() != "false").map(LooseRecord::read)
    }

    pub(super) fn items(self) -> Vec<Field<'a>> {
        let mut items = Vec::new();
        self.known().map(|list| json::items(list, |item| items.push(Field(Some(item)))));
        items
    }
}
