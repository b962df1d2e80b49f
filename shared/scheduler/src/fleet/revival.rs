//! Continues suspended runs. They start one at a time, because some are lost when many launch at
//! once.

use super::members::{self, OwnRun};
use super::{checkpoint, stop};
use crate::agent;
use crate::plan::{Origin, Snapshot, check::Work, prompt};
use crate::start::admit::{Admission, Candidate, Examined, Refusal, Request, admit};
use crate::start::{record::Draft, started::Started};
use crate::store::{Attempt, AttemptKind, Cause, Context, Fleet, Prompts, RunDir, paths};
use jsc_base::{Error, Lock, Result, Time, child};
use jsc_filters::wire::{Outcome, RunState, SessionVerdict, Verdict};
use std::time::Duration;

/// How long to wait for a run to accept its prompt before leaving the rest to the next tick.
const PATIENCE: Duration = Duration::from_secs(120);

/// Revives what is due at the end of a tick. `seen` says that the tick came across a suspended run.
pub(crate) fn after_tick(seen: bool) -> Started {
    let revived = Fleet::here().and_then(|fleet| {
        if seen || fleet.has_revival_list() {
            revive_all(&fleet, false).map(|(_, started)| started)
        } else {
            Ok(Started::default())
        }
    });
    revived.unwrap_or_else(Started::from)
}

/// Revives every suspended run, unless a pause is in force. If another process is already doing so,
/// this waits for it when `insist` is set, and otherwise returns at once.
pub(crate) fn revive_all(fleet: &Fleet, insist: bool) -> Result<(Vec<SessionVerdict>, Started)> {
    let (mut verdicts, mut started) = (Vec::new(), Started::default());
    let path = paths::revival_lock(&fleet.0);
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
            RunState::Lost if listed.iter().any(|checkpoint| checkpoint.run == record.id) => (
                Verdict::Absent,
                Some("the run was lost, and a lost run is never relaunched".into()),
            ),
            RunState::Suspended
                if previous.is_some_and(|dir| !child::until(PATIENCE, || !is_starting(dir))) =>
            {
                let why = "the run before it has not accepted its prompt, so a later tick will revive this one";
                verdicts.push(super::stop::verdict_on(
                    record,
                    Verdict::Suspended,
                    Some(why.into()),
                ));
                finished = false;
                break;
            }
            RunState::Suspended => match revive(own) {
                Ok(Revived::Waits(why)) => (Verdict::Suspended, Some(why)),
                Ok(Revived::Launched(launched)) => {
                    previous = Some(&own.dir);
                    started.add(launched).map_or_else(
                        |error| (Verdict::Failed, Some(error.message)),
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
        verdicts.push(super::stop::verdict_on(record, verdict, message));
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

/// Whether no pause is in force. An expired pause file is removed, so that the gate need not read
/// it.
fn is_over(fleet: &Fleet) -> Result<bool> {
    let lock = fleet.lock()?;
    let pause_state = fleet.pause_state(Time::now()?);
    pause_state.damage.map_or(Ok(()), Err)?;
    if pause_state.pause.is_none() {
        fleet.end_pause(&lock)?;
    }
    Ok(pause_state.pause.is_none())
}

/// Whether this is a revived run that has not accepted its prompt yet.
fn is_starting(dir: &RunDir) -> bool {
    let run = dir.observe().ok().flatten();
    run.is_some_and(|run| {
        run.state == RunState::Running
            && !run.record.latest.kind.is_request()
            && !run.record.latest.is_accepted()
    })
}

enum Revived {
    Launched(Result<RunDir>),
    Waits(String),
}

fn revive(own: &OwnRun) -> Result<Revived> {
    let (dir, record) = (&own.dir, &own.run.record);
    // A request to stop may have come just as the run was being suspended.
    if let Some(cause) = dir.asked_to_end(record.number()).filter(|it| *it != Cause::Suspension) {
        stop::end(dir, cause)?;
        return Ok(Revived::Waits(cause.as_requested().to_string()));
    }
    let context = Context::of_run(record)?;
    // Look for the agent first. A failed launch would end the run, whereas a later caller may have
    // the agent on its PATH.
    agent::program(&record.config, context.env()?)
        .map_err(|why| Error::input(format!("{} stays suspended: {why}", dir.name())))?;
    let checkpoint = checkpoint::describe(&checkpoint::of_run(record));
    Ok(match admit(&context, &mut Revival { dir, checkpoint })? {
        Admission::Recorded(recorded) => Revived::Launched(recorded.launch(&context)),
        Admission::Refused(refusal) => Revived::Waits(refusal.message),
    })
}

/// A request to continue a suspended run. The run has kept its slot and is still open in the
/// ledger, so neither the schedule nor `$LAST_RUN` moves.
struct Revival<'a> {
    dir: &'a RunDir,
    /// Where the work stood, in words for the agent.
    checkpoint: String,
}

impl Request for Revival<'_> {
    fn examine(&mut self, context: &Context, _: &mut Snapshot) -> Result<Examined> {
        let run = self.dir.require()?;
        if run.state != RunState::Suspended {
            let message = format!("the run is {} by now", run.state);
            return Ok(Err(Refusal::new(Outcome::Skipped, message)));
        }
        if self.dir.is_taken_over(&run.record) {
            let message = "a person has the run open: it goes on once they have left, or have removed its worktree";
            return Ok(Err(Refusal::new(Outcome::Skipped, message)));
        }
        let job = context.project.job(run.record.acting_for());
        let mut work = Work::default();
        work.facts.run = Ok(Some(Box::new(run)));
        Ok(Ok(Candidate { job, origin: Origin::Revival, work }))
    }

    fn draft(&mut self, _: &Context, snapshot: &mut Snapshot, _: Candidate) -> Result<Draft> {
        let mut record = self.dir.require()?.record;
        let asked = record.last_request();
        let afresh = prompt::revive_afresh(self.dir.prompts(asked)?.prompt, &self.checkpoint);
        let knows_task = record.conversation.is_some()
            && record.attempts().skip(asked).any(Attempt::is_accepted);
        let prompt = if knows_task { prompt::revive(&self.checkpoint) } else { afresh.clone() };
        record.begin(Attempt::new(snapshot.now, AttemptKind::Revival));
        Ok(Draft { record, prompts: Prompts::new(prompt, Some(afresh)), open: None })
    }
}
