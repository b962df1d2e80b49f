//! The table of `jsc-review`: one line for each run, and then what to type next.

use super::grid::{Cell, Grid, Tone};
use super::{Style, runs::label};
use crate::base::{Time, span::roughly, text};
use crate::report::{dollars, line::or_unknown};
use crate::wire::{Run, RunState, StepName, VerifyOutcome};

/// The most runs that a suggested command names.
const NAMED_MAX: usize = 6;

pub(in crate::report) fn render(
    runs: &[Run],
    tool: &str,
    has_projects: bool,
    now: Time,
    style: Style,
) -> String {
    let mut grid = Grid::headed(&["run", "command", "age", "verify", "size", "cost", "title"])
        .clipping(&[1, 6]);
    for run in runs {
        let project =
            run.project.rsplit('/').next().filter(|_| has_projects).map(|name| format!("{name}/"));
        let age = roughly(now.since(run.ended_at.unwrap_or(run.started_at)));
        grid.push(vec![
            Cell::new(label(&run.id, has_projects)),
            Cell::new(project.unwrap_or_default() + &run.command),
            Cell::new(age.split(' ').next().unwrap_or_default().to_owned()),
            verdict(run),
            Cell::new(size(run)),
            Cell::new(or_unknown(run.cost_usd.map(dollars))),
            Cell::new(title(run)),
        ]);
    }

    format!("{}\n{}", grid.render(style), next_commands(runs, tool, has_projects).render(style))
}

fn verdict(run: &Run) -> Cell<'static> {
    let (word, tone) = match run.verify.as_ref().map(|verify| verify.outcome) {
        _ if run.question.is_some() && run.review.is_some() => ("question".into(), Tone::Asking),
        _ if run.has_passed() && !run.marks.is_empty() => ("passed".into(), Tone::Warn),
        _ if run.has_passed() => ("passed".into(), Tone::Good),
        _ if run.state != RunState::Ok => {
            (run.state.to_string(), if run.state.is_failure() { Tone::Bad } else { Tone::Warn })
        }
        Some(outcome) => (
            outcome.to_string(),
            if outcome == VerifyOutcome::Failed { Tone::Bad } else { Tone::Warn },
        ),
        None => ("-".into(), Tone::Plain),
    };
    Cell::new(word).toned(tone)
}

fn size(run: &Run) -> String {
    match &run.changes {
        Some(changes) if changes.commits > 0 => format!("+{} -{}", changes.added, changes.removed),
        Some(changes) if changes.uncommitted > 0 => text::counted(changes.uncommitted, "file"),
        None if run.review.is_some() && run.question.is_none() => "?".into(),
        _ => "-".into(),
    }
}

fn title(run: &Run) -> String {
    let marks = [
        (!run.marks.is_empty(), &*format!("[{}] ", crate::wire::runs::Mark::words(&run.marks))),
        (run.step == Some(StepName::Publish), "[not published] "),
        (
            run.checkout.is_some()
                && run.changes.as_ref().is_none_or(|it| it.uncommitted > 0)
                && run.marks.iter().all(|it| it.mark != crate::wire::runs::MarkKind::Leftovers),
            "[uncommitted] ",
        ),
    ];
    let said = if run.review.is_some() {
        run.question.as_ref().or(run.title.as_ref())
    } else {
        run.message.as_ref()
    };
    let said = text::one_line(said.map_or("", String::as_str));
    let item = run.key.as_ref().filter(|_| run.review.is_none()).map(|key| format!("for {key}: "));
    marks.iter().filter(|(applies, _)| *applies).map(|(_, mark)| *mark).collect::<String>()
        + &item.unwrap_or_default()
        + &text::clip(&said, 160)
}

fn next_commands(runs: &[Run], tool: &str, has_projects: bool) -> Grid<'static> {
    let name = |run: &Run| label(&run.id, has_projects);
    let clean: Vec<_> =
        runs.iter().filter(|run| run.has_passed() && run.marks.is_empty()).map(name).collect();
    let merged = if clean.len() > NAMED_MAX { "--passed".into() } else { clean.join(" ") };
    let is_question = |run: &&Run| run.question.is_some() && run.review.is_some();
    let advise = |verb, run: Option<&Run>| run.map(|run| format!("{tool} {verb} {}", name(run)));
    let commands = [
        advise("show", runs.iter().find(|run| !is_question(run)).or(runs.first())),
        advise("reply", runs.iter().find(is_question)).map(|line| line + " 'YOUR ANSWER'"),
        advise("retry", runs.iter().find(|run| run.review.is_none())),
        (!clean.is_empty()).then(|| format!("{tool} merge {merged}")),
    ];
    let mut grid = Grid::plain();
    for (index, command) in commands.into_iter().flatten().enumerate() {
        grid.push(vec![Cell::label(if index == 0 { "next" } else { "or" }), Cell::new(command)]);
    }
    grid
}
