//! Commits what the agent left uncommitted, before its work is verified.

use super::{Run, verify::Rejection};
use crate::checkout::{Checkout, Imported};
use crate::program::{Role, Wait};
use crate::results::secrets::fit_as_subject;
use crate::run::control::Stop;
use crate::store::VerifyFailure;
use jsc_base::{show, text};
use jsc_git::status::Entry;

/// Commits with the user's hooks. Returns the refusal, if there is one.
pub(super) fn commit(
    run: &Run<'_>,
    checkout: &Checkout<'_>,
    Imported { files, uncommitted, .. }: &Imported,
) -> Result<Option<Rejection>, Stop> {
    let mut paths = files.work.clone();
    let is_new_leftover = |file: &Entry| file.is_new() && files.leftovers.contains(&file.path);
    let new_leftovers: Vec<_> = uncommitted
        .iter()
        .filter(|file| is_new_leftover(file))
        .map(|file| file.path.clone())
        .collect();
    // A hook may reformat files and leave them unstaged, which takes a second commit.
    for _ in 0..2 {
        if let Err(error) =
            checkout.git().unstage(&new_leftovers).and_then(|()| checkout.git().stage(&paths))
        {
            return Ok(Some(Rejection::of_commit(error.to_string(), None)));
        }
        run.log(&format!(
            "[committing {} that the agent left]",
            text::counted(paths.len(), "file")
        ));
        let script =
            "git diff --cached --quiet || git commit --quiet --cleanup=whitespace --file=-";
        let site = run.site()?;
        let finished =
            site.shell(Role::Hook, script).reading(message(run)).run(Wait::Logged(run.host));
        run.monitor.control.poll()?;
        if !finished.succeeded() {
            let output = text::lossy(&finished.stdout).into_owned();
            let refused = site.log_refused(run.host, "", &output);
            return Ok(Some(Rejection::of_commit(output, refused)));
        }
        let left = checkout.uncommitted()?.into_iter().filter(|file| {
            !files.leftovers.contains(&file.path)
                && (!file.is_new() || files.work.contains(&file.path))
        });
        paths = left.map(|it| it.path).collect();
        if paths.is_empty() {
            return Ok(None);
        }
    }
    let paths = text::first_few(paths.iter().map(|it| show(it)).collect(), 10);
    Ok(Some(VerifyFailure::Uncommittable(paths).into()))
}

/// The subject is the first line of the agent's answer, or else of a queued task.
fn message(run: &Run<'_>) -> String {
    let record = run.record;
    let task = run
        .monitor
        .dir
        .prompts(0)
        .ok()
        .filter(|_| record.job == jsc_filters::wire::schedule::QUEUE);
    let task = task.as_ref().and_then(|it| it.prompt.instructions.lines().next());
    let subject = record.result.first_line().or(task).map_or_else(
        || format!("Commit the work of {}", record.job),
        |line| fit_as_subject(run.env, record, line),
    );
    format!("{subject}\n\nThese changes were left uncommitted by {}.\n", record.full_name())
}
