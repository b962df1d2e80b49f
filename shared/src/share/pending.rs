//! What this machine owes the shared ref: renewals, ends, and starts that made no claim.

use crate::base::clock::Time;
use crate::base::process::host_name;
use crate::plan::snapshot::Snapshot;
use crate::store::ledger::{Closing, Open};
use crate::store::runs::RunDir;
use crate::store::share::{Intent, Share};
use crate::store::shared_state::Board;
use crate::wire::runs::RunState;
use crate::wire::schedule::Command;
use std::path::Path;

/// A claim is renewed this long before it lapses, for [`RENEWAL`] more; both less for a short run.
const RENEW_WITHIN: i64 = 180;
const RENEWAL: i64 = 600;
/// How long a push that was given up on might still land.
const IN_TRANSIT: i64 = 300;

/// How a claim's run stands here.
enum Fate {
    Living,
    Over(Closing),
    /// It was claimed, and never recorded.
    Unborn,
    /// Its record cannot be read, so its claim is left to lapse.
    Unknown,
}

fn fate(state: &Path, open: &Open) -> Fate {
    let run = match RunDir::of(state, &open.run).map(|dir| dir.observe()) {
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

#[derive(Default)]
pub(crate) struct Dues {
    /// The ref as it should be.
    pub board: Board,
    /// The intents that are still needed once `board` is in place.
    pub intents: Vec<Intent>,
    /// The runs whose claims lapsed, and whose slots went to others.
    pub ousted: Vec<String>,
    /// Something depends on whether the view is current.
    pub wants_certainty: bool,
}

impl Dues {
    pub(crate) fn of(
        state: &Path,
        share: &Share,
        snapshot: &Snapshot,
        commands: &[Command],
    ) -> Dues {
        let mut dues = Dues { board: share.view.board.clone(), ..Dues::default() };
        for intent in &share.intents {
            let may_land = intent.over == share.view.commit
                && snapshot.now.since(intent.at).abs() < IN_TRANSIT;
            let keep = match fate(state, &intent.open) {
                Fate::Unknown => true,
                Fate::Living => {
                    dues.renew(intent, snapshot.now);
                    true
                }
                Fate::Over(closing) => {
                    dues.give_up(&intent.open, closing);
                    false
                }
                Fate::Unborn => !dues.give_up(&intent.open, Closing::UNUSED) && may_land,
            };
            dues.intents.extend(keep.then(|| intent.clone()));
        }
        commands.iter().for_each(|command| dues.publish(command, snapshot));
        dues
    }

    fn renew(&mut self, intent: &Intent, now: Time) {
        let (open, runtime) = (&intent.open, intent.max_runtime_seconds);
        let shared = self.board.command(&open.command);
        let holds_at = |time| shared.living(time).any(|claim| claim.is(open));
        let others = shared.living(now).filter(|claim| !claim.is(open)).count();
        if !holds_at(now) && others >= intent.cap as usize {
            self.ousted.push(open.run.clone());
            self.wants_certainty = true;
        } else if !holds_at(now.plus(RENEW_WITHIN.min(runtime / 2))) {
            shared.hold(open, &host_name(), now.plus(RENEWAL.min(runtime.max(120))));
        }
    }

    /// Says whether the ref, as last seen, had anything of this run's to give up.
    fn give_up(&mut self, open: &Open, closing: Closing) -> bool {
        // A claim that lapsed is swept away, but an item that it never worked on stays taken.
        let found = self.board.has_claim(open) || (!closing.taken && self.board.has_item(open));
        if found {
            self.board.command(&open.command).close(open, closing);
        }
        self.wants_certainty |= !found;
        found
    }

    /// Adds a start that made no claim: one that a person typed, or one from before sharing.
    fn publish(&mut self, command: &Command, snapshot: &Snapshot) {
        let name = &command.name;
        let own = snapshot.standing.ledger.commands.get(name);
        let idle = command.text.is_none() && snapshot.in_flight(name) == 0;
        let Some(own) = own.filter(|_| idle) else { return };
        let known = self.board.commands.get(name).and_then(|shared| shared.last_start);
        if own.last_start > known && own.last_start <= Some(snapshot.now) {
            let shared = self.board.command(name);
            (shared.last_start, shared.last_run) =
                (own.last_start, shared.last_run.max(own.last_run));
        }
    }
}
