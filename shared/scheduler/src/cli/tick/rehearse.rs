//! `jsc-tick --rehearse` tests whether each job would work under the clock. It starts no run.

use super::runner;
use crate::agent;
use crate::checkout::start;
use crate::cli::scope::Scope;
use crate::plan::{Check, JobSettings, Planner, Snapshot, check, decide::preview, note_strangers};
use crate::program::{Progress, Site};
use crate::run::rehearsal;
use crate::start::notifier;
use crate::store::{
    CheckoutKind, Confinement, Context, EventKind, Publish, RunConfig, SandboxMode, event::Event,
};
use crate::timer::{carried, crontab, units::TickCommand};
use jsc_base::places::{user_home, var};
use jsc_base::{Environment, Exit, Result, child, digest::random_uuid, output, parallel, text};
use jsc_filters::sources::schedule::named;
use jsc_filters::wire::{Decision, Hold, Job, Outcome};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

/// The result of one test: what is in order, or what is wrong.
type Finding = Result<String, String>;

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

fn is_untrusted(decision: &Decision) -> bool {
    decision.outcome == Outcome::WrongAgent
        || matches!(decision.code, Some(Hold::DamagedState | Hold::Changed))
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

fn examine(planner: &Planner<'_>, job: &Job, snapshot: &Snapshot) -> Result<Vec<Finding>> {
    let context = planner.context;
    let settings = JobSettings::of(job, &snapshot.settings);
    let decision = preview(job, snapshot);
    // A changed skill's check must not run, in a rehearsal either.
    if is_untrusted(&decision) {
        return Ok(vec![Err(decision.message)]);
    }
    let check = match planner.check(job, snapshot)? {
        Check::Failed(why) => Some(Err(why)),
        check => check.summary().map(|(_, said)| Ok(said)),
    };
    let mut findings = Vec::from_iter(check);
    findings.extend(examine_agent(context, job, snapshot, &settings)?);
    if let Some(config) = settings.config.of_reviewer() {
        let label = |said| format!("for its --reviewer, {said}");
        let finding = agent_is_ready(&config, context.env()?, &context.project.root);
        findings.push(finding.map(label).map_err(label));
    }
    if let Some(config) = settings.fallback.clone() {
        let fallback = JobSettings { config, ..settings };
        for finding in examine_agent(context, job, snapshot, &fallback)? {
            let label = |said| format!("with its --fallback, {said}");
            findings.push(finding.map(label).map_err(label));
        }
    }
    Ok(findings)
}

/// Tests the version, the login, the sandbox and the skill of the agent in these settings.
fn examine_agent(
    context: &Context,
    job: &Job,
    snapshot: &Snapshot,
    settings: &JobSettings,
) -> Result<Vec<Finding>> {
    let env = context.env()?;
    let agent = agent_is_ready(&settings.config, env, &context.project.root);
    let program = agent::program(&settings.config, env).ok();
    let version = program.zip(agent::adapter(&settings.config).oldest_version());
    let version = version.map(|(program, oldest)| agent::version::check(&program, oldest, env));
    let skill = start::skill_is_there(context, job, settings, true)?;
    let sandbox = crate::start::proof::rehearse(context, job, &snapshot.settings, &settings.config);
    Ok(version.into_iter().chain([agent, sandbox]).chain(skill).collect())
}

fn agent_is_ready(config: &RunConfig, env: &Environment, root: &Path) -> Finding {
    let program = agent::program(config, env)?;
    if let Some(line) = &config.runner {
        return match runner::missing_program(line, env, root) {
            Some(program) => Err(format!(
                "the --runner command calls {program}, which is not installed, or not on the PATH that cron gives it"
            )),
            None => Ok("the --runner command was not tried, as a rehearsal starts no agent".into()),
        };
    }
    let agent::Login { question, command: login, key } =
        agent::adapter(config).login().ok_or("it has no login")?;
    let answer = Site::here(env).ask(&program, &question);
    let program = program.display();
    match answer.status {
        child::Status::Exited(0) => Ok(format!("{program} is logged in")),
        // Codex reports that it is logged out even when this key would work.
        child::Status::Exited(1) if env.get(key).is_some() => {
            Ok(format!("{program} is there, and {key} is set"))
        }
        child::Status::Exited(1) => {
            Err(format!("{program} is not logged in: run `{login}`, or put {key} in $JSC_HOME/env"))
        }
        _ => Err(format!("{program} {}", answer.account())),
    }
}
