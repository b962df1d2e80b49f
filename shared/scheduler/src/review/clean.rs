//! `clean`, and the removal of what a merged or dropped run has left.

use super::{Claimed, Session, say};
use crate::checkout::Scratch;
use crate::program::caches::{self, Trimmed};
use crate::results::entry::{Entry, Place};
use crate::results::{Need, Reader, Results};
use crate::run::retention;
use crate::start::sweep::sweep;
use crate::store::{Context, Record, RunDir, paths, work_folder};
use jsc_base::{Error, Result, Time};
use jsc_filters::wire::Review;
use jsc_git::{Branches, Repo};

impl Session<'_> {
    /// Removes the checkouts and branches of the merged results, and what was left by a drop or a merge
    /// that was cut off.
    pub(crate) fn clean(&self) -> Result<Vec<Error>> {
        let Some(repo) = self.context.repo()? else { return Ok(Vec::new()) };
        sweep(self.context);
        let results = Results::read(self.context, Need::All, Reader::Acts)?;
        let branches = Branches::read(&repo)?;
        let mut errors = Vec::new();
        for entry in &results.entries {
            let is_decided = entry.review() == Some(Review::Merged) || entry.run.dropped.is_some();
            if is_decided
                && has_remains(&repo, &branches, entry)
                && let Some(dir) = RunDir::of(repo.state, &entry.run.id)
            {
                errors.extend(self.claim_and_clean_up(&repo, &dir).err());
            }
        }
        retention::expire(self.context, &repo, Time::now()?);
        Scratch::clear_abandoned(&repo);
        Ok(errors)
    }

    fn claim_and_clean_up(&self, repo: &Repo<'_>, dir: &RunDir) -> Result<()> {
        let mut claimed = self.claim(dir)?;
        say(format_args!("cleaning up after {}", claimed.name))?;
        self.clean_up(repo, &mut claimed)
    }

    /// Removes what is left of a run that has been decided on. Its work is set aside first, unless the
    /// default branch is certain to have all of it.
    pub(super) fn clean_up(&self, repo: &Repo<'_>, claimed: &mut Claimed) -> Result<()> {
        delete_branches(repo, &[self.retire(repo, claimed)?])
    }

    /// Does all of [`Session::clean_up`] but [`delete_branches`], and returns the record to give to that.
    pub(super) fn retire(&self, repo: &Repo<'_>, claimed: &mut Claimed) -> Result<Record> {
        self.close(claimed)?;
        let (record, entry) = (&claimed.run.record, claimed.entry.as_ref());
        let is_certain = record.result.dropped.is_none()
            && (record.result.merged_as.is_some()
                || entry.is_some_and(|entry| entry.found_in.as_ref() == entry.work()));
        if !is_certain || record.result.snapshot.is_some() {
            retention::keep_dropped(repo, record)?;
        }
        let before = self.forget_snapshot(claimed)?;
        // Git will forget the branch of a squash, and then only the record can say where it went.
        let found_in = claimed.entry.as_ref().and_then(|entry| entry.found_in.clone());
        if found_in.is_some() {
            self.update(claimed, |record| {
                record.result.merged_as = record.result.merged_as.take().or(found_in)
            })?;
        }
        Ok(before)
    }

    /// Returns the record as it was, which says whether the snapshot's ref has to go.
    pub(super) fn forget_snapshot(&self, claimed: &mut Claimed) -> Result<Record> {
        let record = claimed.run.record.clone();
        if record.result.snapshot.is_some() {
            self.update(claimed, |record| record.result.snapshot = None)?;
        }
        Ok(record)
    }
}

/// Whether a run still has a branch of its own, or a worktree that a person has opened.
fn has_remains(repo: &Repo<'_>, branches: &Branches, entry: &Entry) -> bool {
    let has_branch = !matches!(entry.run.place, Place::ProjectFolder(_))
        && entry.run.branch.as_ref().is_some_and(|name| branches.local(name).is_some());
    has_branch || paths::opened(repo.state).join(&entry.run.id).exists()
}

/// Keeps the project's caches within their bound, and empties them if the disk is low.
pub(crate) fn free_caches(context: &Context) -> Result<()> {
    let work = context.env().and_then(|env| work_folder::of_project(env, &context.project.state));
    // A work folder that cannot be used holds no caches of this user's.
    let Ok(work) = work else { return Ok(()) };
    match caches::make_room(&work_folder::caches(&work)) {
        Trimmed::Freed(0) => Ok(()),
        Trimmed::Freed(bytes) => {
            say(format_args!("emptied {} MiB of caches", bytes.div_ceil(1 << 20)))
        }
        Trimmed::InUse => say("the caches stay, since a run is using them"),
    }
}

/// Deletes the branches of runs that have been decided on, and says which had to stay.
pub(super) fn delete_branches(repo: &Repo<'_>, records: &[Record]) -> Result<()> {
    for note in retention::delete_branches(repo, records)? {
        say(note)?;
    }
    Ok(())
}
