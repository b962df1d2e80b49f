//! The one way to run a program: the user's own, a git hook, or an agent. Its role decides what it
//! finds in its environment, and whether it runs in the sandbox.

pub(crate) mod caches;
mod host;
mod output;
mod passthrough;
mod progress;
mod refused;
mod report;
mod runaway;

pub(crate) use host::{Deadline, Host, Observer, end_processes};
pub(crate) use output::{Stream, Tail};
pub(crate) use progress::Progress;
pub(crate) use refused::Refused;

use jsc_base::Environment;
use jsc_base::child::{self, SHELL};
use jsc_base::{Bounds, Finished, Limit};
use jsc_sandbox::Sandbox;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{ffi::OsString, ops::ControlFlow, time::Duration};

/// What a program is run for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// A check, or another program that is asked a question.
    Check,
    Notify,
    /// The `--pr-with` command.
    Forge,
    /// A shell or an agent that a person works in.
    Person,
    /// The processes that it leaves running serve the programs after it.
    Setup,
    Teardown,
    Verify,
    /// A git hook, or a git command that runs one.
    Hook,
    /// An agent or a runner whose work jsc publishes.
    Agent,
    /// A runner with no verify command, which publishes for itself.
    Publisher,
}

/// Settings for the git commands that a program runs, each in the form of `$GIT_CONFIG_PARAMETERS`.
#[derive(Clone, Debug, Default)]
pub(crate) struct GitSettings {
    /// The user's settings that hold a credential, which the checkout's own configuration lacks.
    pub private: String,
    /// What a program needs if it may push.
    pub publishing: String,
    /// What makes a push fail.
    pub guard: String,
}

/// A folder that programs run in, with the variables that all of them get.
#[derive(Clone)]
pub(crate) struct Site<'a> {
    pub env: &'a Environment,
    pub folder: PathBuf,
    pub variables: Vec<(String, String)>,
    pub git: Option<GitSettings>,
    pub sandbox: Option<Sandbox>,
}

/// A program that is about to be run.
pub(crate) struct Program<'a> {
    site: &'a Site<'a>,
    role: Role,
    words: Vec<OsString>,
    variables: Vec<(&'static str, String)>,
    stdin: String,
    /// How an agent is confined, which its adapter decides.
    launcher: Vec<String>,
    /// A host ends it after this long.
    limit: Option<Duration>,
}

/// Receives each line of a program's output, and may ask for the program to be ended.
pub(crate) type Reader<'a> = dyn FnMut(Stream, &str) -> ControlFlow<()> + 'a;

/// How a program is waited for.
pub(crate) enum Wait<'a> {
    /// Its output is returned, if that comes within the time and the limit. Several threads may do this
    /// at once.
    Answer(Duration, Limit),
    /// The same for a program that changes something, and gets a moment to finish if this process is killed.
    Within(Bounds<'a>),
    /// Its output goes to the host's log, and the end of that is returned as `stdout`.
    Logged(&'a Host<'a>),
    /// The same, but the reader gets the output in place of the log.
    Read(&'a Host<'a>, &'a mut Reader<'a>),
    /// It shares the person's terminal.
    AtTerminal,
    /// It reads this process's input, and its output is passed on. The end of that is returned as `stdout`.
    PassedOn(&'a Host<'a>),
}

impl<'a> Site<'a> {
    pub(crate) fn new(env: &'a Environment, folder: &Path) -> Site<'a> {
        Site { env, folder: folder.into(), variables: Vec::new(), git: None, sandbox: None }
    }

    /// The folder that this process runs in, or `/` if that cannot be entered.
    pub(crate) fn here(env: &'a Environment) -> Site<'a> {
        let folder = std::env::current_dir().ok().filter(|it| it.join(".").is_dir());
        Site::new(env, &folder.unwrap_or("/".into()))
    }

    /// Runs a program that only has to answer a question, such as what its version is.
    pub(crate) fn ask(&self, program: &Path, args: &[&str]) -> Finished {
        let words = [program.as_os_str()].into_iter().chain(args.iter().map(|it| it.as_ref()));
        self.program(Role::Check, words).run(Wait::Answer(Duration::from_secs(30), Limit::mib(1)))
    }

    pub(crate) fn with(mut self, more: impl IntoIterator<Item = (&'static str, String)>) -> Self {
        self.variables.extend(more.into_iter().map(|(name, value)| (name.into(), value)));
        self
    }

    /// What the sandbox has refused since the last call. The command and the output are those of a failure.
    pub(crate) fn refused(&self, line: &str, output: &str) -> Option<Refused> {
        let refusals = self.sandbox.as_ref()?.refusals(self.env, line, output);
        let (_, job) = self.variables.iter().find(|(name, _)| name == "JSC_COMMAND")?;
        (!refusals.is_empty()).then(|| Refused { job: job.clone(), refusals })
    }

    /// The same, and each refusal is logged.
    pub(crate) fn log_refused(&self, host: &Host<'_>, line: &str, output: &str) -> Option<Refused> {
        let refused = self.refused(line, output)?;
        refused.log_lines().for_each(|line| host.log(&line));
        Some(refused)
    }

    pub(crate) fn program<W: Into<OsString>>(
        &self,
        role: Role,
        words: impl IntoIterator<Item = W>,
    ) -> Program<'_> {
        let words = words.into_iter().map(Into::into).collect();
        Program {
            site: self,
            role,
            words,
            variables: Vec::new(),
            stdin: String::new(),
            launcher: Vec::new(),
            limit: None,
        }
    }

    pub(crate) fn shell(&self, role: Role, script: &str) -> Program<'_> {
        // The streams of the user's commands are joined, so that their output keeps its order.
        let joins = matches!(role, Role::Setup | Role::Teardown | Role::Verify);
        let script = format!("{}{script}", if joins { "exec 2>&1; " } else { "" });
        if !(joins && script.replace("||", "").contains('|')) {
            return self.program(role, [SHELL, "-c", "--", &script]);
        }
        // A command that fails before a pipe fails the whole command. Debian's `sh` cannot do that, and says so.
        let bash = self
            .env
            .find("bash")
            .ok()
            .or(Some("/bin/bash".into()).filter(|it: &PathBuf| it.exists()));
        match bash {
            Some(bash) => self.program(
                role,
                [&jsc_base::show(&bash), "--posix", "-o", "pipefail", "-c", "--", &script],
            ),
            None => self.program(role, [SHELL, "-o", "pipefail", "-c", "--", &script]),
        }
    }
}

impl Program<'_> {
    pub(crate) fn with(mut self, more: impl IntoIterator<Item = (&'static str, String)>) -> Self {
        self.variables.extend(more);
        self
    }

    /// Starts an agent's own program behind these words.
    pub(crate) fn behind(self, launcher: Vec<String>) -> Self {
        Program { launcher, ..self }
    }

    pub(crate) fn ended_after(self, limit: Option<Duration>) -> Self {
        Program { limit, ..self }
    }

    pub(crate) fn reading(self, stdin: String) -> Self {
        Program { stdin, ..self }
    }

    /// Runs the program to its end.
    pub(crate) fn run(self, wait: Wait<'_>) -> Finished {
        let stdin = self.stdin.as_bytes();
        match wait {
            Wait::Answer(timeout, limit) => {
                child::run(&mut self.command(&[]), stdin, timeout, limit)
            }
            Wait::Within(bounds) => {
                child::run_with_grace(&mut self.command(&[]), stdin, bounds, None)
            }
            Wait::Logged(host) => host.run(&self, None),
            Wait::Read(host, reader) => host.run(&self, Some(reader)),
            Wait::AtTerminal => Finished::silent(self.command(&[]).status().into()),
            Wait::PassedOn(host) => passthrough::run(self.command(&[]), host),
        }
    }

    /// The command that runs the program. `launcher` is a program that ends by executing its arguments.
    fn command(&self, launcher: &[&str]) -> Command {
        let Site { env, folder, variables, git, sandbox } = self.site;
        let is_confined =
            matches!(self.role, Role::Setup | Role::Teardown | Role::Verify | Role::Hook);
        let inner =
            sandbox.as_ref().filter(|_| is_confined).map_or(&self.launcher, |it| &it.launcher);
        let launchers = launcher.iter().map(OsString::from).chain(inner.iter().map(OsString::from));
        let mut words = launchers.chain(self.words.iter().cloned());
        let mut command = env.apply(Command::new(words.next().unwrap_or_default()));
        command.args(words).current_dir(folder).env("PWD", folder);
        if let Some(GitSettings { private, publishing, guard }) = git {
            let may_push = matches!(self.role, Role::Publisher | Role::Person);
            // A sandbox gets no credential, and no key to sign with.
            let own = if inner.is_empty() { private } else { "'commit.gpgsign=false'" };
            let rest = if !may_push {
                guard
            } else if inner.is_empty() {
                publishing
            } else {
                ""
            };
            command.env("GIT_CONFIG_PARAMETERS", format!("{own} {rest}").trim());
        }
        if matches!(self.role, Role::Setup | Role::Teardown | Role::Verify) {
            // Test runners would otherwise wait for a person, as in their watch mode.
            command.env("CI", "true");
        }
        command.envs(variables.iter().cloned()).envs(self.variables.iter().cloned());
        command
    }
}
