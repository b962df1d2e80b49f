//! Bounds what a project's past takes on disk.

use super::retention;
use crate::checkout::names_of_runs;
use crate::program::caches;
use crate::results::{Need, Reader, Results};
use crate::store::{Context, LiveLedger, RunDir, paths, project, work_folder};
use jsc_base::{DAY, Time};
use std::path::Path;

const RECORDS_KEPT: usize = 1000;
/// An item's record is kept longer, because a check looks it up to resume the run.
const ITEMS_KEPT_FOR: i64 = 90 * DAY;
const BRIEFS_KEPT_FOR: i64 = 90 * DAY;
const LOGS_KEPT: usize = 100;
/// How many runs are pruned after each one. It is more than a run adds, and few enough to be quick.
const PRUNED_AT_ONCE: usize = 50;

/// Removes old logs, and older records. A run stays while it is in flight, needs attention or
/// has left files.
pub(crate) fn prune(context: &Context, now: Time) {
    let state = &context.project.state;
    remove_litter(state);
    if let Ok(work) = context.env().and_then(|env| work_folder::of_project(env, state)) {
        caches::trim(&work_folder::caches(&work));
    }
    if let Ok(Some(repo)) = context.repo() {
        retention::expire(context, &repo, now);
    }
    let Ok(runs) = RunDir::all(state) else { return };
    if runs.len() <= LOGS_KEPT {
        return;
    }
    let (Ok(_locked), Ok(live)) = (project::lock(state), LiveLedger::read(state)) else { return };
    let Ok(results) = Results::read_with(context, &live, Need::Waiting, Reader::Acts) else {
        return;
    };
    let records = live.in_flight.iter().flat_map(|run| &run.record.result.parents);
    let parents: Vec<_> = results.open().flat_map(|it| &it.run.parents).chain(records).collect();
    let checkouts: Vec<_> = names_of_runs(state).collect();
    let idle = |dir: &&RunDir| {
        !parents.iter().any(|it| *it == dir.id())
            && !live.was_open(dir.id())
            && !results.get(dir.id()).is_some_and(|entry| entry.needs_attention())
            && !checkouts.iter().any(|name| name == dir.id())
            && !paths::aside(state).join(dir.id()).exists()
    };
    let unwanted = |dir: &&RunDir| {
        let record = dir.load().ok().flatten();
        !record.is_some_and(|record| {
            record.result.snapshot.is_some()
                || (record.key.is_some() && now.since(record.latest.started_at) < ITEMS_KEPT_FOR)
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

/// Removes the temporary files that crashes have left, and old briefs. A brief stays for as long as
/// its run has uncommitted files.
fn remove_litter(state: &Path) {
    let home = paths::home_of(state);
    let own = [
        paths::keys,
        paths::journals,
        paths::briefs,
        paths::checkouts,
        paths::changed,
        paths::events,
        paths::dropped,
        Path::to_owned,
    ]
    .map(|folder| folder(state));
    let runs =
        RunDir::all(state).unwrap_or_default().into_iter().take(PRUNED_AT_ONCE).map(|dir| dir.0);
    let common = [paths::scheduler, paths::fleet, paths::limits].map(|folder| folder(home));
    for dir in own.into_iter().chain(common).chain(runs) {
        remove_old_files(&dir, DAY, |name| name.starts_with(".tmp"));
    }
    remove_old_files(&paths::briefs(state), BRIEFS_KEPT_FOR, |name| {
        let run = RunDir::of(state, name.split('.').next().unwrap_or(name))
            .and_then(|dir| dir.load().ok()?);
        run.is_none_or(|record| record.result.snapshot.is_none())
    });
    // Releases before 0.3.0 kept their caches here, and a run of theirs needs them while it has a sandbox.
    if jsc_base::paths_in(&paths::old_sandboxes(state)).next().is_none() {
        let _ = jsc_base::atomic::remove_tree(&paths::old_caches(state));
    }
}

fn remove_old_files(dir: &Path, seconds: i64, is_unwanted: impl Fn(&str) -> bool) {
    for entry in dir.read_dir().into_iter().flatten().flatten() {
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if is_unwanted(&entry.file_name().to_string_lossy())
            && age().is_some_and(|age| age.as_secs() > seconds.unsigned_abs())
        {
            let _ = std::fs::remove_file(entry.path());
        }
    }
}
