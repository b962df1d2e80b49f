//! Asks git where the work in a checkout stands.

use crate::checkout::Checkout;
use crate::store::{Context, Record, pause::Checkpoint};
use jsc_base::show;
use jsc_git::{Git, status};
use std::path::Path;

const FILES_MAX: usize = 200;

/// Calls `ask` with git in the run's checkout, which is in the run's sandbox. Returns `None` outside
/// git, and if the run's project cannot be found.
pub(super) fn ask_git<T>(record: &Record, ask: impl FnOnce(Git<'_>) -> T) -> Option<T> {
    let context = Context::of_run(record).ok()?;
    let checkout = Checkout::of(context.repo().ok()??, record);
    (checkout.is_the_users() || checkout.may_hold_work()).then(|| ask(checkout.git()))
}

pub(super) fn of_run(record: &Record) -> Checkpoint {
    let found = ask_git(record, |git| of_folder(git.dir, Some(git)));
    let found = found.unwrap_or_else(|| Checkpoint {
        uncommitted: in_snapshot(record),
        ..of_folder(record.folder(), None)
    });
    let branch = found.branch.or_else(|| Some(record.checkout.as_ref()?.public_branch().into()));
    Checkpoint { run: record.id.clone(), job: record.job.clone(), branch, ..found }
}

pub(super) fn of_folder(dir: &Path, git: Option<Git<'_>>) -> Checkpoint {
    Checkpoint {
        run: String::new(),
        job: String::new(),
        branch: git.and_then(|git| git.current_branch()),
        checkout: show(dir),
        uncommitted: git.and_then(uncommitted),
    }
}

fn uncommitted(git: Git<'_>) -> Option<Vec<String>> {
    Some(first_files(&status::summary(&git).ok()?))
}

/// The files that will be put back into the run's next checkout.
fn in_snapshot(record: &Record) -> Option<Vec<String>> {
    let context = Context::of_run(record).ok()?;
    let git = context.repo().ok()??.git;
    let Some(snapshot) = &record.result.snapshot else { return Some(Vec::new()) };
    Some(first_files(&git.name_status([&snapshot.head, &snapshot.whole]).ok()?.replace('\t', " ")))
}

fn first_files(listed: &str) -> Vec<String> {
    let mut files: Vec<_> = listed.lines().take(FILES_MAX).map(String::from).collect();
    let more = listed.lines().count() - files.len();
    if more > 0 {
        files.push(format!("(and {more} more)"));
    }
    files
}

/// Formats a checkpoint for a person or an agent to read.
pub(crate) fn describe(checkpoint: &Checkpoint) -> String {
    let files = match checkpoint.uncommitted.as_deref() {
        None => " ?".into(),
        Some([]) => " none".into(),
        Some(files) => files.iter().map(|file| format!("\n    {file}")).collect::<String>(),
    };
    let branch = checkpoint.branch.as_deref().unwrap_or("?");
    format!("Checkout: {}\nBranch: {branch}\nUncommitted files:{files}", checkpoint.checkout)
}
