//! The sections about schedules and decisions.

use super::assistant::{freshness, last_beat};
use super::grid::{Cell, Grid, Tone};
use super::{Lang, failure_marker};
use crate::report::documents::Documents;
use crate::report::record::{Field, LooseRecord};
use jsc_base::{Time, span::roughly};
use std::borrow::Cow;

pub(super) fn prefixed<'a>(prefix: &str, text: Option<Cow<'_, str>>) -> Option<Cow<'a, str>> {
    text.map(|text| format!("{prefix}{text}").into())
}

/// Builds the section for the tick's heartbeat and the pause. If no tick has ever run, it says so
/// only when a job is on or when the report has no other section (`alone`).
pub(super) fn clock<'a>(documents: &Documents<'a>, alone: bool) -> Grid<'a> {
    let mut matters = alone;
    documents.get("decisions").each(|decision| matters |= decision.on.is("true"));
    let mut grid = Grid::plain();
    for heartbeat in documents.get("scheduler").fields().filter_map(Field::record) {
        if heartbeat.has_no_directory() && !matters {
            continue;
        }
        grid.push(vec![Cell::label("scheduler"), freshness(&heartbeat, Lang::En)]);
        let never = heartbeat
            .has_no_directory()
            .then_some("no tick has run: one comes within a minute of `jsc-tick --install`".into());
        grid.note([
            prefixed("last tick ", last_beat(&heartbeat).map(Into::into)),
            never.or_else(|| heartbeat.problem_message()),
        ]);
    }
    for pause in documents.get("pause").fields().filter_map(Field::record).take(1) {
        let since = prefixed("since ", pause.since.local()).unwrap_or("since ?".into());
        grid.push(vec![Cell::label("paused"), Cell::new(since).toned(Tone::Warn)]);
        grid.note([
            prefixed("until ", pause.until.local()).or(Some("until `jsc-ctl resume`".into()))
        ]);
    }
    grid
}

pub(super) fn jobs<'a>(documents: &Documents<'a>) -> Grid<'a> {
    let mut grid = Grid::headed(&["job", "schedule", "cap", "agent"])
        .with_note_heading("waits for")
        .clipping_notes();
    documents.get("commands").each(|job| {
        let zone = prefixed(" ", job.timezone.text()).unwrap_or_default();
        let trigger = if job.each.is("true") { "each item" } else { "on work" };
        let recurrence = prefixed("every ", job.every.text())
            .or_else(|| job.cron.text().map(|cron| cron + zone))
            .or_else(|| job.when.text().map(|_| trigger.into()));
        let waits_for = job.waits_for.text().or_else(|| prefixed("$ ", job.when.text()));
        grid.push(vec![
            Cell::new(job.label()),
            recurrence.into(),
            job.cap.into(),
            job.home_agent.into(),
        ]);
        grid.note([waits_for.or(Some("-".into()))]);
    });
    grid
}

pub(super) fn decisions<'a>(documents: &Documents<'a>, lang: Lang) -> Grid<'a> {
    let mut grid =
        Grid::headed(&["job", "switch", "schedule", "last", "now"]).clipping(&[0]).clipping_notes();
    documents.get("decisions").each(|decision| {
        let switch = match decision.on.text().as_deref() {
            Some("true") => "on",
            Some("false") => "off",
            _ => "?",
        };
        grid.push(vec![
            Cell::new(decision.label()),
            Cell::new(switch),
            decision.pace.into(),
            Cell::state(decision.last_result),
            Cell::state(decision.outcome),
            failure_marker(decision, lang),
        ]);
        let message = decision.message.text();
        let not_in_message = |text: &Cow<'_, str>| {
            !message.as_ref().is_some_and(|message| message.contains(&**text))
        };
        let failed =
            if decision.outcome.is("check-failed") { None } else { decision.failed_check() };
        grid.note([
            decision.item(),
            decision
                .code
                .text()
                .map(|code| code + prefixed(": ", message.clone()).unwrap_or_default())
                .or(message.clone()),
            prefixed("next ", decision.next.local().filter(not_in_message)),
            prefixed("run ", decision.run.text().filter(not_in_message))
                .filter(|_| decision.task().is_none()),
            prefixed("waits for: ", decision.waits_for.text())
                .filter(|_| decision.task().is_none()),
            failed.as_ref().map(check_failure),
        ]);
    });
    grid
}

fn check_failure<'a>(check: &LooseRecord<'_>) -> Cow<'a, str> {
    let times = check.at.time().zip(Time::now().ok());
    let age = times.map(|(at, now)| format!(" {} ago", roughly(now.since(at))));
    format!("check-failed{}: {}", age.unwrap_or_default(), check.message_text()).into()
}

/// Builds the section of upcoming start times, soonest first.
pub(super) fn ahead<'a>(documents: &Documents<'a>) -> Grid<'a> {
    let mut starts = Vec::new();
    documents.get("decisions").each(|decision| {
        starts.extend(decision.ahead.items().into_iter().map(|at| (at, decision.label())));
    });
    starts.sort_by_cached_key(|(at, _)| at.time());
    let mut grid = Grid::headed(&["coming", "job"]);
    for (at, job) in starts {
        grid.push(vec![at.local().into(), Cell::new(job)]);
    }
    grid
}

pub(super) fn unreadable<'a>(documents: &Documents<'a>) -> Grid<'a> {
    let mut grid = Grid::headed(&["unreadable", "code"]);
    documents.get("unreadable").each(|skill| {
        grid.push(vec![Cell::new(skill.label()).toned(Tone::Bad), skill.code.into()]);
        let line = prefixed(":", skill.line.text()).unwrap_or_default();
        let place = skill.file.text().map(|file| format!("{file}{line}: ")).unwrap_or_default();
        grid.note([Some((place + &skill.message_text()).into())]);
    });
    grid
}
