//! Puts decisions and problems together as the document that `jsc-plan` prints.

use super::{JobSettings, Snapshot};
use crate::store::{Context, Project, SettingsFile, event::Event};
use jsc_base::{child::quote, show, text};
use jsc_filters::wire::{Code, Decision, Job, Plan, Problem, Schedule};
use std::path::Path;

/// Returns the plan that holds these decisions, with every problem that affects them.
pub(crate) fn document(
    context: &Context,
    schedule: &Schedule,
    snapshot: &Snapshot,
    decisions: Vec<Decision>,
) -> Plan {
    let mut problems = schedule.problems.clone();
    problems.extend(snapshot.problems());
    problems.extend(snapshot.share.iter().filter_map(|share| share.view.trouble.clone()));
    if snapshot.settings.any_on() && problems.iter().all(|it| it.code != Code::RemoteUnreachable) {
        problems.extend(context.last_fetch_error().map(|error| {
            let message =
                format!("the last fetch failed, so runs may start from old code: {error}");
            Problem::new(Code::RemoteUnreachable, message, show(&context.project.root))
        }));
    }
    if snapshot.settings.any(|settings| settings.notify.is_some()) {
        problems.extend(unsent_events(&context.project.state));
    }
    let on = schedule.jobs().iter().filter(|job| snapshot.settings.is_on(&job.name));
    problems.extend(on.filter_map(|job| uncounted_cost(job, &snapshot.settings)));
    let listed = |name: &str| {
        schedule.root.is_none()
            || schedule.jobs().iter().any(|job| job.name == name)
            || schedule.unreadable_for(name).is_some()
    };
    let root = show(&context.project.root);
    // A linked worktree may lack a job that the checkout which the clock reads still has.
    let is_read = || {
        Project::of_state(&context.project.state, &snapshot.settings)
            .map_or(true, |read| context.project.is_at(&read.root))
    };
    let gone = snapshot.settings.on().filter(|name| !listed(name) && is_read());
    problems.extend(gone.map(|name| {
        let message =
            format!("`{name}` is on, but nothing schedules it any more: use `jsc-set {name} --off`, or `jsc-set NEW --adopt {}` if it was renamed", quote(name));
        Problem::new(Code::NoJob, message, &root)
    }));
    if snapshot.settings.jobs.is_empty()
        && let Some(old) = context.project.moved_from()
    {
        let message = format!(
            "this project was at {old}: `jsc-set --adopt {}` takes over its settings, history and kept checkouts",
            quote(&old)
        );
        problems.push(Problem::new(Code::Moved, message, &root));
    }
    Plan {
        root,
        pause: snapshot.pause_state.pause,
        unreadable: schedule.unreadable.clone(),
        problems,
        decisions,
    }
}

/// Returns a warning if the job has a budget in dollars but its runs never report a cost.
pub(crate) fn uncounted_cost(job: &Job, settings: &SettingsFile) -> Option<Problem> {
    uncounted_cost_of(job, settings, JobSettings::of(job, settings))
}

/// The same for runs with these settings, which may be a task's own.
pub(crate) fn uncounted_cost_of(
    job: &Job,
    settings: &SettingsFile,
    of_runs: JobSettings,
) -> Option<Problem> {
    let JobSettings { config, fallback, .. } = of_runs;
    let has_daily =
        settings.layers(&job.name).any(|settings| settings.budget.usd_per_day.is_some());
    let (flags, instead) = match (has_daily, config.usd_per_run.is_some()) {
        (true, true) => {
            ("--usd-per-day and --usd-per-run do", "--runs-per-day and --max-runtime do")
        }
        (true, false) => ("--usd-per-day does", "--runs-per-day does"),
        (false, true) => ("--usd-per-run does", "--max-runtime does"),
        (false, false) => return None,
    };
    let silent = if config.runner.is_some() {
        "a --runner command".into()
    } else if !config.agent.reports_cost() {
        config.agent.to_string()
    } else if let Some(reviewer) = config.reviewer.filter(|reviewer| !reviewer.agent.reports_cost())
    {
        format!("{}, the --reviewer,", reviewer.agent)
    } else {
        let fallback = fallback.filter(|fallback| !fallback.agent.reports_cost())?;
        format!("{}, the --fallback,", fallback.agent)
    };
    let message =
        format!("{silent} reports no cost, so {flags} not bound `{}`: {instead}", job.name);
    Some(Problem::new(Code::NoCost, message, &job.file))
}

/// Returns a problem for each event that cannot be read, and one for those whose notifier has failed.
fn unsent_events(state: &Path) -> Vec<Problem> {
    let (mut problems, mut errors) = (Vec::new(), Vec::new());
    for event in Event::all(state) {
        match event {
            Ok(event) => errors.extend(event.error),
            Err(problem) => problems.push(problem),
        }
    }
    problems.extend(errors.last().map(|error| {
        let message = format!(
            "{} could not be sent, and ticks try again for a day: the --notify command {error}",
            text::counted(errors.len(), "notification")
        );
        Problem::new(Code::NotifyFailed, message, "notify")
    }));
    problems
}
