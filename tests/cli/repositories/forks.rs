//! An item's branch is found, and pushed, where git would push it. The base stays the project's.

use super::offer_topic;
use crate::support::*;

const COMMIT: &str = "echo >>work; git add work; git commit -qm Work";

/// A project with a second remote, `fork`, whose `main` has a commit of its own. Only `holder` has
/// the branch `topic`, and the clone has not fetched it.
fn project(holder: &str, settings: &str) -> Project {
    let project = Project::new();
    project.git("clone -q --bare ../origin.git ../fork.git");
    project.git("remote add fork ../fork.git");
    for (remote, branch) in [("fork", "main"), (holder, "topic")] {
        let commit =
            project.git(&format!("commit-tree -p main -m {remote}/{branch} main^{{tree}}"));
        project.git(&format!("push -q ../{remote}.git {commit}:refs/heads/{branch}"));
    }
    offer_topic(project.job(COMMIT).set(&format!("--verify true {settings}")));
    project
}

fn subjects(project: &Project, remote: &str, branch: &str) -> String {
    project.sh(&format!("git -C ../{remote}.git log --format=%s {branch} --")).text()
}

#[test]
fn an_items_branch_goes_where_git_would_push_it() {
    for (holder, config, target) in [
        ("fork", "remote.pushDefault=fork", "fork"),
        ("fork", "branch.topic.pushRemote=fork remote.pushDefault=origin", "fork"),
        ("fork", "branch.topic.remote=fork", "fork"),
        ("origin", "remote.pushDefault=fork branch.topic.remote=origin", "fork"),
        ("origin", "branch.topic.pushRemote=origin remote.pushDefault=fork", "origin"),
        ("origin", "branch.main.pushRemote=fork branch.topic.remote=.", "origin"),
    ] {
        let project = project(holder, "--publish branch");
        for pair in config.split(' ') {
            project.git(&format!("config {}", pair.replace('=', " ")));
        }
        assert_eq!(project.tick(), ["started"], "{config}");
        has(&project.last_run(), json!({"state": "ok", "changes": {"commits": 1}}));
        let expected = format!("Work\n{holder}/topic\nfirst\n");
        assert_eq!(subjects(&project, target, "topic"), expected, "{config}");
        let other = if target == "fork" { "origin" } else { "fork" };
        assert!(!subjects(&project, other, "topic").contains("Work"), "{config}");
    }
}

#[test]
fn a_reply_takes_in_what_the_fork_has_gained_and_a_drop_leaves_what_was_pushed() {
    let project = project("fork", "--publish branch");
    project.git("config remote.pushDefault fork");
    project.tick();
    assert_eq!(project.git("config branch.topic.remote"), "fork");
    let theirs = project.git("commit-tree -p topic -m Theirs topic^{tree}");
    project.git(&format!("push -q ../fork.git {theirs}:topic"));
    project.sh("jsc-review reply 1 --wait More. && jsc-review drop 1").success();
    assert_eq!(subjects(&project, "fork", "topic"), "Work\nTheirs\nWork\nfork/topic\nfirst\n");
    assert_eq!(project.git("rev-parse topic"), project.git("rev-parse fork/topic"));
}

#[test]
fn a_base_comes_from_the_project_and_goes_there() {
    for base in ["main", "topic"] {
        let project = project("fork", &format!("--base {base}"));
        project.sh("git push -q origin main:topic && git fetch -q fork").success();
        project.git("config remote.pushDefault fork");
        project.set("follow --off").sh("jsc-queue Work.").success();
        project.tick();
        project.sh("jsc-review merge q1 --push").success();
        assert_eq!(subjects(&project, "origin", base), "Work\nfirst\n");
        assert_eq!(subjects(&project, "fork", base), format!("fork/{base}\nfirst\n"));
    }
}

#[test]
fn the_pull_request_of_an_items_branch_comes_from_the_fork_that_has_it() {
    let project = project("fork", "--publish pr").with_forge();
    for (remote, owner) in [("origin", "project"), ("fork", "contributor")] {
        let address = format!("https://forge.invalid/{owner}/r");
        project.git(&format!(r#"config "url.$DESK/{remote}.git.insteadOf" {address}"#));
        project.git(&format!("remote set-url {remote} {address}"));
    }
    project.git("config branch.topic.pushRemote fork");
    project.tick();
    has(&project.last_run(), json!({"state": "ok", "pr": PR_URL}));
    mentions(&project.read("../pr-args"), &["--head\ncontributor:topic\n--base\nmain\n"]);
    project.sh("jsc-review drop 1").success().prints(&["closed http"]);
    mentions(&subjects(&project, "fork", "topic"), &["Work"]);
}
