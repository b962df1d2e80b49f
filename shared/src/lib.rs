//! The library behind the jsc tools. It exports what their mains need, and no more.
//!
//! Imports point one way, down this list:
//!
//! | Layer | Holds |
//! |---|---|
//! | `fleet` | sessions, pause, the gate, revival, handoff |
//! | `run` | starting, supervising and listing runs; the tick |
//! | `plan` | the decision, one pure function; the check runner beside it |
//! | `store` | picks, the ledger, records and locks under `$JSC_HOME`; git |
//! | `sources` | pure parsers for heartbeats, tasks, schedules and check output, with thin readers |
//! | `report` | the table, the line and JSON |
//! | `wire` | the JSON documents, as types |
//! | `base` | flags, exits, the clock, text decoding, bounded reads |

#![warn(missing_docs, unreachable_pub)]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod base;
mod fleet;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
#[cfg(test)]
mod layers;
mod plan;
#[cfg(test)]
mod properties;
mod report;
mod run;
mod sources;
mod store;
mod wire;

pub use base::clock::Time;
pub use base::exit::{Error, Exit, Result};
pub use base::flags::{Args, Flag, Operands, Tool};
pub use base::flags::{CHECK_TIMEOUT, PROJECT};
pub use base::input::Input;
pub use base::json::Document;
pub use base::places::has_current_folder;
pub use base::span::Span;
pub use report::{FLAGS as REPORT_FLAGS, Report};
pub use run::scope::Scope;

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
    pub use crate::run::add::Automation;
}

/// `jsc-plan`.
pub mod planning {
    pub use crate::plan::query::Query;
}

/// `jsc-runs`.
pub mod runs {
    pub use crate::run::follow::log;
    pub use crate::run::listing::Query;
    pub use crate::run::why::why;
    pub use crate::wire::runs::RunState;
}

/// `jsc-set`.
pub mod set {
    pub use crate::run::set::{flags::FLAGS, run};
}

/// `jsc-start`.
pub mod start {
    pub use crate::run::start::Start;
    pub use crate::run::supervisor::supervise;
}

/// `jsc-tick`.
pub mod tick {
    pub use crate::run::crontab::{install, uninstall};
    pub use crate::run::rehearse::rehearse;
    pub use crate::run::tick::Tick;
    pub use crate::run::units::Clock;
}

/// `jsc-ctl`.
pub mod ctl {
    pub use crate::fleet::control::Verb;
    pub use crate::fleet::gate::{gate, print_hook};
}

/// `jsc-sessions`.
pub mod sessions {
    pub use crate::fleet::sessions::{Query, Roster};
}
