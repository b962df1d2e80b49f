//! The settings that make Claude Code run the gate before each tool call.

use crate::base::places::{sibling, var};
use crate::base::{Result, child::quote, show, text::digits};
use serde_json::{Value, json};

/// The reason that the model is given when the gate refuses a call.
pub(crate) const REASON: &str =
    "The fleet is paused, so this tool call did not run. `jsc-ctl resume` lifts the pause.";

/// Returns how many seconds Claude Code waits for the hook. `$JSC_GATE_TIMEOUT` overrides it.
pub(crate) fn timeout() -> u64 {
    var("JSC_GATE_TIMEOUT").and_then(|text| digits(&text)).unwrap_or(600)
}

pub(crate) fn settings(timeout: u64) -> Result<Value> {
    let timeout = timeout.max(2);
    let command = format!("{} gate --timeout {timeout}", quote(&show(&sibling("jsc-ctl")?)));
    let hook = json!({ "type": "command", "command": command, "timeout": timeout });
    Ok(json!({ "hooks": { "PreToolUse": [{ "matcher": "*", "hooks": [hook] }] } }))
}
