//! What each tool's main takes from the library.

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

/// `jsc-report`.
pub mod report {
    pub use crate::report::{BY, FLAGS, Report};
}

/// `jsc-add`.
pub mod add {
    pub use crate::cli::add::Automation;
}

/// `jsc-plan`.
pub mod plan {
    pub use crate::cli::plan::Query;
}

/// `jsc-runs`.
pub mod runs {
    pub use crate::cli::runs::list::Query;
    pub use crate::cli::runs::log::log;
    pub use crate::cli::runs::why::why;
    pub use crate::wire::runs::{Review, RunState};
}

/// `jsc-review`.
pub mod review {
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

/// `jsc-start`.
pub mod start {
    pub use crate::cli::start::Start;
    pub use crate::start::launch::supervise;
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
