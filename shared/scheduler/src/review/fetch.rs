//! Asks the remote and the forge what has become of the open results.

use crate::results::{Need, Reader, Results};
use crate::store::{Context, RunDir, file::file_name, paths};
use jsc_base::{Result, Time, atomic};
use jsc_git::Forge;
use std::fs;

/// How long a tick waits before it asks again for the same job.
const INTERVAL: i64 = 15 * 60;

/// Fetches, and notes which pull requests have been merged or closed. With `job`, only its pull
/// requests are asked about. Returns what could not be found out.
pub(crate) fn fetch(context: &Context, job: Option<&str>) -> Result<Vec<String>> {
    let Some(repo) = context.repo()? else { return Ok(Vec::new()) };
    repo.fetch_base();
    let results = Results::read(context, Need::Waiting, Reader::Acts)?;
    repo.fetch_from_project(results.open().filter_map(|entry| entry.run.target.as_deref()));
    let mut failures: Vec<_> = repo.fetch_error().map(ToString::to_string).into_iter().collect();
    let results = Results::read(context, Need::Waiting, Reader::Acts)?;
    for entry in results.open().filter(|entry| job.is_none_or(|job| job == entry.run.job)) {
        let Some(dir) = RunDir::of(&context.project.state, &entry.run.id) else { continue };
        let Some(record) = dir.load()?.filter(|record| record.config.pr_with.is_none()) else {
            continue;
        };
        let Some(url) = record.result.pr_url() else { continue };
        match Forge::of(&repo).status(url) {
            Ok(status) => drop(dir.update(&context.project.lock()?, |record| {
                record.result.pr.iter_mut().for_each(|pr| pr.take_in(&status))
            })?),
            Err(error) => {
                // The forge would most likely fail in the same way, as slowly, for each of the others.
                failures.push(error.message);
                break;
            }
        }
    }
    Ok(failures)
}

/// Fetches for a tick, unless no result is open or it has just done so. Says whether it fetched.
pub(crate) fn for_tick(context: &Context, job: &str, whose: Option<&str>) -> Result<bool> {
    let (path, now) = (paths::asked(&context.project.state).join(file_name(job)), Time::now()?);
    let asked_at = fs::read_to_string(&path).ok().and_then(|text| text.parse::<Time>().ok());
    if asked_at.is_some_and(|at| now.since(at).abs() < INTERVAL) {
        return Ok(false);
    }
    let results = Results::read(context, Need::Waiting, Reader::Acts)?;
    if !results.open().any(|entry| whose.is_none_or(|whose| whose == entry.run.job)) {
        return Ok(false);
    }
    atomic::write_unsynced(&path, now.to_string().as_bytes())?;
    fetch(context, whose).map(|_| true)
}
