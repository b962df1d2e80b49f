//! All of a repository's branches, read with one git process however many are looked up.

use super::refs::{self, Ref};
use super::{CommitId, GitResult, Repo};
use jsc_base::branch_name::is_plain_name;
use std::collections::HashMap;

/// Whether a run can work on an item's branch.
#[derive(Clone, Debug, PartialEq)]
pub enum Branch {
    Free,
    Missing,
    /// The branch is not in this clone, and the remote could not be asked, for this reason.
    Unknown(String),
    /// The branch is checked out in the worktree at this path.
    CheckedOut(String),
    /// The run is to use the project's own checkout, which is on another branch.
    NotHere,
}

#[derive(Debug, Default)]
pub struct Branches {
    /// Each local branch's commit, and the worktree that has it checked out.
    local: HashMap<String, (CommitId, Option<String>)>,
    /// The branches of the project's remote, as last fetched.
    on_project: HashMap<String, CommitId>,
    /// The same for the branches that are pushed to another remote, as that has them.
    on_forks: HashMap<String, CommitId>,
}

impl Branches {
    pub fn read(repo: &Repo<'_>) -> GitResult<Branches> {
        Branches::read_some(repo, &[""])
    }

    /// Reads only the branches with these names, or under them.
    pub fn read_some(repo: &Repo<'_>, names: &[&str]) -> GitResult<Branches> {
        let (local, project) = (refs::head(""), refs::tracking(repo.remote_name(), ""));
        let mut forks = repo.config().remotes();
        forks.retain(|remote| *remote != repo.remote_name());
        let mut folders = vec![local.clone(), project.clone()];
        folders.extend(forks.iter().map(|fork| refs::tracking(fork, "")));
        let mut patterns = Vec::new();
        for folder in &folders {
            patterns.extend(names.iter().map(|name| format!("{folder}{name}")));
        }
        let mut branches = Branches::default();
        for Ref { name: full_name, commit, worktree } in repo.git.refs(&patterns)? {
            let on_its_fork = |fork: &&str| {
                let name = full_name.strip_prefix(&refs::tracking(fork, ""))?;
                (repo.remote_of(name) == *fork).then_some(name)
            };
            if let Some(name) = full_name.strip_prefix(&local) {
                branches.local.insert(name.into(), (commit, worktree));
            } else if let Some(name) = forks.iter().find_map(on_its_fork) {
                branches.on_forks.insert(name.into(), commit);
            } else if let Some(name) = full_name.strip_prefix(&project) {
                branches.on_project.insert(name.into(), commit);
            }
        }
        Ok(branches)
    }

    pub fn local(&self, name: &str) -> Option<&CommitId> {
        self.local.get(name).map(|(commit, _)| commit)
    }

    /// A run's own branch or an item's, as [`Repo::source_of`] has it.
    pub fn remote(&self, name: &str) -> Option<&CommitId> {
        self.on_forks.get(name).or(self.on_project.get(name))
    }

    /// The commits that a branch points to: here first, then on the remote.
    pub fn tips(&self, name: &str) -> Vec<CommitId> {
        self.local(name).into_iter().chain(self.remote(name)).cloned().collect()
    }

    /// Whether a run's own branch, other than `except`, is at this commit.
    pub fn is_a_runs_tip(&self, commit: &CommitId, except: &str) -> bool {
        self.local.iter().any(|(name, (tip, _))| tip == commit && name != except && is_a_runs(name))
    }

    /// The ids of the runs whose own branches are at this commit.
    pub fn runs_at<'a>(&'a self, commit: &'a CommitId) -> impl Iterator<Item = &'a str> {
        let here =
            self.local.iter().filter(move |(name, (tip, _))| tip == commit && is_a_runs(name));
        // An id is a number, a dash and the hex digits.
        here.filter_map(|(name, _)| Some(&name[name.rmatch_indices('-').nth(1)?.0 + 1..]))
    }

    /// The path of the worktree that has this branch checked out.
    pub fn worktree_of(&self, name: &str) -> Option<&str> {
        self.local.get(name)?.1.as_deref()
    }

    /// The name comes from a check, so it counts only if it is exactly a branch's name.
    pub fn availability(&self, name: &str, repo: &Repo<'_>) -> Branch {
        if !is_plain_name(name) {
            return Branch::Missing;
        }
        match (self.worktree_of(name), repo.fetch_error()) {
            (Some(path), _) => Branch::CheckedOut(path.into()),
            _ if !self.tips(name).is_empty() => Branch::Free,
            (None, Some(error)) => Branch::Unknown(error.to_string()),
            (None, None) => Branch::Missing,
        }
    }
}

/// Whether this is a run's own branch, `jsc/COMMAND-ID` or `jsc-COMMAND-ID`. An id ends in twelve hex digits.
pub(super) fn is_a_runs(branch: &str) -> bool {
    let is_random = |end: &str| end.len() == 12 && end.bytes().all(|b| b.is_ascii_hexdigit());
    (branch.starts_with("jsc/") || branch.starts_with("jsc-"))
        && branch.rsplit('-').next().is_some_and(is_random)
}

/// The branch that results are merged into.
#[derive(Clone, Debug)]
pub struct Base {
    pub name: String,
    pub local: Option<CommitId>,
    pub remote: Option<CommitId>,
}

impl Base {
    /// It is the branch that `--base` names, or else the remote's default branch. Without
    /// a remote it is `main`, `master`, or else the
    /// branch that the project has checked out.
    pub fn find(repo: &Repo<'_>, branches: &Branches, picked: Option<&str>) -> Option<Base> {
        let known =
            repo.known_default_branch().filter(|name| branches.on_project.contains_key(name));
        let usual = || {
            let names =
                ["main", "master"].into_iter().chain(repo.config().get("init.defaultbranch"));
            names.into_iter().find(|name| branches.local(name).is_some()).map(String::from)
        };
        let current = || repo.git.current_branch().filter(|name| !is_a_runs(name));
        let named = picked.map(String::from).or(known).or_else(|| Some(repo.remote_base(None)?.0));
        let name = named.or_else(usual).or_else(current)?;
        Some(Base {
            local: branches.local(&name).cloned(),
            remote: branches.on_project.get(&name).cloned(),
            name,
        })
    }

    /// The commits that it points to: here first, then on the remote if that differs.
    pub fn tips(&self) -> Vec<CommitId> {
        let mut tips: Vec<_> = self.local.iter().chain(&self.remote).cloned().collect();
        tips.dedup();
        tips
    }
}
