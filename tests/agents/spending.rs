//! When to spend: the reserve, outages, and the settings that are passed on to the agent.

use crate::harness::{Agent, Reply, Used, World};
use crate::support::{Checks, DAY, HOUR, MINUTE, Value, json};

with_each_agent!(
    the_reserve_holds_runs_until_the_five_hours_reset,
    the_reserve_holds_runs_while_the_weeks_use_is_ahead_of_the_week,
    an_outage_before_the_first_word_gives_the_work_back,
    a_bad_request_gives_nothing_back,
    after_an_outage_halfway_the_conversation_goes_on,
    the_effort_is_passed_on_in_every_round,
);

fn decision(world: &World, want: Value) {
    world.tick().json_has(json!({"decisions": [want]}));
}

/// An hourly job of a subscriber who keeps 30%, and the tools' time.
fn with_reserve(agent: Agent) -> (World, i64) {
    let world = World::new(agent);
    let now = world.overtake_the_real_clock();
    world.subscribe().any_command("tidy", "{every: 1h}").set("--reserve 30");
    (world, now)
}

fn the_reserve_holds_runs_until_the_five_hours_reset(agent: Agent) {
    let (world, now) = with_reserve(agent);
    let week = Used { percent: 10, until: now + 2 * DAY };
    let at = |percent, reply: Reply| reply.metered(Used { percent, until: now + 4 * HOUR }, week);
    world.mock.script([at(69, Reply::text("Done."))]);
    decision(&world, json!({"outcome": "started"}));
    world.sh("jsc-status").prints(&["69% of 5h and 10% of 7d used"]);

    // The figures of the run's last answer are the ones that count.
    world.mock.script([at(69, Reply::shell("true")), at(70, Reply::text("Done."))]);
    decision(world.advance(HOUR), json!({"outcome": "started"}));
    let held = json!({"outcome": "held", "code": "quota", "next": world.time(now + 4 * HOUR)});
    decision(world.advance(HOUR), held.clone());
    world.sh("jsc-status").prints(&["quota", "70% of 5h and 10% of 7d used, 1h ago"]);
    decision(world.advance(2 * HOUR - 1), held);
    assert_eq!(world.mock.requests().len(), 3);
    decision(world.advance(1), json!({"outcome": "started"}));
}

fn the_reserve_holds_runs_while_the_weeks_use_is_ahead_of_the_week(agent: Agent) {
    let (world, now) = with_reserve(agent);
    let five_hours = Used { percent: 1, until: now + 4 * HOUR };
    let week = Used { percent: 50, until: now + 6 * DAY };
    world.mock.script([Reply::text("Done.").metered(five_hours, week)]);
    decision(&world, json!({"outcome": "started"}));
    // Half of the week's use is allowed once three days have passed, and one has.
    let next = world.time(now + 2 * DAY + 1);
    decision(world.advance(DAY), json!({"outcome": "held", "code": "quota", "next": next}));
    decision(world.advance(DAY + 1), json!({"outcome": "started"}));
}

#[test]
fn any_reserve_holds_claude_after_paid_extra_usage() {
    let (world, _) = with_reserve(Agent::Claude);
    world.mock.script([Reply::PaidOverage]);
    decision(world.set("--reserve 0"), json!({"outcome": "started"}));
    world.any_command("other", "{every: 1h}");
    let held = json!({"command": "other", "outcome": "held", "code": "quota"});
    world.tick().json_has(json!({"decisions": [held, {"outcome": "not-yet"}]}));
    world.sh("jsc-status").prints(&["paid extra usage"]);
}

/// A daily job with one item. Its check notes each `$LAST_RUN` that it is given.
fn with_item(agent: Agent) -> World {
    let world = World::new(agent);
    world.write("check", "echo \"$LAST_RUN\" >> ../last-runs; cat ../items.json\n");
    world.sandbox.write("items.json", r#"[{"for": "issue-7", "text": "It crashes."}]"#);
    world.any_command("answer", "{every: 1d, when: sh check, each: true}");
    world
}

fn an_outage_before_the_first_word_gives_the_work_back(agent: Agent) {
    let faults = [Reply::HangsUp, Reply::Fails(500), Reply::Fails(503), Reply::Fails(529)];
    for fault in faults.map(Some).into_iter().chain([None]) {
        let world = with_item(agent);
        eprintln!("the service answers with {fault:?}");
        match fault {
            Some(fault) => world.mock.always(fault, || world.advance(HOUR).tick()),
            None => world.without_service(|| world.advance(HOUR).tick()),
        };
        world.last_run_has(json!({"state": "failed", "step": "agent", "for": "issue-7"}));

        decision(world.advance(10 * MINUTE), json!({"outcome": "started"}));
        world.last_run_has(json!({"state": "ok", "for": "issue-7"}));
        world.mock.last().assert_holds(&["It crashes."]);
        let given = world.sandbox.read("last-runs");
        let given: Vec<_> = given.lines().collect();
        assert_eq!(given, [given[0]; 2]);
    }
}

fn a_bad_request_gives_nothing_back(agent: Agent) {
    let world = with_item(agent);
    world.mock.always(Reply::Fails(400), || world.tick());
    world.last_run_has(json!({"state": "failed", "step": "agent"}));
    decision(world.advance(10 * HOUR), json!({"outcome": "not-yet"}));
    world.last_run_has(json!({"state": "failed", "attempts": 1}));
}

fn after_an_outage_halfway_the_conversation_goes_on(agent: Agent) {
    let world = with_item(agent);
    world.set("--verify 'test -f first -a -f second'");
    world.mock.script([Reply::shell("touch first")]);
    for fault in [Reply::HangsUp, Reply::Fails(529), Reply::BreaksOff] {
        world.mock.always(fault, || world.advance(10 * MINUTE).tick());
        world.last_run_has(json!({"state": "limited", "step": "agent"}));
    }
    world.mock.script([Reply::shell("touch second")]);
    decision(world.advance(10 * MINUTE), json!({"outcome": "not-yet"}));
    world.last_run_has(json!({"state": "ok", "attempts": 4, "verify": {"outcome": "passed"}}));
    world.mock.last().assert_holds(&["It crashes.", "touch first", "lost the connection"]);
    assert_eq!(world.runs().len(), 1);
}

fn the_effort_is_passed_on_in_every_round(agent: Agent) {
    let world = World::new(agent);
    world.any_command("tidy", "{every: 1d}").set("--verify 'test -f second' --effort low");
    world.mock.script([Reply::shell("touch first"), Reply::text("One.")]);
    world.mock.script([Reply::shell("touch second"), Reply::text("Two.")]);
    world.tick().success();
    world.last_run_has(json!({"state": "ok", "verify": {"rounds": 2}}));
    world.set("--effort xhigh").sh("jsc-review reply 1 --wait 'Think again.'").success();
    let key = agent.either("output_config", "reasoning");
    let requests = world.mock.requests();
    let efforts: Vec<_> = requests.iter().map(|request| &request.0[key]["effort"]).collect();
    assert_eq!(efforts, ["low", "low", "low", "low", "xhigh"]);
}

#[test]
fn claude_stops_at_the_cost_of_a_run_across_its_rounds() {
    let world = World::new(Agent::Claude);
    world.any_command("tidy", "{every: 1d}").tick().success();
    // Every answer of the mock's costs the same.
    let each = world.last_run_has(json!({"state": "ok"}))["cost_usd"].as_f64().unwrap();
    world.set(&format!("--verify false --usd-per-run {}", each * 3.5));
    world.mock.script([Reply::shell("touch first"), Reply::text("One.")]);
    world.mock.always(Reply::shell("date >> second"), || world.advance(DAY).tick());
    let run = world.last_run_has(json!({"state": "failed", "step": "agent", "review": "open"}));
    assert!(run["message"].as_str().unwrap().contains("--usd-per-run"), "{run}");
    assert_eq!(world.mock.requests().len(), 1 + 4);
    assert!((run["cost_usd"].as_f64().unwrap() - 4.0 * each).abs() < 1e-9, "{run}");
}

#[test]
fn codex_cannot_stop_at_a_cost_and_works_on_with_a_warning() {
    let world = World::new(Agent::Codex);
    world.any_command("tidy", "{every: 1d}");
    world.sh("jsc-set tidy --usd-per-run 0.01").success().says(&["--usd-per-run", "codex"]);
    world.tick().success();
    world.last_run_has(json!({"state": "ok", "cost_usd": null}));
}
