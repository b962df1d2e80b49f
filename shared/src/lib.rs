//! The library behind the jsc tools. It exports what their mains need, and no more.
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
mod store;
mod timer;
mod wire;

pub use base::clock::Time;
pub use base::exit::{Error, Exit, Result};
pub use base::flags::{Args, Flag, Operands, Tool};
pub use base::flags::{CHECK_TIMEOUT, PROJECT};
pub use base::input::Input;
pub use base::json::Document;
pub use base::places::has_current_folder;
pub use base::span::Span;
pub use cli::scope::Scope;
pub use report::{BY as REPORT_BY, FLAGS as REPORT_FLAGS, Report};

/// `jsc-due`.
pub mod due {
    pub use crate::sources::due::Query;
}

/// `jsc-each`.
pub mod each {
    pub use crate::sources::each::{Form, run};
}

/// `jsc-heartbeat`.
pub mod heartbeat {
    pub use crate::sources::heartbeat::Query;
}

/// `jsc-schedule`.
pub mod schedule {
    pub use crate::sources::schedule::Query;
}

/// `jsc-tasks`.
pub mod tasks {
    pub use crate::sources::task::Selection;
    pub use crate::sources::task_book::Query;
}

/// `jsc-add`.
pub mod add {
    pub use crate::cli::add::{Automation, Options};
}

/// `jsc-plan`.
pub mod planning {
    pub use crate::cli::plan::Query;
}

/// `jsc-runs`.
pub mod runs {
    pub use crate::cli::runs::list::Query;
    pub use crate::cli::runs::log::log;
    pub use crate::cli::runs::why::why;
    pub use crate::wire::runs::Review;
    pub use crate::wire::runs::RunState;
}

/// `jsc-review`.
pub mod reviewing {
    pub use crate::cli::review::{FLAGS, VERBS, run};
}

/// `jsc-status`.
pub mod status {
    pub use crate::cli::status::documents;
}

/// `jsc-set`.
pub mod set {
    pub use crate::cli::set::{flags::FLAGS, run};
}

/// `jsc-start`. The private modules here are the `start` layer, which turns a request for a run
/// into a recorded attempt with a supervisor, exactly once.
pub mod start {
    pub(crate) mod admit;
    pub(crate) mod brief;
    pub(crate) mod events;
    pub(crate) mod follow_up;
    pub(crate) mod journal;
    pub(crate) mod launch;
    pub(crate) mod notifier;
    pub(crate) mod reconcile;
    pub(crate) mod record;
    pub(crate) mod scheduled;
    pub(crate) mod started;

    pub use crate::cli::start::Start;
    pub use launch::supervise;
}

/// `jsc-tick`.
pub mod tick {
    pub use crate::cli::tick::Tick;
    pub use crate::cli::tick::rehearse::rehearse;
    pub use crate::timer::crontab::{install, uninstall};
    pub use crate::timer::units::Clock;
}

/// `jsc-ctl`.
pub mod ctl {
    pub use crate::cli::ctl::Verb;
    pub use crate::fleet::gate::{gate, print_hook};
}

/// `jsc-sessions`.
pub mod sessions {
    pub use crate::fleet::sessions::{Query, Roster};
}
