//! `pause`, `resume` and `resume-at`.

use super::members::{self, OwnRun};
use super::verdicts::{GOES_AHEAD, Members, release_verdict, run_verdict, session_verdict};
use super::{checkpoint, revival, stop};
use crate::store::project::{self, all_states};
use crate::store::{Cause, Fleet, GateRecords, Version, pause::RevivalList};
use crate::timer::crontab;
use jsc_base::Environment;
use jsc_base::{Error, Exit, Result, Time, child, output, places::var};
use jsc_filters::wire::{RunState, SessionVerdict, Verdict, Verdicts};
use std::time::Duration;

const PAUSE_COST: &str = "A pause guarantees nothing: only what is already on disk is safe, and a session's context may be lost. A tool call that had begun runs to its end.";
const WAIT_COST: &str = "Each run loses the answer that was in flight and its background processes; and its context too, if its agent cannot resume it. Files stay as they are.";
const RESUME_COST: &str =
    "Nothing more is lost. A run whose conversation is gone continues from its checkpoint alone.";

/// Waits until every start that began before the pause has been recorded.
fn wait_for_starts() -> Result<()> {
    for state in all_states()? {
        // An error is ignored, because a run cannot start without this lock either.
        let _ = project::lock(&state);
    }
    Ok(())
}

pub(crate) fn pause(wait: Duration) -> Result<(Verdicts, Exit)> {
    let (fleet, now) = (Fleet::here()?, Time::now()?);
    fleet.begin_pause(false, now, &fleet.lock()?)?;
    wait_for_starts()?;
    let census = Members::take(now)?;
    let id = fleet.pause_state(now).id;
    // The caller's own session is busy running this, and cannot reach its gate.
    let caller = var("CLAUDE_CODE_SESSION_ID");
    let mut verdicts = Vec::new();
    child::until(wait, || {
        let own = census.own.iter().map(|run| (run_verdict(run, &fleet), false));
        let foreign = census.foreign.iter().map(|other| {
            (session_verdict(other, &fleet, &id), caller.is_some() && other.conversation == caller)
        });
        let judged: Vec<_> = own.chain(foreign).collect();
        let settled = judged
            .iter()
            .all(|(judged, is_caller)| *is_caller || judged.verdict != Verdict::Unconfirmed);
        verdicts = judged.into_iter().map(|(judged, _)| judged).collect();
        settled
    });
    let any = |verdict| verdicts.iter().any(|judged: &SessionVerdict| judged.verdict == verdict);
    let exit = if any(Verdict::Unreachable) {
        Exit::UNREACHABLE
    } else {
        Exit::yes_if(census.complete && !any(Verdict::Unconfirmed) && !any(Verdict::Absent))
    };
    Ok((Verdicts::new(verdicts, PAUSE_COST), exit))
}

pub(crate) fn resume() -> Result<(Verdicts, Exit)> {
    let (fleet, now) = (Fleet::here()?, Time::now()?);
    // The pause is lifted even if the roster cannot be read.
    let foreign = Members::take(now).map(|census| census.foreign).unwrap_or_default();
    let lock = fleet.lock()?;
    let revival_list = fleet.revival_list()?;
    let (own, _) = members::own_runs()?;
    let held = own.iter().filter(|run| run.holds(&fleet).is_holding());
    let mut verdicts: Vec<_> = held
        .map(|own| {
            super::stop::verdict_on(&own.run.record, Verdict::Resumed, Some(GOES_AHEAD.into()))
        })
        .collect();
    let id = fleet.pause_state(now).id;
    verdicts.extend(foreign.iter().filter_map(|other| release_verdict(other, &fleet, &id)));
    if let Some(revival_list) = revival_list {
        fleet.save_revival_list(&RevivalList { not_before: now, ..revival_list }, &lock)?;
    }
    fleet.end_pause(&lock)?;
    GateRecords::clear_sessions(&fleet);
    drop(lock);
    // Wait for runs whose turn the gate has just ended, since they are about to be suspended. A
    // supervisor writes the end, then clears the gate's record, and only then releases its lock.
    let is_ending = |own: &OwnRun| {
        let turn_ended = own.holds(&fleet).turn_ended().is_some();
        own.dir.observe().ok().flatten().is_some_and(|run| {
            run.state == RunState::Running && (turn_ended || run.record.latest.end.is_some())
        })
    };
    child::until(Duration::from_secs(10), || !own.iter().any(is_ending));
    let (revived, started) = revival::revive_all(&fleet, true)?;
    verdicts.extend(revived);
    let failed = started.any_failed;
    let mut exit = started.finish(false);
    if exit == Exit::DONE {
        exit = Exit::yes_if(!failed);
    }
    Ok((Verdicts::new(verdicts, RESUME_COST), exit))
}

/// Suspends every run until `when`. It can be run again after an interruption at any point: it
/// first blocks new starts, then saves the checkpoints, and only then stops the runs.
pub(crate) fn resume_at(when: &str) -> Result<(Verdicts, Exit)> {
    let (fleet, now) = (Fleet::here()?, Time::now()?);
    let not_before = Time::ahead(when, now).map_err(Error::usage)?;
    // Git cannot be asked for the checkpoints without it.
    Environment::inherited()?;
    let lock = fleet.lock()?;
    fleet.pause()?;
    let mut revival_list = RevivalList {
        version: Version,
        not_before,
        runs: fleet.revival_list()?.map(|old| old.runs).unwrap_or_default(),
    };
    // Remove an expired pause file, or the new time would bring it back into force.
    if fleet.pause_state(now).pause.is_none() {
        fleet.end_pause(&lock)?;
    }
    fleet.save_revival_list(&revival_list, &lock)?;
    fleet.begin_pause(true, now, &lock)?;
    wait_for_starts()?;
    let census = Members::take(now)?;
    let in_flight = || census.own.iter().filter(|own| own.run.state.is_in_flight());
    revival_list.runs = in_flight().map(|own| checkpoint::of_run(&own.run.record)).collect();
    fleet.save_revival_list(&revival_list, &lock)?;
    drop(lock);
    in_flight()
        .try_for_each(|own| own.dir.ask_to_end(own.run.record.number(), Cause::Suspension))?;
    let ended = census.own.iter().map(|own| stop::end(&own.dir, Cause::Suspension));
    let mut verdicts = ended.collect::<Result<Vec<_>>>()?;
    let exit = Exit::yes_if(verdicts.iter().all(|judged| judged.verdict != Verdict::Unconfirmed));
    let id = fleet.pause_state(now).id;
    verdicts.extend(census.foreign.iter().map(|other| session_verdict(other, &fleet, &id)));
    crontab::missing_clock().inspect(|warning| output::warn(warning));
    Ok((Verdicts { until: Some(not_before), ..Verdicts::new(verdicts, WAIT_COST) }, exit))
}
