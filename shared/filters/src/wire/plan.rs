//! The document of `jsc-plan` and `jsc-start`.

use super::{Agent, Problem, RunState, schedule::Unreadable, words};
use jsc_base::Time;
use serde::{Deserialize, Serialize};

words! {
    pub enum Outcome {
        Off = "off",
        WrongAgent = "wrong-agent",
        Held = "held",
        NotYet = "not-yet",
        Done = "done",
        CapReached = "cap-reached",
        Unchecked = "unchecked",
        CheckFailed = "check-failed",
        NoWork = "no-work",
        Skipped = "skipped",
        Start = "start",
        Resume = "resume",
        // Only from `jsc-start`.
        Started = "started",
        Resumed = "resumed",
        StalePlan = "stale-plan",
        StartFailed = "start-failed",
    }
}

impl Outcome {
    /// Whether the plan asks for a run.
    pub fn asks_for_run(self) -> bool {
        matches!(self, Outcome::Start | Outcome::Resume)
    }

    pub fn is_launched(self) -> bool {
        matches!(self, Outcome::Started | Outcome::Resumed)
    }
}

words! {
    /// Why a job is held.
    pub enum Hold {
        Paused = "paused",
        Changed = "changed",
        Backoff = "backoff",
        BaseFails = "base-fails",
        NoProgress = "no-progress",
        UsageLimit = "usage-limit",
        Budget = "budget",
        Review = "review",
        Blocked = "blocked",
        Window = "window",
        Quota = "quota",
        DamagedState = "damaged-state",
        NoSandbox = "no-sandbox",
        RemoteUnreachable = "remote-unreachable",
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Plan {
    pub root: String,
    #[serde(default, serialize_with = "or_false", skip_deserializing)]
    pub pause: Option<Pause>,
    #[serde(default)]
    pub unreadable: Vec<Unreadable>,
    #[serde(default)]
    pub problems: Vec<Problem>,
    pub decisions: Vec<Decision>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Pause {
    pub since: Option<Time>,
    pub until: Option<Time>,
}

fn or_false<S: serde::Serializer>(pause: &Option<Pause>, to: S) -> Result<S::Ok, S::Error> {
    match pause {
        Some(pause) => pause.serialize(to),
        None => to.serialize_bool(false),
    }
}

/// What to do about one job, or one item of an `each` row.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    #[serde(rename = "command")]
    pub job: String,
    pub outcome: Outcome,
    pub code: Option<Hold>,
    pub message: String,
    pub next: Option<Time>,
    pub fail_count: Option<u32>,
    pub on: Option<bool>,
    #[serde(rename = "pace")]
    pub recurrence: Option<String>,
    pub waits_for: Option<String>,
    pub last_result: Option<RunState>,
    pub last_check: Option<LastCheck>,
    pub checked_at: Time,
    /// The row and its count of starts. A plan is good only while this has not moved.
    pub basis: String,
    pub forced: bool,
    pub run: Option<String>,
    #[serde(rename = "for")]
    pub key: Option<String>,
    pub branch: Option<String>,
    /// The keys of the items whose work this one needs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    pub agent: Agent,
    pub model: Option<String>,
    pub text: Option<String>,
    /// The end of `text` that came from the check, which the agent must receive as plain text.
    pub data: Option<String>,
    /// A digest of what the check printed for this run.
    pub found: Option<String>,
    /// Other items of the same check are still to be done, so `$LAST_RUN` must not move yet.
    #[serde(default)]
    pub more: bool,
    /// The item is skipped for now, and may start later.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub waits: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ahead: Option<Vec<Time>>,
}

words! {
    pub enum CheckOutcome {
        Work = "work",
        NoWork = "no-work",
        Failed = "check-failed",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastCheck {
    pub at: Time,
    pub outcome: CheckOutcome,
    pub message: String,
}
