//! The tools that act on a schedule, with real git and a stand-in for the agent.

mod add;
mod awake;
mod brakes;
mod checkout;
mod checks;
mod clock;
mod damage;
pub(crate) mod going_on;
mod identity;
mod items;
mod once;
mod plan;
mod recurrence;
mod runs;
mod set;
mod spending;
mod steps;
mod supervisor;
mod tick;

use crate::support::{Project, Value, has, mentions};

/// A project whose one job, `watch`, is on, with `../check` as its check.
fn watching(keys: &str, check: &str) -> Project {
    let project = Project::new();
    project.write("../check", check);
    project.on("watch", &format!("{{when: . ../check, {keys}}}"));
    project
}

/// A decision's message holds each of `words`.
#[track_caller]
fn explains(decision: &Value, words: &[&str]) {
    mentions(decision["message"].as_str().unwrap(), words);
}
