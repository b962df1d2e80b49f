//! What this machine has yet to tell the shared ref: renewals, ends, and starts that made no claim.

use crate::plan::Snapshot;
use crate::store::ledger::EndEffects;
use crate::store::{DropKind, Dropped, Intent, OpenRun, RunDir, Share, SharedState};
use jsc_base::{Time, process::host_name};
use jsc_filters::wire::{Job, RunState};
use std::path::Path;

/// A claim is renewed this long before it lapses, for [`RENEWAL`] more; both less for a short run.
const RENEW_WITHIN: i64 = 180;
const RENEWAL: i64 = 600;
/// How long a push that was given up on might still land.
const IN_TRANSIT: i64 = 300;

/// The state on this machine of the run that a claim was made for.
enum ClaimStatus {
    LiveProcess,
    Over(EndEffects),
    /// It was claimed, and never recorded.
    NeverRecorded,
    /// Its record cannot be read, so its claim is left to lapse.
    Unknown,
}

fn claim_status(state: &Path, open: &OpenRun) -> ClaimStatus {
    let run = match RunDir::of(state, &open.run).map(|dir| dir.observe()) {
        Some(Ok(Some(run))) if run.record.number() >= open.attempt => run,
        Some(Ok(_)) => return ClaimStatus::NeverRecorded,
        _ => return ClaimStatus::Unknown,
    };
    if let Some(Dropped { kind: DropKind::Retry { .. }, .. }) = run.record.result.dropped {
        return ClaimStatus::Over(EndEffects::UNUSED);
    }
    // A supervisor gives up its claim while it still holds its lock.
    match run.record.latest.end.as_ref().map_or(run.state, |end| end.state()) {
        RunState::Running | RunState::Suspended => ClaimStatus::LiveProcess,
        result => ClaimStatus::Over(EndEffects::of(open, Some(&run.record), result)),
    }
}

#[derive(Default)]
pub(crate) struct PendingUpdates {
    /// The ref as it should be.
    pub shared_state: SharedState,
    /// The intents that are still needed once `shared_state` has been pushed.
    pub intents: Vec<Intent>,
    /// The runs whose claims lapsed, and whose slots went to others.
    pub ousted: Vec<String>,
    /// These updates are right only if the view is current, so the ref should be fetched first.
    pub needs_fresh_view: bool,
}

impl PendingUpdates {
    pub(crate) fn of(
        state: &Path,
        share: &Share,
        snapshot: &Snapshot,
        jobs: &[Job],
    ) -> PendingUpdates {
        let mut pending = PendingUpdates {
            shared_state: share.view.shared_state.clone(),
            ..PendingUpdates::default()
        };
        for intent in &share.intents {
            let may_land = intent.over == share.view.commit
                && snapshot.now.since(intent.at).abs() < IN_TRANSIT;
            let keep = match claim_status(state, &intent.open) {
                ClaimStatus::Unknown => true,
                ClaimStatus::LiveProcess => {
                    pending.renew(intent, snapshot.now);
                    true
                }
                ClaimStatus::Over(effects) => {
                    pending.give_up(&intent.open, effects);
                    false
                }
                ClaimStatus::NeverRecorded => {
                    !pending.give_up(&intent.open, EndEffects::UNUSED) && may_land
                }
            };
            pending.intents.extend(keep.then(|| intent.clone()));
        }
        for job in jobs {
            pending.publish(job, snapshot);
        }
        pending
    }

    fn renew(&mut self, intent: &Intent, now: Time) {
        let (open, runtime) = (&intent.open, intent.max_runtime_seconds);
        let shared = self.shared_state.job(&open.job);
        let holds_at = |time| shared.living(time).any(|claim| claim.is(open));
        let others = shared.living(now).filter(|claim| !claim.is(open)).count();
        if !holds_at(now) && others >= intent.cap as usize {
            self.ousted.push(open.run.clone());
            self.needs_fresh_view = true;
        } else if !holds_at(now.plus(RENEW_WITHIN.min(runtime / 2))) {
            shared.hold(open, &host_name(), now.plus(RENEWAL.min(runtime.max(120))));
        }
    }

    /// Removes a run's claim, and says whether the ref as last seen had anything of the run's.
    fn give_up(&mut self, open: &OpenRun, effects: EndEffects) -> bool {
        // A claim that lapsed is swept away, but an item that it never worked on stays taken.
        let found = self.shared_state.has_claim(open)
            || (!effects.taken && self.shared_state.has_item(open));
        if found {
            self.shared_state.job(&open.job).close(open, effects);
        }
        self.needs_fresh_view |= !found;
        found
    }

    /// Adds a start that made no claim: one that a person typed, or one from before sharing.
    fn publish(&mut self, job: &Job, snapshot: &Snapshot) {
        let name = &job.name;
        let own = snapshot.live.ledger.jobs.get(name);
        let idle = job.is_skill() && snapshot.in_flight(name) == 0;
        let Some(own) = own.filter(|_| idle) else { return };
        let known = self.shared_state.jobs.get(name).and_then(|shared| shared.last_start);
        if own.last_start > known && own.last_start <= Some(snapshot.now) {
            let shared = self.shared_state.job(name);
            (shared.last_start, shared.last_run) =
                (own.last_start, shared.last_run.max(own.last_run));
        }
    }
}
