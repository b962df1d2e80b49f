//! The small detached process that owns one attempt: its lock, its log, its deadline and its end.
//!
//! Its starter hands it the lock as standard input, so the lock is never released in between.

use super::awake::Awake;
use super::control::{Control, Stop};
use super::release::{Holding, Release};
use super::steps::{self, Run};
use super::turn::{self, Turn};
use super::{log::Log, monitor::Monitor, prune};
use crate::checkout::Imported;
use crate::plan::Snapshot;
use crate::program::Host;
use crate::share;
use crate::store::{
    AttemptKind, Cause, Context, End, Fleet, GateRecords, Note, Record, RunDir, Step, StepKind,
};
use jsc_base::Environment;
use jsc_base::{Error, Result, Time, child, output, text};
use jsc_filters::wire::RunState;
use jsc_git::{Git, Repo};
use std::{cell::RefCell, os::fd::AsFd, path::Path, time::Duration};

/// How long to keep trying to write an end. The run keeps its slot meanwhile.
const END_RETRY_TIME: Duration = Duration::from_secs(600);

/// Runs the latest attempt in a run's folder to its end, and returns its project's context.
pub(crate) fn supervise(folder: &Path) -> Result<Context> {
    let dir = RunDir(folder.into());
    let is_handed_over = |record: &Record| {
        record.latest.end.is_none()
            && record.latest.steps.is_empty()
            && is_stdin(&dir.lock_path(record.number()))
    };
    let mut record = dir.load()?.filter(is_handed_over).ok_or_else(|| {
        Error::usage("--supervise is for jsc-start itself, which hands over the run's lock")
    })?;
    let control = Control::new(&dir, &record, GateRecords::of_run(&Fleet::here()?, &record.id));
    let _ = rustix::process::setsid();
    // The starter waits for this, as the sign that a hang-up of its terminal no longer reaches us.
    let _ = output::write(b"\n");

    // A supervisor that died may have left the gate's records, which would suspend this attempt.
    control.gate.clear();
    let context = Context::of_run(&record);
    let prepared = context.as_ref().map_err(Error::clone).and_then(|it| Ok((it, it.env()?)));
    let mut work = None;
    let mut turn = Turn::default();

    match prepared {
        Ok((context, env)) => {
            (record, work) = attempt(context, env, &dir, &control, record, &mut turn)
        }
        Err(error) => record.fail(Note::text(error)),
    }
    child::until(END_RETRY_TIME, || dir.finish(&record).is_ok() || !dir.0.exists());
    // Whoever has the turn next must see that this run has ended.
    drop(turn);
    control.gate.clear();
    // The end is on disk, so nothing from here on can change the result.
    let context = context?;
    let release = Release { context: &context, dir: &dir, holding: Holding::Attempt };
    let is_suspended = record.latest.end.as_ref().is_some_and(|end| end.cause == Cause::Suspension);
    // If this fails, a later tick tries again.
    let _ = if is_suspended && record.checkout.is_some() {
        release.save(&mut record, work)
    } else {
        release.remove(&mut record, work)
    };
    // If the remote cannot be reached now, a later tick frees the slot.
    let _ =
        Snapshot::read(&context).and_then(|snapshot| share::sync_claims(&context, &snapshot, &[]));
    prune::prune(&context, record.now());
    Ok(context)
}

fn is_stdin(lock: &Path) -> bool {
    let (stdin, lock) = (rustix::fs::fstat(std::io::stdin().as_fd()), rustix::fs::stat(lock));
    matches!((stdin, lock), (Ok(a), Ok(b)) if (a.st_dev, a.st_ino) == (b.st_dev, b.st_ino))
}

/// Takes the attempt through its steps. Returns the record with its end, and the work if that has
/// been brought out.
fn attempt(
    context: &Context,
    env: &Environment,
    dir: &RunDir,
    control: &Control,
    record: Record,
    turn: &mut Turn,
) -> (Record, Option<Imported>) {
    let _awake = Awake::ask(env);
    let (log, end) = (Log::open(&dir.log(), env), End::new(record.now(), Cause::Exit, None));
    let monitor = Monitor {
        dir,
        control,
        relay: None.into(),
        log: log.into(),
        verify_output: None.into(),
        record: record.clone().into(),
        end: end.into(),
    };
    let (host, imported) = (Host::of_run(&record.id, &monitor), RefCell::new(None));
    let repo = context.repo().ok().flatten();
    let run = Run {
        context,
        env,
        repo,
        record: &record,
        monitor: &monitor,
        host: &host,
        imported: &imported,
        earlier: &RefCell::new(None),
    };
    let verb = if record.latest.kind == AttemptKind::Start { "started" } else { "resumed" };
    let (at, folder) = (Time::local(record.latest.started_at), record.folder().display());
    run.log(&format!("[{} {verb} at {at} in {folder}]", record.acting_for()));

    let interrupt = || control.poll().is_err();
    let bounded =
        repo.map(|repo| Repo { git: Git { interrupt: Some(&interrupt), ..repo.git }, ..repo });
    let outcome = run_steps(&Run { repo: bounded, ..run }, turn);
    let outcome = outcome.map_err(|stop| stop.naming_step(&monitor.record.borrow().latest));
    let outcome = outcome.or_else(|stop| go_back_after(&run, stop));
    run.wind_up();
    let ended_at = record.now();
    let current = || monitor.record.borrow().clone();
    if current().work_steps().next().is_some() {
        Run { record: &current(), ..run }.measure();
    }
    let (measured, work) = (current(), imported.take());
    if let Some(work) = work.as_ref().filter(|_| outcome.is_ok() || measured.is_unpublished()) {
        steps::publish::move_item_branch(&Run { record: &measured, ..run }, &work.head);
    }
    steps::publish::find_runners_pr(&Run { record: &measured, repo: bounded, ..run });

    let (mut ended, mut end) = (current(), End { at: ended_at, ..monitor.end.borrow().clone() });
    match outcome {
        Ok(()) => end.exit = Some(0),
        Err(Stop { cause, reason }) => {
            (end.cause, end.reason) = (cause, Some(fit_to_keep(env, reason)))
        }
    }
    let before = record.result.changes.as_ref().map(|it| &it.head);
    let is_new = |changes: &crate::store::result::Changes| {
        changes.commits > 0 && Some(&changes.head) != before
    };
    end.committed =
        ended.latest.reached_agent() && ended.result.changes.as_ref().is_some_and(is_new);
    ended.latest.notes.extend(monitor.log.borrow().loss());
    let state = ended.latest.end.insert(end).state();
    let message = ended.latest.message().map(|message| format!(": {message}"));
    run.log(&format!("[{state}{}]", message.unwrap_or_default()));
    (ended, work)
}

fn run_steps(run: &Run<'_>, turn: &mut Turn) -> std::result::Result<(), Stop> {
    turn::wait_for_those_before(run)?;
    loop {
        let Some(kind) = steps::next(&run.monitor.record.borrow()) else { return Ok(()) };
        if let Err(stop) = take_step(run, turn, &kind) {
            steps::review::give_up_revision(run, stop)?;
        }
    }
}

/// Records a step when it begins and when it ends.
fn take_step(run: &Run<'_>, turn: &mut Turn, kind: &StepKind) -> std::result::Result<(), Stop> {
    let Monitor { record, control, .. } = run.monitor;
    match control.poll() {
        Err(stop) if stop.cause == Cause::Deadline && steps::is_for_second_opinion(kind) => {}
        // A publish step that is on record is repeated by a later tick.
        Err(stop) if stop.cause == Cause::Deadline && *kind == StepKind::Publish => {
            record.borrow_mut().latest.steps.push(Step::new(StepKind::Publish, run.record.now()));
            return Err(stop);
        }
        polled => polled?,
    }
    record.borrow_mut().latest.steps.push(Step::new(kind.clone(), run.record.now()));
    let before = record.borrow().clone();
    turn.set(run, steps::needs_turn(&before, kind))?;

    let outcome = steps::run(&Run { record: &before, ..*run }, kind);
    if let Some(step) = record.borrow_mut().latest.steps.last_mut() {
        (step.ended_at, step.done) = (Some(before.now()), outcome.is_ok());
        if let Ok(kind) = &outcome {
            step.kind = kind.clone();
        }
    }
    match outcome {
        // A program that was interrupted fails, and the interruption is then the real reason.
        Err(stop @ Stop { reason: Note::Text { .. }, cause: Cause::Error }) => {
            control.poll().and(Err(stop))
        }
        other => other.map(drop),
    }
}

/// An update that fails, or a fit that is cut off, leaves the work as it was. If that had ended well, so
/// does the update.
fn go_back_after(run: &Run<'_>, stop: Stop) -> std::result::Result<(), Stop> {
    let record = run.monitor.record.borrow().clone();
    let is_update = record.request_kind() == AttemptKind::Update;
    let has_passed = record.work_steps().any(|step| step.kind.is_a_pass());
    let is_final = matches!(stop.cause, Cause::Error | Cause::Exit | Cause::Deadline | Cause::Stop);
    if !is_final || has_passed || !(is_update || record.is_fitting()) {
        return Err(stop);
    }
    if let Err(error) = steps::fit::go_back(&Run { record: &record, ..*run }) {
        run.log(&format!("[the work could not be put back: {error}]"));
        return Err(stop);
    }
    let earlier =
        record.last_request().checked_sub(1).and_then(|number| record.earlier.get(number));
    let was_ok =
        earlier.and_then(|it| it.end.as_ref()).is_some_and(|end| end.state() == RunState::Ok);
    if !(is_update && was_ok) {
        return Err(stop);
    }
    let cause = fit_to_keep(run.env, stop.reason).to_string();
    run.monitor.note(Note::NotUpdated { cause });
    Ok(())
}

/// Hides the tokens in another program's words, and bounds their length.
fn fit_to_keep(env: &Environment, note: Note) -> Note {
    match note {
        Note::Text { text } => Note::text(text::clip(&env.redact(&text), 1500)),
        other => other,
    }
}
