//! Claims on the shared ref: made before anything spawns, renewed while a run lives, and given up
//! at its end.

mod pending;
mod remote;

pub(crate) use remote::fetch_view;

use crate::plan::Snapshot;
use crate::store::{
    Cause, Context, Intent, Locked, OpenRun, Record, RunDir, Share, SharedState, View, paths,
};
use jsc_base::{Lock, Result, process::host_name};
use jsc_filters::wire::Job;
use pending::PendingUpdates;
use remote::SharedRef;
use std::time::Duration;

/// How often to try again when other machines keep moving the ref.
pub(crate) const TRIES: u32 = 10;

/// Sleeps for a random time, so that machines which lost the same race do not retry together.
pub(crate) fn sleep_before_retry(tries: u32) {
    let chance = u64::from(uuid::Uuid::new_v4().as_bytes()[0]);
    std::thread::sleep(Duration::from_millis(chance * u64::from(tries.saturating_sub(1))));
}

/// The lock on this machine's claims. Its holder may talk to the remote, and takes the project's
/// lock only to save what came of that.
pub(crate) struct Claims<'a> {
    context: &'a Context,
    shared_ref: SharedRef<'a>,
    _lock: Lock,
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

impl<'a> Claims<'a> {
    /// Waits for the lock for as long as one call to the remote may take. If that is not enough,
    /// the context counts the remote as unreachable, and the result is `None`.
    pub(crate) fn lock(context: &'a Context) -> Result<Option<Claims<'a>>> {
        let Some(shared_ref) = SharedRef::of(context)? else { return Ok(None) };
        let path = paths::claims_lock(&context.project.state);
        let lock = Lock::within(&path, shared_ref.repo.git.remote_timeout())?;
        if lock.is_none() {
            let why = "another jsc process is still waiting for the remote".into();
            context.set_view(shared_ref.unreachable(context.known_view(), why));
        }
        Ok(lock.map(|_lock| Claims { context, shared_ref, _lock }))
    }

    /// Claims a start, and says whether that worked. If not, the context has a newer view to decide
    /// by. The intent is saved first, and then the project's lock is released.
    pub(crate) fn claim(
        &self,
        locked: Locked,
        snapshot: &Snapshot,
        record: &Record,
        open: Option<&OpenRun>,
        cap: u32,
    ) -> Result<bool> {
        let Some(open) = open else { return Ok(true) };
        let (now, max_runtime_seconds) = (snapshot.now, record.config.max_runtime_seconds);
        let mut share = snapshot.share.clone().unwrap_or_default();
        let mut wanted = share.view.shared_state.clone();
        let shared = wanted.job(&open.job);
        let open = OpenRun { previous_start: shared.last_start, ..open.clone() };
        shared.enter(&open, &host_name(), now.plus(max_runtime_seconds), now);
        share.intents.retain(|it| (&it.open.run, it.open.attempt) != (&open.run, open.attempt));
        let over = share.view.commit.clone();
        share.intents.push(Intent { open: open.clone(), cap, max_runtime_seconds, at: now, over });
        share.save(&self.context.project.state, &locked)?;
        drop(locked);
        let (landed, in_doubt) = match self.swap(&share.view, &wanted) {
            Swap::Landed => (true, false),
            Swap::Failed { view, in_doubt } => {
                (view.trouble.is_none() && view.shared_state.has_claim(&open), in_doubt)
            }
        };
        if !landed && !in_doubt {
            share.intents.pop();
        }
        self.save(share).map(|()| landed)
    }

    /// Brings the ref in line with this machine's runs. It pushes before it fetches, because mostly
    /// the ref is as it was last seen.
    fn sync(&self, jobs: &[Job]) -> Result<()> {
        let (context, snapshot) = (self.context, Snapshot::read(self.context)?);
        let Some(mut share) = snapshot.share.clone() else { return Ok(()) };
        let mut is_fresh = false;
        for tries in 0..TRIES {
            let pending = PendingUpdates::of(&context.project.state, &share, &snapshot, jobs);
            let changes = pending.shared_state != share.view.shared_state;
            if is_fresh && share.view.trouble.is_some() {
                break;
            }
            if !is_fresh && (share.view.trouble.is_some() || (pending.needs_fresh_view && !changes))
            {
                share.view = self.fetch_again();
                is_fresh = true;
                continue;
            }
            sleep_before_retry(tries);
            if changes
                && let Swap::Failed { view, .. } = self.swap(&share.view, &pending.shared_state)
            {
                share.view = *view;
                is_fresh = true;
                continue;
            }
            share.intents = pending.intents;
            pending.ousted.iter().try_for_each(|run| stop_displaced_run(context, run))?;
            break;
        }
        self.save(share)
    }

    fn fetch_again(&self) -> View {
        self.context.set_view(self.shared_ref.fetch(self.context.known_view()))
    }

    fn save(&self, mut share: Share) -> Result<()> {
        self.context.update_view(&mut share);
        share.save(&self.context.project.state, &self.context.project.lock()?)
    }

    /// Replaces the ref with `wanted`, if it still is what `view` saw.
    fn swap(&self, view: &View, wanted: &SharedState) -> Swap {
        let error = match self.shared_ref.replace(view, wanted) {
            Ok(landed) => {
                self.context.set_view(landed);
                return Swap::Landed;
            }
            Err(error) => error,
        };
        let mut now = self.fetch_again();
        let mut in_doubt = now.trouble.is_some();
        // Nobody else moved the ref, so the remote refused the push or never answered it.
        if now.trouble.is_none() && now.commit == view.commit {
            now = self.context.set_view(self.shared_ref.unreachable(now, error.to_string()));
            in_doubt = error.is_timeout();
        }
        Swap::Failed { view: Box::new(now), in_doubt }
    }
}

/// Whether this machine has a claim to renew or give up, or a start to publish.
pub(crate) fn has_pending_updates(context: &Context, snapshot: &Snapshot, jobs: &[Job]) -> bool {
    snapshot.share.as_ref().is_some_and(|share| {
        let pending = PendingUpdates::of(&context.project.state, share, snapshot, jobs);
        pending.needs_fresh_view || pending.shared_state != share.view.shared_state
    })
}

/// Renews and gives up this machine's claims. It calls the remote only if there is something to
/// tell it.
pub(crate) fn sync_claims(context: &Context, snapshot: &Snapshot, jobs: &[Job]) -> Result<()> {
    if !has_pending_updates(context, snapshot, jobs) {
        return Ok(());
    }
    Claims::lock(context)?.map_or(Ok(()), |claims| claims.sync(jobs))
}

fn stop_displaced_run(context: &Context, run: &str) -> Result<()> {
    let Some(dir) = RunDir::of(&context.project.state, run) else { return Ok(()) };
    dir.load()?.map_or(Ok(()), |record| dir.ask_to_end(record.number(), Cause::Ousted))
}

/// Saves the ref as this context saw it, for `jsc-status` and for the next tick.
pub(crate) fn remember(context: &Context) -> Result<()> {
    remote::remove_old_copies(context);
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
