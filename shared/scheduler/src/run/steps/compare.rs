//! The two steps that run the verify command for comparison: on the run's base after a failure, and with
//! the old tests after a pass.

use super::Run;
use super::verify::drop_if_duplicate;
use jsc_base::text;

use crate::program::Role;
use crate::results::{kinds::Kinds, work::Work};
use crate::run::{control::Stop, monitor::Fact};
use crate::store::{Cause, Note, StepKind, Verification, VerifyFailure};

/// Ends the run as failed, with a note if its base fails too.
pub(super) fn base(run: &Run<'_>) -> Result<StepKind, Stop> {
    let Some(Verification {
        failure: Some(failure), commit, work, rounds, output, refused, ..
    }) = run.record.result.verify.clone()
    else {
        return Ok(StepKind::VerifyBase);
    };
    if let Some(refused) = refused {
        run.monitor.note(Note::Refused(refused));
    }
    if run.record.usd_left() == Some(0.0) {
        run.monitor.note(Note::BudgetSpent);
    }
    if let (Some(repo), Some(head), Some(whole)) = (&run.repo, commit, work) {
        let base = Work::of_run(repo, run.record, &head)?.base;
        if matches!(
            failure,
            VerifyFailure::Exited(_) | VerifyFailure::Killed(_) | VerifyFailure::Hung(_)
        ) {
            run.log("[verify on the run's base]");
            run.monitor.save_progress();
            let tried = run.scratch(repo, &base).map(|scratch| run.setup_and_verify(&scratch));
            let unknown = |cause: String| run.monitor.note(Note::BaseUnknown { cause });
            match (run.monitor.control.poll(), tried) {
                (Err(Stop { cause: Cause::Deadline, reason }), _) => unknown(reason.to_string()),
                (Err(stop), _) => return Err(stop),
                (_, Ok(Ok(()))) => {}
                (_, Ok(Err(failed))) if failed.role == Role::Verify => {
                    run.monitor.note(Note::BaseFails)
                }
                (_, Ok(Err(failed))) => unknown(failed.to_string()),
                (_, Err(error)) => unknown(error.message),
            }
        }
        drop_if_duplicate(run, [&base, &whole], false);
    }
    let last_line = text::last_line(&output);
    Err(Stop::new(Cause::Error, Note::VerifyFailed { failure, rounds, last_line }))
}

/// Tries the work with the tests that it changed or deleted as they were at the base.
pub(super) fn old_tests(run: &Run<'_>) -> Result<StepKind, Stop> {
    if let (Some(repo), Some(verify @ Verification { commit: Some(head), work: Some(whole), .. })) =
        (&run.repo, &run.record.result.verify)
    {
        let base = Work::of_run(repo, run.record, head)?.base;
        let tests = Kinds::of(&repo.git, &run.record.config, [&base, whole])?.edited_tests();
        run.log(&format!(
            "[verify with the old version of {}]",
            text::first_few(tests.clone(), 5).join(", ")
        ));
        run.monitor.save_progress();
        let scratch = run.scratch(repo, whole)?;
        // They are committed, because a verify command may insist on a clean checkout.
        scratch.git().commit_from(&base, &tests)?;
        let passes = run.setup_and_verify(&scratch).is_ok();
        run.monitor.control.poll()?;
        if !passes {
            run.monitor.note(Note::FailsOldTests);
        }
        run.monitor.report(Fact::Verified(Verification {
            passes_old_tests: Some(passes),
            ..verify.clone()
        }));
    }
    Ok(StepKind::VerifyOldTests)
}
