//! Clears away the checkouts that no supervisor looks after, and saves what people do in opened ones.

use crate::checkout::{Checkout, names_of_runs};
use crate::program::end_processes;
use crate::run::release::{Holding, Release};
use crate::store::{Context, ObservedRun, RunDir};
use jsc_base::{Lock, Result};
use jsc_filters::wire::RunState;

/// Does so for the whole project. It can take as long as a teardown command, so the caller must not hold
/// the project's lock. Whatever fails is in its run's message, and is tried again next time.
pub(crate) fn sweep(context: &Context) {
    for name in names_of_runs(&context.project.state) {
        let Some(dir) = RunDir::of_checkout(&context.project.state, &name) else { continue };
        let is_due = |run: ObservedRun| !run.state.is_in_flight() || dir.is_opened(&run.record);
        if dir.observe().ok().flatten().is_some_and(is_due)
            && let Ok(Some(_lock)) = Lock::try_for(&dir.review_lock_path())
        {
            let _ = settle(context, &dir);
        }
    }
}

/// Does so for one run, whose review lock the caller holds, and returns the run as it then is.
pub(crate) fn settle(context: &Context, dir: &RunDir) -> Result<ObservedRun> {
    // An attempt that was being admitted before the review lock was taken is on record after this.
    let mut run = context.project.lock().and_then(|_locked| dir.require())?;
    let Some(repo) = context.repo()? else { return Ok(run) };
    if run.state == RunState::Running || !Checkout::latest(repo, &run.record).has_remains() {
        return Ok(run);
    }
    let release = Release { context, dir, holding: Holding::Review };
    if dir.is_opened(&run.record) && Checkout::latest(repo, &run.record).may_hold_work() {
        release.save(&mut run.record, None)?;
    } else if run.state != RunState::Suspended || dir.is_opened(&run.record) {
        if run.state == RunState::Lost {
            Checkout::of(repo, &run.record).tear_down();
            end_processes(dir.id(), None);
        }
        release.remove(&mut run.record, None)?;
    }
    Ok(run)
}
