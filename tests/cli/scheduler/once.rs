//! Nothing starts twice, whatever races, is replayed or is killed.

use crate::support::{Checks, DAY, HOUR, Project, is_alive, json, wait_until};

#[test]
fn eight_ticks_at_once_make_one_start() {
    let mut project = Project::new();
    project.on("daily", "{every: 1d, agents: 8}").on("checked", "{every: 1d, when: echo work}");
    for day in 0..3 {
        let ticks = "for n in 1 2 3 4 5 6 7 8; do jsc-tick --wait & done; wait";
        project.at(day * DAY).sh(ticks).silent();
        assert_eq!(project.starts().len() as i64, 2 * (day + 1));
    }
    assert_eq!(project.runs("state"), ["ok"; 6]);
}

#[test]
fn a_replayed_plan_starts_nothing() {
    let mut project = Project::new();
    project.on("tidy", "{when: echo work, agents: 2}");
    project.sh("jsc-schedule | jsc-plan >../plan").success();
    assert_eq!(project.outcomes("jsc-start --wait <../plan"), ["started"]);
    assert_eq!(project.outcomes("jsc-start --wait <../plan"), ["stale-plan"]);
    assert_eq!(project.at(DAY).outcomes("jsc-start --wait ../plan"), ["stale-plan"]);
    assert_eq!(project.starts().len(), 1);
}

#[test]
fn a_forced_plan_is_good_for_one_start_even_in_a_race() {
    let project = Project::new();
    project.on("tidy", "{every: 1d, agents: 4}");
    project.sh("jsc-schedule | jsc-plan --only tidy --force >../plan").success();
    let said = project
        .sh("for n in 1 2 3 4; do jsc-start --wait ../plan & done; wait")
        .get_output()
        .stderr
        .clone();
    assert!(String::from_utf8_lossy(&said).lines().all(|line| line.contains(": run ")), "{said:?}");
    assert_eq!(project.starts().len(), 1);
}

#[test]
fn a_plan_is_decided_again_before_it_starts() {
    let project = Project::new();
    project.on("changed", "{every: 1d}").on("gone", "{every: 1d}").on("off", "{every: 1d}");
    project.sh("jsc-schedule | jsc-plan >../plan; rm -r .claude/skills/gone").success();
    project.set("off --off").skill("changed", "{every: 2d}");
    assert_eq!(project.outcomes("jsc-start ../plan"), ["stale-plan", "stale-plan", "off"]);
    assert!(project.runs("id").is_empty());
}

#[test]
fn a_run_whose_supervisor_and_agent_are_killed_is_lost_and_frees_its_slot() {
    let mut project = Project::new();
    project.on("tidy", "{every: 15m}").hold().tick();
    let (agent, supervisor) = project.pids(&project.await_start(1));
    assert_eq!(project.at(HOUR).tick(), ["cap-reached"]);
    project.kill(&[&supervisor, &agent]);
    let lost = json!({"runs": [{"state": "lost", "ended_at": null, "exit": null}]});
    project.sh("jsc-runs --failing").json_has(lost);
    assert_eq!(project.release().tick(), ["started"]);
    assert_eq!(project.runs("state"), ["lost", "ok"]);
    assert_eq!(project.git("branch --list 'jsc/*'"), "");
}

#[test]
fn an_agent_that_outlives_its_supervisor_keeps_the_slot_until_a_tick_ends_it() {
    let mut project = Project::new();
    project.on("tidy", "{every: 15m}").hold().tick();
    let (agent, supervisor) = project.pids(&project.await_start(1));
    project.kill(&[&supervisor]);
    assert_eq!(project.at(HOUR).runs("state"), ["running"]);
    assert_eq!(project.outcomes("jsc-start --now tidy"), ["cap-reached"]);
    assert!(is_alive(&agent));
    assert_eq!(project.tick(), ["cap-reached"]);
    assert!(!is_alive(&agent));
    assert_eq!(project.runs("state"), ["lost"]);
    assert_eq!(project.tick(), ["started"]);
}

#[test]
fn readers_never_take_each_other_for_a_run_or_a_run_for_lost() {
    let project = Project::new();
    project.on("tidy", "{every: 15m}").hold().tick();
    project.await_start(1);
    let watch = r#"watch() { while [ -n "$(jsc-runs --state running)" ]; do jsc-runs --state lost; done; }
                   watch & watch & watch & rm ../hold; wait"#;
    project.sh(watch).silent();
    assert_eq!(project.runs("state"), ["ok"]);
}

#[test]
fn a_check_that_is_still_running_is_not_started_again() {
    let project = Project::new();
    let check = "echo >>../checks; while [ -e ../hold ]; do sleep 0.05; done";
    project.on("slow", &format!("{{when: '{check}'}}")).hold();
    let mut first = project.shell("jsc-tick").spawn().unwrap();
    wait_until("the check starts", || project.path("../checks").exists());
    assert_eq!(project.tick(), ["unchecked"]);
    project.release();
    assert!(first.wait().unwrap().success());
    assert_eq!(project.read("../checks"), "\n");
}

#[test]
fn every_worktree_is_the_same_project_and_another_clone_is_not() {
    let project = Project::new();
    project.on("tidy", "{every: 1d}").git("worktree add -q ../side");
    assert_eq!(project.outcomes("jsc-tick -C ../side --json --wait"), ["started"]);
    assert_eq!(project.tick(), ["not-yet"]);
    assert_eq!(project.another_machine().tick(), ["off"]);
}
