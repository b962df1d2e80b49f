//! A file beside a worktree that git is making or removing.
//!
//! Git does neither in one step, and what it leaves when it is cut off would look like a checkout in
//! which somebody has deleted files. While the marker exists, nothing in the worktree is anybody's
//! work. Its maker holds a lock on it, so a marker that is not locked was left by a crash.

use crate::base::exit::{Error, Result};
use crate::base::lock::{self, Lock};
use crate::git::repo::Repo;
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

const EXTENSION: &str = "unfinished";
/// The start of the name of a worktree that belongs to no run.
pub(super) const SCRATCH: &str = "scratch-";

pub(super) struct WorktreeMarker {
    folder: PathBuf,
    /// Git's own folder for the worktree, which has the same name.
    entry: PathBuf,
}

impl WorktreeMarker {
    pub(super) fn of(repo: &Repo<'_>, folder: impl AsRef<Path>) -> WorktreeMarker {
        let folder = folder.as_ref();
        let entry = repo.git_dir.join("worktrees").join(folder.file_name().unwrap_or_default());
        WorktreeMarker { folder: folder.into(), entry }
    }

    /// Takes the lock for changing worktrees, and clears what crashes have left of this one and of
    /// others: one entry that is half written makes git refuse most commands.
    pub(super) fn lock_git(&self, repo: &Repo<'_>, branch: Option<&str>) -> Result<Option<Lock>> {
        lock::wait_for_end(&self.path());
        let lock = lock_and_clear_abandoned(repo, self.parent());
        if let (true, Some(branch)) = (self.exists(), branch) {
            let _ = fs::remove_file(branch_lock_file(repo, branch));
        }
        self.clear().map(|()| lock)
    }

    fn parent(&self) -> &Path {
        self.folder.parent().unwrap_or(&self.folder)
    }

    fn path(&self) -> PathBuf {
        self.folder.with_extension(EXTENSION)
    }

    pub(super) fn entry(&self) -> &Path {
        &self.entry
    }

    pub(super) fn exists(&self) -> bool {
        self.path().exists()
    }

    /// Whether anything at all is left of the worktree.
    pub(super) fn has_remains(&self) -> bool {
        self.exists() || self.folder.exists() || self.entry.exists()
    }

    /// The caller holds the lock from [`WorktreeMarker::lock_git`]. The marker is an empty file, so
    /// that a worktree can be removed from a full disk.
    pub(super) fn create(&self) -> Result<Lock> {
        Lock::wait_for(&self.path())
    }

    /// Returns once a power cut could no longer bring the marker back over an agent's work.
    pub(super) fn remove(&self) -> Result<()> {
        if !self.exists() {
            return Ok(());
        }
        let synced =
            fs::remove_file(self.path()).and_then(|()| File::open(self.parent())?.sync_all());
        synced.map_err(|error| Error::writing(&self.path(), &error))
    }

    /// If the marker exists, deletes whatever there is of the worktree.
    pub(super) fn clear(&self) -> Result<()> {
        if !self.exists() {
            return Ok(());
        }
        for dir in [&self.entry, &self.folder] {
            remove_tree(dir).map_err(|error| Error::writing(dir, &error))?;
        }
        Ok(())
    }
}

/// Takes the lock for changing worktrees, and clears those in `parent` whose marker a crash has left.
pub(super) fn lock_and_clear_abandoned(repo: &Repo<'_>, parent: &Path) -> Option<Lock> {
    let lock = repo.lock_git()?;
    for path in files_with_extension(parent, EXTENSION) {
        if matches!(lock::is_held(&path), Ok(false)) {
            let marker = WorktreeMarker::of(repo, path.with_extension(""));
            let is_scratch =
                path.file_name().is_some_and(|it| it.to_string_lossy().starts_with(SCRATCH));
            if marker.clear().is_ok() && is_scratch {
                let _ = marker.remove();
            }
        }
    }
    Some(lock)
}

/// The file that git makes while it changes a branch, and leaves behind if it is killed meanwhile.
pub(super) fn branch_lock_file(repo: &Repo<'_>, branch: &str) -> PathBuf {
    repo.git_dir.join(format!("refs/heads/{branch}.lock"))
}

pub(super) fn files_with_extension(dir: &Path, extension: &str) -> impl Iterator<Item = PathBuf> {
    let paths = dir.read_dir().into_iter().flatten().flatten().map(|entry| entry.path());
    paths.filter(move |path| path.extension() == Some(extension.as_ref()))
}

/// Removes a folder, even if it holds read-only folders, as Go's module cache does.
fn remove_tree(dir: &Path) -> io::Result<()> {
    match fs::remove_dir_all(dir) {
        Err(error) if error.kind() == ErrorKind::PermissionDenied => {
            make_writable(dir);
            fs::remove_dir_all(dir)
        }
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

fn make_writable(top: &Path) {
    let mut folders = vec![top.to_owned()];
    while let Some(folder) = folders.pop() {
        let _ = fs::set_permissions(&folder, Permissions::from_mode(0o700));
        let entries = folder.read_dir().into_iter().flatten().flatten();
        folders.extend(
            entries.filter(|it| it.file_type().is_ok_and(|kind| kind.is_dir())).map(|it| it.path()),
        );
    }
}
