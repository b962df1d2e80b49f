//! `jsc-review`, and what the other tools say of results.

mod batch;
mod cost;
mod crash;
mod discard;
mod earlier;
mod interactive;
mod limit;
mod list;
mod merge;
mod old_runs;
mod open;
mod outcome;
mod places;
mod replay;
mod reply;
mod retry;
mod sums;
mod table;
mod undo;
mod update;

use crate::support::*;
use std::fs;

/// A project with the daily job `tidy`, a file `code` of nine lines, and these settings.
pub fn project(settings: &str) -> Project {
    let project = Project::new();
    project.write("code", "1\n2\n3\n4\n5\n6\n7\n8\n9\n").on("tidy", "{every: 1d}");
    if !settings.is_empty() {
        project.set(settings);
    }
    project
}

/// A project whose job `each` runs for these items, which are read from `../items`.
fn with_items(items: Value) -> Project {
    let project = Project::new();
    project.write("../items", items.to_string());
    project.on("each", r#"{when: 'cat "$DESK/items"', each: true, agents: 3}"#);
    project
}

/// A job that commits a new file, under the title `Add NAME`.
pub fn adds(name: &str) -> String {
    format!("echo {name} >{name}; git add {name}; git commit -qm 'Add {name}'")
}

/// A shell command that replaces one line of `code` and commits that.
pub fn edits(old: &str, new: &str) -> String {
    format!("sed 's/^{old}$/{new}/' code >new && mv new code && git commit -qam 'Write {new}'")
}

/// Runs `tidy` with this job, and returns the run's branch.
#[track_caller]
fn result(project: &Project, job: &str) -> String {
    project.run_now("tidy", job)["branch"].as_str().unwrap().into()
}

/// Each run's review, oldest first, which must be the same once the index is lost.
#[track_caller]
fn reviews(project: &Project) -> Vec<String> {
    let remembered = project.runs("review");
    let _ = fs::remove_file(project.state("results.jsonl"));
    assert_eq!(project.runs("review"), remembered, "without the index");
    project.sh("jsc-review").success();
    remembered
}

/// The numbers of the runs that `jsc-review` lists.
#[track_caller]
fn listed(project: &Project) -> Vec<String> {
    project.sh("jsc-review --numbers").success().text().lines().map(String::from).collect()
}

fn own_branches(project: &Project) -> String {
    project.git("for-each-ref '--format=%(refname:short)' refs/heads/jsc/")
}

/// How many checkouts there are, with the user's own.
fn worktrees(project: &Project) -> usize {
    project.checkouts() + 1
}

/// Runs a shell command in a new clone of origin, and pushes its `main`.
#[track_caller]
fn on_origin(project: &Project, line: &str) {
    let clone = "rm -rf ../theirs; git clone -q ../origin.git ../theirs && cd ../theirs";
    project.sh(&format!("{clone} && {line} && git push -q origin main")).success();
}

/// Puts a wrapper in git's place, which notes each call in `../git-calls` and then runs `lines`.
fn wrap_git(project: &Project, lines: &str) {
    project.sh("mv ../../bin/git ../../bin/real-git").success();
    project.script(
        "git",
        &format!("echo \"$*\" >>\"$DESK/git-calls\"\n{lines}\nexec real-git \"$@\""),
    );
}

/// The calls of git that a line makes, once [`wrap_git`] has been called.
#[track_caller]
fn git_calls(project: &Project, line: &str) -> Vec<String> {
    project.write("../git-calls", "").sh(line).success();
    project.lines("git-calls")
}
