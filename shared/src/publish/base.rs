//! Moves the base forward in the user's repository. However that fails, their checkout is as it was,
//! or the next merge puts it back first.

use super::Checked;
use crate::base::{Error, Exit, Lock, Result, atomic, show, text};
use crate::git::{Branches, Changed, CommitId, Git, Repo, status, unfinished};
use crate::store::{file, paths};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::{collections::HashSet, fs};

/// An update of a checkout's files that has begun. All of them were as `old` has them.
#[derive(Serialize, Deserialize)]
struct Update {
    folder: PathBuf,
    old: CommitId,
    new: CommitId,
}

fn refusal(message: String) -> Error {
    Error::new(Exit::yes_if(false), message)
}

/// Refuses a branch that is in the middle of a rebase, a merge or the like in any worktree.
pub(crate) fn require_idle(repo: &Repo<'_>, branch: &str) -> Result<()> {
    unfinished::on_branch(repo, branch).map_or(Ok(()), |it| {
        Err(refusal(format!("{branch} is in the middle of a {}: finish that first", it.operation)))
    })
}

/// Puts back the files that an update left halfway, as on a full disk. One that holds anything but
/// the beginning of either version has been edited since, and stays.
fn undo_unfinished_update(repo: &Repo<'_>) -> Result<()> {
    let journal = paths::merging(repo.state);
    let Some(Update { folder, old, new }) =
        fs::read(&journal).ok().and_then(|it| serde_json::from_slice(&it).ok())
    else {
        return Ok(());
    };
    let git = Git { dir: &folder, ..repo.git };
    if git.resolve("HEAD").as_ref() == Some(&old) {
        let mut restored = Vec::new();
        let differing: HashSet<_> =
            status::uncommitted(&git)?.into_iter().map(|it| show(&it.path)).collect();
        for Changed { path, .. } in git
            .changed_files([&old, &new])?
            .into_iter()
            .filter(|it| it.status == b'A' || differing.contains(&it.path))
        {
            let (file, found) =
                (folder.join(&path), fs::read(folder.join(&path)).unwrap_or_default());
            if file.is_symlink()
                || [&new, &old]
                    .iter()
                    .any(|it| git.file_in(it, &path).unwrap_or_default().starts_with(&found))
            {
                let _ = fs::remove_file(&file);
                restored.push(path);
            }
        }
        git.reset_files(&old, &restored)?;
    }
    atomic::remove(&journal)
}

/// The user's own files that the update would overwrite, ignored ones too.
fn in_the_way(git: &Git<'_>, old: &CommitId, new: &CommitId) -> Result<Vec<String>> {
    let (changed, own) = (git.changed_files([old, new])?, status::uncommitted(git)?);
    let own: HashSet<_> = own.into_iter().map(|it| show(&it.path)).collect();
    let is_taken = |it: &Changed| {
        it.status == b'A' && git.dir.join(&it.path).symlink_metadata().is_ok_and(|it| !it.is_dir())
    };
    // Where case does not count, a renamed file is found under its new name too.
    let deleted: HashSet<_> =
        changed.iter().filter(|it| it.status == b'D').map(|it| it.path.to_lowercase()).collect();
    let blocked = changed.iter().filter(|it| {
        own.contains(&it.path) || (is_taken(it) && !deleted.contains(&it.path.to_lowercase()))
    });
    Ok(blocked
        .filter(|it| !git.dir.join(&it.path).join(".git").exists())
        .map(|it| it.path.clone())
        .collect())
}

/// Refuses a change that would overwrite the user's own files where the branch is checked out.
pub(crate) fn require_room(
    repo: &Repo<'_>,
    branch: &str,
    old: &CommitId,
    new: &CommitId,
) -> Result<()> {
    undo_unfinished_update(repo)?;
    let branches = Branches::read_some(repo, &[branch])?;
    let Some(folder) = branches.worktree_of(branch).map(Path::new).filter(|it| it.exists()) else {
        return Ok(());
    };
    let blocked =
        text::first_few(in_the_way(&Git { dir: folder, ..repo.git }, old, new)?, 5).join(", ");
    if blocked.is_empty() {
        return Ok(());
    }
    let folder = folder.display();
    Err(refusal(format!(
        "it would overwrite files that you have not committed in {folder}: {blocked}. Commit, stash or move them first"
    )))
}

/// Moves the branch from `old` to the checked commit, with its files where it is checked out.
pub(crate) fn advance(
    repo: &Repo<'_>,
    lock: &Lock,
    checked: &Checked,
    branch: &str,
    old: Option<&CommitId>,
) -> Result<()> {
    require_idle(repo, branch)?;
    undo_unfinished_update(repo)?;
    let (new, branches) = (checked.head(), Branches::read_some(repo, &[branch])?);
    if branches.local(branch) != old {
        return Err(refusal(format!(
            "{branch} moved while the merge was being verified: repeat the command"
        )));
    }
    let (Some(folder), Some(old)) =
        (branches.worktree_of(branch).map(Path::new).filter(|it| it.exists()), old)
    else {
        return Ok(repo.git.advance(lock, branch, old, new)?);
    };
    let git = Git { dir: folder, ..repo.git };
    require_room(repo, branch, old, new)?;
    file::save(
        &paths::merging(repo.state),
        &Update { folder: folder.into(), old: old.clone(), new: new.clone() },
    )?;
    let moved = git.fast_forward(Some(lock), branch, new);
    let undone = undo_unfinished_update(repo);
    moved.map_err(|error| {
        let rest = if undone.is_err() {
            ". Some files there are half updated: repeat the command, which puts them right"
        } else {
            ""
        };
        refusal(format!("{} cannot be updated: {error}{rest}", folder.display()))
    })
}
