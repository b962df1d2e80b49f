//! The brakes that rest on what an agent reports: its usage limit, and its cost.

use crate::harness::{Agent, Reply, World};
use crate::support::{Checks, DAY, HOUR, has, json};

with_each_agent!(
    a_usage_limit_holds_that_agent_in_every_project_until_its_reset,
    a_usage_limit_without_a_reset_lasts_an_hour,
    the_other_agent_stands_in_until_the_reset,
);

fn a_usage_limit_holds_that_agent_in_every_project_until_its_reset(agent: Agent) {
    let (world, rival) = (World::new(agent), agent.either(Agent::Codex, Agent::Claude));
    world.subscribe().any_command("answer", "{every: 1d, when: cat ../items.json, each: true}");
    world.sandbox.write("items.json", r#"[{"for": "issue-7", "text": "It crashes."}]"#);
    let now = world.overtake_the_real_clock();
    let date = &world.time(now)[..10];
    world.mock.script([Reply::UsageLimit(Some(now + 3 * HOUR))]);
    world.tick();
    let run = world.last_run_has(json!({"state": "limited", "for": "issue-7"}));
    assert!(run["message"].as_str().unwrap().contains("limit"), "{run}");

    let held = json!({"outcome": "held", "code": "usage-limit", "fail_count": 0,
                      "next": format!("{date}T12:00:00Z")});
    world.tick().success().json_has(json!({"decisions": [held]}));
    for line in ["jsc-status", "jsc-runs --why answer"] {
        world.sh(line).prints(&["usage-limit", agent.name(), &format!("until {date} 12:00:00")]);
    }

    world.sandbox.mkdir("other");
    for (name, agent) in [("blocked", agent), ("free", rival)] {
        world.sh(&format!("jsc-add -C ../other {name} --every 1d --prompt 'Be {name}.'")).success();
        world.set(&format!("-C ../other {name} --on --agent {}", agent.name()));
    }
    let other = || world.sh("jsc-tick -C ../other --wait --json").success();
    other().json_has(json!({"decisions": [held, {"outcome": "started"}]}));
    world.mock.last().assert_holds(&["Be free."]);
    world.advance(3 * HOUR - 1).tick().json_has(json!({"decisions": [held]}));
    assert_eq!(world.mock.requests().len(), 2);

    // The day's schedule and the item were both given back.
    world.advance(1).tick().success();
    world.last_run_has(json!({"state": "ok", "for": "issue-7"}));
    world.mock.last().assert_holds(&["It crashes."]);
    other().json_has(json!({"decisions": [{"outcome": "started"}, {"outcome": "not-yet"}]}));
}

fn a_usage_limit_without_a_reset_lasts_an_hour(agent: Agent) {
    let world = World::new(agent);
    world.mock.script([Reply::UsageLimit(None)]);
    world.subscribe().any_command("tidy", "{every: 1d}").tick();
    world.last_run_has(json!({"state": "limited"}));
    let held = json!({"code": "usage-limit", "next": "2026-12-25T10:00:00Z"});
    world.tick().json_has(json!({"decisions": [held]}));
}

fn the_other_agent_stands_in_until_the_reset(agent: Agent) {
    let (world, other) = (World::new(agent), agent.either(Agent::Codex, Agent::Claude));
    let model = agent.either("gpt-5", "claude-haiku-4-5");
    world.subscribe().set(&format!("--fallback {}:{model} --verify true", other.name()));
    let now = world.overtake_the_real_clock();
    world.mock.script([Reply::shell("touch one"), Reply::UsageLimit(Some(now + 3 * HOUR))]);
    world.mock.script([Reply::shell("touch two")]);
    world.sh("jsc-queue 'Do the first.' && jsc-queue 'Do the second.'").success();
    world.tick().success();
    let passed = json!({"outcome": "passed"});
    world
        .last_run_has(json!({"for": "q2", "agent": other.name(), "state": "ok", "verify": passed}));
    assert_eq!(world.mock.last().model(), model);

    world.advance(3 * HOUR).tick().success();
    world.mock.last().assert_holds(&["Do the first.", "touch one"]);
    world.sh("jsc-queue 'Do the third.'").success();
    world.tick().success();
    world.last_run_has(json!({"for": "q3", "agent": agent.name(), "state": "ok"}));
    assert!(world.runs().iter().all(|run| run["state"] == "ok"));
}

#[test]
fn claudes_cost_counts_once_across_two_resumes() {
    let world = World::new(Agent::Claude);
    world.any_command("answer", "{when: cat ../items.json, each: true}");
    let hand = |item| {
        world.sandbox.write("items.json", json!([item]).to_string());
        world.advance(HOUR).tick().success().json()["decisions"][0].take()
    };
    let run = hand(json!({"for": "issue-7", "text": "It crashes."}))["run"].take();
    let each = world.last_run_has(json!({"state": "ok"}))["cost_usd"].as_f64().unwrap();
    // Every attempt uses the same tokens, so Claude Code reports 1, 2 and 3 times that: 6 in all.
    world.set(&format!("answer --usd-per-day {}", each * 3.5));
    for text in ["Still.", "Again.", "Once more."] {
        has(&hand(json!({"run": run, "text": text})), json!({"outcome": "resumed"}));
    }
    let total = world.last_run_has(json!({"attempts": 4}))["cost_usd"].as_f64().unwrap();
    assert!((total - 4.0 * each).abs() < 1e-9, "{total} is not 4 times {each}");
    let last = json!({"run": run, "text": "And again."});
    has(&hand(last.clone()), json!({"code": "budget", "next": "2026-12-26T10:00:00Z"}));
    world.advance(DAY - 5 * HOUR);
    has(&hand(last), json!({"outcome": "resumed"}));
}
