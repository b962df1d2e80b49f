//! Finds the items of a list that are edits of ones which have been queued, and so must not be queued again.

use super::items::source_of;
use crate::store::queue::{Place, Task};
use jsc_base::{Result, text};
use jsc_filters::sources::todo::{Item, Todo};
use std::collections::{HashMap, HashSet};

/// How alike two first lines must be, from 0 to 1, for one to count as the other reworded.
const LIKENESS_MIN: f64 = 0.5;
/// How many tasks a line is compared with, and how many of its characters.
const COMPARED_MAX: usize = 100;

/// What reading a list again has found. Each field has the ids of tasks.
#[derive(Debug, Default)]
pub(super) struct Reread {
    /// They have the new text of their items.
    pub updated: Vec<String>,
    /// Their items have changed, but they have started.
    pub too_late: Vec<String>,
    /// They have not started, and the list has nothing like them any more.
    pub unlisted: Vec<String>,
}

/// A task whose item is not in the list as it was.
struct Vanished<'a> {
    task: &'a mut Task,
    has_started: bool,
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// Lines that differ in a number, as in `Fix #12` and `Fix #13`, are about different things.
fn is_reworded(old: &str, new: &str) -> bool {
    let digits = |line: &str| String::from_iter(line.chars().filter(char::is_ascii_digit));
    let [old_start, new_start] = [old, new].map(|line| text::clip(line, COMPARED_MAX));
    digits(old) == digits(new) && strsim::sorensen_dice(&old_start, &new_start) >= LIKENESS_MIN
}

/// Brings the tasks that came from `list` in line with its edited items.
///
/// An item is an edit of a vanished one under the same parent that has the same first line. If the list
/// still has another item that it had before, a similar first line is enough. Without one, the file may
/// have been emptied and filled with new work, which must not replace the old.
pub(super) fn take_edits(
    tasks: &mut [Task],
    todo: &Todo,
    list: &str,
    has_started: impl Fn(&str) -> Result<bool>,
) -> Result<Reread> {
    let source_of_item = |item: &Item| source_of(&item.above, &item.text);
    let listed = HashSet::<_>::from_iter(todo.items.iter().map(source_of_item));
    let mut known = HashSet::<_>::from_iter(tasks.iter().filter_map(|task| task.source.clone()));
    let mut lines = HashSet::<_>::from_iter(todo.items.iter().map(|item| first_line(&item.text)));
    lines.extend(todo.ticked.iter().map(String::as_str));

    // Those whose first line is still in the list, by that line; and the others.
    let mut by_line = HashMap::<String, Vec<Vanished<'_>>>::new();
    let mut others = Vec::new();
    let mut is_same_list = false;
    for task in tasks {
        if task.place.as_ref().is_none_or(|place| place.list != list) {
            continue;
        }
        let line = first_line(&task.text).to_owned();
        is_same_list |= lines.contains(&*line);
        if task.source.as_ref().is_some_and(|source| listed.contains(source)) {
            continue;
        }
        let has_started = has_started(&task.id)?;
        if lines.contains(&*line) {
            by_line.entry(line).or_default().push(Vanished { task, has_started });
        } else if !has_started && !task.is_removed {
            others.push(Vanished { task, has_started });
        }
    }

    let mut reread = Reread::default();
    let mut old_lines = HashMap::<&str, String>::new();
    for item in &todo.items {
        if known.contains(&source_of_item(item)) {
            continue;
        }
        let line = first_line(&item.text);
        let old_above = old_lines.get(&*item.above).unwrap_or(&item.above);
        let is_in_place = |old: &Vanished<'_>| {
            old.task.place.as_ref().is_some_and(|place| place.above == *old_above)
        };
        let is_alike = |old: &Vanished<'_>| {
            is_same_list && is_reworded(first_line(&old.task.text), line) && is_in_place(old)
        };
        let Vanished { task, has_started } = if let Some(same) = by_line.get_mut(line)
            && let Some(index) = same.iter().position(is_in_place)
        {
            same.remove(index)
        } else if let Some(index) = others.iter().take(COMPARED_MAX).position(is_alike) {
            others.remove(index)
        } else {
            continue;
        };
        old_lines.insert(line, first_line(&task.text).into());
        if task.text != item.text && !task.is_removed {
            let ids = if has_started { &mut reread.too_late } else { &mut reread.updated };
            ids.push(task.id.clone());
        }
        // A run has its own copy of what it was told. Its task follows the list, so that `retry` does too.
        task.text.clone_from(&item.text);
        task.source = Some(source_of_item(item));
        task.place = Some(Place { list: list.into(), above: item.above.clone() });
        known.insert(source_of_item(item));
    }
    reread.unlisted = others.into_iter().map(|old| old.task.id.clone()).collect();
    Ok(reread)
}
