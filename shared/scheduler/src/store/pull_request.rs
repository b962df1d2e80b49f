//! A run's pull request, as it was last seen on the forge.

use jsc_git::{Checks, CommitId, PrState, PrStatus};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct PullRequest {
    /// This is `None` if a `--pr-with` command succeeded without printing one.
    pub url: Option<String>,
    /// jsc opened it, and so may edit, merge and close it.
    pub is_ours: bool,
    /// How it ended, as the forge last reported.
    pub end: Option<PullRequestEnd>,
    pub seen: Seen,
    /// The commit that jsc has asked the forge to merge.
    pub queued: Option<CommitId>,
}

/// What the last look at a pull request found.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Seen {
    /// The names of its checks. This is `None` before the first look.
    pub checks: Option<Vec<String>>,
    pub failed_checks: Vec<String>,
    pub wants_changes: bool,
}

impl PullRequest {
    pub(crate) fn new(url: Option<String>, is_ours: bool, state: PrState) -> PullRequest {
        PullRequest { url, is_ours, end: PullRequestEnd::of(state), ..PullRequest::default() }
    }

    pub(crate) fn take_in(&mut self, status: &PrStatus) {
        let checks = status.newest_checks();
        let failed = checks
            .iter()
            .filter(|(_, (state, _))| *state == Checks::Failed)
            .map(|(name, _)| name.clone());
        self.seen = Seen {
            failed_checks: failed.collect(),
            checks: Some(checks.into_keys().collect()),
            wants_changes: status.wants_changes(),
        };
        self.end = PullRequestEnd::of(status.state);
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum PullRequestEnd {
    Merged,
    Closed,
}

impl PullRequestEnd {
    pub(crate) fn of(state: PrState) -> Option<PullRequestEnd> {
        match state {
            PrState::Open => None,
            PrState::Merged => Some(PullRequestEnd::Merged),
            PrState::Closed => Some(PullRequestEnd::Closed),
        }
    }
}
