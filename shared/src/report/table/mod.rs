//! The report as a table: a section for each kind of record that there is something to say about.

mod assistant;
mod grid;
mod scheduler;

use super::line::or_unknown;
use super::record::LooseRecord;
use super::sheet::Sheet;
use super::summary::{self, Daemon};
use crate::wire::words;
use grid::{Cell, Grid, Tone};

words! {
    pub(super) enum Lang {
        Zh = "zh",
        En = "en",
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Style {
    pub lang: Lang,
    pub colour: bool,
    /// The terminal's, if there is one to fit.
    pub width: Option<usize>,
}

pub(super) fn render(sheet: &Sheet<'_>, style: Style) -> String {
    let mut grids = assistant::sections(sheet, style.lang);
    let mut rest = vec![
        counts(sheet),
        sessions(sheet),
        scheduler::commands(sheet),
        scheduler::decisions(sheet, style.lang),
        scheduler::ahead(sheet),
        scheduler::runs(sheet),
        scheduler::unreadable(sheet),
        problems(sheet),
    ];
    let alone = grids.iter().chain(&rest).all(Grid::is_empty);
    grids.push(scheduler::clock(sheet, style.lang, alone));
    grids.append(&mut rest);
    let sections: Vec<_> =
        grids.iter().filter(|grid| !grid.is_empty()).map(|grid| grid.render(style)).collect();
    sections.join("\n")
}

/// `已連續失敗 N 次`, for a record that is failing.
fn failure_marker<'a>(record: &LooseRecord<'_>, lang: Lang) -> Cell<'a> {
    let marker = record.failures().map(|count| match lang {
        Lang::Zh => format!("已連續失敗 {count} 次"),
        Lang::En if count == "1" => "failed 1 time in a row".into(),
        Lang::En => format!("failed {count} times in a row"),
    });
    Cell::new(marker.unwrap_or_default()).toned(Tone::Bad)
}

/// The counts that no other section shows, the unknown ones above all.
fn counts<'a>(sheet: &'a Sheet<'a>) -> Grid<'a> {
    let mut grid = Grid::plain();
    let mut add = |key: &'a str, value: String| {
        let tone = if value == "?" || value == Daemon::Down.to_string() {
            Tone::Warn
        } else {
            Tone::Plain
        };
        grid.push(vec![Cell::label(key), Cell::new(value).toned(tone)]);
    };
    if sheet.get("daemon").is_supplied() {
        add("daemon", or_unknown(summary::daemon(sheet)));
    }
    let unlisted = |key| {
        sheet.get(key).fields().any(|value| !value.text().is_some_and(|text| text.starts_with('[')))
    };
    if unlisted("tasks") && sheet.get("heartbeat").fields().all(|beat| beat.record().is_none()) {
        add("tasks", or_unknown(sheet.get("tasks").count()));
    }
    for key in ["sessions", "runs", "heartbeat", "scheduler"] {
        let values = sheet.get(key);
        if values.has_null() || (unlisted(key) && values.count().is_some()) {
            add(key, or_unknown(values.count()));
        }
    }
    if let Some(agents) = sheet.get("agents").count() {
        add("agents", agents.to_string());
    }
    if sheet.lacks_commands() {
        add("commands", "?".into());
    }
    for (key, values) in sheet.others() {
        add(key, or_unknown(values.count()));
    }
    grid
}

fn sessions<'a>(sheet: &Sheet<'a>) -> Grid<'a> {
    let mut grid = Grid::headed(&["state", "session", "id", "folder"]).clipping(&[3, 1]);
    sheet.get("sessions").each(|session| {
        let unverified = session.verified.is("false").then_some("unverified".into());
        grid.push(vec![
            Cell::state(session.state),
            Cell::new(session.label()),
            session.id.into(),
            session.cwd.into(),
        ]);
        grid.note([session.detail.text(), unverified]);
    });
    grid
}

fn problems<'a>(sheet: &Sheet<'a>) -> Grid<'a> {
    let mut grid = Grid::headed(&["problem"]);
    sheet.get("problems").each(|problem| {
        grid.push(vec![Cell::from(problem.code).toned(Tone::Warn)]);
        let place = problem.path.text().map(|path| format!("{path}: ")).unwrap_or_default();
        grid.note([Some((place + &problem.said()).into())]);
    });
    grid
}
