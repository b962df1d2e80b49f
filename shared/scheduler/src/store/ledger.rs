//! The few facts about the past that decisions need, so that a tick never reads old runs. Pure.
//!
//! A start is entered when it is recorded, and stays *open* until somebody finds its end in the
//! run's own record and closes it. A supervisor's steps never write here.

use super::failing_base::FailingBase;
use super::follow_up::FollowUp;
use super::history::{AttemptCost, DeliveredResume, LastEnd};
use super::{Attempt, AttemptKind, History, Record, Stored, Version, migrate};
use jsc_base::{DAY, Time};
use jsc_filters::wire::RunState;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ledger {
    version: Version<{ Ledger::FORMAT }>,
    /// How many runs have been given an id.
    pub sequence: u64,
    #[serde(rename = "commands")]
    pub jobs: BTreeMap<String, History>,
    pub open: Vec<OpenRun>,
    /// What ticks still have to do for runs that have ended.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub follow_ups: Vec<FollowUp>,
}

impl Stored for Ledger {
    const FORMAT: u64 = 3;

    fn upgrade(bytes: &[u8], _: u64) -> serde_json::Result<Vec<u8>> {
        migrate::ledger(bytes)
    }
}

/// How a run's end affects the times that its start moved, both here and on the shared ref.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EndEffects {
    /// An agent took the work on, so it must not be found again.
    pub taken: bool,
    /// It counts toward the schedule.
    scheduled: bool,
    succeeded: bool,
}

impl EndEffects {
    pub(crate) const UNUSED: EndEffects =
        EndEffects { taken: false, scheduled: false, succeeded: false };

    /// Works out the effects of a run's end. If its record is missing, the work counts as taken, so
    /// that it is not done twice.
    pub(crate) fn of(open: &OpenRun, record: Option<&Record>, result: RunState) -> EndEffects {
        if (result == RunState::Limited && !record.is_some_and(Record::is_under_way))
            || open.spent_nothing(record, result)
            || open.is_retried(record, result)
        {
            return EndEffects::UNUSED;
        }
        let taken = record.is_none_or(|record| {
            record.attempts().skip(open.attempt).any(Attempt::may_have_worked)
                || record.latest.notes.contains(&super::Note::NoCommitToBuildOn)
        });
        EndEffects { taken, scheduled: true, succeeded: result == RunState::Ok }
    }

    pub(crate) fn apply(
        self,
        open: &OpenRun,
        last_start: &mut Option<Time>,
        last_run: &mut Option<Time>,
        last_success: &mut Option<Time>,
    ) {
        if !self.scheduled && *last_start == Some(open.started_at) {
            *last_start = open.previous_start;
        }
        if self.succeeded && open.moved {
            *last_success = (*last_success).max(Some(open.started_at));
        }
        if !self.taken {
            for time in [last_run, last_success] {
                *time = time.map(|time| time.min(open.since));
            }
        }
    }
}

/// When the attempt ended, or else when it began.
pub(super) fn last_known_at(attempt: &Attempt) -> Time {
    attempt.end.as_ref().map_or(attempt.started_at, |end| end.at)
}

/// A start or resume whose end has not been entered.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct OpenRun {
    pub run: String,
    /// The number of its first attempt; a revival adds more.
    pub attempt: usize,
    #[serde(rename = "command")]
    pub job: String,
    /// The hash of its `for`.
    pub key: Option<String>,
    pub found: Option<String>,
    pub started_at: Time,
    /// The job's previous start, which is restored if this one does not count.
    pub previous_start: Option<Time>,
    /// The `$LAST_RUN` that its check was given.
    pub since: Time,
    /// Whether it moved `$LAST_RUN` to its start.
    pub moved: bool,
    #[serde(default)]
    #[serde(rename = "purpose")]
    pub kind: AttemptKind,
    /// `--retries` allows its work to be given back if it fails.
    #[serde(default)]
    pub may_retry: bool,
    /// A person asked for this run with `retry`. If it never reaches the model, the request is
    /// restored.
    #[serde(default)]
    pub answers_retry: bool,
    /// For a task, the number of the newest one that was queued when it started.
    #[serde(default, skip_serializing_if = "super::file::is_default")]
    pub newest_task: u64,
}

impl OpenRun {
    /// Whether it spent nothing through no fault of its own: it was lost before its agent began, or
    /// met an outage.
    fn spent_nothing(&self, record: Option<&Record>, result: RunState) -> bool {
        record.is_some_and(|record| {
            !record.attempts().skip(self.attempt).any(Attempt::may_have_worked)
                && (result == RunState::Lost || record.latest.met_outage())
        })
    }

    /// Work that has passed is not done again because publishing it failed.
    fn is_retried(&self, record: Option<&Record>, result: RunState) -> bool {
        self.may_retry && result.is_failure() && !record.is_some_and(Record::is_unpublished)
    }

    /// What its retries are counted under: the run that it resumes, its item, or else the job.
    pub(crate) fn subject(&self) -> &str {
        if self.attempt > 0 { &self.run } else { self.key.as_deref().unwrap_or_default() }
    }

    /// Returns the entry for the record's latest attempt, as if no check had prompted it.
    pub(crate) fn of(record: &Record) -> OpenRun {
        let (run, job, started_at) =
            (record.id.clone(), record.acting_for().clone(), record.latest.started_at);
        OpenRun {
            run,
            attempt: record.number(),
            job,
            key: None,
            found: None,
            started_at,
            previous_start: None,
            since: started_at,
            moved: false,
            kind: record.latest.kind,
            may_retry: false,
            answers_retry: false,
            newest_task: 0,
        }
    }
}

impl Ledger {
    pub(crate) fn history(&mut self, job: &str) -> &mut History {
        self.jobs.entry(job.into()).or_default()
    }

    /// Takes over the ledger of the project's former place.
    pub(crate) fn adopt(&mut self, mut old: Ledger) {
        self.sequence = self.sequence.max(old.sequence);
        old.open.retain(|open| self.open.iter().all(|own| own.run != open.run));
        self.open.extend(old.open);
        self.follow_ups.extend(old.follow_ups);
        for (name, history) in old.jobs {
            self.history(&name).adopt(history);
        }
    }

    /// Enters a start. `$LAST_RUN` moves at once, so that no other tick finds the same work while
    /// the agent starts up. [`Ledger::close`] moves it back if the agent never takes the work on.
    pub(crate) fn enter(&mut self, open: OpenRun) {
        self.follow_ups.retain(|follow_up| follow_up.run != open.run);
        if open.kind == AttemptKind::Republish {
            return self.open.push(open);
        }
        let oldest = self.open.iter().map(|other| other.since).fold(open.since, Time::min);
        let history = self.history(&open.job);
        let answers_retry = open.moved && history.retry_since.is_some();
        let open = OpenRun { previous_start: history.last_start, answers_retry, ..open };
        if open.kind.is_scheduled() {
            history.count_start(open.started_at);
        }
        if open.moved {
            history.last_run = Some(open.started_at);
            history.retry_since = None;
        }
        history.delivered_resumes.retain(|it| it.since >= oldest);
        if open.attempt > 0
            && let Some(found) = open.found.clone()
        {
            history.delivered_resumes.push(DeliveredResume {
                run: open.run.clone(),
                found,
                since: open.since,
            });
        }
        self.open.push(open);
    }

    /// Enters a run's end, and says whether its work was taken on.
    pub(crate) fn close(
        &mut self,
        open: &OpenRun,
        record: Option<&Record>,
        result: RunState,
    ) -> bool {
        self.open.retain(|other| other.run != open.run);
        self.follow_ups.extend(record.and_then(|record| FollowUp::after(record, result)));
        if open.kind == AttemptKind::Republish {
            self.history(&open.job).count_republish(&open.run, record, result);
            return true;
        }
        let effects = EndEffects::of(open, record, result);
        if !effects.scheduled {
            // If a later start is undone too, it must restore the start before this one.
            let later = self.open.iter_mut().filter(|other| {
                other.job == open.job && other.previous_start == Some(open.started_at)
            });
            later.for_each(|other| other.previous_start = open.previous_start);
        }
        let at = record.map_or(open.started_at, |record| last_known_at(&record.latest));
        let history = self.history(&open.job);
        let History { last_start, last_run, last_success, .. } = history;
        effects.apply(open, last_start, last_run, last_success);
        if open.answers_retry && !effects.scheduled {
            history.ask_for_retry(open.since);
        }
        let notes = record.iter().flat_map(|record| record.latest.all_notes()).cloned().collect();
        let task = record.and_then(Record::task).map(String::from);
        history.last_end = Some(LastEnd { run: open.run.clone(), task, result, at, notes });
        history.lost.extend((result == RunState::Lost).then(|| open.run.clone()));
        if result.is_failure() {
            history.failures = history.failures.saturating_add(1);
            history.failed_at = Some(at);
            if record.is_some_and(|record| FailingBase::is_shown_by(record, history)) {
                history.failing_base.get_or_insert_default().count(open);
            }
        } else if result == RunState::Ok {
            history.failures = 0;
            history.failed_at = None;
        }
        history.count_progress(open, record, result, at);
        history.spent.retain(|spent| spent.started_at > at.epoch() - DAY);
        let spent_nothing = open.spent_nothing(record, result);
        if open.is_retried(record, result) && !spent_nothing {
            *history.retries.entry(open.subject().into()).or_default() += 1;
        } else if effects.scheduled {
            history.retries.remove(open.subject());
        }
        match record {
            Some(_) if spent_nothing => {}
            Some(record) => history.spent.extend(AttemptCost::of(open, record)),
            None => {
                history.spent.push(AttemptCost { started_at: open.started_at.epoch(), usd: None })
            }
        }
        if !effects.taken {
            history.returned = history.returned.saturating_add(1);
            history
                .delivered_resumes
                .retain(|it| it.run != open.run || Some(&it.found) != open.found.as_ref());
        }
        effects.taken
    }
}
