//! Everything that jsc reads from the remote. None of it may be called under the project's lock.

use super::error::{GitError, GitResult};
use super::repo::Repo;
use crate::base::atomic;
use crate::base::lock::Lock;
use crate::sources::branch::is_plain_name;
use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::sync::{Mutex, OnceLock, PoisonError};

/// The local ref that the shared ref is fetched to.
const MIRROR: &str = "refs/jsc/fetched-runs";
/// The same as a pattern, under which refs with longer names land out of its way.
const MIRRORS: &str = "refs/jsc/fetched*-runs";
/// The file in the project's state folder that names the remote's default branch.
pub(crate) const DEFAULT_BRANCH: &str = "default-branch";
/// The file that holds git's words while the last fetch has failed.
const FETCH_ERROR: &str = "fetch-error";

/// What has been fetched already, so that one fetch serves however many runs a tick starts.
#[derive(Debug, Default)]
pub(super) struct FetchCache {
    first: OnceLock<GitResult>,
    default_branch: OnceLock<()>,
    /// The branches outside the clone's refspecs that have been asked for.
    extra: Mutex<BTreeSet<String>>,
    extra_error: OnceLock<GitError>,
}

/// Why the project's last fetch failed, if it did. Reading this runs no git.
pub(crate) fn last_fetch_error(state: &Path) -> Option<String> {
    fs::read_to_string(state.join(FETCH_ERROR)).ok()
}

impl<'a> Repo<'a> {
    /// Brings the remote's branches up to date, once. The shared ref comes in the same fetch, and
    /// the result is its commit, or is empty if there is no such ref.
    pub(crate) fn fetch(&self) -> &'a GitResult {
        self.cache.fetches.first.get_or_init(|| {
            if self.shared_ref.is_some() || self.has_remote() {
                self.fetch_now()
            } else {
                Ok(String::new())
            }
        })
    }

    /// Like [`Repo::fetch`], even if there has been a fetch.
    pub(crate) fn fetch_again(&self) -> GitResult {
        let result = self.fetch_now();
        let _ = self.cache.fetches.first.set(result.clone());
        result
    }

    /// Why a fetch of this command or tick failed, if one did.
    pub(crate) fn fetch_error(&self) -> Option<&'a GitError> {
        let cache = &self.cache.fetches;
        cache.first.get()?.as_ref().err().or(cache.extra_error.get())
    }

    /// Fetches, and asks the remote which branch is its default now.
    pub(crate) fn fetch_base(&self) {
        if !self.has_remote() || self.fetch().is_err() {
            return;
        }
        self.cache.fetches.default_branch.get_or_init(|| {
            // The first line of the answer is `ref: refs/heads/main<TAB>HEAD`.
            let listed = self.git.remote(&["ls-remote", "--symref", self.remote_name(), "HEAD"]);
            let listed =
                listed.inspect_err(|error| self.note_extra_error(error)).unwrap_or_default();
            let mut names = listed.lines().filter_map(|line| line.strip_prefix("ref: refs/heads/"));
            let Some(name) = names.find_map(|rest| rest.strip_suffix("\tHEAD")) else { return };
            self.fetch_branches([name]);
            if self.known_default_branch().as_deref() != Some(name) {
                let _ = atomic::write_unsynced(&self.state.join(DEFAULT_BRANCH), name.as_bytes());
            }
        });
    }

    /// The default branch that the remote last named.
    pub(crate) fn known_default_branch(&self) -> Option<String> {
        fs::read_to_string(self.state.join(DEFAULT_BRANCH)).ok().filter(|name| is_plain_name(name))
    }

    /// Fetches, including these branches where the clone's refspecs leave them out, as those of a
    /// shallow or single-branch clone do.
    pub(crate) fn fetch_branches<'n>(&self, names: impl IntoIterator<Item = &'n str>) {
        if !self.has_remote() || self.fetch().is_err() {
            return;
        }
        let usual = self.refspecs();
        if usual == [self.refspec("")] {
            return;
        }
        let mut asked = self.cache.fetches.extra.lock().unwrap_or_else(PoisonError::into_inner);
        let names =
            names.into_iter().filter(|name| is_plain_name(name) && asked.insert((*name).into()));
        let specs: Vec<_> =
            names.map(|name| self.refspec(name)).filter(|it| !usual.contains(it)).collect();
        if !specs.is_empty()
            && let Err(error) = self.lock_fetch().and_then(|_lock| self.run_fetch(&specs))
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
        let path = self.state.join(FETCH_ERROR);
        let _ = match error {
            Some(error) => atomic::write_unsynced(&path, error.to_string().as_bytes()),
            None => atomic::remove(&path),
        };
    }

    /// The refspec for the branches whose names begin with `prefix`. It is always a pattern, because
    /// a fetch fails if the remote has deleted a branch that is named exactly.
    fn refspec(&self, prefix: &str) -> String {
        format!("+refs/heads/{prefix}*:refs/remotes/{}/{prefix}*", self.remote_name())
    }

    /// The branches that the clone is configured to follow, fetched to their usual places. The
    /// configured refspecs are not used as they are: a mirror's would move the user's own branches.
    fn refspecs(&self) -> Vec<String> {
        let key = format!("remote.{}.fetch", self.remote_name());
        let prefixes = self.config().all(&key).filter_map(|spec| {
            let source = spec.trim_start_matches('+').split(':').next()?;
            source.strip_prefix("refs/heads/")?.split('*').next()
        });
        let prefixes: BTreeSet<_> = prefixes.collect();
        if prefixes.is_empty() || prefixes.contains("") {
            return vec![self.refspec("")];
        }
        prefixes.into_iter().map(|prefix| self.refspec(prefix)).collect()
    }

    /// Two fetches at once would fail on git's own locks. The wait is bounded, so that ticks do not
    /// pile up behind a remote that hangs.
    pub(super) fn lock_fetch(&self) -> GitResult<Option<Lock>> {
        let patience = self.git.remote_timeout();
        match Lock::within(&self.state.join("fetch.lock"), patience) {
            Ok(None) => Err(GitError::waited_too_long("fetch", patience)),
            lock => Ok(lock.ok().flatten()),
        }
    }

    /// Pruning forgets the branches that the remote has deleted, which also makes room for one that
    /// has replaced another, as `fix/typo` may replace `fix`.
    fn run_fetch(&self, specs: &[String]) -> GitResult {
        let mut args = vec!["fetch", "--quiet", "--prune", "--no-prune-tags", "--no-tags"];
        args.extend([
            "--no-write-fetch-head",
            "--no-recurse-submodules",
            "--refmap=",
            self.remote_name(),
        ]);
        args.extend(specs.iter().map(String::as_str));
        self.git.remote(&args)
    }

    fn fetch_now(&self) -> GitResult {
        let _lock = self.lock_fetch()?;
        let mut specs = self.refspecs();
        // The shared ref is asked for as a pattern too, so that it is no error if there is none yet.
        let shared = self.shared_ref.map(|name| format!("+{name}*:{MIRRORS}"));
        specs.extend(shared.clone());
        let fetched = self.run_fetch(&specs);
        self.record_outcome(fetched.as_ref().err());
        let Some(shared) = shared else { return fetched };
        match fetched {
            // Git exits 1 when it could not store some branch, which must not hold the schedule.
            Err(error) if error.code() == Some(1) => {
                self.note_extra_error(&error);
                self.run_fetch(&[shared])?
            }
            result => result?,
        };
        let commit =
            self.git.look_up(&["for-each-ref", "--count=1", "--format=%(objectname)", MIRROR])?;
        self.note_claim_commit(&commit);
        Ok(commit)
    }
}
