//! Why a git command failed.

use crate::base::child::{Finished, Status};
use crate::base::exit::Error;
use crate::base::text;
use crate::sources::environment::Environment;
use std::fmt;

/// What a git command printed, without its last newline, or why it failed.
pub(crate) type GitResult<T = String> = Result<T, GitError>;

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct GitError {
    /// The subcommand, such as `fetch`.
    verb: String,
    status: Status,
    /// What git printed on stderr, with tokens hidden.
    stderr: String,
}

impl GitError {
    pub(super) fn new(args: &[&str], finished: &Finished, env: &Environment) -> GitError {
        let verb = args.iter().find(|arg| !arg.starts_with('-') && !arg.contains('='));
        GitError {
            verb: verb.map(|verb| verb.to_string()).unwrap_or_default(),
            status: finished.status.clone(),
            stderr: env.redact(&text::lossy(&finished.stderr)),
        }
    }

    /// Git's exit status. It is 128 when git refuses a command outright, and mostly 1 when the
    /// answer is no or only a part of the work failed.
    pub(crate) fn code(&self) -> Option<i32> {
        match self.status {
            Status::Exited(code) => Some(code),
            _ => None,
        }
    }

    pub(crate) fn is_timeout(&self) -> bool {
        matches!(self.status, Status::TimedOut(_))
    }

    /// The first line in which git reports an error. The lines after it are advice.
    fn cause(&self) -> Option<&str> {
        let starts = ["fatal:", "error:", "!", "ssh:"];
        let mut lines = self.stderr.lines().map(str::trim).filter(|line| !line.is_empty());
        let error = lines.clone().find(|line| starts.iter().any(|start| line.starts_with(start)));
        error.or_else(|| lines.next_back())
    }
}

impl fmt::Display for GitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let GitError { verb, status, .. } = self;
        match (status, self.cause().map(|cause| text::clip(cause, 300))) {
            (Status::Exited(_), Some(cause)) => write!(f, "git {verb}: {cause}"),
            (_, Some(cause)) => write!(f, "git {verb} {status}: {cause}"),
            (_, None) => write!(f, "git {verb} {status}"),
        }
    }
}

impl From<GitError> for Error {
    fn from(error: GitError) -> Error {
        Error::input(error.to_string())
    }
}

impl std::error::Error for GitError {}
