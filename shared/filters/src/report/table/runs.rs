//! The section about runs.

use super::grid::{Cell, Grid, Tone};
use super::{Style, scheduler::prefixed};
use crate::report::record::{Field, LooseRecord};
use crate::report::{documents::Documents, dollars};
use jsc_base::{Time, span::roughly, text};
use std::collections::HashSet;

/// On a terminal a run goes by its number and its age, which leaves room for what it did.
pub(super) fn section<'a>(documents: &Documents<'a>, style: Style) -> Grid<'a> {
    let (mut projects, mut has_results) = (HashSet::new(), false);
    documents.get("runs").each(|run| {
        projects.insert(run.project.text());
        has_results |= result_of(run).text().is_some();
    });
    let now = style.width.and_then(|_| Time::now().ok());
    let columns = ["run", "job", "state", "started", "took", "result"];
    let mut grid =
        Grid::headed(&columns[..if has_results { 6 } else { 5 }]).clipping(&[1]).clipping_notes();
    let mut named_tasks = HashSet::new();
    documents.get("runs").each(|run| {
        // A task's id stands for its newest run, and only within one project.
        let task =
            run.task().filter(|task| projects.len() == 1 && named_tasks.insert(task.clone()));
        let started = run.started_at.time();
        let took =
            run.ended_at.time().zip(started).map(|(end, start)| roughly(end.since(start)).into());
        let short_id =
            run.id.text().filter(|_| now.is_some()).map(|id| label(&id, projects.len() > 1).into());
        let times = now.zip(started).filter(|(now, start)| now >= start);
        let age = times.map(|(now, start)| format!("{} ago", roughly(now.since(start))).into());
        let mut cells = vec![
            task.clone().or(short_id).or(run.id.text()).into(),
            run.command.into(),
            Cell::state(run.state),
            age.or(run.started_at.local()).into(),
            Cell::from(took),
        ];
        cells.extend(has_results.then(|| result_cell(run)));
        grid.push(cells);
        let denied: Vec<_> = run.denied.items().into_iter().filter_map(Field::text).collect();
        let said = run.question.text().or(run.title.text()).filter(|_| run.state.is("ok"));
        grid.note([
            run.item().filter(|_| task.is_none()),
            prefixed("at ", run.step.text().filter(|step| step != "agent")),
            run.cost_usd.number().map(|cost| dollars(cost).into()),
            said.map(|said| {
                text::clip(said.lines().next().unwrap_or_default(), 100).into_owned().into()
            }),
            run.message.text(),
            prefixed("denied: ", (!denied.is_empty()).then(|| denied.join(", ").into())),
        ]);
    });
    grid
}

fn result_cell<'a>(run: &LooseRecord<'a>) -> Cell<'a> {
    let result = result_of(run);
    let is_proved = run.verify.record().is_some_and(|verify| verify.proved.is("true"));
    if is_proved && result.is("passed") {
        return Cell::new("proved").toned(Tone::Good);
    }
    Cell::state(result)
}

/// The one word that says most about what came of a run.
fn result_of<'a>(run: &LooseRecord<'a>) -> Field<'a> {
    if run.review.is("merged") || run.review.is("dropped") {
        return run.review;
    }
    match run.verify.record() {
        Some(verify) if run.result.is("changes") => verify.outcome,
        _ => run.result,
    }
}

/// A run's number, with enough of its id to tell it from other projects' runs if there may be any.
pub fn label(id: &str, has_projects: bool) -> String {
    match id.split_once('-') {
        Some((number, rest)) if text::digits::<u64>(number).is_some() => {
            if has_projects {
                format!("{number}-{}", rest.chars().take(4).collect::<String>())
            } else {
                number.into()
            }
        }
        _ => id.into(),
    }
}
