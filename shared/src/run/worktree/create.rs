//! Makes a run's branch and worktree.

use super::marker::WorktreeMarker;
use crate::base::exit::Result;
use crate::base::lock::Lock;
use crate::git::error::GitResult;
use crate::git::repo::{REMOTE, Repo};
use crate::store::record::Worktree;
use std::path::Path;

/// Makes the worktree, or leaves nothing of it behind.
pub(crate) fn create(repo: &Repo<'_>, worktree: &Worktree) -> Result<()> {
    let marker = WorktreeMarker::of(repo, worktree);
    let lock = marker.lock_git(repo, &worktree.branch)?;
    // A folder that is already there belongs to somebody, and git will refuse to use it.
    if !Path::new(&worktree.path).exists() {
        marker.create()?;
    }
    let add = ["worktree", "add", "--quiet", &worktree.path, &worktree.branch];
    let added = prepare_branch(repo, lock.as_ref(), worktree)
        .and_then(|()| repo.git.write_locked(lock.as_ref(), &add));
    if added.is_err() {
        marker.clear()?;
    }
    let unmarked = marker.remove();
    added?;
    unmarked
}

/// Makes the branch if it is new, and otherwise brings it up to date with the remote's.
fn prepare_branch(repo: &Repo<'_>, lock: Option<&Lock>, worktree: &Worktree) -> GitResult<()> {
    let (git, branch) = (repo.git, &worktree.branch);
    let set_branch =
        |args: &[&str]| git.write_locked(lock, &[&["branch", "--quiet"], args].concat());
    let tracking = format!("refs/remotes/{REMOTE}/{branch}");
    match (git.resolve(&format!("refs/heads/{branch}")), git.resolve(&tracking)) {
        (None, None) => {
            let commit = worktree.made_at.as_deref().unwrap_or("HEAD");
            set_branch(&["--no-track", branch, commit])?;
        }
        (None, Some(_)) => drop(set_branch(&["--track", branch, &tracking])?),
        (Some(ours), theirs) => {
            // Git may still list a worktree whose folder somebody removed.
            let _ = git.write_locked(lock, &["worktree", "remove", &worktree.path]);
            // Other people may have pushed to the branch. One that has diverged stays as it is.
            if let Some(theirs) = theirs.filter(|it| *it != ours && git.is_ancestor(&ours, it)) {
                let _ = set_branch(&["--force", "--no-track", branch, &theirs]);
            }
        }
    }
    Ok(())
}
