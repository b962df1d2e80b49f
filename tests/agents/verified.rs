//! Verified runs: what a real agent is told of the verify command, its fix rounds, and its questions.

use crate::harness::{Agent, Call, Reply, World, body};
use crate::support::{Checks, DAY, Value, json};

with_each_agent!(
    a_failed_verify_is_fixed_in_the_same_conversation,
    a_verified_agent_cannot_push,
    a_question_ends_the_run_before_verify,
);

const VERIFY: &str = "sh check && test -f code";

/// A daily job whose work passes once the file `code` says `right`.
fn world(agent: Agent) -> World {
    let world = World::new(agent);
    let complain = r#"echo "code is $(cat code): see @secret.txt and \$other-skill now"; exit 3"#;
    world.write("check", format!("grep -q right code || {{ {complain}; }}; echo all is well\n"));
    world.write("secret.txt", "the combination is 4711").skill("other-skill", "");
    world.command("tidy", "{every: 1d}").set(&format!("--verify '{VERIFY}' --publish branch"));
    world
}

fn commit(word: &str) -> Reply {
    Reply::shell(&format!("echo {word} > code && git add code && git commit -m 'Make it {word}'"))
}

fn pushed(world: &World) -> String {
    world.sh("git -C ../remote.git log --format=%s --all --not main").success().text()
}

fn a_failed_verify_is_fixed_in_the_same_conversation(agent: Agent) {
    let world = world(agent);
    world.mock.script([Reply::text("There is nothing to do.")]);
    world.tick().success();
    let idle = world.last_run_has(json!({"state": "ok", "result": "no-change", "verify": null}));
    world.mock.last().assert_holds(&[VERIFY, "do not push", "published for you"]);

    world.mock.script([commit("wrong"), Reply::text("My first try.")]);
    world.mock.script([commit("right"), Reply::shell(VERIFY), Reply::text("Now it is right.")]);
    world.advance(DAY).tick().success();
    let run = world.last_run_has(json!({
        "state": "ok", "attempts": 1, "denied": [], "result": "changes", "question": null,
        "answer": "Now it is right.", "title": "Make it wrong", "changes": {"commits": 2},
        "verify": {"outcome": "passed", "line": VERIFY, "rounds": 2, "exit": 0},
    }));
    assert_eq!(pushed(&world), "Make it right\nMake it wrong\n");

    let last = world.mock.last();
    last.assert_holds(&[&body("tidy"), "My first try.", "code is wrong: see @secret.txt"]);
    last.assert_holds(&["other-skill now", "all is well"]);
    assert!(!last.holds("the combination") && !last.holds(&body("other-skill")));

    // Each of the two runs has one transcript.
    let folder = agent.either("~/.claude/projects/*", "~/.codex/sessions/*/*/*");
    assert_eq!(world.sh(&format!("ls {folder}/*.jsonl")).text().lines().count(), 2);
    let transcript = format!("cat {folder}/*{}.jsonl", run["conversation"].as_str().unwrap());
    world.sh(&transcript).prints(&["My first try.", "Now it is right."]);

    // Every answer of the mock's costs the same, and this run had five.
    let millionths = |run: &Value| run["cost_usd"].as_f64().map(|usd| (usd * 1e6).round());
    assert_eq!(millionths(&run), millionths(&idle).map(|cost| cost * 5.0));
    assert_eq!(millionths(&run).map(|cost| cost > 0.0), agent.either(Some(true), None));
}

/// The remote is in /tmp, where Codex's sandbox would let it write.
fn a_verified_agent_cannot_push(agent: Agent) {
    let world = world(agent);
    let remote = format!("/tmp/verified-remote-of-{}.git", agent.name());
    let line = format!("mv ../remote.git {remote} && ln -s {remote} ../remote.git");
    world.sh(&format!("{line} && git remote set-url origin {remote}")).success();
    for permissions in ["edit", "full"] {
        world.mock.script([commit("wrong"), Reply::shell("git push origin HEAD")]);
        world.set(&format!("tidy --permissions {permissions} --fix-rounds 0")).advance(DAY).tick();
        world.last_run_has(json!({"state": "failed", "step": "verify", "verify": {"exit": 3}}));
        assert_eq!(pushed(&world), "", "{permissions}");
        world.sh("jsc-runs --log last").prints(&["git push origin HEAD"]);
    }
}

fn a_question_ends_the_run_before_verify(agent: Agent) {
    let world = world(agent);
    let answer = "I have begun.\nQUESTION: Which word is right?";
    world.mock.script([commit("wrong"), Reply::text(answer)]);
    world.tick().success();
    world.mock.last().assert_holds(&["a line that begins `QUESTION:`"]);
    world.last_run_has(json!({
        "state": "ok", "result": "question", "question": "Which word is right?", "answer": answer,
        "verify": null, "changes": {"commits": 1},
    }));
    assert_eq!(pushed(&world), "");
}

/// Codex's tool returns at once, so the model talks on after it has asked.
#[test]
fn codex_asks_through_its_question_tool() {
    let world = world(Agent::Codex);
    let ask = |question| Reply::tool("request_user_input_async", json!({"questions": [question]}));
    world.set("tidy --off").command("answer", "{when: cat ../items.json, each: true}");
    world.sandbox.write("items.json", r#"[{"for": "a", "text": "Go."}]"#);
    world.mock.script([
        commit("wrong"),
        ask(json!({"title": "Which word?", "options": ["left", "right"]})),
        Reply::tool("send_message_to_user_async", json!({"message": "I am half done."})),
        ask(json!({"title": "And why?"})),
        Reply::text("I will wait."),
    ]);
    world.tick().success();
    let run = world.last_run_has(json!({
        "state": "ok", "result": "question", "question": "Which word?\n- left\n- right\nAnd why?",
        "answer": "I will wait.", "verify": null,
    }));
    assert_eq!(pushed(&world), "");

    // The question stays in the transcript, and must not be found again once it is answered.
    world.sandbox.write("items.json", json!([{"run": run["id"], "text": "Right."}]).to_string());
    world.mock.script([commit("right")]);
    world.advance(DAY).tick().success();
    world.last_run_has(json!({"attempts": 2, "result": "changes", "question": null}));
    assert_eq!(pushed(&world), "Make it right\nMake it wrong\n");
}

/// A script that `exec` runs has no such tool, and its own is for Plan mode only. The model is told
/// so and goes on, as it does after a malformed call.
#[test]
fn a_question_that_codex_refuses_to_ask_does_not_hold_the_run() {
    let world = world(Agent::Codex);
    let exec = |tool: &str| {
        let script = format!(r#"await tools.{tool}({{questions: [{{title: "Which word?"}}]}})"#);
        Reply::Calls(vec![Call::Custom("exec", script)])
    };
    world.mock.script([
        exec("request_user_input_async"),
        exec("message_user__request_user_input"),
        Reply::tool("request_user_input_async", json!({"title": "Which word?"})),
        commit("right"),
    ]);
    world.tick().success();
    let refusals = ["is not a function", "unavailable in Default mode", "failed to parse"];
    world.mock.last().assert_holds(&refusals);
    world.last_run_has(json!({"question": null, "verify": {"outcome": "passed"}}));
}
