//! General-purpose code that every tool uses. It knows nothing about heartbeats, skills or runs.

pub(crate) mod atomic;
pub(crate) mod child;
pub(crate) mod clock;
pub(crate) mod digest;
pub(crate) mod escape;
pub(crate) mod exit;
pub(crate) mod flags;
pub(crate) mod input;
pub(crate) mod json;
pub(crate) mod layout;
pub(crate) mod listing;
pub(crate) mod lock;
pub(crate) mod output;
pub(crate) mod parallel;
pub(crate) mod places;
pub(crate) mod process;
pub(crate) mod span;
pub(crate) mod text;
pub(crate) mod zone;

pub(crate) use child::{Bounds, Finished};
pub(crate) use clock::{DAY, Time};
pub(crate) use exit::{Error, Exit, Result};
pub(crate) use flags::{Args, Flag};
pub(crate) use input::{Input, Limit, ReadError, read_regular};
pub(crate) use json::Document;
pub(crate) use listing::{Folder, paths_in};
pub(crate) use lock::Lock;
pub(crate) use places::{jsc_home, show};
pub(crate) use process::Identity;
pub(crate) use span::Span;
pub(crate) use text::Decoded;
