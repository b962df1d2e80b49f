//! The steps of an attempt, as its record holds them.

use jsc_base::{Identity, Time};
use jsc_filters::wire::StepName;
use serde::{Deserialize, Serialize};

/// A step that has begun. It is recorded again when it ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    #[serde(flatten)]
    pub kind: StepKind,
    pub began_at: Time,
    pub ended_at: Option<Time>,
    /// The step ran to its end without an error, so a later attempt need not repeat it.
    #[serde(default)]
    pub done: bool,
    /// The step's process. It is allowed to begin its work only once this is on disk.
    pub process: Option<Identity>,
}

/// Which step it is, with what is known of its outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "kebab-case")]
pub(crate) enum StepKind {
    Checkout {
        /// The checkout is new, or has lost what the setup command installed.
        created: bool,
    },
    Setup {
        /// The command left processes running, which do not outlast a verify step or the attempt.
        #[serde(default)]
        serves: bool,
    },
    /// An update merges the base into the work.
    Merge {
        has_conflicts: bool,
    },
    Agent(AgentStep),
    /// The work is tried after the other results, and those that it conflicts with are merged into it.
    Fit {
        has_conflicts: bool,
    },
    /// The agent's resolution of a conflict with other results is checked.
    CheckFit {
        is_sound: bool,
    },
    /// The work goes back to what it was before the fit.
    UndoFit,

    Verify {
        verdict: Option<Verdict>,
    },
    /// The verify command is tried on the run's base, after it has failed for good.
    VerifyBase,
    /// The verify command is tried with the tests as they were at the base.
    VerifyOldTests,
    /// The verify command is tried without the change to the code, and with that code spoiled.
    Evidence,
    /// The reviewer gives a second opinion.
    Review {
        /// It has objected, and the agent is to revise the work.
        sends_back: bool,
        cost_usd: Option<f64>,
    },
    /// The work goes back to what had passed before the objection.
    UndoRevision,

    Publish,
}

/// How a verify step ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Verdict {
    /// The run has changed nothing, or has asked a question.
    NotDue,
    Passed,
    /// The work passed, and has changed or deleted existing tests.
    PassedWithEditedTests,
    Failed,
    /// The fix round changed nothing, so the earlier failure stands.
    Unchanged,
    /// The work passed, and has been dropped because an earlier run made the same change.
    Duplicate,
}

/// One call of the agent, or of the runner.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct AgentStep {
    /// The model has answered, or the runner has been spawned.
    pub accepted: bool,
    /// The conversation that the agent was to continue no longer exists.
    pub conversation_gone: bool,
    #[serde(default)]
    pub cost_usd: Option<f64>,
}

impl Step {
    pub(crate) fn new(kind: StepKind, began_at: Time) -> Step {
        Step { kind, began_at, ended_at: None, done: false, process: None }
    }

    /// Whether a reviewer was spawned in this step.
    pub(crate) fn has_reviewer(&self) -> bool {
        matches!(self.kind, StepKind::Review { .. }) && self.process.is_some()
    }

    pub(crate) fn agent(&self) -> Option<&AgentStep> {
        match &self.kind {
            StepKind::Agent(agent) => Some(agent),
            _ => None,
        }
    }
}

impl StepKind {
    pub(crate) fn is_a_pass(&self) -> bool {
        matches!(
            self,
            StepKind::Verify { verdict: Some(Verdict::Passed | Verdict::PassedWithEditedTests) }
        )
    }

    pub(crate) fn cost_usd(&self) -> Option<f64> {
        match self {
            StepKind::Agent(call) => call.cost_usd,
            StepKind::Review { cost_usd, .. } => *cost_usd,
            _ => None,
        }
    }

    /// The name by which users know the step.
    pub(crate) fn name(&self) -> StepName {
        match self {
            StepKind::Checkout { .. } => StepName::Checkout,
            StepKind::Setup { .. } => StepName::Setup,
            StepKind::Agent(_) => StepName::Agent,
            StepKind::Merge { .. }
            | StepKind::Fit { .. }
            | StepKind::CheckFit { .. }
            | StepKind::UndoFit
            | StepKind::Verify { .. }
            | StepKind::VerifyBase
            | StepKind::Evidence
            | StepKind::Review { .. }
            | StepKind::UndoRevision
            | StepKind::VerifyOldTests => StepName::Verify,
            StepKind::Publish => StepName::Publish,
        }
    }
}
