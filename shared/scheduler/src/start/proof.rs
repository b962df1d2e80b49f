//! Proves a job's sandbox before a run relies on it, and remembers a failure for the status.

use crate::agent;
use crate::store::{Context, RunConfig, SandboxMode, SettingsFile, file, paths};
use jsc_base::{Result, atomic, child};
use jsc_filters::wire::Job;
use jsc_sandbox::{Reach, canary};
use std::collections::BTreeMap;

/// The sandbox that one job is to run in.
pub(crate) struct Subject {
    job: String,
    mode: SandboxMode,
    is_network_open: bool,
    config: RunConfig,
}

/// What came of trying to leave a sandbox.
pub(crate) struct Proof {
    subject: Subject,
    failure: Option<String>,
}

/// Says what is enforced, or else what is wrong and what the user can do.
pub(crate) fn rehearse(
    context: &Context,
    job: &Job,
    settings: &SettingsFile,
    config: &RunConfig,
) -> std::result::Result<String, String> {
    Subject::of(job, settings, config.clone()).rehearse(context)
}

impl Subject {
    pub(crate) fn of(job: &Job, settings: &SettingsFile, config: RunConfig) -> Subject {
        let confinement = settings.confinement(&job.name);
        Subject {
            job: job.name.clone(),
            mode: confinement.mode,
            is_network_open: confinement.reaches_all(),
            config,
        }
    }

    /// Whether proving it runs other programs, which nobody may do under the project's lock.
    pub(crate) fn is_slow_to_prove(&self) -> bool {
        self.mode != SandboxMode::Off
    }

    pub(crate) fn prove(self, context: &Context) -> Proof {
        Proof { failure: self.rehearse(context).err(), subject: self }
    }

    fn rehearse(&self, context: &Context) -> std::result::Result<String, String> {
        let Subject { job, mode, is_network_open, config } = self;
        let env = context.env().map_err(|error| error.message)?;
        if *mode == SandboxMode::Off {
            return Ok(
                "the sandbox is off, so whatever the agent writes runs with your rights".into()
            );
        }
        let name = child::quote(job);
        let reach = || is_network_open.then_some(Reach::All);
        let prove = |reach| canary::prove(env, reach, |sandbox, _| Ok(sandbox.launcher.clone()));
        prove(reach()).map_err(|why| {
            if !is_network_open && prove(Some(Reach::All)).is_ok() {
                format!("the sandbox cannot close the network on this machine: {why}. Start a container with `--cap-add SYS_PTRACE`, or leave the network open with `jsc-set {name} --reach all`")
            } else {
                format!("the sandbox does not work on this machine: {why}. `jsc-set {name} --sandbox off` runs without it")
            }
        })?;
        let is_confined = agent::is_confined(config, *mode);
        let author = Some(config.clone()).filter(|_| is_confined);
        let mut confined = Vec::from_iter(author.into_iter().chain(config.of_reviewer()));
        confined.retain(|config| *mode == SandboxMode::On && agent::program(config, env).is_ok());
        confined.dedup_by_key(|config| agent::name(config));
        for config in &confined {
            agent::adapter(config).prove_sandbox(env, reach()).map_err(|why| {
                let remedy = if cfg!(target_os = "macos") {
                    "On macOS it leaves /tmp and /var/tmp open, with other runs' files, so"
                } else {
                    "Allow bubblewrap to make user namespaces, or"
                };
                format!("Codex's own sandbox does not work on this machine: {why}. {remedy} put Codex in jsc's with `jsc-set {name} --sandbox all`")
            })?;
        }
        let inside = match (is_confined, &config.runner) {
            (true, None) => "the agent's commands, setup, verify and git hooks run in it",
            (true, Some(_)) => "the runner, setup, verify and git hooks run in it",
            (false, None) => "setup, verify and git hooks run in it, but the agent does not",
            (false, Some(_)) => "setup, verify and git hooks run in it, but the runner does not",
        };
        let network = if *is_network_open { ". Its network is open" } else { "" };
        let lack = canary::shortcoming().map(|lack| format!(". {lack}")).unwrap_or_default();
        Ok(format!("the sandbox works: {inside}{network}{lack}"))
    }
}

impl Proof {
    /// Whether it still counts, though the settings may have changed since it was made.
    pub(crate) fn is_of(&self, subject: &Subject) -> bool {
        let proved = &self.subject;
        proved.job == subject.job
            && proved.mode == subject.mode
            && proved.is_network_open == subject.is_network_open
            && proved.config.agent == subject.config.agent
            && proved.config.reviewer == subject.config.reviewer
            && proved.config.runner == subject.config.runner
    }

    /// Enters the outcome in `failures`, and in the file that holds them.
    pub(crate) fn remember(
        &self,
        context: &Context,
        failures: &mut BTreeMap<String, String>,
    ) -> Result<()> {
        let job = &self.subject.job;
        if self.failure.as_ref() == failures.get(job) {
            return Ok(());
        }
        match &self.failure {
            Some(why) => failures.insert(job.clone(), why.clone()),
            None => failures.remove(job),
        };
        let path = paths::no_sandbox(&context.project.state);
        if failures.is_empty() {
            atomic::remove(&path)
        } else {
            atomic::write_unsynced(&path, &file::bytes(failures)?)
        }
    }
}
