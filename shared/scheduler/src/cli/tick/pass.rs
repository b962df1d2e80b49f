//! One tick's pass over one project: `jsc-schedule | jsc-plan | jsc-start`, except that each
//! job starts as soon as its own check is done.

use crate::plan::decide::{could_start, decide, preview};
use crate::plan::{Check, Origin, Planner, Snapshot, check, document::document};
use crate::results;
use crate::review::{fetch, follow};
use crate::share;
use crate::start::{base_trial, follow_up, journal, reconcile};
use crate::start::{scheduled::start_job, started::Started};
use crate::store::{Context, SettingsFile, file::file_name, paths};
use jsc_base::{Lock, Result, Time, parallel, places::var};
use jsc_filters::wire::{Decision, Hold, Job, Outcome, Plan, RunState, Schedule};
use std::time::{Duration, SystemTime};

/// Cron is a little late by a different amount each minute. A schedule that falls due this soon is
/// waited for, or `15m` would often be 16 minutes.
const JITTER: i64 = 5;

pub(crate) struct Pass {
    pub plan: Plan,
    pub started: Started,
    pub settings: SettingsFile,
}

/// Runs a pass. With `only`, it is an extra check of that one job between two ticks. Before any
/// check runs, `request_checks` is told which jobs want such extra checks, and how often.
pub(crate) fn run(
    planner: &Planner<'_>,
    only: Option<&str>,
    request_checks: impl Fn(&str, Duration),
) -> Result<Pass> {
    let context = planner.context;
    let schedule = context.project.schedule();
    let mut snapshot = Snapshot::read(context)?;
    let mut started = Started::default();
    let keeps_state = context.project.state.exists();
    if keeps_state {
        started.errors.extend(reconcile(context, &schedule, &mut snapshot).err());
    }
    let is_wanted = |job: &&Job| only.is_none_or(|name| name == job.name);
    let jobs: Vec<_> = schedule.jobs().iter().filter(is_wanted).collect();
    for job in jobs.iter().filter(|job| snapshot.settings.is_on(&job.name)) {
        if let Some(seconds) = job.check_every_seconds {
            request_checks(&job.name, Duration::from_secs(seconds.unsigned_abs()));
        }
    }
    let decisions = if share::has_pending_updates(context, &snapshot, schedule.jobs()) {
        sync_and_start(planner, &schedule, &jobs, &snapshot, &mut started)
    } else {
        plan_and_start_all(planner, &jobs, &snapshot, &mut started)
    };
    snapshot.share.iter_mut().for_each(|share| context.update_view(share));
    let plan = document(context, &schedule, &snapshot, decisions);
    if keeps_state {
        started.errors.extend(journal::note_decisions(context, &plan.decisions, &snapshot).err());
        started.errors.extend(snapshot.problems().into_iter().map(Into::into));
        reconcile::end_orphans(&snapshot);
        if only.is_none() {
            started.absorb(follow_up::run(context, &snapshot).unwrap_or_else(Started::from));
            started
                .absorb(follow::run(context, &schedule, &snapshot).unwrap_or_else(Started::from));
            started.absorb(base_trial::start_if_due(context, schedule.jobs(), &snapshot));
        }
        results::keep_current(context, &snapshot.live);
        if let Some(queue) = jobs.iter().find(|job| job.is_queue())
            && only.is_none()
            && started.runs.is_empty()
        {
            started.absorb(
                crate::review::night::start_if_due(context, queue, &snapshot)
                    .unwrap_or_else(Started::from),
            );
        }

        started.to_revive = snapshot.pause_state.pause.is_none()
            && snapshot.live.in_flight.iter().any(|run| run.state == RunState::Suspended);
    }
    Ok(Pass { plan, started, settings: snapshot.settings })
}

fn reconcile(context: &Context, schedule: &Schedule, snapshot: &mut Snapshot) -> Result<()> {
    if !schedule.clashes.is_empty() && snapshot.settings.clone().withdraw(&schedule.clashes) {
        reconcile::withdraw_settings(&context.project, &schedule.clashes)?;
        *snapshot = Snapshot::read(context)?;
    }
    crate::start::sweep::sweep(context);
    if reconcile::has_unsaved_changes(snapshot) {
        *snapshot = reconcile::close_ended_runs(context, &context.project.lock()?)?;
    }

    journal::note_tick(context, snapshot)
}

/// Shared jobs are decided once the claims are up to date. That may mean waiting for the remote,
/// so the machine's own automations are decided meanwhile, on another thread.
fn sync_and_start(
    planner: &Planner<'_>,
    schedule: &Schedule,
    jobs: &[&Job],
    snapshot: &Snapshot,
    started: &mut Started,
) -> Vec<Decision> {
    let context = planner.context;
    let halves = parallel::map(&[true, false], 2, |is_shared| {
        let mut half = jobs.to_vec();
        half.retain(|job| snapshot.is_shared(job) == *is_shared);
        let (mut started, mut current) = (Started::default(), None);
        if *is_shared {
            started.errors.extend(share::sync_claims(context, snapshot, schedule.jobs()).err());
            current = Snapshot::read(context).ok();
        }
        let snapshot = current.as_ref().unwrap_or(snapshot);
        (plan_and_start_all(planner, &half, snapshot, &mut started), started)
    });
    let mut decisions = Vec::new();
    for (decided, more) in halves {
        decisions.extend(decided);
        started.absorb(more);
    }
    decisions.sort_by_cached_key(|it| jobs.iter().position(|job| job.name == it.job));
    decisions
}

/// Every job's decisions, in order. Only those that could start cost more than a preview.
fn plan_and_start_all(
    planner: &Planner<'_>,
    jobs: &[&Job],
    snapshot: &Snapshot,
    started: &mut Started,
) -> Vec<Decision> {
    let (mut decided, mut ready) = (Vec::new(), Vec::new());
    for (index, job) in jobs.iter().enumerate() {
        let decision = preview(job, snapshot);
        let waits = decision.outcome == Outcome::NotYet && var("JSC_NOW").is_none();
        let soon = decision.next.filter(|next| waits && next.since(snapshot.now) <= JITTER);
        if soon.is_some() || could_start(job, snapshot, Origin::Schedule) {
            ready.push((index, soon));
        }
        decided.push(vec![decision]);
    }
    ready.sort_by_key(|(index, due)| (*due, jobs[*index].when.is_some()));
    let done = parallel::map(&ready, check::AT_ONCE, |(index, due)| {
        plan_and_start(planner, jobs[*index], *due)
    });
    for ((index, _), done) in ready.iter().zip(done) {
        match done {
            Ok((decisions, more)) => {
                decided[*index] = decisions;
                started.absorb(more);
            }
            Err(error) => started.errors.push(error),
        }
    }
    decided.into_iter().flatten().collect()
}

fn plan_and_start(
    planner: &Planner<'_>,
    job: &Job,
    due: Option<Time>,
) -> Result<(Vec<Decision>, Started)> {
    let context = planner.context;
    if let Some(due) = due {
        let due = SystemTime::UNIX_EPOCH + Duration::from_secs(due.epoch().unsigned_abs());
        let left = due.duration_since(SystemTime::now()).unwrap_or_default();
        std::thread::sleep(left.min(Duration::from_secs(JITTER.unsigned_abs())));
    }
    let path = paths::checks(&context.project.state).join(file_name(&job.name));
    let checking = job.when.as_ref().map(|_| Lock::try_for(&path)).transpose()?;
    if matches!(checking, Some(None)) {
        let busy = Check::NotRun("another tick is still running its check");
        let decisions = decide(job, &Snapshot::read(context)?, &busy, Origin::Schedule);
        return Ok((decisions, Started::default()));
    }
    let mut decisions = planner.plan(job, Origin::Schedule)?;
    // A result may have been merged or closed on the forge, which frees a held job and is news for a run.
    let is_held = decisions.iter().any(|decision| decision.code == Some(Hold::Review));
    if is_held || decisions.iter().any(|decision| decision.outcome.asks_for_run()) {
        let whose = if is_held { None } else { Some(&*job.name) };
        if fetch::for_tick(context, &job.name, whose).unwrap_or(false) && is_held {
            decisions = planner.plan(job, Origin::Schedule)?;
        }
    }
    let started = start_job(context, &mut decisions);
    Ok((decisions, started))
}
