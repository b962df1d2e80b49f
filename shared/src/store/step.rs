//! The steps of an attempt, as its record holds them.

use crate::base::clock::Time;
use crate::base::process::Identity;
use serde::{Deserialize, Serialize};

/// A step that has begun. It is recorded again when it ends.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Step {
    #[serde(flatten)]
    pub kind: StepKind,
    pub began_at: Time,
    pub ended_at: Option<Time>,
    /// The step's process. It is allowed to begin its work only once this is on disk.
    pub process: Option<Identity>,
}

/// Which step it is, with what is known of its outcome.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "kebab-case")]
pub(crate) enum StepKind {
    Checkout,
    Agent(AgentStep),
}

/// One call of the agent, or of the runner.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct AgentStep {
    /// The model has answered, or the runner has been spawned.
    pub accepted: bool,
    /// The conversation that the agent was to continue no longer exists.
    pub conversation_gone: bool,
}

impl Step {
    pub(crate) fn new(kind: StepKind, began_at: Time) -> Step {
        Step { kind, began_at, ended_at: None, process: None }
    }

    pub(crate) fn agent(&self) -> Option<&AgentStep> {
        match &self.kind {
            StepKind::Agent(agent) => Some(agent),
            _ => None,
        }
    }
}
