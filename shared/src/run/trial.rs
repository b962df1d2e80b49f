//! Runs the setup and verify lines in a throwaway checkout.

use super::process::end_processes;
use super::worktree::Scratch;
use super::worktree::hooks::git_settings;
use crate::base::child::{Bounds, Status};
use crate::base::input::Limit;
use crate::base::places::show;
use crate::base::{child, text};
use crate::git::repo::Repo;
use crate::store::result::TEXT_MAX;
use crate::store::run_config::RunConfig;
use std::time::Duration;

/// One shell runs both lines, so that a server which the first leaves running serves the second. The
/// file in `$3` shows that the first has succeeded.
pub(super) const SCRIPT: &str =
    r#"exec 2>&1; "$0" -c -- "$1" || exit; : >"$3"; exec "$0" -c -- "$2""#;

/// How the lines ended.
#[derive(Debug)]
pub(crate) enum Trial {
    Passed,
    SetupFailed(Failure),
    VerifyFailed(Failure),
}

#[derive(Debug)]
pub(crate) struct Failure {
    pub status: Status,
    /// The end of what the lines printed.
    pub output: String,
}

/// The arguments of [`SCRIPT`].
pub(super) fn arguments(scratch: &Scratch, config: &RunConfig) -> [String; 3] {
    let [setup, verify] =
        [&config.setup, &config.verify].map(|line| line.clone().unwrap_or(":".into()));
    [setup, verify, show(&scratch.own_file("setup-done"))]
}

impl Trial {
    pub(super) fn of(scratch: &Scratch, status: Status, output: String) -> Trial {
        match status {
            Status::Exited(0) => Trial::Passed,
            _ if scratch.own_file("setup-done").exists() => {
                Trial::VerifyFailed(Failure { status, output })
            }
            _ => Trial::SetupFailed(Failure { status, output }),
        }
    }

    /// Runs the lines outside any run, within the time that a run may take.
    pub(crate) fn run(
        repo: &Repo<'_>,
        scratch: &Scratch,
        command: &str,
        config: &RunConfig,
    ) -> Trial {
        let (env, id) = (repo.git.env, scratch.name());
        let mut shell = env.apply(child::shell(SCRIPT));
        shell
            .arg(child::SHELL)
            .args(arguments(scratch, config))
            .current_dir(&scratch.folder)
            .env("PWD", &scratch.folder);
        shell.envs([("JSC_RUN", &*id), ("JSC_COMMAND", command)]).env("JSC_PROJECT", repo.git.dir);
        shell.env("GIT_CONFIG_PARAMETERS", git_settings(Some(repo), false));
        let timeout = Duration::from_secs(config.max_runtime_seconds.unsigned_abs());
        let bounds = Bounds { timeout, limit: Limit::kib(64), keeps_end: true, interrupt: None };
        let finished = child::run_with_grace(&mut shell, b"", bounds, None);
        end_processes(&id, None);
        let output = env.redact(text::lossy(&finished.stdout).trim_end());
        Trial::of(scratch, finished.status, text::clip_start(&output, TEXT_MAX).into())
    }

    /// Says which line failed and how, if one did.
    pub(crate) fn failure(&self) -> Option<String> {
        let (line, failure) = match self {
            Trial::Passed => return None,
            Trial::SetupFailed(failure) => ("setup", failure),
            Trial::VerifyFailed(failure) => ("verify", failure),
        };
        let last_line = text::last_line(&failure.output).map(|said| format!(": {said}"));
        Some(format!("the {line} line {}{}", failure.status, last_line.unwrap_or_default()))
    }
}
