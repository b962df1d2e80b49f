//! `jsc-runs --why`: why a job did or did not start.

use crate::plan::{Snapshot, decide::preview, preview_strangers};
use crate::results::Reader;
use crate::store::journal::{self, Event};
use crate::store::{Context, Journal};
use crate::timer::crontab::missing_clock;
use jsc_base::output::{self, say};
use jsc_base::{Exit, Result, Time, span::roughly};
use jsc_filters::sources::schedule::named;
use jsc_filters::wire::{Hold, Outcome};
use std::path::Path;

fn gap(last_tick: Time, next: Time) -> String {
    format!("gap: no tick for {}, since {}", roughly(next.since(last_tick)), last_tick.local())
}

fn verdict(outcome: Outcome, code: Option<Hold>) -> String {
    code.map_or_else(|| outcome.to_string(), |code| format!("{outcome} ({code})"))
}

/// Prints a job's journal with the gaps between ticks, oldest first, and how it stands now.
pub fn why(project: Option<&Path>, name: &str) -> Result<Exit> {
    let context = Context::find(project)?;
    let (state, mut snapshot) =
        (&context.project.state, Snapshot::read(&context)?.complete(&context, Reader::Reports)?);
    let schedule = context.project.schedule();
    let job = named(&schedule, name);
    let own = Journal::of(state, job.as_ref().map_or(name, |job| &job.name)).read();
    if let (Err(error), []) = (&job, &own[..]) {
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
            Event::Failed { failure } => failure,
            Event::Gap { last_tick } => gap(last_tick, entry.at),
        };
        say(format_args!("{}  {said}", entry.at.local()))?;
    }
    let now = |said: String| say(format_args!("now  {said}"));
    match journal::last_tick(state) {
        None => now(missing_clock().unwrap_or("no tick has looked at this project yet").into())?,
        Some(last) if snapshot.now.since(last) > journal::GAP => now(gap(last, snapshot.now))?,
        Some(_) => {}
    }
    let decision = match job {
        Ok(job) => {
            preview_strangers(&context, [job], &mut snapshot)?;
            preview(job, &snapshot)
        }
        Err(error) => return now(error.message).map(|()| Exit::DONE),
    };
    let next = decision.next.map(Time::local).filter(|next| !decision.message.contains(next));
    let next = next.map(|next| format!("; next {next}")).unwrap_or_default();
    let check = decision.last_check.map(|it| format!("; at {} {}", it.at.local(), it.message));
    let check = check.unwrap_or_default();
    now(format!("{}: {}{next}{check}", verdict(decision.outcome, decision.code), decision.message))
        .map(|()| Exit::DONE)
}
