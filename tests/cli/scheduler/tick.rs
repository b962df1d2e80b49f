//! `jsc-tick`'s passes.

use super::watching;
use crate::support::{Checks, DAY, Project, json, wait_until};
use std::time::{SystemTime, UNIX_EPOCH};

#[test]
fn a_tick_is_silent_unless_asked_and_writes_its_pulse() {
    let project = Project::new();
    project.on("tidy", "{every: 1d}").sh("jsc-tick --wait").success().silent();
    project.sh("jsc-heartbeat --scheduler -q").success();
    project.sh("jsc-tick -v").success().prints(&["tidy", "not-yet"]);
    project.on_terminal(100, "jsc-tick").success().prints(&["tidy", "not-yet"]);
    project.sh("jsc-tick --json").stdout(project.sh("jsc-schedule | jsc-plan | jsc-start").text());
}

#[test]
fn all_takes_every_project_and_ones_trouble_stops_no_other() {
    let project = Project::new();
    let make = r#"for name in broken gone good idle; do
                    mkdir ../$name; jsc-add -C ../$name job --every 1d --prompt Work.
                    jsc-set -C ../$name job --on --runner 'touch ran'
                  done
                  jsc-set -C ../idle job --off; rm -r ../gone; echo { >"$(ls ../jsc/projects/broken.*/picks.json)""#;
    project.on("tidy", "{every: 1d}").sh(make).success();
    project.sh("cd /; jsc-tick --all --wait").code(3).says(&["picks.json", "gone"]);
    project.sh("ls ../*/ran").stdout("../good/ran\n");
    project.sh("jsc-runs --all").json_has(json!({"runs": [{"state": "ok"}, {"state": "ok"}]}));
}

#[test]
fn all_finds_a_project_whose_worktree_of_the_switch_is_gone() {
    let project = Project::new();
    project.skill("tidy", "{every: 1d}");
    project.push().git("worktree add -q ../side");
    project.set("-C ../side tidy --on").git("worktree remove ../side");
    assert_eq!(project.outcomes("cd /; jsc-tick --all --json --wait"), ["started"]);
}

#[test]
fn a_clash_takes_the_settings_back() {
    let project = Project::new();
    project.sh("jsc-add tidy --every 1d --prompt Mine. && jsc-set tidy --on").success();
    project.skill("tidy", "{every: 1d}");
    assert!(project.push().tick().is_empty());
    project.sh("rm .scheduler/automations/tidy.md").success();
    assert_eq!(project.tick(), ["off"]);
}

#[test]
fn a_schedule_that_is_seconds_away_is_waited_for_but_not_under_a_replaced_clock() {
    let mut project = Project::new();
    assert_eq!(project.on("tidy", "{every: 1d}").tick(), ["started"]);
    assert_eq!(project.at(DAY - 2).tick(), ["not-yet"]);

    let mut project = Project::new();
    project.env("JSC_NOW", Some("2020-01-01T00:00:00Z"));
    project.on("tidy", "{every: 1d}");
    let due = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as i64 + 3;
    project.sh(&format!("JSC_NOW={} jsc-start --record /tidy", due - DAY)).success();
    project.env("JSC_NOW", None);
    assert_eq!(project.tick(), ["started"]);
    project.sh(&format!("jsc-runs --since {due}")).json_has(json!({"runs": [{"state": "ok"}]}));
}

#[test]
fn for_stays_only_to_look_at_check_every_rows() {
    let project = watching("", "echo >>../slow");
    project.sh("jsc-tick --for 1h").success();
    project
        .on("eager", "{check-every: 10s, when: 'echo >>../looks; grep -c ^ ../looks | grep -x 2'}");
    project.sh("jsc-tick --for 19s --wait").success().silent();
    assert_eq!(project.read("../slow"), "\n\n");
    assert_eq!(project.runs("command"), ["eager"]);
}

#[test]
fn a_loop_stays_and_sees_a_switch_go_off() {
    let project = watching("check-every: 10s", "echo >>../looks");
    let mut tick = project.shell("exec jsc-tick --loop --json >../passes").spawn().unwrap();
    wait_until("it has looked", || project.path("../looks").exists());
    project.set("watch --off");
    wait_until("it sees the switch", || project.read("../passes").contains(r#""outcome":"off""#));
    assert!(tick.try_wait().unwrap().is_none());
    tick.kill().and_then(|()| tick.wait()).unwrap();
}
