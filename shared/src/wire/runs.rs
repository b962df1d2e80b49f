//! The document of `jsc-runs`.

use super::problem::Problem;
use super::schedule::Agent;
use super::words;
use crate::base::clock::Time;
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
    /// Whether a run in this state counts against its command's cap.
    pub(crate) fn is_in_flight(self) -> bool {
        matches!(self, RunState::Running | RunState::Suspended)
    }

    pub(crate) fn is_failure(self) -> bool {
        matches!(self, RunState::Failed | RunState::TimedOut | RunState::Lost)
    }
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Runs {
    /// The runs, or `None` if none was found and some could not be listed.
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
    /// The path of the run's worktree, for as long as that exists.
    pub checkout: Option<String>,
    pub attempts: usize,
}
