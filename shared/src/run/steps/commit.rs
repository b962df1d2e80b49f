//! Commits what the agent left uncommitted, before its work is verified.

use super::{Run, verify::Refused};
use crate::base::{escape, show, text};
use crate::checkout::Checkout;
use crate::line::{Role, Wait};
use crate::run::control::Stop;
use crate::store::{Record, VerifyFailure};

/// Commits with the user's hooks. Returns the refusal, if there is one.
pub(super) fn leftovers(run: &Run<'_>, checkout: &Checkout<'_>) -> Result<Option<Refused>, Stop> {
    let left =
        || checkout.uncommitted().map(|all| Vec::from_iter(all.into_iter().map(|it| it.path)));
    // A hook may reformat files and leave them unstaged, which takes a second commit.
    for _ in 0..2 {
        let paths = left()?;
        if paths.is_empty() {
            return Ok(None);
        }
        if let Err(error) = checkout.git().stage(&paths) {
            return Ok(Some((VerifyFailure::CommitRefused, error.to_string())));
        }
        run.log(&format!(
            "[committing {} that the agent left]",
            text::counted(paths.len(), "file")
        ));
        let script =
            "git diff --cached --quiet || git commit --quiet --cleanup=whitespace --file=-";
        let finished = run
            .site()?
            .shell(Role::Hook, script)
            .reading(message(run.record))
            .run(Wait::Logged(run.host));
        run.monitor.control.poll()?;
        if !finished.succeeded() {
            return Ok(Some((VerifyFailure::CommitRefused, text::lossy(&finished.stdout).into())));
        }
    }
    let left: Vec<_> = left()?.iter().map(|path| show(path)).collect();
    Ok((!left.is_empty())
        .then(|| (VerifyFailure::Uncommittable(text::first_few(left, 10)), String::new())))
}

/// The subject is the first line of the agent's answer, if it gave one.
fn message(record: &Record) -> String {
    let subject = record.result.first_line().map_or_else(
        || format!("Commit the work of {}", record.command),
        |line| text::clip(&escape::line(line), 72).into(),
    );
    format!(
        "{subject}\n\nRun {} of {} left these changes uncommitted.\n",
        record.id, record.command
    )
}
