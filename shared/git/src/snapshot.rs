//! Turns a checkout's uncommitted files into a commit, and such a commit into files again.

use super::files::path_of;
use super::{CommitId, Git, GitResult};
use bstr::ByteSlice;
use jsc_base::{Error, Result, digest::random_uuid, show};
use std::path::{Path, PathBuf};

/// The author of the commits that jsc makes only to hold or compare files.
pub(crate) const OWN_IDENTITY: [&str; 4] = ["-c", "user.name=jsc", "-c", "user.email=jsc@invalid"];

/// An index beside the repository's own. It is removed when this is dropped.
struct SpareIndex([(&'static str, String); 1]);

impl SpareIndex {
    fn in_folder(git_dir: &Path) -> SpareIndex {
        let path = git_dir.join(format!("jsc-index-{}", random_uuid()));
        SpareIndex([("GIT_INDEX_FILE", show(&path))])
    }

    fn path(&self) -> &str {
        &self.0[0].1
    }
}

impl Drop for SpareIndex {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(self.path());
    }
}

impl Git<'_> {
    /// Returns a commit on top of `parent` in which each of these paths has this mode and this blob. The
    /// mode `000000` removes a file. No ref, file or index changes.
    pub fn with_files<'f>(
        &self,
        git_dir: &Path,
        parent: &CommitId,
        files: impl Iterator<Item = (&'f str, &'f str, &'f str)>,
    ) -> jsc_base::Result<CommitId> {
        let index = SpareIndex::in_folder(git_dir);
        let git = Git { variables: &index.0, ..*self };
        let entries: String =
            files.map(|(path, mode, blob)| format!("{mode} {blob}\t{path}\0")).collect();
        git.read(&["read-tree", "--no-sparse-checkout", parent])?;
        git.read_with_stdin(
            &["update-index", "--replace", "-z", "--index-info"],
            entries.as_bytes(),
        )?;
        self.auxiliary_commit(
            &git.read(&["write-tree", "--missing-ok"])?,
            &[parent],
            "Try the tests",
        )
    }

    /// Stores a file's content, and returns the blob's id.
    pub fn store(&self, content: &[u8]) -> GitResult {
        self.read_with_stdin(&["hash-object", "-w", "--stdin"], content)
    }

    /// Returns a commit that has the files of its first parent, with these paths as they are in
    /// the folder. No ref, file or index changes.
    pub fn snapshot(
        &self,
        git_dir: &Path,
        parents: &[&CommitId],
        paths: &[PathBuf],
    ) -> Result<CommitId> {
        let first = *parents.first().ok_or_else(|| Error::input("a snapshot needs a parent"))?;
        if paths.is_empty() && parents.len() == 1 {
            return Ok(first.clone());
        }
        let index = SpareIndex::in_folder(git_dir);
        let git = Git { variables: &index.0, ..*self };
        git.read(&["read-tree", first])?;
        if paths.iter().any(|path| self.dir.join(path).is_dir()) {
            // Only the index knows the commit of a submodule that is not checked out.
            let mut pointers = self.submodules()?;
            pointers.retain(|(path, _)| paths.contains(path));
            git.stage_submodules(&pointers)?;
        }
        git.stage(paths)?;
        let tree = git.read(&["write-tree", "--missing-ok"])?;
        let mut args = OWN_IDENTITY.to_vec();
        args.extend(["commit-tree", "--no-gpg-sign", "-m", "Uncommitted work", &tree]);
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        self.read(&args)?.parse().map_err(Error::input)
    }

    /// Returns a commit by the user that has the files and the parents of `snapshot`.
    pub fn adopt_snapshot(&self, snapshot: &CommitId, message: &str) -> Result<CommitId> {
        let parents = self.read(&["rev-parse", &format!("{snapshot}^@")])?;
        let tree = format!("{snapshot}^{{tree}}");
        let mut args = vec!["commit-tree", "--no-gpg-sign", &tree];
        args.extend(parents.lines().flat_map(|parent| ["-p", parent]));
        let commit = self.read_with_stdin(&args, format!("{message}\n").as_bytes())?;
        commit.parse().map_err(Error::input)
    }

    /// Makes the folder's files those of a snapshot, and leaves them uncommitted.
    pub fn put_back(&self, git_dir: &Path, snapshot: &CommitId) -> GitResult<()> {
        let index = SpareIndex::in_folder(git_dir);
        let output = format!("--index-output={}", index.path());
        let whole_tree = ["--no-sparse-checkout", "--no-recurse-submodules"];
        self.read(
            &[&["read-tree", "--reset", "-u", &output], &whole_tree[..], &[snapshot]].concat(),
        )?;
        // Git overlooks an ignored file unless it is staged, as this one must have been.
        let list = ["ls-files", "-z", "--cached", "--ignored", "--exclude-standard"];
        let listed = Git { variables: &index.0, ..*self }.bytes(&list)?;
        let ignored = listed.split_str("\0").map(path_of);
        self.stage(&Vec::from_iter(ignored.filter(|path| self.dir.join(path).is_file())))
    }

    /// Merges a commit and stops before committing. A conflict is no error.
    pub fn begin_merge(&self, commit: &CommitId) -> GitResult<()> {
        let merge = ["-c", "rerere.enabled=false", "merge", "--no-commit", "--no-ff", commit];
        match self.read(&[&OWN_IDENTITY[..], &merge].concat()) {
            Err(error) if self.resolve("MERGE_HEAD").is_none() => Err(error),
            _ => Ok(()),
        }
    }

    /// Whether git-lfs would keep this file, so that a commit holds only a pointer to it.
    pub fn is_in_lfs(&self, path: &Path) -> bool {
        let answer = self.read(&["check-attr", "filter", "--", &show(path)]);
        answer.is_ok_and(|line| line.ends_with(": filter: lfs"))
    }

    /// The lines of `git diff --name-status` between two commits.
    pub fn name_status(&self, [old, new]: [&CommitId; 2]) -> GitResult {
        self.read(&["diff-tree", "-r", "--name-status", old, new])
    }
}
