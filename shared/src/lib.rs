//! The library behind the jsc tools. It exports what their mains need, and no more.
//!
//! Imports point one way, down this list:
//!
//! | Layer | Holds |
//! |---|---|
//! | `sources` | pure parsers for heartbeats, tasks, schedules and check output, with thin readers |
//! | `report` | the table, the line and JSON |
//! | `wire` | the JSON documents, as types |
//! | `base` | flags, exits, the clock, text decoding, bounded reads |

#![warn(missing_docs, unreachable_pub)]
#![warn(clippy::unwrap_used, clippy::expect_used, clippy::panic)]

mod base;
mod report;
mod sources;
mod wire;

pub use base::clock::Time;
pub use base::exit::{Error, Exit, Result};
pub use base::flags::{Args, Flag, Operands, Tool};
pub use base::input::Input;
pub use base::json::Document;
pub use report::{FLAGS as REPORT_FLAGS, Report};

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
