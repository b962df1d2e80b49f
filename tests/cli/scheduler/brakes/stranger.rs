//! A version of a job that only another branch than the base has committed is not run.

use super::shows;
use crate::support::fixtures::scheduled;
use crate::support::{Checks, Project};

const SKILL: &str = ".claude/skills/tidy/SKILL.md";
const THEIRS: &str = "{when: touch ../ran}";

fn watching() -> Project {
    let project = Project::new();
    project.on("tidy", "{when: 'true'}");
    project
}

/// Checks out a new branch that has committed this schedule in `file`.
fn branch(project: &Project, name: &str, file: &str, schedule: &str) {
    project.git(&format!("switch -qc {name}"));
    project.write(file, scheduled(schedule)).sh("git add -Af && git commit -qm Tidy").success();
}

#[track_caller]
fn is_held(project: &Project) {
    assert_eq!(project.tick(), ["held changed"]);
    assert!(!project.path("../ran").exists());
}

#[track_caller]
fn is_followed(project: &Project) {
    assert_eq!(project.tick(), ["no-work"]);
}

#[test]
fn it_is_held_while_checked_out_or_until_on_has_seen_it() {
    let project = watching();
    branch(&project, "pr", SKILL, THEIRS);
    is_held(&project);
    shows(&project, "tidy", "changed", None, &[SKILL, "`jsc-set tidy --on`"]);
    project.sh("jsc-tick --rehearse").code(1).prints(&["FAIL tidy", SKILL]);
    project.git("switch -q --detach");
    is_held(&project);
    project.sh(&format!("echo More. >>{SKILL}")).success();
    is_held(&project);
    project.git("switch -qf main");
    is_followed(&project);

    project.git("switch -q pr");
    is_followed(project.set("tidy --on"));
    project.sh("rm ../ran").success();
    branch(&project, "later", ".claude/skills/tidy/notes", THEIRS);
    is_held(&project);
}

#[test]
fn the_bases_own_versions_and_uncommitted_edits_are_followed() {
    let project = watching();
    project.skill("tidy", "{when: ': second'}");
    branch(project.push(), "behind", "README", THEIRS);
    project.git("switch -q main");
    project.skill("tidy", "{when: ': third'}");
    is_followed(project.push());
    project.git("switch -q behind");
    is_followed(&project);
    project.sh("git checkout -q main -- .claude && git commit -qm Same").success();
    is_followed(&project);
    project.skill("tidy", "{when: ': mine'}");
    is_followed(&project);
    project.set("tidy --on").git("commit -qam Mine");
    is_followed(&project);
}

#[test]
fn a_setting_can_name_the_base_and_the_strangers_row_cannot() {
    let project = watching();
    branch(&project, "pr", SKILL, "{when: touch ../ran, base: pr}");
    is_held(&project);
    is_followed(project.set("--base pr"));
}

#[test]
fn it_holds_without_a_remote_even_on_a_branch_named_master() {
    let project = watching();
    project.git("remote remove origin");
    branch(&project, "master", SKILL, THEIRS);
    project.git("pack-refs --all");
    is_held(&project);
}

#[test]
fn the_target_of_a_linked_folder_counts() {
    let project = watching();
    project.sh("mv .claude/skills/tidy kept && ln -s ../../kept .claude/skills/tidy").success();
    branch(project.push(), "pr", "kept/SKILL.md", THEIRS);
    is_held(&project);
}

#[test]
fn an_automation_that_a_checkout_overwrites_is_held() {
    let project = Project::new();
    project.sh("jsc-add tidy --on --when true --prompt Tidy.").success();
    project.sh("git switch -qc other && git commit -q --allow-empty -m Other").success();
    is_followed(&project);
    branch(&project, "pr", ".scheduler/automations/tidy.md", THEIRS);
    is_held(&project);
}

#[test]
fn no_git_runs_on_the_base_or_while_nothing_is_due() {
    let project = watching();
    project.on("daily", "{every: 1d, when: 'true'}").sh("jsc-start --record /daily").success();
    let spy = "mkdir -p ../spy && printf '#!/bin/sh\\ntouch \"$DESK/asked\"\\n' >../spy/git && \
               chmod +x ../spy/git && PATH=$DESK/spy:$PATH jsc-tick && test ! -e ../asked";
    project.sh(spy).success();
    branch(project.set("tidy --off"), "pr", SKILL, THEIRS);
    project.sh(spy).success();
}

#[test]
fn it_is_held_in_the_middle_of_a_switch() {
    let project = watching();
    branch(&project, "pr", SKILL, THEIRS);
    // Git has written the files, and has yet to write the index and `HEAD`.
    project.sh("git symbolic-ref HEAD refs/heads/main && touch .git/index.lock").success();
    std::thread::scope(|threads| {
        threads.spawn(|| is_held(&project));
        let has_begun = || project.sh("jsc-heartbeat --scheduler -q").get_output().status.success();
        crate::support::wait_until("the tick has begun", has_begun);
        project.sh("git symbolic-ref HEAD refs/heads/pr && rm .git/index.lock").success();
    });
}

#[test]
fn a_start_that_waits_for_a_switch_leaves_the_lock_to_others() {
    let project = Project::new();
    project.on("tidy", "{every: 1d}");
    project.sh("jsc-schedule | jsc-plan >../plan").success();
    std::thread::scope(|threads| {
        project.write(".git/index.lock", "");
        // A start takes the project's lock, and so makes this file, before it sees the switch.
        std::fs::remove_file(project.state("lock")).unwrap();
        let start = threads.spawn(|| project.outcomes("jsc-start --wait ../plan"));
        crate::support::wait_until("the start has begun", || project.state("lock").exists());
        project.set("tidy --off");
        assert!(!start.is_finished());
        std::fs::remove_file(project.path(".git/index.lock")).unwrap();
        start.join().unwrap();
    });
    // It was decided again after the wait, when the job was off.
    assert!(project.starts().is_empty());
}

/// A project whose check calls a script, and whose remote has somebody else's version on `pr`.
fn with_a_pull_request(settings: &str) -> Project {
    let project = Project::new();
    project.write("todo.sh", "true\n").on("tidy", "{when: sh todo.sh}").set(settings);
    let theirs = project.another_machine();
    theirs.git("switch -qc pr");
    theirs
        .write("todo.sh", "touch ../ran\n")
        .sh("git commit -qam Tidy && git push -q origin pr")
        .success();
    project.write("news", "").push().git("fetch -q");
    project
}

#[test]
fn a_check_is_held_among_commits_that_were_made_elsewhere() {
    let project = with_a_pull_request("tidy --on");
    for line in [
        "git switch -q --detach origin/pr",
        "git switch -qC b origin/pr && git commit -q --allow-empty -m Mine",
        "git switch -qC b origin/pr && git commit -q --amend -m Mine",
        "git switch -qC b origin/pr && git rebase -q main",
        "git branch -qf b origin/pr && git rebase -q main b && git commit -q --amend -m Mine",
        "git switch -qC b origin/pr && git pull -q --rebase origin main",
        "git switch -qC b && git merge -q --no-edit origin/pr",
        "git switch -qC b && git cherry-pick origin/pr",
    ] {
        project.sh(line).success();
        assert_eq!(project.tick(), ["held changed"], "{line}");
        project.git("switch -q main");
    }
    is_followed(&project);
    project.git("switch -q pr");
    shows(&project, "tidy", "changed", None, &["not made in this clone", "`jsc-set tidy --on`"]);
    is_held(&project);
    is_followed(project.set("tidy --on"));
    assert!(project.path("../ran").exists());
}

#[test]
fn a_pin_does_not_let_a_check_run_their_script() {
    let project = with_a_pull_request("tidy --on --pin");
    project.git("switch -q pr");
    is_held(&project);
}

#[test]
fn a_check_goes_on_among_the_users_own_commits_however_they_are_rewritten() {
    let project = with_a_pull_request("tidy --on");
    let base_moves = "git switch -q main && echo a >>news && git commit -qam News && git push -q && git switch -q mine";
    for line in [
        "git switch -qc mine && echo : >>todo.sh && git commit -qam Mine",
        "git commit -q --amend -m Better",
        &format!("{base_moves} && git rebase -q main"),
        &format!("{base_moves} && git pull -q --rebase origin main"),
        &format!("{base_moves} && git merge -q --no-edit main"),
        "echo : >>todo.sh && git commit -qam More && git revert --no-edit HEAD",
    ] {
        project.sh(line).success();
        assert_eq!(project.tick(), ["no-work"], "{line}");
    }
}
