//! Remembers which files have passed in a dry run, so that the merge itself need not test them again.

use crate::store::{Confinement, RunConfig, paths};
use jsc_base::{Result, atomic, digest};
use jsc_git::{CommitId, Repo};

/// How many passes are remembered. A search for a culprit makes about ten.
const KEPT: usize = 50;

/// A tree, with the commands that judge it and their sandbox.
pub(super) struct Pass<'a> {
    repo: Repo<'a>,
    digest: Option<String>,
}

impl<'a> Pass<'a> {
    pub(super) fn of(
        repo: Repo<'a>,
        commit: &CommitId,
        job: &str,
        commands: &RunConfig,
    ) -> Pass<'a> {
        let sandbox = Confinement::load(repo.state, job);
        let digest = repo.git.tree_of(commit).map(|tree| {
            digest::short(serde_json::json!([tree, commands.commands(), sandbox]).to_string())
        });
        Pass { repo, digest }
    }

    fn known(&self) -> Vec<String> {
        let text = std::fs::read_to_string(paths::passes(self.repo.state)).unwrap_or_default();
        text.lines().map(String::from).collect()
    }

    pub(super) fn is_known(&self) -> bool {
        self.digest.as_ref().is_some_and(|digest| self.known().contains(digest))
    }

    /// The caller holds the project's review lock.
    pub(super) fn remember(&self) -> Result<()> {
        let newest = Vec::from_iter(self.digest.iter().cloned().chain(self.known()).take(KEPT));
        atomic::write_unsynced(
            &paths::passes(self.repo.state),
            (newest.join("\n") + "\n").as_bytes(),
        )
    }
}
