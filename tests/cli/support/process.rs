//! Waiting, always against a deadline.

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process};
use std::io::Write;
use std::process::{Child, Output};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

/// Long enough for a loaded machine. Only a failing test waits it out.
const DEADLINE: Duration = Duration::from_secs(60);

/// Polls until `condition` holds.
#[track_caller]
pub fn wait_until(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < DEADLINE, "waited {DEADLINE:?} in vain until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

/// Feeds a child and collects its output. At the deadline, it kills the process group that the
/// child leads, and the test fails.
pub fn finish(mut child: Child, input: &[u8]) -> Output {
    let (group, stdin) = (Pid::from_child(&child), child.stdin.take());
    let (running, ended) = mpsc::channel::<()>();
    thread::scope(|scope| {
        // A tool may rightly exit before it has read everything.
        scope.spawn(move || stdin.map(|mut stdin| stdin.write_all(input)));
        scope.spawn(move || {
            if ended.recv_timeout(DEADLINE) == Err(RecvTimeoutError::Timeout) {
                let _ = kill_process_group(group, Signal::KILL);
                panic!("the line had not ended after {DEADLINE:?}");
            }
        });
        let output = child.wait_with_output();
        drop(running);
        output.unwrap()
    })
}

/// A zombie is not alive: a container's first process may never collect it.
pub fn is_alive(pid: &str) -> bool {
    let pid = pid.trim().parse().unwrap();
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    !stat.contains(") Z ") && test_kill_process(Pid::from_raw(pid).unwrap()).is_ok()
}
