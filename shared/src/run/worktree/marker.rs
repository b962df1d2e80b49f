//! A mark beside a worktree that git is making or removing. Git does neither in one step, and what
//! it leaves when it is cut off would pass for a checkout in which somebody has deleted files.

use crate::base::atomic;
use crate::base::exit::{Error, Result};
use crate::base::lock::Lock;
use crate::git::repo::Repo;
use crate::store::project::git_dirs;
use crate::store::record::Worktree;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

const MARK: &str = "unfinished";

/// While it stands, nothing in the worktree's folder is anybody's work.
pub(crate) struct WorktreeMarker {
    folder: PathBuf,
    git_dir: Option<PathBuf>,
}

impl WorktreeMarker {
    pub(crate) fn of(repo: &Repo<'_>, worktree: &Worktree) -> WorktreeMarker {
        let git_dir = git_dirs(repo.git.dir).map(|(_, common)| common);
        WorktreeMarker { folder: worktree.path.clone().into(), git_dir }
    }

    /// Takes the turn at git. One is put up only during a turn, so any that stands now was left by
    /// a crash, and is cleared: one entry that is half written makes git refuse most commands.
    pub(crate) fn lock_git(&self, repo: &Repo<'_>, branch: &str) -> Result<Option<Lock>> {
        let turn = repo.lock_git();
        let beside = self.home().read_dir().into_iter().flatten().flatten().map(|it| it.path());
        for mark in beside.filter(|path| turn.is_some() && path.extension() == Some(MARK.as_ref()))
        {
            let (folder, git_dir) = (mark.with_extension(""), self.git_dir.clone());
            let _ = WorktreeMarker { folder, git_dir }.clear();
        }
        if let Some(git_dir) = self.git_dir.as_ref().filter(|_| self.exists()) {
            let _ = fs::remove_file(git_dir.join(format!("refs/heads/{branch}.lock")));
        }
        self.clear().map(|()| turn)
    }

    fn home(&self) -> &Path {
        self.folder.parent().unwrap_or(&self.folder)
    }

    fn mark(&self) -> PathBuf {
        self.folder.with_extension(MARK)
    }

    /// Git's own folder for the worktree, which has the same name: the id of a run.
    fn entry(&self) -> Option<PathBuf> {
        Some(self.git_dir.as_ref()?.join("worktrees").join(self.folder.file_name()?))
    }

    pub(crate) fn exists(&self) -> bool {
        self.mark().exists()
    }

    /// Whether anything at all is left of the worktree.
    pub(crate) fn has_remains(&self) -> bool {
        self.exists() || self.folder.exists() || self.entry().is_some_and(|entry| entry.exists())
    }

    /// The mark is an empty file, so that a full disk can be cleared. A worktree that is locked, or
    /// has submodules, gets none: git refuses to remove it, and a crash must not do more.
    pub(crate) fn create(&self) -> Result<()> {
        let has = |name| self.entry().is_some_and(|entry| entry.join(name).exists());
        if has("locked") || has("modules") {
            return Ok(());
        }
        atomic::append_to(&self.mark()).map(drop)
    }

    /// Returns once a power cut could not bring the mark back over an agent's work.
    pub(crate) fn remove(&self) -> Result<()> {
        if !self.exists() {
            return Ok(());
        }
        let synced =
            fs::remove_file(self.mark()).and_then(|()| File::open(self.home())?.sync_all());
        synced.map_err(|error| Error::writing(&self.mark(), &error))
    }

    /// If it stands, removes whatever git has left under it.
    pub(crate) fn clear(&self) -> Result<()> {
        let dirs = self.entry().into_iter().chain([self.folder.clone()]);
        dirs.filter(|_| self.exists()).try_for_each(|dir| match fs::remove_dir_all(&dir) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(Error::writing(&dir, &error)),
            _ => Ok(()),
        })
    }
}
