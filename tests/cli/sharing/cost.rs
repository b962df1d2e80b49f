//! How often the remote is called.

use super::{before, calls, item_machines, machines, offer};
use crate::support::{HOUR, MINUTE, json, wait_until};

#[test]
fn a_start_is_two_fetches_and_a_push_and_its_end_one_more_push() {
    let [a] = machines("{every: 15m}");
    assert_eq!(a.tick(), ["started"]);
    assert_eq!(calls(&a), ["fetch", "push", "branches", "push"]);
}

#[test]
fn a_tick_in_which_nothing_could_start_calls_nobody() {
    let [mut a, mut b] = machines("{every: 15m}");
    assert_eq!(a.tick(), ["started"]);
    assert_eq!(b.tick(), ["not-yet"]);
    assert_eq!(calls(&b), ["fetch"]);
    calls(&a);
    for machine in [&mut a, &mut b] {
        assert_eq!(machine.at(MINUTE).tick(), ["not-yet"]);
        assert_eq!(machine.at(HOUR).set("job --off").tick(), ["off"]);
        assert!(calls(machine).is_empty());
    }
}

#[test]
fn a_status_calls_nobody() {
    let [a] = machines("{every: 15m}");
    a.sh("jsc-status; jsc-runs");
    assert!(calls(&a).is_empty());
}

#[test]
fn many_jobs_and_items_share_one_fetch() {
    let [a] = item_machines("agents: 2");
    offer(&a, json!([{"for": "x", "text": "X"}, {"for": "y", "text": "Y"}]));
    a.on("other", "{every: 1h}").on("quiet", "{when: exit 1}");
    calls(&a);
    assert_eq!(a.hold().tick(), ["started", "started", "started", "no-work"]);
    assert_eq!(calls(&a), ["fetch", "push", "branches", "push", "push"]);
}

#[test]
fn the_loser_of_a_race_fetches_once_more_and_starts_nothing() {
    let [a, b] = machines("{every: 15m}");
    before(&b, "push", r#"until [ -e "$DESK/go" ]; do sleep 0.05; done"#);
    std::thread::scope(|scope| {
        let loser = scope.spawn(|| b.tick());
        wait_until("it is about to push", || b.read("../calls").contains("push"));
        assert_eq!(a.tick(), ["started"]);
        b.write("../go", "");
        assert_eq!(loser.join().unwrap(), ["stale-plan"]);
    });
    assert_eq!(b.tick(), ["not-yet"]);
    assert_eq!(calls(&b), ["fetch", "push", "fetch"]);
}
