//! Work that is stopped and goes on later: after `resume-at`, or from a handoff's brief.

use crate::harness::{Agent, Reply, World, body};
use crate::support::{Checks, HOUR, Value, json, wait_until};
use std::process::Stdio;

with_each_agent!(
    a_conversation_that_is_gone_gets_the_checkpoint,
    a_run_that_was_never_answered_goes_on,
    a_tool_that_is_running_is_ended,
    a_fresh_conversation_takes_over_from_a_brief,
);

/// What only the conversation knows: it is in no file, prompt or checkpoint.
fn thought(name: &str) -> String {
    format!("thought-of-{name}")
}

/// Starts a run that leaves `NAME.txt` uncommitted, and then waits for its model.
fn at_work(world: &World, name: &str) -> Value {
    let line = format!("echo draft > {name}.txt && test {}", thought(name));
    world.start(name, [Reply::shell(&line), Reply::Hang])
}

/// What an agent has left uncommitted at its end is committed for it.
fn assert_draft_is_committed(world: &World, run: &Value) {
    let file = format!("{}.txt", run["command"].as_str().unwrap());
    world.sh(&format!("git show {}:{file}", run["branch"])).success().stdout("draft\n");
}

fn count(world: &World, state: &str) -> usize {
    world.runs().iter().filter(|run| run["state"] == state).count()
}

fn suspend_for_an_hour(world: &World, runs: usize) {
    let verdicts = vec![json!({"verdict": "suspended"}); runs];
    world.sh("jsc-ctl resume-at 1h --json").success().json_has(json!({"verdicts": verdicts}));
    world.wait_until_quiet();
    assert_eq!(count(world, "suspended"), runs);
}

#[test]
fn three_runs_go_on_one_at_a_time() {
    let (world, names) = (World::new(Agent::Claude), ["first", "second", "third"]);
    world.sandbox.write("jsc/env", world.sandbox.read("jsc/env") + "CODEX_API_KEY=dummy\n");
    world.sh("mkdir .agents && ln -s ../.claude/skills .agents/skills").success();
    let runs = names.map(|name| {
        let agent = if name == "second" { Agent::Codex } else { Agent::Claude };
        world.command(name, "{every: 1d}").set(&format!("{name} --agent {}", agent.name()));
        at_work(&world, name)
    });
    assert_eq!(runs[1]["agent"], "codex");
    suspend_for_an_hour(&world, 3);
    let checkpoints = world.sh("cat ../jsc/fleet/revival.json");
    checkpoints.prints(&["?? first.txt", "?? second.txt", "?? third.txt", "T10:00:00+00:00"]);

    let asked = world.mock.requests().len();
    world.advance(HOUR - 1).tick();
    assert_eq!((count(&world, "suspended"), world.mock.requests().len()), (3, asked));

    world.mock.script(names.map(|_| Reply::text("Finished.").withheld()));
    let mut tick = world.advance(1).sandbox.shell(&world.in_repo("jsc-tick"));
    let mut tick = tick.stdout(Stdio::null()).spawn().unwrap();
    let mut revived = Vec::new();
    for turn in 1..=3 {
        wait_until("one more run asks", || world.mock.requests().len() >= asked + turn);
        assert_eq!(count(&world, "suspended"), 3 - turn);
        let request = world.mock.last();
        request.assert_holds(&["now goes on"]);
        revived.extend(names.into_iter().filter(|name| request.holds(&thought(name))));
        world.mock.release();
    }
    assert!(tick.wait().unwrap().success());
    world.wait_until_quiet();
    revived.sort();
    assert_eq!((revived, count(&world, "ok"), world.runs().len()), (names.into(), 3, 3));
    for run in &runs {
        assert_draft_is_committed(&world, run);
    }
    world.tick().success();
    assert_eq!(world.mock.requests().len(), asked + 3);
}

fn a_conversation_that_is_gone_gets_the_checkpoint(agent: Agent) {
    let world = World::new(agent);
    let run = at_work(world.command("tidy", "{every: 1d}"), "tidy");
    suspend_for_an_hour(&world, 1);
    world.forget_conversations().advance(HOUR).tick().success();
    world.last_run_has(json!({"id": run["id"], "state": "ok", "attempts": 2}));
    let request = world.mock.last();
    request.assert_holds(&[&body("tidy"), "?? tidy.txt", run["branch"].as_str().unwrap()]);
    assert!(!request.holds(&thought("tidy")));
    assert_draft_is_committed(&world, &run);
}

fn a_run_that_was_never_answered_goes_on(agent: Agent) {
    let world = World::new(agent);
    let run = world.command("tidy", "{every: 1d}").start("tidy", [Reply::Hang]);
    suspend_for_an_hour(&world, 1);
    world.sh("jsc-ctl resume").success();
    world.wait_until_quiet();
    world.last_run_has(json!({"id": run["id"], "state": "ok", "attempts": 2}));
    assert_eq!(world.mock.requests().len(), 2);
    world.mock.last().assert_holds(&[&body("tidy")]);
}

fn a_tool_that_is_running_is_ended(agent: Agent) {
    let world = World::new(agent);
    world.command("tidy", "{every: 1d}").set("tidy --permissions full");
    world.start("tidy", [Reply::shell("tail -f /dev/null")]);
    wait_until("the tool runs", || world.processes().iter().any(|line| line.starts_with("tail")));
    suspend_for_an_hour(&world, 1);
    world.advance(HOUR).tick().success();
    world.last_run_has(json!({"state": "ok", "attempts": 2, "message": null}));
    world.mock.last().assert_holds(&[&body("tidy"), "now goes on"]);
}

fn a_fresh_conversation_takes_over_from_a_brief(agent: Agent) {
    let world = World::new(agent);
    let run = at_work(world.command("tidy", "{every: 1d}"), "tidy");
    let handoff = format!("echo 'Mind the cache.' | jsc-ctl handoff {} --note - --json", run["id"]);
    let handed = world.sh(&handoff).success();
    let brief = &handed.json_has(json!({"verdicts": [{"verdict": "handed-off"}]})).json()["brief"];
    world.wait_until_quiet();
    world
        .sh(&format!("git show refs/jsc/snapshots/{}:tidy.txt", run["id"]))
        .success()
        .stdout("draft\n");

    let commit = Reply::shell("git add tidy.txt && git commit -m 'Finish the draft'");
    world.mock.play([commit], || {
        world.advance(60).sh(&format!("jsc-start --from {brief}")).success();
    });
    world.wait_until_quiet();
    let next = world.last_run_has(json!({"state": "ok", "branch": run["branch"], "denied": []}));
    assert_ne!(next["id"], run["id"]);
    let opening = &world.mock.requests()[2];
    opening.assert_holds(&["# Handoff from tidy", "Mind the cache.", "?? tidy.txt"]);
    let history = opening.0[agent.either("messages", "input")].to_string();
    assert!(!history.contains(agent.either("tool_use", "function_call")), "{history}");
    let shown = world.sh(&format!("git show {}:tidy.txt", run["branch"]));
    shown
        .append_context("log", world.log())
        .append_context("run", next)
        .success()
        .stdout("draft\n");
}
