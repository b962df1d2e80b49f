//! Claims on the shared ref: made before anything spawns, renewed while a run lives, and given up
//! at its end.

mod pending;

use crate::base::exit::Result;
use crate::base::process::host_name;
use crate::plan::snapshot::Snapshot;
use crate::store::context::Context;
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

/// Claims a start, and says whether that worked. If not, the context has a newer view to decide by.
pub(crate) fn claim(
    context: &Context,
    locked: &Locked,
    snapshot: &Snapshot,
    open: &OpenRun,
    cap: u32,
    max_runtime_seconds: i64,
) -> Result<bool> {
    let (state, now) = (&context.project.state, snapshot.now);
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
    let (landed, in_doubt) = match swap(context, &share.view, &shared_state)? {
        Swap::Landed => (true, false),
        Swap::Failed { view, in_doubt } => {
            (view.trouble.is_none() && view.shared_state.has_claim(&open), in_doubt)
        }
    };
    if !landed && !in_doubt {
        share.intents.pop();
    }
    context.update_view(&mut share);
    share.save(state, locked).map(|()| landed)
}

/// Renews and gives up this machine's claims. It touches the remote only if there is something to
/// tell it, and then pushes before it fetches: mostly the ref is as it was last seen.
pub(crate) fn sync_claims(
    context: &Context,
    snapshot: &Snapshot,
    commands: &[Command],
) -> Result<bool> {
    let state = &context.project.state;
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
    let locked = context.project.lock()?;
    let snapshot = Snapshot::read(context)?;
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
            (share.view, certain) = (context.refresh_view()?, true);
            continue;
        }
        sleep_before_retry(tries);
        if changes
            && let Swap::Failed { view: now, .. } =
                swap(context, &share.view, &pending.shared_state)?
        {
            (share.view, certain) = (*now, true);
            continue;
        }
        share.intents = pending.intents;
        pending.ousted.iter().try_for_each(|run| stop_displaced_run(context, run))?;
        break;
    }
    context.update_view(&mut share);
    share.save(state, &locked).map(|()| true)
}

fn stop_displaced_run(context: &Context, run: &str) -> Result<()> {
    let Some(dir) = RunDir::of(&context.project.state, run) else { return Ok(()) };
    dir.load()?.map_or(Ok(()), |record| dir.ask_to_end(record.number(), Cause::Ousted))
}

/// Keeps what this pass saw of the ref, for a status and for the next pass.
pub(crate) fn remember(context: &Context) -> Result<()> {
    let state = &context.project.state;
    let is_new = |share: &Share| context.view().is_some_and(|view| view != share.view);
    if context.view().is_none() || !Share::load(state).is_ok_and(|share| is_new(&share)) {
        return Ok(());
    }
    let locked = context.project.lock()?;
    let mut share = Share::load(state)?;
    context.update_view(&mut share);
    share.save(state, &locked)
}

/// What came of trying to replace the ref.
enum Swap {
    Landed,
    /// The push reported an error, though it may have landed all the same.
    Failed {
        /// The ref as it was fetched afterwards.
        view: Box<View>,
        /// That fetch failed too, or the push timed out and could still land.
        in_doubt: bool,
    },
}

/// Replaces the ref with `board`, if it still is what `view` saw.
fn swap(context: &Context, view: &View, shared_state: &SharedState) -> Result<Swap> {
    let Some((repo, name)) = context.sharing()? else {
        return Ok(Swap::Failed { view: Box::default(), in_doubt: false });
    };
    let why = match view.swap(&repo, name, shared_state) {
        Ok(landed) => {
            context.set_view(landed);
            return Ok(Swap::Landed);
        }
        Err(why) => why,
    };
    let mut now = context.refresh_view()?;
    let mut in_doubt = now.trouble.is_some();
    // Nobody else moved the ref, so the remote refused the push or never answered it.
    if now.trouble.is_none() && now.commit == view.commit {
        now = context.set_view(now.refused(name, why.to_string()));
        in_doubt = why.is_timeout();
    }
    Ok(Swap::Failed { view: Box::new(now), in_doubt })
}
