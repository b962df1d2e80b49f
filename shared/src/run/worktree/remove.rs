//! Removes a run's worktree and its empty branch, unless that would lose work.

use super::marker::WorktreeMarker;
use super::own_branch;
use crate::base::exit::Result;
use crate::git::command::Git;
use crate::git::repo::Repo;
use crate::store::context::Context;
use crate::store::note::{KeptReason, Note};
use crate::store::record::{Cause, Record, Worktree};
use crate::store::runs::RunDir;
use std::path::Path;

/// Whether an attempt's end was written, and whoever wrote it died before [`release`] was done.
pub(crate) fn is_unreleased(context: &Context, record: &Record) -> bool {
    let (Some(worktree), Some(_)) = (&record.worktree, &record.latest.end) else { return false };
    let has_remains = |repo: Repo<'_>| WorktreeMarker::of(&repo, worktree).has_remains();
    !record.latest.kept_worktree() && context.repo().ok().flatten().is_some_and(has_remains)
}

/// Removes what an ended attempt no longer needs, and notes in its record what had to stay.
pub(crate) fn release(context: &Context, dir: &RunDir, record: &mut Record) {
    let Some(worktree) = &record.worktree else { return };
    let cause = record.latest.end.as_ref().map(|end| end.cause);
    let mut notes = Vec::new();
    let kept = match context.repo() {
        _ if matches!(cause, Some(Cause::Suspension | Cause::Handoff)) => {
            Some(KeptReason::WorkGoesOn)
        }
        Ok(Some(repo)) => remove(&repo, worktree, &mut notes)
            .unwrap_or_else(|error| Some(KeptReason::Error(error.message))),
        _ => Some(KeptReason::Error("its repository cannot be reached".into())),
    };
    notes.extend(kept.map(|reason| Note::WorktreeKept { path: worktree.path.clone(), reason }));
    if !notes.is_empty() && cause.is_some() {
        record.latest.notes.extend(notes);
        let _ = dir.save(record);
    }
}

/// Returns why the worktree was kept, if it was.
fn remove(
    repo: &Repo<'_>,
    worktree: &Worktree,
    notes: &mut Vec<Note>,
) -> Result<Option<KeptReason>> {
    let marker = WorktreeMarker::of(repo, worktree);
    let lock = marker.lock_git(repo, &worktree.branch)?;
    let change = |args: &[&str]| repo.git.write_locked(lock.as_ref(), args);
    let folder = Path::new(&worktree.path);
    if folder.join(".git").exists() {
        let inside = Git { dir: folder, ..repo.git };
        if !inside.read(&["status", "--porcelain", "--untracked-files=normal"])?.is_empty() {
            return Ok(Some(KeptReason::Dirty));
        }
        let holders = [
            "for-each-ref",
            "--count=1",
            "--contains",
            "HEAD",
            "refs/heads",
            "refs/remotes",
            "refs/tags",
        ];
        if inside.read(&holders)?.is_empty()
            && let Some(head) = inside.resolve("HEAD")
        {
            let branch = own_branch(repo, &format!("rescued-{}", head.short()));
            change(&["branch", &branch, &head])?;
            notes.push(Note::Rescued { branch });
        }
        // On a disk too full for a marker, removing the worktree is what makes room.
        let _ = marker.create();
        match change(&["worktree", "remove", &worktree.path]) {
            // Git exits 128 when it refuses before touching anything. Other failures come halfway.
            Err(error) if error.code() == Some(128) || !marker.exists() => {
                marker.remove()?;
                return Err(error.into());
            }
            _ => marker.clear()?,
        }
    } else if !folder.exists() {
        let _ = marker.create();
        // Git may still list the worktree, and would then keep its branch checked out for good.
        let _ = change(&["worktree", "remove", &worktree.path]);
    }
    let tip = repo.git.resolve(&format!("refs/heads/{}", worktree.branch));
    if tip.is_some() && tip == worktree.made_at {
        // Git refuses this if somebody has the branch checked out, and then it is theirs to keep.
        let _ = change(&["branch", "--quiet", "-D", &worktree.branch]);
    }
    marker.remove().map(|()| None)
}
