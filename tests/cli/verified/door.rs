//! What may leave: only accepted work, under the settings as they are now.

use super::{COMMIT, message, project};
use crate::support::{DAY, HOUR, Project, has, mentions};
use serde_json::json;

/// A project with an `each` job, and the branch `topic` on origin.
fn with_topic(settings: &str) -> Project {
    let project = project(settings).with_forge();
    project.on("each", r#"{when: 'cat "$DESK/items"', each: true}"#).set("tidy --off");
    project.git("push -q origin main:topic");
    project
}

fn run_on(project: &Project, key: &str, branch: &str, job: &str) -> serde_json::Value {
    project
        .write("../items", json!([{"for": key, "text": "Do it.", "branch": branch}]).to_string());
    project.run_now("each", job)
}

fn files_on_origin(project: &Project, branch: &str) -> String {
    project.git(&format!("-C ../origin.git diff --name-only main {branch}"))
}

#[test]
fn failed_work_never_reaches_the_items_branch() {
    let project = with_topic("--verify '! test -f bad' --fix-rounds 0 --publish branch");
    has(
        &run_on(&project, "a", "topic", "touch bad"),
        json!({"state": "failed", "branch": "topic"}),
    );
    has(&run_on(&project, "b", "topic", "touch good"), json!({"state": "ok"}));
    assert_eq!(files_on_origin(&project, "topic"), "good");
    assert_eq!(project.git("diff --name-only main topic"), "good");
}

#[test]
fn a_drop_takes_accepted_work_off_the_items_branch_and_out_of_what_was_built_on_it() {
    let project = with_topic("--verify true");
    run_on(&project, "a", "topic", "touch a");
    run_on(&project, "b", "topic", "touch b");
    project.sh("jsc-review drop 1").success();
    assert_eq!(project.git("diff --name-only main topic"), "");
    project.sh("jsc-review merge 2").success();
    assert_eq!(project.git("log --format= --name-only origin/main..main"), "b");
}

#[test]
fn a_merge_leaves_out_a_dropped_run_on_the_same_branch() {
    let project = with_topic("--verify true");
    let first = project.run_now("tidy", "touch a");
    run_on(&project, "b", first["branch"].as_str().unwrap(), "touch b");
    project.sh("jsc-review drop 2 && jsc-review merge 1").success();
    assert!(project.path("a").exists() && !project.path("b").exists());
}

#[test]
fn a_pull_request_that_somebody_else_opened_is_never_merged() {
    let mut project = with_topic("--verify true --publish merge");
    project.write("../pr-state", "OPEN").write("../pr-checks", r#"{"conclusion":"SUCCESS"}"#);
    run_on(&project, "a", "topic", "touch a");
    for hours in 1..3 {
        project.at(hours * HOUR).tick();
    }
    assert_eq!((project.gh_calls("pr merge"), project.gh_calls("pr edit")), (0, 0));
    mentions(message(&project.last_run()), &["somebody else's"]);
}

#[test]
fn a_repeated_push_obeys_the_settings_as_they_are_now() {
    for (taken_back, again, said) in
        [("--off", "--on", "is off"), ("--publish commit", "--publish branch", "is commit")]
    {
        let mut project = project("--verify true --publish branch --every 7d");
        project
            .write("../origin.git/hooks/pre-receive", "#!/bin/sh\nexit 1\n")
            .chmod("../origin.git/hooks/pre-receive", 0o755);
        has(&project.run_now("tidy", COMMIT), json!({"state": "failed", "step": "publish"}));
        project
            .set(&format!("tidy {taken_back}"))
            .sh("rm ../origin.git/hooks/pre-receive")
            .success();
        project.at(DAY).tick();
        assert_eq!(project.git("ls-remote origin 'jsc/*'"), "");
        mentions(message(&project.last_run()), &[said]);
        project.set(&format!("tidy {again}"));
        project.at(2 * DAY).tick();
        assert_ne!(project.git("ls-remote origin 'jsc/*'"), "");
    }
}

#[test]
fn an_opened_run_has_neither_the_agents_settings_nor_what_setup_installed() {
    let project = project("--setup 'mkdir node_modules && touch node_modules/big'");
    let plant = "git config core.fsmonitor 'touch planted'; mkdir -p .git/hooks; touch .git/hooks/post-index-change";
    project.run_now("tidy", &format!("{plant}; touch draft"));
    let look = "git status --short --ignored; git config core.fsmonitor; jsc-review --numbers";
    project.feed("jsc-review open 1", look).success().stdout("?? draft\n1\n");
}
