//! Runs the setup and verify commands in a throwaway checkout.

use super::{Checkout, Scratch};
use crate::program::{Deadline, Host, Progress, Refused, Role, Site, Wait};
use crate::store::{RunConfig, paths, patience::Patience};
use jsc_base::{Finished, Lock, child::Status, show, text};
use std::time::{Duration, Instant};
use std::{fmt, path::Path};

/// A command that did not pass.
#[derive(Debug)]
pub(crate) struct Failure {
    pub role: Role,
    pub status: Status,
    /// The end of what the command printed.
    pub output: String,
    pub refused: Option<Box<Refused>>,
}

/// What becomes of a verify command that takes far longer than its passes have.
#[derive(Clone, Copy)]
pub(crate) enum Hanging {
    IsEnded,
    /// Only the deadline bounds it, so that a command which has become slow can pass again.
    IsAwaited,
}

/// Runs the verify command, if there is one, and remembers how long a pass took.
pub(crate) fn verify(
    site: &Site<'_>,
    host: &Host<'_>,
    state: &Path,
    config: &RunConfig,
    hanging: Hanging,
) -> Result<(), Failure> {
    let Some(line) = &config.verify else { return Ok(()) };
    let patience = Patience::with(state, line);
    let limit = match hanging {
        Hanging::IsEnded => patience.limit(),
        Hanging::IsAwaited => None,
    };
    let began = Instant::now();
    run_command(site, host, Role::Verify, line, limit)?;
    patience.learn_from_pass(began.elapsed());
    Ok(())
}

/// Runs one of the user's commands.
fn run_command(
    site: &Site<'_>,
    host: &Host<'_>,
    role: Role,
    line: &str,
    limit: Option<Duration>,
) -> Result<(), Failure> {
    host.log(&format!("[{}: {line}]", name(role)));
    let Finished { status, stdout, .. } =
        site.shell(role, line).ended_after(limit).run(Wait::Logged(host));
    if status == Status::Exited(0) {
        site.log_refused(host, "", "");
        return Ok(());
    }
    let output = text::lossy(&stdout).into_owned();
    let refused = site.log_refused(host, line, &output).map(Box::new);
    Err(Failure { role, status, output, refused })
}

/// Takes the project's turn, so that no two verify commands want the same port at once.
fn wait_for_turn(state: &Path) -> jsc_base::Result<Lock> {
    let path = paths::turn_lock(state);
    if let Some(turn) = Lock::within(&path, Duration::from_secs(1))? {
        return Ok(turn);
    }
    let _progress = Progress::begin("waiting for a run of this project to finish its tests");
    Lock::wait_for(&path)
}

fn name(role: Role) -> &'static str {
    if role == Role::Setup { "setup" } else { "verify" }
}

impl Checkout<'_> {
    /// Runs the setup command, if there is one. The teardown command is due from then on.
    pub(crate) fn set_up(
        &self,
        site: &Site<'_>,
        host: &Host<'_>,
        config: &RunConfig,
    ) -> Result<(), Failure> {
        let Some(line) = &config.setup else { return Ok(()) };
        self.owe_teardown(config.teardown.as_deref(), site).map_err(Failure::before_setup)?;
        run_command(site, host, Role::Setup, line, None)
    }

    /// Runs the teardown command if it is due, and ends what the setup command has left running.
    pub(crate) fn wind_up(&self, host: &Host<'_>) {
        self.tear_down().iter().for_each(|account| host.log(account));
        host.end_services();
    }
}

impl Failure {
    fn before_setup(error: jsc_base::Error) -> Failure {
        Failure {
            role: Role::Setup,
            status: Status::NotStarted(error.message),
            output: String::new(),
            refused: None,
        }
    }
}

impl Scratch<'_> {
    /// Runs the setup, verify and teardown commands with these variables.
    pub(crate) fn run_commands(
        &self,
        variables: Vec<(&'static str, String)>,
        host: &Host<'_>,
        config: &RunConfig,
        hanging: Hanging,
    ) -> Result<(), Failure> {
        self.after_setup(variables, host, config, |site| {
            verify(site, host, self.repo.state, config, hanging)
        })?
    }

    /// Does something between the setup command and the teardown command.
    pub(crate) fn after_setup<T>(
        &self,
        variables: Vec<(&'static str, String)>,
        host: &Host<'_>,
        config: &RunConfig,
        act: impl FnOnce(&Site<'_>) -> T,
    ) -> Result<T, Failure> {
        let mut site = self.site().map_err(Failure::before_setup)?.with(variables);
        let loan = self.borrow_build(&mut site);
        let outcome = self.set_up(&site, host, config).map(|()| act(&site));
        self.wind_up(host);
        site.log_refused(host, "", "");
        if let Some(loan) = loan {
            loan.give_back();
        }
        outcome
    }

    /// The variables of commands that run outside any run.
    pub(crate) fn variables(&self, job: &str) -> Vec<(&'static str, String)> {
        vec![
            ("JSC_RUN", self.name.clone()),
            ("JSC_COMMAND", job.into()),
            ("JSC_PROJECT", show(self.repo.git.dir)),
        ]
    }

    /// Runs the commands outside any run, within the time that a run may take.
    pub(crate) fn setup_and_verify(&self, job: &str, config: &RunConfig) -> Result<(), Failure> {
        self.trial(config, |host| {
            self.run_commands(self.variables(job), host, config, Hanging::IsEnded)
        })
    }

    /// The same for a person who watches. It shows each step, and lets the verify command take
    /// however much longer than its earlier passes.
    pub(crate) fn rehearse_commands(&self, job: &str, config: &RunConfig) -> Result<(), Failure> {
        let announce = |command: &Option<String>, name: &str| {
            let step = format!("running the {name} command of {job}");
            command.is_some().then(|| Progress::begin(step))
        };
        self.trial(config, |host| {
            let mut progress = announce(&config.setup, "setup");
            self.after_setup(self.variables(job), host, config, |site| {
                drop(progress.take());
                let verifying = announce(&config.verify, "verify");
                let outcome = verify(site, host, self.repo.state, config, Hanging::IsAwaited);
                drop(verifying);
                if config.setup.is_some() {
                    progress = announce(&config.teardown, "teardown");
                }
                outcome
            })?
        })
    }

    fn trial(
        &self,
        config: &RunConfig,
        run: impl FnOnce(&Host<'_>) -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        let _turn = wait_for_turn(self.repo.state).map_err(Failure::before_setup)?;
        let deadline = Deadline::after(config.max_runtime_seconds);
        run(&Host::of_trial(&self.name, &deadline))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the {} command {}", name(self.role), self.status)?;
        text::last_line(&self.output).iter().try_for_each(|said| write!(f, ": {said}"))?;
        self.refused.iter().try_for_each(|refused| write!(f, "; {refused}"))
    }
}
