//! `jsc-queue --edit` changes a task that has not started.

use super::{AFTER, FIRST, OF_TASK, TASK_SIZE, add::warn_of_own_agent, fault_in, read};
use crate::plan::{Items, JobSettings, Snapshot};
use crate::program::{Role, Site, Wait};
use crate::store::settings::slot::WITHDRAW;
use crate::store::{Context, Queue, SettingsFile, queue::Task, settings};
use jsc_base::child::SHELL;
use jsc_base::{Args, Error, Exit, Input, Result, atomic, output, places::var, show, text};
use jsc_filters::wire::Job;
use std::collections::HashSet;
use std::path::Path;

pub(super) fn run(context: &Context, args: &Args, id: &str, words: &[String]) -> Result<Exit> {
    let text = match words {
        [] if OF_TASK.iter().any(|flag| args.has(flag)) => None,
        [] => return in_editor(context, args, id),
        [dash] if dash == "-" => Some(read(&Input::Stdin.unattended()?, TASK_SIZE)?),
        [text] => Some(text.clone()),
        _ => return Err(Error::usage("a task is one operand: put it in quotes")),
    };
    apply(context, args, id, text.as_deref(), None)
}

/// The task, if it has not started.
fn unstarted<'q>(context: &Context, queue: &'q Queue, id: &str) -> Result<&'q Task> {
    let task = queue.require(id)?;
    let (snapshot, job) = (Snapshot::read(context)?, Job::queue());
    match Items::new(context, &snapshot, &job).run_of(id)? {
        None => Ok(task),
        Some(_) => Err(Error::refusal(format!(
            "{id} has started, so it was not changed: once it has ended, `jsc-review reply {id}` tells it more"
        ))),
    }
}

/// No lock is held while the person types. If the edit is then refused, its file stays.
fn in_editor(context: &Context, args: &Args, id: &str) -> Result<Exit> {
    let state = &context.project.state;
    let old = unstarted(context, &Queue::load(state)?, id)?.text.clone();
    let file = state.join(format!("edit-{id}-{}.md", std::process::id()));
    atomic::write(&file, format!("{old}\n").as_bytes())?;
    let edited =
        run_editor(context, &file).and_then(|()| read(&Input::Path(file.clone()), TASK_SIZE));
    let outcome = edited.and_then(|new| apply(context, args, id, Some(&new), Some(&old)));
    let typed = std::fs::read(&file).unwrap_or_default();
    match outcome {
        Err(error) if !["", &old].contains(&text::trim(&text::lossy(&typed))) => {
            Err(Error::new(error.exit, format!("{error}. Your text is in {}", file.display())))
        }
        outcome => atomic::remove(&file).and(outcome),
    }
}

fn run_editor(context: &Context, file: &Path) -> Result<()> {
    let editor = var("VISUAL").or_else(|| var("EDITOR")).unwrap_or("vi".into());
    // As for git, the variable is a shell command, so that it can have flags.
    let words = [SHELL, "-c", &format!("{editor} \"$1\""), SHELL, &show(file)];
    let ended = Site::here(context.env()?).program(Role::Person, words).run(Wait::AtTerminal);
    if ended.succeeded() {
        return Ok(());
    }
    Err(Error::refusal(format!("the editor {}, so nothing was changed", ended.status)))
}

/// Under the project's lock, an edit comes wholly before a start or is refused. `seen` is the text that
/// the person began from.
fn apply(
    context: &Context,
    args: &Args,
    id: &str,
    new: Option<&str>,
    seen: Option<&str>,
) -> Result<Exit> {
    let new = new.map(text::trim);
    if let Some(fault) = new.and_then(fault_in) {
        return Err(Error::input(format!("the task {fault}, so {id} was not changed")));
    }
    let (state, locked) = (&context.project.state, context.project.lock()?);
    let mut queue = Queue::load(state)?;
    let mut task = unstarted(context, &queue, id)?.clone();
    if seen.is_some_and(|seen| seen != task.text) {
        return Err(Error::refusal(format!("{id} has been changed by somebody else meanwhile")));
    }
    if let Some(new) = new {
        task.text = new.into();
    }
    if args.has(&AFTER) {
        task.after = args.texts(&AFTER)?;
        task.after.retain(|parent| parent != WITHDRAW);
        require_no_circle(&queue, &task)?;
    }
    let file = SettingsFile::load(state)?;
    settings::task::apply(
        &mut task.settings,
        args,
        JobSettings::of(&Job::queue(), &file).config.agent,
    )?;
    let own_settings = task.settings.clone();
    let place = queue.tasks.iter().take_while(|other| other.id != id).count();
    queue.tasks.retain(|other| other.id != id);
    queue.tasks.insert(if args.has(&FIRST) { 0 } else { place }, task);
    queue.save(state, &locked)?;
    drop(locked);
    output::say(format_args!("changed {id}"))?;
    warn_of_own_agent(context, &file, &own_settings)?;
    Ok(Exit::DONE)
}

fn require_no_circle(queue: &Queue, task: &Task) -> Result<()> {
    let (mut to_visit, mut seen) = (Vec::from_iter(&task.after), HashSet::new());
    while let Some(id) = to_visit.pop() {
        if *id == task.id {
            return Err(Error::input(format!(
                "{id} would come after itself, so it was not changed"
            )));
        }
        if seen.insert(id) {
            to_visit.extend(&queue.require(id)?.after);
        }
    }
    Ok(())
}
