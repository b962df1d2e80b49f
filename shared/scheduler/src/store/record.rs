//! A run's record: what it was asked, and what became of each attempt.

use super::attempt::{Attempt, AttemptKind, Cause, End};
use super::result::{RunResult, Snapshot};
use super::{Note, RunConfig, Step, StepKind, Stored, Verdict, Version, file, migrate, runs};
use jsc_base::{Time, text};
use jsc_filters::wire::queue::{TaskSettings, task_id};
use jsc_filters::wire::{RunState, StepName};
use jsc_git::CommitId;
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub version: Version<{ Record::FORMAT }>,
    pub id: String,
    #[serde(rename = "command")]
    pub job: String,
    /// The other job whose check last resumed this run. The attempt then counts against that
    /// job's cap, schedule and `$LAST_RUN`.
    pub resumed_by: Option<String>,
    /// The skill that the agent must find. An automation has none.
    pub skill: Option<String>,
    pub root: String,
    pub host: String,
    #[serde(rename = "for")]
    pub key: Option<String>,
    #[serde(rename = "terms")]
    pub config: RunConfig,
    /// The task's own settings, which outlast a change of the queue's.
    #[serde(default, skip_serializing_if = "file::is_default")]
    pub task_settings: TaskSettings,
    /// This is `None` for a run in the project's own folder.
    pub checkout: Option<OwnCheckout>,
    /// The agent's id for the conversation.
    pub conversation: Option<String>,
    /// What the whole conversation has cost, as the agent last reported it.
    pub conversation_usd: f64,
    #[serde(default)]
    pub result: RunResult,
    /// The attempts before the latest.
    pub earlier: Vec<Attempt>,
    pub latest: Attempt,
}

impl Stored for Record {
    const FORMAT: u64 = 4;

    fn upgrade(bytes: &[u8], version: u64) -> serde_json::Result<Vec<u8>> {
        if version < 3 { migrate::record(bytes, version) } else { Ok(bytes.into()) }
    }
}

/// Where a run works, if that is not the project's own folder.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct OwnCheckout {
    pub path: String,
    /// The run's own branch in the user's repository, which its work is brought out onto.
    pub branch: String,
    /// The branch that the run's item named.
    pub item: Option<ItemBranch>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ItemBranch {
    pub name: String,
    /// The run's work that the branch was last moved to.
    pub accepted: Option<CommitId>,
}

impl OwnCheckout {
    /// The branch that the agent finds checked out, and that its work is pushed to.
    pub(crate) fn public_branch(&self) -> &str {
        self.item.as_ref().map_or(&self.branch, |item| &item.name)
    }
}

impl Record {
    /// The id of the queued task that the run is for.
    pub(crate) fn task(&self) -> Option<&str> {
        task_id(&self.job, self.key.as_deref())
    }

    /// What a message calls the run.
    pub(crate) fn name(&self) -> String {
        runs::name_of(&self.id, self.task())
    }

    /// What a commit or a pull request calls the run, for a reader who has nothing else to go by.
    pub(crate) fn full_name(&self) -> String {
        match self.task() {
            Some(task) => format!("task {task}"),
            None => format!("run {} of {}", self.id, self.job),
        }
    }

    pub(crate) fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.earlier.iter().chain([&self.latest])
    }

    /// The job that the latest attempt counts under.
    pub(crate) fn acting_for(&self) -> &String {
        self.resumed_by.as_ref().unwrap_or(&self.job)
    }

    /// The latest attempt's number, from 0.
    pub(crate) fn number(&self) -> usize {
        self.earlier.len()
    }

    /// The number of the latest attempt that asked for something, as a revival does not.
    pub(crate) fn last_request(&self) -> usize {
        let requests = self.attempts().enumerate().filter(|(_, attempt)| attempt.kind.is_request());
        requests.last().map_or(0, |(number, _)| number)
    }

    pub(crate) fn request(&self) -> &Attempt {
        self.attempts().nth(self.last_request()).unwrap_or(&self.latest)
    }

    /// What that attempt was for.
    pub(crate) fn request_kind(&self) -> AttemptKind {
        self.request().kind
    }

    /// How often the work has failed verification since then.
    pub(crate) fn failed_rounds(&self) -> u32 {
        let failed = StepKind::Verify { verdict: Some(Verdict::Failed) };
        self.work_steps().filter(|step| step.kind == failed).count() as u32
    }

    /// Whether an objection has gone back to the agent since then.
    pub(crate) fn was_sent_back(&self) -> bool {
        self.work_steps().any(|step| matches!(step.kind, StepKind::Review { sends_back: true, .. }))
    }

    /// How many fix rounds have been called for since then.
    pub(crate) fn fix_rounds_used(&self) -> u32 {
        self.failed_rounds() + u32::from(self.was_sent_back())
    }

    /// The last step since then that was finished, other than the agent's.
    pub(crate) fn step_before_agent(&self) -> Option<&StepKind> {
        let own = self.work_steps().filter(|step| step.done && step.agent().is_none());
        own.last().map(|step| &step.kind)
    }

    /// Whether the agent's present round is to resolve a fit's conflicts.
    pub(crate) fn is_fitting(&self) -> bool {
        self.step_before_agent() == Some(&StepKind::Fit { has_conflicts: true })
    }

    /// Whether that round is to resolve a conflict with other results, in a fit or an update.
    pub(crate) fn is_resolving(&self) -> bool {
        let is_updating =
            self.step_before_agent() == Some(&StepKind::Merge { has_conflicts: true });
        let result = &self.result;
        self.is_fitting()
            || (is_updating && !result.rests_on.is_empty() && result.question.is_none())
    }

    /// How many attempts since the last request an outage has cut short.
    pub(crate) fn outages(&self) -> u32 {
        let attempts = self.attempts().skip(self.last_request());
        attempts.filter(|attempt| attempt.is_cut_by_outage()).count() as u32
    }

    /// Whether, after a usage limit or an outage, there is something to go on with that no check would find again.
    pub(crate) fn is_under_way(&self) -> bool {
        !self.request_kind().is_scheduled()
            || self.attempts().skip(self.last_request()).any(Attempt::is_accepted)
    }

    /// The steps since the last request, apart from those that only prepare the checkout.
    pub(crate) fn work_steps(&self) -> impl Iterator<Item = &Step> {
        let steps = self.attempts().skip(self.last_request()).flat_map(|attempt| &attempt.steps);
        steps.filter(|step| step.kind.name() >= StepName::Agent)
    }

    /// Whether the work has passed, and publishing it was begun and not finished.
    pub(crate) fn is_unpublished(&self) -> bool {
        self.work_steps().last().is_some_and(|step| step.kind == StepKind::Publish && !step.done)
    }

    /// What is left of `--usd-per-run` for the last request, in whole hundredths of a cent.
    pub(crate) fn usd_left(&self) -> Option<f64> {
        let spent: f64 = self.work_steps().filter_map(|step| step.kind.cost_usd()).sum();
        self.config.usd_per_run.map(|most| (((most - spent) * 1e4).round() / 1e4).max(0.0))
    }

    /// The branch that holds the run's commits.
    pub(crate) fn branch(&self) -> Option<&str> {
        match &self.checkout {
            Some(own) => Some(&own.branch),
            None => self.result.changes.as_ref()?.branch.as_deref(),
        }
    }

    /// The branch that the run's item named.
    pub(crate) fn item_branch(&self) -> Option<&ItemBranch> {
        self.checkout.as_ref()?.item.as_ref()
    }

    pub(crate) fn begin(&mut self, attempt: Attempt) {
        if attempt.kind.is_request() {
            self.result.dropped = None;
            (self.result.merged_as, self.result.merged_work) = (None, None);
            // A fit, an update or a revision that waits to go on is given up. The checkout step takes it out.
            let is_waiting = match &self.latest.end {
                Some(end) => end.may_go_on(),
                None => self.latest.kind == AttemptKind::Revival,
            };
            if is_waiting {
                self.result.give_up_revision();
            }
            self.result.objected = None;
            match &mut self.result.before {
                Some(before) if is_waiting || before.has_given_up => before.has_given_up = true,
                before => *before = None,
            }
            // An update that fails leaves the result as it was, with the failure that called for it.
            self.result.trial.take_if(|_| attempt.kind != AttemptKind::Update);

            self.result.merged_onto = None;
        }

        self.earlier.push(std::mem::replace(&mut self.latest, attempt));
    }

    /// Ends an update that was lost before its first step as one that failed, if the result had ended
    /// well. It says whether it did.
    pub(super) fn pass_over_lost_update(&mut self) -> bool {
        let earlier = self.earlier.last().and_then(|attempt| attempt.end.as_ref());
        let was_ok = earlier.is_some_and(|end| end.state() == RunState::Ok);
        let update = &mut self.latest;
        if !was_ok || update.kind != AttemptKind::Update || !update.steps.is_empty() {
            return false;
        }
        update.note(Note::NotUpdated { cause: "its supervisor died".into() });
        update.end = Some(End { exit: Some(0), ..End::new(update.started_at, Cause::Exit, None) });
        true
    }

    /// Whether a fit or an update has been given up, and the work has yet to go back.
    pub(crate) fn has_given_up(&self) -> bool {
        self.result.before.as_ref().is_some_and(|before| before.has_given_up)
    }

    pub(crate) fn started_at(&self) -> Time {
        self.earlier.first().unwrap_or(&self.latest).started_at
    }

    /// The current time. If `$JSC_NOW` cannot be read, the latest attempt's start stands in for it.
    pub(crate) fn now(&self) -> Time {
        Time::now().unwrap_or(self.latest.started_at)
    }

    /// Ends the latest attempt as failed, before any step has begun.
    pub(crate) fn fail(&mut self, reason: Note) {
        self.latest.end = Some(End::new(self.now(), Cause::Error, Some(reason)));
    }

    /// The folder in which the agent works.
    pub(crate) fn folder(&self) -> &Path {
        Path::new(self.checkout.as_ref().map_or(&self.root, |own| &own.path))
    }

    /// The name of its checkout, which is its own id unless it has taken over from a handoff.
    pub(crate) fn checkout_name(&self) -> &str {
        let own = self.checkout.as_ref().and_then(|own| own.path.rsplit('/').next());
        own.unwrap_or(&self.id)
    }

    /// Whether any attempt has left something that no commit can hold.
    pub(crate) fn has_set_aside(&self) -> bool {
        self.attempts()
            .flat_map(|attempt| &attempt.notes)
            .any(|note| matches!(note, Note::SetAside { .. }))
    }

    /// Takes back the notes that say that its checkout is still there.
    pub(crate) fn forget_kept_checkout(&mut self) {
        self.result.is_handed_over = false;
        for attempt in self.earlier.iter_mut().chain([&mut self.latest]) {
            attempt.notes.retain(|note| !matches!(note, Note::CheckoutKept { .. }));
        }
    }

    /// Enters what has been found uncommitted, with the names of the leftovers among it.
    pub(crate) fn take_files(&mut self, snapshot: Option<Snapshot>, leftovers: Vec<String>) {
        if leftovers != self.result.left_out || self.latest.end.is_none() {
            self.latest.notes.retain(|note| !matches!(note, Note::LeftOut { .. }));
            if !leftovers.is_empty() {
                self.latest
                    .notes
                    .push(Note::LeftOut { paths: text::first_few(leftovers.clone(), 5) });
            }
        }
        self.result.snapshot = snapshot;
        self.result.left_out = leftovers;
    }

    pub(crate) fn cost_usd(&self) -> Option<f64> {
        self.attempts().filter_map(|attempt| attempt.end.as_ref()?.cost_usd).reduce(|a, b| a + b)
    }
}

#[cfg(any(test, fuzzing))]
impl Record {
    /// Run `1-a` of the skill `tidy`, just recorded.
    #[allow(clippy::unwrap_used)]
    pub(crate) fn example(agent: jsc_filters::wire::schedule::Agent) -> Record {
        let record = serde_json::json!({
            "version": 3, "id": "1-a", "command": "tidy", "skill": "tidy", "root": "/repo", "host": "here",
            "terms": { "agent": agent, "publish": "commit", "permissions": "edit", "allow": [], "max_runtime_seconds": 60 },
            "conversation_usd": 0, "earlier": [],
            "latest": { "started_at": "2026-12-25T09:00:00Z", "kind": "work" },
        });
        serde_json::from_value(record).unwrap()
    }
}
