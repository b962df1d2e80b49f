//! A run's own worktree: choosing its place, making it, and removing it without losing any work.

pub(crate) mod base;
pub(crate) mod baseline;
mod copy;
mod create;
pub(crate) mod discard;
pub(super) mod hooks;
mod include;
mod marker;
pub(crate) mod rehearsal;
mod remove;
mod strays;
mod submodules;

pub(crate) use create::{Scratch, create};
pub(crate) use remove::{Files, clear_git_locks, is_unreleased, release};

use crate::base::places::show;
use crate::git::command::Git;
use crate::git::error::GitResult;
use crate::git::repo::Repo;
use crate::store::paths;
use crate::store::record::Worktree;
use marker::WorktreeMarker;
use std::path::{Path, PathBuf};

/// Chooses where a new run will work: on the item's branch, or on one of its own.
pub(crate) fn choose_worktree(
    repo: &Repo<'_>,
    id: &str,
    command: &str,
    branch: Option<&str>,
) -> Worktree {
    Worktree {
        path: show(&worktree_path(repo.state, id)),
        branch: branch.map_or_else(|| own_branch(repo, &format!("{command}-{id}")), String::from),
        named: branch.is_some(),
        made_at: None,
    }
}

pub(crate) fn worktree_path(state: &Path, id: &str) -> PathBuf {
    worktrees_folder(state).join(id)
}

fn worktrees_folder(state: &Path) -> PathBuf {
    paths::checkouts(state)
}

/// The name of a branch that jsc makes: `jsc/NAME`, or `jsc-NAME` where a branch called `jsc` keeps
/// git from making that.
pub(super) fn own_branch(repo: &Repo<'_>, name: &str) -> String {
    let joint = if repo.git.resolve("refs/heads/jsc").is_some() { '-' } else { '/' };
    format!("jsc{joint}{}", name.replace(' ', "-"))
}

/// Whether an earlier attempt has left the worktree, complete.
pub(crate) fn is_ready(repo: &Repo<'_>, worktree: &Worktree) -> bool {
    !WorktreeMarker::of(repo, &worktree.path).exists()
        && Path::new(&worktree.path).join(".git").exists()
}

/// Checks an item's branch out again in a kept worktree, which gave it up when its run ended.
pub(crate) fn take_branch_back(repo: &Repo<'_>, worktree: &Worktree) -> GitResult<()> {
    let inside = Git { dir: Path::new(&worktree.path), ..repo.git };
    if worktree.named && inside.current_branch().is_none() {
        inside.write_locked(repo.lock_git().as_ref(), &["switch", "--quiet", &worktree.branch])?;
    }
    Ok(())
}
