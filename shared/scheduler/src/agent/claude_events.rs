//! Reads the events that Claude Code prints, one JSON object on each line.

use super::{AgentReport, Assignment, Starts, allow, hook, tool_output};
use crate::store::{RunConfig, UsageWindow};
use jsc_base::{DAY, Environment, Time, child::quote};
use jsc_filters::wire::Agent;
use jsc_sandbox::NOT_STARTED;
use serde_json::Value;

#[derive(Default)]
pub(super) struct Events {
    /// The ids of the shell commands that have no result yet.
    running: Vec<Value>,
    starts: Starts,
}

impl Events {
    /// Takes in one line, and returns what the log is to show of it.
    pub(super) fn observe(
        &mut self,
        assignment: &Assignment<'_>,
        line: &str,
        report: &mut AgentReport,
    ) -> Option<String> {
        let Ok(event) = serde_json::from_str::<Value>(line) else { return Some(line.into()) };
        self.follow_commands(&event);
        match (event["type"].as_str()?, event["subtype"].as_str()) {
            ("system", Some("init")) => Some(init(&event, assignment, report)),
            ("system", Some("api_retry")) => Some(format!("[retrying: {}]", event["error"])),
            ("assistant", _) => {
                report.accepted |= event["is_api_error_message"] != true && !report.must_abort;
                if let Some(last) =
                    event["message"]["content"].as_array().and_then(|blocks| blocks.last())
                {
                    report.has_acted_last = last["type"] == "tool_use";
                }
                blocks(&event, assignment.env)
            }
            ("user", _) => {
                report.gated.extend(gated(&event));
                blocks(&event, assignment.env)
            }
            ("rate_limit_event", _) => {
                let info = &event["rate_limit_info"];
                let windows = usage_windows(&info["unifiedWindows"]);
                if !windows.is_empty() {
                    report.usage = windows;
                }
                if info["isUsingOverage"] == true {
                    report.paid_overage = true;
                    report.paid_until = info["resetsAt"].as_i64().and_then(Time::from_epoch);
                } else if info["status"] == "rejected" {
                    report.reset = info["resetsAt"].as_i64().and_then(Time::from_epoch);
                }
                None
            }
            ("result", _) => {
                result(&event, &assignment.record.config, report);
                None
            }
            _ => None,
        }
    }

    pub(super) fn conclude(&mut self, last_stderr: &str, report: &mut AgentReport) {
        report.conversation_gone |= last_stderr.starts_with("No conversation found");
        self.starts.judge(report);
    }

    /// Follows each shell command to its result. One that was denied has no exit code.
    fn follow_commands(&mut self, event: &Value) {
        let not_started = format!("Exit code {NOT_STARTED}\n");
        for block in event["message"]["content"].as_array().into_iter().flatten() {
            if block["name"] == "Bash" {
                self.running.push(block["id"].clone());
            } else if let Some(at) = self.running.iter().position(|id| block["tool_use_id"] == *id)
            {
                self.running.swap_remove(at);
                let said = block["content"].as_str().unwrap_or_default();
                if block["is_error"] != true || said.starts_with("Exit code ") {
                    // Docker and others have that status too.
                    let complaint = said.strip_prefix(&not_started);
                    self.starts.add(complaint.and_then(|it| it.strip_prefix("jsc: ")));
                }
            }
        }
    }
}

fn init(event: &Value, assignment: &Assignment<'_>, report: &mut AgentReport) -> String {
    report.conversation = event["session_id"].as_str().map(String::from);
    let lists: Vec<_> =
        ["skills", "slash_commands"].iter().filter_map(|key| event[key].as_array()).collect();
    if let Some(skill) = assignment.skill()
        && !lists.is_empty()
        && !lists
            .into_iter()
            .flatten()
            .any(|name| name == skill || *name == format!("{}:{skill}", super::project::PLUGIN))
    {
        report.lacks_skill(Agent::ClaudeCode, skill);
        report.must_abort = true;
    }
    format!(
        "[conversation {}, on {}]",
        report.conversation.as_deref().unwrap_or("?"),
        event["model"].as_str().unwrap_or("?")
    )
}

/// Reads `{"five_hour":{"utilization":0.42,"resetsAt":1798179757},"seven_day":…}`.
fn usage_windows(windows: &Value) -> Vec<UsageWindow> {
    let window = |(name, seconds): (&str, i64)| {
        // Rounding keeps 0.8 from becoming a little less than 80.
        let percent = (windows[name]["utilization"].as_f64()? * 1e4).round() / 100.0;
        Some(UsageWindow {
            seconds,
            // JSON cannot store an infinite figure.
            used_percent: percent.is_finite().then_some(percent)?,
            resets_at: Time::from_epoch(windows[name]["resetsAt"].as_i64()?)?,
        })
    };
    [("five_hour", 5 * 3600), ("seven_day", 7 * DAY)].into_iter().filter_map(window).collect()
}

/// Formats a message's text, tool calls and tool results for the log.
fn blocks(event: &Value, env: &Environment) -> Option<String> {
    let shown = event["message"]["content"].as_array()?.iter().filter_map(|block| {
        match block["type"].as_str()? {
            "text" if event["type"] == "assistant" => block["text"].as_str().map(String::from),
            "tool_use" => Some(format!("> {}", call(&block["name"], &block["input"]))),
            "tool_result" => {
                let content = &block["content"];
                let parts = content.as_array().into_iter().flatten().map(|part| &part["text"]);
                let texts: Vec<_> = parts.chain([content]).filter_map(Value::as_str).collect();
                (!texts.is_empty()).then(|| tool_output(&texts.join("\n"), env))
            }
            _ => None,
        }
    });
    shown.reduce(|a, b| a + "\n" + &b)
}

/// Returns the ids of the calls whose result is the gate's refusal.
fn gated(event: &Value) -> impl Iterator<Item = String> {
    let results = event["message"]["content"].as_array().into_iter().flatten();
    results
        .filter(|result| result["content"].as_str().is_some_and(|said| said.contains(hook::REASON)))
        .filter_map(|result| result["tool_use_id"].as_str().map(String::from))
}

fn call(tool: &Value, input: &Value) -> String {
    let subject = ["command", "file_path", "url", "pattern", "skill"]
        .iter()
        .find_map(|key| input[key].as_str());
    let tool = tool.as_str().unwrap_or("?");
    subject.map_or_else(|| tool.into(), |subject| format!("{tool}: {subject}"))
}

/// Reads a result event. A failed request still has `subtype: success`, so `is_error` decides.
fn result(event: &Value, config: &RunConfig, report: &mut AgentReport) {
    report.total_usd = event["total_cost_usd"].as_f64();
    report.hook_stopped = event["terminal_reason"] == "hook_stopped";
    for denial in event["permission_denials"].as_array().into_iter().flatten() {
        // If the gate ends a subagent's turn, the main turn completes and `hook_stopped` is false.
        if report.hook_stopped || report.gated.iter().any(|id| denial["tool_use_id"] == *id) {
            continue;
        }
        let (tool, input) = (&denial["tool_name"], &denial["tool_input"]);
        let values = allow::advice(tool.as_str().unwrap_or("Bash"), input, config);
        report.deny(
            &call(tool, input),
            values.iter().map(|value| format!("--allow {}", quote(value))),
        );
    }
    if event["is_error"] == true {
        let said =
            [&event["result"], &event["errors"][0], &event["terminal_reason"], &event["subtype"]];
        let said = said.iter().find_map(|said| said.as_str().filter(|said| !said.is_empty()));
        let said = said.unwrap_or("Claude Code reported an error");
        report.limited = event["api_error"] == "usage_limit_reached"
            || (report.reset.is_some() && event["api_error_status"] == 429);
        report.outage = event["api_error"] == "connection_failed"
            || event["api_error_status"].as_u64() >= Some(500);
        report.conversation_gone = said.starts_with("No conversation found");
        report.error.get_or_insert(said.into());
    } else {
        // A run that ends well has taken its work, or its task would start again and again.
        report.accepted |= !report.must_abort && !report.hook_stopped;
        report.answer = event["result"].as_str().map(String::from);
    }
}

#[cfg(test)]
mod tests {
    use super::{super::fixture::report_of, *};

    #[test]
    fn a_denial_names_the_allow_that_would_help() {
        let report = report_of(
            Agent::ClaudeCode,
            &[r#"{"type":"result","is_error":false,"permission_denials":[
            {"tool_name":"Bash","tool_input":{"command":"git add . && gh issue comment 7 -b hi"}},
            {"tool_name":"WebFetch","tool_input":{"url":"u"}}]}"#],
        );
        assert_eq!(report.remedies, ["--allow 'gh issue comment'", "--allow WebFetch"]);
        assert_eq!(report.error, None);
    }

    #[test]
    fn a_result_with_no_message_before_it_still_counts_as_an_answer() {
        let events = [r#"{"type":"result","is_error":false,"result":"Done."}"#];
        assert!(report_of(Agent::ClaudeCode, &events).accepted);
    }

    #[test]
    fn an_error_message_is_no_answer() {
        let report = report_of(
            Agent::ClaudeCode,
            &[
                r#"{"type":"rate_limit_event","rate_limit_info":{"status":"rejected","resetsAt":1798179759}}"#,
                r#"{"type":"assistant","is_api_error_message":true,"message":{"content":[]}}"#,
                r#"{"type":"result","subtype":"success","is_error":true,"api_error_status":429,"result":"limit"}"#,
            ],
        );
        assert!(report.limited && !report.accepted);
        assert_eq!(report.reset, Time::from_epoch(1_798_179_759));
    }

    #[test]
    fn an_unknown_skill_aborts_the_run() {
        assert!(
            report_of(
                Agent::ClaudeCode,
                &[r#"{"type":"system","subtype":"init","skills":["other"]}"#]
            )
            .must_abort
        );
        assert!(
            !report_of(
                Agent::ClaudeCode,
                &[r#"{"type":"system","subtype":"init","skills":["tidy"]}"#]
            )
            .must_abort
        );
    }
}
