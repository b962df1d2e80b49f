//! What a message calls a run, and the commands that it offers for it.

use crate::store::{Project, RunDir, runs::name_of};
use jsc_filters::report::label;
use std::collections::{HashMap, HashSet};
use std::{fmt, path::Path};

/// Spells commands so that they name this run when they are typed in the current folder. In
/// another project's folder, a number or a task's id would name that project's run.
pub(crate) struct Advice {
    /// A task's id, or else `run` and its number.
    name: String,
    /// What stands for the run in a command.
    operand: String,
    scope: &'static str,
}

/// Whether the current folder belongs to the project whose state is in this folder.
pub(crate) fn is_current(state: &Path) -> bool {
    Project::find(None).is_ok_and(|current| current.state == state)
}

/// The id of the task of each of these runs that is its task's newest. All are of one project.
fn tasks_of(runs: &[RunDir]) -> HashMap<String, String> {
    let mut unseen: HashSet<_> =
        runs.iter().filter(|run| run.task().is_some()).map(RunDir::id).collect();
    let mut tasks = HashMap::new();
    let Some(first) = runs.first().filter(|_| !unseen.is_empty()) else { return tasks };
    let mut later_tasks = HashSet::new();
    for run in RunDir::all(first.state()).unwrap_or_default() {
        let is_wanted = unseen.remove(run.id());
        if let Some(task) = run.task()
            && later_tasks.insert(task.clone())
            && is_wanted
        {
            tasks.insert(run.id().to_owned(), task);
        }
        if unseen.is_empty() {
            break;
        }
    }
    tasks
}

impl Advice {
    pub(crate) fn of(run: &RunDir) -> Advice {
        let task = tasks_of(std::slice::from_ref(run)).remove(run.id());
        Advice::new(run, task, !is_current(run.state()))
    }

    /// The same for many runs of one project, at the cost of one.
    pub(crate) fn of_each(runs: &[RunDir]) -> Vec<Advice> {
        let is_elsewhere = runs.first().is_some_and(|run| !is_current(run.state()));
        let tasks = tasks_of(runs);
        runs.iter()
            .map(|run| Advice::new(run, tasks.get(run.id()).cloned(), is_elsewhere))
            .collect()
    }

    fn new(run: &RunDir, task: Option<String>, is_elsewhere: bool) -> Advice {
        Advice {
            name: name_of(run.id(), task.as_deref()),
            operand: task
                .filter(|_| !is_elsewhere)
                .unwrap_or_else(|| label(run.id(), is_elsewhere)),
            scope: if is_elsewhere { " --all" } else { "" },
        }
    }

    pub(crate) fn review(&self, verb: &str) -> String {
        format!("jsc-review{} {verb} {}", self.scope, self.operand)
    }

    pub(crate) fn log(&self) -> String {
        format!("jsc-runs{} --log {}", self.scope, self.operand)
    }

    pub(crate) fn stop(&self) -> String {
        format!("jsc-ctl stop {}", self.operand)
    }
}

/// What a sentence calls the run.
impl fmt::Display for Advice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}
