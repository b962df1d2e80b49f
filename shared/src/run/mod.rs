//! The supervisor, and the steps that it takes a run through.

mod control;
pub(crate) mod log;
pub(crate) mod process;
mod prune;
mod steps;
pub(crate) mod supervisor;
pub(crate) mod trial;
pub(crate) mod worktree;
