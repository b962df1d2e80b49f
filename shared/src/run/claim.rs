//! Claims on the shared ref: made before anything spawns, renewed while a run lives, and given up
//! at its end.

use crate::base::exit::Result;
use crate::base::process::host_name;
use crate::plan::planner::Planner;
use crate::plan::remote::Swap;
use crate::plan::snapshot::Snapshot;
use crate::store::board::Board;
use crate::store::ledger::{Closing, Open};
use crate::store::project::Locked;
use crate::store::record::Cause;
use crate::store::runs::RunDir;
use crate::store::share::{Intent, Share};
use crate::wire::runs::RunState;
use crate::wire::schedule::Command;
use std::time::Duration;

/// How often to try again when other machines keep moving the ref.
pub(super) const TRIES: u32 = 10;
/// A claim is renewed this long before it lapses, for [`RENEWAL`] more; both less for a short run.
const RENEW_WITHIN: i64 = 180;
const RENEWAL: i64 = 600;
/// How long a push that was given up on might still land.
const IN_TRANSIT: i64 = 300;

/// Machines that lost the same race must not try again in step.
pub(super) fn stagger(tries: u32) {
    let chance = u64::from(uuid::Uuid::new_v4().as_bytes()[0]);
    std::thread::sleep(Duration::from_millis(chance * u64::from(tries.saturating_sub(1))));
}

/// Claims a start, and says whether that worked. If not, the planner has a newer view to decide by.
pub(super) fn claim(
    planner: &Planner,
    locked: &Locked,
    snapshot: &Snapshot,
    open: &Open,
    cap: u32,
    max_runtime_seconds: i64,
) -> Result<bool> {
    let (state, now) = (&planner.project.state, snapshot.now);
    let mut share = snapshot.share.clone().unwrap_or_default();
    let mut board = share.view.board.clone();
    let shared = board.command(&open.command);
    let open = Open { previous_start: shared.last_start, ..open.clone() };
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
    let (landed, in_doubt) = match planner.swap_remote(&share.view, &board)? {
        Swap::Landed => (true, false),
        Swap::Failed(now, why) => {
            let unseen = now
                .trouble
                .as_ref()
                .is_some_and(|trouble| trouble.message != why || why.contains("timed out"));
            (now.trouble.is_none() && now.board.has_claim(&open), unseen)
        }
    };
    if !landed && !in_doubt {
        share.intents.pop();
    }
    share.view = planner.remote.view().unwrap_or(share.view);
    share.save(state, locked).map(|()| landed)
}

/// How a claim's run stands here.
enum Fate {
    Living,
    Over(Closing),
    /// It was claimed, and never recorded.
    Unborn,
    /// Its record cannot be read, so its claim is left to lapse.
    Unknown,
}

fn fate(planner: &Planner, open: &Open) -> Fate {
    let run = match RunDir::of(&planner.project.state, &open.run).map(|dir| dir.observe()) {
        Some(Ok(Some(run))) if run.record.number() >= open.attempt => run,
        Some(Ok(_)) => return Fate::Unborn,
        _ => return Fate::Unknown,
    };
    // A supervisor gives up its claim while it still holds its lock.
    match run.record.latest.end.as_ref().map_or(run.state, |end| end.state()) {
        RunState::Running | RunState::Suspended => Fate::Living,
        result => Fate::Over(Closing::of(open, Some(&run.record), result)),
    }
}

/// What this machine owes the ref.
#[derive(Default)]
struct Dues {
    board: Board,
    /// The intents that are still needed once `board` is in place.
    intents: Vec<Intent>,
    /// The runs whose claims lapsed, and whose slots went to others.
    ousted: Vec<String>,
    /// Something depends on whether the view is current.
    wants_certainty: bool,
}

fn dues(planner: &Planner, share: &Share, snapshot: &Snapshot, commands: &[Command]) -> Dues {
    let (mut dues, now) =
        (Dues { board: share.view.board.clone(), ..Dues::default() }, snapshot.now);
    for intent in &share.intents {
        let (open, claimed) = (&intent.open, dues.board.has_claim(&intent.open));
        let keep = match (fate(planner, open), claimed) {
            (Fate::Unknown, _) => true,
            (Fate::Living, _) => {
                let shared = dues.board.command(&open.command);
                let margin = RENEW_WITHIN.min(intent.max_runtime_seconds / 2);
                let is_safe = shared.living(now.plus(margin)).any(|claim| claim.is(open));
                let others = shared.living(now).filter(|claim| !claim.is(open)).count();
                if !shared.living(now).any(|claim| claim.is(open)) && others >= intent.cap as usize
                {
                    dues.ousted.push(open.run.clone());
                    dues.wants_certainty = true;
                } else if !is_safe {
                    shared.hold(
                        open,
                        &host_name(),
                        now.plus(RENEWAL.min(intent.max_runtime_seconds.max(120))),
                    );
                }
                true
            }
            (Fate::Over(closing), true) => {
                dues.board.command(&open.command).close(open, closing);
                false
            }
            (Fate::Unborn, true) => {
                dues.board.command(&open.command).close(open, Closing::UNUSED);
                false
            }
            // Its claim lapsed and was swept away, but the item that it never worked on is still taken.
            (Fate::Unborn, false) if dues.board.has_item(open) => {
                dues.board.command(&open.command).close(open, Closing::UNUSED);
                false
            }
            (Fate::Over(closing), false) if !closing.taken && dues.board.has_item(open) => {
                dues.board.command(&open.command).close(open, closing);
                false
            }
            (fate, false) => {
                dues.wants_certainty = true;
                matches!(fate, Fate::Unborn)
                    && intent.over == share.view.commit
                    && now.since(intent.at).abs() < IN_TRANSIT
            }
        };
        dues.intents.extend(keep.then(|| intent.clone()));
    }
    // Starts that made no claim: those a person typed, and those from before the project was shared.
    for command in commands
        .iter()
        .filter(|command| command.text.is_none() && !snapshot.standing.is_busy(&command.name))
    {
        let Some(own) = snapshot.standing.ledger.commands.get(&command.name) else { continue };
        let known = dues.board.commands.get(&command.name).and_then(|shared| shared.last_start);
        if own.last_start > known && own.last_start <= Some(now) {
            let shared = dues.board.command(&command.name);
            (shared.last_start, shared.last_run) =
                (own.last_start, shared.last_run.max(own.last_run));
        }
    }
    dues
}

/// Renews and gives up this machine's claims. It touches the remote only if there is something to
/// tell it, and then pushes before it fetches: mostly the ref is as it was last seen.
pub(super) fn settle(planner: &Planner, snapshot: &Snapshot, commands: &[Command]) -> Result<bool> {
    let is_owed =
        |share: &Share, dues: &Dues| dues.wants_certainty || dues.board != share.view.board;
    if !snapshot
        .share
        .as_ref()
        .is_some_and(|share| is_owed(share, &dues(planner, share, snapshot, commands)))
    {
        return Ok(false);
    }
    let locked = planner.project.lock()?;
    let snapshot = planner.snapshot()?;
    let Some(mut share) = snapshot.share.clone() else { return Ok(false) };
    let mut certain = false;
    for tries in 0..TRIES {
        let dues = dues(planner, &share, &snapshot, commands);
        let changes = dues.board != share.view.board;
        if certain && share.view.trouble.is_some() {
            break;
        } else if !certain && (share.view.trouble.is_some() || (dues.wants_certainty && !changes)) {
            (share.view, certain) = (planner.refresh_remote()?, true);
            continue;
        }
        stagger(tries);
        if changes && let Swap::Failed(now, _) = planner.swap_remote(&share.view, &dues.board)? {
            (share.view, certain) = (*now, true);
            continue;
        }
        share.intents = dues.intents;
        dues.ousted.iter().try_for_each(|run| oust(planner, run))?;
        break;
    }
    share.view = planner.remote.view().unwrap_or(share.view);
    share.save(&planner.project.state, &locked).map(|()| true)
}

fn oust(planner: &Planner, run: &str) -> Result<()> {
    let Some(dir) = RunDir::of(&planner.project.state, run) else { return Ok(()) };
    dir.load()?.map_or(Ok(()), |record| dir.ask_to_end(record.number(), Cause::Ousted))
}

/// Keeps what this pass saw of the ref, for a status and for the next pass.
pub(super) fn remember(planner: &Planner) -> Result<()> {
    let state = &planner.project.state;
    let is_new = |share: &Share| planner.remote.view().is_some_and(|view| view != share.view);
    if planner.remote.view().is_none() || !Share::load(state).is_ok_and(|share| is_new(&share)) {
        return Ok(());
    }
    let locked = planner.project.lock()?;
    let mut share = Share::load(state)?;
    share.view = planner.remote.view().unwrap_or(share.view);
    share.save(state, &locked)
}
