//! An event outlasts a notifier that fails or hangs, and a crash.

use super::*;

const UNSENT: &str = "could not be sent";

fn is_reported(project: &Project) -> bool {
    project.sh("jsc-status").text().contains(UNSENT)
}

/// A project whose notifier has failed once, on a result.
fn after_a_failure() -> Project {
    let project = notifying("");
    project.write("../notifier", "echo No route. >&2; exit 7");
    has(&project.run_now("tidy", &adds("a")), json!({"state": "ok"}));
    project.sh("jsc-status").prints(&[UNSENT, "No route."]);
    project
}

#[test]
fn ticks_repeat_the_same_event_until_it_is_sent() {
    let mut project = after_a_failure();
    project.at(MINUTE).sh("jsc-tick").success();
    project.write("../notifier", "").set("tidy --off").sh("jsc-tick --all; jsc-tick").success();
    let sent = events(&project);
    assert_eq!((sent.len(), &sent[1], &sent[2]), (3, &sent[0], &sent[0]));
    assert!(!is_reported(&project));
}

#[test]
fn the_tries_grow_further_apart() {
    let mut project = after_a_failure();
    project.set("tidy --off");
    for (minute, tries) in [(5, 2), (9, 2), (10, 3), (19, 3), (200, 4), (259, 4), (260, 5)] {
        project.at(minute * MINUTE).sh("jsc-tick").success();
        assert_eq!(events(&project).len(), tries, "at minute {minute}");
    }
}

#[test]
fn it_is_given_up_after_a_day() {
    let mut project = after_a_failure();
    project.set("tidy --off");
    project.at(DAY).sh("jsc-tick").success().stderr("");
    project.at(DAY + 1).sh("jsc-tick").success().says(&["gave up", "Add a"]);
    assert_eq!((events(&project).len(), is_reported(&project)), (2, false));
}

#[test]
fn taking_the_line_away_ends_the_complaint() {
    let project = after_a_failure();
    project.set("--notify default").set("tidy --off").sh("jsc-tick --all").success();
    assert_eq!((events(&project).len(), is_reported(&project)), (1, false));
}

#[test]
fn a_line_that_hangs_delays_no_start_and_is_ended() {
    let mut project = notifying("");
    project.write("../notifier", r#"echo $$ >"$DESK/hanging"; exec sleep 600"#);
    project.job(&adds("a")).sh("jsc-tick").success();
    wait_until("the line hangs", || !project.lines("hanging").is_empty());
    has(&project.last_run(), json!({"state": "ok"}));
    project.at(DAY).job("").write("../notifier", "");
    assert_eq!(project.outcomes("jsc-tick --json"), ["started"]);
    project.await_start(2);
    assert!(is_alive(&project.read("../hanging")));
    wait_until("the line is ended", || is_reported(&project));
    assert!(!is_alive(&project.read("../hanging")));
    wait_until("a tick sends it", || !project.tick().is_empty() && !is_reported(&project));
    let sent = events(&project);
    assert_eq!((sent.len(), &sent[0]["id"]), (2, &sent[1]["id"]));
}

#[test]
fn a_crash_during_delivery_loses_nothing() {
    let project = notifying("");
    project.write("../notifier", r#"echo $$ >"$DESK/hanging"; exec sleep 600"#);
    project.job(&adds("a")).sh("jsc-tick").success();
    wait_until("the line hangs", || !project.lines("hanging").is_empty());
    project.kill(&[&project.pids(&project.await_start(1)).1, &project.lines("hanging")[0]]);
    project.write("../notifier", "");
    wait_until("a tick sends it", || !project.tick().is_empty() && events(&project).len() > 1);
    project.tick();
    let sent = events(&project);
    assert_eq!((sent.len(), &sent[0]), (2, &sent[1]));
}

#[test]
fn a_damaged_event_is_reported_and_keeps_no_other_back() {
    let project = after_a_failure();
    std::fs::write(project.state("events/0.json"), "{").unwrap();
    project.write("../notifier", "").tick();
    assert_eq!(kinds(&project), ["result", "result"]);
    project.sh("jsc-status").prints(&["0.json"]);
}
