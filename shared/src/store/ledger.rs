//! The few facts about the past that decisions need, so that a tick never reads old runs. Pure.
//!
//! A start is entered when it is recorded, and stays *open* until somebody finds its end in the
//! run's own record and closes it. Supervisors therefore never write here.

use super::file::Version;
use super::record::Record;
use crate::base::clock::Time;
use crate::wire::runs::RunState;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

pub(crate) const DAY: i64 = 86_400;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ledger {
    version: Version,
    /// How many runs have been given an id.
    pub sequence: u64,
    pub commands: BTreeMap<String, History>,
    pub open: Vec<Open>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct History {
    pub switched_on: Option<Time>,
    /// Starts and resumes.
    pub starts: u64,
    /// How many of them gave their work back.
    pub returned: u64,
    pub last_start: Option<Time>,
    pub future_start: Option<FutureStart>,
    pub last_run: Option<Time>,
    pub last_success: Option<Time>,
    pub last_end: Option<LastEnd>,
    /// In a row.
    pub failures: u32,
    pub handed: Vec<Handed>,
    /// The runs that were lost since its last start.
    pub lost: Vec<String>,
}

/// A last start that lay in the future, and when a tick first saw that. The pace counts from then.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FutureStart {
    pub start: Time,
    pub seen: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LastEnd {
    pub run: String,
    pub result: RunState,
    pub at: Time,
    pub message: Option<String>,
}

/// Words that a run was resumed with, while `$LAST_RUN` was `since`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Handed {
    pub run: String,
    pub found: String,
    pub since: Time,
}

/// A start or resume whose end has not been entered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Open {
    pub run: String,
    /// The number of its first attempt; a revival adds more.
    pub attempt: usize,
    pub command: String,
    /// The hash of its `for`.
    pub key: Option<String>,
    pub found: Option<String>,
    pub started_at: Time,
    /// The `$LAST_RUN` that its check was given.
    pub since: Time,
    /// Whether it moved `$LAST_RUN` to its start.
    pub moved: bool,
}

impl Open {
    /// The record's latest attempt, which no check prompted.
    pub(crate) fn of(record: &Record) -> Open {
        let (run, command, started_at) =
            (record.id.clone(), record.command.clone(), record.latest.started_at);
        Open {
            run,
            attempt: record.number(),
            command,
            key: None,
            found: None,
            started_at,
            since: started_at,
            moved: false,
        }
    }
}

impl History {
    /// `$LAST_RUN` or `$LAST_SUCCESS`, from the mark that runs have moved.
    pub(crate) fn since(&self, mark: Option<Time>, now: Time) -> Time {
        mark.max(self.switched_on).map_or(now.plus(-DAY), |since| since.min(now))
    }

    /// Where the pace counts from, given the last start on any machine.
    pub(crate) fn pace_from(&self, start: Time, now: Time) -> Time {
        self.future_start
            .filter(|future| future.start == start)
            .map_or(start, |future| future.seen)
            .min(now)
    }

    pub(crate) fn count_start(&mut self, at: Time) {
        self.starts = self.starts.saturating_add(1);
        self.last_start = Some(at);
        self.future_start = None;
        self.lost.clear();
    }

    /// Pins what lies in the future to now, so that a clock set back delays things once, and not
    /// until it has caught up.
    pub(crate) fn distrust_future(&mut self, last_start: Option<Time>, now: Time) {
        if let Some(start) = last_start.filter(|start| *start > now) {
            self.future_start = Some(FutureStart { start, seen: self.pace_from(start, now) });
        }
        let ended = self.last_end.as_mut().map(|end| &mut end.at);
        let marks =
            [self.switched_on.as_mut(), self.last_run.as_mut(), self.last_success.as_mut(), ended];
        marks.into_iter().flatten().for_each(|time| *time = now.min(*time));
    }
}

impl Ledger {
    pub(crate) fn history(&mut self, command: &str) -> &mut History {
        self.commands.entry(command.into()).or_default()
    }

    /// `$LAST_RUN` moves now, so that no other tick finds the same work while the agent starts up.
    /// [`Ledger::close`] moves it back if the agent never takes the work on.
    pub(crate) fn enter(&mut self, open: Open) {
        let oldest = self.open.iter().map(|other| other.since).fold(open.since, Time::min);
        let history = self.history(&open.command);
        history.count_start(open.started_at);
        if open.moved {
            history.last_run = Some(open.started_at);
        }
        history.handed.retain(|handed| handed.since >= oldest);
        if let Some(found) = open.found.clone().filter(|_| open.attempt > 0) {
            history.handed.push(Handed { run: open.run.clone(), found, since: open.since });
        }
        self.open.push(open);
    }

    /// Enters a run's end, and says whether its work was taken on. Without a record nobody knows,
    /// so it counts as taken.
    pub(crate) fn close(&mut self, open: &Open, record: Option<&Record>, result: RunState) -> bool {
        self.open.retain(|other| other.run != open.run);
        let attempts =
            || record.into_iter().flat_map(|record| record.attempts().skip(open.attempt));
        let taken = record.is_none() || attempts().any(|attempt| attempt.may_have_worked());
        let end = record.and_then(|record| record.latest.end.as_ref());
        let history = self.history(&open.command);
        let at = end.map_or(open.started_at, |end| end.at);
        let message = end.and_then(|end| end.message.clone());
        history.last_end = Some(LastEnd { run: open.run.clone(), result, at, message });
        history.lost.extend((result == RunState::Lost).then(|| open.run.clone()));
        if result.is_failure() {
            history.failures = history.failures.saturating_add(1);
        } else if result == RunState::Ok {
            history.failures = 0;
            history.last_success = history.last_success.max(open.moved.then_some(open.started_at));
        }
        if !taken {
            history.returned = history.returned.saturating_add(1);
            history.last_run = history.last_run.map(|mark| mark.min(open.since));
            history.last_success = history.last_success.map(|mark| mark.min(open.since));
            history.handed.retain(|handed| {
                (&handed.run, Some(&handed.found)) != (&open.run, open.found.as_ref())
            });
        }
        taken
    }
}
