//! The step that tests the tests, after a pass. No model is asked.

use super::Run;
use crate::results::{kinds::Kinds, work::Work};
use crate::run::{control::Stop, monitor::Fact};
use crate::store::{Cause, StepKind, Verification};
use jsc_base::{child::Status, text};
use jsc_git::{CommitId, Repo};

/// Text that no language accepts. PHP would take anything that stands before its tag.
const NONSENSE: &str =
    "<?php ) ] } {) This file is unreadable on purpose, to see whether a test reads it. \"\n";

pub(super) fn run(run: &Run<'_>) -> Result<StepKind, Stop> {
    let (Some(repo), Some(verify)) = (&run.repo, &run.record.result.verify) else {
        return Ok(StepKind::Evidence);
    };
    // A trial says nothing unless the pass was in a fresh checkout too.
    let Verification { commit: Some(head), work: Some(whole), commands: Some(_), .. } = verify
    else {
        return Ok(StepKind::Evidence);
    };
    let git = &repo.git;
    let ground = Work::of_run(repo, run.record, head)?.base;
    let Kinds { tests, code } = Kinds::of(git, &run.record.config, [&ground, whole])?;
    if code.is_empty() {
        return Ok(StepKind::Evidence);
    }
    let counts = git.line_counts([&ground, whole])?;
    let grown = counts.iter().filter(|count| count.added > 0).map(|count| &count.path);
    let grown: std::collections::HashSet<_> = grown.collect();
    let written = Vec::from_iter(code.iter().filter(|file| grown.contains(&file.path)));
    if written.is_empty() {
        return Ok(StepKind::Evidence);
    }

    let mut found = verify.clone();
    if tests.iter().any(|file| file.status != b'D') {
        run.log("[trial: the tests without the change to the code]");
        let old = code.iter().map(|file| (&*file.path, &*file.old_mode, &*file.old_blob));
        found.proved = fails(run, repo, &git.with_files(repo.git_dir, whole, old)?)?;
    }
    if found.proved != Some(true) && run.monitor.control.poll().is_ok() {
        run.log("[trial: the tests with the changed code made unreadable]");
        let blob = git.store(NONSENSE.as_bytes())?;
        let spoiled = written.iter().map(|file| (&*file.path, &*file.mode, &*blob));
        if fails(run, repo, &git.with_files(repo.git_dir, whole, spoiled)?)? == Some(false) {
            found.untested =
                text::first_few(written.iter().map(|file| file.path.clone()).collect(), 20);
        }
    }
    run.monitor.report(Fact::Verified(found));
    Ok(StepKind::Evidence)
}

/// Whether the commands fail on a commit. That is unknown if they are cut off, which takes no pass away.
fn fails(run: &Run<'_>, repo: &Repo<'_>, commit: &CommitId) -> Result<Option<bool>, Stop> {
    run.monitor.save_progress();
    let tried = run.scratch(repo, commit).map(|scratch| run.setup_and_verify(&scratch));
    match run.monitor.control.poll() {
        Err(stop) if stop.cause != Cause::Deadline => return Err(stop),
        _ => {}
    }
    let has_failed = match tried {
        Ok(Ok(())) => Some(false),
        Ok(Err(failure)) if matches!(failure.status, Status::Exited(_) | Status::Signalled(_)) => {
            Some(true)
        }
        _ => None,
    };
    run.log(match has_failed {
        Some(true) => "[the trial failed, as it should]",
        Some(false) => "[the trial passed]",
        None => "[the trial was cut off]",
    });
    Ok(has_failed)
}
