//! Bounds what a project's past takes on disk.

use super::worktree::worktree_path;
use crate::base::clock::{DAY, Time};
use crate::store::live_ledger::LiveLedger;
use crate::store::project;
use crate::store::runs::RunDir;
use std::path::Path;

const RECORDS_KEPT: usize = 1000;
/// A check finds the run for an item by its record, to resume it.
const ITEMS_KEPT_FOR: i64 = 90 * DAY;
const LOGS_KEPT: usize = 100;
/// How many are pruned after one run: more than a run adds, and never a long wait.
const PRUNED_AT_ONCE: usize = 50;

/// Removes old logs, and older records. A run that is open, or still has a worktree, stays.
pub(crate) fn prune(state: &Path, now: Time) {
    let Ok(runs) = RunDir::all(state) else { return };
    if runs.len() <= LOGS_KEPT {
        return;
    }
    let (Ok(_locked), Ok(live)) = (project::lock(state), LiveLedger::read(state)) else { return };
    let idle = |dir: &&RunDir| !live.was_open(dir.id()) && !worktree_path(state, dir.id()).exists();
    let unwanted = |dir: &&RunDir| {
        let record = dir.load().ok().flatten();
        !record.is_some_and(|record| {
            record.key.is_some() && now.since(record.latest.started_at) < ITEMS_KEPT_FOR
        })
    };
    for dir in runs.iter().skip(LOGS_KEPT).filter(idle).take(PRUNED_AT_ONCE) {
        let _ = std::fs::remove_file(dir.log());
    }
    for dir in
        runs.iter().skip(RECORDS_KEPT).rev().filter(idle).filter(unwanted).take(PRUNED_AT_ONCE)
    {
        let _ = dir.remove();
    }
}
