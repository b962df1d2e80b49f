//! Removes a run's worktree and its empty branch, unless that would lose work.

use super::discard;
use super::marker::{WorktreeMarker, branch_lock_file, files_with_extension};
use super::{baseline, strays, submodules};
use crate::base::exit::Result;
use crate::base::lock::Lock;
use crate::base::places::show;
use crate::git::command::Git;
use crate::git::repo::Repo;
use crate::results::changes;
use crate::store::context::Context;
use crate::store::note::{KeptReason, Note};
use crate::store::record::{Cause, Record, Worktree};
use crate::store::result::Changes;
use crate::store::runs::RunDir;
use crate::store::step::StepKind;
use std::fs;
use std::path::Path;

/// Whether an attempt's end was written, and whoever wrote it died before [`release`] was done.
pub(crate) fn is_unreleased(context: &Context, record: &Record) -> bool {
    let (Some(worktree), Some(_)) = (&record.worktree, &record.latest.end) else { return false };
    let has_remains = |repo: Repo<'_>| WorktreeMarker::of(&repo, &worktree.path).has_remains();
    !record.latest.kept_worktree() && context.repo().ok().flatten().is_some_and(has_remains)
}

/// Removes what an ended attempt no longer needs, and notes in its record what had to stay.
pub(crate) fn release(context: &Context, dir: &RunDir, record: &mut Record) {
    let Some(worktree) = &record.worktree.clone() else { return };
    let cause = record.latest.end.as_ref().map(|end| end.cause);
    let mut notes = Vec::new();
    let kept = match context.repo() {
        _ if matches!(cause, Some(Cause::Suspension | Cause::Handoff)) => {
            Some(KeptReason::WorkGoesOn)
        }
        Ok(Some(repo)) if record.result.dropped.is_some() => {
            let discarded = discard::set_aside(&repo, record)
                .and_then(|_| discard::discard(&repo, dir, record, Files::SetAside));
            discarded.map(|more| notes = more).err().map(|error| KeptReason::Error(error.message))
        }
        Ok(Some(repo)) => {
            // This is saved first, since it cannot be measured again once the worktree is gone.
            if record.latest.end.is_none()
                && let Some(changes) = salvage(&repo, record)
            {
                record.result.changes = Some(changes);
                let _ = dir.save(record);
            }
            remove(&repo, worktree, Files::Keep, &mut notes)
                .unwrap_or_else(|error| Some(KeptReason::Error(error.message)))
        }
        _ => Some(KeptReason::Error("its repository cannot be reached".into())),
    };
    notes.extend(kept.map(|reason| Note::WorktreeKept { path: worktree.path.clone(), reason }));
    if !notes.is_empty() {
        for note in notes {
            if record.attempts().all(|it| !it.notes.contains(&note))
                || matches!(note, Note::WorktreeKept { .. })
            {
                record.latest.notes.push(note);
            }
        }
        let _ = dir.save(record);
    }
}

/// Removes the lock files that git may have left in a run's own worktree and on its own branch, as
/// after a power cut. The run's processes must have been ended.
pub(crate) fn clear_git_locks(context: &Context, record: &Record) {
    let (Some(worktree), Ok(Some(repo))) = (&record.worktree, context.repo()) else { return };
    let _turn = repo.lock_git();
    let marker = WorktreeMarker::of(&repo, &worktree.path);
    let on_branch = (!worktree.named).then(|| branch_lock_file(&repo, &worktree.branch));
    for lock in files_with_extension(marker.entry(), "lock").chain(on_branch) {
        let _ = fs::remove_file(lock);
    }
}

/// Measures the work of an attempt whose supervisor died before it could.
fn salvage(repo: &Repo<'_>, record: &Record) -> Option<Changes> {
    record.worktree.as_ref().filter(|worktree| super::is_ready(repo, worktree))?;
    let inside = Git { dir: record.folder(), ..repo.git };
    if record.latest.steps.last()?.kind == StepKind::Setup {
        baseline::record(&inside, &[]).ok()?;
    }
    record.work_steps().next()?;
    let uncommitted = baseline::uncommitted_work(&inside).ok()?.into_iter().map(|entry| entry.path);
    changes::of_checkout(repo, record, inside.resolve("HEAD")?, uncommitted.collect()).ok()
}

/// What uncommitted files mean for the removal of their worktree.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Files {
    /// They keep it.
    Keep,
    /// They are safe in a commit, so it may go.
    SetAside,
}

/// Returns why the worktree was kept, if it was.
pub(super) fn remove(
    repo: &Repo<'_>,
    worktree: &Worktree,
    files: Files,
    notes: &mut Vec<Note>,
) -> Result<Option<KeptReason>> {
    let (folder, marker) = (Path::new(&worktree.path), WorktreeMarker::of(repo, &worktree.path));
    let lock = marker.lock_git(repo, Some(&worktree.branch))?;
    let is_checkout = folder.join(".git").exists();
    if is_checkout {
        strays::gather(repo, lock.as_ref(), worktree, notes)?;
        if let Some(reason) = reason_to_keep(repo, lock.as_ref(), folder, files, notes)? {
            free_users_branch(repo, lock.as_ref(), worktree);
            return Ok(Some(reason));
        }
    }
    // On a disk too full for a marker, removing the worktree is what makes room. If only the folder
    // is gone, git would go on listing the worktree and keep its branch checked out.
    let _marked = if is_checkout || !folder.exists() {
        let marked = marker.create();
        match repo
            .git
            .write_locked(lock.as_ref(), &["worktree", "remove", "--force", &worktree.path])
        {
            // Git exits 128 when it refuses before touching anything. Other failures come halfway.
            Err(error) if is_checkout && (error.code() == Some(128) || !marker.exists()) => {
                marker.remove()?;
                return Err(error.into());
            }
            _ => marker.clear()?,
        }
        marked.ok()
    } else {
        None
    };
    baseline::forget(folder)?;
    if worktree.made_at.is_some()
        && repo.git.resolve(&format!("refs/heads/{}", worktree.branch)) == worktree.made_at
    {
        // Git refuses this if somebody has the branch checked out, and then it is theirs to keep.
        let _ =
            repo.git.write_locked(lock.as_ref(), &["branch", "--quiet", "-D", &worktree.branch]);
    }
    marker.remove().map(|()| None)
}

fn reason_to_keep(
    repo: &Repo<'_>,
    lock: Option<&Lock>,
    folder: &Path,
    files: Files,
    notes: &mut Vec<Note>,
) -> Result<Option<KeptReason>> {
    let real_folder = folder.canonicalize().unwrap_or_else(|_| folder.into());
    let mut has_nested_work = false;
    for other in strays::other_worktrees(repo, folder) {
        let (is_nested, note) = (other.path.starts_with(&real_folder), other.note());
        if is_nested && note.is_none() {
            let _ = repo.git.write_locked(lock, &["worktree", "remove", &show(&other.path)]);
        }
        has_nested_work |= is_nested && note.is_some();
        notes.extend(note);
    }
    let inside = Git { dir: folder, ..repo.git };
    Ok(if WorktreeMarker::of(repo, folder).entry().join("locked").exists() {
        Some(KeptReason::Locked)
    } else if has_nested_work || submodules::hold_commits(&inside)? {
        Some(KeptReason::NestedWork)
    } else {
        // A commit cannot hold the files of another repository, or a name that is not UTF-8.
        let cannot_be_saved = |path: &str| {
            path.contains(char::REPLACEMENT_CHARACTER) || folder.join(path).join(".git").exists()
        };
        let work = baseline::uncommitted_work(&inside)?;
        work.iter()
            .any(|entry| files == Files::Keep || cannot_be_saved(&entry.path))
            .then_some(KeptReason::Dirty)
    })
}

/// Git lets only one worktree have a branch, so one that is kept gives up any branch but the run's
/// own. Its files and its commit stay as they are.
fn free_users_branch(repo: &Repo<'_>, lock: Option<&Lock>, worktree: &Worktree) {
    let inside = Git { dir: Path::new(&worktree.path), ..repo.git };
    if inside.current_branch().is_some_and(|branch| worktree.named || branch != worktree.branch) {
        let _ = inside.write_locked(lock, &["checkout", "--quiet", "--detach"]);
    }
}
