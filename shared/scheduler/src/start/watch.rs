//! Watches a run's pull request, and merges it once everything allows that.

use super::again::{Again, Purpose};
use crate::checkout::start;
use crate::plan::Origin;
use crate::publish::{Asker, Door, Refusal};
use crate::store::{Context, Note, Placing, PullRequest, PullRequestEnd, Record, RunDir, paths};
use jsc_base::{DAY, Error, Result, Time, lock};
use jsc_git::{CommitId, Forge};

/// How long a pull request is watched.
pub(super) const WATCHED_FOR: i64 = 7 * DAY;

/// The first argument of the process that verifies a run's work on the present base.
pub(crate) const RECHECK: &str = "--recheck";

/// For this long every tick looks, and after it one in [`LATER_INTERVAL`].
const CLOSELY_FOR: i64 = 3600;
const LATER_INTERVAL: i64 = 900;

/// What follows a look.
pub(super) enum Next {
    LookAt(Time),
    /// An update of the run has started, whose end begins a new watch.
    Update(RunDir),
    Nothing,
}

/// Looks at a run's pull request, and merges it if it is ready.
pub(super) fn look(context: &Context, dir: &RunDir, record: &Record, now: Time) -> Result<Next> {
    let (Some(repo), Some(mut pr), Some(pushed), Some(end)) =
        (context.repo()?, record.result.pr.clone(), &record.result.pushed, &record.latest.end)
    else {
        return Ok(Next::Nothing);
    };
    let age = now.since(end.at);
    let door = Door::new(context, repo, record, Asker::Tick)?;
    let (cause, is_final) = match try_merge(&door, &mut pr, &pushed.commit, age) {
        Ok(None) => (None, pr.end.is_some()),
        Ok(Some(Refusal::Behind)) if lacks_base(&door, &pushed.commit) => {
            match update(context, dir, record) {
                Ok(run) => return Ok(Next::Update(run)),
                Err(why) => {
                    (Some(format!("{}, and the update waits: {why}", Refusal::Behind)), false)
                }
            }
        }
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
    if is_final || age > WATCHED_FOR {
        return Ok(Next::Nothing);
    }
    Ok(Next::LookAt(if age < CLOSELY_FOR { now } else { now.plus(LATER_INTERVAL) }))
}

/// Whether an update would add anything. What the forge says may be out of date.
fn lacks_base(door: &Door<'_>, commit: &CommitId) -> bool {
    let base = door.repo.remote_base(door.record.config.base.as_deref());
    base.is_some_and(|(_, tip)| !door.repo.git.is_ancestor(&tip, commit))
}

/// Starts an attempt that merges the base in, verifies that and pushes it. The same merge has just
/// passed its recheck, so it needs no agent. The forge's own update would make a head that has no pass.
fn update(context: &Context, dir: &RunDir, record: &Record) -> Result<RunDir> {
    if record.checkout.is_none() {
        return Err(Error::refusal("the run has no checkout of its own"));
    }
    let purpose = Purpose::Update(Placing::default());
    let again = Again { dir, record, purpose, origin: Origin::FollowUp, causes: Vec::new() };
    again.start(context)?.map_err(|refusal| Error::refusal(refusal.message))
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
    // The base is fetched only once everything else allows the merge, or an update.
    let ask = || door.ask_to_merge([&before, pr], &status, commit, age);
    let mut answer = ask();
    if matches!(answer, Ok(_) | Err(Refusal::Behind)) {
        start::fetch(&door.repo, door.record.config.base.as_deref());
        answer = ask();
    }
    match (answer, door.repo.fetch_error()) {
        (Ok(_) | Err(Refusal::Behind), Some(error)) => return Err(error.clone().into()),
        (Err(refusal), _) => return Ok(Some(refusal)),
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
