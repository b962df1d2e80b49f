//! Turns the items of a list into tasks, and knows those again that have been queued before.

use crate::store::{Queue, queue::Task};
use jsc_base::{Result, digest};
use jsc_filters::sources::todo;
use std::collections::{HashMap, HashSet};

/// The digest by which a list's item is known again.
fn source_of(above: &str, text: &str) -> String {
    digest::short(format!("{above}\0{text}"))
}

/// Gives a task that has not started the new text of its item, if only the lines under the item's first
/// have changed. Returns the ids of those tasks.
pub(super) fn take_edits(
    queue: &mut Queue,
    items: &[todo::Item],
    run_of: impl Fn(&str) -> Result<Option<String>>,
) -> Result<Vec<String>> {
    let listed: HashSet<_> = items.iter().map(|item| source_of(&item.above, &item.text)).collect();
    let mut known: HashSet<_> = queue.tasks.iter().filter_map(|task| task.source.clone()).collect();
    let mut vanished = HashMap::<String, Vec<&mut Task>>::new();
    for task in queue.tasks.iter_mut().filter(|task| !task.is_removed) {
        if task.source.as_ref().is_some_and(|source| !listed.contains(source)) {
            let first_line = task.text.lines().next().unwrap_or_default();
            vanished.entry(first_line.into()).or_default().push(task);
        }
    }
    let mut edited = Vec::new();
    for item in items {
        let source = source_of(&item.above, &item.text);
        let first_line = item.text.lines().next().unwrap_or_default();
        for task in vanished.get_mut(first_line).into_iter().flatten() {
            let is_in_its_place = task.source == Some(source_of(&item.above, &task.text));
            if is_in_its_place
                && !known.contains(&source)
                && !edited.contains(&task.id)
                && run_of(&task.id)?.is_none()
            {
                task.text.clone_from(&item.text);
                task.source = Some(source.clone());
                known.insert(source.clone());
                edited.push(task.id.clone());
            }
        }
    }
    Ok(edited)
}

/// Makes a task with an id of each item, apart from those of a list that the queue knows already.
pub(super) fn number(
    queue: &mut Queue,
    items: Vec<todo::Item>,
    after: &[String],
    is_list: bool,
    run_of: impl Fn(&str) -> Result<Option<String>>,
) -> Result<Vec<Task>> {
    // A task that comes after a removed one waits for what that one came after.
    let stands_for =
        |task: &Task| if task.is_removed { task.after.clone() } else { vec![task.id.clone()] };
    let mut known: HashMap<_, _> = queue
        .tasks
        .iter()
        .filter(|_| is_list)
        .filter_map(|it| Some((it.source.clone()?, stands_for(it))))
        .collect();
    let (mut new, mut sources) = (Vec::new(), Vec::<String>::new());
    for item in items {
        let parent = item.parent.and_then(|at| sources.get(at)).cloned();
        let source = source_of(&item.above, &item.text);
        if !known.contains_key(&source) {
            // The ids of a queue that was lost stay used.
            let id = loop {
                queue.sequence = queue.sequence.saturating_add(1);
                let id = Task::id_of(queue.sequence);
                if run_of(&id)?.is_none() {
                    break id;
                }
            };
            let after = parent.and_then(|it| known.get(&it).cloned()).unwrap_or(after.to_vec());
            known.insert(source.clone(), vec![id.clone()]);
            new.push(Task {
                id,
                text: item.text,
                after,
                source: is_list.then(|| source.clone()),
                ..Task::default()
            });
        }
        sources.push(source);
    }
    Ok(new)
}
