//! Enters the ends of runs in the ledger, also for those that have lost their supervisors.

use super::events;
use crate::checkout::Checkout;
use crate::plan::Snapshot;
use crate::program::end_processes;

use crate::store::{Context, Locked, Project, SettingsFile};
use jsc_base::Result;
use jsc_filters::wire::RunState;

/// Enters the runs that have ended in the ledger, and returns the resulting snapshot.
pub(crate) fn close_ended_runs(context: &Context, locked: &Locked) -> Result<Snapshot> {
    let mut snapshot = Snapshot::read(context)?;
    if snapshot.ledger_damage.is_some() {
        return Ok(snapshot);
    }
    for run in std::mem::take(&mut snapshot.live.closed) {
        // Its slot is about to be given back, so nothing of it may go on running.
        if run.state == RunState::Lost {
            end_processes(&run.record.id, None);
            if let (Ok(Some(repo)), Some(own)) = (context.repo(), &run.record.checkout) {
                Checkout::of(repo, &run.record).clear_git_locks(&own.branch);
            }
        }
        let streak = snapshot.live.streaks.get(&run.record.id).copied().unwrap_or_default();
        let events = events::of_end(&run, streak, snapshot.now);
        events::store(events, &context.project.state, &snapshot.settings)?;
    }
    clamp_future_times(&mut snapshot);
    snapshot.live.save(locked)?;
    Ok(snapshot)
}

/// Like [`close_ended_runs`], for a caller that cannot do without the ledger.
pub(crate) fn ledger_to_change(context: &Context, locked: &Locked) -> Result<Snapshot> {
    let mut snapshot = close_ended_runs(context, locked)?;
    snapshot.ledger_damage.take().map_or(Ok(snapshot), |damage| Err(damage.into()))
}

/// Whether [`close_ended_runs`] has anything to write.
pub(crate) fn has_unsaved_changes(snapshot: &mut Snapshot) -> bool {
    clamp_future_times(snapshot);
    !snapshot.live.is_saved()
}

fn clamp_future_times(snapshot: &mut Snapshot) {
    for (name, history) in &mut snapshot.live.ledger.jobs {
        let state = snapshot.share.as_ref().map(|share| &share.view.shared_state);
        let shared = state.and_then(|state| state.jobs.get(name)?.last_start);
        history.clamp_future_times(history.last_start.max(shared), snapshot.now);
    }
}

/// Ends the agents that have outlived their supervisors, since nothing writes their logs or
/// enforces their deadlines.
pub(crate) fn end_orphans(snapshot: &Snapshot) {
    for run in snapshot.live.in_flight.iter().filter(|run| run.orphaned) {
        end_processes(&run.record.id, run.record.latest.process());
    }
}

/// Removes the settings under these names, so that no job starts because another of its name was
/// switched on.
pub(crate) fn withdraw_settings(project: &Project, names: &[String]) -> Result<()> {
    let locked = project.lock()?;
    let mut settings = SettingsFile::load(&project.state)?;
    settings.withdraw(names);
    settings.save(project, &locked)
}
