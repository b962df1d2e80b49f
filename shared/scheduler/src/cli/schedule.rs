//! `jsc-schedule` prints a project's jobs.

use crate::store::Project;
use jsc_base::{Exit, Result};
use jsc_filters::sources::schedule::Query;
use std::path::Path;

/// Prints the schedule that the files give, with the project's queue if it has one.
pub fn run(query: &Query) -> Result<Exit> {
    query.run(|schedule| {
        let project =
            schedule.root.as_ref().and_then(|root| Project::find(Some(Path::new(root))).ok());
        if let Some(project) = &project {
            project.add_queue(schedule);
        }
    })
}
