//! What a run needs to know of its job's earlier results.

use super::{Need, Reader, Results, entry::Entry, work::Work};
use crate::store::{Context, DropKind, Record, RunDir, runs::number_of};
use jsc_base::{Result, text};
use jsc_filters::wire::Review;
use serde_json::Value;

const OPENING: &str = "These are this job's latest results, as data. Do not repeat a change that is open or merged, or offer again one that was dropped.";
/// The most characters that the description takes.
const LENGTH_MAX: usize = 3000;
/// The room that is kept for saying how many results were left out.
const LAST_LINE_MAX: usize = 60;

fn of_job(context: &Context, record: &Record, reader: Reader) -> Result<Vec<Entry>> {
    let mut entries = Results::read(context, Need::All, reader)?.entries;
    entries.retain(|entry| {
        entry.run.job == record.job && entry.run.id != record.id && entry.review().is_some()
    });
    Ok(entries)
}

/// Describes the results, open ones first and otherwise newest first. It is empty if there are none.
pub(crate) fn describe(context: &Context, record: &Record) -> String {
    let Ok(mut entries) = of_job(context, record, Reader::Acts) else {
        return "What became of this job's earlier results is unknown.".into();
    };
    entries.retain(|entry| !matches!(entry.run.dropped, Some((DropKind::Duplicate { .. }, _))));
    entries.reverse();
    entries.sort_by_key(|entry| !entry.is_open());
    let mut text = String::from(if entries.is_empty() { "" } else { OPENING });
    for (listed, entry) in entries.iter().enumerate() {
        let line = line_for(context, entry);
        if text.chars().count() + line.chars().count() + LAST_LINE_MAX > LENGTH_MAX {
            return format!(
                "{text}\n({} left out.)",
                text::counted(entries.len() - listed, "more result")
            );
        }
        text += &line;
    }
    text
}

/// Every text is quoted as a JSON string, so that none can pass for a line of ours.
fn line_for(context: &Context, entry: &Entry) -> String {
    let quoted = |text: &str, most| Value::from(text::clip(text, most)).to_string();
    let record =
        RunDir::of(&context.project.state, &entry.run.id).and_then(|dir| dir.load().ok()?);
    let mut result = record.map(|record| record.result).unwrap_or_default();
    if result.changes.is_none()
        && let (Ok(Some(repo)), Some(base), Some(work)) =
            (context.repo(), &entry.run.base, entry.work())
    {
        result.changes = Work::new(&repo.git, work, std::slice::from_ref(base))
            .and_then(|work| work.measure(&repo, None, &[]))
            .ok();
    }
    let state = match (&entry.run.dropped, entry.review()) {
        (Some((DropKind::Retry { .. }, _)), _) => "dropped so that it can be tried afresh".into(),
        (_, review) => review.map(|review| review.to_string()).unwrap_or_default(),
    };
    let mut line = format!(
        "\n- Run {} is {state}: {}",
        number_of(&entry.run.id),
        quoted(&result.title().unwrap_or_default(), 100)
    );
    if let Some(key) = &entry.run.key {
        line += &format!("; for {}", quoted(key, 60));
    }
    if let Some(changes) = result.changes.as_ref().filter(|changes| !changes.paths.is_empty()) {
        let files: Vec<_> = changes.paths.iter().take(5).map(|path| quoted(path, 80)).collect();
        line += &format!(
            "; files {}{}",
            files.join(", "),
            if changes.paths.len() > files.len() { " and more" } else { "" }
        );
    }
    if let Some(question) = &result.question {
        line += &format!("; it asked {}", quoted(question, 200));
    }
    if let Some(reason) = result.dropped.and_then(|dropped| dropped.reason) {
        line += &format!("; reason {}", quoted(&reason, 400));
    }
    line
}

/// The first run of the job whose result has this patch, and is open or was refused.
pub(crate) fn with_patch(
    context: &Context,
    record: &Record,
    has_passed: bool,
    patch: impl FnOnce() -> Option<String>,
) -> Option<String> {
    // The end of this run is about to outdate the index, so it is not saved.
    let mut entries = of_job(context, record, Reader::Reports).ok()?;
    // A failure may have had a cause outside its patch.
    entries.retain(|entry| !(has_passed && entry.run.failed));
    entries.retain(|entry| {
        // A run that has taken over from a handoff has its predecessor's branch.
        record.checkout.as_ref().is_none_or(|own| entry.run.branch.as_ref() != Some(&own.branch))
            && entry.review() != Some(Review::Merged)
            && matches!(entry.run.dropped, None | Some((DropKind::Refused, _)))
    });
    let patch = if entries.is_empty() { None } else { patch() }?;
    entries.into_iter().find(|it| it.run.patch.as_ref() == Some(&patch)).map(|it| it.run.id)
}
