//! Merges commits in a checkout, whatever the user's settings for merges say.

use super::{CommitId, Git, GitResult, refs};
use crate::base::Lock;

const MERGE: [&str; 7] =
    ["-c", "rerere.enabled=false", "merge", "--quiet", "--no-edit", "--no-autostash", "--ff"];

impl Git<'_> {
    pub(crate) fn merge(&self, commit: &CommitId, message: &str) -> GitResult<()> {
        self.read(&[&MERGE[..], &["--commit", &format!("--message={message}"), commit]].concat())
            .map(drop)
    }

    pub(crate) fn squash(&self, commit: &CommitId, message: &str) -> GitResult<()> {
        self.read(&[&MERGE[..], &["--squash", commit]].concat())?;
        let args = ["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-"];
        self.read_with_stdin(&args, message.as_bytes()).map(drop)
    }

    /// Moves the checked-out branch forward, and its files with it. Git refuses if a file that is not
    /// committed would be overwritten. With a lock, nothing ends git early.
    pub(crate) fn fast_forward(
        &self,
        lock: Option<&Lock>,
        branch: &str,
        new: &CommitId,
    ) -> GitResult<()> {
        let no_options = format!("branch.{branch}.mergeOptions=");
        let strict = ["--ff-only", "--no-overwrite-ignore", "--no-verify-signatures", new];
        let args = [&["-c", &no_options][..], &MERGE, &strict].concat();
        lock.map_or_else(|| self.read(&args).map(drop), |lock| self.write_to_end(lock, &args))
    }

    /// Moves a branch that is not checked out, if it is still at `old`. Nothing ends git early.
    pub(crate) fn advance(
        &self,
        lock: &Lock,
        branch: &str,
        old: Option<&CommitId>,
        new: &CommitId,
    ) -> GitResult<()> {
        let (name, old) = (refs::head(branch), old.map_or("", |old| old));
        self.write_to_end(lock, &["update-ref", "-m", "jsc-review merge", &name, new, old])
    }
}
