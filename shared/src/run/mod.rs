//! The supervisor, and the steps that it takes a run through.

pub(crate) mod log;
pub(crate) mod process;
pub(crate) mod prune;
pub(crate) mod supervisor;
pub(crate) mod worktree;
