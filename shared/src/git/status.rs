//! The files of a checkout that differ from its commit.

use super::{Git, GitResult, files::path_of};
use bstr::ByteSlice;
use std::path::PathBuf;

/// A path that `git status` lists.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Entry {
    pub path: PathBuf,
    /// Its state in the index and in the folder, as in the first two columns of `git status --short`.
    pub state: [u8; 2],
}

impl Entry {
    pub(crate) fn is_staged(&self) -> bool {
        !b"? ".contains(&self.state[0])
    }

    /// Whether the commit lacks the file.
    pub(crate) fn is_new(&self) -> bool {
        b"?A".contains(&self.state[0]) || self.state[1] == b'A'
    }

    pub(crate) fn is_unmerged(&self) -> bool {
        self.state.contains(&b'U') || [*b"AA", *b"DD"].contains(&self.state)
    }
}

/// Ignored files are not listed.
pub(crate) fn uncommitted(git: &Git<'_>) -> GitResult<Vec<Entry>> {
    let all = ["--no-renames", "--untracked-files=all", "--ignore-submodules=none"];
    Ok(parse(&git.bytes(&[&["status", "--porcelain", "-z"][..], &all].concat())?))
}

/// Parses `git status --porcelain -z`, whose entries are `XY PATH\0`.
pub(crate) fn parse(listed: &[u8]) -> Vec<Entry> {
    let entry = |entry: &[u8]| match entry {
        [index, folder, _, path @ ..] => {
            Some(Entry { path: path_of(path), state: [*index, *folder] })
        }
        _ => None,
    };
    listed.split_str("\0").filter_map(entry).collect()
}

/// The lines of `git status --short`, for a person or an agent to read.
pub(crate) fn summary(git: &Git<'_>) -> GitResult {
    git.read(&["status", "--porcelain", "--untracked-files=normal"])
}
