//! From a recorded attempt to a supervisor that has taken it over.

use crate::agent;
use crate::base::clock::Time;
use crate::base::exit::cause;
use crate::base::lock::{self, Lock};
use crate::base::places::sibling;
use crate::plan::planner::Planner;
use crate::run::worktree;
use crate::store::record::{Cause, End, Record};
use crate::store::runs::RunDir;
use crate::wire::runs::RunState;
use std::io::Read;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

/// An attempt that is on disk, with its lock held, and nothing spawned yet.
pub(crate) struct RecordedAttempt {
    pub dir: RunDir,
    pub record: Record,
    pub lock: Lock,
}

impl RecordedAttempt {
    /// Whatever keeps it from starting is recorded as its end, and returned.
    pub(crate) fn launch(mut self, planner: &Planner) -> Result<RunDir, String> {
        match self.hand_over(planner) {
            Ok(()) => Ok(self.dir),
            Err(why) => {
                self.abandon(&why);
                worktree::release(planner, &self.dir, &mut self.record);
                Err(why)
            }
        }
    }

    pub(crate) fn abandon(&mut self, why: &str) {
        let now = Time::now().unwrap_or(self.record.latest.started_at);
        self.record.latest.end = Some(End::new(now, Cause::Error, Some(why.into())));
        // Without an end it counts as lost before it began, which comes to the same.
        let _ = self.dir.finish(&self.record);
    }

    fn hand_over(&mut self, planner: &Planner) -> Result<(), String> {
        agent::program(&self.record.config, planner.env().map_err(|error| error.message)?)?;
        if let Some(repo) = planner.repo().map_err(|error| error.message)? {
            worktree::prepare(&repo, &self.dir, &mut self.record)?;
        }
        let program = sibling("jsc-start").map_err(|error| error.message)?;
        let spawned = self.lock.0.try_clone().and_then(|lock| {
            let mut supervisor = Command::new(&program);
            // Without the mark of a run that called us, or it would be ended along with that run.
            supervisor.arg("--supervise").arg(&self.dir.0).current_dir("/").env_remove("JSC_RUN");
            supervisor.env("JSC_HOME", self.dir.state().ancestors().nth(2).unwrap_or(&self.dir.0));
            supervisor.stdin(lock).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()
        });
        let mut supervisor = spawned
            .map_err(|error| format!("cannot start {}: {}", program.display(), cause(&error)))?;
        // Until it has a session of its own, a hang-up of ours would take it along. It says when.
        let _ = supervisor.stdout.take().map(|mut detached| detached.read(&mut [0]));
        // A tick that stays must not gather zombies.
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
