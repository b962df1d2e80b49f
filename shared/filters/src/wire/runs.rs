//! The document of `jsc-runs`.

use super::{Agent, Problem, words};
use jsc_base::Time;
use serde::Serialize;

words! {
    /// A run's state, computed from its record and its lock each time it is read.
    pub enum RunState {
        Running = "running",
        Ok = "ok",
        Failed = "failed",
        TimedOut = "timed-out",
        Limited = "limited",
        Stopped = "stopped",
        Suspended = "suspended",
        Lost = "lost",
    }
}

impl RunState {
    /// Whether a run in this state counts against its job's cap.
    pub fn is_in_flight(self) -> bool {
        matches!(self, RunState::Running | RunState::Suspended)
    }

    /// What a sentence says of a run in this state.
    pub fn predicate(self) -> &'static str {
        match self {
            RunState::Running => "is running",
            RunState::Ok => "has finished",
            RunState::Failed => "has failed",
            RunState::TimedOut => "ran out of time",
            RunState::Limited => "was cut short",
            RunState::Stopped => "was stopped",
            RunState::Suspended => "is suspended",
            RunState::Lost => "was lost",
        }
    }

    pub fn is_failure(self) -> bool {
        matches!(self, RunState::Failed | RunState::TimedOut | RunState::Lost)
    }
}

#[derive(Debug, Default, Serialize)]
pub struct Runs {
    /// The runs, or `None` if none was found and some could not be listed.
    pub runs: Option<Vec<Run>>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Serialize)]
pub struct Run {
    pub id: String,
    #[serde(rename = "command")]
    pub job: String,
    pub state: RunState,
    pub started_at: Time,
    pub ended_at: Option<Time>,
    pub exit: Option<i32>,
    pub host: String,
    pub agent: Agent,
    pub model: Option<String>,
    #[serde(rename = "for")]
    pub key: Option<String>,
    pub branch: Option<String>,
    pub cost_usd: Option<f64>,
    pub denied: Vec<String>,
    pub message: Option<String>,
    pub project: String,
    /// The path of the run's checkout, for as long as that exists.
    pub checkout: Option<String>,
    pub attempts: usize,
    /// The step that the run is in or stopped at. It is `None` once the run is `ok`.
    pub step: Option<StepName>,
    pub result: Option<ResultKind>,
    pub answer: Option<String>,
    pub question: Option<String>,
    pub title: Option<String>,
    pub changes: Option<ChangeCounts>,
    pub verify: Option<VerifyReport>,
    pub marks: Vec<Mark>,
    pub pr: Option<String>,
    pub review: Option<Review>,
    pub conversation: Option<String>,
    /// Whether an open result no longer merges cleanly. Only `jsc-review` works that out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub conflicts: Option<bool>,
}

words! {
    /// The steps of a run, in their order.
    pub enum StepName {
        Checkout = "checkout",
        Setup = "setup",
        Agent = "agent",
        Verify = "verify",
        Publish = "publish",
    }
}

words! {
    pub enum ResultKind {
        Question = "question",
        Changes = "changes",
        NoChange = "no-change",
    }
}

words! {
    pub enum VerifyOutcome {
        Passed = "passed",
        Failed = "failed",
        /// The work passed, and its branch has moved since.
        Outdated = "outdated",
    }
}

words! {
    /// A reason for which a result needs a person's eyes, even if it has passed.
    pub enum MarkKind {
                Tests = "tests",
        Untested = "untested",
        Unfinished = "unfinished",
        Objection = "objection",
        Removal = "removal",
        Submodule = "submodule",
        Secrets = "secrets",

        Ci = "ci",
        Hooks = "hooks",
        Binary = "binary",
        Flaky = "flaky",
        Leftovers = "leftovers",
        Checks = "checks",
        Review = "review",
        Conflicts = "conflicts",
        Broken = "broken",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, serde::Deserialize)]
pub struct Mark {
    pub mark: MarkKind,
    pub paths: Vec<String>,
    /// An agent's own words, for `unfinished` and `objection`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Mark {
    pub fn new(mark: MarkKind) -> Mark {
        Mark { mark, paths: Vec::new(), reason: None }
    }

    /// The words of several marks, as in `tests, ci`.
    pub fn words(marks: &[Mark]) -> String {
        marks.iter().map(|it| it.mark.to_string()).collect::<Vec<_>>().join(", ")
    }
}

impl std::fmt::Display for Mark {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let meaning = match self.mark {
            MarkKind::Tests => "it changes what judges it",
            MarkKind::Untested => "the verify command passes even if its code is unreadable",
            MarkKind::Unfinished => "its agent did not do all of the task",
            MarkKind::Objection => "the second opinion did not approve it",
            MarkKind::Removal => "it removes most of a file",
            MarkKind::Submodule => "it points a submodule at a commit that its remote lacks",
            MarkKind::Secrets => "it adds a file that is named like a credential",
            MarkKind::Ci => "it changes the forge's CI",
            MarkKind::Hooks => "it changes what runs on your machine",
            MarkKind::Binary => "it adds a binary or large file",
            MarkKind::Flaky => "it failed, and then passed unchanged",
            MarkKind::Leftovers => "it lacks files that the agent left",
            MarkKind::Checks => "a check has failed on the forge",
            MarkKind::Review => "a reviewer asks for changes",
            MarkKind::Conflicts => "it no longer merges into the base",
            MarkKind::Broken => "it failed when it was merged with the base",
        };
        write!(f, "{}: {meaning}", self.mark)?;
        if let Some(reason) = &self.reason {
            write!(f, ": {reason}")?;
        }
        if self.paths.is_empty() { Ok(()) } else { write!(f, " ({})", self.paths.join(", ")) }
    }
}

impl Run {
    /// The id of the queued task that the run is for.
    pub fn task(&self) -> Option<&str> {
        super::queue::task_id(&self.job, self.key.as_deref())
    }

    /// Whether its work has passed, and nothing else of the run stands against it.
    pub fn has_passed(&self) -> bool {
        self.review.is_some()
            && self.question.is_none()
            && (self.state == RunState::Ok || self.step == Some(StepName::Publish))
            && self.verify.as_ref().is_some_and(|verify| verify.outcome == VerifyOutcome::Passed)
    }

    pub fn is_proved(&self) -> bool {
        self.has_passed() && self.verify.as_ref().is_some_and(|verify| verify.proved == Some(true))
    }

    /// Whether it waits for an answer. After a reply that has failed, the failure is what matters.
    pub fn is_question(&self) -> bool {
        self.question.is_some() && self.review.is_some() && !self.state.is_failure()
    }
}

#[derive(Debug, Serialize)]
pub struct ChangeCounts {
    pub base: String,
    pub head: String,
    pub commits: u64,
    pub files: u64,
    pub added: u64,
    pub removed: u64,
    pub uncommitted: u64,
}

#[derive(Debug, Serialize)]
pub struct VerifyReport {
    pub outcome: VerifyOutcome,
    pub line: String,
    pub rounds: u32,
    pub exit: Option<i32>,
    pub old_tests: Option<VerifyOutcome>,
    /// Whether its tests fail without its code. It is `None` if that was not tried, or was cut off.
    pub proved: Option<bool>,
}

words! {
    /// What has become of a run's result.
    pub enum Review {
        Open = "open",
        Merged = "merged",
        Dropped = "dropped",
    }
}
