//! Five machines tick at the same instant, round after round. `$JSC_TEST_ROUNDS` says how often.

use super::server::Server;
use super::{REF, before};
use super::{board, claims, item_machines, machines, offer};
use crate::support::{Checks, DAY, MINUTE, Project, json, wait_until};
use std::sync::Barrier;
use std::thread;

fn rounds() -> i64 {
    std::env::var("JSC_TEST_ROUNDS").map_or(3, |rounds| rounds.parse().unwrap())
}

/// Ticks every machine at once, and asserts how many runs that starts.
#[track_caller]
fn race(all: &mut [Project], seconds: i64, starts: usize) {
    let gate = &Barrier::new(all.len());
    let outcomes: Vec<_> = thread::scope(|scope| {
        let ticks = all.iter_mut().map(|machine| {
            scope.spawn(move || {
                gate.wait();
                machine.at(seconds).tick()
            })
        });
        ticks.collect::<Vec<_>>().into_iter().map(|tick| tick.join().unwrap()).collect()
    });
    let started = outcomes.iter().flatten().filter(|outcome| *outcome == "started").count();
    assert_eq!(started, starts, "at {seconds} s: {outcomes:?}");
}

/// Counted by the stand-ins themselves, not by what the ticks said.
fn spawned(all: &[Project]) -> i64 {
    all.iter().map(|machine| machine.starts().len() as i64).sum()
}

fn keep_one_pace(all: &mut [Project]) {
    for round in 0..rounds() {
        race(all, round * 15 * MINUTE, 1);
        assert_eq!(spawned(all), round + 1);
    }
    race(all, rounds() * 15 * MINUTE - 1, 0);
    assert_eq!(board(&all[0])["commands"]["job"]["starts"], rounds());
    assert!(claims(&all[0]).is_empty());
}

#[test]
fn one_run_starts_each_time_the_schedule_falls_due() {
    // With slots to spare, only the schedule holds the others back.
    keep_one_pace(&mut machines::<5>("{every: 15m, agents: 5}"));
}

#[test]
fn one_run_starts_each_time_through_git_daemon() {
    let mut all = machines::<5>("{every: 15m, agents: 5}");
    let daemon = Server::git_daemon(&all[0]);
    for machine in &all {
        daemon.serve(machine, "git");
    }
    keep_one_pace(&mut all);
}

#[test]
fn no_more_runs_are_in_flight_than_the_cap() {
    let mut all = machines::<5>("{every: 15m, agents: 2}");
    for round in 0..rounds() {
        for machine in &all {
            machine.hold();
        }
        for (step, starts) in (0..).zip([1, 1, 0]) {
            race(&mut all, round * DAY + step * 15 * MINUTE, starts);
        }
        assert_eq!(claims(&all[0]).len(), 2);
        for machine in &all {
            machine.release();
        }
        wait_until("the slots are free", || claims(&all[0]).is_empty());
        assert_eq!(spawned(&all), 2 * (round + 1));
    }
}

#[test]
fn an_item_gets_one_run_among_all_machines() {
    let mut all = item_machines::<5>("agents: 5");
    for round in 0..rounds() {
        let keys = (round - 2).max(0)..=round;
        let items: Vec<_> =
            keys.map(|key| json!({"for": format!("{key}"), "text": format!("do {key}")})).collect();
        for machine in &all {
            offer(machine, json!(items));
        }
        race(&mut all, round * DAY, 1);
    }
    let keys = all.iter().flat_map(|machine| machine.runs("for"));
    let mut keys: Vec<i64> = keys.map(|key| key.parse().unwrap()).collect();
    keys.sort();
    assert_eq!(keys, Vec::from_iter(0..rounds()));
    assert_eq!(spawned(&all), rounds());
}

#[test]
fn a_ref_that_is_replaced_just_after_a_fetch_that_brought_nothing_is_not_damaged() {
    let [machine] = machines("{every: 1d}");
    let blob = r#"$(echo '{"version":1,"commands":{}}' | git hash-object -w --stdin)"#;
    let tree = format!(r"$(printf '100644 blob %s\truns.json\n' {blob} | git mktree)");
    machine.git(&format!("push -q origin $(git commit-tree -m first {tree}):{REF}"));
    let replace = format!(
        r#"case "$*" in *{REF}) : >"$DESK/before-fetch"; real-git "$@"
        unset GIT_OBJECT_DIRECTORY; cd "$DESK/origin.git"
        exec real-git update-ref {REF} $(real-git commit-tree -m second {REF}^{{tree}}) ;; esac"#
    );
    before(&machine, "fetch", &replace);
    machine
        .sh("jsc-start --now job --wait")
        .json_has(json!({"decisions": [{"outcome": "started"}]}));
    assert_eq!(machine.read("../before-fetch"), "");
}
