//! Reads and changes refs.

use super::{CommitId, Git, GitResult, branches::is_a_runs};
use bstr::ByteSlice;
use jsc_base::Lock;

pub struct Ref {
    /// The full name, such as `refs/heads/main`.
    pub name: String,
    pub commit: CommitId,
    /// The path of the worktree that has it checked out.
    pub worktree: Option<String>,
}

/// The full name of a branch.
pub fn head(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

/// The full name of the ref that follows a branch of a remote.
pub fn tracking(remote: &str, branch: &str) -> String {
    format!("refs/remotes/{remote}/{branch}")
}

impl Git<'_> {
    /// The refs that have these names, or are under them.
    pub fn refs(&self, names: &[impl AsRef<str>]) -> GitResult<Vec<Ref>> {
        let mut args =
            vec!["for-each-ref", "--format=%(refname)%00%(objectname)%00%(worktreepath)"];
        args.extend(names.iter().map(AsRef::as_ref));
        let parse = |line: &str| {
            let [name, commit, worktree] = line.split('\0').collect::<Vec<_>>()[..] else {
                return None;
            };
            let worktree = (!worktree.is_empty()).then(|| worktree.into());
            Some(Ref { name: name.into(), commit: commit.parse().ok()?, worktree })
        };
        Ok(self.read(&args)?.lines().filter_map(parse).collect())
    }

    /// What the refs of the bare repository in this folder point to. If it is damaged, git does not
    /// turn to a repository further up.
    pub fn bare_tips(&self) -> GitResult<Vec<CommitId>> {
        let git = Git { variables: &[("GIT_DIR", ".".into())], ..*self };
        let listed = git.read(&["rev-list", "--no-walk", "--all"])?;
        Ok(listed.lines().filter_map(|line| line.parse().ok()).collect())
    }

    /// The branches, remote-tracking branches and tags, as the content of a `packed-refs` file.
    pub fn packed_refs(&self) -> GitResult<Vec<u8>> {
        let format = "--format=%(objectname) %(refname)";
        let listed =
            self.bytes(&["for-each-ref", format, "refs/heads", "refs/remotes", "refs/tags"])?;
        let lines = listed.lines_with_terminator().filter(|line| !line.ends_with(b"/HEAD\n"));
        Ok(bstr::concat([&b"# pack-refs with: sorted \n"[..]].into_iter().chain(lines)))
    }

    /// Git waits a moment for a ref's lock. If that is in vain for a ref of jsc's own, a git that
    /// was killed has left the lock, since jsc's processes take turns.
    fn update_ref(&self, lock: Option<&Lock>, name: &str, args: &[&str]) -> GitResult<()> {
        let update = || self.write_locked(lock, &[&["update-ref"], args].concat()).map(drop);
        let is_own = name.starts_with("refs/jsc/")
            || name.strip_prefix("refs/heads/").is_some_and(is_a_runs);
        let unlock = || {
            let path = self.read(&["rev-parse", "--git-path", &format!("{name}.lock")]);
            path.is_ok_and(|path| std::fs::remove_file(self.dir.join(path)).is_ok())
        };
        update().or_else(|error| if is_own && unlock() { update() } else { Err(error) })
    }

    /// Points a ref at a commit, whatever it pointed at.
    pub fn set_ref(&self, lock: Option<&Lock>, name: &str, new: &CommitId) -> GitResult<()> {
        self.update_ref(lock, name, &["-m", "jsc", name, new])
    }

    /// Moves a ref only if it is still at `old`. `None` stands for a ref that does not exist.
    pub fn swap_ref(
        &self,
        lock: Option<&Lock>,
        name: &str,
        old: Option<&CommitId>,
        new: Option<&CommitId>,
    ) -> GitResult<()> {
        let old = old.map_or("", |old| old);
        match new {
            Some(new) => self.update_ref(lock, name, &["-m", "jsc", name, new, old]),
            None => self.update_ref(lock, name, &["-d", name, old]),
        }
    }

    /// Points many refs at commits with one git process, whatever they pointed at.
    pub fn set_refs(&self, lock: Option<&Lock>, refs: &[(String, &CommitId)]) -> GitResult<()> {
        let lines: String =
            refs.iter().map(|(name, new)| format!("update {name} {new}\n")).collect();
        if self.update_refs(lock, &lines).is_err() {
            // One at a time, a lock that a killed git has left is cleared.
            for (name, new) in refs {
                self.set_ref(lock, name, new)?;
            }
        }
        Ok(())
    }

    /// Deletes many refs with one git process, each only if it is still at its commit.
    pub fn delete_refs(&self, lock: Option<&Lock>, refs: &[(String, &CommitId)]) -> GitResult<()> {
        let lines: String =
            refs.iter().map(|(name, old)| format!("delete {name} {old}\n")).collect();
        let mut outcome = Ok(());
        if refs.len() == 1 || self.update_refs(lock, &lines).is_err() {
            for (name, old) in refs {
                outcome = outcome.and(self.swap_ref(lock, name, Some(old), None));
            }
        }
        outcome
    }

    fn update_refs(&self, lock: Option<&Lock>, lines: &str) -> GitResult<()> {
        if lines.is_empty() {
            return Ok(());
        }
        self.write_locked_with_stdin(
            lock,
            &["update-ref", "-m", "jsc", "--stdin"],
            lines.as_bytes(),
        )
    }

    pub fn delete_ref(&self, lock: Option<&Lock>, name: &str) -> GitResult<()> {
        self.update_ref(lock, name, &["-d", name])
    }

    /// Makes a branch follow the remote's branch of the same name. `git branch --track` would refuse
    /// one that the refspecs of a shallow clone leave out.
    pub fn track(&self, lock: Option<&Lock>, branch: &str, remote: &str) -> GitResult<()> {
        [("remote", remote), ("merge", &head(branch))].into_iter().try_for_each(|(key, value)| {
            self.write_locked(lock, &["config", &format!("branch.{branch}.{key}"), value]).map(drop)
        })
    }

    /// Whether a ref has ever held the commit, as far as its reflog knows.
    pub fn has_held(&self, name: &str, commit: &CommitId) -> bool {
        self.read(&["merge-base", "--fork-point", name, commit]).is_ok_and(|it| it == **commit)
    }

    /// A ref's reflog, newest first: each commit with the reason for the move.
    pub fn reflog(&self, name: &str) -> Vec<(CommitId, String)> {
        let args = ["log", "--walk-reflogs", "--no-show-signature", "--format=%H %gs", name, "--"];
        let entry = |line: &str| {
            let (commit, reason) = line.split_once(' ').unwrap_or((line, ""));
            Some((commit.parse().ok()?, reason.into()))
        };
        self.read(&args).unwrap_or_default().lines().filter_map(entry).collect()
    }

    /// Whether there are commits that neither a remote-tracking branch nor a tag has.
    pub fn has_unpushed_commits(&self) -> GitResult<bool> {
        let own = ["--branches", "--reflog", "HEAD", "--not", "--remotes", "--tags"];
        Ok(!self.read(&[&["rev-list", "--max-count=1"][..], &own].concat())?.is_empty())
    }
}
