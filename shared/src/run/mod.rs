//! Starts runs and looks after them, and the commands that change or show a project's state.

pub(crate) mod add;
pub(crate) mod agent;
pub(crate) mod brief;
pub(crate) mod checkout;
pub(crate) mod claim;
pub(crate) mod crontab;
pub(crate) mod entry;
pub(crate) mod history;
pub(crate) mod hook;
pub(crate) mod launch;
pub(crate) mod listing;
pub(crate) mod log;
pub(crate) mod notes;
pub(crate) mod pass;
pub(crate) mod prune;
pub(crate) mod rehearse;
pub(crate) mod set;
pub(crate) mod start;
pub(crate) mod started;
pub(crate) mod starter;
pub(crate) mod supervisor;
pub(crate) mod tick;
pub(crate) mod units;
pub(crate) mod upkeep;
pub(crate) mod watch;
