//! The hook, called as Claude Code calls it.

use super::{await_states, ctl, states};
use crate::support::{Checks, HOUR, Project, Sandbox, Value, json};
use assert_cmd::assert::Assert;

/// With no time to wait in, a paused gate answers at once.
const GATE: &str = "jsc-ctl gate --timeout 0";

fn paused() -> Sandbox {
    let sandbox = Sandbox::new();
    ctl(&sandbox, "pause", 0);
    sandbox
}

fn bash(command: &str) -> Value {
    json!({"session_id": "mine", "tool_name": "Bash", "tool_input": {"command": command}})
}

/// The tool must be denied and the turn ended, by exit 0: a hook that fails has said yes.
#[track_caller]
fn refuses(gate: Assert) {
    let deny = json!({"hookEventName": "PreToolUse", "permissionDecision": "deny"});
    gate.success().json_has(json!({"continue": false, "hookSpecificOutput": deny}));
}

#[test]
fn unpaused_it_prints_and_writes_nothing() {
    let sandbox = Sandbox::new();
    let before = sandbox.snapshot();
    sandbox.feed("jsc-ctl gate", "no JSON").success().silent();
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn parallel_calls_all_wait_and_each_goes_ahead_once_after_resume() {
    let sandbox = paused();
    sandbox
        .script("claude", r#"echo '[{"sessionId":"mine"}]'"#)
        .write("call", bash("ls").to_string());
    let calls = "for n in 1 2 3; do { jsc-ctl gate <call && echo $n >>ran; } & done; wait";
    let gates = sandbox.shell(calls).spawn().unwrap();
    await_states(&sandbox, &["paused"]);
    assert_eq!(ctl(&sandbox, "pause", 0), ["paused"]);
    assert_eq!(sandbox.read("ran"), "");
    assert_eq!(ctl(&sandbox, "resume", 0), ["resumed"]);
    Assert::new(gates.wait_with_output().unwrap()).success().silent();
    assert_eq!(sandbox.read("ran").lines().count(), 3);
    assert_eq!(states(&sandbox, ""), ["live"]);
}

#[test]
fn it_ends_the_turn_before_the_hook_times_out_and_the_turns_other_calls_do_not_wait_anew() {
    let sandbox = paused();
    refuses(sandbox.feed("jsc-ctl gate --timeout 2", bash("ls").to_string()));
    refuses(sandbox.feed("jsc-ctl gate --timeout 600", bash("pwd").to_string()));
}

#[test]
fn the_record_of_an_earlier_pause_confirms_no_later_one() {
    let sandbox = paused();
    sandbox.script("claude", r#"echo '[{"sessionId":"mine"}]'"#);
    refuses(sandbox.feed(GATE, bash("ls").to_string()));
    assert_eq!(ctl(&sandbox, "pause", 0), ["paused"]);
    sandbox.sh("jsc-ctl resume").success().prints(&["resumed", "tell it to go on"]);
    assert_eq!(ctl(&sandbox, "pause", 4), ["unreachable"]);
}

#[test]
fn a_person_can_still_resume_and_a_run_cannot() {
    let sandbox = paused();
    let skill = |name| json!({"tool_name": "Skill", "tool_input": {"skill": name}});
    for call in [bash("jsc-ctl resume"), bash("jsc-status --fleet --line"), skill("jsc")] {
        sandbox.feed(GATE, call.to_string()).success().silent();
        refuses(sandbox.feed(&format!("JSC_RUN=1-a {GATE}"), call.to_string()));
    }
    for call in [bash("jsc-status && make"), bash("jsc-status >x"), bash("jsc-tick"), skill("tidy")]
    {
        refuses(sandbox.feed(GATE, call.to_string()));
    }
}

#[test]
fn a_call_that_makes_no_sense_is_held_like_any_other() {
    let sandbox = paused();
    let named = |id: &str| json!({"session_id": id}).to_string();
    for call in
        ["".into(), "[".into(), "7".into(), named(""), named("../x"), named(&"x".repeat(999))]
    {
        refuses(sandbox.feed(GATE, call));
    }
    refuses(sandbox.sh(&format!("JSC_NOW=soon {GATE}")));
    assert!(!sandbox.path("jsc/fleet/x").exists());
}

#[test]
fn a_gate_that_cannot_keep_its_record_still_holds() {
    let sandbox = paused();
    refuses(sandbox.write("jsc/fleet/held-sessions", "in the way").sh(GATE));
}

#[test]
fn a_damaged_pause_holds_until_resume() {
    let sandbox = paused();
    refuses(sandbox.write("jsc/fleet/pause.json", "{").sh(GATE));
    ctl(&sandbox, "resume", 0);
    sandbox.sh(GATE).success().silent();
}

#[test]
fn a_wait_holds_until_its_time_with_no_tick_needed() {
    let mut project = Project::new();
    ctl(&project, "resume-at 1h", 0);
    refuses(project.at(HOUR - 1).sh(GATE));
    project.at(HOUR).sh(GATE).success().silent();
}

#[test]
fn the_printed_hook_is_the_gate_and_needs_no_path() {
    let sandbox = paused();
    let settings = sandbox.sh("jsc-ctl hook --timeout 2").success();
    let hook = json!({"matcher": "*", "hooks": [{"type": "command", "timeout": 2}]});
    let settings = settings.json_has(json!({"hooks": {"PreToolUse": [hook]}})).json();
    let line = settings["hooks"]["PreToolUse"][0]["hooks"][0]["command"].as_str().unwrap();
    refuses(sandbox.sh(&format!("PATH= {line}")));
}
