//! The documents of `jsc-sessions` and `jsc-ctl`.

use super::{Problem, words};
use jsc_base::Time;
use serde::Serialize;

words! {
    pub enum SessionState {
        Live = "live",
        Idle = "idle",
        Blocked = "blocked",
        Absent = "absent",
        Paused = "paused",
    }
}

words! {
    pub enum Source {
        Run = "run",
        Roster = "roster",
    }
}

#[derive(Clone, Debug, Serialize)]
pub struct Session {
    pub id: String,
    pub name: String,
    /// The id of the queued task that it works on.
    #[serde(rename = "for", skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    pub state: SessionState,
    pub detail: Option<String>,
    pub source: Source,
    /// Whether the state was confirmed by a lock or a socket, and not only reported by the session.
    pub verified: bool,
    pub cwd: Option<String>,
    pub started_at: Option<Time>,
}

#[derive(Debug, Default, Serialize)]
pub struct Sessions {
    /// The result of `--health`. The key is omitted without that flag, and `Some(None)` means
    /// unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub daemon: Option<Option<&'static str>>,
    /// Always `null`, because no agent lists a session's subagents.
    pub agents: (),
    pub problems: Vec<Problem>,
    pub sessions: Option<Vec<Session>>,
}

words! {
    pub enum Verdict {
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
pub struct SessionVerdict {
    pub id: String,
    pub name: String,
    /// The id of the queued task that it works on.
    #[serde(rename = "for", skip_serializing_if = "Option::is_none")]
    pub task: Option<String>,
    pub verdict: Verdict,
    pub message: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Verdicts {
    pub verdicts: Vec<SessionVerdict>,
    /// A sentence that says what the verb does not preserve.
    pub cost: &'static str,
    pub until: Option<Time>,
    pub brief: Option<String>,
}

impl Verdicts {
    pub fn new(verdicts: Vec<SessionVerdict>, cost: &'static str) -> Verdicts {
        Verdicts { verdicts, cost, until: None, brief: None }
    }
}
