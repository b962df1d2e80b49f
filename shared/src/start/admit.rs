//! Turns a plan's decisions into runs, once. The plan is never trusted to be current: under the
//! project's lock, the schedule and the state are read and the command is decided again.

use super::launch::RecordedAttempt;
use super::reconcile;
use super::record::{draft, enter};
use super::started::Started;
use crate::base::exit::Result;
use crate::plan::check::{Check, Target, Work};
use crate::plan::decide::{Overrides, basis, decide};
use crate::plan::planner::Planner;
use crate::plan::settings::Settings;
use crate::share;
use crate::sources::schedule::read_schedule;
use crate::store::keys;
use crate::store::ledger::OpenRun;
use crate::store::picks::PicksFile;
use crate::store::project::Locked;
use crate::wire::plan::{Decision, Outcome};

/// The items of one check, as far as they have been started.
#[derive(Default)]
struct Batch {
    /// The starts that it has added to the plan's basis.
    own_starts: u64,
    /// The command's count of returned work at its first item.
    returned: Option<u64>,
    /// An item did not start, so `$LAST_RUN` must stay.
    incomplete: bool,
}

enum Verdict {
    RecordedAttempt(Box<RecordedAttempt>),
    Refused,
    /// Its claim did not land.
    LostRace,
}

/// Starts one command's decisions in order, and rewrites each to say what came of it.
pub(crate) fn start_command(planner: &Planner, decisions: &mut [Decision]) -> Started {
    let (mut started, mut batch) = (Started::default(), Batch::default());
    for decision in decisions.iter_mut().filter(|decision| decision.outcome.asks_for_run()) {
        let launched = match record(planner, decision, &mut batch) {
            Ok(Verdict::Refused | Verdict::LostRace) => None,
            Ok(Verdict::RecordedAttempt(recorded)) => {
                batch.own_starts += 1;
                decision.run = Some(recorded.record.id.clone());
                decision.branch =
                    recorded.record.worktree.as_ref().map(|worktree| worktree.branch.clone());
                Some(recorded.launch(planner))
            }
            Err(error) => {
                started.errors.push(error.clone());
                Some(Err(error.message))
            }
        };
        match launched.map(|launched| started.note(launched)) {
            None => {}
            Some(Ok(())) if decision.outcome == Outcome::Resume => {
                decision.outcome = Outcome::Resumed
            }
            Some(Ok(())) => decision.outcome = Outcome::Started,
            Some(Err(why)) => (decision.outcome, decision.message) = (Outcome::StartFailed, why),
        }
        batch.incomplete |= !decision.outcome.is_launched();
    }
    started
}

fn stale(decision: &mut Decision, why: &str) -> Result<Verdict> {
    (decision.outcome, decision.message) = (Outcome::StalePlan, format!("{why}: plan again"));
    Ok(Verdict::Refused)
}

/// Whoever loses the race for the shared ref decides again, by what the winner wrote.
fn record(planner: &Planner, decision: &mut Decision, batch: &mut Batch) -> Result<Verdict> {
    // Runs start from what is fetched, so that is what a pin must be held against.
    if PicksFile::load(&planner.project.state)
        .is_ok_and(|picks| picks.pin(&decision.command).is_some())
    {
        planner.repo()?.inspect(|repo| _ = repo.fetch());
    }
    let locked = planner.project.lock()?;
    for tries in 0..share::TRIES {
        share::sleep_before_retry(tries);
        match try_record(planner, &locked, decision, batch)? {
            Verdict::LostRace => {}
            verdict => return Ok(verdict),
        }
    }
    stale(decision, "other machines kept moving the shared ref")
}

fn try_record(
    planner: &Planner,
    locked: &Locked,
    decision: &mut Decision,
    batch: &mut Batch,
) -> Result<Verdict> {
    let schedule = read_schedule(&planner.project.root);
    let Some(command) = schedule.commands().iter().find(|command| command.name == decision.command)
    else {
        return stale(decision, "the schedule no longer lists it");
    };
    let mut snapshot = reconcile::close_ended_runs(planner, locked)?;
    let shared = snapshot.is_shared(command);
    if shared && planner.remote.view().is_none() {
        planner.look_at_remote()?;
        snapshot = planner.snapshot()?;
    }
    planner.compare_base(command, &mut snapshot)?;
    let history = snapshot.history(command);
    // A shared start counts twice: in the ledger, and on the ref.
    let own_starts = batch.own_starts * if shared { 2 } else { 1 };
    let planned_at = history.starts.checked_sub(own_starts).map(|starts| basis(command, starts));
    if snapshot.ledger_damage.is_none() && planned_at.as_ref() != Some(&decision.basis) {
        return stale(decision, "its row has changed, or it has started, since the plan was made");
    }
    let mut work = work_of(decision);
    let is_item = !matches!(work.target, Target::Whole);
    if is_item != command.each || (!is_item && batch.own_starts > 0) || decision.text.is_none() {
        return stale(decision, "the decision does not fit its row");
    }
    planner.gather_facts(&mut work, command, &snapshot)?;
    let overrides = Overrides { forced: decision.forced, paced: batch.own_starts > 0 };
    let Some(current) =
        decide(command, &snapshot, &Check::Found(vec![work.clone()]), overrides).pop()
    else {
        return Ok(Verdict::Refused);
    };
    if !current.outcome.asks_for_run() {
        let Decision { outcome, code, message, next, run, .. } = current;
        *decision = Decision {
            outcome,
            code,
            message,
            next,
            run: run.or(decision.run.take()),
            ..decision.clone()
        };
        return Ok(Verdict::Refused);
    }
    (decision.agent, decision.model) = (current.agent, current.model);
    batch.incomplete |= *batch.returned.get_or_insert(history.returned) != history.returned;
    let record = draft(planner, command, &mut snapshot, work, decision)?;
    let open = OpenRun {
        key: record.key.as_ref().map(|key| keys::hash(&record.command, key)),
        found: decision.found.clone(),
        since: history.since(history.last_run, snapshot.now),
        moved: !decision.more && !batch.incomplete,
        ..OpenRun::of(&record)
    };
    let text = decision.text.as_deref().unwrap_or_default();
    let cap = Settings::of(command, &snapshot.picks).cap;
    if shared
        && !share::claim(planner, locked, &snapshot, &open, cap, record.config.max_runtime_seconds)?
    {
        return Ok(Verdict::LostRace);
    }
    enter(planner, locked, &mut snapshot, record, open, text)
        .map(|recorded| Verdict::RecordedAttempt(Box::new(recorded)))
}

fn work_of(decision: &Decision) -> Work {
    let target = match (&decision.run, &decision.key) {
        (Some(run), _) if decision.outcome == Outcome::Resume => {
            Target::Resume { run: run.clone() }
        }
        (_, Some(key)) => Target::New { key: key.clone(), branch: decision.branch.clone() },
        _ => Target::Whole,
    };
    Work { target, found: decision.found.clone(), ..Work::default() }
}
