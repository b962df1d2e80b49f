//! `jsc-tick --rehearse` tests whether each job would work under cron. It starts no run.

use super::readiness::{Finding, examine, is_untrusted};
use crate::checkout::start;
use crate::cli::scope::Scope;
use crate::plan::{JobSettings, Planner, Snapshot, check, decide::preview, note_strangers};
use crate::program::Progress;
use crate::run::rehearsal;
use crate::start::notifier;
use crate::store::{
    CheckoutKind, Confinement, Context, EventKind, Publish, SandboxMode, event::Event,
};
use crate::timer::{carried, crontab, units::TickCommand};
use jsc_base::places::{user_home, var};
use jsc_base::{Environment, Exit, Result, digest::random_uuid, output, parallel, text};
use jsc_filters::sources::schedule::named;
use jsc_filters::wire::Job;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

/// What a rehearsal has found so far.
#[derive(Default)]
struct Rehearsal {
    has_failed: bool,
    /// The `--notify` commands that have had their test event.
    notified: Vec<String>,
    is_sandbox_used: bool,
}

/// Prints a line for each thing that a run needs, and exits 1 if any is lacking.
pub fn rehearse(scope: &Scope, check_timeout: Option<u64>) -> Result<Exit> {
    let installed = crontab::installed();
    let env = match &installed {
        Some(call) => call.environment()?,
        None => TickCommand::current()?.environment()?,
    };
    let mut rehearsal = Rehearsal::default();
    for fault in installed.iter().flat_map(line_faults) {
        rehearsal.tell("clock", &Err(fault))?;
    }
    if let Some(fault) = rehearsal::too_old("git", rehearsal::OLDEST_GIT, &env) {
        rehearsal.tell("git", &Err(fault))?;
    }
    for project in scope.projects()? {
        match project {
            Ok(project) => rehearsal.try_project(
                &Context::new(project).with_env(env.clone()),
                &env,
                check_timeout,
            )?,
            Err(error) => rehearsal.tell("project", &Err(error.message))?,
        }
    }
    if rehearsal.is_sandbox_used {
        jsc_sandbox::settings::not_copied(&env, &user_home()?).into_iter().try_for_each(note)?;
    }
    notes(&env).try_for_each(note)?;
    Ok(Exit::yes_if(!rehearsal.has_failed))
}

/// Prints a remark that does not make the rehearsal fail.
fn note(remark: String) -> Result<()> {
    output::say(format_args!("note: {remark}"))
}

impl Rehearsal {
    fn tell(&mut self, subject: &str, finding: &Finding) -> Result<()> {
        match finding {
            Ok(said) => output::say(format_args!("ok   {subject}: {said}")),
            Err(said) => {
                self.has_failed = true;
                output::say(format_args!("FAIL {subject}: {said}"))
            }
        }
    }

    fn try_project(
        &mut self,
        context: &Context,
        env: &Environment,
        check_timeout: Option<u64>,
    ) -> Result<()> {
        let schedule = context.project.schedule();
        let mut snapshot = Snapshot::read(context)?;
        // A pause would hide the holds that come after it, a changed skill among them.
        snapshot.pause_state.pause = None;
        snapshot.env_damage = env.problem.clone().map(Into::into);
        let all = schedule.jobs();
        note_strangers(context, all, &mut snapshot)?;
        let on: Vec<_> = all.iter().filter(|job| snapshot.settings.is_on(&job.name)).collect();
        let root = context.project.root.display();
        let jobs = text::counted(all.len(), "job");
        output::say(format_args!("{root}: {} of {jobs} switched on", on.len()))?;
        for problem in snapshot.problems() {
            self.tell("state", &Err(problem.to_string()))?;
        }
        for name in snapshot.settings.on() {
            if let Err(error) = named(&schedule, name) {
                self.tell(name, &Err(error.message))?;
            }
        }
        self.try_repository(context, &on, &snapshot)?;
        self.try_checks_and_agents(context, &on, &snapshot, check_timeout)?;
        setup_and_verify(context, &on, &snapshot, |job, finding| self.tell(job, finding))?;
        for finding in try_notifiers(context, &on, &snapshot, &mut self.notified)? {
            self.tell("notify", &finding)?;
        }
        let mut warnings = BTreeSet::new();
        for job in on {
            self.is_sandbox_used |=
                snapshot.settings.confinement(&job.name).mode != SandboxMode::Off;
            warnings
                .extend(start::unseen_commits(context, &JobSettings::of(job, &snapshot.settings)));
        }
        warnings.into_iter().try_for_each(note)
    }

    /// Tests whether the runs of these jobs could fetch, check out and commit.
    fn try_repository(
        &mut self,
        context: &Context,
        on: &[&Job],
        snapshot: &Snapshot,
    ) -> Result<()> {
        let Some(repo) = context.repo()? else { return Ok(()) };
        let mut job_by_base = BTreeMap::new();
        let mut will_commit = false;
        for job in on {
            let JobSettings { config, checkout, .. } = JobSettings::of(job, &snapshot.settings);
            will_commit |= config.publish >= Publish::Commit;
            if checkout == CheckoutKind::Fresh {
                job_by_base.insert(config.base, &job.name);
            }
        }
        for (base, job) in job_by_base {
            for finding in rehearsal::try_checkout(&repo, job, base.as_deref()) {
                self.tell("git", &finding)?;
            }
        }
        if will_commit && let Some(finding) = rehearsal::try_commit(&repo) {
            self.tell("git", &finding)?;
        }
        Ok(())
    }

    fn try_checks_and_agents(
        &mut self,
        context: &Context,
        on: &[&Job],
        snapshot: &Snapshot,
        check_timeout: Option<u64>,
    ) -> Result<()> {
        let whose = match on {
            [] => return Ok(()),
            [job] => job.name.as_str(),
            _ => "each job",
        };
        let progress = Progress::begin(format!("trying the check, agent and sandbox of {whose}"));
        let found = parallel::map(on, check::AT_ONCE, |job| {
            let planner = Planner::new(context, check_timeout, crate::share::fetch_view);
            examine(&planner, job, snapshot)
        });
        drop(progress);
        for (job, findings) in on.iter().zip(found) {
            for finding in findings? {
                self.tell(&job.name, &finding)?;
            }
        }
        Ok(())
    }
}

/// Runs each job's setup and verify commands on the commit that runs start from. Jobs that have
/// the same commands and the same sandbox share one trial.
fn setup_and_verify(
    context: &Context,
    on: &[&Job],
    snapshot: &Snapshot,
    mut tell: impl FnMut(&str, &Finding) -> Result<()>,
) -> Result<()> {
    let Some(repo) = context.repo()? else { return Ok(()) };
    let mut tried = HashMap::new();
    for job in on {
        let JobSettings { mut config, checkout, .. } = JobSettings::of(job, &snapshot.settings);
        if checkout == CheckoutKind::Here && config.verify.is_none() {
            config.setup = None;
        }
        // The commands of a skill that is held as changed must not run.
        if is_untrusted(&preview(job, snapshot)) {
            continue;
        }
        if config.setup.is_some() || config.verify.is_some() {
            let Confinement { mode, expose, reach } = snapshot.settings.confinement(&job.name);
            let trial = (config.base.clone(), config.commands(), mode.to_string(), expose, reach);
            let try_them = || rehearsal::setup_and_verify(&repo, &job.name, &config);
            tell(&job.name, tried.entry(trial).or_insert_with(try_them))?;
        }
        if config.verify.is_none()
            && let Some(advice) = crate::plan::suggest::advice(&repo, config.base.as_deref())
        {
            tell(&job.name, &Ok(advice))?;
        }
        rehearsal::try_publishing(&repo, &config).iter().try_for_each(|it| tell(&job.name, it))?;
    }
    Ok(())
}

/// Sends one test event to each `--notify` command that is not in `notified` yet.
fn try_notifiers(
    context: &Context,
    on: &[&Job],
    snapshot: &Snapshot,
    notified: &mut Vec<String>,
) -> Result<Vec<Finding>> {
    let mut findings = Vec::new();
    for name in on.iter().map(|job| &*job.name).chain([""]) {
        let line = snapshot.settings.notifier(name, EventKind::Test);
        let Some(line) = line.filter(|line| !notified.iter().any(|it| it == line)) else {
            continue;
        };
        notified.push(line.into());
        let message = "This is a test from `jsc-tick --rehearse`.";
        let event = Event::new(EventKind::Test, &random_uuid(), name, message, snapshot.now);
        let finished = Progress::during("running the --notify command", || {
            notifier::send(context, line, &event)
        });
        findings.push(if finished.succeeded() {
            Ok("the --notify command took a test event".into())
        } else {
            Err(format!("the --notify command {}", context.env()?.redact(&finished.account())))
        });
    }
    Ok(findings)
}

/// Returns what is wrong with the installed line.
fn line_faults(installed: &TickCommand) -> Vec<String> {
    let mut faults = Vec::new();
    let (program, fix) = (installed.program(), "repeat `jsc-tick --install`");
    if program.starts_with('/') && !Path::new(program).exists() {
        faults.push(format!("your crontab calls {program}, which does not exist: {fix}"));
    }
    if let Some(zone) = var("TZ")
        && installed.time_zone() != Some(&zone)
    {
        faults.push(format!("your crontab's line lacks this shell's TZ={zone}, so cron times would differ from those shown here: {fix}"));
    }
    faults
}

/// Returns the remarks on the environment and the clock.
fn notes(env: &Environment) -> impl Iterator<Item = String> {
    let describe = |line| format!("line {line} of $JSC_HOME/env is not NAME=value, and is ignored");
    let ignored = env.ignored_lines.iter().map(describe);
    let clock = [crontab::missing_clock(), crontab::keychain_warning(std::env::consts::OS)];
    ignored.chain(carried::left_behind(env)).chain(clock.into_iter().flatten().map(String::from))
}
