//! Keeps a checkout's uncommitted files as commits in the user's repository, and puts them back.

use super::{Checkout, Imported};
use crate::store::{Snapshot, UnfinishedMerge};
use jsc_base::Result;
use jsc_git::CommitId;

pub(crate) const SNAPSHOT_REFS: &str = "refs/jsc/snapshots/";

/// The ref that holds the snapshot of the checkout of this name.
pub(crate) fn snapshot_ref(checkout: &str) -> String {
    format!("{SNAPSHOT_REFS}{checkout}")
}

impl Checkout<'_> {
    /// Returns the snapshot of the files, or `None` if nothing is uncommitted. `earlier` is the one that it replaces.
    pub(super) fn take_snapshot(
        &self,
        found: &Imported,
        earlier: Option<&Snapshot>,
    ) -> Result<Option<Snapshot>> {
        let (git, head) = (self.git(), &found.head);
        let earlier_here = earlier.filter(|snapshot| snapshot.head == *head);
        let mut leftovers = found.files.leftovers.clone();
        leftovers.retain(|path| !found.huge.contains(path));
        let mut whole = git.snapshot(&self.git_dir(), &[&found.work], &leftovers)?;
        if found.merging.is_none() && git.have_same_files(head, &whole) {
            if earlier.is_some() {
                self.repo
                    .git
                    .delete_ref(self.repo.lock_git().as_ref(), &snapshot_ref(&self.name))?;
            }
            return Ok(None);
        }
        self.send(&[&whole], &[head])?;

        let is_resolved = !found.uncommitted.iter().any(|file| file.is_unmerged());
        let merging = found.merging.clone().map(|commit| UnfinishedMerge { commit, is_resolved });
        let mut work = found.work.clone();
        if merging.is_some() && !is_resolved {
            // Half a merge is no work, so the result stays what it was before.
            work = earlier_here.map_or(head, |snapshot| &snapshot.work).clone();
            if work != *head {
                whole = self.repo.git.snapshot(self.repo.git_dir, &[&whole, &work], &[])?;
            }
        } else if merging.is_none() && git.have_same_files(head, &work) {
            work = head.clone();
        }
        let snapshot = Snapshot { head: head.clone(), work, whole, merging };
        if let Some(earlier) = earlier_here.filter(|earlier| self.are_alike(earlier, &snapshot)) {
            return Ok(Some(earlier.clone()));
        }
        self.repo.git.set_ref(
            self.repo.lock_git().as_ref(),
            &snapshot_ref(&self.name),
            &snapshot.whole,
        )?;
        Ok(Some(snapshot))
    }

    /// Whether two snapshots differ only in when they were taken.
    fn are_alike(&self, old: &Snapshot, new: &Snapshot) -> bool {
        let same = |old: &CommitId, new: &CommitId| self.repo.git.have_same_files(old, new);
        old.merging == new.merging && same(&old.whole, &new.whole) && same(&old.work, &new.work)
    }

    /// Puts a snapshot's files, uncommitted, into a new checkout of the commit that it was taken at.
    pub(super) fn put_back(&self, snapshot: &Snapshot) -> Result<()> {
        let git = self.git();
        self.receive(&[&snapshot.whole])?;
        if let Some(merge) = &snapshot.merging {
            git.begin_merge(&merge.commit)?;
        }
        self.put_back_files(&snapshot.whole)?;
        if snapshot.merging.as_ref().is_some_and(|merge| merge.is_resolved) {
            let unmerged = self.uncommitted()?.into_iter().filter(|file| file.is_unmerged());
            git.stage(&Vec::from_iter(unmerged.map(|file| file.path)))?;
        }
        Ok(())
    }
}
