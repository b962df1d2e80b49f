//! A run's record: what it was asked, and what became of each attempt.

use super::file::Version;
use super::picks::{Permissions, Publish};
use crate::base::clock::Time;
use crate::base::process::Identity;
use crate::wire::runs::RunState;
use crate::wire::schedule::Agent;
use crate::wire::words;
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Record {
    pub version: Version,
    pub id: String,
    pub command: String,
    /// The other command whose check resumed it last. Its slot, pace and marks are then the ones used.
    pub resumed_by: Option<String>,
    /// The skill that the agent must find. An automation has none.
    pub skill: Option<String>,
    pub root: String,
    pub host: String,
    #[serde(rename = "for")]
    pub key: Option<String>,
    #[serde(rename = "terms")]
    pub config: RunConfig,
    /// `None` for a run in the project's own folder.
    pub worktree: Option<Worktree>,
    /// The agent's id for the conversation.
    pub conversation: Option<String>,
    /// What the agent last said that the conversation had cost, from its beginning.
    pub conversation_usd: f64,
    /// The attempts before the latest.
    pub earlier: Vec<Attempt>,
    pub latest: Attempt,
}

/// How an agent is run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RunConfig {
    pub agent: Agent,
    pub model: Option<String>,
    pub publish: Publish,
    pub permissions: Permissions,
    pub allow: Vec<String>,
    pub runner: Option<String>,
    pub max_runtime_seconds: i64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Worktree {
    pub path: String,
    pub branch: String,
    /// The branch was named by an item, instead of made for this run.
    pub named: bool,
    /// The commit that we made the branch at, if we did. While it stays there, it may go again.
    pub made_at: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub started_at: Time,
    /// It continues the conversation of the attempt before.
    pub resumes: bool,
    /// It goes on after a suspension, instead of being asked for something new.
    pub revives: bool,
    /// The agent. It is let go only once this is on disk.
    pub process: Option<Identity>,
    /// The model has answered, or the runner has been spawned.
    pub accepted: bool,
    pub end: Option<End>,
}

words! {
    /// What ended an attempt.
    pub(crate) enum Cause {
        Exit = "exit",
        Error = "error",
        Deadline = "deadline",
        Limit = "limit",
        Stop = "stop",
        Suspension = "suspension",
        Handoff = "handoff",
        Ousted = "ousted",
    }
}

impl Cause {
    /// What a record says of an end that somebody asked for.
    pub(crate) fn asked(self) -> &'static str {
        match self {
            Cause::Suspension => "it goes on once the wait or pause is over",
            Cause::Handoff => "handed off",
            Cause::Ousted => "its claim lapsed, and another machine took its slot",
            _ => "stopped on request",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct End {
    pub at: Time,
    pub cause: Cause,
    pub exit: Option<i32>,
    pub message: Option<String>,
    /// Of this attempt alone.
    pub cost_usd: Option<f64>,
    pub denied: Vec<String>,
    pub committed: bool,
}

impl End {
    pub(crate) fn new(at: Time, cause: Cause, message: Option<String>) -> End {
        End { at, cause, exit: None, message, cost_usd: None, denied: Vec::new(), committed: false }
    }

    pub(crate) fn state(&self) -> RunState {
        match self.cause {
            Cause::Exit if self.exit == Some(0) => RunState::Ok,
            Cause::Exit | Cause::Error => RunState::Failed,
            Cause::Deadline => RunState::TimedOut,
            Cause::Limit => RunState::Limited,
            Cause::Stop | Cause::Handoff | Cause::Ousted => RunState::Stopped,
            Cause::Suspension => RunState::Suspended,
        }
    }

    pub(crate) fn add_to_message(&mut self, more: &str) {
        self.message =
            Some(self.message.take().map_or_else(|| more.into(), |said| format!("{said}; {more}")));
    }
}

impl Attempt {
    pub(crate) fn new(started_at: Time, resumes: bool) -> Attempt {
        Attempt { started_at, resumes, revives: false, process: None, accepted: false, end: None }
    }

    /// Whether an agent may have taken the work on. Of one that was let go and then lost nobody
    /// knows, and work must not be done twice.
    pub(crate) fn may_have_worked(&self) -> bool {
        self.accepted || (self.end.is_none() && self.process.is_some())
    }
}

impl Record {
    pub(crate) fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.earlier.iter().chain([&self.latest])
    }

    /// The command that the latest attempt counts under.
    pub(crate) fn acting_for(&self) -> &String {
        self.resumed_by.as_ref().unwrap_or(&self.command)
    }

    /// The latest attempt's number, from 0.
    pub(crate) fn number(&self) -> usize {
        self.earlier.len()
    }

    pub(crate) fn begin(&mut self, attempt: Attempt) {
        self.earlier.push(std::mem::replace(&mut self.latest, attempt));
    }

    pub(crate) fn started_at(&self) -> Time {
        self.earlier.first().unwrap_or(&self.latest).started_at
    }

    /// Where the agent works.
    pub(crate) fn folder(&self) -> &Path {
        Path::new(self.worktree.as_ref().map_or(&self.root, |worktree| &worktree.path))
    }

    pub(crate) fn cost_usd(&self) -> Option<f64> {
        self.attempts().filter_map(|attempt| attempt.end.as_ref()?.cost_usd).reduce(|a, b| a + b)
    }
}

#[cfg(any(test, fuzzing))]
impl Record {
    /// Run `1-a` of the skill `tidy`, just recorded.
    #[allow(clippy::unwrap_used)]
    pub(crate) fn example(agent: Agent) -> Record {
        let record = serde_json::json!({
            "version": 1, "id": "1-a", "command": "tidy", "skill": "tidy", "root": "/repo", "host": "here",
            "terms": { "agent": agent, "publish": "commit", "permissions": "edit", "allow": [], "max_runtime_seconds": 60 },
            "conversation_usd": 0, "earlier": [],
            "latest": { "started_at": "2026-12-25T09:00:00Z", "resumes": false, "revives": false, "accepted": false },
        });
        serde_json::from_value(record).unwrap()
    }
}
