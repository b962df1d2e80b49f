//! Parsers for the files and output that people and other programs write. Parsing is kept apart
//! from reading, so that it can be tested without I/O.

pub(crate) mod branch;
pub(crate) mod cron;
pub mod due;
pub mod each;
pub(crate) mod env_file;
pub(crate) mod environment;
pub mod heartbeat;
pub(crate) mod key_value;
pub(crate) mod roster;
pub mod schedule;
pub mod task;
pub mod task_book;
pub(crate) mod todo;
pub(crate) mod variables;
pub(crate) mod window;

pub(crate) use cron::Cron;
pub(crate) use environment::Environment;
pub(crate) use schedule::read_schedule;
pub(crate) use window::Window;

use crate::base::{Limit, ReadError};
use crate::wire::{Code, Problem};

/// The size limit for a heartbeat, task or automation file.
const SMALL_FILE: Limit = Limit::mib(1);

fn read_code(error: &ReadError) -> Code {
    if matches!(error, ReadError::TooLarge(_)) { Code::TooLarge } else { Code::Unreadable }
}

fn cannot_read(error: &ReadError, path: impl Into<String>) -> Problem {
    Problem::new(read_code(error), format!("cannot be read: {error}"), path)
}

fn not_utf8(path: impl Into<String>) -> Problem {
    let message = "some bytes are not UTF-8 and read as U+FFFD: save it as UTF-8";
    Problem::new(Code::NotUtf8, message, path)
}
