//! What a command line asks `jsc-start` to do.

use jsc_base::{Args, CHECK_TIMEOUT, Flag, Input, PROJECT, Result};
use std::path::PathBuf;

pub(super) const WAIT: Flag = Flag::switch(
    "wait",
    "Wait until the runs end, say on standard error how each did, and exit 1 if one failed.",
);
const NOW: Flag = Flag::value(
    "now",
    "NAME",
    "Start this job, even if it is off, not yet due or held by a brake. Its check still has to find work.",
);
const RECORD: Flag = Flag::value(
    "record",
    "PROMPT",
    "Count a prompt that a person typed as a start of its job. This is for an agent's prompt hook.",
);
const FROM: Flag = Flag::path(
    "from",
    "BRIEF",
    "Begin a fresh conversation from the brief that jsc-ctl handoff wrote, on the same checkout.",
);
const SUPERVISE: Flag =
    Flag::path("supervise", "DIR", "Supervise a run. Only jsc itself can use this.");

/// The flags of `jsc-start`.
pub const FLAGS: &[Flag] = &[WAIT, NOW, FROM, RECORD, CHECK_TIMEOUT, PROJECT, SUPERVISE];

pub(super) enum Request {
    /// Start what the plan on this input says.
    Plan(Input),
    /// Start the job with this name.
    Now(String),
    /// Begin a fresh conversation from the brief in this file.
    FromBrief(PathBuf),
    /// Count this prompt, which a person has typed.
    Record(String),
    /// Supervise the run in this folder.
    Supervise(PathBuf),
}

impl Request {
    pub(super) fn parse(args: &Args) -> Result<Request> {
        args.at_most_one(&[NOW, FROM, RECORD, SUPERVISE])?;
        Ok(if let Some(run) = args.path(&SUPERVISE) {
            Request::Supervise(run)
        } else if let Some(name) = args.text(&NOW)? {
            // A job's name may have a second word, which need not be quoted.
            match args.name() {
                Some(word) => Request::Now(format!("{name} {word}")),
                None => Request::Now(name),
            }
        } else if let Some(brief) = args.path(&FROM) {
            Request::FromBrief(brief)
        } else if let Some(prompt) = args.text(&RECORD)? {
            Request::Record(prompt)
        } else {
            Request::Plan(args.input_or_stdin()?)
        })
    }
}
