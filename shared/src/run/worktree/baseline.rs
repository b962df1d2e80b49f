//! The files that differ from a worktree's commit through no doing of the agent.
//!
//! A new checkout can look changed, as when a file is stored with CRLF against `.gitattributes`, and
//! the set-up and verify lines leave files too. They do not count as work until they change again.

use crate::base::atomic;
use crate::base::exit::Result;
use crate::git::command::Git;
use crate::git::error::GitResult;
use crate::git::status::{self, Entry};
use crate::store::file::{self, Stored, Version};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

#[derive(Default, Serialize, Deserialize)]
struct Baseline {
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

/// A text that changes whenever the file does. A folder, which git lists for a submodule or another
/// repository, has none, since that would not show a change inside it.
fn fingerprint(file: &Path) -> Option<String> {
    match file.symlink_metadata() {
        Ok(it) if it.is_dir() => None,
        Ok(it) => Some(format!("{} {} {}.{}", it.ino(), it.size(), it.mtime(), it.mtime_nsec())),
        Err(_) => Some("absent".into()),
    }
}

/// Records that whatever differs from the commit now is not the agent's work.
pub(crate) fn record(git: &Git<'_>) -> Result<()> {
    let with_fingerprint =
        |entry: Entry| Some((fingerprint(&git.dir.join(&entry.path))?, entry.path));
    let entries = status::uncommitted(git)?.into_iter().filter_map(with_fingerprint);
    let files: BTreeMap<_, _> = entries.map(|(print, path)| (path, print)).collect();
    if files.is_empty() {
        return forget(git.dir);
    }
    file::save(&path_of(git.dir), &Baseline { version: Version, files })
}

pub(super) fn forget(worktree: &Path) -> Result<()> {
    atomic::remove(&path_of(worktree))
}

/// The uncommitted files that are the agent's work. If the baseline cannot be read, all of them are.
pub(crate) fn uncommitted_work(git: &Git<'_>) -> GitResult<Vec<Entry>> {
    let mut entries = status::uncommitted(git)?;
    let baseline: Baseline = file::load(&path_of(git.dir), "").ok().flatten().unwrap_or_default();
    entries.retain(|entry| {
        let known = baseline.files.get(&entry.path);
        entry.staged || known.is_none() || known != fingerprint(&git.dir.join(&entry.path)).as_ref()
    });
    Ok(entries)
}
