//! The table of `jsc-review`: one line for each run, and then what to type next.

use super::grid::{Cell, Grid, Tone};
use super::{Style, runs::label};
use crate::report::{dollars, line::or_unknown};

use crate::wire::{Mark, MarkKind, ResultKind, Run, RunState, StepName, VerifyOutcome};
use jsc_base::{Time, span::roughly, text};

/// The most runs that a suggested command names.
const NAMED_MAX: usize = 6;

pub(in crate::report) fn render(
    runs: &[Run],
    tool: &dyn Fn(&str) -> String,
    has_projects: bool,
    now: Time,
    style: Style,
) -> String {
    let mut grid =
        Grid::headed(&["project", "run", "job", "age", "verify", "size", "cost", "title"])
            .clipping(&[2, 7]);
    for run in runs {
        let age = roughly(now.since(run.ended_at.unwrap_or(run.started_at)));
        let (verdict, tone) = verdict(run);
        grid.push(vec![
            Cell::new(run.project.rsplit('/').next().filter(|_| has_projects).unwrap_or_default()),
            Cell::new(name(run)),
            Cell::new(&run.job),
            Cell::new(age.split(' ').next().unwrap_or_default().to_owned()),
            Cell::new(verdict).toned(tone),
            Cell::new(size(run)),
            Cell::new(or_unknown(run.cost_usd.map(dollars))),
            Cell::new(title(run)),
        ]);
    }
    // A verdict stays even if it is the same in every row, since it may be `failed`.
    let grid = grid.without_uniform(&[2, 3, 5, 6], &[0, 4, 5, 6]);
    format!("{}\n{}", grid.render(style), next_commands(runs, tool).render(style))
}

/// What a person types to name the run in its own project.
pub(super) fn name(run: &Run) -> String {
    run.task().map_or_else(|| label(&run.id, false), String::from)
}

fn came_to_nothing(run: &Run) -> bool {
    run.state == RunState::Ok && run.review.is_none() && run.result == Some(ResultKind::NoChange)
}

pub(super) fn verdict(run: &Run) -> (String, Tone) {
    match run.verify.as_ref().map(|verify| verify.outcome) {
        _ if run.is_question() => ("question".into(), Tone::Asking),
        _ if came_to_nothing(run) => ("nothing".into(), Tone::Warn),
        _ if run.has_passed() => {
            let word = if run.is_proved() { "proved" } else { "passed" };
            (word.into(), if run.marks.is_empty() { Tone::Good } else { Tone::Warn })
        }
        _ if run.state != RunState::Ok => {
            (run.state.to_string(), if run.state.is_failure() { Tone::Bad } else { Tone::Warn })
        }
        Some(outcome) => (
            outcome.to_string(),
            if outcome == VerifyOutcome::Failed { Tone::Bad } else { Tone::Warn },
        ),
        None => ("-".into(), Tone::Plain),
    }
}

pub(super) fn size(run: &Run) -> String {
    match &run.changes {
        Some(changes) if changes.commits > 0 => format!("+{} -{}", changes.added, changes.removed),
        Some(changes) if changes.uncommitted > 0 => text::counted(changes.uncommitted, "file"),
        None if run.review.is_some() && run.question.is_none() => "?".into(),
        _ => "-".into(),
    }
}

fn title(run: &Run) -> String {
    let has_loose_files = run.review.is_some()
        && run.changes.as_ref().is_some_and(|changes| changes.uncommitted > 0)
        && run.marks.iter().all(|it| it.mark != MarkKind::Leftovers);
    let labels = [
        (!run.marks.is_empty(), &*format!("[{}] ", Mark::words(&run.marks))),
        (run.step == Some(StepName::Publish), "[not published] "),
        (has_loose_files, "[uncommitted] "),
    ];
    let reason = run.marks.iter().find_map(|mark| mark.reason.as_ref());
    let has_failed_reply = run.question.is_some() && run.state.is_failure();
    let said = if has_failed_reply || (run.review.is_none() && run.state != RunState::Ok) {
        run.message.as_ref()
    } else {
        run.question.as_ref().or(reason).or(run.title.as_ref())
    };
    let said = text::one_line(said.map_or("", String::as_str));
    let item = run
        .key
        .as_ref()
        .filter(|_| run.task().is_none())
        .map(|key| format!("for {}: ", text::clip(key, 40)));
    labels.iter().filter(|(applies, _)| *applies).map(|(_, label)| *label).collect::<String>()
        + &item.unwrap_or_default()
        + &text::clip(&said, 160)
}

fn next_commands(runs: &[Run], tool: &dyn Fn(&str) -> String) -> Grid<'static> {
    let is_question = |run: &&Run| run.is_question();
    let is_stale =
        |run: &&Run| !is_question(run) && run.marks.iter().any(|it| it.mark >= MarkKind::Conflicts);
    let advise = |verb, run: Option<&Run>| {
        run.map(|run| format!("{} {verb} {}", tool(&run.project), name(run)))
    };
    let mut commands = vec![
        advise("show", runs.iter().find(|run| !is_question(run)).or(runs.first())),
        advise("reply", runs.iter().find(is_question)).map(|line| line + " 'YOUR ANSWER'"),
        advise(
            "retry",
            runs.iter().find(|run| run.review.is_none() && run.state != RunState::Limited),
        ),
        advise("update", runs.iter().find(is_stale)),
    ];
    let mut clean = indexmap::IndexMap::<_, Vec<_>>::new();
    runs.iter()
        .filter(|run| run.has_passed() && run.marks.is_empty())
        .for_each(|run| clean.entry(&run.project).or_default().push(name(run)));
    for (project, names) in clean {
        commands.push(Some(format!(
            "{} merge {}",
            tool(project),
            if names.len() > NAMED_MAX { "--passed".into() } else { names.join(" ") }
        )));
    }
    commands.push((runs.len() > 1).then(|| format!("{} -i", tool(""))));
    let mut grid = Grid::plain();
    for (index, command) in commands.into_iter().flatten().enumerate() {
        grid.push(vec![Cell::label(if index == 0 { "next" } else { "or" }), Cell::new(command)]);
    }
    grid
}
