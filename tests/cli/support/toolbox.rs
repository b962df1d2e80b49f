//! The programs on a sandbox's `PATH`. No agent's CLI is among them, so no test can spend money.

use super::Sandbox;
use std::io::{self, Write};
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const UTILITIES: &str = "sh cat chmod cmp cp date dd env false git grep head ln ls mkdir mkfifo mv \
                         rm sed sleep tail test touch tr true wc xargs";

/// The name of every tool in the suite.
pub fn tools() -> Vec<String> {
    let sources = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/bins")).unwrap();
    let mut names: Vec<String> = sources
        .map(|source| source.unwrap().path().file_stem().unwrap().to_string_lossy().into())
        .filter(|name: &String| name.starts_with("jsc-") && built(name).is_file())
        .collect();
    names.sort();
    names
}

/// `$JSC_TEST_BIN` names another build, such as a release for a long series of kills.
fn built(tool: &str) -> PathBuf {
    let own = || Path::new(env!("CARGO_BIN_EXE_jsc-status")).with_file_name(tool);
    env::var_os("JSC_TEST_BIN").map_or_else(own, |folder| Path::new(&folder).join(tool))
}

/// Makes the folder `bin`, with links to the tools and to a few of the machine's utilities.
pub fn fill(bin: &Path) {
    fs::create_dir(bin).unwrap();
    for tool in tools() {
        symlink(built(&tool), bin.join(tool)).unwrap();
    }
    for name in UTILITIES.split(' ') {
        let found = find(name).unwrap_or_else(|| panic!("the tests need {name}"));
        symlink(found, bin.join(name)).unwrap();
    }
}

/// The system's folders come first: a user's own may be closed to an unprivileged run.
fn find(program: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    let folders = ["/usr/bin".into(), "/bin".into()].into_iter().chain(env::split_paths(&path));
    folders.map(|folder: PathBuf| folder.join(program)).find(|file| file.is_file())
}

impl Sandbox {
    /// Puts one more of the machine's programs on the `PATH`. If the machine lacks it, the result is
    /// false and a notice is printed. Where `$CI` is set, the test fails instead.
    pub fn lend(&self, program: &str) -> bool {
        let Some(file) = find(program) else {
            assert!(env::var_os("CI").is_none(), "CI must have {program}");
            let thread = std::thread::current();
            let test = thread.name().unwrap_or("a test");
            // Not `eprintln!`, which the harness would swallow.
            let _ =
                writeln!(io::stderr(), "there is no {program}, so {test} leaves out what needs it");
            return false;
        };
        self.script(program, &format!(r#"exec '{}' "$@""#, file.display()));
        true
    }
}

/// Replaces the links to the tools with the files, for a user who may not enter the build folder.
pub fn detach(bin: &Path) {
    for tool in tools() {
        let (from, to) = (built(&tool), bin.join(&tool));
        fs::remove_file(&to).unwrap();
        // `cp`, because a file that this process holds open for writing leaks into whatever another
        // test is spawning, and cannot be run until that lets go.
        if fs::hard_link(&from, &to).is_err() {
            assert!(Command::new("cp").args([&from, &to]).status().unwrap().success());
        }
    }
}
