//! What is kept under `$JSC_HOME`: facts in plain, versioned files, and never a status.

pub(crate) mod changed;
pub(crate) mod context;
pub(crate) mod event;
pub(crate) mod file;
pub(crate) mod follow_up;
pub(crate) mod gate_records;
pub(crate) mod history;
pub(crate) mod identity;
pub(crate) mod journal;
pub(crate) mod keys;
pub(crate) mod ledger;
pub(crate) mod limits;
pub(crate) mod live_ledger;
mod migrate;
pub(crate) mod note;
pub(crate) mod pause;
pub(crate) mod picks;
pub(crate) mod pin;
pub(crate) mod project;
pub(crate) mod prompt;
pub(crate) mod record;
pub(crate) mod result;
pub(crate) mod run_config;
pub(crate) mod runs;
pub(crate) mod share;
pub(crate) mod shared_state;
pub(crate) mod step;
