//! The library behind the jsc tools. It is not a public interface: it exports what their mains need,
//! and changes with them.
//!
//! Imports point one way, down this list:
//!
//! | Layer | Holds |
//! |---|---|
//! | `cli` | a module for each tool that uses the scheduler |
//! | `fleet`, `review` | sessions, the pause and its gate, revival, handoff; the verbs of `jsc-review` |
//! | `start` | admitting, recording and launching an attempt; clearing up after ended ones |
//! | `run` | the supervisor, its steps, worktrees and logs |
//! | `agent`, `share` | an adapter for each agent; claims on the shared ref |
//! | `plan` | the decision, which is one pure function; checks; prompts |
//! | `results` | what a run has produced, worked out from its record |
//! | `store`, `timer` | the state files under `$JSC_HOME`; the crontab line and timer units |
//! | `git` | git commands, their errors, and questions about a repository |
//! | `sources` | parsers for heartbeats, tasks, schedules, check output and the `env` file |
//! | `report` | the table, the line and their JSON |
//! | `wire` | the JSON documents, as types |
//! | `base` | flags, exit codes, the clock, bounded reads, child processes |

#![warn(missing_docs, unreachable_pub)]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agent;
mod base;
mod cli;
mod fleet;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod git;
#[cfg(test)]
mod layers;
mod plan;
#[cfg(test)]
mod properties;
mod report;
mod results;
mod review;
mod run;
mod share;
mod sources;
mod start;
mod store;
mod timer;
pub mod tools;
mod wire;

pub use base::clock::Time;
pub use base::exit::{Error, Exit, Result};
pub use base::flags::{Args, CHECK_TIMEOUT, Flag, Operands, PROJECT, Tool};
pub use base::input::Input;
pub use base::json::Document;
pub use base::places::has_current_folder;
pub use base::span::Span;
pub use cli::scope::Scope;
