//! Runs git, and answers questions about a repository.

pub(crate) mod branches;
pub(crate) mod command;
pub(crate) mod commit;
pub(crate) mod config;
pub(crate) mod diff;
pub(crate) mod error;
pub(crate) mod fetch;
pub(crate) mod forge;
pub(crate) mod merged;
pub(crate) mod patch;
mod racy;
pub(crate) mod remote_file;
pub(crate) mod repo;
pub(crate) mod staging;
pub(crate) mod stamp;
pub(crate) mod status;
pub(crate) mod unfinished;
