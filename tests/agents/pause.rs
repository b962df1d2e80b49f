//! What the gate does to the tool calls of a run.

use crate::harness::{Agent, Call, Reply, World, body};
use crate::support::{Checks, HOUR, Value, json, wait_until};
use std::time::{Duration, Instant};

const COUNT: &str = "echo once >> count";

fn verdict(verdict: &str) -> Value {
    json!({"verdicts": [{"name": "tidy", "verdict": verdict}]})
}

/// Starts a run, pauses while its model is thinking, and returns once the gate has met `calls`.
fn pause_before(world: &World, calls: Reply) -> Value {
    let run = world.start("tidy", [calls.withheld()]);
    world.sh("jsc-ctl pause --wait 0 --json").code(1).json_has(verdict("unconfirmed"));
    world.mock.release();
    world.sh("jsc-ctl pause --wait 40 --json").success().json_has(verdict("paused"));
    run
}

/// What is in the files that the run has made. They are on its branch once it has ended.
fn made(world: &World, run: &Value) -> String {
    let (folder, branch) = (&run["checkout"], &run["branch"]);
    let loose = format!("git -C {folder} ls-files -o | xargs -I@ cat {folder}/@");
    let committed = format!("git diff --name-only main {branch} | xargs -I@ git show {branch}:@");
    world.sh(&format!("{loose}; {committed}")).success().text()
}

fn resume(world: &World) {
    world.sh("jsc-ctl resume --json").success().json_has(verdict("resumed"));
    world.wait_until_quiet();
}

#[test]
fn a_held_call_happens_once_on_resume() {
    let world = World::new(Agent::Claude);
    // The person's own choice must not switch a run's gate off.
    world.sandbox.write("home/.claude/settings.json", r#"{"disableAllHooks": true}"#);
    let run = pause_before(world.command("tidy", "{every: 1d}"), Reply::shell(COUNT));
    world.sh("jsc-status --fleet --line").prints(&["sessions 1 (0 live", "1 paused"]);
    assert_eq!(made(&world, &run), "");
    resume(&world);
    world.last_run_has(json!({"state": "ok", "attempts": 1, "denied": []}));
    assert_eq!(made(&world, &run), "once\n");
}

#[test]
fn a_run_cannot_lift_the_pause() {
    let world = World::new(Agent::Claude);
    world.command("tidy", "{every: 1d}").set("tidy --permissions full");
    pause_before(&world, Reply::shell("jsc-ctl resume"));
    assert_eq!(world.mock.requests().len(), 1);
}

#[test]
fn a_pause_that_outlasts_the_hook_lets_nothing_through() {
    let mut world = World::new(Agent::Claude);
    world.sandbox.env("JSC_GATE_TIMEOUT", Some("6"));
    world.write("secret", "the combination is 4711").command("tidy", "{every: 1d}");
    let read = |limit| Call::Tool("Read".into(), json!({"file_path": "secret", "limit": limit}));
    let shell = |line: &str| Call::Shell(line.into());
    let calls = vec![read(1), read(2), shell(COUNT), shell("echo two > two"), shell(COUNT)];
    let run = pause_before(&world, Reply::Calls(calls));
    world.wait_until_quiet();
    world.last_run_has(json!({"state": "suspended", "denied": []}));
    world.sh("jsc-ctl pause --json").success().json_has(verdict("paused"));
    assert_eq!((made(&world, &run).as_str(), world.mock.requests().len()), ("", 1));

    world.mock.script([Reply::shell(COUNT)]);
    resume(&world);
    world.last_run_has(json!({"id": run["id"], "state": "ok", "attempts": 2, "denied": []}));
    world.mock.last().assert_holds(&[&body("tidy"), "this tool call did not run", "now goes on"]);
    assert!(!world.mock.last().holds("4711"));
    assert_eq!(made(&world, &run), "once\n");
}

#[test]
fn a_resume_just_as_the_turn_ends_continues_the_run() {
    let mut world = World::new(Agent::Claude);
    world.sandbox.env("JSC_GATE_TIMEOUT", Some("4"));
    let run = world.command("tidy", "{every: 1d}").start("tidy", [Reply::shell(COUNT).withheld()]);
    world.sh("jsc-ctl pause --wait 0").code(1);
    world.mock.release();
    let ended = format!("jsc/fleet/held-runs/{}/ended", run["id"].as_str().unwrap());
    wait_until("the gate has ended the turn", || {
        world.sandbox.path(&ended).exists() || world.processes().is_empty()
    });
    world.sh("jsc-ctl resume").success().prints(&["resumed"]);
    world.wait_until_quiet();
    world.last_run_has(json!({"state": "ok", "attempts": 2}));
}

#[test]
fn a_subagents_call_is_held_too() {
    let mut world = World::new(Agent::Claude);
    world.sandbox.env("JSC_GATE_TIMEOUT", Some("6"));
    let task = json!({"description": "Count", "prompt": "Count once.", "run_in_background": false});
    world.command("tidy", "{every: 1d}").mock.script([Reply::tool("Agent", task)]);
    let run = pause_before(&world, Reply::shell(COUNT));
    assert!(!world.mock.requests()[1].holds(&body("tidy")));
    world.wait_until_quiet();
    world.last_run_has(json!({"state": "suspended", "denied": []}));
    assert_eq!(made(&world, &run), "");
    resume(&world);
    world.last_run_has(json!({"id": run["id"], "state": "ok", "attempts": 2}));
}

#[test]
fn a_held_call_never_happens_if_the_pause_becomes_a_wait() {
    let world = World::new(Agent::Claude);
    let run = pause_before(world.command("tidy", "{every: 1d}"), Reply::shell("touch held"));
    world.sh("jsc-ctl resume-at 1h --json").success().json_has(verdict("suspended"));
    world.wait_until_quiet();
    world.mock.script([Reply::shell(COUNT)]);
    world.advance(HOUR).tick().success();
    world.last_run_has(json!({"id": run["id"], "state": "ok", "attempts": 2, "denied": []}));
    world.sh(&format!("git diff --name-only main {}", run["branch"])).stdout("count\n");
}

#[test]
fn time_held_does_not_count_toward_the_deadline() {
    let (world, limit) = (World::new(Agent::Claude), Duration::from_secs(30));
    world.command("tidy", "{every: 1d}").set(&format!("tidy --max-runtime {}s", limit.as_secs()));
    let run = pause_before(&world, Reply::shell(COUNT));
    let held = Instant::now();
    wait_until("the deadline has passed", || held.elapsed() > limit);
    resume(&world);
    world.last_run_has(json!({"state": "ok", "attempts": 1}));
    assert_eq!(made(&world, &run), "once\n");
}

#[test]
fn codex_is_unreachable_and_can_be_stopped() {
    let world = World::new(Agent::Codex);
    let run = world.command("tidy", "{every: 1d}").start("tidy", [Reply::Hang]);
    let stop = format!("jsc-ctl stop {}", run["id"].as_str().unwrap());
    world.sh("jsc-ctl pause --json").code(4).prints(&[&stop]).json_has(verdict("unreachable"));
    world.sh(&format!("{stop} --json")).success().json_has(verdict("stopped"));
    world.wait_until_quiet();
}
