//! How Claude Code is called, in print mode.

use super::claude_events::Events;
use super::{Adapter, AgentReport, Assignment, Invocation, Login, allow, hook};
use crate::store::{Permissions, RunConfig};
use jsc_base::{Limit, digest::random_uuid, read_regular, text};
use jsc_filters::wire::Agent;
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
    events: Events,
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
        self.events.observe(assignment, line, report)
    }

    fn conclude(&mut self, _: &Assignment<'_>, last_stderr: &str, report: &mut AgentReport) {
        self.events.conclude(last_stderr, report);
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
