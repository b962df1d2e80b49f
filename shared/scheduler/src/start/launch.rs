//! From a recorded attempt to a supervisor that has taken it over.

use super::notifier;
use crate::agent;
use crate::checkout::{self, Checkout};
use crate::plan::{Origin, Planner, Snapshot};
use crate::run::release::{Holding, Release};
use crate::run::supervisor;
use crate::store::{AttemptKind, Context, Note, Record, RunDir, paths};
use jsc_base::{Error, Exit, Lock, Result, exit::cause, lock, places::sibling};
use jsc_filters::wire::{RunState, schedule::QUEUE};
use std::process::{Command, Stdio};
use std::{io::Read, path::Path, thread, time::Duration};

/// An attempt that is on disk, with its lock held, and nothing spawned yet.
pub(crate) struct RecordedAttempt {
    pub dir: RunDir,
    pub record: Record,
    pub lock: Lock,
}

impl RecordedAttempt {
    /// Hands the attempt to a supervisor. An error that prevents this is also recorded as its end.
    pub(crate) fn launch(mut self, context: &Context) -> Result<RunDir> {
        if let Err(error) = self.check(context).and_then(|()| self.spawn_supervisor()) {
            self.abandon(&error);
            let release = Release { context, dir: &self.dir, holding: Holding::Attempt };
            let _ = release.remove(&mut self.record, None);
            return Err(error);
        }
        Ok(self.dir)
    }

    pub(crate) fn abandon(&mut self, error: &Error) {
        self.record.fail(Note::text(error));
        // If the end cannot be written, the run counts as lost before it began, with the same effect.
        let _ = self.dir.finish(&self.record);
    }

    /// Finds what can be known to be wrong beforehand: no agent, no branch, or no skill in the commit.
    fn check(&mut self, context: &Context) -> Result<()> {
        agent::program(&self.record.config, context.env()?).map_err(Error::input)?;
        let (Some(repo), Some(_)) = (context.repo()?, &self.record.checkout) else { return Ok(()) };
        let left = Checkout::latest(repo, &self.record);
        if !(self.record.latest.kind == AttemptKind::Revival && left.is_ready()) {
            if left.has_remains() {
                Release { context, dir: &self.dir, holding: Holding::Attempt }
                    .remove(&mut self.record, None)?;
            }
            let path = checkout::start::place_for(&repo, self.record.checkout_name())?;
            if let Some(own) = &mut self.record.checkout {
                own.path = path;
            }
        }
        checkout::start::resolve(context, &repo, &mut self.record)?;
        self.dir.save(&self.record)
    }

    fn spawn_supervisor(&self) -> Result<()> {
        let program = sibling("jsc-start")?;
        let spawned = self.lock.0.try_clone().and_then(|lock| {
            let mut supervisor = Command::new(&program);
            // With the `JSC_RUN` of a run that called us, it would be ended along with that run.
            supervisor.arg("--supervise").arg(&self.dir.0).current_dir("/").env_remove("JSC_RUN");
            supervisor.env("JSC_HOME", paths::home_of(self.dir.state()));
            supervisor.stdin(lock).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
        });
        let mut supervisor = spawned.map_err(|error| {
            Error::input(format!("cannot start {}: {}", program.display(), cause(&error)))
        })?;
        // A hang-up of our terminal would end the supervisor too, until it has a session of its own.
        // It prints a line once it has.
        let _ = supervisor.stdout.take().map(|mut detached| detached.read(&mut [0]));
        // A long-lived tick must collect its children, or they stay as zombies.
        let _ = thread::Builder::new().spawn(move || supervisor.wait());
        Ok(())
    }
}

/// Waits until a run is no longer running, and says how it stands then.
pub(crate) fn wait_for_end(dir: &RunDir) -> RunState {
    loop {
        match dir.observe() {
            Ok(Some(run)) if run.orphaned => thread::sleep(Duration::from_millis(200)),
            Ok(Some(run)) if run.state == RunState::Running => {
                lock::wait_for_end(&dir.lock_path(run.record.number()))
            }
            Ok(Some(run)) => return run.state,
            _ => return RunState::Lost,
        }
    }
}

/// Runs the latest attempt in a run's folder to its end, and then does what this end causes.
pub fn supervise(folder: &Path) -> Result<Exit> {
    let context = supervisor::supervise(folder)?;
    // The run counts as running while this lock is held, which must not depend on a notifier.
    let _ = rustix::fs::flock(std::io::stdin(), rustix::fs::FlockOperation::Unlock);
    let started = start_next_task(&context, &RunDir(folder.into()));
    notifier::after_run(&context).and(started).map(|()| Exit::DONE)
}

/// Waits for these runs, and returns the tasks that have followed them, once those have ended too.
pub(crate) fn wait_for_queue(runs: &[RunDir]) -> Result<Vec<RunDir>> {
    let (mut waited, mut at) = (runs.to_vec(), 0);
    while let Some(dir) = waited.get(at).cloned() {
        at += 1;
        let Some(record) = dir.load()?.filter(|it| it.job == QUEUE) else { continue };
        wait_for_end(&dir);
        // Its supervisor does the same, perhaps a moment later, and only one of the two is admitted.
        start_next_task(&Context::of_run(&record)?, &dir)?;
        let newer = RunDir::all(dir.state())?.into_iter().take_while(|it| it.id() != dir.id());
        let is_task = |dir: &RunDir| dir.load().ok().flatten().is_some_and(|it| it.job == QUEUE);
        let unseen: Vec<_> =
            newer.filter(|it| waited.iter().all(|seen| seen.0 != it.0) && is_task(it)).collect();
        waited.extend(unseen);
    }
    Ok(waited.split_off(runs.len()))
}

/// The queue does not wait for a tick between two tasks, unless a person has just stopped one.
fn start_next_task(context: &Context, ended: &RunDir) -> Result<()> {
    let run = ended.require()?;
    if run.record.job != QUEUE
        || run.state == RunState::Stopped
        || run.record.latest.steps.is_empty()
    {
        return Ok(());
    }
    // The context of the run remembers its fetch and the environment, which are old by now.
    let context = Context::new(context.project.clone());
    let job = context.project.job(QUEUE);
    if job.is_queue() {
        let mut decisions =
            Planner::new(&context, None, |_| Ok(())).plan(&job, Origin::Schedule)?;
        super::scheduled::start_job(&context, &mut decisions);
        super::journal::note_decisions(&context, &decisions, &Snapshot::read(&context)?)?;
    }
    Ok(())
}

/// Starts one of the internal modes of `jsc-start` in a process that outlives this one.
pub(crate) fn detach(mode: &str, folder: &Path) -> Option<std::process::Child> {
    use std::os::unix::process::CommandExt;
    use std::process::{Command, Stdio};
    let mut command = Command::new(sibling("jsc-start").ok()?);
    command.arg(mode).arg(folder).current_dir("/").env_remove("JSC_RUN").process_group(0);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
}

/// Collects such a process when it ends, now or on a thread of its own.
pub(crate) fn collect(mut process: std::process::Child, now: bool) {
    if now {
        let _ = process.wait();
    } else {
        let _ = thread::Builder::new().spawn(move || process.wait());
    }
}
