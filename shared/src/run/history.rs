//! The past, for a person: a run's log, and why a command did or did not start.

use super::tick::Scope;
use crate::base::escape;
use crate::base::exit::{Error, Exit, Result};
use crate::base::output::{self, say};
use crate::base::span::roughly;
use crate::base::text;
use crate::plan::check::Check;
use crate::plan::decide::{Leeway, decide};
use crate::plan::planner::{Planner, named};
use crate::plan::query::read_schedule;
use crate::store::journal::{self, Event, Journal};
use crate::store::project::Project;
use crate::wire::plan::{Hold, Outcome};
use crate::wire::runs::RunState;
use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::Path;
use std::time::Duration;

/// Prints a run's log; with `follow`, until the run ends.
pub fn log(scope: &Scope, id: &str, follow: bool) -> Result<Exit> {
    let dir = scope.find_run(id)?;
    let (path, mut log) = (dir.log(), None);
    loop {
        // Asked before reading, so that nothing written in between is missed.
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
                .filter(|run| run.record.latest.process.is_none())
                .and_then(|run| run.record.latest.end?.message)
            {
                Some(why) => say(format_args!("[it did not start: {why}]"))?,
                None => {
                    return Err(Error::input(format!(
                        "run {} has no log: old ones are pruned",
                        dir.id()
                    )));
                }
            },
        }
        if !(follow && running) {
            return Ok(Exit::DONE);
        }
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn verdict(outcome: Outcome, code: Option<Hold>) -> String {
    code.map_or_else(|| outcome.to_string(), |code| format!("{outcome} ({code})"))
}

/// Prints a command's journal with the gaps between ticks, oldest first, and how it stands now.
pub fn why(project: Option<&Path>, name: &str) -> Result<Exit> {
    let planner = Planner::new(Project::find(project)?, None);
    let (state, snapshot) = (&planner.project.state, planner.snapshot()?);
    let schedule = read_schedule(&planner.project.root);
    let command = named(&schedule, name);
    let own = Journal::of(state, command.as_ref().map_or(name, |command| &command.name)).read();
    if let (Err(error), []) = (&command, &own[..]) {
        return Err(error.clone());
    }
    let entries = Journal::of_gaps(state).read().into_iter().chain(own);
    let mut entries: Vec<_> =
        entries.filter_map(|entry| entry.map_err(output::warn).ok()).collect();
    entries.sort_by_key(|entry| entry.at);
    for entry in entries {
        let said = match entry.event {
            Event::Decided { outcome, code, message } => {
                format!("{}: {message}", verdict(outcome, code))
            }
            Event::Gap { last_tick } => format!(
                "gap: no tick for {}, since {}",
                roughly(entry.at.since(last_tick)),
                last_tick.local()
            ),
        };
        say(format_args!("{}  {said}", entry.at.local()))?;
    }
    let now = |said: String| say(format_args!("now  {said}"));
    match journal::last_tick(state) {
        None => now(super::crontab::missing_clock()
            .unwrap_or("no tick has looked at this project yet")
            .into())?,
        Some(last) if snapshot.now.since(last) > journal::GAP => now(format!(
            "gap: no tick for {}, since {}",
            roughly(snapshot.now.since(last)),
            last.local()
        ))?,
        Some(_) => {}
    }
    let decisions = match command {
        Ok(command) => decide(command, &snapshot, &Check::SKIPPED, Leeway::default()),
        Err(error) => return now(error.message).map(|()| Exit::DONE),
    };
    for decision in decisions {
        let next = decision.next.map(|next| format!("; next {}", next.local())).unwrap_or_default();
        let check = decision
            .last_check
            .map(|check| format!("; at {} {}", check.at.local(), check.message))
            .unwrap_or_default();
        now(format!(
            "{}: {}{next}{check}",
            verdict(decision.outcome, decision.code),
            decision.message
        ))?;
    }
    Ok(Exit::DONE)
}
