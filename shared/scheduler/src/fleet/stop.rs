//! Ends one run by asking its supervisor. A signal is sent only to an agent whose supervisor has
//! died, and only if it is the process in the run's record.

use crate::program;
use crate::start::reconcile;
use crate::start::sweep::sweep;
use crate::store::Context;
use jsc_base::{Exit, Result, Time, child};

use crate::store::{Cause, End, Fleet, ObservedRun, Record, RunDir, project};
use jsc_filters::wire::{RunState, SessionVerdict, Verdict, Verdicts};
use std::time::Duration;

/// How long to wait for a run to end. It outlasts a supervisor's shutdown and a start's fetch.
const PATIENCE: Duration = Duration::from_secs(60);
const COST: &str = "The answer in flight and the run's background processes are lost. Its commits and its uncommitted files are kept.";

pub(super) fn verdict_on(
    record: &Record,
    verdict: Verdict,
    message: Option<String>,
) -> SessionVerdict {
    SessionVerdict {
        id: record.id.clone(),
        name: record.job.clone(),
        task: record.task().map(String::from),
        verdict,
        message,
    }
}

pub(crate) fn stop(dir: &RunDir) -> Result<(Verdicts, Exit)> {
    Fleet::here()?.revival_list()?;
    let judged = end_for_good(dir, Cause::Stop)?;
    let exit = Exit::yes_if(judged.verdict != Verdict::Unconfirmed);
    Ok((Verdicts::new(vec![judged], COST), exit))
}

/// Ends a run, and removes it from the revival list and from the list of lost runs.
pub(crate) fn end_for_good(dir: &RunDir, cause: Cause) -> Result<SessionVerdict> {
    let judged = end(dir, cause)?;
    let fleet = Fleet::here()?;
    if fleet.has_revival_list() {
        let lock = fleet.lock()?;
        if let Some(mut revival_list) = fleet.revival_list()? {
            revival_list.runs.retain(|checkpoint| checkpoint.run != dir.id());
            fleet.save_revival_list(&revival_list, &lock)?;
        }
    }
    let run = dir.require()?;
    if run.state == RunState::Lost && cause == Cause::Stop {
        let context = Context::of_run(&run.record)?;
        sweep(&context);
        let locked = context.project.lock()?;
        let mut live = reconcile::close_ended_runs(&context, &locked)?.live;
        live.ledger.jobs.values_mut().for_each(|it| it.lost.retain(|lost| lost != dir.id()));
        live.save(&locked)?;
    }
    Ok(judged)
}

/// Ends a run for `cause`, unless it has already ended for another reason.
pub(crate) fn end(dir: &RunDir, cause: Cause) -> Result<SessionVerdict> {
    let mut run = dir.require()?;
    if run.state == RunState::Running && !run.orphaned {
        dir.ask_to_end(run.record.number(), cause)?;
        child::until(PATIENCE, || !dir.is_locked(run.record.number()).unwrap_or(false));
        run = dir.require()?;
    }
    if run.orphaned {
        program::end_processes(&run.record.id, run.record.latest.process());
        run = close(dir, cause, |state| state == RunState::Lost)?;
    } else if run.state == RunState::Suspended && cause != Cause::Suspension {
        run = close(dir, cause, |state| state == RunState::Suspended)?;
    }
    let (verdict, message) = match (run.state, run.record.latest.end.as_ref()) {
        (RunState::Running, _) => {
            (Verdict::Unconfirmed, Some("the run was asked to end, but has not ended yet".into()))
        }
        (RunState::Suspended, _) => (Verdict::Suspended, None),
        (RunState::Stopped, Some(end)) if end.cause == Cause::Handoff => (Verdict::HandedOff, None),
        (RunState::Stopped, _) => (Verdict::Stopped, run.record.latest.message()),
        (ended, _) => (Verdict::Absent, Some(format!("the run had already ended: {ended}"))),
    };
    Ok(verdict_on(&run.record, verdict, message))
}

/// Records the end of a run that has no supervisor. It holds the project's lock so that the run
/// cannot be revived meanwhile.
fn close(dir: &RunDir, cause: Cause, still: impl Fn(RunState) -> bool) -> Result<ObservedRun> {
    let locked = project::lock(dir.state())?;
    let ObservedRun { mut record, state, .. } = dir.require()?;
    if still(state) {
        let now = Time::now()?;
        record.latest.assume_accepted();

        let before = record.latest.end.take().unwrap_or_else(|| End::new(now, cause, None));
        record.latest.end =
            Some(End { at: now, cause, reason: Some(cause.as_requested()), ..before });
        dir.finish(&record)?;
        drop(locked);
        if let Ok(context) = Context::of_run(&record) {
            sweep(&context);
        }
    }
    dir.require()
}
