//! Runs git, and answers questions about a repository.

pub(crate) mod branches;
pub(crate) mod command;
pub(crate) mod commit;
pub(crate) mod config;
pub(crate) mod diff;
pub(crate) mod error;
pub(crate) mod feedback;
pub(crate) mod fetch;
mod files;
pub(crate) mod forge;
mod merge;
pub(crate) mod merged;
pub(crate) mod patch;
pub(crate) mod pull_request;
pub(crate) mod refs;
pub(crate) mod remote_file;
pub(crate) mod repo;
pub(crate) mod scan;
mod sign;
pub(crate) mod stamp;
pub(crate) mod status;
mod transfer;
pub(crate) mod unfinished;

pub(crate) use branches::{Base, Branch, Branches};
pub(crate) use command::Git;
pub(crate) use commit::CommitId;
pub(crate) use config::Config;
pub(crate) use error::{GitError, GitResult};
pub(crate) use files::is_below;
pub(crate) use forge::Forge;
pub(crate) use pull_request::{Checks, PrState, PrStatus};
pub(crate) use repo::Repo;
pub(crate) use scan::Changed;
pub(crate) use stamp::Stamp;
