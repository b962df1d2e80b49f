//! The work that has not been done yet, and what holds it.

use crate::plan::decide::{preview, preview_task};
use crate::plan::{Items, Snapshot, missed};
use crate::results::{Reader, standing::Standing};
use crate::start::events::TOLD_HOLDS;
use crate::store::{Context, Queue};
use crate::timer::crontab;
use jsc_base::{Result, text};
use jsc_filters::wire::{Item, Job, Outcome, TaskState, queue::TaskSettings, schedule::QUEUE};
use std::collections::BTreeMap;

/// How many blocked tasks the morning names.
const BLOCKED_MAX: usize = 5;

/// When the next task with these settings will start, or why none does.
pub(crate) fn next_start(snapshot: &Snapshot, task: &TaskSettings) -> String {
    let decision = preview_task(&Job::queue(), snapshot, task);
    match decision.outcome {
        Outcome::Unchecked => "the next tick starts the first task that is ready".into(),
        Outcome::CapReached => "the next task starts when a running one ends".into(),
        Outcome::Off => "the queue is off until `jsc-set queue --on`".into(),
        _ => decision.message.trim_end_matches('.').into(),
    }
}

/// Every task that has not been removed, with its state.
pub(crate) fn tasks(context: &Context, snapshot: &Snapshot) -> Result<Vec<Item>> {
    snapshot.ledger_damage.clone().map_or(Ok(()), Err)?;
    let (queue, job) = (Queue::load(&context.project.state)?, Job::queue());
    let mut items = Items::new(context, snapshot, &job);
    let mut tasks = Vec::new();
    // Of a task's settings, only the agent has a say in when it starts.
    let mut start_by_agent = BTreeMap::new();
    for task in queue.listed() {
        let (run, standing) = items.standing(&task.id)?;
        let (state, reason) = match standing {
            Standing::NotStarted => match items.parents(&task.after, false)? {
                Ok(_) => {
                    let start = start_by_agent.entry(task.settings.agent);
                    (
                        TaskState::Queued,
                        start.or_insert_with(|| next_start(snapshot, &task.settings)).clone(),
                    )
                }
                Err(why) => (TaskState::Blocked, why),
            },
            Standing::Running => (TaskState::Running, String::new()),
            Standing::Merged => (TaskState::Merged, String::new()),
            Standing::Dropped => (TaskState::Dropped, String::new()),
            Standing::Forgotten => continue,
            Standing::Ready => (TaskState::Review, "it waits for `jsc-review`".into()),
            other => (TaskState::Review, format!("it {other}")),
        };
        tasks.push(Item {
            id: task.id.clone(),
            text: task.text.clone(),
            after: task.after.clone(),
            state,
            run,
            settings: task.settings.clone(),
            reason,
            project: None,
        });
    }
    Ok(tasks)
}

/// The lines under the table of `jsc-review`.
pub(crate) fn lines(context: &Context) -> Result<Vec<String>> {
    let (schedule, mut lines) = (context.project.schedule(), Vec::new());
    let snapshot = Snapshot::read(context)?.complete(context, Reader::Reports)?;
    for job in schedule.jobs() {
        let name = &job.name;
        if job.is_queue() {
            lines.extend(of_queue(&tasks(context, &snapshot)?, &snapshot));
        } else if snapshot.settings.is_on(name) {
            let held = Some(preview(job, &snapshot))
                .filter(|it| it.code.is_some_and(|code| TOLD_HOLDS.contains(&code)));
            lines.extend(held.map(|it| format!("{name}: {}", it.message)));
            let blocked = snapshot.seen.jobs.get(name).into_iter().flat_map(|notes| &notes.blocked);
            lines.extend(blocked.map(|sentence| format!("{name}: {sentence}")));
        }
    }
    lines.extend(missed::windows(context, schedule.jobs(), &snapshot).map(|it| it.message));
    Ok(lines)
}

fn of_queue(tasks: &[Item], snapshot: &Snapshot) -> Vec<String> {
    let in_state = |state| tasks.iter().filter(move |task| task.state == state);
    let named = |state| {
        Some(text::first_few(in_state(state).map(|it| it.id.clone()).collect(), 10).join(", "))
            .filter(|it| !it.is_empty())
    };
    let mut lines = Vec::from_iter(named(TaskState::Running).map(|ids| format!("running: {ids}")));
    let needs_clock = lines.is_empty() && snapshot.settings.is_on(QUEUE);
    let clock = || needs_clock.then(crontab::missing_clock)?.map(|it| format!("; {it}"));
    if let (Some(ids), Some(first)) = (named(TaskState::Queued), in_state(TaskState::Queued).next())
    {
        lines.push(format!("queued: {ids}; {}{}", first.reason, clock().unwrap_or_default()));
    }
    let blocked: Vec<_> = in_state(TaskState::Blocked).collect();
    lines.extend(
        blocked.iter().take(BLOCKED_MAX).map(|it| format!("{} is blocked: {}", it.id, it.reason)),
    );
    lines.extend((blocked.len() > BLOCKED_MAX).then(|| {
        format!("{} more are blocked: `jsc-queue` lists them", blocked.len() - BLOCKED_MAX)
    }));
    lines
}
