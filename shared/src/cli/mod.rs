//! The commands that use the scheduler: one module for each tool.

pub(crate) mod add;
pub(crate) mod ctl;
pub(crate) mod plan;
pub(crate) mod review;
pub(crate) mod runs;
pub(crate) mod scope;
pub(crate) mod set;
pub(crate) mod start;
pub(crate) mod status;
pub(crate) mod tick;
