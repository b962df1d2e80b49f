//! The document of `jsc-schedule`.

use super::{Code, Problem, words};
use jsc_base::{Span, Time};
use serde::{Deserialize, Serialize};

words! {
    /// A coding agent.
    pub enum Agent {
        ClaudeCode = "claude-code",
        Codex = "codex",
    }
}

impl Agent {
    /// Every agent, in order of preference.
    pub const ALL: [Agent; 2] = [Agent::ClaudeCode, Agent::Codex];

    /// Whether its output says what a call has cost.
    pub fn reports_cost(self) -> bool {
        self == Agent::ClaudeCode
    }

    /// The file in which this agent looks for a skill.
    pub fn skill_file(self, skill: &str) -> String {
        format!("{}/{skill}/SKILL.md", self.skills_dir())
    }

    /// Where in a project this agent looks for skills.
    pub fn skills_dir(self) -> &'static str {
        match self {
            Agent::ClaudeCode => ".claude/skills",
            Agent::Codex => ".agents/skills",
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Schedule {
    pub root: Option<String>,
    /// The jobs, or `None` if none was found and a folder could not be listed.
    #[serde(rename = "commands")]
    pub jobs: Option<Vec<Job>>,
    #[serde(default)]
    pub unreadable: Vec<Unreadable>,
    #[serde(default)]
    pub clashes: Vec<String>,
    #[serde(default)]
    pub problems: Vec<Problem>,
}

/// The name of the built-in job whose items are the queued tasks.
pub const QUEUE: &str = "queue";

impl Schedule {
    /// Adds the built-in queue, unless the project has a job of its own by that name.
    pub fn add_queue(&mut self) {
        if self.jobs().iter().all(|it| it.name != QUEUE) && self.unreadable_for(QUEUE).is_none() {
            self.jobs.iter_mut().for_each(|jobs| jobs.push(Job::queue()));
        }
    }

    /// The job of this name, or a stand-in if nothing schedules it any more.
    pub fn job_named(&self, name: &str) -> Job {
        let listed = self.jobs().iter().find(|job| job.name == name);
        listed.cloned().unwrap_or_else(|| Job::unscheduled(name))
    }

    pub fn jobs(&self) -> &[Job] {
        self.jobs.as_deref().unwrap_or_default()
    }

    /// Returns the error in the file that would define this job, if there is one.
    pub fn unreadable_for(&self, job: &str) -> Option<&Unreadable> {
        self.unreadable.iter().find(|unreadable| unreadable.skill == skill_of(job))
    }
}

/// Returns the skill part of a job's name: `triage` for `triage quick`.
pub fn skill_of(job: &str) -> &str {
    job.split(' ').next().unwrap_or(job)
}

/// A schedulable job, defined by one row of a skill's or automation's schedule.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// The skill's name, followed by the row's `word` if it has one.
    pub name: String,
    pub skill: String,
    pub description: Option<String>,
    pub file: String,
    pub dir: String,
    pub dirs: Vec<String>,
    pub every: Option<Span>,
    pub every_seconds: Option<i64>,
    pub cron: Option<String>,
    pub timezone: Option<String>,
    /// The time from which the job is due once.
    pub at: Option<Time>,
    pub when: Option<String>,
    pub waits_for: Option<String>,
    pub check_every_seconds: Option<i64>,
    pub each: bool,
    pub cap: u32,
    pub max_runtime_seconds: Option<i64>,
    pub base: Option<String>,
    pub setup: Option<String>,
    pub teardown: Option<String>,
    pub verify: Option<String>,
    #[serde(default)]
    pub protect: Vec<String>,
    pub agent: Option<Agent>,
    pub model: Option<String>,
    pub able_agents: Vec<Agent>,
    pub home_agent: Agent,
    pub prompt: String,
    /// An automation's prompt text. A skill has none, because the agent reads it from the checkout.
    pub text: Option<String>,
    pub editable: bool,
}

impl Job {
    /// The built-in queue. It has no file, and its check is never given to a shell.
    pub fn queue() -> Job {
        Job {
            description: Some("The tasks of jsc-queue.".into()),
            when: Some("jsc-queue".into()),
            waits_for: Some("a queued task".into()),
            text: Some(String::new()),
            each: true,
            cap: 1,
            ..Job::unscheduled(QUEUE)
        }
    }

    pub fn is_queue(&self) -> bool {
        self.each && self.file.is_empty()
    }

    /// Whether this is a skill in the repository, and not an automation kept on this machine.
    pub fn is_skill(&self) -> bool {
        self.text.is_none()
    }

    /// Makes a placeholder job, for runs that are recorded under a name that is in no schedule.
    pub fn unscheduled(name: &str) -> Job {
        #[rustfmt::skip]
        let job = Job {
            name: name.into(), skill: name.into(), prompt: name.into(), description: None,
            file: String::new(), dir: String::new(), dirs: Vec::new(), text: None, editable: false,
            every: None, every_seconds: None, cron: None, timezone: None, at: None, when: None, waits_for: None,
            check_every_seconds: None, each: false, cap: u32::MAX, max_runtime_seconds: None,
            base: None, setup: None, teardown: None, verify: None, protect: Vec::new(),
            agent: None, model: None, able_agents: Agent::ALL.into(), home_agent: Agent::ClaudeCode,
        };
        job
    }
}

/// A skill or automation whose schedule was refused.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Unreadable {
    pub skill: String,
    /// Whether the file is an automation, kept on this machine, and not a skill.
    pub own: bool,
    pub file: String,
    pub code: Code,
    pub key: Option<String>,
    pub row: Option<usize>,
    pub line: Option<usize>,
    pub message: String,
}

impl std::fmt::Display for Unreadable {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}: {}", self.file, self.line.unwrap_or(1), self.message)
    }
}
