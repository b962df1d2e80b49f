//! Stages, restores and commits lists of paths, however long they are and whatever they are called.

use super::command::Git;
use super::commit::CommitId;
use super::error::GitResult;
use crate::base::exit::{Error, Result};

/// The author of the commits that jsc makes only to hold or compare files.
pub(crate) const OWN_IDENTITY: [&str; 4] = ["-c", "user.name=jsc", "-c", "user.email=jsc@invalid"];

fn nul_separated(paths: &[String]) -> Vec<u8> {
    paths.iter().flat_map(|path| path.bytes().chain([0])).collect()
}

impl Git<'_> {
    /// Makes the index agree with these files, including those that were deleted.
    pub(crate) fn stage(&self, paths: &[String]) -> GitResult<()> {
        let args = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        self.read_with_stdin(&args, &nul_separated(paths)).map(drop)
    }

    /// Replaces these files, in the folder and in the index, with those of a commit.
    pub(crate) fn restore(&self, commit: &CommitId, paths: &[String]) -> GitResult<()> {
        let args = [
            "--literal-pathspecs",
            "checkout",
            "--quiet",
            commit,
            "--pathspec-from-file=-",
            "--pathspec-file-nul",
        ];
        self.read_with_stdin(&args, &nul_separated(paths)).map(drop)
    }

    /// Returns a commit on top of `head` that holds these uncommitted files, or `head` if there are
    /// none. No ref, file or index changes. `author` is [`OWN_IDENTITY`], or empty for the user's.
    pub(crate) fn snapshot(
        &self,
        head: &CommitId,
        paths: &[String],
        message: &str,
        author: &[&str],
    ) -> Result<CommitId> {
        if paths.is_empty() {
            return Ok(head.clone());
        }
        let folder =
            tempfile::tempdir().map_err(|error| Error::writing(&std::env::temp_dir(), &error))?;
        let index = folder.path().join("index");
        let git = Git { redirect: Some(("GIT_INDEX_FILE", &index)), ..*self };
        git.read(&["read-tree", head])?;
        git.stage(paths)?;
        let tree = git.read(&["write-tree"])?;
        let commit = ["commit-tree", "--no-gpg-sign", "-p", head, &tree];
        let id =
            git.read_with_stdin(&[author, &commit].concat(), format!("{message}\n").as_bytes())?;
        id.parse().map_err(Error::input)
    }
}
