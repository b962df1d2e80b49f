//! Where a checkout's work stands, read from git.

use crate::base::places::show;
use crate::store::environment::Environment;
use crate::store::git::Git;
use crate::store::pause::Checkpoint;
use crate::store::record::Record;
use std::path::Path;

const FILES_MAX: usize = 200;

pub(super) fn of_run(record: &Record, env: &Environment) -> Checkpoint {
    let mut checkpoint = of_folder(record.folder(), env);
    checkpoint.branch = checkpoint
        .branch
        .or_else(|| record.worktree.as_ref().map(|worktree| worktree.branch.clone()));
    Checkpoint { run: record.id.clone(), command: record.command.clone(), ..checkpoint }
}

pub(super) fn of_folder(dir: &Path, env: &Environment) -> Checkpoint {
    let ask = |args: &[&str]| {
        dir.join(".git").exists().then(|| Git { dir, env }.ask(args).ok()).flatten()
    };
    let uncommitted =
        ask(&["-c", "core.quotePath=false", "status", "--porcelain", "--untracked-files=normal"])
            .map(|listed| {
                let left_out =
                    listed.lines().count().checked_sub(FILES_MAX).filter(|more| *more > 0);
                listed
                    .lines()
                    .take(FILES_MAX)
                    .map(String::from)
                    .chain(left_out.map(|more| format!("(and {more} more)")))
                    .collect()
            });
    let branch = ask(&["symbolic-ref", "--quiet", "--short", "HEAD"]);
    Checkpoint {
        run: String::new(),
        command: String::new(),
        branch,
        checkout: show(dir),
        uncommitted,
    }
}

/// For a person, or an agent, to read.
pub(super) fn describe(checkpoint: &Checkpoint) -> String {
    let files = match checkpoint.uncommitted.as_deref() {
        None => " ?".into(),
        Some([]) => " none".into(),
        Some(files) => files.iter().map(|file| format!("\n    {file}")).collect::<String>(),
    };
    format!(
        "Checkout: {}\nBranch: {}\nUncommitted files:{files}",
        checkpoint.checkout,
        checkpoint.branch.as_deref().unwrap_or("?")
    )
}
