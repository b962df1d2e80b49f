//! Finds the work in a checkout that no commit can hold, and moves it to the project's state folder.

use super::{Checkout, Imported, submodules};
use crate::store::{Note, paths, project::git_dirs};
use jsc_base::{Error, Limit, Result, atomic, child, paths_in, show};
use jsc_git::{Git, GitResult, status, status::Entry};
use std::path::{Path, PathBuf};
use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt, process::Command, time::Duration};

/// The largest file that goes into a commit. Forges refuse larger ones.
const LARGEST_FILE: u64 = 100_000_000;
/// The file that lists what is still to be moved, with a NUL after each path.
const LIST: &str = "aside";
/// What is added to the name of each `.git`, and of a bare repository's `HEAD`, so that nobody's git
/// takes settings or hooks from there.
const DISARMED: &str = ".aside";
const MOVE_TIMEOUT: Duration = Duration::from_secs(3600);

/// Whether a folder is a bare repository, by the signs that git goes by.
pub(super) fn is_bare(folder: &Path) -> bool {
    folder.join("HEAD").is_file()
        && folder.join("objects").is_dir()
        && folder.join("refs").is_dir()
        && folder.join(".git").symlink_metadata().is_err()
}

/// The folders that have a `.git` or are bare repositories, from `top` down. No link is followed.
pub(super) fn repositories_in(top: &Path) -> Vec<PathBuf> {
    let (mut unread, mut found) = (vec![top.to_owned()], Vec::new());
    while let Some(folder) = unread.pop() {
        if !folder.symlink_metadata().is_ok_and(|entry| entry.is_dir()) {
            continue;
        }
        atomic::open_folder(&folder);
        for entry in folder.read_dir().into_iter().flatten().flatten() {
            let name = entry.file_name();
            // The file system may ignore the case of a name.
            let is_dot_git =
                name.eq_ignore_ascii_case(".git") && folder.join(".git").symlink_metadata().is_ok();
            if is_dot_git || (name == "HEAD" && is_bare(&folder)) {
                found.push(folder.clone());
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                unread.push(entry.path());
            }
        }
    }
    found.sort();
    found.dedup();
    found
}

impl Checkout<'_> {
    pub(super) fn huge_files(&self, uncommitted: &[Entry]) -> Vec<PathBuf> {
        let is_huge = |path: &PathBuf| {
            let found = self.folder.join(path).symlink_metadata();
            found.is_ok_and(|file| file.len() > LARGEST_FILE) && !self.git().is_in_lfs(path)
        };
        uncommitted.iter().map(|file| file.path.clone()).filter(is_huge).collect()
    }

    /// The paths that would be lost with the checkout, even after this import. `ignored` names the
    /// ignored files that the work may need.
    pub(crate) fn unheld_work(
        &self,
        imported: &mut Imported,
        ignored: &[String],
    ) -> Result<Vec<PathBuf>> {
        let mut found: Vec<_> = imported.huge.iter().map(|path| self.folder.join(path)).collect();
        let rescued =
            if self.is_opened() { Vec::new() } else { submodules::checked_out(&self.repo.git) };
        for folder in repositories_in(&self.folder) {
            let path = folder.strip_prefix(&self.folder).unwrap_or(&folder);
            if folder != self.folder
                && self.has_work_in(path, rescued.iter().any(|known| known == path))
            {
                // A submodule that was checked out later has its commits in the outer `.git`.
                if folder.join(".git").is_file() {
                    found.push(self.git_dir().join("modules"));
                }
                found.push(folder);
            }
        }
        if !self.is_opened() && self.git_dir().join("worktrees").exists() {
            self.add_outer_worktrees(&mut found, &mut imported.notes)?;
        }
        if !ignored.is_empty() {
            let (_, present) = status::with_ignored(&self.git())?;
            let installed = self.installed();
            let needed = present.difference(&installed).filter(|path| ignored.contains(path));
            found.extend(needed.map(|path| self.folder.join(path.trim_end_matches('/'))));
        }
        found.retain(|path| path.symlink_metadata().is_ok());
        found.sort();
        found.dedup_by(|inner, outer| inner.starts_with(outer));
        Ok(found)
    }

    /// Whether a repository inside the checkout has anything that exists nowhere else. If git cannot
    /// say, it has.
    fn has_work_in(&self, path: &Path, are_commits_kept: bool) -> bool {
        if self.is_as_installed(path) {
            return false;
        }
        let git = Git { dir: &self.folder.join(path), ..self.git() };
        if is_bare(git.dir) {
            return self.has_work_in_bare(&git).unwrap_or(true);
        }
        let common_dir = |folder| git_dirs(folder).map(|(_, common)| common);
        let is_worktree = common_dir(git.dir) == common_dir(&self.folder);
        let is_clean = status::uncommitted(&git).is_ok_and(|files| files.is_empty());
        !is_clean || !(are_commits_kept || is_worktree || git.has_unpushed_commits() == Ok(false))
    }

    /// Unless a bare repository is ignored, its files are in the commits or the snapshot like any others.
    fn has_work_in_bare(&self, bare: &Git<'_>) -> GitResult<bool> {
        let around = Git { dir: bare.dir.parent().unwrap_or(bare.dir), ..*bare };
        let head = show(&bare.dir.join("HEAD"));
        if around.untracked(&["--ignored", "--exclude-standard", "--", &head])?.is_empty() {
            return Ok(false);
        }
        let tips = bare.bare_tips()?;
        let tips = Vec::from_iter(&tips);
        Ok(self.repo.git.present(&tips)?.len() < tips.len())
    }

    /// Adds the agent's worktrees outside the checkout that have uncommitted files and would be removed
    /// with its sandbox. Any other stays where it is, and gets a note.
    fn add_outer_worktrees(&self, found: &mut Vec<PathBuf>, notes: &mut Vec<Note>) -> Result<()> {
        let (git, removed) = (self.git(), self.sandbox_folders());
        for (path, _) in git.linked_worktrees()? {
            let Ok(folder) = Path::new(&path).canonicalize() else { continue };
            let is_clean = || {
                status::uncommitted(&Git { dir: &folder, ..git })
                    .is_ok_and(|files| files.is_empty())
            };
            if folder.starts_with(&self.folder) || is_clean() {
                continue;
            }
            if removed.iter().any(|top| folder.starts_with(top)) {
                found.push(folder);
            } else {
                notes.push(Note::OtherWorktree { path });
            }
        }
        Ok(())
    }

    /// The folder that holds what has been set aside from this checkout, in any attempt.
    fn aside_folder(&self) -> PathBuf {
        paths::aside(self.repo.state).join(&self.name)
    }

    /// A path as it is named in the folder that it is set aside in.
    fn name_aside<'p>(&self, path: &'p Path) -> &'p Path {
        match path.strip_prefix(&self.folder) {
            Ok(inner) if inner != Path::new("") => inner,
            _ => Path::new(path.file_name().unwrap_or_default()),
        }
    }

    /// Arranges that removing the checkout sets these paths aside, and returns the note that says so.
    pub(crate) fn set_aside(&self, paths: &[PathBuf]) -> Result<Option<Note>> {
        if paths.is_empty() {
            return atomic::remove(&self.own_file(LIST)).map(|()| None);
        }
        let list = paths.iter().flat_map(|path| [path.as_os_str().as_bytes(), b"\0"]);
        atomic::write(&self.own_file(LIST), &bstr::concat(list))?;
        let names = paths.iter().map(|path| show(self.name_aside(path))).collect();
        let folder = show(&self.aside_folder());
        Ok(Some(Note::SetAside { paths: jsc_base::text::first_few(names, 5), folder }))
    }

    /// Moves what [`Self::set_aside`] has listed. After a crash it goes on with what is left.
    pub(super) fn carry_aside(&self) -> Result<()> {
        let Ok(list) = fs::read(self.own_file(LIST)) else { return Ok(()) };
        // Each move has a numbered folder of its own, so that nothing is ever overwritten.
        let top = self.aside_folder();
        let numbered = top.join((paths_in(&top).count() + 1).to_string());
        for name in list.split(|byte| *byte == 0).filter(|name| !name.is_empty()) {
            let path = Path::new(OsStr::from_bytes(name));
            if path.symlink_metadata().is_ok() {
                self.move_out(path, &numbered.join(self.name_aside(path)))?;
            }
        }
        // Inner ones come first, since renaming an outer `.git` would change their paths.
        for repository in repositories_in(&top).iter().rev() {
            disarm(repository)?;
        }
        atomic::remove(&self.own_file(LIST))
    }

    /// `mv` also moves between file systems, and keeps links as links.
    fn move_out(&self, from: &Path, to: &Path) -> Result<()> {
        let parent = to.parent().unwrap_or(to);
        fs::create_dir_all(parent).map_err(|error| Error::writing(parent, &error))?;
        let mut mv = self.repo.git.env.apply(Command::new("mv"));
        let moved = child::run(mv.arg("--").args([from, to]), b"", MOVE_TIMEOUT, Limit::kib(64));
        if moved.succeeded() {
            return Ok(());
        }
        Err(Error::input(format!(
            "{} could not be set aside: mv {}",
            from.display(),
            moved.account()
        )))
    }
}

/// Renames what makes git take a folder for a repository.
fn disarm(repository: &Path) -> Result<()> {
    let name = if is_bare(repository) { "HEAD" } else { ".git" };
    // A `.git` that was renamed earlier looks like a bare repository, and is left as it is.
    if name == "HEAD" && show(repository).contains(&format!("/.git{DISARMED}")) {
        return Ok(());
    }
    let old = repository.join(name);
    let mut new = repository.join(format!("{name}{DISARMED}"));
    if new.symlink_metadata().is_ok() {
        new = repository.join(format!("{name}{DISARMED}.{}", jsc_base::digest::random_uuid()));
    }
    fs::rename(&old, new).map_err(|error| Error::writing(&old, &error))
}
