//! The caches that a project's sandboxes share. Each is a folder `OWNER/NAME` under one top folder.

use jsc_base::{Lock, atomic, paths_in};
use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// The most that one project's caches may take, unless that is over a tenth of their disk.
const BOUND: u64 = 10 << 30;
/// The unit in which `stat` counts the space that a file takes.
const BLOCK: u64 = 512;

/// The size of a file system and what is left of it, in bytes.
#[derive(Clone, Copy)]
pub(super) struct Disk {
    pub total: u64,
    pub free: u64,
}

impl Disk {
    pub(super) fn of(path: &Path) -> Option<Disk> {
        let found = rustix::fs::statvfs(path).ok()?;
        Some(Disk {
            total: found.f_blocks.saturating_mul(found.f_frsize),
            free: found.f_bavail.saturating_mul(found.f_frsize),
        })
    }

    fn is_low(self) -> bool {
        self.free < BOUND.min(self.total / 10)
    }
}

/// Visits all that is under a folder, and follows no link.
pub(super) fn walk(top: &Path, mut visit: impl FnMut(&Metadata)) {
    let mut paths = vec![top.to_owned()];
    while let Some(path) = paths.pop() {
        let Ok(found) = path.symlink_metadata() else { continue };
        if found.is_dir() {
            paths.extend(paths_in(&path));
        }
        visit(&found);
    }
}

pub(super) fn space_of(file: &Metadata) -> u64 {
    file.blocks().saturating_mul(BLOCK)
}

#[derive(Debug, Default)]
struct Cache {
    folder: PathBuf,
    size: u64,
    /// When one of its files was last read or written, as far as the file system records that.
    used_at: i64,
}

impl Cache {
    fn measure(folder: PathBuf) -> Cache {
        let mut cache = Cache::default();
        walk(&folder, |found| {
            cache.size += space_of(found);
            // Measuring reads the folders, so their times say nothing.
            if found.is_file() {
                cache.used_at = cache.used_at.max(found.atime()).max(found.ctime());
            }
        });
        Cache { folder, ..cache }
    }
}

fn lock_file(top: &Path) -> PathBuf {
    top.with_extension("lock")
}

/// Keeps the caches from being trimmed for as long as the result is kept.
pub(super) fn hold(owners_folder: &Path) -> Option<Lock> {
    let file = atomic::append_to(&lock_file(owners_folder.parent()?)).ok()?;
    file.lock_shared().ok()?;
    Some(Lock(file))
}

/// The folder is made again, since the private homes have links to it.
pub(super) fn empty(cache: &Path) {
    let _ = atomic::remove_tree(cache);
    let _ = std::fs::create_dir(cache);
}

/// What came of an attempt to make the caches smaller.
#[derive(Debug, PartialEq)]
pub(crate) enum Trimmed {
    Freed(u64),
    InUse,
}

/// Empties the least used caches until the rest is within the bound.
pub(crate) fn trim(top: &Path) -> Trimmed {
    match Disk::of(top) {
        Some(disk) => trim_to(top, BOUND.min(disk.total / 10)),
        None => Trimmed::Freed(0),
    }
}

/// Empties them all if their disk is low.
pub(crate) fn make_room(top: &Path) -> Trimmed {
    if Disk::of(top).is_some_and(Disk::is_low) { trim_to(top, 0) } else { trim(top) }
}

fn trim_to(top: &Path, bound: u64) -> Trimmed {
    let lock = Lock::try_for(&lock_file(top));
    // On a disk too full for even the lock's file, room matters more.
    if matches!(lock, Ok(None)) {
        return Trimmed::InUse;
    }
    let folders = paths_in(top).flat_map(|owner| paths_in(&owner));
    let mut freed = 0;
    for cache in beyond(bound, folders.map(Cache::measure).collect()) {
        empty(&cache.folder);
        freed += cache.size;
    }
    Trimmed::Freed(freed)
}

/// The caches that have to go, so that the most recently used ones fit in the bound.
fn beyond(bound: u64, mut caches: Vec<Cache>) -> Vec<Cache> {
    caches.sort_by_key(|cache| std::cmp::Reverse(cache.used_at));
    let mut room = bound;
    let mut unwanted = Vec::new();
    for cache in caches.into_iter().filter(|cache| cache.used_at > 0) {
        match room.checked_sub(cache.size) {
            Some(left) => room = left,
            None => unwanted.push(cache),
        }
    }
    unwanted
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_used_go_first() {
        for (bound, expected) in [
            (90, &[][..]),
            (89, &["old"]),
            (50, &["large"]),
            (20, &["large", "old"]),
            (0, &["new", "large", "old"]),
        ] {
            let all = [("old", 20, 1), ("new", 10, 3), ("large", 60, 2), ("empty", 1, 0)];
            let all = all.map(|(name, size, used_at)| Cache { folder: name.into(), size, used_at });
            let gone = beyond(bound, all.into());
            let names: Vec<_> = gone.iter().map(|cache| cache.folder.to_str().unwrap()).collect();
            assert_eq!(names, expected, "{bound}");
        }
    }

    #[test]
    fn nothing_is_trimmed_while_a_line_may_use_it() {
        let work = tempfile::tempdir().unwrap();
        let top = work.path().join("caches");
        let file = top.join("agent/npm/file");
        atomic::write_unsynced(&file, b"cached").unwrap();
        let held = hold(&top.join("agent"));
        assert_eq!(trim_to(&top, 0), Trimmed::InUse);
        assert!(file.exists());
        drop(held);
        // A process that another test is starting may have a copy of the lock for a moment.
        let patience = std::time::Duration::from_secs(30);
        assert!(jsc_base::child::until(patience, || trim_to(&top, 0) != Trimmed::InUse));
        assert!(!file.exists() && top.join("agent/npm").is_dir());
    }
}
