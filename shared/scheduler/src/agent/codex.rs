//! Codex, through `codex exec`.

use super::codex_profile::Profile;
use super::codex_sandbox::{confine, distrust, network_launcher};
use super::codex_skills::Changed;
use super::{
    Adapter, AgentReport, Assignment, Invocation, Login, project, rollout::Rollout, tool_output,
};
use crate::store::Permissions;
use jsc_base::Environment;
use jsc_base::{Error, Result, show};
use jsc_filters::wire::Agent;
use jsc_sandbox::{Reach, canary};
use serde_json::Value;
use std::ffi::OsString;

const OWN_SERVERS: &str = "A process that you put in the background ends with its command, so keep a server running as an open session.";
const ONE_TURN: &str = "These rules apply to this turn only. A later message without them comes from a person who is there.";

#[derive(Default)]
pub(super) struct Codex {
    /// How long the conversation's rollout was before this attempt.
    known_length: u64,
    /// The profile of Codex's own sandbox, if it uses that.
    profile: Option<Profile>,
    /// The prompt holds the text of the job's skill, so Codex need not load it.
    has_skill: bool,
}

impl Adapter for Codex {
    fn login(&self) -> Option<Login> {
        Some(Login { question: ["login", "status"], command: "codex login", key: "CODEX_API_KEY" })
    }

    fn oldest_version(&self) -> Option<&'static str> {
        Some("0.177.3")
    }

    fn interactive(&self, conversation: &str, folder: &str) -> Option<Vec<String>> {
        // Its daemon would hold the conversation after the person has left, and fail a reply.
        let resume = ["codex", "resume", "--no-daemon", "-C", folder, conversation];
        // It would look for the run's permission profile, which existed for that call alone, and
        // would go on never asking for an approval.
        let permissions = ["--sandbox", "workspace-write", "--ask-for-approval", "on-request"];
        let distrust = distrust(folder).into_iter().flat_map(|setting| ["-c".into(), setting]);
        Some(resume.into_iter().chain(permissions).map(String::from).chain(distrust).collect())
    }

    fn prove_sandbox(&self, env: &Environment, reach: Option<Reach>) -> Result<()> {
        canary::prove(env, reach, |sandbox, folder| {
            let mut profile = Profile::default();
            profile.close(&sandbox.policy()?, super::installation("codex", env));
            let ([rules, _], program) =
                (profile.settings(), env.find("codex").map_err(Error::input)?);
            let mut words = network_launcher(sandbox)?;
            words.push(show(&program));
            words.extend(
                ["sandbox", "-c", &rules, "-P", "jsc", "-C", &show(folder), "--"].map(String::from),
            );
            Ok(words)
        })
    }

    fn invocation(&mut self, assignment: &Assignment<'_>) -> Result<Invocation> {
        let (config, folder) = (&assignment.record.config, assignment.record.folder());
        // The folder and the model are passed on a resume too. Otherwise Codex would use the first
        // attempt's folder and its default model.
        let mut args: Vec<OsString> =
            vec!["exec".into(), "--json".into(), "-C".into(), folder.into()];
        let mut add = |words: &[&str]| args.extend(words.iter().map(Into::into));
        add(&[
            "-c",
            "approval_policy=\"never\"",
            "--disable",
            "unbounded_connection_retries",
            "--skip-git-repo-check",
        ]);
        let (mut launcher, mut settings, mut instructions) =
            (Vec::new(), Vec::new(), String::new());
        if config.permissions == Permissions::Full
            || (assignment.is_whole && assignment.sandbox.is_some())
        {
            add(&["-s", "danger-full-access"]);
        } else {
            self.profile = Some(Profile::prepare(assignment)?);
        }
        if assignment.refuses_web_tool("WebSearch") {
            add(&["-c", r#"web_search="disabled""#]);
        }
        if let Some(sandbox) = assignment.sandbox {
            // A command that one of the user's rules allows would run outside Codex's sandbox.
            add(&["--ignore-rules"]);
            launcher = confine(assignment, sandbox, self.profile.as_mut(), &mut settings)?;
            if self.profile.is_some() {
                instructions += &format!("\n\n{OWN_SERVERS}");
            }
            let changed = Changed::find(folder, sandbox)?;
            let skill = assignment.skill().and_then(|name| changed.text_of(name));
            self.has_skill = skill.is_some();
            settings.extend(changed.setting());
            instructions.extend(
                skill.map(|it| format!("\n\nThis is that skill:\n{}", escape_skill_names(&it))),
            );
            instructions.extend(changed.directions());
            let base = project::text_of(&project::folder(sandbox).join("base/AGENTS.md"))
                .filter(|_| assignment.resume.is_none());
            instructions.extend(base.map(|it| {
                format!(
                    "\n\nThese are the project's instructions, from its AGENTS.md:\n{}",
                    escape_skill_names(&it)
                )
            }));
        } else if assignment.is_review {
            settings.extend(distrust(&show(folder)));
        }
        self.profile
            .iter()
            .flat_map(Profile::settings)
            .chain(settings)
            .for_each(|setting| add(&["-c", &setting]));
        if let Some(effort) = &config.effort {
            add(&["-c", &format!("model_reasoning_effort={}", Value::from(&**effort))]);
        }
        if let Some(model) = &config.model {
            add(&["-m", model]);
        }
        args.extend(assignment.resume.iter().flat_map(|id| ["resume".into(), id.into()]));
        args.push("-".into());
        let rollout = assignment.resume.and_then(|id| Rollout::find(assignment.env, id));
        self.known_length = rollout.map_or(0, |rollout| rollout.length());
        let (own, foreign) = (&assignment.prompt.instructions, &assignment.prompt.data);
        let own = if assignment.skill().is_some() { own.replacen('/', "$", 1) } else { own.into() };
        let data = [&*assignment.briefing.data, foreign].join("\n\n");
        // Codex keeps these rules in its history, where a person who opens the conversation would meet them.
        let stdin = format!(
            "{own}{instructions}\n\n{}\n{ONE_TURN}\n\n{}",
            assignment.briefing.instructions,
            escape_skill_names(data.trim_start())
        );
        Ok(Invocation { args, launcher, stdin: stdin.trim_end().into(), ..Invocation::default() })
    }

    fn observe(
        &mut self,
        assignment: &Assignment<'_>,
        line: &str,
        report: &mut AgentReport,
    ) -> Option<String> {
        let Ok(event) = serde_json::from_str::<Value>(line) else { return Some(line.into()) };
        let item = &event["item"];
        let kind = event["type"].as_str()?;
        report.accepted |=
            kind == "turn.completed" || item["type"].as_str().is_some_and(|kind| kind != "error");
        match item["type"].as_str() {
            None | Some("error" | "reasoning" | "todo_list") => {}
            Some(item) => report.has_acted_last = item != "agent_message",
        }
        match (kind, item["type"].as_str()) {
            ("thread.started", _) => {
                report.conversation = event["thread_id"].as_str().map(String::from);
                Some(format!("[conversation {}]", report.conversation.as_deref()?))
            }
            ("turn.failed", _) => {
                let said = event["error"]["message"].as_str().unwrap_or("Codex's turn failed");
                report.limited = said.contains("hit your usage limit");
                report.error = Some(said.into());
                // What it said before the turn broke off is no answer.
                report.answer = None;
                None
            }
            // Error events also occur in runs that succeed, so they are only logged.
            ("error", _) => Some(format!("[{}]", event["message"].as_str()?)),
            ("item.completed", Some("error")) => Some(format!("[{}]", item["message"].as_str()?)),
            ("item.completed", Some("agent_message")) => {
                let text = item["text"].as_str()?;
                report.answer = Some(text.into());
                Some(text.into())
            }
            ("item.started", Some("command_execution")) => {
                Some(format!("> {}", item["command"].as_str()?))
            }
            ("item.completed", Some("command_execution")) => {
                let output =
                    item["aggregated_output"].as_str().filter(|output| !output.is_empty())?;
                Some(tool_output(output, assignment.env))
            }
            ("item.completed", Some(other)) => Some(format!("> {other}")),
            _ => None,
        }
    }

    /// Reads the rollout, because the events do not report an unknown skill, a denial by the
    /// sandbox, which messages are questions, or when a usage limit resets.
    fn conclude(
        &mut self,
        assignment: &Assignment<'_>,
        last_stderr: &str,
        report: &mut AgentReport,
    ) {
        report.conversation_gone = last_stderr.contains("no rollout found");
        let rollout = report.conversation.as_ref().and_then(|id| Rollout::find(assignment.env, id));
        let Some(turn) = rollout.and_then(|rollout| rollout.read_from(self.known_length)) else {
            return;
        };
        report.limited |= turn.limited;
        report.reset = turn.reset;
        report.usage = turn.usage;
        report.outage = turn.outage;
        report.question = turn.question;
        // With full permissions there is no sandbox, so a refusal came from the system itself.
        if self.profile.is_some() {
            turn.denials.starts.judge(report);
            turn.denials.commands.iter().for_each(|call| {
                report.deny(
                    call,
                    [if assignment.sandbox.is_some() {
                        "--expose PATH:rw"
                    } else {
                        "--permissions full"
                    }
                    .into()],
                )
            });
        }
        if let Some(skill) = assignment.skill()
            && report.accepted
            && report.error.is_none()
            && !(turn.loaded_skill || self.has_skill)
        {
            report.lacks_skill(Agent::Codex, skill);
        }
    }
}

/// Rewrites `$name` as `$\name`. Codex loads a skill for `$name` anywhere in a prompt, and has no
/// way to pass text verbatim.
fn escape_skill_names(foreign: &str) -> String {
    let mut parts = foreign.split('$');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        let is_name = part.starts_with(|c: char| c.is_ascii_alphanumeric() || "_:-".contains(c));
        text + if is_name { "$\\" } else { "$" } + part
    })
}

#[cfg(test)]
mod tests {
    use super::{super::fixture::report_of, *};

    #[test]
    fn no_dollar_names_a_skill() {
        assert_eq!(escape_skill_names("$a x$$b [$c](p) ${d} $"), r"$\a x$$\b [$\c](p) ${d} $");
    }

    #[test]
    fn a_warning_is_neither_an_answer_nor_a_failure() {
        let report = report_of(
            Agent::Codex,
            &[
                r#"{"type":"item.completed","item":{"type":"error","message":"m"}}"#,
                r#"{"type":"error","message":"m"}"#,
            ],
        );
        assert_eq!(report, AgentReport::default());
    }
}
