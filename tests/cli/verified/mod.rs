//! The steps around the agent, and what a run reports.

mod base;
mod door;
mod evidence;
mod hanging;
mod judged;
mod opinion;
mod publish;
mod rehearsal;
mod report;
mod rounds;
mod setup;

use crate::support::*;

/// A job that adds a line to `code` and commits it.
pub const COMMIT: &str = "echo $JSC_RUN >>code; git add code; git commit -qm 'Change the code'";

/// A project with the daily job `tidy`, a file `code`, and these settings.
pub fn project(settings: &str) -> Project {
    let project = Project::new();
    project.write("code", "first\n").write(".gitignore", ".env\nnode_modules/\n");
    project.on("tidy", "{every: 1d}").set(settings);
    project
}

#[track_caller]
pub fn message(run: &Value) -> &str {
    run["message"].as_str().unwrap_or_default()
}
