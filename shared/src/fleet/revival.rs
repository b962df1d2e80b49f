//! Continues suspended runs, one at a time: a burst of launches loses some of them.

use super::checkpoint;
use super::members::{self, OwnRun};
use super::stop;
use crate::agent;
use crate::base::child;
use crate::base::clock::Time;
use crate::base::exit::{Error, Exit, Result};
use crate::base::lock::Lock;
use crate::cli::tick::Tick;
use crate::plan::planner::Planner;
use crate::plan::prompt;
use crate::start::launch::RecordedAttempt;
use crate::start::started::Started;
use crate::store::pause::Fleet;
use crate::store::record::{Attempt, Cause};
use crate::store::runs::RunDir;
use crate::wire::fleet::{SessionVerdict, Verdict};
use crate::wire::runs::RunState;
use std::time::Duration;

/// How long one caller waits for a prompt to be accepted. The next tick takes it from there.
const PATIENCE: Duration = Duration::from_secs(120);

/// The tick's part. `seen` says that it has come across a suspended run.
fn after_tick(seen: bool) -> Started {
    let revived = Fleet::here().and_then(|fleet| match seen || fleet.has_revival_list() {
        true => revive_all(&fleet, false).map(|(_, started)| started),
        false => Ok(Started::default()),
    });
    revived.unwrap_or_else(Started::from)
}

/// Does nothing during a pause. Unless `insist`, it leaves the work to whoever is at it already.
pub(crate) fn revive_all(fleet: &Fleet, insist: bool) -> Result<(Vec<SessionVerdict>, Started)> {
    let (mut verdicts, mut started) = (Vec::new(), Started::default());
    let path = fleet.0.join("revival.lock");
    let turn = if insist { Some(Lock::wait_for(&path)?) } else { Lock::try_for(&path)? };
    if turn.is_none() || !is_over(fleet)? {
        return Ok((verdicts, started));
    }
    let (runs, problems) = members::own_runs()?;
    let listed = fleet.revival_list()?.map(|revival_list| revival_list.runs).unwrap_or_default();
    let mut previous = runs.iter().find(|own| is_starting(&own.dir)).map(|own| &own.dir);
    let mut finished = problems.is_empty();
    for own in &runs {
        let record = &own.run.record;
        let (verdict, message) = match own.run.state {
            RunState::Lost if listed.iter().any(|checkpoint| checkpoint.run == record.id) => {
                (Verdict::Absent, Some("it was lost, and is never relaunched".into()))
            }
            RunState::Suspended
                if previous.is_some_and(|dir| !child::until(PATIENCE, || !is_starting(dir))) =>
            {
                verdicts.push(SessionVerdict::run(
                    record,
                    Verdict::Suspended,
                    Some(
                        "the run before it has not accepted its prompt; a later tick goes on"
                            .into(),
                    ),
                ));
                finished = false;
                break;
            }
            RunState::Suspended => match revive(own) {
                Ok(Revived::Waits(why)) => (Verdict::Suspended, Some(why)),
                Ok(Revived::Launched(launched)) => {
                    previous = Some(&own.dir);
                    started.note(launched).map_or_else(
                        |why| (Verdict::Failed, Some(why)),
                        |()| (Verdict::Resumed, None),
                    )
                }
                Err(error) => {
                    started.errors.push(error.clone());
                    (Verdict::Suspended, Some(error.message))
                }
            },
            _ => continue,
        };
        finished &= verdict != Verdict::Suspended;
        verdicts.push(SessionVerdict::run(record, verdict, message));
    }
    started.errors.extend(problems.into_iter().map(Error::from));
    if finished {
        let lock = fleet.lock()?;
        if fleet.pause_state(Time::now()?).pause.is_none() {
            fleet.remove_revival_list(&lock)?;
        }
    }
    Ok((verdicts, started))
}

/// Whether no pause is in force. The file of one whose time is up goes, so the gate is cheap again.
fn is_over(fleet: &Fleet) -> Result<bool> {
    let lock = fleet.lock()?;
    let pause_state = fleet.pause_state(Time::now()?);
    pause_state.damage.map_or(Ok(()), Err)?;
    if pause_state.pause.is_none() {
        fleet.end_pause(&lock)?;
    }
    Ok(pause_state.pause.is_none())
}

/// A revived run that has not accepted its prompt yet.
fn is_starting(dir: &RunDir) -> bool {
    let run = dir.observe().ok().flatten();
    run.is_some_and(|run| {
        run.state == RunState::Running && run.record.latest.revives && !run.record.latest.accepted
    })
}

enum Revived {
    Launched(std::result::Result<RunDir, String>),
    Waits(String),
}

/// The run has kept its slot and is still open in the ledger, so neither pace nor `$LAST_RUN` moves.
fn revive(own: &OwnRun) -> Result<Revived> {
    let planner = Planner::of_run(&own.run.record)?;
    let notes = checkpoint::describe(&checkpoint::of_run(&own.run.record, planner.env()?));
    // A launch that fails would end the run, and the next caller's PATH may be a better one.
    agent::program(&own.run.record.config, planner.env()?)
        .map_err(|why| Error::input(format!("run {} stays suspended: {why}", own.dir.id())))?;
    let locked = planner.project.lock()?;
    let (snapshot, run) = (planner.snapshot()?, stop::observe(&own.dir)?);
    let mut record = run.record;
    if run.state != RunState::Suspended {
        return Ok(Revived::Waits(format!("it is {} by now", run.state)));
    }
    if snapshot.pause_state.pause.is_some() {
        return Ok(Revived::Waits("the fleet is paused again".into()));
    }
    if let Some(cause) =
        own.dir.asked_to_end(record.number()).filter(|cause| *cause != Cause::Suspension)
    {
        drop(locked);
        return stop::end(&own.dir, cause).map(|_| Revived::Waits(cause.asked().into()));
    }
    let limit = snapshot.limits.get(&record.config.agent).and_then(|limit| limit.as_ref().ok());
    if let Some(limit) =
        limit.filter(|limit| limit.until > snapshot.now && record.config.runner.is_none())
    {
        return Ok(Revived::Waits(format!(
            "{} is at its usage limit until {}",
            record.config.agent,
            limit.until.local()
        )));
    }
    let asked = record
        .attempts()
        .enumerate()
        .filter(|(_, attempt)| !attempt.revives)
        .last()
        .map_or(0, |(number, _)| number);
    let afresh = prompt::revive_afresh(&own.dir.read_prompt(asked)?, &notes);
    let knows_task = record.attempts().skip(asked).any(|attempt| attempt.accepted)
        && record.conversation.is_some();
    record.begin(Attempt { revives: true, ..Attempt::new(snapshot.now, true) });
    own.dir.set_fallback(record.number(), &afresh)?;
    let lock = own.dir.begin(&record, &if knows_task { prompt::revive(&notes) } else { afresh })?;
    drop(locked);
    Ok(Revived::Launched(RecordedAttempt { dir: own.dir.clone(), record, lock }.launch(&planner)))
}

impl Tick {
    /// Ticks, and continues the suspended runs whose wait is over.
    pub fn run(&self) -> Result<Exit> {
        self.run_with(after_tick)
    }
}
