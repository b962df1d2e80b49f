//! The two steps before the agent: making the checkout, and the setup command.

use super::Run;
use crate::results::earlier;
use jsc_base::{parallel, text};

use crate::run::control::Stop;
use crate::store::{Cause, Note, Step, StepKind};
use std::time::Instant;

/// Makes the checkout ready. A new request does not inherit half a merge from the one before it.
pub(super) fn checkout(run: &Run<'_>) -> Result<StepKind, Stop> {
    let step = make_checkout(run)?;
    if run.record.has_given_up() && run.record.work_steps().next().is_none() {
        super::fit::go_back(run)?;
    }
    Ok(step)
}

fn make_checkout(run: &Run<'_>) -> Result<StepKind, Stop> {
    let (record, began) = (run.record, Instant::now());
    let (Some(checkout), Some(own)) = (run.checkout(), &record.checkout) else {
        return Ok(StepKind::Checkout { created: false });
    };
    if checkout.is_ready() {
        // A suspended run finds everything as it left it.
        return Ok(StepKind::Checkout { created: false });
    }
    run.monitor.save_progress();
    run.log(&format!("[checkout of {}]", own.public_branch()));
    let context = run.context;
    let (left_out, results) =
        parallel::join(|| checkout.prepare(own, record), || earlier::describe(context, record));
    run.earlier.replace(Some(results));
    let left_out = left_out?;
    if !left_out.is_empty() {
        let files = text::first_few(left_out, 10).join(", ");
        run.log(&format!("[.worktreeinclude: not copied, being links, already there, or not named in UTF-8: {files}]"));
    }
    run.log(&format!("[checkout took {:.1}s]", began.elapsed().as_secs_f64()));
    Ok(StepKind::Checkout { created: true })
}

pub(super) fn setup(run: &Run<'_>) -> Result<StepKind, Stop> {
    let (config, site) = (&run.record.config, run.site()?);
    if let Some(checkout) = run.checkout() {
        if run.record.result.snapshot.is_some() {
            checkout.stage_moved_submodules()?;
        }
        let steps = &run.record.latest.steps[..];
        let is_new = run.record.earlier.is_empty()
            && run.record.result.snapshot.is_none()
            && matches!(steps, [Step { kind: StepKind::Checkout { created: true }, .. }, _]);
        let ran = checkout.not_counting(is_new, || checkout.set_up(&site, run.host, config))?;
        ran.map_err(|failure| Stop::new(Cause::Error, Note::text(failure)))?;
        checkout.ignore_new_lock_files(&site, run.host);
    }
    Ok(StepKind::Setup { serves: run.host.has_services() || config.teardown.is_some() })
}
