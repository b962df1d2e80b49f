//! A slot comes back when its machine dies, and stays while its run lives.

use super::{before, board, calls, claims, item_machines, machines, offer, status_says};
use crate::support::{HOUR, MINUTE, Project, json, wait_until};

/// Kills a tick once its claim is on the remote, and before it can spawn anything.
fn die_after_claiming(machine: &Project) {
    before(machine, "push", r#"real-git "$@"; kill -s KILL $PPID; exit"#);
    machine.sh("jsc-tick").failure();
    before(machine, "push", "");
    assert_eq!(claims(machine).len(), 1);
    assert!(machine.runs("id").is_empty());
}

/// Starts a run that stays in flight.
fn occupy(machine: &Project) -> String {
    assert_eq!(machine.hold().tick(), ["started"]);
    machine.await_start(1)
}

#[test]
fn a_claim_that_never_spawned_is_given_back_with_its_schedule_and_its_item() {
    let [a, b] = item_machines("every: 1d");
    let item = json!([{"for": "x", "text": "X"}]);
    die_after_claiming(offer(&a, item.clone()));
    assert_eq!(offer(&a, json!([])).tick(), ["no-work"]);
    assert!(claims(&a).is_empty());
    assert_eq!(offer(&b, item).tick(), ["started"]);
}

#[test]
fn a_claim_that_never_spawned_lapses_if_its_machine_stays_away() {
    let [a, mut b] = machines("{every: 15m}");
    die_after_claiming(&a);
    assert_eq!(b.at(2 * HOUR - 1).tick(), ["cap-reached"]);
    assert_eq!(b.at(2 * HOUR).tick(), ["started"]);
}

#[test]
fn an_item_that_never_spawned_comes_back_even_after_its_claim_was_swept_away() {
    let [mut a, mut b] = item_machines("");
    let (x, y) = (json!({"for": "x", "text": "X"}), json!({"for": "y", "text": "Y"}));
    die_after_claiming(offer(&a, json!([x])));
    assert_eq!(offer(b.at(3 * HOUR), json!([x, y])).tick(), ["skipped", "started"]);
    assert_eq!(offer(a.at(4 * HOUR), json!([])).tick(), ["no-work"]);
    assert_eq!(b.at(4 * HOUR).tick(), ["started", "skipped"]);
}

#[test]
fn a_machine_that_vanishes_mid_run_frees_its_slot_at_the_deadline() {
    let [a, mut b] = machines("{every: 15m}");
    let (agent, supervisor) = a.pids(&occupy(&a));
    a.kill(&[&supervisor, &agent]);
    assert_eq!(b.at(2 * HOUR - 1).tick(), ["cap-reached"]);
    status_says(&b, &["m0", "has a slot"]);
    assert_eq!(b.at(2 * HOUR).tick(), ["started"]);
}

#[test]
fn a_machine_that_comes_back_frees_the_slot_of_its_lost_run() {
    let [mut a, mut b] = machines("{every: 15m}");
    let (agent, supervisor) = a.pids(&occupy(&a));
    a.kill(&[&supervisor, &agent]);
    a.at(MINUTE).tick();
    assert_eq!(b.at(15 * MINUTE).tick(), ["started"]);
}

#[test]
fn a_tick_renews_the_claim_of_a_living_run_only_near_its_end() {
    let [mut a, mut b] = machines("{every: 15m}");
    occupy(&a);
    calls(&a);
    a.at(HOUR).tick();
    assert!(calls(&a).is_empty());
    a.at(2 * HOUR - MINUTE).tick();
    assert_eq!(calls(&a), ["push"]);
    assert_eq!(b.at(2 * HOUR + MINUTE).tick(), ["cap-reached"]);
    assert_eq!(a.runs("state"), ["running"]);
}

#[test]
fn a_run_whose_claim_lapsed_takes_its_slot_again_if_that_is_free() {
    let [mut a, mut b] = machines("{every: 15m}");
    occupy(&a);
    a.at(3 * HOUR).tick();
    assert_eq!(b.at(3 * HOUR).tick(), ["cap-reached"]);
    assert_eq!(a.runs("state"), ["running"]);
}

#[test]
fn a_run_whose_slot_was_taken_is_stopped() {
    let [mut a, mut b] = machines("{every: 15m}");
    occupy(&a);
    let heir = occupy(b.at(3 * HOUR));
    a.at(3 * HOUR).tick();
    wait_until("the run is stopped", || a.runs("state") == ["stopped"]);
    assert!(a.runs("message")[0].contains("another machine took its slot"));
    assert_eq!(a.tick(), ["not-yet"]);
    assert_eq!(claims(&a).iter().map(|claim| &claim["run"]).collect::<Vec<_>>(), [&json!(heir)]);
}

#[test]
fn two_machines_of_one_name_do_not_free_each_others_slots() {
    let [a, mut b] = machines("{every: 15m}");
    occupy(&a);
    let held = board(&a);
    b.env("JSC_HOST", Some("m0"));
    assert_eq!(b.at(HOUR).tick(), ["cap-reached"]);
    assert_eq!(board(&a), held);
}
