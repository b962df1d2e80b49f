//! Turns the items of a list into tasks, and knows those again that have been queued before.

use crate::store::{
    Queue,
    queue::{Place, Task},
};
use jsc_base::{Result, digest};
use jsc_filters::sources::todo;
use std::collections::HashMap;

/// The digest by which a list's item is known again.
pub(super) fn source_of(above: &str, text: &str) -> String {
    digest::short(format!("{above}\0{text}"))
}

/// Makes a task with an id of each item, apart from those of a list that the queue knows already.
pub(super) fn number(
    queue: &mut Queue,
    items: Vec<todo::Item>,
    after: &[String],
    list: Option<&str>,
    run_of: impl Fn(&str) -> Result<Option<String>>,
) -> Result<Vec<Task>> {
    // A task that comes after a removed one waits for what that one came after.
    let stands_for =
        |task: &Task| if task.is_removed { task.after.clone() } else { vec![task.id.clone()] };
    let mut known: HashMap<_, _> = queue
        .tasks
        .iter()
        .filter(|_| list.is_some())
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
                source: list.map(|_| source.clone()),
                place: list.map(|list| Place { list: list.into(), above: item.above }),
                ..Task::default()
            });
        }
        sources.push(source);
    }
    Ok(new)
}
