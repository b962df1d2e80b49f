//! Decides which ends of runs, holds and failed checks are worth a notification.

use crate::results::{describe::describe, entry::Recorded};
use crate::store::runs::number_of;
use crate::store::{EventKind, ObservedRun, SettingsFile, event::Event, journal::JobNotes};
use jsc_base::{Result, Time, text};
use jsc_filters::wire::{CheckOutcome, Decision, Hold, Outcome, ResultKind, RunState};
use std::path::Path;

/// The holds that a person may want to lift.
pub(crate) const TOLD_HOLDS: [Hold; 7] = [
    Hold::BaseFails,
    Hold::NoSandbox,
    Hold::Changed,
    Hold::DamagedState,
    Hold::Budget,
    Hold::UsageLimit,
    Hold::Review,
];
/// A failing check is reported when it has failed this often in a row.
const CHECK_FAILURES: u32 = 3;

/// The events of a run's end. `failures` counts its job's failures in a row, before and after it.
pub(super) fn of_end(
    run: &ObservedRun,
    [failures_before, failures]: [u32; 2],
    now: Time,
) -> Vec<Event> {
    let (record, shown) = (&run.record, describe(run.clone(), None));
    let name = match record.task() {
        Some(task) => task.into(),
        None => format!("{} (run {})", record.acting_for(), number_of(&record.id)),
    };
    let detail =
        |text: &Option<String>| text.as_ref().map(|text| format!(": {text}")).unwrap_or_default();
    let mut events = Vec::new();
    if run.state == RunState::Ok {
        if failures_before > 0 && failures == 0 {
            let failures = text::counted(failures_before, "failure");
            let whose = if record.task().is_some() { " in the queue" } else { "" };
            events
                .push((EventKind::Recovered, format!("{name} succeeded after {failures}{whose}")));
        }
        match shown.result {
            Some(ResultKind::Question) => events
                .push((EventKind::Question, format!("{name} asks{}", detail(&shown.question)))),
            Some(ResultKind::Changes) if record.result.dropped.is_none() => {
                let kind = match &shown.verify {
                    Some(verify) if verify.proved == Some(true) => "a proved result",
                    Some(_) => "a verified result",
                    None => "a result",
                };
                let marks = Some(jsc_filters::wire::runs::Mark::words(&shown.marks))
                    .filter(|it| !it.is_empty());
                let kind = format!(
                    "{kind}{}",
                    marks.map(|it| format!(", marked {it}")).unwrap_or_default()
                );
                let title = detail(&shown.title);
                events.push((EventKind::Result, format!("{name} has {kind}{title}")));
            }
            Some(ResultKind::NoChange) if Recorded::of(run).is_owed => events.push((
                EventKind::Result,
                format!("{name} changed nothing{}", detail(&shown.title)),
            )),
            _ => {}
        }
    } else if failures > failures_before
        && (failures.is_power_of_two() || run.state == RunState::Lost)
    {
        let ended = match run.state {
            RunState::Lost => "was lost",
            RunState::TimedOut => "timed out",
            _ => "failed",
        };
        let streak =
            if failures > 1 { format!(", failure {failures} in a row") } else { String::new() };
        events
            .push((EventKind::Failed, format!("{name} {ended}{streak}{}", detail(&shown.message))));
    }
    let occasion = format!("{}.{}", record.id, record.number());
    let event = |(kind, message): (_, String)| {
        let mut event = Event::new(kind, &occasion, record.acting_for(), &message, now);
        event.run = Some(record.id.clone());
        event
    };
    events.into_iter().map(event).collect()
}

/// The event that a job's decision causes, if any. It counts the check's failures in `notes`.
/// `is_new` says that the outcome differs from the tick before.
pub(super) fn of_decision(
    decision: &Decision,
    is_new: bool,
    notes: &mut JobNotes,
    root: &str,
) -> Option<Event> {
    let (name, was_reported) = (&decision.job, notes.check_failures >= CHECK_FAILURES);
    let has_checked =
        decision.last_check.as_ref().is_some_and(|check| check.outcome != CheckOutcome::Failed);
    if decision.outcome == Outcome::CheckFailed {
        notes.check_failures = (notes.check_failures + 1).min(CHECK_FAILURES);
    } else if has_checked {
        notes.check_failures = 0;
    }
    let (kind, message) =
        match (was_reported, notes.check_failures >= CHECK_FAILURES, decision.code) {
            (false, true, _) => (
                EventKind::Failed,
                format!(
                    "{name}'s check has failed {CHECK_FAILURES} times in a row: {}",
                    decision.message
                ),
            ),
            (true, false, _) => (EventKind::Recovered, format!("{name}'s check works again")),
            (.., Some(code)) if is_new && TOLD_HOLDS.contains(&code) => {
                (EventKind::Held, format!("{name} is held ({code}). {}", decision.message))
            }
            _ => return None,
        };
    notes.events += 1;
    let occasion = format!("{root} {} {}", notes.events, decision.basis);
    Some(Event::new(kind, &occasion, name, &message, decision.checked_at))
}

/// Stores the events that somebody has asked to be told of. It must come before the write that
/// makes their occasion past, so that a crash loses none.
pub(super) fn store(events: Vec<Event>, state: &Path, settings: &SettingsFile) -> Result<()> {
    let mut wanted = events.iter().filter(|it| settings.notifier(&it.job, it.kind).is_some());
    wanted.try_for_each(|event| event.save(state))
}
