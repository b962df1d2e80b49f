//! Runs a program whose output is passed on, and keeps the end of that output.

use super::{Host, Tail};
use jsc_base::child::{self, Pipes, Status};
use jsc_base::{Finished, output, text};

use std::process::{Command, Stdio};
use std::time::Duration;

pub(super) fn run(mut command: Command, host: &Host<'_>) -> Finished {
    let mut child = match command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn() {
        Ok(child) => child,
        Err(error) => return Finished::silent(Err(error).into()),
    };
    let (mut pipes, mut tail) = (Pipes::of(&mut child), Tail::default());
    let mut has_reader = true;
    let mut pass_on = |patience| {
        let has_come = pipes.read(patience, |index, bytes| {
            match index {
                0 => has_reader &= output::relay(bytes).is_ok(),
                _ => output::relay_error(bytes),
            }
            tail.append(&text::lossy(bytes));
        });
        (has_come, has_reader)
    };

    let status: Status = loop {
        let (_, has_reader) = pass_on(Duration::from_millis(20));
        if let Some(ended) = child.try_wait().transpose() {
            break ended.into();
        }
        if !has_reader || host.is_interrupted() {
            host.end_all();
        }
    };
    for _ in 0..child::READS_AFTER_EXIT {
        if !pass_on(Duration::ZERO).0 {
            break;
        }
    }
    Finished { status, stdout: tail.text().into_bytes(), stderr: Vec::new() }
}
