//! The settings that put the gate before a Claude session's tool calls.

use crate::base::child::quote;
use crate::base::exit::Result;
use crate::base::places::{show, sibling, var};
use crate::base::text::digits;
use serde_json::{Value, json};

/// What the model is told of a call that the gate refused.
pub(crate) const REASON: &str =
    "The fleet is paused, so this tool call did not run. `jsc-ctl resume` lifts the pause.";

/// Claude Code's patience with the hook, in seconds, unless `$JSC_GATE_TIMEOUT` says otherwise.
pub(crate) fn timeout() -> u64 {
    var("JSC_GATE_TIMEOUT").and_then(|text| digits(&text)).unwrap_or(600)
}

pub(crate) fn settings(timeout: u64) -> Result<Value> {
    let timeout = timeout.max(2);
    let command = format!("{} gate --timeout {timeout}", quote(&show(&sibling("jsc-ctl")?)));
    let hook = json!({ "type": "command", "command": command, "timeout": timeout });
    Ok(json!({ "hooks": { "PreToolUse": [{ "matcher": "*", "hooks": [hook] }] } }))
}
