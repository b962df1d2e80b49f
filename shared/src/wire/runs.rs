//! The document of `jsc-runs`.

use super::problem::Problem;
use super::schedule::Agent;
use super::words;
use crate::base::clock::Time;
use serde::Serialize;

words! {
    /// What a run's record and lock add up to, at the moment of asking.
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
    /// Whether it takes up one of its command's slots.
    pub(crate) fn is_in_flight(self) -> bool {
        matches!(self, RunState::Running | RunState::Suspended)
    }

    pub(crate) fn is_failure(self) -> bool {
        matches!(self, RunState::Failed | RunState::TimedOut | RunState::Lost)
    }
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Runs {
    /// `None` when none was found and some could not be looked for.
    pub runs: Option<Vec<Run>>,
    pub problems: Vec<Problem>,
}

#[derive(Debug, Serialize)]
pub(crate) struct Run {
    pub id: String,
    pub command: String,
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
    /// Its worktree, while there is one.
    pub checkout: Option<String>,
    pub attempts: usize,
}
