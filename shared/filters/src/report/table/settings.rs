//! The section about the settings that `jsc-set` prints.

use super::grid::{Cell, Grid};
use crate::report::{documents::Documents, record::Field};
use jsc_base::json;

/// Builds a row for the project and for each job, which lists what is set for it. The grid is
/// empty if the key `picks` holds anything else.
pub(super) fn section<'a>(documents: &Documents<'a>) -> Grid<'a> {
    let mut grid = Grid::headed(&["job", "switch"]).with_note_heading("settings");
    for item in documents.get("picks").fields().flat_map(Field::items) {
        let Some(record) = item.record() else { continue };
        let (Some(object), Some(_)) = (item.0, record.command.0) else { continue };
        let switch = record.on.text().map(|on| if on == "true" { "on" } else { "off" }.into());
        let name = record.command.text().unwrap_or("(project)".into());
        grid.push(vec![Cell::new(name), switch.into()]);
        let mut settings = Vec::new();
        json::entries(object, |key, value| {
            settings.extend(describe(key, Field(Some(value))).map(|setting| Some(setting.into())));
        });
        grid.note(settings);
    }
    grid
}

/// Formats a setting as its name and value, or returns `None` if nothing is set.
fn describe(key: &str, value: Field<'_>) -> Option<String> {
    let text = value.text()?;
    let mut parts: Vec<_> = value.items().into_iter().filter_map(Field::text).collect();
    json::entries(value.0?, |name, value| {
        parts.extend(Field(Some(value)).text().map(|value| format!("{value} for {name}").into()));
    });
    let name = key.replace('_', "-");
    match (key, &*text) {
        ("command" | "on", _) | ("pin", "false") | (_, "[]" | "{}") => None,
        _ if parts.is_empty() => Some(format!("{name} {text}")),
        _ => Some(format!("{name} {}", parts.join(", "))),
    }
}
