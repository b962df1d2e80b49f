//! Removes the worktree and branch of a run that was dropped or merged, and keeps its work for a while.

use super::baseline;
use super::marker::WorktreeMarker;
use super::remove::{Files, remove};
use crate::base::clock::{DAY, Time};
use crate::base::exit::Result;
use crate::base::lock::Lock;
use crate::base::places::show;
use crate::base::{atomic, text};
use crate::git::branches::Branches;
use crate::git::command::Git;
use crate::git::commit::CommitId;
use crate::git::repo::Repo;
use crate::git::staging::OWN_IDENTITY;
use crate::git::unfinished;
use crate::store::note::{BranchKept, Note};
use crate::store::paths;
use crate::store::record::{Record, Worktree};
use crate::store::runs::RunDir;
use std::fs;
use std::os::unix::fs::MetadataExt;

/// How long the work of a dropped run is kept.
pub(crate) const KEPT_DAYS: i64 = 30;

pub(crate) fn ref_name(run: &str) -> String {
    format!("refs/jsc/dropped/{run}")
}

/// The paths that are uncommitted in the run's worktree, and the commit that it has checked out.
pub(crate) fn worktree_state(
    repo: &Repo<'_>,
    record: &Record,
) -> Result<Option<(CommitId, Vec<String>)>> {
    if !record.worktree.as_ref().is_some_and(|worktree| super::is_ready(repo, worktree)) {
        return Ok(None);
    }
    let inside = Git { dir: record.folder(), ..repo.git };
    let paths = baseline::uncommitted_work(&inside)?.into_iter().map(|entry| entry.path).collect();
    Ok(inside.resolve("HEAD").map(|head| (head, paths)))
}

/// Points the run's ref under `refs/jsc/dropped` at its commits and uncommitted files. Says whether
/// there is such a ref now.
pub(crate) fn set_aside(repo: &Repo<'_>, record: &Record) -> Result<bool> {
    let Some(worktree) = &record.worktree else { return Ok(false) };
    let (name, changes) = (ref_name(&record.id), record.result.changes.as_ref());
    let saved = repo.git.resolve(&name);
    let work = match worktree_state(repo, record)?.filter(|(_, paths)| !paths.is_empty()) {
        Some((head, paths)) => {
            let message = format!("Uncommitted files of run {}", record.id);
            Some(Git { dir: record.folder(), ..repo.git }.snapshot(
                &head,
                &paths,
                &message,
                &OWN_IDENTITY,
            )?)
        }
        None => repo
            .git
            .resolve(&format!("refs/heads/{}", worktree.branch))
            .or_else(|| repo.git.resolve(&changes?.head)),
    };
    let base = changes.map(|changes| &changes.base).or(worktree.made_at.as_ref());
    let is_new = |work: &CommitId| {
        Some(work) != base && saved.as_ref().is_none_or(|saved| !repo.git.is_ancestor(work, saved))
    };
    let Some(work) = work.filter(is_new) else { return Ok(saved.is_some()) };
    atomic::write(
        &paths::dropped(repo.state).join(&record.id),
        Time::now()?.to_string().as_bytes(),
    )?;
    repo.git
        .write_locked(repo.lock_git().as_ref(), &["update-ref", "--create-reflog", &name, &work])?;
    Ok(true)
}

/// Deletes the refs that have been kept long enough.
pub(crate) fn expire(repo: &Repo<'_>, now: Time) {
    for entry in paths::dropped(repo.state).read_dir().into_iter().flatten().flatten() {
        let at = fs::read_to_string(entry.path()).ok().and_then(|text| text.parse::<Time>().ok());
        let name = ref_name(&entry.file_name().to_string_lossy());
        if at.is_some_and(|at| now.since(at) > KEPT_DAYS * DAY)
            && repo.git.write_locked(repo.lock_git().as_ref(), &["update-ref", "-d", &name]).is_ok()
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// Removes the worktree and the branch, and returns notes on whatever had to stay. Uncommitted files
/// go too if `files` says that they have been set aside.
pub(crate) fn discard(
    repo: &Repo<'_>,
    dir: &RunDir,
    record: &Record,
    files: Files,
) -> Result<Vec<Note>> {
    let Some(worktree) = &record.worktree else { return Ok(Vec::new()) };
    let mut notes = Vec::new();
    if let Some(reason) = remove(repo, worktree, files, &mut notes)? {
        notes.push(Note::WorktreeKept { path: worktree.path.clone(), reason });
        return Ok(notes);
    }
    let (lock, branches) = (repo.lock_git(), Branches::read(repo)?);
    let Some(tip) = branches.local(&worktree.branch) else { return Ok(notes) };
    let reason = if worktree.named {
        Some(BranchKept::NotTheRuns)
    } else if !is_the_runs(repo, dir, record, tip) {
        Some(BranchKept::OthersCommits)
    } else {
        let in_use = || Some(show(&unfinished::on_branch(repo, &worktree.branch)?.folder));
        branches
            .worktree_of(&worktree.branch)
            .map(String::from)
            .or_else(in_use)
            .map(BranchKept::CheckedOut)
    };
    match reason {
        Some(reason) => notes.push(Note::BranchKept { branch: worktree.branch.clone(), reason }),
        None => delete_branch(repo, lock.as_ref(), worktree, tip)?,
    }
    Ok(notes)
}

/// Deletes the branch if it is still at `tip`. If git is killed meanwhile, the marker tells the next
/// try that the lock file on the branch is ours to clear.
fn delete_branch(
    repo: &Repo<'_>,
    lock: Option<&Lock>,
    worktree: &Worktree,
    tip: &CommitId,
) -> Result<()> {
    let marker = WorktreeMarker::of(repo, &worktree.path);
    let marked = if marker.has_remains() { None } else { marker.create().ok() };
    let name = format!("refs/heads/{}", worktree.branch);
    let deleted = repo.git.write_locked(lock, &["update-ref", "-d", &name, tip]);
    if marked.is_some() {
        marker.remove()?;
    }
    Ok(deleted.map(drop)?)
}

/// Whether the run made every commit up to `tip`. A record of format 1 does not list its commits, so
/// there the commit must be no younger than the run's log.
fn is_the_runs(repo: &Repo<'_>, dir: &RunDir, record: &Record, tip: &CommitId) -> bool {
    if let Some(changes) = &record.result.changes {
        return repo.git.is_ancestor(tip, &changes.head);
    }
    let listed =
        repo.git.read(&["rev-list", "--max-count=1", "--timestamp", tip]).unwrap_or_default();
    let made_at = listed.split(' ').next().and_then(text::digits::<i64>);
    let ended_at = dir.log().metadata().map(|it| it.mtime()).ok().or(record
        .latest
        .end
        .as_ref()
        .map(|end| end.at.epoch()));
    made_at.zip(ended_at).is_some_and(|(made_at, ended_at)| made_at <= ended_at)
}
