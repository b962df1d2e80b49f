//! Runs git, and answers questions about a repository.

pub(crate) mod command;
pub(crate) mod commit;
pub(crate) mod error;
pub(crate) mod repo;
