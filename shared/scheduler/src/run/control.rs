//! What can end an attempt from outside: its deadline, a request from `jsc-ctl`, or a signal.

use crate::store::{Attempt, Cause, GateRecords, Note, Record, RunDir};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// Why an attempt ends before its steps are done.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Stop {
    pub cause: Cause,
    pub reason: Note,
}

impl Stop {
    pub(super) fn new(cause: Cause, reason: Note) -> Stop {
        Stop { cause, reason }
    }

    /// Has a deadline name the step of the attempt that it cut off.
    pub(super) fn naming_step(mut self, attempt: &Attempt) -> Stop {
        if let Note::Deadline { step, .. } = &mut self.reason {
            *step = attempt.steps.last().filter(|last| !last.done).map(|last| last.kind.name());
        }
        self
    }
}

impl<E: std::error::Error> From<E> for Stop {
    fn from(error: E) -> Stop {
        Stop::new(Cause::Error, Note::text(error))
    }
}

/// There is one of these for an attempt, so all of its steps share one deadline, and a signal that
/// comes between two steps is not missed.
pub(super) struct Control {
    dir: RunDir,
    attempt: usize,
    pub gate: GateRecords,
    signalled: Arc<AtomicBool>,
    max_runtime_seconds: i64,
    /// The time used so far, and when that was counted. It leaves out time waiting at the gate, and time
    /// that the machine slept.
    used: Mutex<(Duration, Instant)>,
}

impl Control {
    pub(super) fn new(dir: &RunDir, record: &Record, gate: GateRecords) -> Control {
        let signalled = Arc::new(AtomicBool::new(false));
        for signal in [SIGTERM, SIGINT, SIGHUP] {
            let _ = signal_hook::flag::register(signal, Arc::clone(&signalled));
        }
        Control {
            dir: dir.clone(),
            attempt: record.number(),
            gate,
            signalled,
            max_runtime_seconds: record.config.max_runtime_seconds,
            used: Mutex::new((Duration::ZERO, Instant::now())),
        }
    }

    /// Waits for something that is another run's doing. That time counts toward no deadline.
    pub(super) fn wait_until(&self, mut is_over: impl FnMut() -> bool) -> Result<(), Stop> {
        loop {
            self.poll()?;
            let is_over = jsc_base::child::until(Duration::from_millis(200), &mut is_over);
            self.used.lock().unwrap_or_else(PoisonError::into_inner).1 = Instant::now();
            if is_over {
                return Ok(());
            }
        }
    }

    /// Returns an error once the attempt has to end. Whatever waits for a process polls this.
    pub(super) fn poll(&self) -> Result<(), Stop> {
        let (used, counted_at) = &mut *self.used.lock().unwrap_or_else(PoisonError::into_inner);
        let elapsed = std::mem::replace(counted_at, Instant::now()).elapsed();
        if !self.gate.is_holding() {
            *used = used.saturating_add(elapsed);
        }
        if let Some(cause) = self.dir.asked_to_end(self.attempt) {
            return Err(Stop::new(cause, cause.as_requested()));
        }
        if self.signalled.load(Ordering::Relaxed) {
            return Err(Stop::new(Cause::Stop, Note::SupervisorSignalled));
        }
        let seconds = self.max_runtime_seconds;
        if *used >= Duration::from_secs(seconds.unsigned_abs()) {
            return Err(Stop::new(Cause::Deadline, Note::Deadline { seconds, step: None }));
        }
        Ok(())
    }
}
