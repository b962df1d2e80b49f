//! The table of `jsc-queue`.

use super::Style;
use super::grid::{Cell, Grid, Tone};
use crate::wire::{Item, TaskState, queue::TaskSettings};

pub(in crate::report) fn render(tasks: &[Item], style: Style) -> String {
    let has_settings = tasks.iter().any(|task| task.settings != TaskSettings::default());
    let columns = ["id", "state", "task", "settings"];
    let shown = if has_settings { &columns[..] } else { &columns[..3] };
    let mut grid = Grid::headed(shown).clipping(&[2]).with_note_heading("why");
    for task in tasks {
        let project = task
            .project
            .as_ref()
            .and_then(|it| it.rsplit('/').next())
            .map(|name| format!("{name}/"));
        let tone = match task.state {
            TaskState::Blocked => Tone::Warn,
            TaskState::Running => Tone::Good,
            TaskState::Review => Tone::Asking,
            _ => Tone::Plain,
        };
        let first_line = jsc_base::text::clip(
            task.text.lines().next().unwrap_or_default(),
            style.width.map_or(120, |it| it / 2 - it / 16),
        );
        let mut cells = vec![
            Cell::new(project.unwrap_or_default() + &task.id),
            Cell::new(task.state.to_string()).toned(tone),
            Cell::new(first_line),
        ];
        if has_settings {
            cells.push(Cell::new(describe(&task.settings)));
        }
        grid.push(cells);
        grid.note([Some(task.reason.trim_start_matches("it ").into())]);
    }
    grid.render(style)
}

fn describe(settings: &TaskSettings) -> String {
    let mut parts = Vec::new();
    parts.extend(settings.agent.map(|agent| agent.to_string()));
    parts.extend(settings.model.clone());
    parts.extend(settings.effort.as_ref().map(|effort| format!("{effort} effort")));
    parts.extend(settings.max_runtime.map(|span| format!("{span} at most")));
    if parts.is_empty() { "-".into() } else { parts.join(", ") }
}
