//! Deletes the objects of replaced versions of the shared ref from the user's clone.
//!
//! Each claim leaves a commit, a tree and a whole copy of the shared file as loose objects. Git
//! would keep them for weeks, and only if somebody runs `git gc`.

use super::commit::CommitId;
use super::repo::Repo;
use crate::base::atomic;
use std::collections::BTreeSet;
use std::fs;
use std::io::Write;

/// The file in the project's state folder that lists the commits, oldest first.
const LIST: &str = "claim-commits";
/// The newest commits are kept, since one may be current and another still on its way.
const KEPT: usize = 3;
const SWEEP_AT: usize = 10;
/// The one file in the shared ref's commit.
pub(crate) const SHARED_FILE: &str = "runs.json";

impl Repo<'_> {
    fn claim_commits(&self) -> Vec<CommitId> {
        let listed = fs::read_to_string(self.state.join(LIST)).unwrap_or_default();
        listed.lines().filter_map(|line| line.parse().ok()).collect()
    }

    /// Remembers a commit of the shared ref that has been written or fetched.
    pub(crate) fn note_claim_commit(&self, commit: &str) {
        if !commit.is_empty() && self.claim_commits().iter().all(|known| **known != *commit) {
            let _ = atomic::append_to(&self.state.join(LIST))
                .map(|mut list| list.write_all(format!("{commit}\n").as_bytes()));
        }
    }

    /// The caller holds the lock on claims, so that none is being written meanwhile.
    pub(crate) fn sweep_claim_commits(&self) {
        if self.claim_commits().len() < SWEEP_AT {
            return;
        }
        let Ok(_lock) = self.lock_fetch() else { return };
        let mut old = self.claim_commits();
        let mut kept = old.split_off(old.len().saturating_sub(KEPT));
        // The user may have fetched the shared ref to a ref of their own.
        let Ok(tips) = self.git.read(&["for-each-ref", "--format=%(objectname)"]) else { return };
        kept.splice(0..0, old.extract_if(.., |commit| tips.contains(&**commit)));
        let Some(needed) = self.objects_of(&kept) else { return };
        for object in self.objects_of(&old).unwrap_or_default().difference(&needed) {
            let (folder, file) = object.split_at(2);
            let _ = fs::remove_file(self.git_dir.join("objects").join(folder).join(file));
        }
        let list: String = kept.iter().map(|commit| format!("{commit}\n")).collect();
        let _ = atomic::write_unsynced(&self.state.join(LIST), list.as_bytes());
    }

    /// The commit, tree and file of each claim. A commit with a parent, or without that file, is
    /// somebody else's and is left out.
    fn objects_of(&self, commits: &[CommitId]) -> Option<BTreeSet<String>> {
        let names = |it| format!("{it}\n{it}^{{tree}}\n{it}:{SHARED_FILE}\n{it}^\n");
        let asked: String = commits.iter().map(names).collect();
        let args = ["cat-file", "--batch-check=%(objectname)"];
        let answers = self.git.read_with_stdin(&args, asked.as_bytes()).ok()?;
        let answers: Vec<_> = answers.lines().collect();
        let is_found =
            |answer: &str| answer.bytes().all(|b| b.is_ascii_hexdigit()) && answer.len() >= 40;
        let is_claim = |it: &&[&str]| it[..3].iter().all(|id| is_found(id)) && !is_found(it[3]);
        let claims = answers.chunks_exact(4).filter(is_claim);
        Some(claims.flat_map(|it| &it[..3]).map(|id| id.to_string()).collect())
    }
}
