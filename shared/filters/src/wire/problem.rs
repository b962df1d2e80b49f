//! An error about one file or record. It is listed in the document, so that the tool can go on with
//! the rest.

use super::words;
use jsc_base::Error;
use jsc_base::environment::Damage;
use serde::{Deserialize, Serialize};

words! {
    /// The kind of a problem, for programs to match on. The problem's message is for people.
    pub enum Code {
        Unreadable = "unreadable",
        Unlistable = "unlistable",
        TooLarge = "too-large",
        NotUtf8 = "not-utf8",
        NotAFile = "not-a-file",
        BadValue = "bad-value",
        // Heartbeats and tasks.
        NoDirectory = "no-directory",
        NoFile = "no-file",
        BadTs = "bad-ts",
        FutureTs = "future-ts",
        NoKeys = "no-keys",
        // Schedules.
        NotYaml = "not-yaml",
        NoRow = "no-row",
        RowNotMap = "row-not-map",
        UnknownKey = "unknown-key",
        NoTrigger = "no-trigger",
        NeedsWhen = "needs-when",
        DuplicateName = "duplicate-name",
        Unclosed = "unclosed",
        BadName = "bad-name",
        NotPortable = "not-portable",
        LooseYaml = "loose-yaml",
        AlwaysDue = "always-due",
        // State.
        DamagedState = "damaged-state",
        NoJob = "no-command",
        Moved = "moved",
        NoCost = "no-cost",
        NotifyFailed = "notify-failed",
        RemoteUnreachable = "remote-unreachable",
        Cut = "cut",
        Unhealthy = "unhealthy",
        MissedWindows = "missed-windows",
        // Automations.
        Clash = "clash",
        NoSchedule = "no-schedule",
        NotOneRow = "not-one-row",
        NoText = "no-text",
        TextTooLong = "text-too-long",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Problem {
    pub code: Code,
    /// The cause and, where there is one, the fix.
    pub message: String,
    pub path: String,
}

impl Problem {
    pub fn new(code: Code, message: impl Into<String>, path: impl Into<String>) -> Problem {
        Problem { code, message: message.into(), path: path.into() }
    }
}

impl From<Damage> for Problem {
    fn from(damage: Damage) -> Problem {
        Problem::new(Code::DamagedState, damage.message, damage.path)
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self::input(problem.to_string())
    }
}

impl std::fmt::Display for Problem {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.path, self.message)
    }
}
