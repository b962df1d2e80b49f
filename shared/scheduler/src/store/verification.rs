//! What a round of verification has found.

use jsc_git::CommitId;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The latest round in which the verify command was due.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Verification {
    /// The commit that was checked out.
    pub commit: Option<CommitId>,
    /// A commit of everything that was verified. It differs from `commit` if files were uncommitted.
    pub work: Option<CommitId>,
    /// How often the command has been due since the run was last asked for something.
    pub rounds: u32,
    /// Why the round failed, or `None` if it passed.
    pub failure: Option<VerifyFailure>,
    /// The failures and the end of what the command, or the hook that refused the commit, printed.
    pub output: String,
    pub refused: Option<crate::program::Refused>,
    /// Whether the work passes with the tests as they were at the base, if it changed any of them.
    pub passes_old_tests: Option<bool>,
    pub edited_tests: Vec<String>,
    /// Whether its tests fail without its change to the code, if that has been tried to the end.
    pub proved: Option<bool>,
    /// The code that it has written, if the command passes even when all of that is unreadable.
    pub untested: Vec<String>,

    /// The same work had failed in the round before.
    pub is_flaky: bool,
    /// After a failure, the ignored files of the agent's checkout that a fresh one lacks.
    pub ignored: Vec<String>,
    /// The setup and verify commands, if they ran in a fresh checkout.
    #[serde(rename = "lines")]
    pub commands: Option<[Option<String>; 2]>,
}

impl Verification {
    /// The exit status of the verify command, if it ran and exited.
    pub(crate) fn exit(&self) -> Option<i32> {
        match self.failure {
            None => Some(0),
            Some(VerifyFailure::Exited(code)) => Some(code),
            Some(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum VerifyFailure {
    Exited(i32),
    Killed(i32),
    Exhausted(jsc_base::child::Resource),
    /// The command was ended after this many seconds.
    Hung(i64),
    /// In a fresh checkout of the work, the setup command ended in this way.
    Setup(String),
    /// The work changes these protected paths.
    Protected(Vec<String>),
    /// A commit holds a secret in these places.
    Secret(Vec<String>),
    /// These files are in the middle of a conflict.
    Unmerged(Vec<String>),
    /// A hook, or git itself, refused to commit what the agent had left.
    CommitRefused,
    /// These paths were still uncommitted after the commit.
    Uncommittable(Vec<String>),
    /// Another cause, in words.
    Other(String),
}

impl VerifyFailure {
    /// Whether a command failed, which may go another way next time.
    pub(crate) fn is_of_a_command(&self) -> bool {
        matches!(
            self,
            VerifyFailure::Exited(_)
                | VerifyFailure::Killed(_)
                | VerifyFailure::Exhausted(_)
                | VerifyFailure::Hung(_)
                | VerifyFailure::Setup(_)
        )
    }
}

impl fmt::Display for VerifyFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            VerifyFailure::Exited(141) | VerifyFailure::Killed(13) => f.write_str(
                "the verify command failed by SIGPIPE: a command in a pipe, such as `head` or \
                 `grep -q`, stopped reading early",
            ),
            VerifyFailure::Secret(places) => {
                write!(f, "the work contains a secret or a key, in {}", places.join(", "))
            }
            VerifyFailure::Unmerged(paths) => {
                write!(f, "these files have an unresolved conflict: {}", paths.join(", "))
            }
            VerifyFailure::Exited(code) => write!(f, "the verify command exited {code}"),
            VerifyFailure::Killed(signal) => {
                write!(f, "the verify command was killed by signal {signal}")
            }
            VerifyFailure::Exhausted(resource) => {
                write!(f, "the verify command {}", jsc_base::child::Status::Exhausted(*resource))
            }
            VerifyFailure::Hung(seconds) => write!(
                f,
                "the verify command hung, and was ended after {}, far longer than any pass has taken",
                jsc_base::span::roughly(*seconds)
            ),
            VerifyFailure::Setup(status) => {
                write!(f, "in a fresh checkout of the work, the setup command {status}")
            }
            VerifyFailure::Protected(paths) => {
                write!(f, "the work changes protected paths: {}", paths.join(", "))
            }
            VerifyFailure::CommitRefused => {
                f.write_str("git or one of its hooks refused to commit the work")
            }
            VerifyFailure::Uncommittable(paths) => {
                write!(f, "these paths could not be committed: {}", paths.join(", "))
            }
            VerifyFailure::Other(cause) => f.write_str(cause),
        }
    }
}
