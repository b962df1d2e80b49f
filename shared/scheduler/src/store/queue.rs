//! The tasks that a person has queued. What has become of each is worked out from its run.

use super::{Loaded, Locked, Project, Stored, Version, file, paths};
use jsc_base::{Error, Limit, Result, atomic, text::quote};
use jsc_filters::sources::read_schedule;
use jsc_filters::wire::{Job, Schedule, queue::TaskSettings};
use serde::{Deserialize, Serialize};
use std::path::Path;

/// The most that the file may hold. It is half of what can be read back.
const SIZE: Limit = Limit::mib(32);

#[derive(Debug, Default, Serialize, Deserialize)]
pub(crate) struct Queue {
    version: Version<{ Queue::FORMAT }>,
    /// The number of the newest task.
    pub sequence: u64,
    /// Every task that was ever queued, in the order in which they start.
    pub tasks: Vec<Task>,
}

impl Stored for Queue {
    const FORMAT: u64 = 1;
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Task {
    pub id: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub after: Vec<String>,
    #[serde(default, skip_serializing_if = "file::is_default")]
    pub settings: TaskSettings,
    /// If it came from a list, a digest of its text and of the item above it, by which it is known again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    /// Where in which list it stands, by which an edit of its item is known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub place: Option<Place>,
    /// A removed task stays in the file, so that reading its list again does not bring it back.
    #[serde(default, skip_serializing_if = "file::is_default")]
    pub is_removed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Place {
    /// The path of the list.
    pub list: String,
    /// The first line of the item that it is nested under.
    pub above: String,
}

impl Task {
    pub(crate) fn id_of(number: u64) -> String {
        format!("q{number}")
    }

    pub(crate) fn number_of(id: &str) -> Option<u64> {
        id.strip_prefix('q')?.parse().ok()
    }
}

impl Queue {
    pub(crate) fn load(state: &Path) -> Loaded<Queue> {
        let fix = "repair it, or move it away and queue its tasks again";
        file::load(&paths::queue(state), fix).map(Option::unwrap_or_default)
    }

    pub(crate) fn save(&self, state: &Path, _: &Locked) -> Result<()> {
        let bytes = file::bytes(self)?;
        if bytes.len() > SIZE.0 {
            return Err(Error::input(format!("the queue would be larger than {SIZE}")));
        }
        atomic::write(&paths::queue(state), &bytes)
    }

    /// The tasks that have not been removed.
    pub(crate) fn listed(&self) -> impl Iterator<Item = &Task> {
        self.tasks.iter().filter(|task| !task.is_removed)
    }

    pub(crate) fn require(&self, id: &str) -> Result<&Task> {
        let task = self.listed().find(|task| task.id == id);
        task.ok_or_else(|| {
            Error::input(format!("there is no task {}: `jsc-queue` lists them", quote(id)))
        })
    }

    /// Removes a task. Those that came after it now come after its own parents, and are returned.
    pub(crate) fn remove(&mut self, id: &str) -> Result<Vec<String>> {
        let (parents, mut children) = (self.require(id)?.after.clone(), Vec::new());
        for task in self.tasks.iter_mut().filter(|task| !task.is_removed) {
            task.is_removed = task.id == id;
            if task.after.iter().any(|it| it == id) {
                task.after.retain(|it| it != id && !parents.contains(it));
                task.after.extend(parents.clone());
                children.push(task.id.clone());
            }
        }
        Ok(children)
    }
}

impl Project {
    /// The project's schedule, with the queue once that has been used.
    pub(crate) fn schedule(&self) -> Schedule {
        let mut schedule = read_schedule(&self.root);
        self.add_queue(&mut schedule);
        schedule
    }

    pub(crate) fn add_queue(&self, schedule: &mut Schedule) {
        if paths::queue(&self.state).exists() {
            schedule.add_queue();
        }
    }

    /// The job of this name, or a stand-in if nothing schedules it any more.
    pub(crate) fn job(&self, name: &str) -> Job {
        self.schedule().job_named(name)
    }
}
