//! Spares git from reading every file of a new checkout again and again.
//!
//! Git cannot trust the time of a file that was written in the same second as the index, which it
//! calls "racily clean". So each `git status` hashes that file, and runs its filter, until the index
//! is written in a later second.

use super::command::Git;
use rustix::fs::{AtFlags, CWD, Timespec, Timestamps, utimensat};
use std::os::unix::fs::MetadataExt;

impl Git<'_> {
    /// Dates the files of the checkout's last second to the second before. Any later write changes
    /// that time, so git still sees every edit. The next command that saves the index hashes these
    /// files for the last time. A failure only leaves git slower.
    pub(crate) fn backdate_fresh_files(&self) {
        let Ok(listed) = self.look_up(&["ls-files", "-z"]) else { return };
        let now = jiff::Timestamp::now().as_second();
        let before = Timespec { tv_sec: now - 1, tv_nsec: 999_999_999 };
        let times = Timestamps { last_access: before, last_modification: before };
        for file in listed.split_terminator('\0').map(|path| self.dir.join(path)) {
            if file.symlink_metadata().is_ok_and(|it| it.is_file() && it.mtime() >= now) {
                let _ = utimensat(CWD, &file, &times, AtFlags::SYMLINK_NOFOLLOW);
            }
        }
    }
}
