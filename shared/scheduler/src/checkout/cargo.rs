//! Hands the compiled dependencies of a Rust project from one throwaway checkout to the next.
//!
//! Cargo tells by the times of files whether the project's own code has changed, and leaves old
//! programs lying about. So nothing is kept but what it has built of packages from elsewhere. The
//! folder is moved into the checkout and back, and so serves one at a time.

use super::Scratch;
use super::remove::is_folder;
use crate::program::Site;
use crate::store::work_folder;
use jsc_base::{Limit, Lock, Result, atomic, paths_in, read_regular, show, text};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{fs, os::unix::fs::symlink};

const TARGET: &str = "target";
const FINGERPRINTS: &str = ".fingerprint";
/// The folders of a profile in which each entry's name has the hash of one package's build.
const BY_HASH: [&str; 3] = [FINGERPRINTS, "build", "deps"];
/// By this file, Cargo knows a folder for its own.
const TAG: &str = "CACHEDIR.TAG";

/// The kept build, for as long as one checkout has it.
pub(super) struct Loan {
    checkout: PathBuf,
    kept: PathBuf,
    _turn: Lock,
}

impl Scratch<'_> {
    /// Moves the kept build into the checkout, unless another checkout has it.
    pub(super) fn borrow_build(&self, site: &mut Site<'_>) -> Option<Loan> {
        let target = self.folder.join(TARGET);
        if !self.folder.join("Cargo.toml").is_file() || target.symlink_metadata().is_ok() {
            return None;
        }
        let work = self.folder.parent()?;
        let turn = Lock::try_for(&work.join("cargo.lock")).ok()??;
        fix_cargo_home(site, &work.join("cargo"))?;
        let kept = work_folder::caches(work).join("builds/cargo");
        let _ = fs::rename(&kept, target);
        Some(Loan { checkout: self.folder.clone(), kept, _turn: turn })
    }
}

/// Cargo builds a package again if the path of its source has changed, and that path leads through
/// the private home. So the home is reached by a link whose own path stays the same.
fn fix_cargo_home(site: &mut Site<'_>, folder: &Path) -> Option<()> {
    let Some(sandbox) = &mut site.sandbox else { return Some(()) };
    let link = folder.join("home");
    atomic::remove(&link).ok()?;
    atomic::in_folder(folder, || symlink(sandbox.dir.join("home/.cargo"), &link)).ok()?;
    let mut policy = sandbox.policy().ok()?;
    policy.read.push(folder.into());
    policy.variables.push(("CARGO_HOME".into(), show(&link)));
    sandbox.launcher = sandbox.variant("cargo", &policy).ok()?;
    Some(())
}

impl Loan {
    /// Nothing that the commands have started may still be running.
    pub(super) fn give_back(self) {
        let target = self.checkout.join(TARGET);
        let lock_file = read_regular(&self.checkout.join("Cargo.lock"), Limit::mib(16));
        let packages = dependencies(&text::lossy(&lock_file.unwrap_or_default()));
        if is_folder(&target) && strip(&target, &packages, 2).is_ok() {
            let folder = self.kept.parent().unwrap_or(&self.kept);
            let _ = atomic::in_folder(folder, || fs::rename(&target, &self.kept));
        }
    }
}

/// The names of the packages that come from a registry or from git, and that none of the project's has.
fn dependencies(lock_file: &str) -> BTreeSet<String> {
    let mut foreign = BTreeSet::new();
    let mut own = BTreeSet::new();
    for package in lock_file.split("[[package]]") {
        let value = |key: &str| package.lines().find_map(|line| line.strip_prefix(key));
        let Some(name) = value("name = ") else { continue };
        let names = if value("source = ").is_some() { &mut foreign } else { &mut own };
        names.insert(name.trim_matches('"').to_owned());
    }
    &foreign - &own
}

/// Splits a name such as `libserde-0123abcd.rlib` into what comes before its hash, and the hash.
fn split_name(path: &Path) -> Option<(&str, &str)> {
    path.file_name()?.to_str()?.split('.').next()?.rsplit_once('-')
}

/// Removes all but these packages' builds. A profile's folder is at most `depth` levels down, as in
/// `target/TRIPLE/debug`.
fn strip(folder: &Path, packages: &BTreeSet<String>, depth: usize) -> Result<()> {
    let is_profile = is_folder(&folder.join(FINGERPRINTS));
    let mut hashes = BTreeSet::new();
    for path in paths_in(&folder.join(FINGERPRINTS)) {
        if let Some((package, hash)) = split_name(&path)
            && packages.contains(package)
        {
            hashes.insert(hash.to_owned());
        }
    }
    for path in entries(folder)? {
        if is_profile && is_folder(&path) && BY_HASH.iter().any(|name| path.ends_with(name)) {
            for built in entries(&path)? {
                if !split_name(&built).is_some_and(|(_, hash)| hashes.contains(hash)) {
                    atomic::remove_tree(&built)?;
                }
            }
        } else if !is_profile && depth > 0 && is_folder(&path) {
            strip(&path, packages, depth - 1)?;
            // This succeeds only if nothing in it was kept.
            let _ = fs::remove_dir(&path);
        } else if !path.ends_with(TAG) || is_folder(&path) {
            atomic::remove_tree(&path)?;
        }
    }
    Ok(())
}

/// A folder that cannot be listed must not pass for an empty one.
fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let listed = fs::read_dir(folder).and_then(|all| all.map(|entry| Ok(entry?.path())).collect());
    listed.map_err(|error| jsc_base::Error::writing(folder, &error))
}

#[test]
fn only_the_builds_of_other_peoples_packages_are_kept() {
    let lock_file = "version = 4\r\n\r\n[[package]]\r\nname = \"md-5\"\r\nsource = \"registry+x\"\r\n\
                     [[package]]\nname = \"app\"\n\
                     [[package]]\nname = \"twin\"\nsource = \"git+x\"\n[[package]]\nname = \"twin\"\n";
    let files = [
        ("CACHEDIR.TAG", true),
        ("debug/.fingerprint/md-5-aa/lib", true),
        ("debug/deps/libmd5-aa.rlib", true),
        ("debug/build/md-5-aa/out/made.rs", true),
        ("wasm32/release/.fingerprint/md-5-dd/lib", true),
        ("debug/.fingerprint/app-bb/bin", false),
        ("debug/.fingerprint/twin-cc/lib", false),
        ("debug/deps/app-bb", false),
        ("debug/app", false),
        ("debug/incremental/app-aa/part", false),
        ("tmp/a/b/c", false),
    ];
    let target = tempfile::tempdir().unwrap();
    for (name, _) in files {
        atomic::write_unsynced(&target.path().join(name), b"").unwrap();
    }
    strip(target.path(), &dependencies(lock_file), 2).unwrap();
    for (name, is_kept) in files {
        assert_eq!(target.path().join(name).exists(), is_kept, "{name}");
    }
}
