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
//! | `run` | the supervisor, its steps and its log |
//! | `publish` | the one way out: pushes, pull requests and merges |
//! | `checkout` | a run's own repository, and throwaway ones |
//! | `agent`, `share` | an adapter for each agent; claims on the shared ref |
//! | `plan` | the decision, which is one pure function; checks; prompts |
//! | `results` | what a run has produced, worked out from its record |
//! | `store`, `timer` | the state files under `$JSC_HOME`; the crontab line and timer units |
//! | `line` | the one way to run a line, whose role decides its environment |
//! | `git` | git commands, their errors, and questions about a repository |
//! | `sandbox` | what a confined program may reach, and the code that enforces it |
//! | `sources` | parsers for heartbeats, tasks, schedules, check output and the `env` file |
//! | `report` | the table, the line and their JSON |
//! | `wire` | the JSON documents, as types |
//! | `base` | flags, exit codes, the clock, bounded reads, child processes |

#![warn(missing_docs, unreachable_pub)]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod agent;
mod base;
mod checkout;
pub mod cli;
pub mod fleet;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod git;
#[cfg(test)]
mod layers;
mod line;
mod plan;
#[cfg(test)]
mod properties;
mod publish;
pub mod report;
mod results;
mod review;
mod run;
mod sandbox;
mod share;
pub mod sources;
pub mod start;
mod store;
pub mod timer;

pub mod wire;

pub use base::clock::Time;
pub use base::exit::{Error, Exit, Result};
pub use base::flags::{Args, CHECK_TIMEOUT, Flag, Operands, PROJECT, Tool};
pub use base::input::Input;
pub use base::json::Document;
pub use base::places::has_current_folder;
pub use base::span::Span;
pub use cli::scope::Scope;
pub use review::recheck::recheck_if_asked;
pub use sandbox::confine_if_asked;
