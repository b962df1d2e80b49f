//! Clears up after runs that have ended, or lost their supervisors.

use crate::base::exit::Result;
use crate::plan::planner::Planner;
use crate::plan::snapshot::Snapshot;
use crate::run::process::end_processes;
use crate::run::worktree;
use crate::store::picks::PicksFile;
use crate::store::project::{Locked, Project};
use crate::store::runs::RunDir;
use crate::wire::runs::RunState;

/// The current snapshot, with what has ended entered in the ledger, and cleared up after.
pub(crate) fn settle(planner: &Planner, locked: &Locked) -> Result<Snapshot> {
    let mut snapshot = planner.snapshot()?;
    if snapshot.ledger_damage.is_some() {
        return Ok(snapshot);
    }
    for mut run in std::mem::take(&mut snapshot.standing.closed) {
        let Some(dir) = RunDir::of(&planner.project.state, &run.record.id) else { continue };
        let is_lost = run.state == RunState::Lost;
        if is_lost {
            end_processes(&run.record.id, None);
        }
        if is_lost || worktree::is_unreleased(planner, &run.record) {
            worktree::release(planner, &dir, &mut run.record);
        }
    }
    distrust_future(&mut snapshot);
    snapshot.standing.save(locked)?;
    Ok(snapshot)
}

/// Whether [`settle`] has anything to write.
pub(crate) fn is_unsettled(snapshot: &mut Snapshot) -> bool {
    distrust_future(snapshot);
    !snapshot.standing.is_saved()
}

fn distrust_future(snapshot: &mut Snapshot) {
    for (name, history) in &mut snapshot.standing.ledger.commands {
        let shared = snapshot
            .share
            .as_ref()
            .and_then(|share| share.view.board.commands.get(name)?.last_start);
        history.distrust_future(history.last_start.max(shared), snapshot.now);
    }
}

/// Ends the agents that have outlived their supervisors: nobody keeps their logs or deadlines.
pub(crate) fn end_orphans(snapshot: &Snapshot) {
    for run in snapshot.standing.in_flight.iter().filter(|run| run.orphaned) {
        end_processes(&run.record.id, run.record.latest.process.as_ref());
    }
}

/// Takes back the picks under some names, so that nothing starts on another command's switch.
pub(crate) fn take_back(project: &Project, names: &[String]) -> Result<()> {
    let locked = project.lock()?;
    let mut picks = PicksFile::load(&project.state)?;
    picks.withdraw(names);
    picks.save(project, &locked)
}
