//! The permission profile that lets Codex commit. Where git runs outside jsc's sandbox, it also guards
//! the files from which git takes programs to run.

use super::Assignment;
use crate::store::{Publish, project::git_dirs};
use jsc_base::{Error, Result, paths_in, show};
use jsc_git::Git;
use serde_json::Value;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{collections::BTreeMap, os::unix::fs::MetadataExt};

/// The folders of a repository that hold only objects and refs.
const DATA_FOLDERS: [&str; 6] = ["objects", "refs", "logs", "reftable", "lfs", "rr-cache"];
/// What else git rewrites as it works, besides names in capitals such as `HEAD`.
const WORKING_FILES: [&str; 6] =
    ["index", "packed-refs", "shallow", "rebase-merge", "rebase-apply", "sequencer"];
/// Names that must not be created in a git folder that lacks them.
const GUARDED: [&str; 4] = ["hooks", "config.worktree", "commondir", "modules"];
/// The folders that Codex's `:minimal` lets commands read.
const MINIMAL: [&str; 6] = ["/bin", "/sbin", "/usr", "/etc", "/lib", "/lib64"];
/// How many levels of nested submodules are followed.
const SUBMODULE_DEPTH: usize = 8;

/// A profile for one call of Codex. It must be kept until Codex has exited.
#[derive(Default)]
pub(super) struct Profile {
    /// The access to each path, `read`, `write` or `deny`. The longest matching path decides.
    paths: BTreeMap<PathBuf, &'static str>,
    network: bool,
    /// Whether the paths are all that can be read, as in jsc's own sandbox.
    is_closed: bool,
    _common_dir: Option<CommonDirFile>,
    _modules: Option<ModulesFolder>,
}

impl Profile {
    /// Builds the profile for the folder that the job works in.
    pub(super) fn prepare(assignment: &Assignment<'_>) -> Result<Profile> {
        let (config, git) =
            (&assignment.record.config, Git::new(assignment.record.folder(), assignment.env));
        let mut profile = Profile { network: !config.allow.is_empty(), ..Profile::default() };
        let may_commit = config.publish >= Publish::Commit;
        // Git runs in a run's own checkout only inside the sandbox, so nothing there needs a guard.
        if assignment.sandbox.is_some() && assignment.record.checkout.is_some() {
            profile.set(git.dir.join(".git"), if may_commit { "write" } else { "read" });
            return Ok(profile);
        }
        profile.guard_submodules(git, SUBMODULE_DEPTH);
        let Some((own, common)) = git_dirs(git.dir) else { return Ok(profile) };
        // Stated even where it is the default, since Codex lets its tools write anywhere in /tmp.
        profile.set(common.clone(), "read");
        if may_commit {
            let prepared = profile.allow_commits(git, own, &common);
            prepared.map_err(|error| Error::writing(&common, &error))?;
        }
        Ok(profile)
    }

    /// Gives a path its access, and says whether it had none. Codex's sandbox fails to start if it is
    /// given a symbolic link, so it is given the target.
    pub(super) fn set(&mut self, path: PathBuf, access: &'static str) -> bool {
        let target = path.canonicalize().ok().or_else(|| (!path.is_symlink()).then_some(path));
        target.is_some_and(|target| self.paths.insert(target, access).is_none())
    }

    /// Hides from Codex's commands what the policy hides. Codex brings its own devices and `/proc`.
    pub(super) fn close(&mut self, policy: &jsc_sandbox::Policy, more: Option<PathBuf>) {
        let is_under = |path: &Path, tops: &[&str]| tops.iter().any(|it| path.starts_with(it));
        let writable = Vec::from_iter(policy.write.iter().flat_map(|it| it.canonicalize()));
        // The agent may have left a link in place of one of git's files, which must grant nothing.
        self.paths.retain(|path, _| writable.iter().any(|it| path.starts_with(it)));
        // Each entry slows every command down, so none repeats what Codex grants itself.
        let read = policy.read.iter().chain(&more).filter(|it| !is_under(it, &MINIMAL));
        // A policy only adds rights, but here the longer path would take one away.
        let read = read.filter(|path| !policy.write.iter().any(|it| path.starts_with(it)));
        let write = policy.write.iter().map(|it| (it, "write"));
        for (path, access) in write.chain(read.map(|it| (it, "read"))) {
            if let Ok(target) = path.canonicalize()
                && !is_under(path, &["/dev", "/proc", "/sys"])
            {
                self.paths.entry(target).or_insert(access);
            }
        }
        let granted: Vec<_> = policy.read.iter().chain(&policy.write).chain(&more).collect();
        let mut open = Vec::from(MINIMAL.map(PathBuf::from));
        while let Some(path) = open.pop() {
            if granted.contains(&&path) || path.is_symlink() || !path.exists() {
                continue;
            } else if granted.iter().any(|it| it.starts_with(&path)) {
                open.extend(paths_in(&path));
            } else {
                self.set(path, "deny");
            }
        }
        // Only on Linux does jsc's broker go around Codex, and close the network in its place.
        self.network = cfg!(target_os = "linux") || policy.network.is_none();
        self.is_closed = true;
    }

    /// Returns the values of Codex's `-c` flag that define the profile and select it.
    pub(super) fn settings(&self) -> [String; 2] {
        // A JSON string is also a TOML string.
        let entry =
            |(path, access): (&PathBuf, _)| format!("{}=\"{access}\"", Value::from(show(path)));
        let paths = self.paths.iter().map(entry).collect::<Vec<_>>().join(",");
        let (parent, minimal) = if self.is_closed {
            ("", r#"":minimal"="read","#)
        } else {
            (r#"extends=":workspace","#, "")
        };
        let access =
            format!("network={{enabled={}}},filesystem={{{minimal}{paths}}}", self.network);
        [format!("permissions.jsc={{{parent}{access}}}"), r#"default_permissions="jsc""#.into()]
    }

    /// A commit creates lock files in the checkout's own git folder, so that folder is writable, and
    /// each entry that git does not rewrite is read-only. Of the folder that a linked worktree
    /// shares with the user, only the objects and refs are writable.
    fn allow_commits(&mut self, git: Git<'_>, own: PathBuf, common: &Path) -> io::Result<()> {
        if own == common {
            self._common_dir = Some(CommonDirFile::hold(own.join("commondir"))?);
            // Other runs may add worktrees meanwhile.
            fs::create_dir_all(own.join("worktrees"))?;
        } else {
            // Git would create these on its first commit, but cannot from inside the sandbox.
            fs::create_dir_all(common.join("logs"))?;
            if jsc_git::config::Config::read(&git).is_true("rerere.enabled") {
                fs::create_dir_all(common.join("rr-cache"))?;
            }
            let folders = DATA_FOLDERS.iter().map(|name| common.join(name));
            folders.filter(|path| path.is_dir()).for_each(|path| _ = self.set(path, "write"));
        }
        // Codex guards a missing path with a file that lasts for one tool call, and a parallel call
        // fails when that file goes. So each guarded name exists beforehand.
        unless_present(File::create_new(own.join("config.worktree")).map(drop))?;
        unless_present(fs::create_dir(own.join("hooks")))?;
        self._modules = ModulesFolder::hold(own.join("modules"))?;
        for entry in own.read_dir()?.flatten() {
            if !is_rewritten_by_git(&entry.file_name().to_string_lossy()) {
                self.set(entry.path(), "read");
            }
        }
        for name in GUARDED {
            self.set(own.join(name), "read");
        }
        self.set(own, "write");
        Ok(())
    }

    /// Makes each submodule's `.git` read-only, because it says where the submodule's hooks are.
    fn guard_submodules(&mut self, git: Git<'_>, depth: usize) {
        if depth == 0 || !git.dir.join(".gitmodules").is_file() {
            return;
        }
        for (path, _) in git.submodules().unwrap_or_default() {
            let dir = git.dir.join(path);
            let is_checked_out = dir.join(".git").exists();
            if is_checked_out && self.set(dir.join(".git"), "read") {
                self.guard_submodules(Git::new(&dir, git.env), depth - 1);
            }
        }
    }
}

fn is_rewritten_by_git(name: &str) -> bool {
    DATA_FOLDERS.contains(&name)
        || WORKING_FILES.contains(&name)
        || name.ends_with(".lock")
        || name.starts_with("sharedindex.")
        || name.bytes().all(|b| b.is_ascii_uppercase() || b == b'_')
}

fn unless_present(created: io::Result<()>) -> io::Result<()> {
    created
        .or_else(|error| if error.kind() == ErrorKind::AlreadyExists { Ok(()) } else { Err(error) })
}

/// A git folder's `modules` folder. Git refuses to remove a worktree that has one, so the last run
/// to end removes it if it is empty.
struct ModulesFolder {
    path: PathBuf,
    folder: File,
}

impl ModulesFolder {
    /// Returns `None` if something other than a folder has the name, or another run has just
    /// removed the folder. The name is guarded all the same.
    fn hold(path: PathBuf) -> io::Result<Option<ModulesFolder>> {
        unless_present(fs::create_dir(&path))?;
        let opened = path.is_dir().then(|| File::open(&path).ok()).flatten();
        let locked = opened.filter(|folder| folder.lock_shared().is_ok());
        Ok(locked.map(|folder| ModulesFolder { path, folder }))
    }
}

impl Drop for ModulesFolder {
    fn drop(&mut self) {
        if self.folder.unlock().is_ok() && self.folder.try_lock().is_ok() {
            let _ = fs::remove_dir(&self.path);
        }
    }
}

/// A temporary `commondir` file that points a main git folder at itself.
///
/// Git takes its hooks and configuration from the folder that this file names, so Codex must not be
/// able to create it. But Codex guards a missing path by putting an empty file there, and an empty
/// `commondir` makes every git command fail. Each run holds a shared lock on the file, and the last
/// one to end removes it.
struct CommonDirFile {
    path: PathBuf,
    file: File,
}

impl CommonDirFile {
    const CONTENT: &[u8] = b"./\n";

    fn hold(path: PathBuf) -> io::Result<CommonDirFile> {
        loop {
            let mut new = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
            new.write_all(Self::CONTENT)?;
            // Everyone who can read the repository must be able to read this file.
            new.as_file().set_permissions(path.with_file_name("HEAD").metadata()?.permissions())?;
            new.as_file().sync_all()?;
            new.as_file().lock_shared()?;
            let file = match new.persist_noclobber(&path) {
                Ok(file) => file,
                Err(failed) if failed.error.kind() == ErrorKind::AlreadyExists => {
                    File::open(&path)?
                }
                Err(failed) => return Err(failed.error),
            };
            file.lock_shared()?;
            // Another run may have removed the file just before it was locked.
            if file.metadata()?.nlink() > 0 {
                return Ok(CommonDirFile { path, file });
            }
        }
    }
}

impl Drop for CommonDirFile {
    fn drop(&mut self) {
        let is_last = self.file.unlock().is_ok() && self.file.try_lock().is_ok();
        if is_last && fs::read(&self.path).is_ok_and(|content| content == Self::CONTENT) {
            let _ = fs::remove_file(&self.path);
        }
    }
}

#[test]
fn the_last_run_to_end_removes_the_commondir_file() {
    let dir = tempfile::tempdir().unwrap();
    fs::write(dir.path().join("HEAD"), "").unwrap();
    let path = dir.path().join("commondir");
    let [first, second] = [(); 2].map(|()| CommonDirFile::hold(path.clone()).unwrap());
    drop(first);
    assert_eq!(fs::read(&path).unwrap(), b"./\n");
    drop(second);
    assert!(!path.exists());
}
