//! A folder of a test's own, and a scrubbed environment that points into it.

use super::{process, terminal, toolbox};
use assert_cmd::assert::Assert;
use rustix::process::geteuid;
use std::collections::BTreeMap;
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, lchown, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use tempfile::TempDir;

/// The sandbox's `$JSC_NOW`: 2026-12-25T09:00:00Z.
pub const NOW: i64 = 1_798_189_200;
const NOBODY: u32 = 65534;

/// Jobs run in an empty folder, with `HOME` at `home` and `JSC_HOME` at `jsc` inside it (neither
/// exists yet), the clock at [`NOW`] and the zone UTC. Relative paths are from that folder.
pub struct Sandbox {
    _scratch: TempDir,
    bin: PathBuf,
    folder: PathBuf,
    here: PathBuf,
    env: BTreeMap<String, String>,
    user: Option<u32>,
}

impl Sandbox {
    pub fn new() -> Self {
        Self::inside(TempDir::with_prefix("jsc-test-").unwrap())
    }

    /// A sandbox in which permissions bite: under root, its commands run as `nobody`.
    pub fn unprivileged() -> Self {
        if !geteuid().is_root() {
            return Self::new();
        }
        // Not `$TMPDIR`, which may be root's alone.
        let scratch = TempDir::with_prefix_in("jsc-test-", "/tmp").unwrap();
        fs::set_permissions(&scratch, Permissions::from_mode(0o755)).unwrap();
        let mut sandbox = Self::inside(scratch);
        toolbox::detach(&sandbox.bin);
        sandbox.user = Some(NOBODY);
        sandbox
    }

    fn inside(scratch: TempDir) -> Self {
        let top = scratch.path().canonicalize().unwrap();
        let (bin, folder) = (top.join("bin"), top.join("work"));
        toolbox::fill(&bin);
        fs::create_dir(&folder).unwrap();
        let env = [
            ("PATH", bin.display().to_string()),
            ("HOME", folder.join("home").display().to_string()),
            ("JSC_HOME", folder.join("jsc").display().to_string()),
            ("JSC_WORK", folder.join("w").display().to_string()),
            ("JSC_NOW", NOW.to_string()),
            ("TZ", "UTC".into()),
            ("TERM", "xterm".into()),
            ("GIT_CONFIG_NOSYSTEM", "1".into()),
        ];
        let env = env.into_iter().map(|(name, value)| (name.into(), value)).collect();
        Self { _scratch: scratch, bin, here: folder.clone(), folder, env, user: None }
    }

    /// Sets a variable for every later command; `None` unsets it.
    pub fn env(&mut self, name: &str, value: Option<&str>) -> &mut Self {
        match value {
            Some(value) => self.env.insert(name.into(), value.into()),
            None => self.env.remove(name),
        };
        self
    }

    /// Makes another folder the one that commands run in, and that relative paths are from.
    pub fn cd(&mut self, path: &str) -> &mut Self {
        self.here = self.path(path).canonicalize().unwrap();
        self
    }

    /// The absolute path; `""` is the folder itself.
    pub fn path(&self, path: &str) -> PathBuf {
        self.here.join(path).components().collect()
    }

    /// A file's text; empty if there is no such file.
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_default()
    }

    /// Puts a shell script on the `PATH`.
    pub fn script(&self, name: &str, lines: &str) -> &Self {
        // It may be a link to the machine's own program, which must not be written through.
        let _ = fs::remove_file(self.bin.join(name));
        // A rehearsal runs it without the test's variables.
        let desk = self.env.get("DESK").map(|desk| format!("DESK='{desk}'\n")).unwrap_or_default();
        // Written by a child, for the reason given in `toolbox::detach`.
        let mut sh = Command::new(self.bin.join("sh"));
        sh.args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" >"$0" && chmod 755 "$0""#]);
        sh.arg(self.bin.join(name)).arg(desk + lines).env("PATH", &self.bin);
        assert!(sh.status().unwrap().success());
        self
    }

    /// Writes a file, and the folders above it.
    pub fn write(&self, path: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::write(self.make_room(path), contents).unwrap();
        self
    }

    pub fn mkdir(&self, path: &str) -> &Self {
        fs::create_dir_all(self.path(path)).unwrap();
        self
    }

    pub fn link(&self, path: &str, target: &str) -> &Self {
        symlink(target, self.make_room(path)).unwrap();
        self
    }

    /// To deny something, start from [`Sandbox::unprivileged`].
    pub fn chmod(&self, path: &str, mode: u32) -> &Self {
        fs::set_permissions(self.path(path), Permissions::from_mode(mode)).unwrap();
        self
    }

    fn make_room(&self, path: &str) -> PathBuf {
        let path = self.path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    /// Runs a line of `sh` to its end, with nothing on stdin.
    pub fn sh(&self, line: &str) -> Assert {
        self.feed(line, "")
    }

    /// Runs a line of `sh` to its end, with `input` on stdin.
    pub fn feed(&self, line: &str, input: impl AsRef<[u8]>) -> Assert {
        let input = input.as_ref();
        let child = self.shell(line).spawn().unwrap();
        let head = String::from_utf8_lossy(&input[..input.len().min(400)]).into_owned();
        Assert::new(process::finish(child, input))
            .append_context("line", line.to_owned())
            .append_context("stdin", head)
    }

    /// Runs a line of `sh` on a terminal. Both stdout and stderr come back as stdout.
    pub fn on_terminal(&self, columns: u16, line: &str) -> Assert {
        self.typing(columns, line, &[])
    }

    /// The same, with what to type after each prompt.
    pub fn typing(&self, columns: u16, line: &str, answers: &[(&str, &str)]) -> Assert {
        Assert::new(terminal::run(self.shell(line), columns, answers))
            .append_context("line", line.to_owned())
    }

    /// A line of `sh`, not yet started, that will lead a process group and have a pipe on each stream.
    pub fn shell(&self, line: &str) -> Command {
        let mut command = Command::new(self.bin.join("sh"));
        command.args(["-c", line]).current_dir(&self.here).env_clear().envs(&self.env);
        command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        if let Some(user) = self.user {
            // A supervisor at work may rename a file away between the listing and this.
            walk(&self.folder, &mut |path| match lchown(path, Some(user), Some(user)) {
                Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
                changed => changed.unwrap(),
            });
            command.uid(user).gid(user);
        }
        command
    }

    /// Every path with its size and time of change, to show that nothing was written.
    pub fn snapshot(&self) -> BTreeMap<PathBuf, (u64, std::time::SystemTime)> {
        let mut found = BTreeMap::new();
        walk(&self.folder, &mut |path| {
            let metadata = path.symlink_metadata().unwrap();
            found.insert(path.to_owned(), (metadata.len(), metadata.modified().unwrap()));
        });
        found
    }
}

impl Drop for Sandbox {
    /// Reopens the folders that a test closed, or they could not be removed.
    fn drop(&mut self) {
        walk(&self.folder, &mut |path| {
            if is_folder(path) {
                let _ = fs::set_permissions(path, Permissions::from_mode(0o755));
            }
        });
    }
}

/// Visits `path`, then all that is under it. Follows no link.
fn walk(path: &Path, visit: &mut impl FnMut(&Path)) {
    visit(path);
    if is_folder(path) {
        for entry in fs::read_dir(path).into_iter().flatten().flatten() {
            walk(&entry.path(), visit);
        }
    }
}

fn is_folder(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_dir())
}
