//! Runs git, and answers questions about a repository.

pub(crate) mod branches;
pub(crate) mod command;
pub(crate) mod commit;
pub(crate) mod config;
pub(crate) mod diff;
pub(crate) mod error;
pub(crate) mod fetch;
mod files;
pub(crate) mod forge;
mod merge;
pub(crate) mod merged;
pub(crate) mod patch;
pub(crate) mod refs;
pub(crate) mod remote_file;
pub(crate) mod repo;
mod sign;
pub(crate) mod stamp;
pub(crate) mod status;
mod transfer;
pub(crate) mod unfinished;
