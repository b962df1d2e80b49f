//! A project, and the folder that holds its state.

use super::identity::{self, Identity};
use super::{Loaded, SettingsFile, file, paths};
use jsc_base::child::quote;
use jsc_base::exit::cause;
use jsc_base::{Error, Folder, Limit, Lock, Result, digest, jsc_home, places, read_regular};
use std::path::{Path, PathBuf};
use std::{ffi::OsStr, os::unix::ffi::OsStrExt};

#[derive(Clone, Debug)]
pub(crate) struct Project {
    pub root: PathBuf,
    /// Git's common directory, which all of a repository's worktrees share.
    pub git_dir: Option<PathBuf>,
    pub state: PathBuf,
}

/// Proof that the project's lock is held. Writing its settings or its ledger requires one.
#[derive(Debug)]
pub(crate) struct Locked(#[expect(dead_code, reason = "held until dropped")] Lock);

impl Project {
    /// Finds the project that `-C` names, or else the one that holds the current folder.
    pub(crate) fn find(named: Option<&Path>) -> Result<Project> {
        let root = places::root(named)?;
        match state_of_checkout(&root) {
            Some(state) => Project::of_state(&state, &SettingsFile::load(&state)?),
            None => Project::at(root),
        }
    }

    pub(crate) fn at(root: PathBuf) -> Result<Project> {
        let git_dir = git_dirs(&root).map(|(_, common)| common);
        let identity = match &git_dir {
            Some(dir) => dir.clone(),
            None => root.canonicalize().map_err(|error| Error::reading(&root, &error))?,
        };
        let mut state = projects_dir()?.join(folder_name(&identity));
        if let Some(git_dir) = &git_dir {
            state = state_of_repository(state, git_dir);
        }
        Ok(Project { root, git_dir, state })
    }

    /// Finds the project that a state folder belongs to, at one of the roots in its settings.
    pub(crate) fn of_state(state: &Path, settings: &SettingsFile) -> Result<Project> {
        let mut roots = settings.roots.iter().filter_map(|root| Project::at(root.into()).ok());
        roots.find(|project| project.state == state).ok_or_else(|| gone(state, settings))
    }

    pub(crate) fn lock(&self) -> Result<Locked> {
        // Records store these paths in JSON, which can hold only UTF-8.
        if let Some(path) =
            [&self.root, &self.state].into_iter().find(|path| path.to_str().is_none())
        {
            let why = format!("{} is not UTF-8, and cannot be recorded: rename it", path.display());
            return Err(Error::input(why));
        }
        let locked = lock(&self.state)?;
        if let Some(git_dir) = &self.git_dir {
            Identity::record(&self.state, git_dir);
        }
        Ok(locked)
    }

    /// Whether `path` leads to this checkout.
    pub(crate) fn is_at(&self, path: &Path) -> bool {
        self.root == path
            || path
                .canonicalize()
                .is_ok_and(|path| self.root.canonicalize().is_ok_and(|root| root == path))
    }

    /// Returns the repository's main checkout. A bare repository has none, so the worktree that has
    /// its default branch stands in for it.
    pub(crate) fn main_checkout(&self) -> Option<PathBuf> {
        let (own, common) = git_dirs(&self.root)?;
        if identity::config_value(&common, "core]", "bare").as_deref() != Some("true") {
            if own == common {
                return Some(self.root.clone());
            }
            return common.parent().filter(|_| common.ends_with(".git")).map(PathBuf::from);
        }
        let read = |path: PathBuf| read_regular(&path, Limit::kib(16)).ok();
        let head = read(common.join("HEAD"))?;
        let worktrees = subfolders(&common.join("worktrees")).ok()?;
        let entry =
            worktrees.iter().find(|entry| read(entry.join("HEAD")).as_ref() == Some(&head))?;
        let link = entry.join(OsStr::from_bytes(read(entry.join("gitdir"))?.trim_ascii_end()));
        link.parent()?.canonicalize().ok()
    }

    /// Returns the path that this repository had before it was moved, if settings are still stored for
    /// that path.
    pub(crate) fn moved_from(&self) -> Option<String> {
        let id = identity::id_of(self.git_dir.as_ref()?)?;
        let states = all_states().ok()?;
        let mut own =
            states.iter().filter(|state| Identity::load(state).is_some_and(|it| it.id == id));
        own.find_map(|state| {
            let settings = SettingsFile::load(state).ok()?;
            Project::of_state(state, &settings).err()?;
            settings.roots.into_iter().next()
        })
    }
}

/// The error for a project that is no longer at any of its roots.
fn gone(state: &Path, settings: &SettingsFile) -> Error {
    let root = settings.roots.first().map_or("its project", String::as_str);
    let holds_work = |folder: &PathBuf| jsc_base::paths_in(folder).next().is_some();
    let folders = [paths::checkouts(state), paths::opened(state), paths::aside(state)];
    let otherwise = match folders.into_iter().find(holds_work) {
        None => format!("To forget it, remove {}", state.display()),
        Some(folder) => format!(
            "Its runs have left work in {}. To stop scheduling it and keep that work, remove only the file {}",
            folder.display(),
            paths::settings(state).display()
        ),
    };
    Error::input(format!(
        "{root} is gone, or is another project now. If it has moved, run `jsc-set --adopt {}` in its new place. {otherwise}",
        quote(root)
    ))
}

/// Returns the state folder of the project for which jsc has made this checkout or worktree, if it is
/// one. Only its place tells that, since a run's checkout is a repository of its own.
fn state_of_checkout(folder: &Path) -> Option<PathBuf> {
    for (holder, state) in folder.ancestors().zip(folder.ancestors().skip(1)) {
        if holder == paths::checkouts(state) || holder == paths::opened(state) {
            let projects = projects_dir().ok()?;
            if state.parent()?.canonicalize().ok()? == projects.canonicalize().ok()? {
                return Some(projects.join(state.file_name()?));
            }
        }
    }
    super::work_folder::state_above(folder)
}

/// Returns the state folder of the repository in `git_dir`. That is `first`, unless it belongs to
/// another repository that had the same path. Each later one has a number after the name.
fn state_of_repository(first: PathBuf, git_dir: &Path) -> PathBuf {
    /// How far to look past a free name, since the user may have removed an earlier folder.
    const LOOK_AHEAD: usize = 4;
    let mut free = Vec::new();
    for number in 1.. {
        let mut state = first.clone();
        if number > 1 {
            state.as_mut_os_string().push(format!("-{number}"));
        }
        match Identity::load(&state) {
            Some(identity) if identity.matches(git_dir) => return state,
            Some(_) => {}
            None if state.exists() => return state,
            None => free.push(state),
        }
        if free.len() == LOOK_AHEAD {
            break;
        }
    }
    free.into_iter().next().unwrap_or(first)
}

pub(crate) fn lock(state: &Path) -> Result<Locked> {
    Lock::wait_for(&paths::lock(state)).map(Locked)
}

/// Returns the name of a project's state folder. It is part of the state's format: if it changed,
/// every project would lose its settings and history.
fn folder_name(identity: &Path) -> String {
    let named = identity.iter().rfind(|part| *part != ".git").unwrap_or_default().to_string_lossy();
    let plain = |c: &char| c.is_ascii_alphanumeric() || "-_".contains(*c);
    let label: String = named.chars().filter(plain).take(40).collect();
    let hash = digest::short(identity.as_os_str().as_bytes());
    format!("{label}.{}", &hash[..16]).trim_start_matches(['.', '-']).into()
}

fn projects_dir() -> Result<PathBuf> {
    Ok(paths::projects(&jsc_home()?))
}

/// The state folder of every project on this machine.
pub(crate) fn all_states() -> Result<Vec<PathBuf>> {
    Ok(subfolders(&projects_dir()?)?)
}

pub(super) fn subfolders(dir: &Path) -> Loaded<Vec<PathBuf>> {
    match Folder::list(dir) {
        Ok(folder) => {
            let is_dir = |entry: &&_| folder.kind(entry).is_ok_and(|kind| kind.is_dir());
            Ok(folder.entries.iter().filter(is_dir).map(|entry| dir.join(&entry.name)).collect())
        }
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Ok(Vec::new()),
        Err(error) => Err(file::damage(dir, format!("it cannot be listed: {}", cause(&error)))),
    }
}

/// A checkout's own git directory and the common one, found without running git.
pub(crate) fn git_dirs(root: &Path) -> Option<(PathBuf, PathBuf)> {
    let follow = |base: &Path, file: &str, prefix: &str| {
        let text = read_regular(&base.join(file), Limit::kib(16)).ok()?;
        Some(base.join(OsStr::from_bytes(text.strip_prefix(prefix.as_bytes())?.trim_ascii_end())))
    };
    let own = follow(root, ".git", "gitdir: ").unwrap_or_else(|| root.join(".git"));
    let own = own.canonicalize().ok()?;
    let common =
        follow(&own, "commondir", "").map_or(Some(own.clone()), |dir| dir.canonicalize().ok())?;
    Some((own, common))
}

#[test]
fn a_state_folder_keeps_its_name() {
    assert_eq!(folder_name(Path::new("/desk/repo/.git")), "repo.ca7b839074153cf7");
}
