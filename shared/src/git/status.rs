//! The files of a checkout that differ from its commit.

use super::command::Git;
use super::error::GitResult;

/// A path that `git status` lists.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub path: String,
    /// The index differs from the commit.
    pub staged: bool,
    pub untracked: bool,
}

/// Ignored files are not listed.
pub(crate) fn uncommitted(git: &Git<'_>) -> GitResult<Vec<Entry>> {
    let args = [
        "status",
        "--porcelain",
        "-z",
        "--no-renames",
        "--untracked-files=all",
        "--ignore-submodules=none",
    ];
    Ok(parse(&git.read(&args)?))
}

/// Parses `git status --porcelain -z`, whose entries are `XY PATH\0`. `X` is the state in the index
/// and `Y` in the folder, and `??` marks an untracked file.
pub(crate) fn parse(listed: &str) -> Vec<Entry> {
    let entries = listed.split('\0').filter_map(|entry| {
        let (state, path) = entry.split_at_checked(3)?;
        let untracked = state.starts_with('?');
        Some(Entry { path: path.into(), staged: !untracked && !state.starts_with(' '), untracked })
    });
    entries.collect()
}
