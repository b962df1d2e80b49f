//! The files that differ from a worktree's commit through no doing of the agent.
//!
//! A new checkout can look changed, as when a file is stored with CRLF against `.gitattributes`, and
//! the set-up and verify lines leave files too. They do not count as work until they change again.

use crate::base::exit::Result;
use crate::base::{atomic, digest};
use crate::git::command::Git;
use crate::git::error::GitResult;
use crate::git::status::{self, Entry};
use crate::store::file::{self, Stored, Version};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::{BTreeMap, HashSet};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Baseline {
    version: Version<{ Baseline::NEWEST }>,
    /// Each path, with its [`fingerprint`].
    files: BTreeMap<String, String>,
}

impl Stored for Baseline {
    const NEWEST: u64 = 2;
}

fn path_of(worktree: &Path) -> PathBuf {
    worktree.with_extension("baseline")
}

/// A text that changes whenever the file does. Git lists a folder for a submodule or another
/// repository, whose fingerprint covers its commit and its own uncommitted files.
fn fingerprint(git: &Git<'_>, path: &str) -> Option<String> {
    let file = git.dir.join(path);
    match file.symlink_metadata() {
        Ok(it) if it.is_dir() => {
            let inside = file.join(".git").exists().then_some(Git { dir: &file, ..*git })?;
            let files = status::uncommitted(&inside).ok()?;
            let prints: Option<Vec<_>> = files
                .iter()
                .map(|it| Some([it.path.clone(), fingerprint(&inside, &it.path)?]))
                .collect();
            Some(digest::short(json!([inside.resolve("HEAD"), prints?]).to_string()))
        }
        Ok(it) => Some(format!("{} {} {}.{}", it.ino(), it.size(), it.mtime(), it.mtime_nsec())),
        Err(_) => Some("absent".into()),
    }
}

impl Baseline {
    /// Takes every file that differs from the commit now, apart from those in `work`.
    pub(crate) fn take(git: &Git<'_>, work: &[String]) -> GitResult<Baseline> {
        let work: HashSet<_> = work.iter().collect();
        let others =
            status::uncommitted(git)?.into_iter().filter(|entry| !work.contains(&entry.path));
        let files = others
            .filter_map(|entry| fingerprint(git, &entry.path).map(|print| (entry.path, print)));
        Ok(Baseline { version: Version, files: files.collect() })
    }

    /// The uncommitted files that are not in the baseline, or have changed since it was taken.
    pub(crate) fn work_in(&self, git: &Git<'_>) -> GitResult<Vec<Entry>> {
        let mut entries = status::uncommitted(git)?;
        entries.retain(|entry| !self.covers(git, entry));
        Ok(entries)
    }

    fn covers(&self, git: &Git<'_>, entry: &Entry) -> bool {
        self.files
            .get(&entry.path)
            .is_some_and(|known| Some(known) == fingerprint(git, &entry.path).as_ref())
    }
}

/// Records that whatever differs from a worktree's commit now, apart from `work`, is not the
/// agent's work.
pub(crate) fn record(git: &Git<'_>, work: &[String]) -> Result<()> {
    let baseline = Baseline::take(git, work)?;
    if baseline.files.is_empty() {
        return forget(git.dir);
    }
    file::save(&path_of(git.dir), &baseline)
}

pub(super) fn forget(worktree: &Path) -> Result<()> {
    atomic::remove(&path_of(worktree))
}

/// The uncommitted files of a worktree that are the agent's work. A file that has been staged always
/// is. If the baseline cannot be read, all of them are.
pub(crate) fn uncommitted_work(git: &Git<'_>) -> GitResult<Vec<Entry>> {
    let baseline: Baseline = file::load(&path_of(git.dir), "").ok().flatten().unwrap_or_default();
    let mut entries = status::uncommitted(git)?;
    entries.retain(|entry| entry.staged || !baseline.covers(git, entry));
    Ok(entries)
}
