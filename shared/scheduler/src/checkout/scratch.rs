//! Throwaway checkouts, for a verify command, a merge or a rehearsal.

use super::{Checkout, Kind};
use crate::program::end_processes;
use crate::store::{Confinement, work_folder};
use jsc_base::{Error, Lock, Result, digest::random_uuid};
use jsc_git::{CommitId, Repo};
use std::ops::Deref;

/// How the name of a throwaway checkout begins.
pub(super) const PREFIX: &str = "scratch-";

/// A checkout of one commit that holds nobody's work, and is deleted when this is dropped. It counts
/// as unfinished throughout, so that it is also deleted after a crash.
pub(crate) struct Scratch<'a> {
    checkout: Checkout<'a>,
    lock: Lock,
}

fn named<'a>(repo: Repo<'a>, name: &str, confinement: Confinement) -> Result<Checkout<'a>> {
    let folder = work_folder::of_project(repo.git.env, repo.state)?.join(name);
    Ok(Checkout::new(repo, Kind::Scratch, folder, confinement))
}

impl<'a> Scratch<'a> {
    pub(crate) fn create(repo: &Repo<'a>, job: &str, commit: &CommitId) -> Result<Scratch<'a>> {
        Scratch::create_with(repo, Confinement::load(repo.state, job), commit)
    }

    pub(crate) fn create_with(
        repo: &Repo<'a>,
        confinement: Confinement,
        commit: &CommitId,
    ) -> Result<Scratch<'a>> {
        Scratch::clear_abandoned(repo);
        let checkout = named(*repo, &format!("{PREFIX}{}", &random_uuid()[..8]), confinement)?;
        let scratch = Scratch { lock: checkout.set_unfinished()?, checkout };
        scratch.fill(None, commit, &scratch.lock)?;
        Ok(scratch)
    }

    /// The same checkout after a merge in it, or a new one if its submodules may have to move.
    pub(crate) fn refreshed(self, known: &CommitId) -> Result<Scratch<'a>> {
        if !self.folder.join(".gitmodules").exists() {
            return Ok(self);
        }
        Scratch::create_with(&self.repo, self.confinement.clone(), &self.bring_out(known)?)
    }

    /// Copies the commit that is checked out to the user's repository, which has `known`, and returns it.
    pub(crate) fn bring_out(&self, known: &CommitId) -> Result<CommitId> {
        self.bring_out_beyond(&[known])
    }

    /// The same with several known commits. Naming each parent of a merge spares git a long walk.
    pub(crate) fn bring_out_beyond(&self, known: &[&CommitId]) -> Result<CommitId> {
        let head = self.git().resolve("HEAD").ok_or_else(|| Error::input("no commit was made"))?;
        if !known.contains(&&head) {
            self.send(&[&head], known)?;
        }
        Ok(head)
    }

    /// Deletes the throwaway checkouts that crashes have left, and ends what their commands started.
    pub(crate) fn clear_abandoned(repo: &Repo<'_>) {
        for name in super::names(repo.state).iter().filter(|name| name.starts_with(PREFIX)) {
            let Ok(checkout) = named(*repo, name, Confinement::load(repo.state, "")) else {
                return;
            };
            let checkout = checkout.in_old_place().unwrap_or(checkout);
            if let Some(_lock) = checkout.take_abandoned() {
                checkout.tear_down();
                end_processes(name, None);
                let _ = checkout.clear().and_then(|()| checkout.set_finished());
            }
        }
    }
}

impl<'a> Deref for Scratch<'a> {
    type Target = Checkout<'a>;

    fn deref(&self) -> &Checkout<'a> {
        &self.checkout
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        let _ = self.clear().and_then(|()| self.set_finished());
    }
}
