//! The few facts about the past that decisions need, so that a tick never reads old runs. Pure.
//!
//! A start is entered when it is recorded, and stays *open* until somebody finds its end in the
//! run's own record and closes it. Supervisors therefore never write here.

use super::file::Version;
use super::record::{Attempt, Record};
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
    /// When the last of the `failures` ended.
    pub failed_at: Option<Time>,
    /// Under the id of a run that is resumed, or an empty name for the command as a whole.
    pub fruitless: BTreeMap<String, Fruitless>,
    /// The closed attempts of about the last day.
    pub spent: Vec<Spent>,
}

/// Runs in a row that succeeded on the same output of their check, and made no commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Fruitless {
    pub found: String,
    pub runs: u32,
    pub at: Time,
}

/// An attempt's start in epoch seconds, and its cost in dollars if its agent said.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Spent(pub i64, pub Option<f64>);

impl Spent {
    /// The attempts of an open run.
    pub(crate) fn of<'a>(open: &Open, record: &'a Record) -> impl Iterator<Item = Spent> + use<'a> {
        let cost = |attempt: &Attempt| attempt.end.as_ref().and_then(|end| end.cost_usd);
        record
            .attempts()
            .skip(open.attempt)
            .map(move |attempt| Spent(attempt.started_at.epoch(), cost(attempt)))
    }
}

/// What an end means for the marks that its start moved, here and on the shared ref alike.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Closing {
    /// An agent took the work on, so it must not be found again.
    pub taken: bool,
    /// It counts toward the pace.
    paced: bool,
    succeeded: bool,
}

impl Closing {
    pub(crate) const UNUSED: Closing = Closing { taken: false, paced: false, succeeded: false };

    /// Without a record nobody knows, so the work counts as taken.
    pub(crate) fn of(open: &Open, record: Option<&Record>, result: RunState) -> Closing {
        if result == RunState::Limited {
            return Closing::UNUSED;
        }
        let taken = record.is_none_or(|record| {
            record.attempts().skip(open.attempt).any(Attempt::may_have_worked)
        });
        Closing { taken, paced: true, succeeded: result == RunState::Ok }
    }

    pub(crate) fn apply(
        self,
        open: &Open,
        last_start: &mut Option<Time>,
        last_run: &mut Option<Time>,
        last_success: &mut Option<Time>,
    ) {
        if !self.paced && *last_start == Some(open.started_at) {
            *last_start = open.previous_start;
        }
        if self.succeeded && open.moved {
            *last_success = (*last_success).max(Some(open.started_at));
        }
        if !self.taken {
            for mark in [last_run, last_success] {
                *mark = mark.map(|mark| mark.min(open.since));
            }
        }
    }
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
    /// The last start before it.
    pub previous_start: Option<Time>,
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
            previous_start: None,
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
        let streaks = self.fruitless.values_mut().map(|streak| &mut streak.at);
        marks
            .into_iter()
            .flatten()
            .chain(&mut self.failed_at)
            .chain(streaks)
            .for_each(|time| *time = now.min(*time));
        self.spent.iter_mut().for_each(|spent| spent.0 = spent.0.min(now.epoch()));
    }

    fn count_progress(&mut self, open: &Open, record: Option<&Record>, result: RunState, at: Time) {
        let subject = if open.attempt > 0 { &*open.run } else { "" };
        let ends = || {
            record
                .into_iter()
                .flat_map(|record| record.attempts().skip(open.attempt))
                .filter_map(|attempt| attempt.end.as_ref())
        };
        let fruitless = result == RunState::Ok && !ends().any(|end| end.committed);
        let before = self.fruitless.remove(subject);
        // A `for` has one run, and so no streak.
        if let Some(found) =
            open.found.clone().filter(|_| fruitless && (open.attempt > 0 || open.key.is_none()))
        {
            let runs = before
                .filter(|streak| streak.found == found)
                .map_or(1, |streak| streak.runs.saturating_add(1));
            self.fruitless.insert(subject.into(), Fruitless { found, runs, at });
        }
        self.fruitless.retain(|_, streak| at.since(streak.at) < 2 * DAY);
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
        let open = Open { previous_start: history.last_start, ..open };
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

    /// Enters a run's end, and says whether its work was taken on.
    pub(crate) fn close(&mut self, open: &Open, record: Option<&Record>, result: RunState) -> bool {
        self.open.retain(|other| other.run != open.run);
        let closing = Closing::of(open, record, result);
        if !closing.paced {
            // A later start that is given back too must not restore this one.
            let later = self.open.iter_mut().filter(|other| {
                other.command == open.command && other.previous_start == Some(open.started_at)
            });
            later.for_each(|other| other.previous_start = open.previous_start);
        }
        let end = record.and_then(|record| record.latest.end.as_ref());
        let at = end
            .map_or(record.map_or(open.started_at, |record| record.latest.started_at), |end| {
                end.at
            });
        let history = self.history(&open.command);
        closing.apply(
            open,
            &mut history.last_start,
            &mut history.last_run,
            &mut history.last_success,
        );
        let message = end.and_then(|end| end.message.clone());
        history.last_end = Some(LastEnd { run: open.run.clone(), result, at, message });
        history.lost.extend((result == RunState::Lost).then(|| open.run.clone()));
        if result.is_failure() {
            (history.failures, history.failed_at) = (history.failures.saturating_add(1), Some(at));
        } else if result == RunState::Ok {
            (history.failures, history.failed_at) = (0, None);
        }
        history.count_progress(open, record, result, at);
        history.spent.retain(|spent| spent.0 > at.epoch() - DAY);
        match record {
            Some(record) => history.spent.extend(Spent::of(open, record)),
            None => history.spent.push(Spent(open.started_at.epoch(), None)),
        }
        if !closing.taken {
            history.returned = history.returned.saturating_add(1);
            history.handed.retain(|handed| {
                (&handed.run, Some(&handed.found)) != (&open.run, open.found.as_ref())
            });
        }
        closing.taken
    }
}
