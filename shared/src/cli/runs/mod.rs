//! `jsc-runs`: the list of runs, a run's log, and why a command did not start.

pub(crate) mod list;
pub(crate) mod log;
pub(crate) mod why;
