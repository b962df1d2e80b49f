//! Has git ignore what package managers and build tools make in a run's checkout, so that an agent's
//! `git add -A` leaves it out even where the project has no `.gitignore`.

use super::Checkout;
use crate::program::{Host, Role, Site, Wait};
use crate::results::removal::is_lock_file;
use jsc_base::{Result, atomic};
use jsc_git::{CommitId, Git};
use std::collections::BTreeSet;
use std::fs;

/// The checkout's copy of the user's global patterns. Of two patterns the later counts, and those of
/// every other file count before these.
const IGNORE_FILE: &str = ".git/info/global-ignore";

/// What tools make beside the file that describes a package.
#[rustfmt::skip]
const BESIDE: [(&[&str], &[&str]); 4] = [
    (&["package.json"], &["node_modules", ".pnp.cjs", ".pnp.loader.mjs", ".yarn/cache", ".yarn/unplugged", ".yarn/install-state.gz"]),
    (&["pyproject.toml", "setup.py", "requirements.txt"], &[".venv"]),
    (&["Cargo.toml", "pom.xml"], &["target"]),
    (&["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"], &["build", ".gradle", ".kotlin"]),
];
/// How the names end of the folders that Python makes anywhere.
const PYTHONS_FOLDERS: [&str; 2] = ["__pycache__/", ".egg-info/"];

/// The pattern that matches only this path. There is none for a path with a line break.
fn exact_pattern(path: &str) -> Option<String> {
    let mut pattern = String::from("/");
    for character in path.chars() {
        match character {
            '\n' | '\r' => return None,
            '\\' | '*' | '?' | '[' | ' ' => pattern.extend(['\\', character]),
            _ => pattern.push(character),
        }
    }
    Some(pattern)
}

/// The patterns for a project that tracks these files. Where it tracks such a product, a new file
/// there may well be work, and so gets none.
fn patterns(tracked: &BTreeSet<String>) -> BTreeSet<String> {
    let is_tracked = |path: &str| {
        let folder = format!("{path}/");
        let next = tracked.range(folder.clone()..).next();
        tracked.contains(path) || next.is_some_and(|file| file.starts_with(&folder))
    };
    let mut patterns = BTreeSet::new();
    for file in tracked {
        let (folder, name) = file.split_at(file.rfind('/').map_or(0, |slash| slash + 1));
        let Some((_, products)) = BESIDE.iter().find(|(names, _)| names.contains(&name)) else {
            continue;
        };
        for product in *products {
            let path = format!("{folder}{product}");
            if !is_tracked(&path) {
                patterns.extend(exact_pattern(&path));
            }
        }
    }
    if tracked.iter().any(|file| file.ends_with(".py")) {
        for ending in PYTHONS_FOLDERS {
            if !tracked.iter().any(|file| file.contains(ending)) {
                patterns.insert(format!("*{ending}"));
            }
        }
    }
    patterns
}

/// Ignores the products of the tools that a commit uses. Nothing may have run in the checkout yet.
pub(super) fn ignore_products(git: &Git<'_>, commit: &CommitId) -> Result<()> {
    let tracked = git.files_in(commit, &[])?.into_iter().map(|(path, _)| path).collect();
    let mut text = Vec::new();
    for pattern in patterns(&tracked) {
        text.extend(format!("{pattern}\n").bytes());
    }
    if text.is_empty() {
        return Ok(());
    }
    let file = git.dir.join(IGNORE_FILE);
    text.extend(fs::read(&file).unwrap_or_default());
    atomic::write_unsynced(&file, &text)
}

impl Checkout<'_> {
    /// Ignores the lock files that the setup command has made. The project does without them, and
    /// every setup makes them again. Its code has run in the checkout by now and may have left links,
    /// so the patterns are written from inside the sandbox.
    pub(crate) fn ignore_new_lock_files(&self, site: &Site<'_>, host: &Host<'_>) {
        let mut text = String::new();
        for path in self.not_the_agents().iter().filter(|path| is_lock_file(path)) {
            text.extend(exact_pattern(path).map(|pattern| format!("\n{pattern}\n")));
        }
        if !text.is_empty() && !self.shares_repository() {
            let script = format!("mkdir -p .git/info && cat >>{IGNORE_FILE}");
            site.shell(Role::Hook, &script).reading(text).run(Wait::Logged(host));
        }
    }
}

#[test]
fn only_products_that_the_project_does_not_track_are_ignored() {
    for (tracked, expected) in [
        ("README.md,build/notes,target/notes", ""),
        ("Cargo.toml,a [1]/pom.xml", r"/a\ \[1]/target,/target"),
        ("Cargo.toml,target-notes,target/kept", ""),
        ("a\nb/Cargo.toml", ""),
        ("app/build.gradle,app/build", "/app/.gradle,/app/.kotlin"),
        ("setup.py", "*.egg-info/,*__pycache__/,/.venv"),
        ("a.py,tests/b.egg-info/PKG-INFO", "*__pycache__/"),
        (
            "package.json,.pnp.cjs,.pnp.loader.mjs,.yarn/cache/a.zip",
            "/.yarn/install-state.gz,/.yarn/unplugged,/node_modules",
        ),
    ] {
        let found = patterns(&tracked.split(',').map(String::from).collect());
        assert_eq!(Vec::from_iter(found).join(","), expected, "{tracked}");
    }
}
