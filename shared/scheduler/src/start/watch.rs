//! Watches a run's pull request, and merges it once everything allows that.

use crate::checkout::start;
use crate::publish::{Asker, Door, Refusal};
use crate::store::{Context, Note, PullRequest, PullRequestEnd, Record, RunDir, paths};
use jsc_base::{DAY, Result, Time, lock};
use jsc_git::{CommitId, Forge};

/// How long a pull request is watched.
pub(super) const WATCHED_FOR: i64 = 7 * DAY;

/// The first argument of the process that verifies a run's work on the present base.
pub(crate) const RECHECK: &str = "--recheck";

/// Looks at a run's pull request, merges it if it is ready, and returns when to look again.
pub(super) fn look(
    context: &Context,
    dir: &RunDir,
    record: &Record,
    now: Time,
) -> Result<Option<Time>> {
    let (Some(repo), Some(mut pr), Some(pushed), Some(end)) =
        (context.repo()?, record.result.pr.clone(), &record.result.pushed, &record.latest.end)
    else {
        return Ok(None);
    };
    let (age, door) = (now.since(end.at), Door::new(context, repo, record, Asker::Tick)?);
    let (cause, is_final) = match try_merge(&door, &mut pr, &pushed.commit, age) {
        Ok(None) => (None, pr.end.is_some()),
        Ok(Some(refusal)) => {
            if refusal == Refusal::BaseMoved {
                recheck(dir);
            }
            let is_told = !refusal.is_momentary() || age > WATCHED_FOR;
            (is_told.then(|| refusal.to_string()), refusal.is_final())
        }
        Err(error) => (Some(error.message), false),
    };
    dir.update(&context.project.lock()?, |stored| {
        stored.latest.notes.retain(|note| !matches!(note, Note::NotMerged { .. }));
        stored.latest.notes.extend(cause.map(|cause| Note::NotMerged { cause }));
        stored.result.pr = Some(pr);
    })?;
    // Every tick looks during the first hour, and then one in fifteen minutes.
    Ok((!is_final && age <= WATCHED_FOR).then(|| if age < 3600 { now } else { now.plus(900) }))
}

/// Brings `pr` up to date, and returns why it was not merged.
fn try_merge(
    door: &Door<'_>,
    pr: &mut PullRequest,
    commit: &CommitId,
    age: i64,
) -> Result<Option<Refusal>> {
    let (forge, Some(url)) = (Forge::of(&door.repo), pr.url.clone()) else {
        return Ok(Some(Refusal::NotOurs));
    };
    let (status, before) = (forge.status(&url)?, pr.clone());
    pr.take_in(&status);
    if pr.end.is_some() {
        return Ok(None);
    }
    // The base is fetched only once everything else allows the merge.
    let ask = || door.ask_to_merge([&before, pr], &status, commit, age);
    let answer = ask().and_then(|_| {
        start::fetch(&door.repo, door.record.config.base.as_deref());
        ask()
    });
    match (answer, door.repo.fetch_error()) {
        (Err(refusal), _) => return Ok(Some(refusal)),
        (_, Some(error)) => return Err(error.clone().into()),
        (Ok(checked), None) => door.merge_on_forge(&checked, &url)?,
    }
    // A merge queue accepts the request, and merges later or never.
    pr.queued = Some(commit.clone());
    pr.end = forge.state(&url).ok().and_then(PullRequestEnd::of);
    Ok(None)
}

/// The commands may take long, so a process of its own runs them, and a later tick finds the outcome.
fn recheck(dir: &RunDir) {
    if lock::is_held(&paths::recheck_lock(&dir.0)).is_ok_and(|is_held| !is_held)
        && let Some(process) = super::launch::detach(RECHECK, &dir.0)
    {
        super::launch::collect(process, false);
    }
}
