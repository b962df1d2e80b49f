//! Fetches the remote's branches. None of it may be called under the project's lock.

use super::{GitError, GitResult, Repo};
use jsc_base::branch_name::is_plain_name;
use jsc_base::{Lock, atomic, parallel};
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::sync::{Mutex, OnceLock, PoisonError};

/// What has been fetched already, so that one fetch serves however many runs a tick starts.
#[derive(Debug, Default)]
pub(super) struct FetchCache {
    first: OnceLock<GitResult<()>>,
    default_branch: OnceLock<()>,
    /// The branches outside the clone's refspecs that have been asked for, each after its remote.
    extra: Mutex<BTreeSet<[String; 2]>>,
    extra_error: OnceLock<GitError>,
}

/// The branches that a clone is configured to follow. Its refspecs are not used as they are, since
/// a mirror's would move the user's own branches.
struct Followed<'a> {
    /// How the branches' names begin.
    prefixes: BTreeSet<&'a str>,
    /// The negative refspecs, each with its `^`.
    excluded: Vec<&'a str>,
}

impl<'a> Followed<'a> {
    fn of(repo: &Repo<'a>) -> Followed<'a> {
        let key = format!("remote.{}.fetch", repo.remote_name());
        let (excluded, others): (Vec<_>, Vec<_>) =
            repo.config().all(&key).partition(|it| it.starts_with('^'));
        let prefixes = others.into_iter().filter_map(|spec| {
            let source = spec.trim_start_matches('+').split(':').next()?;
            source.strip_prefix("refs/heads/")?.split('*').next()
        });
        let mut prefixes: BTreeSet<_> = prefixes.collect();
        if prefixes.is_empty() || prefixes.contains("") {
            prefixes = [""].into();
        }
        Followed { prefixes, excluded }
    }

    fn has(&self, branch: &str) -> bool {
        self.prefixes.iter().any(|prefix| branch.starts_with(prefix))
            && !self.excluded.iter().any(|spec| excludes(spec, branch))
    }
}

fn excludes(negative_refspec: &str, branch: &str) -> bool {
    let name = format!("^refs/heads/{branch}");
    match negative_refspec.split_once('*') {
        Some((start, end)) => name.strip_prefix(start).is_some_and(|rest| rest.ends_with(end)),
        None => name == negative_refspec,
    }
}

impl<'a> Repo<'a> {
    /// Brings the remote's branches up to date, once. Says whether there is a remote that answered.
    pub fn fetch(&self) -> bool {
        let fetch = || {
            let fetched = self.run_fetch(self.remote_name(), &Followed::of(self));
            self.record_outcome(fetched.as_ref().err());
            fetched
        };
        self.has_remote() && self.cache.fetches.first.get_or_init(fetch).is_ok()
    }

    /// Why a fetch of this command or tick failed, if one did.
    pub fn fetch_error(&self) -> Option<&'a GitError> {
        let cache = &self.cache.fetches;
        cache.first.get()?.as_ref().err().or(cache.extra_error.get())
    }

    /// Fetches, and asks the remote which branch is its default now.
    pub fn fetch_base(&self) {
        if !self.has_remote() || self.cache.fetches.first.get().is_some_and(Result::is_err) {
            return;
        }
        self.cache.fetches.default_branch.get_or_init(|| {
            let ask = || self.git.remote(&["ls-remote", "--symref", self.remote_name(), "HEAD"]);
            let (true, listed) = parallel::join(|| self.fetch(), ask) else { return };
            // The first line of the answer is `ref: refs/heads/main<TAB>HEAD`.
            let listed =
                listed.inspect_err(|error| self.note_extra_error(error)).unwrap_or_default();
            let mut names = listed.lines().filter_map(|line| line.strip_prefix("ref: refs/heads/"));
            let Some(name) = names.find_map(|rest| rest.strip_suffix("\tHEAD")) else { return };
            self.fetch_from_project([name]);
            if self.known_default_branch().as_deref() != Some(name) {
                let _ = atomic::write_unsynced(&self.files.default_branch, name.as_bytes());
            }
        });
    }

    /// The default branch that the remote last named.
    pub fn known_default_branch(&self) -> Option<String> {
        fs::read_to_string(&self.files.default_branch).ok().filter(|name| is_plain_name(name))
    }

    /// Fetches, including these branches where the clone's refspecs leave them out, as those of a
    /// shallow or single-branch clone do.
    pub fn fetch_from_project<'n>(&self, names: impl IntoIterator<Item = &'n str>) {
        if !self.fetch() {
            return;
        }
        let usual = Followed::of(self);
        let prefixes = names.into_iter().filter(|name| !usual.has(name)).collect();
        self.fetch_extra(self.remote_name(), Followed { prefixes, excluded: usual.excluded });
    }

    /// The same for runs' own branches and items', which also come from where they are pushed to.
    pub fn fetch_branches<'n>(&self, names: impl IntoIterator<Item = &'n str>) {
        let names = Vec::from_iter(names);
        self.fetch_from_project(names.iter().copied());
        let mut by_remote = BTreeMap::<_, BTreeSet<_>>::new();
        for name in names {
            by_remote.entry(self.remote_of(name)).or_default().insert(name);
        }
        for (remote, prefixes) in by_remote {
            if remote != self.remote_name() && self.fetch() {
                self.fetch_extra(remote, Followed { prefixes, excluded: Vec::new() });
            }
        }
    }

    /// Fetches those of the branches that have not been asked for yet.
    fn fetch_extra(&self, remote: &str, mut branches: Followed<'_>) {
        let mut asked = self.cache.fetches.extra.lock().unwrap_or_else(PoisonError::into_inner);
        let Followed { prefixes, excluded } = &mut branches;
        prefixes.retain(|&name| is_plain_name(name) && asked.insert([remote.into(), name.into()]));
        excluded.retain(|spec| !prefixes.iter().any(|name| excludes(spec, name)));
        if !branches.prefixes.is_empty()
            && let Err(error) = self.run_fetch(remote, &branches)
        {
            self.note_extra_error(&error);
        }
    }

    fn note_extra_error(&self, error: &GitError) {
        let _ = self.cache.fetches.extra_error.set(error.clone());
        self.record_outcome(Some(error));
    }

    /// Keeps a failure for `jsc-status`, which never fetches.
    fn record_outcome(&self, error: Option<&GitError>) {
        let path = &self.files.fetch_error;
        let _ = match error {
            Some(error) => atomic::write_unsynced(path, error.to_string().as_bytes()),
            None => atomic::remove(path),
        };
    }

    /// Two fetches at once would fail on git's own locks. The wait is bounded, so that ticks do not
    /// pile up behind a remote that hangs.
    fn lock_fetch(&self) -> GitResult<Option<Lock>> {
        let patience = self.git.remote_timeout();
        match Lock::within(&self.files.fetch_lock, patience) {
            Ok(None) => Err(GitError::waited_too_long("fetch", patience)),
            lock => Ok(lock.ok().flatten()),
        }
    }

    /// Pruning forgets the branches that the remote has deleted, which also makes room for one that
    /// has replaced another, as `fix/typo` may replace `fix`.
    fn run_fetch(&self, remote: &str, branches: &Followed<'_>) -> GitResult<()> {
        // Each is a pattern, because a fetch fails if the remote has deleted a branch that it names.
        let refspec = |prefix| format!("+refs/heads/{prefix}*:refs/remotes/{remote}/{prefix}*");
        let refspecs: Vec<_> = branches.prefixes.iter().map(refspec).collect();
        let mut args = vec!["fetch", "--quiet", "--prune", "--no-prune-tags", "--no-tags"];
        args.extend(["--no-write-fetch-head", "--no-recurse-submodules", "--refmap=", remote]);
        args.extend(refspecs.iter().map(String::as_str).chain(branches.excluded.iter().copied()));
        let _lock = self.lock_fetch()?;
        self.git.remote(&args).map(drop)
    }
}
