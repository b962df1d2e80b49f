//! A record from any source. It may lack keys, and its values may be of any type.

use crate::base::clock::Time;
use crate::base::json;
use serde_json::value::RawValue;
use std::borrow::Cow;

/// The keys that the report looks at, in any kind of record.
#[rustfmt::skip]
macro_rules! keys {
    ($($key:ident)+) => {
        #[derive(Clone, Copy, Debug, Default)]
        pub(super) struct LooseRecord<'a> {
            $(pub $key: Field<'a>,)+
            /// `for`.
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
    detail verified cwd started_at ended_at cost_usd denied
    every cron timezone when waits_for each cap home_agent
    outcome on pace next last_result last_check at run ahead since until
}

impl<'a> LooseRecord<'a> {
    /// A bare string or number stands for a record of that name.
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

    /// How many times in a row it has failed, as it was written, if it has.
    pub(super) fn failures(&self) -> Option<Cow<'a, str>> {
        self.fail_count.number().filter(|count| *count > 0.0)?;
        self.fail_count_text.text().or_else(|| self.fail_count.text())
    }

    /// What its problem says, if it has one.
    pub(super) fn trouble(&self) -> Option<Cow<'a, str>> {
        self.problem.record().map(|problem| problem.said())
    }

    /// What a problem says.
    pub(super) fn said(&self) -> Cow<'a, str> {
        self.message.text().or_else(|| self.code.text()).unwrap_or_else(|| self.label())
    }

    /// A decision's last check, if it failed and the command is still meant to run.
    pub(super) fn failed_check(&self) -> Option<LooseRecord<'a>> {
        let undecided = ["off", "no-work", "start", "resume", "started", "resumed", "skipped"];
        let stands = !undecided.iter().any(|outcome| self.outcome.is(outcome));
        self.last_check.record().filter(|check| stands && check.outcome.is("check-failed"))
    }

    /// A pulse whose writer has never been set up here.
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

    /// A string's text, or any other value as JSON.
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

    /// A time as people read it; anything else as it stands.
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
