//! Parses the roster: Claude Code's list of sessions, as `claude agents --json --all` prints it.

use crate::wire::{Session, SessionState, Source};
use jsc_base::{DAY, Time};
use serde::Deserialize;

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Row {
    /// The id of a background session. Other sessions have none.
    id: Option<String>,
    pub session_id: Option<String>,
    pub pid: Option<u32>,
    kind: Option<String>,
    name: Option<String>,
    cwd: Option<String>,
    /// The start time, in milliseconds since the epoch.
    started_at: Option<f64>,
    status: Option<String>,
    state: Option<String>,
    waiting_for: Option<String>,
}

pub fn parse(printed: &str) -> Result<Vec<Row>, String> {
    if printed.trim().is_empty() {
        return Err("it is empty (a roster without sessions would be [])".into());
    }
    let other_shape = |why: &dyn std::fmt::Display| format!("it is not a list of sessions ({why})");
    let objects: Vec<serde_json::Map<_, _>> =
        serde_json::from_str(printed).map_err(|error| other_shape(&error))?;
    let row = |(index, object)| {
        let row: Row = serde_json::from_value(serde_json::Value::Object(object))
            .map_err(|error| other_shape(&format_args!("row {}: {error}", index + 1)))?;
        row.id().is_some().then_some(row).ok_or_else(|| {
            other_shape(&format_args!("row {} has no id, sessionId or pid", index + 1))
        })
    };
    objects.into_iter().enumerate().map(row).collect()
}

impl Row {
    fn id(&self) -> Option<String> {
        let named = self.id.as_ref().or(self.session_id.as_ref()).cloned();
        named.or_else(|| self.pid.map(|pid| pid.to_string()))
    }

    /// Returns the file name of the session's socket. Only a background session has one.
    pub fn socket(&self) -> Option<String> {
        if self.kind.as_deref() == Some("interactive") {
            return None;
        }
        let id = self.id.as_ref()?;
        Some(format!("{}.sock", id.replace('/', "%")))
    }

    fn started(&self) -> Option<Time> {
        Time::from_epoch((self.started_at? / 1000.0) as i64)
    }

    /// Whether the session has ended and should no longer be listed.
    pub fn is_over(&self, now: Time) -> bool {
        let old = || self.started().is_some_and(|started| now.since(started) > DAY);
        self.pid.is_none()
            && self.state.as_deref().is_some_and(|state| {
                matches!(state, "stopped" | "done") || (state == "failed" && old())
            })
    }

    /// Converts the row to a session. `alive` says whether its socket shows it to be alive, and is
    /// `None` if that cannot be checked.
    pub fn judge(&self, alive: Option<bool>) -> Session {
        let (state, detail) = match (self.state.as_deref(), self.status.as_deref()) {
            _ if alive == Some(false) => {
                (SessionState::Absent, Some("the session has no live socket".into()))
            }
            (Some("blocked"), _) | (_, Some("waiting")) => {
                (SessionState::Blocked, self.waiting_for.clone())
            }
            (Some("failed"), _) => (SessionState::Absent, Some("the roster says it failed".into())),
            (Some("done"), _) | (_, Some("idle")) => (SessionState::Idle, None),
            _ => (SessionState::Live, None),
        };
        let id = self.id().unwrap_or_default();
        let name = self.name.clone().unwrap_or_else(|| id.clone());
        Session {
            task: None,
            id,
            name,
            state,
            detail,
            source: Source::Roster,
            verified: alive.is_some(),
            cwd: self.cwd.clone(),
            started_at: self.started(),
        }
    }
}
