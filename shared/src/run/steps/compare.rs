//! The two steps that run the verify line for comparison: on the run's base after a failure, and with
//! the old tests after a pass. Both use a throwaway checkout, so a crash cannot disturb the work.

use super::verify::{drop_if_duplicate, edited_tests};
use crate::base::child::Status;
use crate::base::text;
use crate::git::command::Git;
use crate::git::commit::CommitId;
use crate::git::error::GitResult;
use crate::git::repo::Repo;
use crate::git::staging::OWN_IDENTITY;
use crate::results::changes;
use crate::run::control::Stop;
use crate::run::process::{self, Ending, Process};
use crate::run::supervisor::Supervisor;
use crate::run::trial;
use crate::run::trial::Trial;
use crate::run::worktree::Scratch;
use crate::store::note::Note;
use crate::store::record::Cause;
use crate::store::result::{Verification, VerifyFailure};

/// Ends the run as failed, with a note if its base fails too.
pub(super) fn base(supervisor: &mut Supervisor<'_>) -> Result<(), Stop> {
    let Some(verify) = supervisor.record.result.verify.clone() else { return Ok(()) };
    let Some(failure) = verify.failure else { return Ok(()) };
    if supervisor.record.usd_left() == Some(0.0) {
        supervisor.note(Note::BudgetSpent);
    }
    let is_the_lines = matches!(failure, VerifyFailure::Exited(_) | VerifyFailure::Killed(_));
    let found = base_of(supervisor, verify.commit.as_ref())?;
    if is_the_lines && let Some((repo, base)) = found.clone() {
        supervisor.log.line("[verify on the run's base]");
        match try_lines(supervisor, repo, &base, |_| Ok(())) {
            Ok(Trial::Passed) => {}
            Ok(Trial::VerifyFailed(_)) => supervisor.note(Note::BaseFails),
            Ok(trial) => {
                supervisor.note(Note::BaseUnknown { cause: trial.failure().unwrap_or_default() })
            }
            Err(Stop { cause: Cause::Error | Cause::Deadline, reason }) => {
                supervisor.note(Note::BaseUnknown { cause: reason.to_string() })
            }
            Err(stop) => return Err(stop),
        }
    }
    if let (Some((_, base)), Some(work)) = (&found, &verify.work) {
        drop_if_duplicate(supervisor, [base, work]);
    }
    let last_line = text::last_line(&verify.output);
    Err(Stop::new(Cause::Error, Note::VerifyFailed { failure, rounds: verify.rounds, last_line }))
}

/// Tries the work with the tests that it changed or deleted as they were at the base.
pub(super) fn old_tests(supervisor: &mut Supervisor<'_>) -> Result<(), Stop> {
    let Some(Verification { commit, work: Some(work), .. }) =
        supervisor.record.result.verify.clone()
    else {
        return Ok(());
    };
    let Some((repo, base)) = base_of(supervisor, commit.as_ref())? else { return Ok(()) };
    let tests = edited_tests(&repo.git, &supervisor.record.config, [&base, &work])?;
    supervisor.log.line(&format!(
        "[verify with the old version of {}]",
        text::first_few(tests.clone(), 5).join(", ")
    ));
    let trial = try_lines(supervisor, repo, &work, |git| {
        git.restore(&base, &tests)?;
        // They are committed, because a verify line may insist on a clean checkout.
        let commit = [
            "commit",
            "--quiet",
            "--no-gpg-sign",
            "--allow-empty",
            "--message=Restore the old tests",
        ];
        git.read(&[&OWN_IDENTITY[..], &commit].concat()).map(drop)
    })?;
    let passes = matches!(trial, Trial::Passed);
    if !passes {
        supervisor.note(Note::FailsOldTests);
    }
    if let Some(verify) = &mut supervisor.record.result.verify {
        verify.passes_old_tests = Some(passes);
    }
    Ok(())
}

fn base_of<'a>(
    supervisor: &Supervisor<'a>,
    head: Option<&CommitId>,
) -> Result<Option<(Repo<'a>, CommitId)>, Stop> {
    let repo = supervisor.context.repo()?;
    Ok(repo.and_then(|repo| Some((repo, changes::base_of(&repo, &supervisor.record, head?)?))))
}

/// Checks out `commit`, lets `prepare` change it, and runs the setup and verify lines there.
fn try_lines(
    supervisor: &mut Supervisor<'_>,
    repo: Repo<'_>,
    commit: &CommitId,
    prepare: impl FnOnce(&Git<'_>) -> GitResult<()>,
) -> Result<Trial, Stop> {
    // The setup line is about to start its servers again.
    process::end_services(supervisor);
    supervisor.save();
    let control = supervisor.control;
    let interrupt = || control.poll().is_err();
    let repo = Repo { git: Git { interrupt: Some(&interrupt), ..repo.git }, ..repo };
    let scratch = Scratch::create(&repo, commit);
    control.poll()?;
    let scratch = scratch?;
    prepare(&Git { dir: &scratch.folder, ..repo.git })?;
    let arguments = trial::arguments(&scratch, &supervisor.record.config);
    let process = Process::shell(trial::SCRIPT, &arguments.each_ref().map(String::as_str));
    let (finished, output) =
        process::run_logged(supervisor, Process { folder: Some(&scratch.folder), ..process })?;
    let status = match finished.ending {
        Ending::Exited(code) => Status::Exited(code),
        Ending::Killed(signal) => Status::Signalled(signal),
        Ending::Aborted | Ending::Stopped(_) => Status::Interrupted,
    };
    Ok(Trial::of(&scratch, status, output))
}
