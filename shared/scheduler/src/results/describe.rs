//! A run as `jsc-runs` prints it.

use super::entry::Entry;
use crate::store::{Changes, Dropped, ObservedRun, Record};
use jsc_filters::wire::runs::{ChangeCounts, VerifyReport};
use jsc_filters::wire::{ResultKind, Run, RunState, VerifyOutcome};
use jsc_git::CommitId;
use std::path::Path;

/// Describes a run. `entry` is its entry in the results, if it has one.
pub(crate) fn describe(run: ObservedRun, entry: Option<&Entry>) -> Run {
    let ObservedRun { mut record, state, orphaned } = run;
    let inspection = entry.and_then(|entry| entry.inspection.as_ref());
    let tip = entry.and_then(|entry| entry.tip.as_ref());
    let marks = super::marks::of(&record, entry);
    let verify = verify_report(&record, tip);
    if let Some(measured) = inspection.and_then(|it| it.changes.as_deref()) {
        let left = record.result.changes.as_ref().map_or(0, |changes| changes.uncommitted);
        record.result.changes = Some(Changes { uncommitted: left, ..measured.clone() });
    }
    let end = if state == RunState::Running { None } else { record.latest.end.clone() };
    let checkout = record.checkout.as_ref().map(|own| own.path.clone());
    let checkout = checkout.filter(|path| state.is_in_flight() && Path::new(path).exists());
    let message = match state {
        RunState::Lost => {
            let notes =
                record.latest.message().map(|notes| format!("; {notes}")).unwrap_or_default();
            Some(format!("the supervisor died before it recorded a result{notes}"))
        }
        _ if orphaned => {
            Some("the supervisor has died, and the next tick will end the agent".into())
        }
        _ => end.as_ref().and_then(|_| record.latest.message()),
    };
    let dropped = record.result.dropped.as_ref().map(Dropped::to_string);
    let message = message.into_iter().chain(dropped).reduce(|all, next| all + "; " + &next);
    let has_ended = !state.is_in_flight();
    let result = &record.result;
    let changes = result.changes.as_ref().filter(|_| has_ended);
    let kind = match (&result.question, changes) {
        (Some(_), _) if has_ended => Some(ResultKind::Question),
        (_, Some(changes)) if changes.is_empty() => Some(ResultKind::NoChange),
        (_, changes) => changes.map(|_| ResultKind::Changes),
    };
    Run {
        step: record.latest.steps.last().filter(|_| state != RunState::Ok).map(|it| it.kind.name()),
        result: kind,
        answer: result.answer.clone(),
        question: result.question.clone().filter(|_| has_ended),
        title: result.title(),
        changes: changes.map(counts),
        verify,
        marks,
        review: entry.and_then(Entry::review),
        conflicts: inspection.and_then(|it| it.conflicts),
        pr: result.pr_url().map(String::from),
        conversation: record.conversation.clone(),
        state,
        started_at: record.started_at(),
        ended_at: end.as_ref().map(|end| end.at),
        exit: end.as_ref().and_then(|end| end.exit),
        // Rounding to a millionth removes the noise of floating-point sums.
        cost_usd: record.cost_usd().map(|usd| (usd * 1e6).round() / 1e6),
        denied: end.map(|end| end.denied).unwrap_or_default(),
        message,
        checkout,
        attempts: record.number() + 1,
        id: record.id,
        job: record.job,
        host: record.host,
        agent: record.config.agent,
        model: record.config.model,
        key: record.key,
        branch: record.checkout.map(|own| own.public_branch().into()),
        project: record.root,
    }
}

pub(crate) fn counts(changes: &Changes) -> ChangeCounts {
    let Changes { commits, files, added, removed, uncommitted, .. } = *changes;
    ChangeCounts {
        base: changes.base.to_string(),
        head: changes.head.to_string(),
        commits,
        files,
        added,
        removed,
        uncommitted,
    }
}

fn verify_report(record: &Record, tip: Option<&CommitId>) -> Option<VerifyReport> {
    let verify = record.result.verify.as_ref()?;
    let head = tip.or(record.result.changes.as_ref().map(|changes| &changes.head));
    let has_moved = head.is_some() && head != verify.commit.as_ref() && record.latest.end.is_some();
    let outcome = |passed| if passed { VerifyOutcome::Passed } else { VerifyOutcome::Failed };
    Some(VerifyReport {
        outcome: if verify.failure.is_none() && has_moved {
            VerifyOutcome::Outdated
        } else {
            outcome(verify.failure.is_none())
        },
        line: record.config.verify.clone()?,
        rounds: verify.rounds,
        exit: verify.exit(),
        old_tests: verify.passes_old_tests.map(outcome),
        proved: verify.proved.filter(|_| !has_moved),
    })
}
