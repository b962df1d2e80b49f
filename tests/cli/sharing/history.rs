//! What one machine knows of another's runs.

use super::{item_machines, machines, offer};
use crate::support::{Checks, HOUR, Project, has, json, mentions};

/// Asserts the `$LAST_RUN` and `$LAST_SUCCESS` that a check is given, as times of day.
#[track_caller]
fn sees(machine: &Project, run: &str, success: &str) {
    machine.write("../check", r#"echo "$LAST_RUN $LAST_SUCCESS" >../saw; exit 1"#);
    assert_eq!(machine.tick(), ["no-work"]);
    assert_eq!(machine.read("../saw"), format!("2026-12-25T{run}:00Z 2026-12-25T{success}:00Z\n"));
}

#[test]
fn a_check_sees_the_start_of_another_machine() {
    let [mut a, mut b] = machines("{when: . ../check}");
    a.write("../check", "echo work");
    assert_eq!(a.at(HOUR).tick(), ["started"]);
    sees(b.at(2 * HOUR), "10:00", "10:00");
    assert_eq!(a.at(3 * HOUR).job("exit 1").tick(), ["started"]);
    sees(b.at(4 * HOUR), "12:00", "10:00");
}

#[test]
fn another_machines_run_is_neither_repeated_nor_resumed_and_its_host_is_named() {
    let [a, b] = item_machines("");
    assert_eq!(offer(&a, json!([{"for": "x", "text": "X"}])).tick(), ["started"]);
    let run = a.await_start(1);
    for item in [json!({"for": "x", "text": "X"}), json!({"run": run, "text": "more"})] {
        let decision = offer(&b, json!([item])).decision("");
        has(&decision, json!({"outcome": "skipped", "run": run}));
        mentions(decision["message"].as_str().unwrap(), &[&run, "m0"]);
        assert_eq!(b.tick(), ["skipped"]);
    }
    assert_eq!(offer(&a, json!([{"run": run, "text": "more"}])).tick(), ["resumed"]);
}

#[test]
fn the_last_start_from_before_sharing_is_told_to_the_others() {
    let [a, b] = machines("{every: 1d}");
    assert_eq!(a.set("--no-share").tick(), ["started"]);
    assert_eq!(a.set("--share").tick(), ["not-yet"]);
    assert_eq!(b.tick(), ["not-yet"]);
}

#[test]
fn a_clock_that_is_far_ahead_delays_the_others_by_one_interval() {
    let [mut a, mut b] = machines("{every: 1h}");
    assert_eq!(a.at(1000 * HOUR).tick(), ["started"]);
    assert_eq!(b.tick(), ["not-yet"]);
    b.sh("jsc-tick --json").prints(&["is a clock wrong?"]);
    assert_eq!(b.at(HOUR).tick(), ["started"]);
    assert_eq!(b.at(2 * HOUR).tick(), ["started"]);
}

#[test]
fn a_removed_ref_is_made_again() {
    let [mut a, mut b] = machines("{every: 1h}");
    assert_eq!(a.tick(), ["started"]);
    b.git("push -q origin :refs/jsc/runs");
    assert_eq!(a.at(HOUR).tick(), ["started"]);
    assert_eq!(b.at(HOUR).tick(), ["not-yet"]);
}
