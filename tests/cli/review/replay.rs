//! A result is its own change: whatever lies under it stays out of the base, unless the base has it.

use super::*;

/// A project whose newest commit, here and on origin, has added the file `dump` and the last line of
/// `code` by mistake.
fn with_mistake(settings: &str) -> Project {
    let project = project(settings);
    project.sh("echo cards >dump; echo mistake >>code").success();
    project.push();
    project
}

fn remove_mistake(project: &Project) {
    project.sh("git reset -q --hard HEAD~ && git push -qf").success();
}

#[track_caller]
fn assert_stays_out(project: &Project, branch: &str) {
    assert_eq!(project.git(&format!("log --format=%s {branch} -- dump")), "");
    assert!(!project.git(&format!("show {branch}:code")).contains("mistake"));
}

const APPENDS: &str = "echo own >>code; git commit -qam Append";

#[test]
fn a_commit_that_was_removed_from_the_base_comes_back_by_no_way() {
    for (way, subjects) in [
        ("merge --passed --push", "Add b\nAdd a"),
        ("merge 1 --squash --push", "Add a"),
        ("update 1 --wait && jsc-review merge 1 --push", "Add b\nAdd a"),
    ] {
        let project = with_mistake("--verify true");
        result(&project, &format!("{}; {}", adds("a"), adds("b")));
        remove_mistake(&project);
        let before = project.git("rev-parse main");
        assert!(!project.sh("jsc-review show 1 -p").text().contains("dump"));
        project.sh(&format!("jsc-review {way}")).success();
        assert_stays_out(&project, "origin/main");
        assert_eq!(project.git(&format!("log --format=%s {before}..origin/main")), subjects);
        assert_eq!(reviews(&project), ["merged"], "{way}");
        project.sh("jsc-review undo 1").success();
        assert_eq!(project.git(&format!("diff {before} main")), "");
    }
}

#[test]
fn lines_that_are_only_added_beside_removed_ones_are_no_conflict() {
    for way in ["merge --passed", "update 1 --wait && jsc-review merge 1"] {
        let project = with_mistake("--verify true");
        result(&project, APPENDS);
        remove_mistake(&project);
        let before = project.read("code");
        project.sh(&format!("jsc-review {way}")).success();
        assert_eq!((project.read("code"), project.starts().len()), (before.clone() + "own\n", 1));
        project.sh("jsc-review undo 1").success();
        assert_eq!(project.read("code"), before);
    }
}

#[test]
fn an_agent_is_told_which_lines_are_no_longer_wanted_and_may_abort() {
    let project = with_mistake("--verify true");
    let branch = result(&project, &format!("{}; {}", edits("9", "nine"), adds("a")));
    remove_mistake(&project);
    project.sh("jsc-review").prints(&["[conflicts]"]);
    project.sh("jsc-review merge 1").code(1).says(&["conflicts with main in code"]);

    project.job("git merge --abort").sh("jsc-review update 1 --wait");
    mentions(&project.told(&project.starts()[1]), &["no longer wanted", r#""code": ["mistake"]"#]);
    has(&project.last_run(), json!({"changes": {"commits": 2, "files": 2, "removed": 1}}));

    project.job("git show HEAD:code | grep -v mistake >code; git commit -qam Resolve");
    project.sh("jsc-review update 1 --wait").success();
    has(&project.last_run(), json!({"changes": {"commits": 1, "files": 2, "removed": 1}}));
    assert_stays_out(&project, &branch);
    project.sh("jsc-review merge --passed").success();
    assert_eq!(project.git("diff --name-only origin/main main"), "a\ncode");
}

#[test]
fn a_replay_by_hand_is_recognised() {
    let project = with_mistake("");
    let branch = result(&project, &adds("a"));
    remove_mistake(&project);
    assert_eq!(reviews(&project), ["open"]);
    project.git(&format!("cherry-pick {branch}"));
    assert_eq!(reviews(&project), ["merged"]);
}

#[test]
fn a_run_on_the_users_unfinished_branch_brings_only_its_own_commits() {
    let project = project("--checkout here");
    project.sh(&format!("git checkout -q -b unfinished && {}", adds("dump"))).success();
    project.run_now("tidy", &adds("a"));
    project.sh("git checkout -q main && jsc-review merge 1").success();
    assert_eq!(project.git("diff --name-only origin/main main"), "a");
    assert_eq!(reviews(&project), ["merged"]);
}

#[test]
fn what_an_agent_takes_in_of_the_base_or_of_another_result_is_not_its_change() {
    let project = project("");
    let other = result(&project, &adds("other"));
    project.sh(&adds("dump")).success();
    result(&project, &format!("{}; git merge -q --no-edit main {other}", adds("a")));
    has(&project.last_run(), json!({"changes": {"files": 1}}));
    project.sh("git reset -q --hard HEAD~; git reflog expire --expire=now --all; git gc -q --prune=now").success();
    project.sh("jsc-review show 2").prints(&["1 file changed"]);
    project.sh("jsc-review merge 2").success();
    assert_eq!(project.git("diff --name-only origin/main main"), "a");
    assert_eq!(reviews(&project), ["open", "merged"]);
}

#[test]
fn no_branch_is_pushed_with_a_commit_that_is_neither_origins_nor_its_own() {
    let project = project("--verify true --publish branch");
    project.sh(&adds("dump")).success();
    let branch = result(&project, &format!("git merge -q main; {}", adds("a")));
    mentions(&project.runs("message")[0], &["neither the run's own", "update"]);
    assert_eq!(project.git("ls-remote origin 'jsc/*'"), "");
    project.sh("jsc-review update 1 --wait").success();
    assert_eq!(project.git(&format!("log --format=%s origin/main..origin/{branch}")), "Add a");
}

#[test]
fn a_pushed_branch_is_not_forced_when_its_ground_is_removed() {
    let project = with_mistake("--verify true --publish branch");
    result(&project, &adds("a"));
    remove_mistake(&project);
    project.sh("jsc-review update 1 --wait").code(1).says(&["no push is forced", "merge"]);
    project.sh("jsc-review merge 1 --push").success();
    assert_stays_out(&project, "origin/main");
}

#[test]
fn a_tick_merges_no_pull_request_that_a_person_could_not() {
    for (change, cause) in [
        ("jsc-set --protect a", "protected paths"),
        ("git reset -q --hard HEAD~ && git push -qf", "neither the run's own"),
    ] {
        let mut project = with_mistake("--verify true --publish merge").with_forge();
        result(&project, &adds("a"));
        project.sh(change).success();
        for minutes in [15, 30, 45] {
            project.at(minutes * MINUTE).tick();
        }
        mentions(&project.runs("message")[0], &[cause]);
        assert_eq!(project.gh_calls("pr merge"), 0);
    }
}
