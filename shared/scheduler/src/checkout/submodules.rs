//! Submodules. In a checkout, each is a repository of its own too.

use super::strays::{self, Strays};
use super::{Checkout, git_dir::Source, lfs};
use crate::store::{Note, Stray};
use jsc_base::{Error, Result, show};
use jsc_git::{CommitId, Git, GitResult, is_below, status};
use std::fs;
use std::path::{Path, PathBuf};

/// Whether a path leads from `top` to something below it, through no link.
pub(super) fn is_reached(top: &Path, path: &Path) -> bool {
    let real = top.canonicalize().map(|top| top.join(path));
    is_below(path) && real.is_ok_and(|real| real.canonicalize().is_ok_and(|it| it == real))
}

/// A submodule's path, and the commit that it is to be at.
type Pointer = (PathBuf, CommitId);

/// The submodules in the index. Listing that is slow in a large checkout, and most have none.
pub(super) fn pointers(git: &Git<'_>) -> GitResult<Vec<Pointer>> {
    if git.dir.join(".gitmodules").exists() { git.submodules() } else { Ok(Vec::new()) }
}

fn is_present(git: &Git<'_>, path: &Path) -> bool {
    is_reached(git.dir, path) && git.dir.join(path).join(".git").symlink_metadata().is_ok()
}

/// Those of the submodules that are checked out.
fn present(git: &Git<'_>, listed: Vec<Pointer>) -> Vec<PathBuf> {
    listed.into_iter().map(|(path, _)| path).filter(|path| is_present(git, path)).collect()
}

fn head_of(git: &Git<'_>, submodule: &Path) -> Option<CommitId> {
    Git { dir: &git.dir.join(submodule), ..*git }.resolve("HEAD")
}

impl Checkout<'_> {
    /// Makes the files and the submodules those of a snapshot's commit, and leaves that uncommitted.
    pub(super) fn put_back_files(&self, snapshot: &CommitId) -> Result<()> {
        let git = self.git();
        let wanted = git.submodules_in(snapshot)?;
        let mut removed = Vec::from_iter(pointers(&git)?.into_iter().map(|(path, _)| path));
        removed.retain(|path| wanted.iter().all(|(kept, _)| kept != path));
        for path in removed.iter().filter(|path| is_present(&git, path)) {
            let folder = self.folder.join(path);
            if status::uncommitted(&Git { dir: &folder, ..git })?.is_empty() {
                fs::remove_dir_all(&folder).map_err(|error| Error::writing(&folder, &error))?;
            }
        }
        git.put_back(&self.git_dir(), snapshot)?;

        // Git overlooks files that have taken a submodule's place, for as long as its index has that.
        removed.retain(|path| self.folder.join(path).is_dir());
        git.unstage(&removed)?;
        // Only the index can hold the commit of a submodule that is not checked out.
        let mut absent = wanted.clone();
        absent.retain(|(path, _)| !is_present(&git, path));
        git.stage_submodules(&absent)?;
        self.move_submodules(&self.source()?, &git, &wanted)
    }

    /// Calls `merge`, and then moves the submodules whose pointers it has changed. Git leaves them
    /// behind, and that would count as uncommitted work which takes the change back.
    pub(crate) fn taking_submodules_along<T>(
        &self,
        merge: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let git = self.git();
        let before = pointers(&git)?;
        let outcome = merge()?;
        let mut after = pointers(&git)?;
        // A pointer that conflicts is listed with its old commit too.
        let mut changed = before;
        changed.retain(|pointer| !after.contains(pointer));
        changed.retain(|(path, old)| head_of(&git, path).as_ref() == Some(old));
        after.retain(|(path, _)| changed.iter().any(|(behind, _)| behind == path));
        self.move_submodules(&self.source()?, &git, &after)?;
        Ok(outcome)
    }

    /// Puts the submodules that are checked out at these commits, and carries their uncommitted files along.
    pub(super) fn move_submodules(
        &self,
        source: &Source<'_>,
        git: &Git<'_>,
        wanted: &[Pointer],
    ) -> Result<()> {
        for (path, commit) in wanted {
            let is_in_both =
                is_present(git, path) && source.git.dir.join(path).join(".git").exists();
            if !is_in_both || head_of(git, path).as_ref() == Some(commit) {
                continue;
            }
            let inner = Git { dir: &git.dir.join(path), ..*git };
            source.in_submodule(path, |source| {
                source.fetch_commit(commit)?;
                self.copy_in(source, &inner, &[commit])?;
                inner.switch_to(commit)?;
                self.move_submodules(source, &inner, &pointers(&inner)?)
            })?;
        }
        Ok(())
    }

    /// Stages the commits that the work has moved submodules to, since `git submodule update` in a
    /// setup command would otherwise move them back.
    pub(crate) fn stage_moved_submodules(&self) -> Result<()> {
        let git = self.git();
        let paths = present(&git, pointers(&git)?);
        if !paths.is_empty() {
            let work = self.uncommitted()?.into_iter().filter(|file| !file.is_unmerged());
            let moved = work.map(|file| file.path).filter(|path| paths.contains(path));
            git.stage(&Vec::from_iter(moved))?;
        }
        Ok(())
    }
}

/// Keeps the commits that were made inside the submodules of `git`, in the user's copies of those.
pub(super) fn rescue(
    checkout: &Checkout<'_>,
    source: &Source<'_>,
    git: &Git<'_>,
) -> Result<Vec<Note>> {
    let mut notes = Vec::new();
    if !source.git.dir.join(".gitmodules").exists() {
        return Ok(notes);
    }
    for path in present(git, git.submodules()?) {
        if !source.git.dir.join(&path).join(".git").exists() {
            continue;
        }
        let git = Git { dir: &git.dir.join(&path), ..*git };
        source.in_submodule(&path, |source| {
            lfs::copy_all(&git.dir.join(".git/lfs/objects"), &source.lfs_dir().join("objects"))?;
            let others = strays::candidates(&git)?.into_iter().map(|(_, commit)| commit);
            let commits = git.resolve("HEAD").into_iter().chain(others);
            let found = commits.map(|commit| (Stray::Submodule(show(&source.path)), commit));
            let strays = Strays { checkout, source, git, head: None, leaving: &[] };
            notes.extend(strays.keep(found.collect())?);
            notes.extend(rescue(checkout, source, &git)?);
            Ok(())
        })?;
    }
    Ok(notes)
}

/// The submodules that the user has checked out, at any depth.
pub(super) fn checked_out(user: &Git<'_>) -> Vec<PathBuf> {
    if !user.dir.join(".gitmodules").exists() {
        return Vec::new();
    }
    let with_inner = |path: PathBuf| {
        let inner = checked_out(&Git { dir: &user.dir.join(&path), ..*user });
        Vec::from_iter([path.clone()].into_iter().chain(inner.iter().map(|it| path.join(it))))
    };
    present(user, user.submodules().unwrap_or_default()).into_iter().flat_map(with_inner).collect()
}
