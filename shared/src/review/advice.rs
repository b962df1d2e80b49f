//! The commands that a message offers for a run.

use crate::report::label;
use crate::store::{Project, RunDir};
use std::path::Path;

/// Spells commands so that they name this run when they are typed in the current folder. In
/// another project's folder, the number alone would name that project's run.
pub(crate) struct Advice {
    /// The run's number, with the start of its id if that is needed.
    name: String,
    scope: &'static str,
}

/// Whether the current folder belongs to the project whose state is in this folder.
pub(crate) fn is_current(state: &Path) -> bool {
    Project::find(None).is_ok_and(|current| current.state == state)
}

impl Advice {
    pub(crate) fn of(run: &RunDir) -> Advice {
        let is_elsewhere = !is_current(run.state());
        Advice {
            name: label(run.id(), is_elsewhere),
            scope: if is_elsewhere { " --all" } else { "" },
        }
    }

    pub(crate) fn review(&self, verb: &str) -> String {
        format!("jsc-review{} {verb} {}", self.scope, self.name)
    }

    pub(crate) fn log(&self) -> String {
        format!("jsc-runs{} --log {}", self.scope, self.name)
    }

    pub(crate) fn stop(&self) -> String {
        format!("jsc-ctl stop {}", self.name)
    }
}
