//! An adapter for each agent: how to call it, and what its output means. Neither CLI's exit status
//! can be taken at its word.

mod claude;
mod codex;
pub(crate) mod hook;
mod rollout;

use crate::base::child::SHELL;
use crate::base::clock::Time;
use crate::base::text::clip;
use crate::sources::environment::Environment;
use crate::store::picks::Publish;
use crate::store::prompt::Prompt;
use crate::store::record::{Record, RunConfig};
use crate::wire::schedule::Agent;
use std::ffi::OsString;
use std::path::PathBuf;

/// A record has room for only so much.
const DENIALS_MAX: usize = 10;

/// One call of an agent.
#[derive(Clone, Copy)]
pub(crate) struct Job<'a> {
    pub record: &'a Record,
    pub prompt: &'a Prompt,
    /// The conversation to continue.
    pub resume: Option<&'a str>,
    pub env: &'a Environment,
}

impl Job<'_> {
    /// The skill that the text invokes.
    fn skill(&self) -> Option<&str> {
        self.record.skill.as_deref().filter(|skill| {
            self.prompt.instructions.strip_prefix('/').is_some_and(|rest| rest.starts_with(skill))
        })
    }
}

pub(crate) struct Invocation {
    pub args: Vec<OsString>,
    /// Variables that this agent needs beside the run's own.
    pub variables: Vec<(&'static str, String)>,
    pub stdin: String,
}

/// What an agent's output has shown so far.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct AgentReport {
    /// The model has answered.
    pub accepted: bool,
    pub conversation: Option<String>,
    /// The conversation that was to be continued is not there.
    pub conversation_gone: bool,
    /// The run failed, whatever its exit status.
    pub error: Option<String>,
    /// Going on would only cost money.
    pub must_abort: bool,
    /// The plan's usage limit was met.
    pub limited: bool,
    pub reset: Option<Time>,
    /// What the whole conversation has cost, earlier attempts included.
    pub total_usd: Option<f64>,
    pub denied: Vec<String>,
    /// The picks that would have let the denied tools through.
    pub remedies: Vec<String>,
    /// A hook ended the turn.
    pub hook_stopped: bool,
    /// The ids of the calls that the gate refused, which no permission would have let through.
    pub gated: Vec<String>,
}

impl AgentReport {
    fn deny(&mut self, what: &str, remedy: String) {
        for (list, item) in
            [(&mut self.denied, clip(what, 120).into_owned()), (&mut self.remedies, remedy)]
        {
            if list.len() < DENIALS_MAX && !list.contains(&item) {
                list.push(item);
            }
        }
    }

    fn lacks_skill(&mut self, agent: Agent, skill: &str) {
        let dir = agent.skills_dir();
        self.error = Some(format!(
            "unknown skill: {agent} did not load {dir}/{skill}: check that it is enabled, and that its `name:` is its folder's"
        ));
    }
}

pub(crate) trait Adapter {
    fn invocation(&mut self, job: &Job<'_>) -> Invocation;

    /// Takes in a line of stdout, and returns what a person should read of it.
    fn observe(&mut self, _job: &Job<'_>, line: &str, _heard: &mut AgentReport) -> Option<String> {
        Some(line.into())
    }

    /// A last look, once the agent has gone.
    fn conclude(&mut self, _job: &Job<'_>, _last_stderr: &str, _heard: &mut AgentReport) {}
}

pub(crate) fn adapter(config: &RunConfig) -> Box<dyn Adapter> {
    match (&config.runner, config.agent) {
        (Some(line), _) => Box::new(Runner(line.clone())),
        (None, Agent::ClaudeCode) => Box::new(claude::Claude),
        (None, Agent::Codex) => Box::new(codex::Codex::default()),
    }
}

pub(crate) fn name(config: &RunConfig) -> &'static str {
    match (&config.runner, config.agent) {
        (Some(_), _) => "the runner",
        (None, Agent::ClaudeCode) => "claude",
        (None, Agent::Codex) => "codex",
    }
}

/// The program that runs on these terms, or why there is none.
pub(crate) fn program(config: &RunConfig, env: &Environment) -> Result<PathBuf, String> {
    if config.runner.is_some() { Ok(SHELL.into()) } else { env.find(name(config)) }
}

struct Runner(String);

impl Adapter for Runner {
    fn invocation(&mut self, job: &Job<'_>) -> Invocation {
        Invocation {
            args: ["-c", "--", &self.0].map(Into::into).into(),
            variables: Vec::new(),
            stdin: format!("{}\n", job.prompt.text()),
        }
    }
}

/// What an agent is told about its situation.
pub(crate) fn system_prompt(publish: Publish) -> String {
    let how_far = match publish {
        Publish::Nothing => "Leave your changes uncommitted; do not commit or push.",
        Publish::Commit => "Commit your work on the current branch; do not push it.",
        Publish::Branch => {
            "Commit your work and push the current branch; do not open a pull request."
        }
        Publish::Pr => {
            "Commit your work, push the current branch and open a pull request; do not merge it."
        }
        Publish::Merge => {
            "Commit your work, push the current branch, open a pull request, and merge it once its checks pass."
        }
    };
    format!("This is a scheduled run, and nobody is there to answer questions. {how_far}")
}

#[cfg(any(test, fuzzing))]
pub(crate) mod fixture {
    use super::*;

    /// What an adapter makes of these lines, for a run of `/tidy`.
    pub(crate) fn report_of(agent: Agent, lines: &[&str]) -> AgentReport {
        let record = Record::example(agent);
        let env = Environment::empty();
        let prompt = Prompt { instructions: "/tidy".into(), data: String::new() };
        let job = Job { record: &record, prompt: &prompt, resume: None, env: &env };
        let (mut adapter, mut report) = (adapter(&record.config), AgentReport::default());
        for line in lines {
            adapter.observe(&job, line, &mut report);
        }
        report
    }

    /// Whether these lines, as a Codex transcript, tell of a usage limit.
    pub(crate) fn transcript_is_limited(lines: &[&str]) -> bool {
        let mut turn = rollout::Turn::default();
        lines.iter().for_each(|line| turn.take_in(line.as_bytes()));
        turn.limited
    }
}
