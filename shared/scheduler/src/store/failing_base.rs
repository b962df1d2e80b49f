//! What the ledger keeps of a job whose base fails the verify command. Pure.

use super::{History, Note, OpenRun, Record};
use jsc_base::Time;
use jsc_git::{CommitId, Stamp};
use serde::{Deserialize, Serialize};

/// How many runs in a row have to fail before a failing base holds the job.
const FAILURES: u32 = 2;
/// A base that nothing has changed is tried again after this many seconds.
const RETRY_AFTER: i64 = 3600;

/// It stays until a trial of the base passes. A run that passes shows nothing, as it may be the fix.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FailingBase {
    /// The number of the newest task that is held. Any later one may be the fix.
    pub newest_task: u64,
    /// This is `None` until a tick has had the base tried.
    pub trial: Option<BaseTrial>,
}

/// A trial of the base that failed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct BaseTrial {
    pub at: Time,
    /// This is `None` if there was no base to try.
    pub commit: Option<CommitId>,
    /// A digest of the commands, and of the other settings that they ran under.
    pub settings: String,
    /// While this is current, the base has not moved.
    pub stamp: Stamp,
    pub failure: String,
}

impl FailingBase {
    /// Whether a run, whose failure has just been counted, calls for the hold or confirms it. A run on
    /// its item's branch did not start from the job's base.
    pub(super) fn is_shown_by(record: &Record, history: &History) -> bool {
        (history.failures >= FAILURES || history.failing_base.is_some())
            && record.latest.notes.contains(&Note::BaseFails)
            && record.item_branch().is_none()
    }

    /// The tasks that were queued when this run started are no longer taken for the fix.
    pub(super) fn count(&mut self, failed: &OpenRun) {
        self.newest_task = self.newest_task.max(failed.newest_task);
    }
}

impl BaseTrial {
    /// Whether it still counts under these settings, if the base has not moved.
    pub(crate) fn is_fresh(&self, settings: &str, now: Time) -> bool {
        self.settings == settings && (0..RETRY_AFTER).contains(&now.since(self.at))
    }
}
