//! The checkout step, which makes the run's worktree unless an earlier attempt left it.

use crate::base::text;
use crate::run::control::Stop;
use crate::run::supervisor::Supervisor;
use crate::run::worktree;
use crate::store::step::StepKind;
use std::time::Instant;

pub(super) fn run(supervisor: &mut Supervisor<'_>) -> Result<(), Stop> {
    let (control, began) = (supervisor.control, Instant::now());
    let (Some(mut repo), Some(worktree)) =
        (supervisor.context.repo()?, &supervisor.record.worktree)
    else {
        return Ok(());
    };
    if worktree::is_ready(&repo, worktree) {
        if !supervisor.record.latest.revives {
            worktree::take_branch_back(&repo, worktree)?;
        }
        return Ok(());
    }
    let _ = supervisor.dir.save_progress(&supervisor.record);
    supervisor.log.line(&format!("[checkout of {}]", worktree.branch));
    let interrupt = || control.poll().is_err();
    repo.git.interrupt = Some(&interrupt);
    let made = worktree::create(&repo, worktree);
    // A git command that was interrupted fails, and the interruption is then the real reason.
    control.poll()?;
    let left_out = made?;
    if let Some(StepKind::Checkout { created }) = supervisor.step() {
        *created = true;
    }
    if !left_out.is_empty() {
        let files = text::first_few(left_out, 10).join(", ");
        supervisor.log.line(&format!(
            "[.worktreeinclude: not copied, being links, already there, or not named in UTF-8: {files}]"
        ));
    }
    supervisor.log.line(&format!("[checkout took {:.1}s]", began.elapsed().as_secs_f64()));
    Ok(())
}
