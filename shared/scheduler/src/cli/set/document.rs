//! The settings as `jsc-set` prints them.

use crate::store::{Project, RecurrenceSetting, Settings, SettingsFile};
use jsc_base::{Document, Exit, Result, output, show};
use jsc_filters::report::Report;
use serde_json::{Value, json};

/// Prints a table at a terminal, and JSON anywhere else.
pub(super) fn print(settings: Document) -> Result<Exit> {
    if output::is_terminal() {
        return Report::table().of_documents(&[settings]);
    }
    settings.print().map(|()| Exit::DONE)
}

fn shown(name: Option<&str>, settings: &Settings, shared_ref: Option<&str>) -> Value {
    let (every, cron) = match &settings.recurrence {
        Some(RecurrenceSetting::Every(span)) => (Some(span.to_string()), None),
        Some(RecurrenceSetting::Work) => (Some("work".into()), None),
        Some(RecurrenceSetting::Cron(text)) => (None, Some(text)),
        None => (None, None),
    };
    let mut shown = json!({ "command": name });
    for (key, value) in settings.fields() {
        match key {
            "on" => shown[key] = json!(name.map(|_| settings.on == Some(true))),
            "pin" => shown[key] = json!(name.map(|_| settings.pin.is_some())),
            "recurrence" => (shown["every"], shown["cron"]) = (json!(every), json!(cron)),
            "budget" => {
                for (key, limit) in value.as_object().into_iter().flatten() {
                    shown[key] = limit.clone();
                }
            }
            "former_names" | "accepted" => {}
            _ => shown[key] = value,
        }
    }
    shown["share"] = json!(shared_ref);
    shown
}

pub(super) fn of_project(
    project: &Project,
    file: &SettingsFile,
    only: Option<&str>,
) -> Result<Document> {
    let settings: Vec<_> = match only {
        Some(name) => {
            vec![shown(only, &file.jobs.get(name).cloned().unwrap_or_default(), None)]
        }
        None => {
            let jobs = file.jobs.iter().map(|(name, settings)| shown(Some(name), settings, None));
            let project = shown(None, &file.project, file.shared_ref.as_deref());
            [project].into_iter().chain(jobs).collect()
        }
    };
    Document::of(&json!({ "root": show(&project.root), "picks": settings }))
}

pub(super) fn of_machine(settings: &Settings) -> Result<Document> {
    Document::of(&json!({ "root": null, "picks": [shown(None, settings, None)] }))
}
