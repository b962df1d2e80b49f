//! The writes that start nothing: closing ended runs, the journal, and pruning.

use super::checkout;
use super::watch::end_processes;
use crate::base::exit::Result;
use crate::plan::planner::Planner;
use crate::plan::snapshot::Snapshot;
use crate::store::journal::{self, Change, Event, Journal, Seen};
use crate::store::picks::PicksFile;
use crate::store::project::{self, Locked, Project};
use crate::store::runs::RunDir;
use crate::store::standing::Standing;
use crate::wire::plan::{Decision, Hold, Outcome};
use crate::wire::runs::RunState;
use std::path::Path;

const RECORDS_KEPT: usize = 1000;
const LOGS_KEPT: usize = 100;
/// How many are pruned after one run: more than a run adds, and never a long wait.
const PRUNED_AT_ONCE: usize = 50;

/// The current snapshot, with what has ended entered in the ledger, and cleared up after.
pub(crate) fn settle(planner: &Planner, locked: &Locked) -> Result<Snapshot> {
    let mut snapshot = planner.snapshot()?;
    if snapshot.ledger_damage.is_some() {
        return Ok(snapshot);
    }
    for mut run in std::mem::take(&mut snapshot.standing.closed) {
        let Some(dir) = RunDir::of(&planner.project.state, &run.record.id) else { continue };
        if run.state == RunState::Lost {
            end_processes(&run.record.id, None);
            checkout::release(planner, &dir, &mut run.record);
        }
    }
    distrust_future(&mut snapshot);
    snapshot.standing.save(locked)?;
    Ok(snapshot)
}

/// Whether [`settle`] has anything to write.
pub(super) fn is_unsettled(snapshot: &mut Snapshot) -> bool {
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
pub(super) fn end_orphans(snapshot: &Snapshot) {
    for run in snapshot.standing.in_flight.iter().filter(|run| run.orphaned) {
        end_processes(&run.record.id, run.record.latest.process.as_ref());
    }
}

/// Takes back the picks under some names, so that nothing starts on another command's switch.
pub(super) fn take_back(project: &Project, names: &[String]) -> Result<()> {
    let locked = project.lock()?;
    let mut picks = PicksFile::load(&project.state)?;
    picks.withdraw(names);
    picks.save(project, &locked)
}

pub(super) fn note_tick(planner: &Planner, snapshot: &Snapshot) -> Result<()> {
    let (state, now) = (&planner.project.state, snapshot.now);
    let gap = || journal::last_tick(state).filter(|last| now.since(*last) > journal::GAP);
    if gap().is_none() {
        return journal::note_tick(state, now);
    }
    let locked = planner.project.lock()?;
    if let Some(last_tick) = gap() {
        Journal::of_gaps(state).add(now, Event::Gap { last_tick }, &locked)?;
    }
    journal::note_tick(state, now)
}

/// Keeps the checks' results, and journals the outcomes that changed. If none did, it takes no lock.
pub(super) fn note_decisions(
    planner: &Planner,
    decisions: &[Decision],
    snapshot: &Snapshot,
) -> Result<()> {
    super::claim::remember(planner)?;
    let (seen, picks) = (&snapshot.seen, &snapshot.picks);
    let state = &planner.project.state;
    let mut foreseen = seen.clone();
    if news(&mut foreseen, decisions, picks).is_empty() && foreseen == *seen {
        return Ok(());
    }
    let locked = planner.project.lock()?;
    // A damaged one is reported with every plan, and left alone.
    let Ok(mut seen) = Seen::load(state) else { return Ok(()) };
    for decision in news(&mut seen, decisions, picks) {
        let run = decision
            .run
            .as_ref()
            .filter(|run| !decision.message.contains(*run))
            .map(|run| format!(" (run {run})"));
        let message = decision.message.clone() + &run.unwrap_or_default();
        let event = Event::Decided { outcome: decision.outcome, code: decision.code, message };
        Journal::of(state, &decision.command).add(decision.checked_at, event, &locked)?;
    }
    seen.save(state, &locked)
}

/// Brings `seen` up to date, and returns the decisions that are worth a line in the journal.
fn news<'a>(seen: &mut Seen, decisions: &'a [Decision], picks: &PicksFile) -> Vec<&'a Decision> {
    let mut news = Vec::new();
    for group in decisions.chunk_by(|a, b| a.command == b.command) {
        // These say only that another process was looking at the same moment.
        let telling = || {
            group.iter().filter(|decision| {
                !matches!(decision.outcome, Outcome::Unchecked | Outcome::StalePlan)
            })
        };
        let is_event = |decision: &&Decision| {
            decision.outcome.is_launched() || decision.outcome == Outcome::StartFailed
        };
        let Some(last) = telling().next_back() else { continue };
        let sighting = seen.commands.entry(last.command.clone()).or_default();
        let changed = sighting.journalled.replace((last.outcome, last.code))
            != Some((last.outcome, last.code));
        news.extend(
            telling().filter(is_event).chain(Some(last).filter(|last| changed && !is_event(last))),
        );
        if let Some(pin) = picks.pin(&last.command).filter(|_| last.code == Some(Hold::Changed)) {
            sighting.changed = Some(Change { pin: pin.id.clone(), message: last.message.clone() });
        }
        if last.last_check.is_some() {
            sighting.last_check.clone_from(&last.last_check);
        }
    }
    news
}

/// Removes old logs, and older records. A run that is open, or still has a worktree, stays.
pub(super) fn prune(state: &Path) {
    let Ok(runs) = RunDir::all(state) else { return };
    if runs.len() <= LOGS_KEPT {
        return;
    }
    let (Ok(_locked), Ok(standing)) = (project::lock(state), Standing::read(state)) else { return };
    let idle = |dir: &&RunDir| {
        !standing.was_open(dir.id()) && !state.join("worktrees").join(dir.id()).exists()
    };
    for dir in runs.iter().skip(LOGS_KEPT).filter(idle).take(PRUNED_AT_ONCE) {
        let _ = std::fs::remove_file(dir.log());
    }
    for dir in runs.iter().skip(RECORDS_KEPT).rev().filter(idle).take(PRUNED_AT_ONCE) {
        let _ = dir.remove();
    }
}
