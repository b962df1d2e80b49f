//! The picks as `jsc-set` prints them.

use crate::base::exit::Result;
use crate::base::json::Document;
use crate::base::places::show;
use crate::store::picks::{PacePick, Picks, PicksFile};
use crate::store::project::Project;
use serde_json::{Value, json};

fn shown(name: Option<&str>, picks: &Picks, shared_ref: Option<&str>) -> Value {
    let (every, cron) = match &picks.pace {
        Some(PacePick::Every(span)) => (Some(span.to_string()), None),
        Some(PacePick::Work) => (Some("work".into()), None),
        Some(PacePick::Cron(text)) => (None, Some(text)),
        None => (None, None),
    };
    json!({
        "command": name, "on": name.map(|_| picks.on == Some(true)), "every": every, "cron": cron,
        "agents": picks.agents, "agent": picks.agent, "models": picks.models, "publish": picks.publish,
        "permissions": picks.permissions, "allow": picks.allow, "checkout": picks.checkout,
        "runner": picks.runner, "max_runtime": picks.max_runtime, "base": picks.base,
        "setup": picks.setup, "verify": picks.verify, "fix_rounds": picks.fix_rounds,
        "protect": picks.protect, "tests": picks.tests, "pr_with": picks.pr_with,
        "max_open": picks.max_open, "notify": picks.notify, "notify_on": picks.notify_on,
        "window": picks.window, "reserve": picks.reserve, "usd_per_run": picks.usd_per_run,
        "effort": picks.effort, "retries": picks.retries,
        "runs_per_day": picks.budget.runs_per_day, "usd_per_day": picks.budget.usd_per_day,
        "max_running": picks.budget.max_running, "brake": picks.brake, "pin": name.map(|_| picks.pin.is_some()),
        "share": shared_ref,
    })
}

pub(super) fn of_project(
    project: &Project,
    file: &PicksFile,
    only: Option<&str>,
) -> Result<Document> {
    let picks: Vec<_> = match only {
        Some(name) => {
            vec![shown(only, &file.commands.get(name).cloned().unwrap_or_default(), None)]
        }
        None => {
            let commands = file.commands.iter().map(|(name, picks)| shown(Some(name), picks, None));
            [shown(None, &file.project, file.shared_ref.as_deref())]
                .into_iter()
                .chain(commands)
                .collect()
        }
    };
    Document::of(&json!({ "root": show(&project.root), "picks": picks }))
}

pub(super) fn of_machine(picks: &Picks) -> Result<Document> {
    Document::of(&json!({ "root": null, "picks": [shown(None, picks, None)] }))
}
