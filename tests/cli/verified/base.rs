//! `--base` takes the default branch's place.

use super::{COMMIT, project};
use crate::support::{Checks, Project, has, mentions};
use serde_json::json;

/// A project whose branch `next`, on origin only, has the file `ahead`.
fn with_next(settings: &str) -> Project {
    let project = project(settings).with_forge();
    let make = "git switch -qc next && touch ahead && git add ahead && git commit -qm Ahead";
    project
        .sh(&format!(
            "{make} && git push -q origin next && git switch -q main && git branch -qD next"
        ))
        .success();
    project.git("update-ref -d refs/remotes/origin/next");
    project
}

#[test]
fn a_run_starts_from_the_base_and_is_merged_into_it() {
    let project = with_next("--base next --verify 'test -f ahead'");
    let run = project.run_now("tidy", COMMIT);
    has(&run, json!({"state": "ok", "review": "open", "changes": {"commits": 1, "files": 1}}));
    project.sh("jsc-review merge 1 --push").success().prints(&["into next", "pushed next"]);
    assert_eq!(project.git("log -1 --format=%s origin/next"), "Change the code");
    assert_eq!(
        (project.read("code"), project.runs("review")),
        ("first\n".into(), vec!["merged".into()])
    );
}

#[test]
fn a_merge_into_another_branch_does_not_count() {
    let project = with_next("--base next --verify true");
    let run = project.run_now("tidy", COMMIT);
    project.git(&format!("merge -q {}", run["branch"]));
    assert_eq!(project.runs("review"), ["open"]);
}

#[test]
fn a_pull_request_targets_the_base() {
    let project = with_next("--base next --verify true --publish pr");
    project.run_now("tidy", COMMIT);
    mentions(&project.read("../pr-args"), &["--base\nnext\n"]);
}

#[test]
fn a_base_that_does_not_exist_is_named() {
    let project = project("--base nowhere");
    mentions(super::message(&project.run_now("tidy", COMMIT)), &["nowhere", "--base"]);
    assert!(project.starts().is_empty());
}
