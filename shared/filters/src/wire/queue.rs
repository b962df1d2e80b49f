//! The document of `jsc-queue`.

use super::{Agent, schedule::QUEUE, words};
use jsc_base::Span;
use serde::{Deserialize, Serialize};

words! {
    pub enum TaskState {
        Queued = "queued",
        Blocked = "blocked",
        Running = "running",
        Review = "review",
        Merged = "merged",
        Dropped = "dropped",
    }
}

/// What one task has in place of the queue's settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct TaskSettings {
    pub agent: Option<Agent>,
    pub model: Option<String>,
    pub effort: Option<String>,
    pub max_runtime: Option<Span>,
}

#[derive(Debug, Serialize)]
pub struct Item {
    pub id: String,
    pub text: String,
    pub after: Vec<String>,
    pub state: TaskState,
    pub run: Option<String>,
    #[serde(flatten)]
    pub settings: TaskSettings,
    /// The project's folder, in a list of several projects' tasks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub project: Option<String>,
    /// What it waits for, in words for the table.
    #[serde(skip)]
    pub reason: String,
}

impl Item {
    pub fn is_decided(&self) -> bool {
        matches!(self.state, TaskState::Merged | TaskState::Dropped)
    }
}

pub fn is_task_id(word: &str) -> bool {
    word.strip_prefix('q').and_then(jsc_base::text::digits::<u64>).is_some()
}

/// The id of the queued task, if that is what a run with this job and `for` key is for.
pub fn task_id<'a>(job: &str, key: Option<&'a str>) -> Option<&'a str> {
    key.filter(|key| job == QUEUE && is_task_id(key))
}
