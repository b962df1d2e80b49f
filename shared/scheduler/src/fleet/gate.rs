//! The PreToolUse hook that holds tool calls during a pause.

use crate::agent::hook::{self, REASON};
use crate::store::{Fleet, GateRecords};
use jsc_base::places::{sibling, var};
use jsc_base::{Document, Exit, Input, Limit, Result, Time, child};
use serde_json::{Value, json};
use std::time::Duration;

const SKILL: &str = "jsc";

/// Prints the hook's settings, for a person's own sessions.
pub fn print_hook(timeout: Option<u64>) -> Result<Exit> {
    Document::of(&hook::settings(timeout.unwrap_or_else(hook::timeout), false)?)?
        .print()
        .map(|()| Exit::DONE)
}

/// Lets a tool call through, or holds it during a pause. Errors during a pause are ignored and the
/// call is still held, because Claude Code runs the tool if its hook fails or times out.
pub fn gate(timeout: Option<u64>) -> Result<Exit> {
    let fleet = Fleet::here()?;
    let pause = || {
        if !fleet.may_be_paused() {
            return None;
        }
        let state = fleet.pause_state(Time::now().unwrap_or(jiff::Timestamp::now().into()));
        state.pause.is_some().then_some(state)
    };
    let Some(pause_state) = pause() else { return Ok(Exit::DONE) };
    let bytes = Input::Stdin.unattended()?.read(Limit::mib(64)).unwrap_or_default();
    let call: Value = serde_json::from_slice(&bytes).unwrap_or_default();
    let holds = match var("JSC_RUN") {
        Some(run) => GateRecords::of_run(&fleet, &run),
        None if is_control(&call) => return Ok(Exit::DONE),
        None => GateRecords::of_session(&fleet, call["session_id"].as_str().unwrap_or("unknown")),
    };
    // After a turn has been ended, its remaining calls still arrive one by one. They are refused at
    // once, so that each does not wait for the whole timeout.
    if holds.turn_ended().as_ref() != Some(&pause_state.id) {
        let _holding = holds.hold();
        let timeout = Duration::from_secs(timeout.unwrap_or_else(hook::timeout));
        let margin = (timeout / 2).min(Duration::from_secs(30));
        if child::until(timeout - margin, || pause().is_none()) {
            return Ok(Exit::DONE);
        }
        let _ = holds.note_turn_ended(&pause_state.id);
    }
    // Without the denial, `continue: false` would end the turn only after the tool had run.
    let deny = json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": REASON });
    Document::of(&json!({ "continue": false, "stopReason": REASON, "hookSpecificOutput": deny }))?
        .print()
        .map(|()| Exit::DONE)
}

/// Whether a call invokes jsc's skill, or is one plain call of `jsc-ctl`, `jsc-status` or the list of
/// `jsc-review`. These pass the gate so that the session that began a pause can end it.
fn is_control(call: &Value) -> bool {
    let input = &call["tool_input"];
    match call["tool_name"].as_str() {
        Some("Skill") => input["skill"] == SKILL,
        Some("Bash") => input["command"].as_str().is_some_and(|line| {
            let plain = line.chars().all(|c| c.is_alphanumeric() || " \t-_:./=+,'\"".contains(c));
            let words = shlex::split(line).unwrap_or_default();
            let calls = |tool: &str| {
                words.first().is_some_and(|program| {
                    program == tool
                        || sibling(tool).is_ok_and(|path| path.as_os_str() == &**program)
                })
            };
            let only_lists = (calls("jsc-review") || calls("jsc-queue"))
                && words[1..].iter().all(|word| word == "--all");
            plain && (calls("jsc-ctl") || calls("jsc-status") || only_lists)
        }),
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_plain_call_of_ours_passes() {
        let passes = |line: &str| {
            is_control(&json!({ "tool_name": "Bash", "tool_input": { "command": line } }))
        };
        for line in [
            "jsc-ctl resume",
            "jsc-queue --all",
            " jsc-status --fleet --line",
            "jsc-ctl resume-at '2026-12-25 09:00'",
        ] {
            assert!(passes(line), "{line}");
        }
        for line in [
            "jsc-ctl resume; rm x",
            "jsc-ctl $(rm x)",
            "jsc-status >x",
            "jsc-ctl\nrm x",
            "./jsc-ctl",
            "jsc-ctlx",
            "jsc-queue Work",
            "A=1 jsc-ctl",
            "",
        ] {
            assert!(!passes(line), "{line}");
        }
    }
}
