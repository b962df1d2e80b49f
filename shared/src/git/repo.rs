//! Questions about a project's repository, and its one fetch.

use super::command::Git;
use super::commit::CommitId;
use super::error::GitResult;
use crate::base::lock::Lock;
use std::path::Path;
use std::sync::OnceLock;

pub(crate) const REMOTE: &str = "origin";
/// Where the shared ref is fetched to.
const MIRROR: &str = "refs/jsc/fetched-runs";
/// The same as a pattern, under which refs with longer names land out of its way.
const MIRRORS: &str = "refs/jsc/fetched*-runs";

/// Where an item's branch stands.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Branch {
    Free,
    Missing,
    /// It is not here, and origin could not be asked, for this reason.
    Unknown(String),
    /// In the worktree at this path.
    CheckedOut(String),
    /// The run is to use the project's own checkout, which is on another branch.
    NotHere,
}

/// Lives for one pass, so that however many runs start, there is one fetch.
#[derive(Clone, Copy)]
pub(crate) struct Repo<'a> {
    pub git: Git<'a>,
    pub state: &'a Path,
    /// The ref through which the schedule is shared, if it is.
    pub shared_ref: Option<&'a str>,
    pub fetched: &'a OnceLock<GitResult>,
}

impl Repo<'_> {
    pub(crate) fn has_remote(&self) -> bool {
        self.git.read(&["config", "--get", &format!("remote.{REMOTE}.url")]).is_ok()
    }

    /// Git's own locks fail instead of waiting, so our changes to refs and worktrees take turns.
    pub(crate) fn lock_git(&self) -> Option<Lock> {
        Lock::wait_for(&self.state.join("git.lock")).ok()
    }

    /// Brings origin's branches up to date, once. Without that, they are as last seen. The shared
    /// ref comes in the same fetch, and the answer is its commit, or empty if there is none.
    pub(crate) fn fetch(&self) -> &GitResult {
        self.fetched.get_or_init(|| {
            let has_remote = self.shared_ref.is_some() || self.has_remote();
            if has_remote { self.fetch_now() } else { Ok(String::new()) }
        })
    }

    /// The same, even if there has been a fetch.
    pub(crate) fn fetch_again(&self) -> GitResult {
        let answer = self.fetch_now();
        let _ = self.fetched.set(answer.clone());
        answer
    }

    fn fetch_now(&self) -> GitResult {
        let configured = self
            .git
            .read(&["config", "--get-all", &format!("remote.{REMOTE}.fetch")])
            .unwrap_or_default();
        // A mirror's refspecs would move the user's own branches.
        let mut specs: Vec<_> =
            configured.lines().filter(|spec| spec.contains(":refs/remotes/")).collect();
        let usual = format!("+refs/heads/*:refs/remotes/{REMOTE}/*");
        if specs.is_empty() {
            specs.push(&usual);
        }
        let fetch = [
            "fetch",
            "--quiet",
            "--no-tags",
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--refmap=",
            REMOTE,
        ];
        let _turn = Lock::wait_for(&self.state.join("fetch.lock"));
        let Some(name) = self.shared_ref else {
            return self.git.remote(&[&fetch[..], &specs].concat());
        };
        // A pattern, so that a ref that is not there yet is no error; and fetched into a ref that is
        // not there either, so that one which was removed is not taken for unchanged.
        self.git.read(&["update-ref", "-d", MIRROR])?;
        let shared = format!("+{name}*:{MIRRORS}");
        match self.git.remote(&[&fetch[..], &specs, &[&shared]].concat()) {
            // A branch that cannot be stored (`fix/a`, where `fix` was) must not hold the schedule.
            // Git exits 1 for that, and 128 when it cannot reach the remote.
            Err(error) if error.code() == Some(1) => {
                self.git.remote(&[&fetch[..], &[&shared]].concat())?
            }
            answer => answer?,
        };
        self.git.read(&["for-each-ref", "--count=1", "--format=%(objectname)", MIRROR])
    }

    /// The name and commit that fresh runs start from: origin's default branch, else `HEAD`.
    pub(crate) fn base(&self) -> Option<(String, CommitId)> {
        let remote = |branch: &str| {
            let name = format!("{REMOTE}/{branch}");
            self.git.resolve(&format!("refs/remotes/{name}")).map(|commit| (name, commit))
        };
        let current = || remote(&self.git.current_branch()?);
        let default = ["HEAD", "main", "master"].into_iter().find_map(remote).or_else(current);
        default.or_else(|| Some(("HEAD".into(), self.git.resolve("HEAD")?)))
    }

    /// Whether a commit holds a file, through links too.
    pub(crate) fn has_file(&self, commit: &str, file: &str) -> bool {
        let asked = format!("{commit}:{file}\n");
        let found = self.git.read_with_stdin(
            &["cat-file", "--batch-check=%(objecttype)", "--follow-symlinks"],
            asked.as_bytes(),
        );
        found.is_ok_and(|kind| kind == "blob" || kind.starts_with("symlink"))
    }

    /// The name comes from a check: unless git agrees that it is a plain branch name, it is missing.
    pub(crate) fn branch(&self, name: &str) -> Branch {
        let local = format!("refs/heads/{name}");
        if name.starts_with('-')
            || ["HEAD", "@"].contains(&name)
            || self.git.read(&["check-ref-format", &local]).is_err()
        {
            return Branch::Missing;
        }
        if self.git.resolve(&local).is_none() {
            let absent = self
                .fetch()
                .as_ref()
                .map_or_else(|error| Branch::Unknown(error.to_string()), |_| Branch::Missing);
            let tracked = self.git.resolve(&format!("refs/remotes/{REMOTE}/{name}"));
            return if tracked.is_some() { Branch::Free } else { absent };
        }
        self.checked_out(name).map_or(Branch::Free, Branch::CheckedOut)
    }

    /// The commits at which a branch stands: here, then on origin as last fetched.
    pub(crate) fn tips(&self, branch: &str) -> Vec<CommitId> {
        let names = [format!("refs/heads/{branch}"), format!("refs/remotes/{REMOTE}/{branch}")];
        names.iter().filter_map(|name| self.git.resolve(name)).collect()
    }

    /// The worktree that has this branch.
    pub(crate) fn checked_out(&self, branch: &str) -> Option<String> {
        let path = self.git.read(&[
            "for-each-ref",
            "--format=%(worktreepath)",
            &format!("refs/heads/{branch}"),
        ]);
        path.ok().filter(|path| !path.is_empty())
    }
}
