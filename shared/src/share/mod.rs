//! Claims on the shared ref: made before anything spawns, renewed while a run lives, and given up
//! at its end.

mod pending;

use crate::base::exit::Result;
use crate::base::process::host_name;
use crate::plan::planner::Planner;
use crate::plan::snapshot::Snapshot;
use crate::store::ledger::OpenRun;
use crate::store::project::Locked;
use crate::store::record::Cause;
use crate::store::runs::RunDir;
use crate::store::share::{Intent, Share, View};
use crate::store::shared_state::SharedState;
use crate::wire::schedule::Command;
use pending::PendingUpdates;
use std::time::Duration;

/// How often to try again when other machines keep moving the ref.
pub(crate) const TRIES: u32 = 10;

/// Machines that lost the same race must not try again in step.
pub(crate) fn sleep_before_retry(tries: u32) {
    let chance = u64::from(uuid::Uuid::new_v4().as_bytes()[0]);
    std::thread::sleep(Duration::from_millis(chance * u64::from(tries.saturating_sub(1))));
}

/// Claims a start, and says whether that worked. If not, the planner has a newer view to decide by.
pub(crate) fn claim(
    planner: &Planner,
    locked: &Locked,
    snapshot: &Snapshot,
    open: &OpenRun,
    cap: u32,
    max_runtime_seconds: i64,
) -> Result<bool> {
    let (state, now) = (&planner.project.state, snapshot.now);
    let mut share = snapshot.share.clone().unwrap_or_default();
    let mut shared_state = share.view.shared_state.clone();
    let shared = shared_state.command(&open.command);
    let open = OpenRun { previous_start: shared.last_start, ..open.clone() };
    shared.enter(&open, &host_name(), now.plus(max_runtime_seconds), now);
    share
        .intents
        .retain(|intent| (&intent.open.run, intent.open.attempt) != (&open.run, open.attempt));
    share.intents.push(Intent {
        open: open.clone(),
        cap,
        max_runtime_seconds,
        at: now,
        over: share.view.commit.clone(),
    });
    share.save(state, locked)?;
    let (landed, in_doubt) = match swap(planner, &share.view, &shared_state)? {
        Swap::Landed => (true, false),
        Swap::Failed(now, why) => {
            let unseen = now
                .trouble
                .as_ref()
                .is_some_and(|trouble| trouble.message != why || why.contains("timed out"));
            (now.trouble.is_none() && now.shared_state.has_claim(&open), unseen)
        }
    };
    if !landed && !in_doubt {
        share.intents.pop();
    }
    planner.remote.update(&mut share);
    share.save(state, locked).map(|()| landed)
}

/// Renews and gives up this machine's claims. It touches the remote only if there is something to
/// tell it, and then pushes before it fetches: mostly the ref is as it was last seen.
pub(crate) fn sync_claims(
    planner: &Planner,
    snapshot: &Snapshot,
    commands: &[Command],
) -> Result<bool> {
    let state = &planner.project.state;
    let is_owed = |share: &Share, pending: &PendingUpdates| {
        pending.needs_fresh_view || pending.shared_state != share.view.shared_state
    };
    if !snapshot
        .share
        .as_ref()
        .is_some_and(|share| is_owed(share, &PendingUpdates::of(state, share, snapshot, commands)))
    {
        return Ok(false);
    }
    let locked = planner.project.lock()?;
    let snapshot = planner.snapshot()?;
    let Some(mut share) = snapshot.share.clone() else { return Ok(false) };
    let mut certain = false;
    for tries in 0..TRIES {
        let pending = PendingUpdates::of(state, &share, &snapshot, commands);
        let changes = pending.shared_state != share.view.shared_state;
        if certain && share.view.trouble.is_some() {
            break;
        } else if !certain
            && (share.view.trouble.is_some() || (pending.needs_fresh_view && !changes))
        {
            (share.view, certain) = (planner.refresh_remote()?, true);
            continue;
        }
        sleep_before_retry(tries);
        if changes && let Swap::Failed(now, _) = swap(planner, &share.view, &pending.shared_state)?
        {
            (share.view, certain) = (*now, true);
            continue;
        }
        share.intents = pending.intents;
        pending.ousted.iter().try_for_each(|run| stop_displaced_run(planner, run))?;
        break;
    }
    planner.remote.update(&mut share);
    share.save(state, &locked).map(|()| true)
}

fn stop_displaced_run(planner: &Planner, run: &str) -> Result<()> {
    let Some(dir) = RunDir::of(&planner.project.state, run) else { return Ok(()) };
    dir.load()?.map_or(Ok(()), |record| dir.ask_to_end(record.number(), Cause::Ousted))
}

/// Keeps what this pass saw of the ref, for a status and for the next pass.
pub(crate) fn remember(planner: &Planner) -> Result<()> {
    let state = &planner.project.state;
    let is_new = |share: &Share| planner.remote.view().is_some_and(|view| view != share.view);
    if planner.remote.view().is_none() || !Share::load(state).is_ok_and(|share| is_new(&share)) {
        return Ok(());
    }
    let locked = planner.project.lock()?;
    let mut share = Share::load(state)?;
    planner.remote.update(&mut share);
    share.save(state, &locked)
}

/// What came of trying to replace the ref.
enum Swap {
    Landed,
    /// With the ref as it is now, and git's words. The push may have landed all the same.
    Failed(Box<View>, String),
}

/// Replaces the ref with `board`, if it still is what `view` saw.
fn swap(planner: &Planner, view: &View, shared_state: &SharedState) -> Result<Swap> {
    let Some((repo, name)) = planner.sharing()? else {
        return Ok(Swap::Failed(Box::default(), "the project is not shared".into()));
    };
    let why = match view.swap(&repo, name, shared_state) {
        Ok(landed) => {
            planner.remote.saw(landed);
            return Ok(Swap::Landed);
        }
        Err(why) => why,
    };
    let mut now = planner.refresh_remote()?;
    // Nobody else moved it, so the fault is the remote's.
    if now.trouble.is_none() && now.commit == view.commit {
        now = planner.remote.saw(now.refused(name, why.clone()));
    }
    Ok(Swap::Failed(Box::new(now), why))
}
