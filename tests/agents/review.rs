//! `jsc-review reply` and `open` continue a real agent's conversation.

use crate::harness::{Agent, Reply, Terminal, World, body};
use crate::support::{Checks, HOUR, Value, json};

with_each_agent!(
    a_reply_continues_the_conversation_and_is_verified,
    a_reply_to_a_forgotten_conversation_is_told_the_task_and_the_question,
    open_hands_the_conversation_and_the_checkout_to_a_person,
);

const QUESTION: &str = "QUESTION: Which word is right?";
const UNATTENDED: &str = "nobody is watching";

fn commit(word: &str) -> Reply {
    Reply::shell(&format!("echo {word} > code && git add code && git commit -m 'Make it {word}'"))
}

/// A verified run that has made one commit and asked a question.
fn asked(agent: Agent) -> (World, Value) {
    let world = World::new(agent);
    world.onboard().command("tidy", "{every: 1d}");
    world.set("--setup 'echo ready > prepared' --verify 'grep right code' --publish branch");
    world.mock.script([commit("open"), Reply::text(QUESTION)]);
    world.tick().success();
    let run = world.last_run_has(json!({"result": "question", "review": "open"}));
    world.advance(HOUR);
    (world, run)
}

fn a_reply_continues_the_conversation_and_is_verified(agent: Agent) {
    let (world, run) = asked(agent);
    world.mock.script([commit("wrong"), Reply::text("I misheard.")]);
    world.mock.script([commit("right"), Reply::text("Now it is right.")]);
    world.sh("jsc-review reply 1 --wait 'Take the second word.'").success();
    world.last_run_has(json!({
        "id": run["id"], "conversation": run["conversation"], "branch": run["branch"],
        "state": "ok", "attempts": 2, "denied": [], "result": "changes", "question": null,
        "answer": "Now it is right.", "changes": {"commits": 3}, "review": "open",
        "verify": {"outcome": "passed", "rounds": 2},
    }));
    let last = world.mock.last();
    last.assert_holds(&[&body("tidy"), QUESTION, "Take the second word.", "I misheard."]);
    let pushed = format!("git -C ../remote.git show {}:code", run["branch"]);
    world.sh(&pushed).success().stdout("right\n");
    world.sh("jsc-review merge 1 && cat code").success().prints(&["merged run 1", "right"]);
}

fn a_reply_to_a_forgotten_conversation_is_told_the_task_and_the_question(agent: Agent) {
    let (world, run) = asked(agent);
    world.forget_conversations().mock.script([commit("right")]);
    world.sh("jsc-review reply 1 --wait 'Take the second word.'").success();
    let after = world.last_run_has(json!({
        "state": "ok", "changes": {"commits": 2}, "verify": {"outcome": "passed"},
    }));
    assert_ne!(after["conversation"], run["conversation"]);
    world.mock.last().assert_holds(&[&body("tidy"), QUESTION, "Take the second word."]);
}

fn open_hands_the_conversation_and_the_checkout_to_a_person(agent: Agent) {
    let (world, run) = asked(agent);
    assert!(world.mock.last().holds(UNATTENDED));
    // An interactive Codex takes no key from the environment.
    world.sh(agent.either(":", "echo dummy-credential | codex login --with-api-key")).success();

    let folder = world.sh("echo $JSC_HOME/projects/*").text();
    world.onboard_in(&format!("{}/open/{}", folder.trim(), run["id"].as_str().unwrap()));
    let terminal = Terminal::start(&world, "jsc-review open 1");
    if agent == Agent::Codex {
        // It is told not to trust the checkout, whose settings an agent may have written.
        terminal.confirm("Open restricted");
    }
    terminal.wait_for("Which word is right?");

    let look = "cat code; git branch --show-current";
    world.mock.script([Reply::shell(look), Reply::text("I am in the checkout.")]);
    terminal.enter("Where are you?").wait_for("I am in the checkout.");
    let last = world.mock.last();
    let seen = format!("open\n{}", run["branch"].as_str().unwrap());
    last.assert_holds(&[&body("tidy"), QUESTION, "Where are you?", &seen]);
    match agent {
        Agent::Claude => assert!(!last.holds(UNATTENDED)),
        // Its history cannot be changed, so the rules there say when they end.
        Agent::Codex => {
            assert_eq!(last.0.to_string().matches(UNATTENDED).count(), 1);
            last.assert_holds(&["apply to this turn only", "# Escalation Requests"]);
        }
    }
    world.sh("jsc-review reply 1 Hello.").code(1).says(&["open in another terminal"]);

    terminal.enter("/exit").wait_for("[exit 0]");
    world.last_run_has(json!({"attempts": 1, "review": "open"}));
    assert_eq!(world.checkouts(), "");

    // The conversation goes on unattended, with what the person has said in it.
    world.mock.script([commit("right")]);
    world.sh("jsc-review reply 1 --wait 'Finish it.'").success();
    world.last_run_has(json!({"conversation": run["conversation"], "verify": {"exit": 0}}));
    world.mock.last().assert_holds(&["Where are you?", "Finish it.", UNATTENDED]);
}
