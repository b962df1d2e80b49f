//! Runs in repositories as people really have them, with agents that put their work anywhere.

mod base;
mod forks;
mod pointers;
mod real;
mod snapshots;
mod strays;
mod work_folder;
mod worktrees;

use crate::support::Project;

/// A project whose automation `tidy` is on, and does `job`.
fn doing(project: Project, job: &str) -> Project {
    project.sh("jsc-add tidy --every 1d --prompt Tidy.");
    project.set("tidy --on").job(job);
    project
}

/// The same after one run, which was ok.
#[track_caller]
fn after(project: Project, job: &str) -> Project {
    let project = doing(project, job);
    assert_eq!(project.tick(), ["started"]);
    assert_eq!(project.runs("state"), ["ok"], "{:?}", project.runs("message"));
    project
}

/// Switches on an `each` row whose one item is for the branch `topic`.
fn offer_topic(project: &Project) {
    project.write("../items", r#"[{"for":"pr 1","text":"Mend it.","branch":"topic"}]"#);
    let file = "---\nschedule:\n  when: cat \"$DESK/items\"\n  each: true\n---\nDo it.\n";
    project.write(".scheduler/automations/follow.md", file);
    project.set("follow --on");
}

/// How many checkouts there are, with the user's own.
fn worktrees(project: &Project) -> usize {
    project.checkouts() + 1
}
