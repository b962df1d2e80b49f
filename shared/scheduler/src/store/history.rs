//! What the ledger keeps of one job's past. Pure.

use super::failing_base::FailingBase;
use super::{Attempt, Note, OpenRun, Record, note};
use jsc_base::{DAY, Time};
use jsc_filters::wire::RunState;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct History {
    pub switched_on: Option<Time>,
    /// The job has runs that this ledger does not know of, so its next `--on` restarts the
    /// schedule.
    pub forgotten: bool,
    /// The number of starts and resumes.
    pub starts: u64,
    /// How many of those ended without an agent having taken the work on.
    pub returned: u64,
    pub last_start: Option<Time>,
    pub future_start: Option<FutureStart>,
    /// When a check last used up a cron time by finding no work.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_at: Option<Time>,
    pub last_run: Option<Time>,
    pub last_success: Option<Time>,
    /// A person has asked for a retry, so the schedule does not hold the job, and `$LAST_RUN` is no
    /// later than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_since: Option<Time>,
    pub last_end: Option<LastEnd>,
    /// The number of failures in a row.
    pub failures: u32,
    /// How often in a row the work of each [`OpenRun::subject`] has been given back by `--retries`.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub retries: BTreeMap<String, u32>,
    #[serde(rename = "handed")]
    pub delivered_resumes: Vec<DeliveredResume>,
    /// The runs that were lost since its last start.
    pub lost: Vec<String>,
    /// When the last of the `failures` ended.
    pub failed_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failing_base: Option<FailingBase>,
    /// The key is the id of a run that keeps being resumed, or is empty for the job as a whole.
    #[serde(rename = "fruitless")]
    pub no_commit_streaks: BTreeMap<String, NoCommitStreak>,
    /// The closed attempts of about the last day.
    pub spent: Vec<AttemptCost>,
}

/// Runs in a row that succeeded on the same output of their check, and made no commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct NoCommitStreak {
    pub found: String,
    pub runs: u32,
    pub at: Time,
}

/// An attempt's start in epoch seconds, and its cost in dollars if its agent said.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "(i64, Option<f64>)", into = "(i64, Option<f64>)")]
pub(crate) struct AttemptCost {
    pub started_at: i64,
    pub usd: Option<f64>,
}

impl From<(i64, Option<f64>)> for AttemptCost {
    fn from((started_at, usd): (i64, Option<f64>)) -> AttemptCost {
        AttemptCost { started_at, usd }
    }
}

impl From<AttemptCost> for (i64, Option<f64>) {
    fn from(cost: AttemptCost) -> (i64, Option<f64>) {
        (cost.started_at, cost.usd)
    }
}

impl AttemptCost {
    /// The attempts of an open run.
    pub(crate) fn of<'a>(
        open: &OpenRun,
        record: &'a Record,
    ) -> impl Iterator<Item = AttemptCost> + use<'a> {
        let cost = |attempt: &Attempt| attempt.end.as_ref().and_then(|end| end.cost_usd);
        let is_free = |it: &Attempt| {
            it.kind == super::AttemptKind::Update
                && it.end.is_some()
                && !it.reached_agent()
                && !it.steps.iter().any(super::Step::has_reviewer)
        };
        record.attempts().skip(open.attempt).filter(move |it| !is_free(it)).map(move |attempt| {
            AttemptCost { started_at: attempt.started_at.epoch(), usd: cost(attempt) }
        })
    }
}

/// A last start that lay in the future, and when a tick first saw that. The schedule counts from then.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FutureStart {
    pub start: Time,
    pub seen: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct LastEnd {
    pub run: String,
    /// The id of the queued task that it was for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    pub result: RunState,
    pub at: Time,

    #[serde(default)]
    pub notes: Vec<Note>,
}

impl LastEnd {
    pub(crate) fn message(&self) -> Option<String> {
        note::message(&self.notes)
    }
}

/// A digest of the text that a run was resumed with while `$LAST_RUN` was `since`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct DeliveredResume {
    pub run: String,
    pub found: String,
    pub since: Time,
}

impl History {
    /// Returns `$LAST_RUN` or `$LAST_SUCCESS`, given its stored time. That is the later of `stored`
    /// and the last `--on`, or a day ago if there is neither.
    pub(crate) fn since(&self, stored: Option<Time>, now: Time) -> Time {
        stored.max(self.switched_on).map_or(now.plus(-DAY), |since| since.min(now))
    }

    /// Returns the time from which the schedule counts, given the last start on any machine.
    pub(crate) fn schedule_from(&self, start: Time, now: Time) -> Time {
        let future = self.future_start.filter(|future| future.start == start);
        future.map_or(start, |future| future.seen).min(now)
    }

    /// Takes over the history of a job's former name or place, unless the job has already
    /// run under the new one.
    pub(crate) fn adopt(&mut self, old: History) {
        if self.starts == 0 {
            *self = History { switched_on: old.switched_on.or(self.switched_on), ..old };
        }
    }

    pub(crate) fn ask_for_retry(&mut self, since: Time) {
        self.retry_since = Some(self.retry_since.map_or(since, |earlier| earlier.min(since)));
    }

    pub(crate) fn count_start(&mut self, at: Time) {
        self.starts = self.starts.saturating_add(1);
        self.last_start = Some(at);
        self.future_start = None;
        self.lost.clear();
    }

    /// Replaces times in the future by `now`. After the clock is set back, a job then waits one
    /// interval, and not until the clock has caught up.
    pub(crate) fn clamp_future_times(&mut self, last_start: Option<Time>, now: Time) {
        if let Some(start) = last_start.filter(|start| *start > now) {
            self.future_start = Some(FutureStart { start, seen: self.schedule_from(start, now) });
        }
        let ended = self.last_end.as_mut().map(|end| &mut end.at);
        let stored =
            [self.switched_on.as_mut(), self.last_run.as_mut(), self.last_success.as_mut(), ended];
        let streaks = self.no_commit_streaks.values_mut().map(|streak| &mut streak.at);
        let times =
            stored.into_iter().flatten().chain(&mut self.failed_at).chain(&mut self.idle_at);
        times.chain(streaks).for_each(|time| *time = now.min(*time));
        self.spent
            .iter_mut()
            .for_each(|spent| spent.started_at = spent.started_at.min(now.epoch()));
    }

    /// Enters the end of a repeated publish step. If the run is still the job's last, its success
    /// clears the failures.
    pub(super) fn count_republish(&mut self, run: &str, record: Option<&Record>, result: RunState) {
        let Some(end) = self.last_end.as_mut().filter(|end| end.run == run) else { return };
        end.result = result;
        end.notes = record.iter().flat_map(|record| record.latest.all_notes()).cloned().collect();
        if result == RunState::Ok {
            self.failures = 0;
            self.failed_at = None;
        }
    }

    pub(super) fn count_progress(
        &mut self,
        open: &OpenRun,
        record: Option<&Record>,
        result: RunState,
        at: Time,
    ) {
        let subject = if open.attempt > 0 { &*open.run } else { "" };
        let ends = || {
            let attempts = record.into_iter().flat_map(|it| it.attempts().skip(open.attempt));
            attempts.filter_map(|attempt| attempt.end.as_ref())
        };
        let made_no_commit = result == RunState::Ok && !ends().any(|end| end.committed);
        let before = self.no_commit_streaks.remove(subject);
        // An item with a `for` key gets only one run, so it has no streak.
        if made_no_commit
            && (open.attempt > 0 || open.key.is_none())
            && let Some(found) = open.found.clone()
        {
            let runs = before
                .filter(|streak| streak.found == found)
                .map_or(1, |streak| streak.runs.saturating_add(1));
            self.no_commit_streaks.insert(subject.into(), NoCommitStreak { found, runs, at });
        }
        self.no_commit_streaks.retain(|_, streak| at.since(streak.at) < 2 * DAY);
    }
}

/// Returns the wait after so many failures in a row: one minute after the first, and twice as long
/// after each further one, up to six hours.
pub(crate) fn backoff_seconds(failures: u32) -> i64 {
    (60 << failures.saturating_sub(1).min(20)).min(6 * 3600)
}
