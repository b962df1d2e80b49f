//! Writes a new checkout's `.git` from the user's repository.

use super::{objects::Store, settings};
use crate::store::{paths, project::git_dirs};
use jsc_base::{Error, Result, atomic, digest, places::user_home, show};
use jsc_git::{CommitId, Config, Git, refs};
use std::path::{Path, PathBuf};
use std::{fs, io};

/// The folders in which git-crypt and transcrypt keep their keys.
pub(super) const KEY_FOLDERS: [&str; 2] = ["git-crypt", "crypt"];
/// The settings that name a file of the user's, each with the name of that file's default.
const GLOBAL_FILES: [(&str, &str); 2] =
    [("core.excludesfile", "ignore"), ("core.attributesfile", "attributes")];

/// The user's repository, or a submodule of it.
pub(super) struct Source<'a> {
    pub git: Git<'a>,
    pub config: &'a Config,
    /// The git folder of the user's own checkout.
    own_dir: PathBuf,
    /// The git folder that all of its worktrees share.
    pub git_dir: PathBuf,
    pub store: Store,
    /// The project's state folder.
    pub state: &'a Path,
    /// The submodule's path in the project. It is empty for the project itself.
    pub path: PathBuf,
}

impl<'a> Source<'a> {
    pub(super) fn new(
        git: Git<'a>,
        config: &'a Config,
        state: &'a Path,
        path: PathBuf,
    ) -> Result<Source<'a>> {
        let gone = || Error::input(format!("{} is not a git repository", git.dir.display()));
        let (own_dir, git_dir) = git_dirs(git.dir).ok_or_else(gone)?;
        let store = Store(paths::object_stores(state).join(&digest::short(show(&path))[..8]));
        Ok(Source { git, config, own_dir, git_dir, store, state, path })
    }

    /// Calls `act` with the user's copy of the submodule at `path`.
    pub(super) fn in_submodule<T>(
        &self,
        path: &Path,
        act: impl FnOnce(&Source<'_>) -> Result<T>,
    ) -> Result<T> {
        let git = Git { dir: &self.git.dir.join(path), ..self.git };
        act(&Source::new(git, &Config::read(&git), self.state, self.path.join(path))?)
    }

    /// Fetches a commit, unless it is there.
    pub(super) fn fetch_commit(&self, commit: &CommitId) -> Result<()> {
        Ok(self.git.fetch_commit(self.config.remote().unwrap_or(jsc_git::repo::REMOTE), commit)?)
    }

    /// Resolves a path in the user's settings.
    fn resolve(&self, text: &str) -> PathBuf {
        let in_home = text.strip_prefix("~/").and_then(|rest| Some(user_home().ok()?.join(rest)));
        in_home.unwrap_or_else(|| self.git.dir.join(text))
    }

    /// The user's `core.hooksPath`, in a form that means the same in another checkout.
    pub(super) fn hooks_path(&self) -> Option<String> {
        let elsewhere = self.config.get("core.hookspath").map(|path| show(&self.resolve(path)));
        settings::hooks_in_tree(self.config).map(String::from).or(elsewhere)
    }

    pub(super) fn lfs_dir(&self) -> PathBuf {
        self.git_dir.join(self.config.get("lfs.storage").unwrap_or("lfs"))
    }

    /// The user's file for one of [`GLOBAL_FILES`].
    fn global_file(&self, key: &str, name: &str) -> PathBuf {
        let config_home = self.git.env.get("XDG_CONFIG_HOME").unwrap_or("~/.config".into());
        self.resolve(self.config.get(key).unwrap_or(&format!("{config_home}/git/{name}")))
    }

    /// Makes a repository in `dir` that has these refs, is at `commit`, and borrows from `objects`.
    pub(super) fn init(
        &self,
        dir: &Path,
        objects: &Path,
        packed_refs: &[u8],
        branch: Option<&str>,
        commit: &CommitId,
    ) -> Result<()> {
        let write = |name: &str, bytes: &[u8]| atomic::write_unsynced(&dir.join(name), bytes);
        write("packed-refs", packed_refs)?;
        fs::create_dir_all(dir.join("refs")).map_err(|error| Error::writing(dir, &error))?;
        match branch.map(refs::head) {
            Some(name) => {
                write(&name, format!("{commit}\n").as_bytes())?;
                write("HEAD", format!("ref: {name}\n").as_bytes())?;
            }
            None => write("HEAD", format!("{commit}\n").as_bytes())?,
        }

        let remote_head = format!("refs/remotes/{}/HEAD", self.config.remote().unwrap_or_default());
        let shared = ["shallow", "info/exclude", "info/attributes", &remote_head];
        let mut copies = Vec::from(shared.map(|name| (self.git_dir.join(name), name.to_owned())));
        copies.push((self.own_dir.join("info/sparse-checkout"), "info/sparse-checkout".into()));
        for (key, name) in GLOBAL_FILES {
            copies.push((self.global_file(key, name), format!("info/global-{name}")));
        }
        for (file, name) in copies {
            if let Ok(bytes) = fs::read(file) {
                write(&name, &bytes)?;
            }
        }
        self.copy_folders(dir, &["hooks"])?;
        self.copy_folders(dir, &KEY_FOLDERS)?;
        self.configure(dir, objects)
    }

    /// Writes the settings of the repository in `dir`, and the place from which it borrows objects.
    pub(super) fn configure(&self, dir: &Path, objects: &Path) -> Result<()> {
        let mut more = Vec::from_iter(self.hooks_path().map(|path| ("core.hookspath", path)));
        for (key, name) in GLOBAL_FILES {
            more.push((key, show(&dir.join(format!("info/global-{name}")))));
        }
        if let Some(format) = self.config.get("extensions.objectformat") {
            more.push(("core.repositoryformatversion", "1".into()));
            more.push(("extensions.objectformat", format.into()));
        }
        let config = settings::config_file(self.config, self.git.dir, &more);
        atomic::write_unsynced(&dir.join("config"), config.as_bytes())?;
        let alternates = format!("{}\n", objects.display());
        atomic::write_unsynced(&dir.join("objects/info/alternates"), alternates.as_bytes())
    }

    /// Copies these folders of the user's git folder into another.
    pub(super) fn copy_folders(&self, dir: &Path, names: &[&str]) -> Result<()> {
        for name in names {
            let copy = dir.join(name);
            copy_folder(&self.git_dir.join(name), &copy)
                .map_err(|error| Error::writing(&copy, &error))?;
        }
        Ok(())
    }
}

/// Copies files with their modes. Links are followed, since a hook is often a link to a script.
fn copy_folder(from: &Path, to: &Path) -> io::Result<()> {
    for entry in from.read_dir().into_iter().flatten().flatten() {
        let (path, target) = (entry.path(), to.join(entry.file_name()));
        if entry.file_type()?.is_dir() {
            copy_folder(&path, &target)?;
        } else if path.is_file() && path.extension() != Some("sample".as_ref()) {
            fs::create_dir_all(to)?;
            fs::copy(&path, &target)?;
        }
    }
    Ok(())
}
