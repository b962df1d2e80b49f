//! What a check is given, and what is made of its answer.

use super::{explains, has, mentions, watching};
use crate::support::{Checks, DAY, HOUR, Project, is_alive, json, wait_until};

#[test]
fn exit_status_and_streams_decide_the_outcome() {
    let project = watching("", "");
    for (check, outcome, said) in [
        ("echo work", "start", ""),
        ("true", "no-work", ""),
        ("echo '[]'", "no-work", ""),
        ("echo first >&2; echo nothing new >&2", "no-work", "nothing new"),
        ("echo work; exit 1", "no-work", ""),
        ("cat", "no-work", ""),
        ("echo not logged in >&2; exit 1", "check-failed", "not logged in"),
        ("echo work; exit 2", "check-failed", "2"),
        ("kill -s KILL $$", "check-failed", "signal 9"),
        ("cat /dev/zero", "check-failed", "4 MiB"),
        ("cat /dev/zero >&2", "check-failed", "4 MiB"),
    ] {
        project.write("../check", check);
        let decision = project.decision("");
        assert_eq!(decision["outcome"], outcome, "{check}");
        explains(&decision, &[said]);
    }
}

#[test]
fn a_check_that_exits_127_shows_in_the_status_until_it_works() {
    let mut project = watching("", "no-such-tool --list");
    assert_eq!(project.tick(), ["check-failed"]);
    project.at(HOUR).sh("jsc-status").prints(&["check-failed 1h ago", "127", "no-such-tool"]);
    project.sh("jsc-status --line").failure().prints(&["watch"]);
    project.write("../check", "true");
    assert_eq!(project.tick(), ["no-work"]);
    assert!(!project.sh("jsc-status").text().contains("check-failed"));
}

#[test]
fn a_check_is_over_when_its_shell_exits() {
    let project = watching("", "sleep 600 & echo 1");
    assert_eq!(project.outcomes("jsc-tick --json --wait --check-timeout 600"), ["started"]);
}

#[test]
fn a_time_out_leaves_no_process() {
    let project = watching("", "trap '' TERM; sleep 600 & echo $! >../pid; echo 1; wait");
    let decision = project.decision("--check-timeout 2");
    has(&decision, json!({"outcome": "check-failed"}));
    explains(&decision, &["timed out"]);
    wait_until("its child is gone", || !is_alive(&project.read("../pid")));
}

#[test]
fn a_slow_check_delays_no_other_job() {
    let project = watching("", "until [ -s ../starts ]; do sleep 0.05; done");
    project.on("zulu", "{when: echo work}");
    assert_eq!(project.tick(), ["no-work", "started"]);
}

#[test]
fn a_killed_tick_takes_its_check_along() {
    let project = watching("", "sleep 600 & echo $! >../pid; wait");
    let mut tick = project.shell("exec jsc-tick").spawn().unwrap();
    wait_until("the check starts", || project.read("../pid").ends_with('\n'));
    tick.kill().and_then(|()| tick.wait()).unwrap();
    wait_until("its child is gone", || !is_alive(&project.read("../pid")));
}

#[test]
fn eight_checks_run_at_once_and_keep_their_order() {
    let project = Project::new();
    let check = "echo >>../in; until [ $(wc -l <../in) -ge 8 ]; do sleep 0.05; done";
    let names: Vec<_> = (1..=9).map(|number| format!("row-{number}")).collect();
    for name in &names {
        project.skill(name, &format!("{{when: '{check}'}}"));
        project.set(&format!("{name} --on"));
    }
    let want: Vec<_> =
        names.iter().map(|name| json!({"command": name, "outcome": "no-work"})).collect();
    project.sh("jsc-schedule | jsc-plan").json_has(json!({"decisions": want}));
}

#[test]
fn a_check_runs_at_the_root_with_our_tools_on_its_path() {
    let project = watching("", "echo \"$(pwd -P)\" | jsc-due");
    let line = r#"mkdir deep; cd deep; tool=$(command -v jsc-plan)
                  jsc-schedule | PATH=/nowhere "$tool""#;
    let text = project.sh(line).json()["decisions"][0]["text"].to_string();
    assert!(text.contains(project.path("").to_str().unwrap()) && !text.contains("deep"), "{text}");
}

const MARKS: &str = r#"echo "$SWITCHED_ON $LAST_RUN $LAST_SUCCESS" >../marks; echo work"#;

/// The hours of `$SWITCHED_ON`, `$LAST_RUN` and `$LAST_SUCCESS`, as a check gets them now.
fn marks(project: &Project) -> Vec<String> {
    project.decision("--only watch --force");
    project.read("../marks").split(' ').map(|time| time[11..13].into()).collect()
}

#[test]
fn the_marks_move_with_the_switch_a_start_and_a_success() {
    let mut project = watching("", MARKS);
    assert_eq!(marks(project.at(HOUR)), ["09", "09", "09"]);
    project.tick();
    assert_eq!(marks(project.at(2 * HOUR)), ["09", "10", "10"]);
    project.job("exit 1").tick();
    project.at(3 * HOUR).set("watch --on");
    assert_eq!(marks(&project), ["09", "11", "10"]);
    project.set("watch --off").set("watch --on");
    assert_eq!(marks(project.at(4 * HOUR)), ["12", "12", "12"]);
}

#[test]
fn last_run_stays_for_a_start_that_no_agent_accepted() {
    let mut project = watching("", MARKS);
    assert_eq!(project.at(HOUR).set("--runner default").tick(), ["start-failed"]);
    assert_eq!(marks(project.at(2 * HOUR)), ["09", "09", "09"]);
}

#[test]
fn a_start_is_dated_before_its_check() {
    let mut project = watching("", MARKS);
    project.at(HOUR).sh("jsc-schedule | jsc-plan >../plan").success();
    project.at(2 * HOUR).sh("jsc-start --wait ../plan").success();
    assert_eq!(project.runs("started_at"), ["2026-12-25T10:00:00Z"]);
    assert_eq!(marks(&project), ["09", "10", "10"]);
}

#[test]
fn last_run_is_a_day_back_for_a_job_that_was_never_on() {
    let mut project = Project::new();
    project.skill("watch", "{when: echo $LAST_RUN}");
    let decision = project.at(DAY).decision("--only watch --force");
    mentions(decision["text"].as_str().unwrap(), &["2026-12-25T09:00:00Z"]);
}

#[test]
fn a_start_that_fails_is_a_failure_only_of_a_tick_that_waits() {
    for (flag, status) in [("", 0), ("--wait", 1)] {
        let mut project = watching("", MARKS);
        project.at(HOUR).set("--runner default");
        project.sh(&format!("jsc-tick --json {flag}")).code(status).prints(&["start-failed"]);
    }
}
