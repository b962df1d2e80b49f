//! Keeps the journal: what changed from one tick to the next.

use super::{events, reconcile};
use crate::plan::Snapshot;
use crate::store::journal::{self, Change, Event};
use crate::store::{Context, Journal, SettingsFile, TickNotes, event};
use jsc_base::{Result, show, text};
use jsc_filters::sources::Cron;
use jsc_filters::wire::{Decision, Hold, Outcome, queue::task_id};

pub(crate) fn note_tick(context: &Context, snapshot: &Snapshot) -> Result<()> {
    let (state, now) = (&context.project.state, snapshot.now);
    let gap = || journal::last_tick(state).filter(|last| now.since(*last) > journal::GAP);
    if gap().is_none() {
        return journal::note_tick(state, now);
    }
    let locked = context.project.lock()?;
    if let Some(last_tick) = gap() {
        Journal::of_gaps(state).add(now, Event::Gap { last_tick }, &locked)?;
    }
    journal::note_tick(state, now)
}

/// Stores the checks' results, and adds the outcomes that changed to the journal. It takes no lock
/// if nothing changed.
pub(crate) fn note_decisions(
    context: &Context,
    decisions: &[Decision],
    snapshot: &Snapshot,
) -> Result<()> {
    crate::share::remember(context)?;
    use_up_cron_times(context, decisions)?;
    let (seen, settings) = (&snapshot.seen, &snapshot.settings);
    let state = &context.project.state;
    let mut foreseen = seen.clone();
    let root = show(&context.project.root);
    if news(&mut foreseen, decisions, settings, &root).0.is_empty() && foreseen == *seen {
        return Ok(());
    }
    let locked = context.project.lock()?;
    // A damaged file is reported with every plan, and is not overwritten.
    let Ok(mut seen) = TickNotes::load(state) else { return Ok(()) };
    let (news, events) = news(&mut seen, decisions, settings, &root);
    events::store(events, state, settings)?;
    for decision in news {
        let unnamed = decision.run.as_ref().filter(|run| !decision.message.contains(*run));
        let run = match task_id(&decision.job, decision.key.as_deref()) {
            Some(task) => Some(format!(" ({task})")),
            None => unnamed.map(|run| format!(" (run {run})")),
        };
        let message = decision.message.clone() + &run.unwrap_or_default();
        let event = Event::Decided { outcome: decision.outcome, code: decision.code, message };
        Journal::of(state, &decision.job).add(decision.checked_at, event, &locked)?;
    }
    seen.save(state, &locked)
}

/// Records the cron times at which a check found nothing to start, so that work which turns up
/// later waits for the next one. Items that have all had their run count as nothing.
fn use_up_cron_times(context: &Context, decisions: &[Decision]) -> Result<()> {
    let is_idle = |decision: &Decision| {
        matches!(decision.outcome, Outcome::NoWork | Outcome::Skipped)
            && !decision.waits
            && !decision.forced
    };
    let has_cron = |decision: &&Decision| {
        decision.recurrence.as_ref().is_some_and(|recurrence| recurrence.parse::<Cron>().is_ok())
    };
    let jobs = decisions.chunk_by(|a, b| a.job == b.job);
    let idle = jobs.filter(|all| all.iter().all(is_idle));
    let idle: Vec<_> = idle.filter_map(<[_]>::first).filter(has_cron).collect();
    if idle.is_empty() {
        return Ok(());
    }
    let locked = context.project.lock()?;
    let mut snapshot = reconcile::close_ended_runs(context, &locked)?;
    if snapshot.ledger_damage.is_some() {
        return Ok(());
    }
    for decision in idle {
        let history = snapshot.live.ledger.history(&decision.job);
        history.retry_since = None;
        history.idle_at = history.idle_at.max(Some(decision.checked_at.min(snapshot.now)));
    }
    snapshot.live.save(&locked)
}

/// Brings `seen` up to date, and returns the decisions that are worth a line in the journal, and
/// the events that they cause.
fn news<'a>(
    seen: &mut TickNotes,
    decisions: &'a [Decision],
    settings: &SettingsFile,
    root: &str,
) -> (Vec<&'a Decision>, Vec<event::Event>) {
    let (mut news, mut events) = (Vec::new(), Vec::new());
    for group in decisions.chunk_by(|a, b| a.job == b.job) {
        // These outcomes only mean that another process was deciding at the same moment.
        let telling = || {
            group.iter().filter(|decision| {
                !matches!(decision.outcome, Outcome::Unchecked | Outcome::StalePlan)
            })
        };
        let is_event = |decision: &&Decision| {
            decision.outcome.is_launched() || decision.outcome == Outcome::StartFailed
        };
        let Some(last) = telling().next_back() else { continue };
        let notes = seen.jobs.entry(last.job.clone()).or_default();
        let changed =
            notes.journalled.replace((last.outcome, last.code)) != Some((last.outcome, last.code));
        news.extend(
            telling().filter(is_event).chain(Some(last).filter(|last| changed && !is_event(last))),
        );
        if last.on != Some(false) {
            events.extend(events::of_decision(last, changed, notes, root));
        }
        if last.code == Some(Hold::Changed)
            && let Some(pin) = settings.pin(&last.job)
        {
            notes.changed = Some(Change { pin: pin.id.clone(), message: last.message.clone() });
        }
        if last.last_check.as_ref().is_some_and(|check| check.at == last.checked_at) {
            let blocked = group.iter().filter(|it| it.code == Some(Hold::Blocked));
            let sentence = |it: &Decision| {
                format!(
                    "{} is blocked: {}",
                    text::clip(it.key.as_deref().unwrap_or_default(), 60),
                    it.message
                )
            };
            notes.blocked = text::first_few(blocked.map(sentence).collect(), 5);
        }
        if last.last_check.is_some() {
            notes.last_check.clone_from(&last.last_check);
        }
    }
    (news, events)
}
