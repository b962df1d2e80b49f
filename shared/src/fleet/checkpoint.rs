//! Reads a checkout's branch and uncommitted files from git.

use crate::base::show;
use crate::git::Git;
use crate::sources::Environment;
use crate::store::{Record, pause::Checkpoint};
use std::path::Path;

const FILES_MAX: usize = 200;

pub(crate) fn of_run(record: &Record, env: &Environment) -> Checkpoint {
    let mut checkpoint = of_folder(record.folder(), env);
    checkpoint.branch = checkpoint
        .branch
        .or_else(|| record.checkout.as_ref().map(|own| own.public_branch().into()));
    Checkpoint { run: record.id.clone(), command: record.command.clone(), ..checkpoint }
}

pub(crate) fn of_folder(dir: &Path, env: &Environment) -> Checkpoint {
    let git = dir.join(".git").exists().then_some(Git::new(dir, env));
    let branch = git.and_then(|git| git.current_branch());
    let uncommitted = git.and_then(uncommitted);
    Checkpoint {
        run: String::new(),
        command: String::new(),
        branch,
        checkout: show(dir),
        uncommitted,
    }
}

fn uncommitted(git: Git<'_>) -> Option<Vec<String>> {
    let listed = crate::git::status::summary(&git).ok()?;
    let mut files: Vec<_> = listed.lines().take(FILES_MAX).map(String::from).collect();
    let more = listed.lines().count() - files.len();
    files.extend((more > 0).then(|| format!("(and {more} more)")));
    Some(files)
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
