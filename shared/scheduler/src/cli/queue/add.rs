//! Adds tasks to the queue, and says when they will start and what may get in their way.

use super::reread::{self, Reread};
use super::{AFTER, FIRST, fault_in, items};
use crate::agent;
use crate::checkout::start::unseen_commits;
use crate::cli::set::switch;
use crate::plan::{Items, JobSettings, Snapshot, document::uncounted_cost_of, suggest};
use crate::results::Reader;
use crate::review::backlog;
use crate::store::{Context, Locked, Queue, SettingsFile, queue::Task, settings::task};
use crate::timer::crontab;
use jsc_base::{Args, Error, Exit, Input, Result, output, show};
use jsc_filters::sources::todo::Todo;
use jsc_filters::wire::{Job, queue::TaskSettings, schedule::QUEUE};

/// `list` is the to-do file that the items came from, if they came from one.
pub(super) fn run(
    context: &Context,
    args: &Args,
    todo: Todo,
    list: Option<&Input>,
) -> Result<Exit> {
    for item in &todo.items {
        if let Some(fault) = fault_in(&item.text) {
            let place = list.map(|input| format!("{input}:{}: ", item.line)).unwrap_or_default();
            return Err(Error::input(format!("{place}the task {fault}, so nothing was queued")));
        }
    }
    let mut schedule = context.project.schedule();
    schedule.add_queue();
    if !schedule.job_named(QUEUE).is_queue() {
        return Err(Error::input(
            "this project has a job of its own named `queue`: rename that to use jsc-queue here",
        ));
    }
    let count = todo.items.len();
    let added = store(context, args, todo, list)?;
    let Some(first) = added.first() else {
        output::warn(match count {
            0 => "the list has no open item",
            _ => "every open item of the list has been queued before",
        });
        return Ok(Exit::DONE);
    };
    output::write(String::from_iter(added.iter().map(|task| format!("{}\n", task.id))).as_bytes())?;

    let snapshot = Snapshot::read(context)?.complete(context, Reader::Reports)?;
    let start = start_of(first, &snapshot);
    match count - added.len() {
        0 => output::warn(start),
        known => output::warn(format_args!("{known} had been queued before; {start}")),
    }
    warn_of_own_agent(context, &snapshot.settings, &first.settings)?;
    let settings = JobSettings::of(&Job::queue(), &snapshot.settings);
    if settings.config.verify.is_none()
        && let Some(repo) = context.repo()?
    {
        suggest::advice(&repo, settings.config.base.as_deref()).iter().for_each(output::warn);
    }
    unseen_commits(context, &settings).iter().for_each(output::warn);
    Ok(Exit::DONE)
}

/// Writes the queue under the project's lock, and returns the tasks that are new in it.
fn store(context: &Context, args: &Args, todo: Todo, list: Option<&Input>) -> Result<Vec<Task>> {
    let (state, job) = (&context.project.state, Job::queue());
    let locked = context.project.lock()?;
    let mut queue = Queue::load(state)?;
    let file = SettingsFile::load(state)?;
    let mut settings = TaskSettings::default();
    task::apply(&mut settings, args, JobSettings::of(&job, &file).config.agent)?;
    let after = args.texts(&AFTER)?;
    for id in &after {
        queue.require(id)?;
    }
    let snapshot = Snapshot::read(context)?;
    let runs = Items::new(context, &snapshot, &job);
    let list = list.map(path_of);
    let mut reread = Reread::default();
    if let Some(list) = &list {
        let has_started = |id: &str| Ok(runs.run_of(id)?.is_some());
        reread = reread::take_edits(&mut queue.tasks, &todo, list, has_started)?;
    }
    let mut added =
        items::number(&mut queue, todo.items, &after, list.as_deref(), |id| runs.run_of(id))?;
    // An empty list must not create the queue's file, which makes the queue one of the jobs.
    if queue.tasks.is_empty() && added.is_empty() {
        return Ok(added);
    }
    for task in &mut added {
        task.settings = settings.clone();
    }
    let place = if args.has(&FIRST) { 0 } else { queue.tasks.len() };
    queue.tasks.splice(place..place, added.clone());
    // The switch comes first, so that no crash leaves a task that nothing will start.
    if !added.is_empty() {
        switch_on_if_new(context, &locked, file)?;
    }
    queue.save(state, &locked)?;
    drop(locked);
    report(&reread, !added.is_empty());
    Ok(added)
}

/// The one name of a list, however its path was spelled.
fn path_of(list: &Input) -> String {
    match list {
        Input::Path(path) if path.is_file() => show(&path.canonicalize().unwrap_or(path.clone())),
        _ => "-".into(),
    }
}

/// Says what became of the edits to a list.
fn report(Reread { updated, too_late, unlisted }: &Reread, has_new_tasks: bool) {
    if !updated.is_empty() {
        output::warn(format_args!("gave the new text to {}", updated.join(", ")));
    }
    for id in too_late {
        output::warn(format_args!(
            "{id} has started without its item's new text: `jsc-review reply {id}` tells it more, and `jsc-review retry {id}` starts it afresh"
        ));
    }
    if has_new_tasks && !unlisted.is_empty() {
        let ids = unlisted.join(" ");
        output::warn(format_args!(
            "the list no longer has {ids}: if you have reworded that, `jsc-queue --remove {ids}` keeps it from being done twice"
        ));
    }
}

fn switch_on_if_new(context: &Context, locked: &Locked, mut file: SettingsFile) -> Result<()> {
    if file.jobs.get(QUEUE).is_some_and(|settings| settings.on.is_some()) {
        return Ok(());
    }
    switch::on(context, locked, &mut file, &Job::queue(), false)?;
    if file.roots.is_empty() {
        file.read_from(&context.project);
    }
    file.save(&context.project, locked)
}

/// Says when a new task will start.
fn start_of(task: &Task, snapshot: &Snapshot) -> String {
    if snapshot.settings.is_on(QUEUE) {
        if let Some(warning) = crontab::missing_clock() {
            return warning.into();
        }
        if !task.after.is_empty() {
            return format!("it starts once the work of {} is ready", task.after.join(", "));
        }
    }
    backlog::next_start(snapshot, &task.settings)
}

/// Says what is wrong with an agent that only this task uses.
pub(super) fn warn_of_own_agent(
    context: &Context,
    file: &SettingsFile,
    task: &TaskSettings,
) -> Result<()> {
    if task.agent.is_none() {
        return Ok(());
    }
    let job = Job::queue();
    let settings = JobSettings::of_task(&job, file, task);
    if settings.config.runner.is_some() {
        output::warn("the queue has a --runner, which runs in place of the task's agent");
        return Ok(());
    }
    if let Err(why) = agent::program(&settings.config, context.env()?) {
        output::warn(why);
    }
    if let Some(problem) = uncounted_cost_of(&job, file, settings) {
        output::warn(problem.message);
    }
    Ok(())
}
