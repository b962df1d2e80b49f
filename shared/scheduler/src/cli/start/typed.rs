//! `jsc-start --record` counts a run that a person typed against its job's schedule.

use crate::start::reconcile;
use crate::store::Context;
use jsc_base::{Result, places::var};
use jsc_filters::sources::schedule::counted_under;

/// It prints nothing, since a prompt hook's output goes to the model.
pub(super) fn record(context: &Context, prompt: &str) -> Result<()> {
    // A run that jsc started passes through the same hook, and has been counted already.
    if var("JSC_RUN").is_some() {
        return Ok(());
    }
    let schedule = context.project.schedule();
    let Some(job) = counted_under(prompt, schedule.jobs()) else { return Ok(()) };
    let locked = context.project.lock()?;
    let mut snapshot = reconcile::ledger_to_change(context, &locked)?;
    let history = snapshot.live.ledger.history(&job.name);
    history.count_start(snapshot.now);
    // A typed run is given no items, so `$LAST_RUN` must not move past the items that are waiting.
    if !job.each {
        history.last_run = Some(snapshot.now);
    }
    snapshot.live.save(&locked)
}
