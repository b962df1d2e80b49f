//! Commits what the agent left uncommitted, before its work is verified.

use crate::base::{escape, text};
use crate::git::command::Git;
use crate::run::control::Stop;
use crate::run::process::{self, Ending, Process};
use crate::run::supervisor::Supervisor;
use crate::store::record::Record;
use crate::store::result::VerifyFailure;

/// Why the work could not be committed, with what git and its hooks printed.
pub(super) type Refused = (VerifyFailure, String);

/// Commits on the run's branch, with the user's hooks. Returns the refusal, if there is one.
pub(super) fn leftovers(
    supervisor: &mut Supervisor<'_>,
    branch: &str,
) -> Result<Option<Refused>, Stop> {
    let folder = supervisor.record.folder().to_owned();
    let git = Git::new(&folder, supervisor.env);
    if !return_to_branch(&git, branch) {
        return Ok(Some((VerifyFailure::LeftBranch(branch.into()), String::new())));
    }
    // A hook may reformat files and leave them unstaged, which takes a second commit.
    for _ in 0..2 {
        let paths = supervisor.uncommitted()?;
        if paths.is_empty() {
            return Ok(None);
        }
        if let Err(error) = git.stage(&paths) {
            return Ok(Some((VerifyFailure::CommitRefused, error.to_string())));
        }
        supervisor.log.line(&format!(
            "[committing {} that the agent left]",
            text::counted(paths.len(), "file")
        ));
        let script =
            "git diff --cached --quiet || git commit --quiet --cleanup=whitespace --file=-";
        let process = Process { stdin: message(&supervisor.record), ..Process::shell(script, &[]) };
        let (finished, output) = process::run_logged(supervisor, process)?;
        if finished.ending != Ending::Exited(0) {
            return Ok(Some((VerifyFailure::CommitRefused, output)));
        }
    }
    let left = supervisor.uncommitted()?;
    Ok((!left.is_empty())
        .then(|| (VerifyFailure::Uncommittable(text::first_few(left, 10)), String::new())))
}

/// If the agent has gone on from the run's branch to another, moves the run's branch up to the work
/// and checks it out. Says whether the run's branch is checked out now.
fn return_to_branch(git: &Git<'_>, branch: &str) -> bool {
    if git.current_branch().as_deref() == Some(branch) {
        return true;
    }
    let follows = match (git.resolve(&format!("refs/heads/{branch}")), git.resolve("HEAD")) {
        (Some(tip), Some(head)) => git.is_ancestor(&tip, &head),
        (tip, _) => tip.is_none(),
    };
    follows && git.read(&["switch", "--quiet", "--no-track", "--force-create", branch]).is_ok()
}

/// The subject is the first line of the agent's answer, if it gave one.
fn message(record: &Record) -> String {
    let first_line = record
        .result
        .answer
        .as_deref()
        .and_then(|answer| answer.lines().map(str::trim).find(|it| !it.is_empty()));
    let subject = first_line.map_or_else(
        || format!("Commit the work of {}", record.command),
        |line| text::clip(&escape::line(line), 72).into(),
    );
    format!(
        "{subject}\n\nRun {} of {} left these changes uncommitted.\n",
        record.id, record.command
    )
}
