//! How long each verify command may take before it counts as hanging, learned from its passes.

use super::paths;
use jsc_base::{atomic, digest};
use std::path::{Path, PathBuf};
use std::{fs, time::Duration};

/// A command may take this many times as long as its longest pass.
const FACTOR: u32 = 10;
const AT_LEAST: Duration = Duration::from_secs(600);

/// The file that holds one command's limit, in seconds.
pub(crate) struct Patience(PathBuf);

impl Patience {
    pub(crate) fn with(state: &Path, line: &str) -> Patience {
        Patience(paths::patience(state).join(digest::short(line)))
    }

    /// This is `None` until the command has passed.
    pub(crate) fn limit(&self) -> Option<Duration> {
        fs::read_to_string(&self.0).ok()?.trim().parse().ok().map(Duration::from_secs)
    }

    /// If the file cannot be written, the earlier limit or the run's deadline still bounds the command.
    pub(crate) fn learn_from_pass(&self, took: Duration) {
        let limit = limit_after(took);
        if Some(limit) > self.limit() {
            let _ = atomic::write_unsynced(&self.0, format!("{}\n", limit.as_secs()).as_bytes());
        }
    }
}

fn limit_after(pass: Duration) -> Duration {
    pass.saturating_mul(FACTOR).max(AT_LEAST)
}

#[test]
fn a_line_gets_ten_times_its_pass_and_ten_minutes_at_least() {
    for (pass, limit) in [(0, 600), (60, 600), (61, 610), (900, 9000)] {
        assert_eq!(limit_after(Duration::from_secs(pass)).as_secs(), limit);
    }
}
