//! Runs git so that it never prompts, never hangs, and runs none of the user's hooks.

use crate::base::child::{self, Finished, Status};
use crate::base::input::Limit;
use crate::base::lock::Lock;
use crate::base::text;
use crate::sources::environment::Environment;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

/// Enough to check out a large tree.
const LOCAL: Duration = Duration::from_secs(600);
const REMOTE_SECONDS: u64 = 20;
const SETTINGS: [&str; 5] = [
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "gc.auto=0",
    "maintenance.auto=false",
    "credential.interactive=false",
];
const VARIABLES: [(&str, &str); 7] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", ""),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
    ("GCM_INTERACTIVE", "never"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("LC_ALL", "C"),
];

/// Git's output without its last newline, or its complaint.
pub(crate) type Answer = Result<String, String>;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Git<'a> {
    pub dir: &'a Path,
    pub env: &'a Environment,
}

impl Git<'_> {
    pub(crate) fn read(&self, args: &[&str]) -> Answer {
        self.read_with_stdin(args, b"")
    }

    pub(crate) fn read_with_stdin(&self, args: &[&str], stdin: &[u8]) -> Answer {
        self.answer(args, &self.run(args, stdin, LOCAL, None))
    }

    /// For a change to refs or worktrees. Even if we are killed, the turn lasts as long as git does.
    pub(crate) fn write_locked(&self, turn: Option<&Lock>, args: &[&str]) -> Answer {
        self.answer(args, &self.run(args, b"", LOCAL, turn))
    }

    /// For what talks to the remote, within `$JSC_GIT_TIMEOUT` seconds.
    pub(crate) fn remote(&self, args: &[&str]) -> Answer {
        let seconds = self.env.get("JSC_GIT_TIMEOUT").and_then(|text| text::digits(&text));
        self.answer(
            args,
            &self.run(args, b"", Duration::from_secs(seconds.unwrap_or(REMOTE_SECONDS)), None),
        )
    }

    /// The commit that a full ref name, or `HEAD`, stands at.
    pub(crate) fn resolve(&self, name: &str) -> Option<String> {
        self.read(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")]).ok()
    }

    /// The branch that is checked out; `None` on a detached `HEAD`.
    pub(crate) fn current_branch(&self) -> Option<String> {
        self.read(&["symbolic-ref", "--quiet", "--short", "HEAD"]).ok()
    }

    /// Even on TERM, git now and then leaves a lock behind in the user's repository.
    fn run(&self, args: &[&str], stdin: &[u8], timeout: Duration, turn: Option<&Lock>) -> Finished {
        let mut git = self.env.apply(Command::new("git"));
        git.arg("-C").arg(self.dir).args(SETTINGS.iter().flat_map(|setting| ["-c", setting]));
        child::run_with_grace(git.args(args).envs(VARIABLES), stdin, timeout, Limit::mib(64), turn)
    }

    fn answer(&self, args: &[&str], finished: &Finished) -> Answer {
        if finished.succeeded() {
            return Ok(text::lossy(&finished.stdout).trim_end_matches('\n').into());
        }
        let stderr = text::lossy(&finished.stderr);
        // Git's last lines are advice; the cause comes first.
        let cause = stderr.lines().map(str::trim).find(|line| {
            ["fatal:", "error:", "!", "ssh:"].iter().any(|start| line.starts_with(start))
        });
        let verb =
            args.iter().find(|arg| !arg.starts_with('-') && !arg.contains('=')).unwrap_or(&"");
        Err(self.env.redact(&match (&finished.status, cause) {
            (Status::Exited(_), Some(cause)) => format!("git {verb}: {}", text::clip(cause, 300)),
            _ => format!("git {verb} {}", finished.account()),
        }))
    }
}
