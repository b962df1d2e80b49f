//! What ticks still have to do for a run that has ended. The ledger lists these, so that a tick need
//! not read old records to find them.

use super::{Publish, Record, StepKind, history::backoff_seconds};
use jsc_base::Time;
use jsc_filters::wire::RunState;
use serde::{Deserialize, Serialize};

/// How often a publish step is repeated. With the backoff, that takes about a week.
const PUBLISH_TRIES: usize = 36;
/// How often a run goes on after an outage, for each thing that it is asked.
pub(crate) const RECONNECTS: u32 = 3;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct FollowUp {
    pub run: String,
    #[serde(default)]
    #[serde(rename = "command")]
    pub job: String,
    pub action: Action,
    pub not_before: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Action {
    /// Repeat the publish step, which failed.
    Publish,
    /// Merge the pull request once its checks have passed.
    Merge,
    /// Go on with the work once the usage limit is over.
    Continue,
    /// Go on with the work after an outage of the agent's service.
    Reconnect,
}

impl FollowUp {
    /// Returns what is left to do after the record's latest attempt has ended in this state.
    pub(crate) fn after(record: &Record, state: RunState) -> Option<FollowUp> {
        let ended_at = super::ledger::last_known_at(&record.latest);
        let follow_up = |action, not_before| FollowUp {
            run: record.id.clone(),
            job: record.acting_for().clone(),
            action,
            not_before,
        };
        let tries = record.attempts().skip(record.last_request()).count();
        if record.latest.is_cut_by_outage() {
            let wait = backoff_seconds(record.outages());
            return Some(follow_up(Action::Reconnect, ended_at.plus(wait)));
        }
        if state == RunState::Limited && record.is_under_way() {
            return Some(follow_up(Action::Continue, ended_at));
        }
        if state.is_failure() && record.is_unpublished() && tries < PUBLISH_TRIES {
            return Some(follow_up(Action::Publish, ended_at.plus(backoff_seconds(tries as u32))));
        }
        (state == RunState::Ok && is_to_be_merged(record))
            .then(|| follow_up(Action::Merge, ended_at))
    }
}

/// A `--pr-with` command is told the publish level, and does any merging itself.
fn is_to_be_merged(record: &Record) -> bool {
    record.config.publish == Publish::Merge
        && record.config.pr_with.is_none()
        && record.work_steps().last().is_some_and(|step| step.kind == StepKind::Publish)
        && record.result.pr.as_ref().is_some_and(|pr| pr.end.is_none())
}
