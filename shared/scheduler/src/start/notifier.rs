//! Sends events to the user's `--notify` command.

use super::{reconcile, started::Started};
use crate::program::{Role, Site, Wait};
use crate::results::{Need, Reader, Results, describe::describe};
use crate::store::{Context, RunDir, SettingsFile, event::Event, paths};
use jsc_base::Environment;
use jsc_base::child::Status;
use jsc_base::{Bounds, DAY, Finished, Limit, Lock, Result, Time, escape, output, show};
use serde_json::json;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(30);

/// Sends the events that are waiting, including those that failed before. If another process is
/// sending, it returns at once. An event that has no command any more is forgotten.
pub(crate) fn after_tick(
    context: &Context,
    settings: &SettingsFile,
    started: &Started,
) -> Result<()> {
    let state = &context.project.state;
    // A run that failed to start has no supervisor to tell of it.
    if started.any_failed && settings.any(|settings| settings.notify.is_some()) {
        reconcile::close_ended_runs(context, &context.project.lock()?)?;
    }
    if Event::all(state).is_empty() {
        return Ok(());
    }
    let Some(_turn) = Lock::try_for(&paths::notify_lock(state))? else { return Ok(()) };
    send_waiting(context, settings, |_| true)
}

/// Enters the ends of the runs that are over, and makes the first try at sending their events.
pub(crate) fn after_run(context: &Context) -> Result<()> {
    let state = &context.project.state;
    let Some(settings) =
        SettingsFile::load(state).ok().filter(|settings| settings.any(|it| it.notify.is_some()))
    else {
        return Ok(());
    };
    reconcile::close_ended_runs(context, &context.project.lock()?)?;
    // If the lock stays taken, its holder's command hangs, and a tick sends these events later.
    let Some(_turn) = Lock::within(&paths::notify_lock(state), TIMEOUT)? else { return Ok(()) };
    send_waiting(context, &settings, |event| event.error.is_none())
}

fn send_waiting(
    context: &Context,
    settings: &SettingsFile,
    is_due: impl Fn(&Event) -> bool,
) -> Result<()> {
    let (state, now) = (&context.project.state, Time::now()?);
    let mut hanging = Vec::new();
    for mut event in Event::all(state).into_iter().flatten().filter(is_due) {
        let line = settings.notifier(&event.job, event.kind);
        if let Some(error) = event.error.as_ref().filter(|_| now.since(event.at) > DAY) {
            output::warn(format_args!(
                "gave up on this notification after a day, since the --notify command {error}: {}",
                event.message
            ));
        } else if let Some(line) = line {
            if hanging.contains(&line) || event.is_resting(now) {
                continue;
            }
            let finished = send(context, line, &event);
            if !finished.succeeded() {
                if matches!(finished.status, Status::TimedOut(_)) {
                    hanging.push(line);
                }
                event.error = Some(environment(context).redact(&finished.account()));
                event.tried_at = Some(now);
                event.save(state)?;
                continue;
            }
        }
        event.remove(state)?;
    }
    Ok(())
}

/// The command's environment. If `$JSC_HOME/env` cannot be read, the command does without it, since that is the news.
fn environment(context: &Context) -> Environment {
    context.env().cloned().unwrap_or_else(|_| Environment::without_file())
}

/// Runs the command once. The event reaches it only through its input and its environment.
pub(crate) fn send(context: &Context, line: &str, event: &Event) -> Finished {
    let (root, env) = (&context.project.root, environment(context));
    let dir = event.run.as_ref().and_then(|id| RunDir::of(&context.project.state, id));
    let run = dir.and_then(|dir| dir.observe().ok()?).map(|run| {
        let results = Results::read(context, Need::All, Reader::Acts).unwrap_or_default();
        let entry = results.get(&run.record.id);
        describe(run, entry)
    });
    let message = env.redact(&event.message);
    let document = json!({ "event": event.kind, "id": event.id, "at": event.at, "project": show(root), "command": event.job, "message": message, "run": run });
    let site = Site::new(&env, root).with([
        ("JSC_EVENT", event.kind.to_string()),
        ("JSC_MESSAGE", message),
        ("JSC_PROJECT", show(root)),
        ("JSC_COMMAND", event.job.clone()),
    ]);
    let bounds =
        Bounds { timeout: TIMEOUT, limit: Limit::kib(64), keeps_end: true, interrupt: None };
    let input = format!("{}\n", escape::json(&document.to_string()));
    site.shell(Role::Notify, line).reading(input).run(Wait::Within(bounds))
}
