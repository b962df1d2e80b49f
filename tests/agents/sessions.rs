//! A person's own sessions of Claude Code: how they are counted, and what a pause does to them.

use crate::harness::{Agent, Reply, World};
use crate::support::{Checks, HOUR, Value, json, mismatch, wait_until};
use std::path::Path;

/// A world in which Claude Code has no first-run questions left to ask.
fn onboarded() -> World {
    let world = World::new(Agent::Claude);
    world.onboard();
    world
}

fn background(world: &World, name: &str, reply: Reply) {
    let line = format!("claude --bg --name {name} --permission-mode acceptEdits go");
    world.mock.play([reply], || drop(world.sh_logged_in(&line).success()));
}

fn roster(world: &World) -> Vec<Value> {
    serde_json::from_value(world.sh("claude agents --json --all").success().json()).unwrap()
}

/// Waits until the sessions are those that `want` names, each with what it says of them.
#[track_caller]
fn await_sessions(world: &World, want: Value) {
    wait_until(&format!("the sessions are {want}"), || {
        let listed = world.sh("jsc-sessions").json();
        let sessions = listed["sessions"].as_array().into_iter().flatten();
        let by_name = sessions.clone().map(|one| (one["name"].as_str().unwrap(), one.clone()));
        let why = mismatch(&want, &by_name.collect());
        why.as_ref().inspect(|why| eprintln!("{why} in {listed}"));
        why.is_none() && sessions.count() == want.as_object().unwrap().len()
    });
}

fn claude_file(world: &World, path: &str) -> Value {
    serde_json::from_str(&world.sandbox.read(&format!("home/.claude/{path}"))).unwrap()
}

#[test]
fn working_idle_blocked_and_killed_ones_are_counted() {
    let world = onboarded();
    world.sh("jsc-sessions").success().json_has(json!({"sessions": []}));
    background(&world, "working", Reply::Hang);
    background(&world, "idle", Reply::text("All is done."));
    background(&world, "blocked", Reply::shell("git push origin HEAD"));
    background(&world, "killed", Reply::Hang);
    let expected = |killed: &str, verified: bool| {
        json!({
            "working": {"state": "live", "verified": verified, "source": "roster"},
            "idle": {"state": "idle", "verified": verified},
            "blocked": {"state": "blocked", "verified": verified, "detail": "permission prompt"},
            "killed": {"state": killed, "verified": verified},
        })
    };
    await_sessions(&world, expected("live", true));

    // As it would be with a version that keeps its sockets elsewhere.
    let victim = roster(&world).into_iter().find(|row| row["name"] == "killed").unwrap();
    let worker =
        &claude_file(&world, "daemon/roster.json")["workers"][victim["id"].as_str().unwrap()];
    let sockets = Path::new(worker["rendezvousSock"].as_str().unwrap()).parent().unwrap().display();
    world.sh(&format!("mv {sockets} {sockets}.away")).success();
    await_sessions(&world, expected("live", false));
    world.sh(&format!("mv {sockets}.away {sockets}")).success();

    // The daemon goes first, or it would start the session again.
    let daemon = &claude_file(&world, "daemon.lock")["pid"];
    world.sh(&format!("kill -9 {daemon} {}", victim["pid"])).success();
    await_sessions(&world, expected("absent", true));
    world.sh("jsc-status --fleet --line").prints(&[
        "sessions 4 (1 live, 1 idle, 1 blocked, 1 absent)",
        "blocked blocked",
        "absent killed",
    ]);

    let verdicts = world.sh("jsc-ctl pause").code(4).prints(&["claude stop"]).text();
    for line in ["unreachable working", "unreachable idle", "absent      killed"] {
        assert!(verdicts.contains(line), "{verdicts}");
    }
}

#[test]
fn one_that_was_stopped_is_left_out() {
    let world = onboarded();
    background(&world, "working", Reply::Hang);
    await_sessions(&world, json!({"working": {"state": "live"}}));
    world.sh(&format!("claude stop {}", roster(&world)[0]["id"])).success();
    await_sessions(&world, json!({}));
    assert_eq!(roster(&world).len(), 1);
}

#[test]
fn a_run_that_is_on_the_roster_counts_once() {
    let world = World::new(Agent::Claude);
    let run = world.command("tidy", "{every: 1d}").start("tidy", [Reply::Hang]);
    wait_until("the run is on the roster", || roster(&world).len() == 1);
    let only = json!({"id": run["id"], "source": "run", "state": "live", "verified": true});
    world.sh("jsc-sessions").success().json_has(json!({"sessions": [only]}));
    world.sh("jsc-status --fleet --line").prints(&["sessions 1 (1 live, 0 idle"]);
}

#[test]
fn one_with_the_hook_is_held_and_never_stopped() {
    let world = onboarded();
    world.sh("mkdir -p ~/.claude && jsc-ctl hook > ~/.claude/settings.json").success();
    let mark = world.sandbox.path("repo/count");
    background(&world, "mine", Reply::shell("echo once >> count").withheld());
    await_sessions(&world, json!({"mine": {"state": "live"}}));
    let verdict = |verdict| json!({"verdicts": [{"name": "mine", "verdict": verdict}]});
    world.sh("jsc-ctl pause --wait 0 --json").code(1).json_has(verdict("unconfirmed"));

    world.mock.release();
    world.sh("jsc-ctl pause --wait 40 --json").success().json_has(verdict("paused"));
    world.sh("jsc-ctl resume-at 1h --json").success().json_has(verdict("paused"));
    await_sessions(&world, json!({"mine": {"state": "paused"}}));
    assert!(!mark.exists());

    world.advance(HOUR).sh("jsc-tick").success();
    await_sessions(&world, json!({"mine": {"state": "idle"}}));
    assert_eq!(world.sandbox.read("repo/count"), "once\n");
}

#[test]
fn one_whose_hook_would_time_out_has_its_turn_ended() {
    let world = onboarded();
    world.sh("mkdir .claude && jsc-ctl hook --timeout 4 > .claude/settings.json").success();
    world.sh("jsc-ctl pause").success();
    background(&world, "mine", Reply::parallel(&["touch one", "touch two"]));
    wait_until("its turn has ended", || roster(&world)[0]["status"] == "idle");
    let paused = json!({"verdicts": [{"name": "mine", "verdict": "paused"}]});
    world.sh("jsc-ctl pause --json").success().json_has(paused);
    world.sh("jsc-ctl resume").success();
    await_sessions(&world, json!({"mine": {"state": "idle"}}));
    world.sh("ls").stdout("");
    assert_eq!(world.mock.requests().len(), 1);
}
