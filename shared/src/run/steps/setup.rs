//! The setup step, which prepares a new worktree with the user's line.

use crate::git::command::Git;
use crate::run::control::Stop;
use crate::run::process::{self, Process};
use crate::run::supervisor::Supervisor;
use crate::run::worktree::baseline;
use crate::store::record::Cause;

pub(super) fn run(supervisor: &mut Supervisor<'_>) -> Result<(), Stop> {
    let line = supervisor.record.config.setup.clone().unwrap_or_default();
    supervisor.log.line(&format!("[setup: {line}]"));
    let mut process = Process::shell(&line, &[]);
    process.variables.push(("JSC_SETUP", supervisor.record.id.clone()));
    let ran = process::run_logged(supervisor, process);
    // However the line ended, what it has left is not the agent's work.
    baseline::record(&Git::new(supervisor.record.folder(), supervisor.env), &[])?;
    match ran?.0.failure("the setup line") {
        Some(reason) => Err(Stop::new(Cause::Error, reason)),
        None => Ok(()),
    }
}
