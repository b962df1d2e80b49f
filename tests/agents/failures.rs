//! Runs that go wrong are recorded for what they are, whatever the agent's exit status.

use crate::harness::{Agent, Reply, World, provide};
use crate::support::{Checks, DAY, Value, json, wait_until};

with_each_agent!(
    logged_out,
    a_refused_key,
    an_unknown_skill,
    a_denied_tool_and_the_setting_that_allows_it,
    a_time_out_leaves_no_process,
);

#[track_caller]
fn assert_says(run: &Value, words: &str) {
    let message = run["message"].as_str().unwrap_or_default();
    assert!(message.contains(words), "no {words:?} in {run:#}");
}

fn logged_out(agent: Agent) {
    let world = World::new(agent);
    world.any_command("answer", "{when: cat ../items.json, each: true}").log_out();
    world.sandbox.write("items.json", r#"[{"for": "issue-7", "text": "It crashes."}]"#);
    world.tick().code(1);
    let run = world.last_run_has(json!({"state": "failed", "for": "issue-7"}));
    assert_says(&run, agent.either("Not logged in", "401"));
    assert!(world.mock.requests().is_empty());

    // No agent took the item, so it is not used up.
    world.subscribe().advance(DAY).tick().success();
    world.last_run_has(json!({"state": "ok", "for": "issue-7"}));
    world.mock.last().assert_holds(&["It crashes."]);
}

fn a_refused_key(agent: Agent) {
    let world = World::new(agent);
    world.mock.script(vec![Reply::Unauthorized; 20]);
    world.any_command("tidy", "{every: 1d}").tick().code(1);
    assert_says(&world.last_run_has(json!({"state": "failed"})), "401");
}

fn an_unknown_skill(agent: Agent) {
    let world = World::new(agent);
    let switch_off = agent.either(
        r#"mkdir -p ~/.claude && echo '{"skillOverrides": {"tidy": "off"}}' > ~/.claude/settings.json"#,
        r#"printf '[[skills.config]]\nname = "tidy"\nenabled = false\n' >> ~/.codex/config.toml"#,
    );
    world.sh(switch_off).success();
    // In the sandbox, Claude Code has the skill from a plugin, to which that setting does not apply.
    world.command("tidy", "{every: 1d}").set(agent.either("--sandbox off", "--sandbox on"));
    world.tick().code(1);
    assert_says(&world.last_run_has(json!({"state": "failed"})), "unknown skill");
}

fn a_denied_tool_and_the_setting_that_allows_it(agent: Agent) {
    let world = World::new(agent);
    let line = "git config --global tidy.done yes";
    let remedy = agent.either("tidy --allow 'git config'", "tidy --permissions full");
    world.mock.script([Reply::shell(line)]);
    world.command("tidy", "{every: 1d}").set("--sandbox off").tick().success();
    let denied = agent.either(format!("Bash: {line}"), line.into());
    let run = world.last_run_has(json!({"state": "ok", "denied": [denied]}));
    assert_says(&run, &format!("`jsc-set {remedy}`"));
    world.sh("git config tidy.done").code(1);

    world.mock.script([Reply::shell(line)]);
    world.set(remedy).advance(DAY).tick().success();
    world.last_run_has(json!({"state": "ok", "denied": [], "message": null}));
    world.sh("git config tidy.done").success().stdout("yes\n");
}

/// Claude Code grants full permissions in one way to root, and in another to everyone else.
#[test]
fn claude_writes_outside_its_checkout_only_when_let() {
    let world = World::new(Agent::Claude);
    provide(&world.sandbox, &["unshare"]);
    let write = |user: &str| {
        let input = json!({"file_path": world.sandbox.path("note"), "content": "written"});
        world.mock.script([Reply::tool("Write", input)]);
        world.advance(DAY).sh(&format!("{user} jsc-tick --wait")).success();
        world.sh("cat ../note && rm ../note").text()
    };
    world.command("tidy", "{every: 1d}").set("--sandbox off");
    assert_eq!(write(""), "");
    assert_says(&world.last_run_has(json!({"state": "ok"})), "--allow Write");
    for (settings, user) in [
        ("--allow Write", ""),
        ("--allow default --permissions full", ""),
        ("--permissions full", "unshare --map-user=1000 --map-group=1000"),
    ] {
        world.set(&format!("tidy {settings}"));
        assert_eq!(write(user), "written", "{settings}\n{}", world.log());
        world.last_run_has(json!({"state": "ok", "denied": []}));
    }
}

fn a_time_out_leaves_no_process(agent: Agent) {
    let world = World::new(agent);
    let is_tool = |line: &String| line.starts_with("tail -f");
    world.mock.script([Reply::shell("tail -f /dev/null"), Reply::Hang]);
    world.command("tidy", "{every: 1d}").set("tidy --max-runtime 30s --permissions full");
    world.sh("jsc-tick").success();
    wait_until("the tool runs", || world.processes().iter().any(is_tool));
    world.last_run_has(json!({"state": "running"}));
    world.wait_until_quiet();
    assert_says(&world.last_run_has(json!({"state": "timed-out"})), "--max-runtime");
    world.sh("jsc-runs --log last").prints(&["tail -f /dev/null"]);
}
