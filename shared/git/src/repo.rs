//! Questions about a project's repository. None of them uses the network.

use super::{Address, CommitId, Config, Git, branches::is_a_runs, fetch::FetchCache, refs};
use jsc_base::{Lock, show};
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

/// The usual name of the remote.
pub const REMOTE: &str = "origin";

/// What one command or one tick has learnt of a repository, so that it asks only once.
#[derive(Debug, Default)]
pub struct RepoCache {
    config: OnceLock<Config>,
    pub(super) address: OnceLock<Option<Address>>,
    pub(super) fetches: FetchCache,
    pub(super) patch_digests: Mutex<HashMap<[CommitId; 2], Option<String>>>,
}

/// The files outside the repository in which jsc keeps its locks on it and what it knows of it.
pub struct RepoFiles {
    pub git_lock: PathBuf,
    pub fetch_lock: PathBuf,
    /// Names the remote's default branch.
    pub default_branch: PathBuf,
    /// Holds git's words while the last fetch has failed.
    pub fetch_error: PathBuf,
}

#[derive(Clone, Copy)]
pub struct Repo<'a> {
    pub git: Git<'a>,
    /// Git's common directory.
    pub git_dir: &'a Path,
    /// The project's state folder.
    pub state: &'a Path,
    pub files: &'a RepoFiles,
    pub cache: &'a RepoCache,
}

impl<'a> Repo<'a> {
    pub fn config(&self) -> &'a Config {
        self.cache.config.get_or_init(|| Config::read(&self.git))
    }

    pub fn has_remote(&self) -> bool {
        self.config().remote().is_some()
    }

    /// The remote's address, without any login in it.
    pub fn remote_url(&self) -> Option<String> {
        let url = self.config().get(&format!("remote.{}.url", self.remote_name()))?;
        Some(jsc_base::secrets::without_login(url).unwrap_or(url.into()))
    }

    pub fn remote_name(&self) -> &'a str {
        self.config().remote().unwrap_or(REMOTE)
    }

    /// The remote that git would push a run's own branch or an item's to. It is often the user's fork.
    /// A base is always on the project's remote, which is [`Repo::remote_name`].
    pub fn remote_of(&self, branch: &str) -> &'a str {
        let config = self.config();
        let remotes = config.remotes();
        if remotes.len() < 2 {
            return self.remote_name();
        }
        let of_branch = |branch: &str, key: &str| config.get(&format!("branch.{branch}.{key}"));
        let push_default = config.get("remote.pushdefault");
        let named = if is_a_runs(branch) {
            // `remote.pushDefault` goes first, since the default branch is often excepted from it.
            let defaults = self.default_names();
            push_default.or(defaults.iter().find_map(|name| of_branch(name, "pushremote")))
        } else {
            let named =
                of_branch(branch, "pushremote").or(push_default).or(of_branch(branch, "remote"));
            named.filter(|_| !self.default_names().iter().any(|name| name == branch))
        };
        named.filter(|name| remotes.contains(name)).unwrap_or(self.remote_name())
    }

    /// The name of the default branch, or the usual ones if the remote has never said it.
    fn default_names(&self) -> Vec<String> {
        match self.known_default_branch() {
            Some(name) => vec![name],
            None => vec!["main".into(), "master".into()],
        }
    }

    /// The remote that such a branch is read from. That is the one that it is pushed to, or the
    /// project's for as long as the other lacks it.
    pub fn source_of(&self, branch: &str) -> &'a str {
        let remote = self.remote_of(branch);
        if remote != self.remote_name() && self.fetched(remote, branch).is_some() {
            return remote;
        }
        self.remote_name()
    }

    /// The commit that a remote had on a branch, as last fetched.
    pub fn fetched(&self, remote: &str, branch: &str) -> Option<CommitId> {
        self.git.resolve(&refs::tracking(remote, branch))
    }

    /// Takes the lock for changing refs and worktrees. Git's own locks fail instead of waiting, so
    /// jsc's processes take turns. It is `None` on a disk where no lock can be made.
    pub fn lock_git(&self) -> Option<Lock> {
        Lock::wait_for(&self.files.git_lock).ok()
    }

    /// The base on the remote and its commit, as last fetched. That is the `picked` branch, or else the
    /// remote's default one. If the remote has never said which branch that is, the clone's own record
    /// of it and the usual names are tried.
    pub fn remote_base(&self, picked: Option<&str>) -> Option<(String, CommitId)> {
        let prefix = format!("refs/remotes/{}/", self.config().remote()?);
        let fetched = |name: String| Some((self.git.resolve(&format!("{prefix}{name}"))?, name));
        if let Some(name) = picked {
            return fetched(name.into()).map(|(commit, name)| (name, commit));
        }
        let recorded = || {
            let target =
                self.git.read(&["symbolic-ref", "--quiet", &format!("{prefix}HEAD")]).ok()?;
            fetched(target.strip_prefix(&prefix)?.into())
        };
        let (commit, name) = (self.known_default_branch().and_then(fetched))
            .or_else(recorded)
            .or_else(|| ["main", "master"].into_iter().find_map(|name| fetched(name.into())))
            .or_else(|| fetched(self.git.current_branch()?))?;
        Some((name, commit))
    }

    /// The name and commit that new runs start from: the base on the remote, else the `picked` branch
    /// here, else `HEAD`.
    pub fn start_point(&self, picked: Option<&str>) -> Option<(String, CommitId)> {
        match (self.remote_base(picked), picked) {
            (Some((name, commit)), _) => Some((format!("{}/{name}", self.remote_name()), commit)),
            (None, Some(name)) => Some((name.into(), self.git.resolve(&refs::head(name))?)),
            (None, None) => Some(("HEAD".into(), self.git.resolve("HEAD")?)),
        }
    }

    /// Whether a checkout of the commit will have the file, through links and submodules too.
    pub fn has_file(&self, commit: &CommitId, file: &str) -> bool {
        self.have_file(&[commit], file) == [true]
    }

    /// The same for many commits, with one git process.
    pub fn have_file(&self, commits: &[&CommitId], file: &str) -> Vec<bool> {
        // A commit cannot be asked for a file inside a submodule, so it is asked whether it has
        // submodules at all. They are checked out as they are in the project.
        let file = if self.submodule_of(file).is_some() { ".gitmodules" } else { file };
        let asked: String = commits.iter().map(|commit| format!("{commit}:{file}\n")).collect();
        let args = ["cat-file", "--batch-check=%(objecttype)", "--follow-symlinks"];
        let answers = self.git.read_with_stdin(&args, asked.as_bytes()).unwrap_or_default();
        // An answer is `blob`, `NAME missing`, or one of these words with a path on the next line.
        let mut lines = answers.lines();
        let mut next_is_file = || {
            let kind = lines.next().unwrap_or_default().split(' ').next().unwrap_or_default();
            if ["symlink", "dangling", "loop", "notdir"].contains(&kind) {
                lines.next();
            }
            kind == "blob" || kind == "symlink"
        };
        commits.iter().map(|_| next_is_file()).collect()
    }

    /// The submodule of the project's checkout that holds this file, if one does.
    fn submodule_of(&self, file: &str) -> Option<String> {
        let root = self.git.dir.canonicalize().ok()?;
        if !root.join(".gitmodules").exists() {
            return None;
        }
        let file = root.join(file).canonicalize().ok()?;
        let mut folders = file.strip_prefix(&root).ok()?.ancestors();
        folders.find(|dir| *dir != Path::new("") && root.join(dir).join(".git").exists()).map(show)
    }
}
