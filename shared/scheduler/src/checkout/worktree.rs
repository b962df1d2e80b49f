//! The worktree in which a person works on a run's result.
//!
//! It is an ordinary one of the user's repository, made from commits. No agent has had it unattended.

use super::{Checkout, Kind, git_dir::KEY_FOLDERS};
use crate::store::{Confinement, Record, SandboxMode, Snapshot, paths};
use jsc_base::{Error, Result};
use jsc_git::{CommitId, Repo};

impl<'a> Checkout<'a> {
    /// The worktree for a run, whether or not it is there.
    pub(crate) fn opened(repo: Repo<'a>, record: &Record) -> Checkout<'a> {
        let folder = paths::opened(repo.state).join(record.checkout_name());
        let unconfined =
            Confinement { mode: SandboxMode::Off, ..Confinement::load(repo.state, &record.job) };
        Checkout::new(repo, Kind::Opened, folder, unconfined)
    }

    /// Makes the worktree on a branch that is at `tip`, with a snapshot's files. No hook runs.
    pub(crate) fn open(
        &self,
        branch: &str,
        tip: &CommitId,
        snapshot: Option<&Snapshot>,
    ) -> Result<()> {
        self.while_unfinished(|fresh, lock| {
            let commit = snapshot.map_or(tip, |snapshot| &snapshot.head);
            fresh.repo.git.add_worktree(fresh.repo.lock_git().as_ref(), &fresh.folder, commit)?;
            // Filters look for their keys in the worktree's own git folder.
            fresh.source()?.copy_folders(&fresh.git_dir(), &KEY_FOLDERS)?;
            let git = fresh.git();
            git.check_out(lock)?;
            fresh.copy_untracked_files()?;
            fresh.take_baseline(&Default::default())?;
            if let Some(snapshot) = snapshot {
                fresh.put_back(snapshot)?;
            }
            if commit == tip {
                git.attach_to(branch)?;
            } else {
                git.switch_to(branch)?;
            }
            Ok(())
        })
    }

    /// On another branch, or in the middle of a rebase, the worktree does not hold the run's work.
    pub(super) fn require_branch(&self, branch: &str) -> Result<()> {
        if self.git().current_branch().as_deref() == Some(branch) {
            return Ok(());
        }
        Err(Error::refusal(format!(
            "it is not on the run's branch: finish any rebase there, and switch back to {branch}"
        )))
    }
}
