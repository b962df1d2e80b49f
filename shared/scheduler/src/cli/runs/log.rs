//! `jsc-runs --log` prints a run's log, with control characters escaped.

use crate::cli::scope::Scope;
use jsc_base::output::{self, say};
use jsc_base::{Error, Exit, Result, escape, text};
use jsc_filters::wire::RunState;
use std::io::{ErrorKind, Read};
use std::{fs::File, time::Duration};

/// Prints a run's log. With `follow`, it keeps printing until the run ends.
pub fn log(scope: &Scope, id: &str, follow: bool) -> Result<Exit> {
    let dir = scope.find_run(id)?;
    let (path, mut log) = (dir.log(), None);
    loop {
        // The state is read before the log, so that the lines written just before the end are
        // shown.
        let run = dir.observe().ok().flatten();
        let running = run.as_ref().is_some_and(|run| run.state == RunState::Running);
        match log.take().map_or_else(|| File::open(&path), Ok) {
            Ok(file) => {
                let mut bytes = Vec::new();
                log.insert(file)
                    .read_to_end(&mut bytes)
                    .map_err(|error| Error::reading(&path, &error))?;
                output::write(escape::block(&text::lossy(&bytes)).as_bytes())?;
            }
            Err(error) if error.kind() != ErrorKind::NotFound => {
                return Err(Error::reading(&path, &error));
            }
            Err(_) if running => {}
            Err(_) => match run
                .filter(|run| run.record.latest.steps.is_empty())
                .and_then(|run| run.record.latest.message())
            {
                Some(why) => say(format_args!("[it did not start: {why}]"))?,
                None => {
                    let why = format!("{} has no log: old ones are pruned", dir.name());
                    return Err(Error::input(why));
                }
            },
        }
        if !(follow && running) {
            return Ok(Exit::DONE);
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}
