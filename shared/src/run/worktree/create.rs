//! Makes a run's branch and worktree, with everything in it that the project's own checkout has.

use super::marker::{SCRATCH, WorktreeMarker, lock_and_clear_abandoned};
use super::{baseline, hooks, include, submodules, worktree_path, worktrees_folder};
use crate::base::digest::random_uuid;
use crate::base::exit::{Error, Result};
use crate::base::lock::Lock;
use crate::base::places::show;
use crate::git::branches::Branches;
use crate::git::command::Git;
use crate::git::commit::CommitId;
use crate::git::error::GitResult;
use crate::git::repo::Repo;
use crate::store::record::Worktree;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

/// Folders in git's directory that hold the keys of filters, which look for them in each worktree's
/// own git directory.
const FILTER_KEYS: [&str; 2] = ["git-crypt", "crypt"];

/// Makes the worktree, or leaves nothing of it behind. Returns the files that `.worktreeinclude` names
/// and that could not be copied.
pub(crate) fn create(repo: &Repo<'_>, worktree: &Worktree) -> Result<Vec<String>> {
    let (folder, marker) = (Path::new(&worktree.path), WorktreeMarker::of(repo, &worktree.path));
    let lock = marker.lock_git(repo, Some(&worktree.branch))?;
    if folder.read_dir().is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(Error::input(format!(
            "{} is in the way of the run's worktree: move it",
            worktree.path
        )));
    }
    let marked = marker.create()?;
    let add = ["worktree", "add", "--quiet", "--no-checkout", &worktree.path, &worktree.branch];
    let added = prepare_branch(repo, lock.as_ref(), worktree)
        .and_then(|()| repo.git.write_locked(lock.as_ref(), &add));
    // The files may take long, and a filter may use the network, so other runs do not wait for them.
    drop(lock);
    let made = added.map_err(Error::from).and_then(|_| fill(repo, folder, &marked));
    let made = made.and_then(|left_out| {
        let inside = Git { dir: folder, saves_index: true, ..repo.git };
        inside.backdate_fresh_files();
        baseline::record(&inside, &[]).map(|()| left_out)
    });
    if made.is_err() {
        marker.clear()?;
    }
    marker.remove().and(made)
}

/// Checks out the files of a worktree that has just been added.
fn fill(repo: &Repo<'_>, folder: &Path, marked: &Lock) -> Result<Vec<String>> {
    let entry = WorktreeMarker::of(repo, folder).entry().to_owned();
    for keys in FILTER_KEYS.into_iter().filter(|keys| repo.git_dir.join(keys).is_dir()) {
        symlink(repo.git_dir.join(keys), entry.join(keys))
            .map_err(|error| Error::writing(&entry, &error))?;
    }
    let inside = Git { dir: folder, ..repo.git };
    let checked_out = inside
        .write_locked(Some(marked), &["reset", "--quiet", "--hard", "--no-recurse-submodules"]);
    checked_out.and_then(|_| submodules::check_out(&inside, repo.git.dir)).map_err(|error| {
        Error::input(format!(
            "the checkout failed: {error}. If a filter's program is missing, repeat `jsc-tick --install` \
             from a shell that finds it; or pick --checkout here, which needs no worktree"
        ))
    })?;
    hooks::copy_untracked(repo, folder)?;
    include::copy(&repo.git, folder)
}

/// Makes the branch if it is new, and otherwise brings it up to date with the remote's.
fn prepare_branch(repo: &Repo<'_>, lock: Option<&Lock>, worktree: &Worktree) -> GitResult<()> {
    let (git, branch, branches) = (repo.git, &worktree.branch, Branches::read(repo)?);
    let set_branch = |args: &[&str]| {
        git.write_locked(lock, &[&["branch", "--quiet", "--no-track"], args].concat())
    };
    match (branches.local(branch), branches.remote(branch)) {
        (None, None) => drop(set_branch(&[branch, worktree.made_at.as_deref().unwrap_or("HEAD")])?),
        (None, Some(theirs)) => {
            set_branch(&[branch, theirs])?;
            // `--track` would refuse a branch that the refspecs of a shallow clone leave out.
            for (key, value) in
                [("remote", repo.remote_name()), ("merge", &format!("refs/heads/{branch}"))]
            {
                git.write_locked(lock, &["config", &format!("branch.{branch}.{key}"), value])?;
            }
        }
        (Some(ours), theirs) => {
            // Git may still list a worktree whose folder somebody removed.
            let _ = git.write_locked(lock, &["worktree", "remove", &worktree.path]);
            if let Some(theirs) =
                theirs.filter(|it| *it != ours && is_superseded(repo, branch, ours, it))
            {
                let _ = set_branch(&["--force", branch, theirs]);
            }
        }
    }
    Ok(())
}

/// Whether the remote's branch has gone on from ours, or has replaced it by a forced push. A branch
/// with commits that were never on the remote is not superseded, and stays as it is.
fn is_superseded(repo: &Repo<'_>, branch: &str, ours: &CommitId, theirs: &CommitId) -> bool {
    let tracking = format!("refs/remotes/{}/{branch}", repo.remote_name());
    let was_on_remote = || {
        repo.git.read(&["merge-base", "--fork-point", &tracking, ours]).is_ok_and(|it| it == **ours)
    };
    repo.git.is_ancestor(ours, theirs) || was_on_remote()
}

/// A checkout of one commit that holds nobody's work, and is deleted when this is dropped. Its
/// marker stays throughout, so that it is also deleted after a crash.
pub(crate) struct Scratch {
    pub folder: PathBuf,
    marker: WorktreeMarker,
    marked: Lock,
}

impl Scratch {
    pub(crate) fn create(repo: &Repo<'_>, commit: &CommitId) -> Result<Scratch> {
        let folder = worktree_path(repo.state, &format!("{SCRATCH}{}", &random_uuid()[..8]));
        let marker = WorktreeMarker::of(repo, &folder);
        let lock = marker.lock_git(repo, None)?;
        let scratch = Scratch { marked: marker.create()?, marker, folder };
        let add = [
            "worktree",
            "add",
            "--quiet",
            "--no-checkout",
            "--detach",
            &show(&scratch.folder),
            commit,
        ];
        repo.git.write_locked(lock.as_ref(), &add)?;
        drop(lock);
        fill(repo, &scratch.folder, &scratch.marked)?;
        Ok(scratch)
    }

    /// Deletes those that crashes have left, as making or removing any other worktree does.
    pub(crate) fn clear_abandoned(repo: &Repo<'_>) {
        lock_and_clear_abandoned(repo, &worktrees_folder(repo.state));
    }

    pub(crate) fn name(&self) -> String {
        self.folder.file_name().unwrap_or_default().to_string_lossy().into()
    }

    /// The path of a file that is outside the checkout, and is deleted with it.
    pub(crate) fn own_file(&self, name: &str) -> PathBuf {
        self.marker.entry().join(name)
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = self.marker.clear().and_then(|()| self.marker.remove());
    }
}
