//! `--notify`, and the settings of the whole machine.

mod delivery;
mod events;
mod global;

use crate::review::{adds, project};
use crate::support::*;

/// Notes each event and its message, and then does as `../notifier` says.
const NOTIFY: &str = r#"--notify 'echo "$JSC_EVENT $JSC_MESSAGE" >>"$DESK/messages"; cat >>"$DESK/events"; . "$DESK/notifier"'"#;

/// A project with the daily job `tidy`, these settings, and a notifier that succeeds.
fn notifying(settings: &str) -> Project {
    let project = project(settings);
    project.write("../notifier", "").set(NOTIFY);
    project
}

/// Every event that the notifier has been given.
fn events(project: &Project) -> Vec<Value> {
    project.lines("events").iter().filter_map(|line| serde_json::from_str(line).ok()).collect()
}

fn kinds(project: &Project) -> Vec<String> {
    events(project).iter().map(|event| event["event"].as_str().unwrap().into()).collect()
}
