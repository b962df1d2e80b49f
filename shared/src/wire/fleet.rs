//! The documents of `jsc-sessions` and `jsc-ctl`.

use super::problem::Problem;
use super::words;
use crate::base::clock::Time;
use serde::Serialize;

words! {
    pub(crate) enum SessionState {
        Live = "live",
        Idle = "idle",
        Blocked = "blocked",
        Absent = "absent",
        Paused = "paused",
    }
}

words! {
    pub(crate) enum Source {
        Run = "run",
        Roster = "roster",
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Session {
    pub id: String,
    pub name: String,
    pub state: SessionState,
    pub detail: Option<String>,
    pub source: Source,
    /// Something other than its own word bears its state out.
    pub verified: bool,
    pub cwd: Option<String>,
    pub started_at: Option<Time>,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Sessions {
    /// Only with a health check; then `None` inside is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub daemon: Option<Option<&'static str>>,
    /// Always `null`: nothing lists a session's subagents.
    pub agents: (),
    pub problems: Vec<Problem>,
    pub sessions: Option<Vec<Session>>,
}

words! {
    pub(crate) enum Verdict {
        Paused = "paused",
        Unconfirmed = "unconfirmed",
        Unreachable = "unreachable",
        Absent = "absent",
        Suspended = "suspended",
        Resumed = "resumed",
        Stopped = "stopped",
        HandedOff = "handed-off",
        Failed = "failed",
    }
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct SessionVerdict {
    pub id: String,
    pub name: String,
    pub verdict: Verdict,
    pub message: Option<String>,
}

#[derive(Debug, Default, Serialize)]
pub(crate) struct Verdicts {
    pub verdicts: Vec<SessionVerdict>,
    /// What the verb does not preserve.
    pub cost: String,
    pub until: Option<Time>,
    pub brief: Option<String>,
}
