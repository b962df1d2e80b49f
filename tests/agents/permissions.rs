//! What Claude Code may do in a run, and what the run says about it.

use crate::harness::{Agent, Reply, World};
use crate::support::{Checks, DAY, json};

with_each_agent!(a_long_output_keeps_its_tail_in_the_log);

/// A world with programs that append their name and arguments to `ran`. Only without the sandbox
/// does a shell command need a rule.
fn world_with_programs() -> World {
    let world = World::new(Agent::Claude);
    let ran = world.sandbox.path("ran");
    let script = format!("#!/bin/sh\necho \"${{0##*/}}\" \"$@\" >>{}\n", ran.display());
    for name in ["Rscript", "make", "npm", "lint"] {
        let path = format!("programs/{name}");
        world.sandbox.write(&path, &script).chmod(&path, 0o755);
    }
    world.command("tidy", "{every: 1d}").set("--sandbox off");
    world
}

/// Starts a run in which the model calls `line`, and returns what the programs recorded.
fn run(world: &World, line: &str) -> String {
    world.mock.script([Reply::shell(line)]);
    world.advance(DAY).sh(": >../ran; PATH=${PWD%/*}/programs:$PATH jsc-tick --wait").success();
    world.sh("cat ../ran").text()
}

#[test]
fn an_allowed_line_runs_whatever_its_form() {
    let world = world_with_programs();
    for (allow, line, ran) in [
        ("Rscript", "Rscript a.R", "Rscript a.R\n"),
        ("Rscript a.R", "Rscript a.R", "Rscript a.R\n"),
        ("Rscript -e \"f(1, 2)\"", "Rscript -e \"f(1, 2)\"", "Rscript -e f(1, 2)\n"),
        ("FOO=1 make", "FOO=1 make test", "make test\n"),
        ("lint && make", "lint && make", "lint\nmake\n"),
        ("lint && make", "lint && make -k 2>&1 | tail", "lint\nmake -k\n"),
        ("npm run test:*", "npm run test:unit", "npm run test:unit\n"),
        ("Bash(make *)", "make all", "make all\n"),
        ("(make >out) || exit 1", "sh -c '(make >out) || exit 1'", "make\n"),
        ("npm run test:*", "npm run deploy", ""),
        ("lint && make", "lint --fix", ""),
    ] {
        world.set(&format!("tidy --allow default --allow '{allow}'"));
        assert_eq!(run(&world, line), ran, "--allow {allow}: {line}\n{}", world.log());
    }
}

#[test]
fn following_the_advice_allows_the_call() {
    let world = world_with_programs();
    for line in ["Rscript a.R", "FOO=1 make test", "lint . && npm run test:unit 2>&1 | tail"] {
        assert_eq!(run(&world, line), "");
        let denied = world.last_run_has(json!({"denied": [format!("Bash: {line}")]}));
        let advice = denied["message"].as_str().unwrap().split('`').nth(1).unwrap();
        world.sh(advice).success();
        assert_ne!(run(&world, line), "", "{advice}");
        world.last_run_has(json!({"denied": [], "message": null}));
    }
}

#[test]
fn there_is_no_advice_where_no_allow_would_help() {
    let world = world_with_programs();
    let settings = world.sandbox.path("repo/.claude/settings.json");
    for call in [
        Reply::tool("Write", json!({"file_path": settings, "content": "{}"})),
        Reply::shell(&format!("echo x > {}", world.sandbox.path("note").display())),
    ] {
        world.mock.script([call]);
        world.advance(DAY).tick().success();
        let run = world.last_run_has(json!({"state": "ok", "message": null}));
        assert_ne!(run["denied"], json!([]));
    }
}

#[test]
fn claude_stays_on_its_branch_and_ends_with_its_answer() {
    let world = World::new(Agent::Claude);
    world.mock.script([
        Reply::tool("EnterWorktree", json!({"name": "elsewhere"})),
        Reply::tool("ScheduleWakeup", json!({"delaySeconds": 600, "reason": "r", "prompt": "p"})),
        Reply::tool("CronCreate", json!({"cron": "0 0 * * *", "prompt": "p"})),
        Reply::tool("Bash", json!({"command": "tail -f /dev/null", "run_in_background": true})),
        Reply::shell("git commit --allow-empty -m Tidied"),
    ]);
    world.command("tidy", "{every: 1d}").set("tidy --permissions full --max-runtime 40s");
    world.tick().success();
    let run = world.last_run_has(json!({"state": "ok"}));
    // A tool is offered in the request's list, or on a line of its own in a reminder.
    let first = &world.mock.requests()[0];
    let is_offered = |name: &str| {
        first.0["tools"].as_array().unwrap().iter().any(|it| it["name"] == name)
            || first.holds(&format!("\n{name}\n"))
    };
    assert!(["Bash", "Agent", "WebFetch"].into_iter().all(is_offered));
    assert!(
        !["RemoteTrigger", "SendMessage", "ListAgents", "Workflow"].into_iter().any(is_offered)
    );
    world.sh(&format!("git log -1 --format=%s {}", run["branch"])).stdout("Tidied\n");
}

#[test]
fn paid_extra_usage_is_noted() {
    let world = World::new(Agent::Claude);
    world.mock.script([Reply::PaidOverage]);
    world.subscribe().command("tidy", "{every: 1d}").tick().success();
    let note = "the plan's usage limit was reached, so the agent went on as paid extra usage";
    world.last_run_has(json!({"state": "ok", "message": note}));
    world.advance(DAY).tick().success();
    world.last_run_has(json!({"state": "ok", "message": null}));
}

fn a_long_output_keeps_its_tail_in_the_log(agent: Agent) {
    let world = World::new(agent);
    world.write("results", format!("running 900 tests\n{}900 passed\n", "test ok\n".repeat(900)));
    world.mock.script([Reply::shell("cat results")]);
    world.command("tidy", "{every: 1d}").tick().success();
    let cut = "[cut: 5228 characters are left out here]";
    world.sh("jsc-runs --log last").prints(&["running 900 tests", cut, "900 passed"]);
}
