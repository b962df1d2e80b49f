//! The facts that make up a run's message. They are stored as data, and worded when they are shown.

use super::{VerifyFailure, follow_up::RECONNECTS, history::backoff_seconds};
use crate::program::Refused;
use jsc_base::{Time, child::quote, span::roughly};
use jsc_filters::wire::{Agent, StepName};
use serde::{Deserialize, Serialize};
use std::fmt;

/// Why an attempt ended, or something else about it that a person should know.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "note", rename_all = "kebab-case")]
pub(crate) enum Note {
    /// An error in the words of the agent, git or the system.
    Text {
        text: String,
    },
    Exited {
        program: String,
        code: i32,
        last_line: Option<String>,
    },
    Killed {
        program: String,
        signal: i32,
        last_line: Option<String>,
    },
    Deadline {
        seconds: i64,
        /// The step that it cut off.
        #[serde(default)]
        step: Option<StepName>,
    },
    Stopped,
    Suspended,
    HandedOff,
    /// Another machine took the run's slot.
    Displaced,
    SupervisorSignalled,
    /// The gate ended the agent's turn during a pause.
    Gated,
    /// The agent refused tool calls that these flags of `jsc-set` would allow.
    Denied {
        #[serde(rename = "command")]
        job: String,
        flags: Vec<String>,
    },
    /// The sandbox kept something from a line that failed, or from the agent.
    Refused(Refused),
    /// The subscription plan's limit was reached, and the agent went on as paid extra usage.
    PaidOverage,
    AgentHeld {
        agent: Agent,
        until: Time,
    },
    ConversationGone,
    LogIncomplete {
        cause: String,
    },
    /// The agent could not reach its service, or the service failed.
    Outage,
    /// That happened halfway, for this time in a row.
    OutageHalfway {
        count: u32,
    },
    /// No fix round was begun, because `--usd-per-run` was used up.
    BudgetSpent,
    /// The work failed verification in its last round.
    VerifyFailed {
        failure: VerifyFailure,
        rounds: u32,
        last_line: Option<String>,
    },
    /// The verify command fails on the commit that the run started from, too.
    BaseFails,
    BaseUnknown {
        cause: String,
    },

    FailsOldTests,
    /// The work was verified alone, for this reason.
    NotFitted {
        cause: String,
    },
    /// The work is as it was when the reviewer objected, for this reason.
    NotRevised {
        cause: String,
    },
    /// The result is as it was before the update, which failed for this reason.
    NotUpdated {
        cause: String,
    },

    AwaitsParents,
    /// No commit could be made of its parents' work. The same would happen at every tick.
    NoCommitToBuildOn,
    /// These files of the agent's were not committed.
    LeftOut {
        paths: Vec<String>,
    },
    /// The branch's pull request had ended, so the new commits are in none.
    PullRequestEnded,
    /// The pull request has not been merged, for this reason.
    NotMerged {
        cause: String,
    },
    /// Work that the agent put elsewhere than on its `HEAD` has been kept under this ref.
    Kept {
        what: Stray,
        name: String,
    },
    /// The work was not put on the item's branch, for this reason.
    ItemBranchUnmoved {
        branch: String,
        cause: String,
    },
    /// The settings did not allow the work to be published, for this reason.
    NotPublished {
        cause: String,
    },
    /// The run started from the remote's branches as they were last fetched.
    FetchFailed {
        cause: String,
    },

    /// The agent has made a worktree, and left uncommitted files in it.
    OtherWorktree {
        path: String,
    },
    /// The checkout could not be removed, or a release before 0.3.0 has kept it.
    CheckoutKept {
        path: String,
        #[serde(default)]
        cause: Option<String>,
    },
    /// No commit can hold these paths, so they have been moved to a folder.
    SetAside {
        paths: Vec<String>,
        folder: String,
    },
    NotImported {
        cause: String,
    },
    BranchKept {
        branch: String,
        reason: BranchKept,
    },
}

/// Where an agent has left commits beside its work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Stray {
    Branch(String),
    Stash,
    Detached,
    Submodule(String),
    /// Somebody else had added to the run's branch, which the checkout's work has now replaced.
    Replaced,
    /// A fit or an update that has failed.
    GivenUp,
}

impl fmt::Display for Stray {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Stray::Branch(name) => write!(f, "the agent's branch {name}"),
            Stray::Stash => f.write_str("what the agent put in the stash"),
            Stray::Detached => f.write_str("a commit that was on no branch"),
            Stray::Submodule(path) => {
                write!(f, "in the submodule {path}, a commit that is not pushed")
            }
            Stray::GivenUp => f.write_str("the merge that was given up"),
            Stray::Replaced => f.write_str("what was added to the run's branch meanwhile"),
        }
    }
}

/// Why the branch of a run that was merged or dropped was not deleted.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum BranchKept {
    OthersCommits,
    /// It is checked out in the worktree at this path.
    CheckedOut(String),
}

impl Note {
    pub(crate) fn text(text: impl fmt::Display) -> Note {
        Note::Text { text: text.to_string() }
    }
}

/// The notes as one message, or `None` if there are none.
pub(crate) fn message<'a>(notes: impl IntoIterator<Item = &'a Note>) -> Option<String> {
    notes.into_iter().map(Note::to_string).reduce(|message, next| message + "; " + &next)
}

fn after_colon(text: &Option<String>) -> String {
    text.as_ref().map(|text| format!(": {text}")).unwrap_or_default()
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Note::Text { text } => f.write_str(text),
            Note::Exited { program, code, last_line } => {
                write!(f, "{program} exited {code}{}", after_colon(last_line))
            }
            Note::Killed { program, signal, last_line } => {
                write!(f, "{program} was killed by signal {signal}{}", after_colon(last_line))
            }
            Note::Deadline { seconds, step } => {
                if let Some(step) = step {
                    write!(f, "the {step} step was cut off when ")?;
                }
                let deadline = roughly(*seconds);
                write!(f, "the run reached its deadline of {deadline}, which --max-runtime changes")
            }
            Note::Stopped => f.write_str("stopped on request"),
            Note::Suspended => f.write_str("the run continues once the wait or pause is over"),
            Note::HandedOff => f.write_str("handed off"),
            Note::Displaced => {
                f.write_str("the run's claim lapsed, and another machine took its slot")
            }
            Note::SupervisorSignalled => f.write_str("the supervisor received a signal to stop"),
            Note::Gated => f.write_str(
                "the gate ended the agent's turn during a pause, and the run continues after it",
            ),
            Note::Denied { job, flags } => write!(
                f,
                "tools were denied: `jsc-set {} {}` would allow them",
                quote(job),
                flags.join(" ")
            ),
                        Note::Refused(refused) => refused.fmt(f),
                        Note::NotFitted { cause } => write!(f, "the work was not fitted to the other results: {cause}"),
            Note::NotRevised { cause } => write!(f, "the objection was not met, so the work is as it passed: {cause}"),
            Note::NotUpdated { cause } => write!(f, "the update failed, so the result is as it was: {cause}"),
            Note::PaidOverage => f.write_str(
                "the plan's usage limit was reached, so the agent went on as paid extra usage",
            ),
            Note::AgentHeld { agent, until } => {
                write!(f, "{agent} is held until {}", until.local())
            }
            Note::ConversationGone => {
                f.write_str("the conversation was gone, so the agent began a new one")
            }
            Note::LogIncomplete { cause } => write!(f, "part of the log is missing: {cause}"),
            Note::VerifyFailed { failure, rounds, last_line } => {
                write!(f, "{failure}{}", after_colon(last_line))?;
                if *rounds > 1 {
                    write!(f, " (round {rounds})")?;
                }
                Ok(())
            }
            Note::Outage => f.write_str("the agent's service was out of reach and nothing was spent, so the work is still to be done"),
            Note::OutageHalfway { count } if *count > RECONNECTS => write!(
                f,
                "the agent's service failed {count} times: a reply with `jsc-review` has the run go on"
            ),
            Note::OutageHalfway { count } => write!(
                f,
                "the agent's service failed, so the run goes on after {}",
                roughly(backoff_seconds(*count))
            ),
            Note::BudgetSpent => f.write_str("the run has used up its --usd-per-run"),
            Note::BaseFails => {
                f.write_str("the verify command also fails on the run's base, without its changes")
            }
            Note::BaseUnknown { cause } => {
                write!(f, "the verify command could not be tried on the starting commit: {cause}")
            }
            Note::LeftOut { paths } => write!(f, "these files are no part of the work: {}", paths.join(", ")),
            Note::NoCommitToBuildOn => f.write_str("`jsc-review retry` starts it again"),
            Note::AwaitsParents => f.write_str("it is published once the work that it builds on is merged on the remote"),
            Note::FailsOldTests => f.write_str("the work passes only with its edited tests"),
            Note::PullRequestEnded => f.write_str(
                "the branch's pull request is no longer open, and no second one was opened",
            ),
            Note::NotMerged { cause } => write!(f, "the pull request was not merged: {cause}"),
            Note::Kept { what, name } => write!(f, "{what} is kept as {name}"),
            Note::ItemBranchUnmoved { branch, cause } => write!(f, "the work is only on the run's own branch, and not on {branch}: {cause}"),
            Note::NotPublished { cause } => write!(f, "the work was not published: {cause}"),
            Note::FetchFailed { cause } => {
                write!(f, "the fetch failed, so the run may have started from old code: {cause}")
            }

            Note::OtherWorktree { path } => {
                write!(f, "the worktree {path} was made during the run, and has work in it")
            }
            Note::BranchKept { branch, reason } => {
                write!(f, "the branch {branch} stays: ")?;
                match reason {

                    BranchKept::OthersCommits => {
                        f.write_str("it has commits that the run did not make")
                    }
                    BranchKept::CheckedOut(path) => write!(f, "it is checked out in {path}"),
                }
            }
            Note::CheckoutKept { path, cause } => write!(f, "the checkout {path} has not been removed yet{}", after_colon(cause)),
            Note::SetAside { paths, folder } => write!(f, "what is in no commit has been set aside under {folder}: {}", paths.join(", ")),
            Note::NotImported { cause } => write!(f, "the work could not be brought out of its checkout: {cause}"),
        }
    }
}
