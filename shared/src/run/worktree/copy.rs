//! Copies files that git does not track from the project's checkout into a worktree.

use crate::base::exit::{Error, Result};
use crate::base::input::is_link;
use std::fs;
use std::path::Path;

/// Copies one file with its mode, and says whether it did. Only a regular file is copied, nothing in
/// the worktree is replaced, and no link there is followed, so the copy stays inside the worktree.
pub(super) fn copy_into(project: &Path, worktree: &Path, file: &str) -> Result<bool> {
    let (source, target) = (project.join(file), worktree.join(file));
    let mut on_the_way = target.ancestors().take_while(|path| *path != worktree);
    if !source.symlink_metadata().is_ok_and(|found| found.is_file())
        || on_the_way.any(is_link)
        || target.exists()
    {
        return Ok(false);
    }
    let copied = fs::create_dir_all(target.parent().unwrap_or(worktree))
        .and_then(|()| fs::copy(&source, &target));
    copied.map(|_| true).map_err(|error| Error::writing(&target, &error))
}
