//! Switches a job on, and shows the user what will run unattended.

use crate::agent;
use crate::checkout::start;
use crate::plan::decide::{could_start, preview};
use crate::plan::{JobSettings, Origin, Snapshot};
use crate::results::Reader;
use crate::start::{proof, reconcile};
use crate::store::{
    Context, Locked, Permissions, Pin, Publish, RunConfig, SandboxMode, SettingsFile,
};
use crate::timer::crontab;
use jsc_base::{Error, Result, output::say};
use jsc_filters::wire::{Agent, Hold, Job, Outcome, Schedule};

/// Switches the job on in `file`, which the caller saves. The ledger is saved first, because a
/// job that is on but missing from the ledger counts as having lost its history.
pub(crate) fn on(
    context: &Context,
    locked: &Locked,
    file: &mut SettingsFile,
    job: &Job,
    pin: bool,
) -> Result<()> {
    let mut snapshot = reconcile::ledger_to_change(context, locked)?;
    if pin && job.is_queue() {
        return Err(Error::usage("the queue has no files to pin"));
    }
    let pin = (pin || file.pin(&job.name).is_some()).then(|| -> Result<Pin> {
        let base = JobSettings::of(job, file).config.base;
        let pin = Pin::take(job, &context.project.root, context.repo()?.as_ref(), base.as_deref());
        pin.map_err(|why| Error::input(format!("`{}` cannot be pinned: {why}", job.name)))
    });
    let pin = pin.transpose()?;
    let settings = file.jobs.entry(job.name.clone()).or_default();
    let history = snapshot.live.ledger.history(&job.name);
    if std::mem::take(&mut history.forgotten)
        || (settings.on.is_some() && history.switched_on.is_none())
    {
        history.count_start(snapshot.now);
    }
    // Repeating `--on` must not move `$LAST_RUN` past work that is waiting.
    if settings.on != Some(true) || history.switched_on.is_none() {
        history.switched_on = Some(snapshot.now);
    }
    settings.on = Some(true);
    settings.pin = pin;
    if !job.is_queue()
        && let Some(repo) = context.repo()?
    {
        settings.accepted.get_or_insert_default().add(&repo, job);
    }
    snapshot.live.save(locked)
}

/// Says who does a run's work, with which rights, and how far that work is taken.
fn what_runs_do(config: &RunConfig) -> String {
    let worker = match (&config.runner, config.permissions) {
        (Some(runner), _) => format!("Its work is done by `{runner}`"),
        (None, Permissions::Edit) => {
            format!("Its work is done by {}, which may edit files", config.agent)
        }
        (None, Permissions::Full) => {
            format!("Its work is done by {}, with full permissions", config.agent)
        }
    };
    let fate = match config.publish {
        Publish::Nothing => "left uncommitted",
        Publish::Commit => "committed, but not pushed",
        Publish::Branch => "pushed as a branch",
        Publish::Pr => "opened as a pull request",
        Publish::Merge => "opened as a pull request, and merged once its checks pass",
    };
    format!("{worker}, and is {fate}.")
}

pub(crate) fn explain(context: &Context, schedule: &Schedule, job: &Job) -> Result<()> {
    let snapshot = Snapshot::read(context)?.complete(context, Reader::Reports)?;
    let settings = JobSettings::of(job, &snapshot.settings);
    let config = &settings.config;
    say(format_args!("{} is on. {}", job.name, what_runs_do(config)))?;
    if snapshot.settings.pin(&job.name).is_some() {
        say("it is pinned: a change to its files holds it until the next --on")?;
    }
    for (kind, line) in [
        ("check", &job.when.clone().filter(|_| !job.is_queue())),
        ("setup command", &config.setup),
        ("verify command", &config.verify),
        ("teardown command", &config.teardown),
    ] {
        let Some(line) = line else { continue };
        say(format_args!("this {kind} will run unattended:"))?;
        line.lines().try_for_each(|line| say(format_args!("    {line}")))?;
    }
    if !config.protect.is_empty() {
        say(format_args!("protected paths: {}", config.protect.join(", ")))?;
    }
    if let Some(window) = &settings.window {
        say(format_args!("runs start only within {window}"))?;
    }
    let decision = preview(job, &snapshot);
    let condition = match &job.when {
        Some(_) if job.is_queue() => ", if a task is ready",
        Some(_) => ", if the check finds work",
        None => "",
    };
    say(match decision.next {
        Some(next)
            if decision.outcome == Outcome::NotYet || decision.code == Some(Hold::Window) =>
        {
            format!("first run: {}{condition}", next.local())
        }
        _ if decision.outcome != Outcome::Held && could_start(job, &snapshot, Origin::Schedule) => {
            format!("first run: at the next tick{condition}")
        }
        _ => {
            format!("first run: not while it is {}. {}", decision.outcome, decision.message)
        }
    })?;
    let own_problems = schedule
        .problems
        .iter()
        .filter(|problem| !job.is_queue() && problem.path.ends_with(&job.file));
    let alone = job.is_skill()
        && !snapshot.is_shared(job)
        && context.repo()?.is_some_and(|repo| repo.has_remote());
    let exposes_login = snapshot.settings.confinement(&job.name).mode == SandboxMode::All
        && config.runner.is_none()
        && config.agent == Agent::Codex;
    let notes = [
        context.project.git_dir.is_none().then(|| {
            format!("{} is not a git repository, so runs work in that folder itself", context.project.root.display())
        }),
        alone.then(|| "the project is not shared, so another machine with this on would do the same work: `jsc-set --share`".into()),
        (!config.protect.is_empty() && config.publishes_for_itself()).then(|| "a runner's protected paths are checked only with a verify command: `--verify true` checks nothing else".into()),
        crontab::missing_clock().map(String::from),
        start::skill_is_there(context, job, &settings, false)?.and_then(|found| found.err()),
        agent::program(config, context.env()?).err(),
        proof::rehearse(context, job, &snapshot.settings, &settings.config).err(),
        exposes_login.then(|| "with --sandbox all, Codex's commands can read its login".into()),
    ];
    let mut notes =
        notes.into_iter().flatten().chain(own_problems.map(|problem| problem.message.clone()));
    notes.try_for_each(|note| say(format_args!("note: {note}")))
}
