//! Claude Code, in print mode.

use super::{
    Adapter, AgentReport, Assignment, Invocation, Login, Starts, allow, hook, tool_output,
};
use crate::store::{Permissions, RunConfig, UsageWindow};
use jsc_base::Environment;
use jsc_base::{DAY, Limit, Time, child::quote, digest::random_uuid, read_regular, text};
use jsc_filters::wire::Agent;
use jsc_sandbox::NOT_STARTED;
use serde_json::{Value, json};

/// The built-in tools that a run is offered. Others would move the work off the run's branch, keep a
/// finished run alive, reach other sessions, or start work that outlives the run and its budget.
const TOOLS: &str = "Bash,Read,Edit,Write,NotebookEdit,Glob,Grep,LSP,WebFetch,WebSearch,Skill,Agent,\
    ToolSearch,TodoWrite,TaskCreate,TaskGet,TaskList,TaskUpdate,ListMcpResourcesTool,ReadMcpResourceTool";
/// Claude Code refuses to bypass permissions for root, so root's runs are allowed these tools.
const EVERY_TOOL: &str = "Bash,Edit,Write,Read,WebFetch,WebSearch,NotebookEdit,Skill";
const REVIEWERS_TOOLS: &str = "Bash,Read,Glob,Grep";
const WEB_TOOLS: [&str; 2] = ["WebFetch", "WebSearch"];

#[derive(Default)]
pub(super) struct Claude {
    /// The ids of the shell commands that have no result yet.
    running: Vec<Value>,
    starts: Starts,
}

impl Claude {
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

impl Adapter for Claude {
    fn login(&self) -> Option<Login> {
        Some(Login {
            question: ["auth", "status"],
            command: "claude auth login",
            key: "ANTHROPIC_API_KEY",
        })
    }

    fn oldest_version(&self) -> Option<&'static str> {
        Some("2.1.358")
    }

    fn has_gate(&self) -> bool {
        true
    }

    /// With the snapshot on, the first system prompt would go on saying that nobody is watching.
    /// The settings in the checkout are the agent's own writing.
    fn interactive(&self, conversation: &str, _: &str) -> Option<Vec<String>> {
        let resume = ["claude", "--resume", conversation, "--system-prompt-snapshot", "off"];
        let sources = ["--setting-sources", "user", "--strict-mcp-config"];
        Some(resume.into_iter().chain(sources).map(String::from).collect())
    }

    fn invocation(&mut self, assignment: &Assignment<'_>) -> jsc_base::Result<Invocation> {
        let config = &assignment.record.config;
        let mut args: Vec<String> =
            ["-p", "--output-format", "stream-json", "--verbose"].map(Into::into).into();
        args.extend(match assignment.resume {
            // The user may have given jsc another login since the conversation began.
            Some(id) => vec!["--resume".into(), id.into(), "--allow-account-switch".into()],
            None => vec!["--session-id".into(), random_uuid()],
        });
        args.extend(config.model.iter().flat_map(|model| ["--model".into(), model.clone()]));
        args.extend(config.effort.iter().flat_map(|effort| ["--effort".into(), effort.clone()]));
        // The limit counts for this call alone, so what is left of the run's is passed.
        args.extend(
            assignment
                .record
                .usd_left()
                .into_iter()
                .flat_map(|usd| ["--max-budget-usd".into(), usd.to_string()]),
        );
        args.extend(permissions(config));
        args.push(format!(
            "--tools={}",
            if assignment.is_review { REVIEWERS_TOOLS } else { TOOLS }
        ));
        if assignment.is_review {
            args.push("--no-session-persistence".into());
            // The settings in the checkout are the author's. In the sandbox, no call reads them.
            if assignment.sandbox.is_none() {
                args.extend(["--setting-sources", "user", "--strict-mcp-config"].map(Into::into));
            }
        }
        args.extend([
            "--append-system-prompt".into(),
            assignment.briefing.text().replace('\0', ""),
        ]);

        // A resumed conversation keeps its first system prompt, so what may be new goes in the message.
        let news = if assignment.resume.is_some() { &*assignment.briefing.data } else { "" };
        let data = [&*assignment.prompt.data, news].join("\n\n");
        // In the sandbox, the project's skills come as those of a plugin.
        let skill = assignment.skill().and(assignment.sandbox).map(|_| {
            format!("/{}:{}", super::project::PLUGIN, &assignment.prompt.instructions[1..])
        });
        let stdin = match (
            skill.as_deref().unwrap_or(&assignment.prompt.instructions),
            data.trim_matches('\n'),
        ) {
            (own, "") => own.into(),
            // Only a message's last block is searched for `/skill` and `@file`; those before it
            // reach the model as they are.
            (own, foreign) => {
                args.extend(["--input-format".into(), "stream-json".into()]);
                let own = if own.is_empty() { "Do what the text above asks." } else { own };
                let content = [foreign, own].map(|text| json!({ "type": "text", "text": text }));
                format!(
                    "{}\n",
                    json!({ "type": "user", "message": { "role": "user", "content": content } })
                )
            }
        };
        let mut call = Invocation {
            args: args.into_iter().map(Into::into).collect(),
            // A background command would keep a finished run alive too.
            variables: vec![("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1".into())],
            stdin,
            ..Invocation::default()
        };
        if assignment.is_review {
            call.variables.push(("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1".into()));
        }
        let mut settings = settings(assignment);
        assignment.sandbox.iter().try_for_each(|it| {
            super::claude_sandbox::confine(assignment, it, &mut call, &mut settings)
        })?;
        call.args.extend(["--settings".into(), settings.to_string().into()]);
        Ok(call)
    }

    fn observe(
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

    fn conclude(&mut self, _: &Assignment<'_>, last_stderr: &str, report: &mut AgentReport) {
        report.conversation_gone |= last_stderr.starts_with("No conversation found");
        self.starts.judge(report);
    }
}

fn permissions(config: &RunConfig) -> Vec<String> {
    let full = config.permissions == Permissions::Full;
    if full && !rustix::process::geteuid().is_root() {
        return vec!["--permission-mode".into(), "bypassPermissions".into()];
    }
    let commands =
        allow::publish_commands(config.agent_publish()).map(|command| format!("Bash({command} *)"));
    let tools = config.allow.iter().filter(|value| allow::names_tools(value)).cloned();
    let rules = commands
        .chain(tools)
        .chain(full.then(|| EVERY_TOOL.into()))
        .map(|rule| format!("--allowedTools={rule}"));
    ["--permission-mode".into(), "acceptEdits".into()].into_iter().chain(rules).collect()
}

fn settings(assignment: &Assignment<'_>) -> Value {
    let mut settings =
        hook::settings(hook::timeout(), assignment.sandbox.is_some()).unwrap_or_else(|_| json!({}));
    // Otherwise a user's own setting could silently switch the gate off.
    settings["disableAllHooks"] = false.into();
    // These rules go here because `--allowedTools` would split a line that holds parentheses.
    let allowed = assignment.record.config.allow.iter();
    let lines = allowed.filter(|value| !(allow::names_tools(value) && value.contains('(')));
    settings["permissions"]["allow"] = lines
        .chain(&assignment.record.config.verify)
        .flat_map(|line| allow::shell_rules(line))
        .collect();
    // The CLI approves some hosts by itself, and the user's settings may too. With nobody to ask,
    // these rules outrank both, and the calls are still reported as denied.
    settings["permissions"]["ask"] =
        WEB_TOOLS.into_iter().filter(|tool| assignment.refuses_web_tool(tool)).collect();
    // A skill's own `model:` overrides `--model`, unless no other model is available.
    let skill = assignment.record.skill.as_ref();
    let file =
        skill.map(|skill| assignment.record.folder().join(Agent::ClaudeCode.skill_file(skill)));
    let skill = file.and_then(|file| read_regular(&file, Limit::mib(1)).ok()).unwrap_or_default();
    if let Some(model) = &assignment.record.config.model
        && text::decode(&skill).text.contains("\nmodel:")
    {
        settings["availableModels"] = json!([model]);
    }
    settings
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
