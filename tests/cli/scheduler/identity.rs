//! Projects that move or are replaced, jobs that are renamed, and linked worktrees.

use super::watching;
use crate::support::{Checks, HOUR, Project};

#[test]
fn a_moved_project_is_adopted_with_its_settings_history_and_work() {
    let mut project = Project::new();
    project.on("tidy", "{every: 1h}").job("echo precious >draft").tick();
    project.sh("jsc-review open 1 --print").success();
    project
        .sh("git clone -q . ../copy; jsc-set -C ../copy --adopt .")
        .code(3)
        .says(&["still exists"]);
    let state = project.state("").display().to_string();
    project.sh("mv ../repo ../moved").success();
    project.job("");
    project.cd("../moved");
    project.sh("jsc-status").prints(&["--adopt"]);
    let advice = project.sh("jsc-tick --all").code(3);
    advice.says(&["--adopt", "left work", &format!("only the file {state}picks.json")]);

    project.set("--publish pr").set("--adopt ../repo");
    project.feed("jsc-review open 1", "git status --short").success().stdout("?? draft\n");
    assert_eq!(project.sh("jsc-set").json()["picks"][0]["publish"], "pr");
    assert_eq!(project.tick(), ["not-yet"]);
    project.at(HOUR).sh("jsc-tick --all --wait").success().silent();
    assert_eq!(project.runs("state"), ["ok", "ok"]);
    project.sh("jsc-set --adopt ../repo").code(3).says(&["no settings"]);
}

#[test]
fn nothing_is_adopted_while_a_run_is_in_flight() {
    let project = Project::new();
    project.on("old", "{every: 1h}").hold().tick();
    let run = project.await_start(1);
    project
        .sh("mv .claude/skills/old .claude/skills/new; jsc-set new --adopt old")
        .code(3)
        .says(&[&run]);
    let there_and_back =
        "mv ../repo ../moved; jsc-set --adopt ../repo; s=$?; mv ../moved ../repo; exit $s";
    project.sh(there_and_back).code(3).says(&[&run, "in flight"]);
}

#[test]
fn a_renamed_job_adopts_its_settings_and_used_keys() {
    let project = watching("each: true", r#"echo '[{"for":"1","text":"x"}]'"#);
    project.set("watch --publish nothing").tick();
    project.sh("jsc-set watch --adopt watch").code(3).says(&["still exists"]);
    for (old, new) in [("watch", "second"), ("second", "third")] {
        project.git(&format!("mv .claude/skills/{old} .claude/skills/{new}"));
        project.push().sh("jsc-status").prints(&[&format!("--adopt {old}")]);
        assert_eq!(project.set(&format!("{new} --adopt {old}")).tick(), ["skipped"]);
    }
    project.write("../check", r#"echo '[{"for":"1","text":"x"},{"for":"2","text":"y"}]'"#);
    assert_eq!(project.tick(), ["skipped", "started"]);
    assert_eq!(project.runs("command"), ["third", "third"]);
    assert_eq!(project.sh("jsc-set third").json()["picks"][0]["publish"], "nothing");
    project.sh("jsc-set third --adopt never").code(3).says(&["no settings"]);
}

#[test]
fn a_fresh_clone_keeps_its_settings_and_another_repository_gets_none() {
    let project = Project::new();
    project.on("tidy", "{every: 1h}");
    let clone =
        |from: &str| project.sh(&format!("cd ..; rm -rf repo; git clone -q {from} repo")).success();
    project.sh("git clone -q --bare . ../fork.git").success();
    clone("fork.git");
    assert_eq!(project.tick(), ["off"]);
    project.sh("jsc-tick --all").code(3).says(&["another project"]);
    project.set("tidy --on --runner false");
    clone("origin.git");
    assert_eq!(project.tick(), ["started"]);
    assert_eq!(project.runs("state"), ["ok"]);
}

#[test]
fn a_switch_in_a_linked_worktree_stops_no_other_job() {
    let project = Project::new();
    project.skill("tidy", "{every: 1h}");
    project.push().sh("jsc-add mine --every 1h --prompt Do.").success();
    project.set("mine --on").git("worktree add -q ../side");
    project.sh("jsc-set -C ../side tidy --on").success().prints(&["the clock reads", "repo"]);
    project.sh("jsc-add -C ../side theirs --every 1h --prompt Do.").success();
    project.sh("jsc-set -C ../side theirs --on").code(3).says(&["lacks `theirs`"]);
    project.sh("jsc-status -C ../side | grep 'nothing schedules'").code(1);
    project.sh("jsc-tick --all --wait").success();
    assert_eq!(project.runs("state"), ["ok", "ok"]);
}

#[test]
fn a_bare_clone_is_read_in_the_worktree_of_its_default_branch() {
    let project = Project::new();
    project.skill("tidy", "{every: 1h}");
    let lines = "cd ..; git clone -q --bare origin.git bare/.git; cd bare
        git worktree add -q main main; git worktree add -q feature
        jsc-set -C feature tidy --on --runner true; git worktree remove feature
        jsc-tick --all --wait; git worktree move main trunk
        jsc-set -C trunk --adopt main; jsc-tick --all; jsc-runs -C trunk --state ok";
    project.push().sh(&format!("set -e; {lines}")).success().prints(&[r#""command":"tidy""#]);
}
