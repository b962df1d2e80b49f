//! The settings that make Claude Code run the gate before each tool call.

use jsc_base::places::{sibling, var};
use jsc_base::{Result, child::quote, show, text::digits};
use serde_json::{Value, json};

/// The reason that the model is given when the gate refuses a call.
pub(crate) const REASON: &str =
    "The fleet is paused, so this tool call did not run. `jsc-ctl resume` lifts the pause.";

/// Returns how many seconds Claude Code waits for the hook. `$JSC_GATE_TIMEOUT` overrides it.
pub(crate) fn timeout() -> u64 {
    var("JSC_GATE_TIMEOUT").and_then(|text| digits(&text)).unwrap_or(600)
}

/// Claude Code runs a hook that is a shell command where its commands run. The gate has to reach
/// `$JSC_HOME`, so beside a sandbox it is named as a program with arguments.
pub(crate) fn settings(timeout: u64, is_beside_sandbox: bool) -> Result<Value> {
    let timeout = timeout.max(2);
    let program = show(&sibling("jsc-ctl")?);
    let mut hook = json!({ "type": "command", "command": format!("{} gate --timeout {timeout}", quote(&program)), "timeout": timeout });
    if is_beside_sandbox {
        (hook["command"], hook["args"]) =
            (program.into(), json!(["gate", "--timeout", timeout.to_string()]));
    }
    Ok(json!({ "hooks": { "PreToolUse": [{ "matcher": "*", "hooks": [hook] }] } }))
}
