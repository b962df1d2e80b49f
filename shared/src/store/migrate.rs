//! Reads the files of state format 1 that differ from format 2 by more than new keys.
//!
//! The conversion happens in memory, and a file is rewritten only when something changes it. So a
//! supervisor of the earlier release can go on writing its record in format 1.

use super::note::{KeptReason, Note};
use super::prompt::Prompt;
use super::record::Record;
use super::step::{AgentStep, Step, StepKind};
use crate::base::clock::Time;
use crate::base::process::Identity;
use serde::Deserialize;
use serde_json::Value;

/// The keys of a format 1 attempt that format 2 keeps elsewhere.
#[derive(Deserialize)]
struct Attempt1 {
    process: Option<Identity>,
    accepted: bool,
    end: Option<End1>,
}

#[derive(Deserialize)]
struct End1 {
    at: Time,
    message: Option<String>,
}

#[derive(Deserialize)]
struct Record1 {
    earlier: Vec<Attempt1>,
    latest: Attempt1,
}

/// In format 1 an attempt was one agent process, and its end had one message.
pub(super) fn record(bytes: &[u8]) -> serde_json::Result<Record> {
    let value: Value = serde_json::from_slice(bytes)?;
    let (mut record, old) = (Record::deserialize(&value)?, Record1::deserialize(&value)?);
    let worktree = record.worktree.as_ref().map(|worktree| worktree.path.clone());
    let attempts = record.earlier.iter_mut().chain([&mut record.latest]);
    for (attempt, old) in attempts.zip(old.earlier.into_iter().chain([old.latest])) {
        if old.process.is_some() || old.accepted {
            attempt.steps.push(Step {
                kind: StepKind::Agent(AgentStep { accepted: old.accepted, ..AgentStep::default() }),
                began_at: attempt.started_at,
                done: false,
                ended_at: old.end.as_ref().map(|end| end.at),
                process: old.process,
            });
        }
        if let (Some(end), Some(message)) = (&mut attempt.end, old.end.and_then(|end| end.message))
        {
            let (reason, kept) = split_message(&message, worktree.as_deref());
            end.reason = reason;
            attempt.notes.extend(kept);
        }
    }
    Ok(record)
}

/// Format 1 recorded a kept worktree only as the last clause of the message.
fn split_message(message: &str, worktree: Option<&str>) -> (Option<Note>, Option<Note>) {
    let Some(path) = worktree else { return (Some(Note::text(message)), None) };
    let Some((before, cause)) = message.split_once(&format!("the worktree {path} stays: ")) else {
        return (Some(Note::text(message)), None);
    };
    let kept = Note::WorktreeKept { path: path.into(), reason: KeptReason::Error(cause.into()) };
    (before.strip_suffix("; ").map(Note::text), Some(kept))
}

/// Format 1 stored a prompt as one text, in which one of these sentences began the data.
const DATA_OPENINGS: [&str; 3] = [
    "This run began because its check printed the output below.",
    "This run goes on because its check named it, with the output below.",
    "What follows is a record of the work so far.",
];

pub(super) fn prompt(text: &str) -> Prompt {
    let start = DATA_OPENINGS.iter().filter_map(|opening| text.find(opening)).min();
    Prompt::divide(text, start.unwrap_or(text.len()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::note::message;

    #[test]
    fn a_message_reads_the_same_and_a_kept_worktree_becomes_a_fact() {
        for (text, is_kept) in [
            ("the runner exited 3; the worktree /w stays: it is dirty", true),
            ("the worktree /w stays: it is dirty", true),
            ("the worktree /other stays: it is dirty", false),
        ] {
            let (reason, kept) = split_message(text, Some("/w"));
            assert_eq!(kept.is_some(), is_kept);
            assert_eq!(message(reason.iter().chain(&kept)).as_deref(), Some(text));
        }
    }

    #[test]
    fn a_prompt_divides_at_its_first_opening() {
        let data = format!("{}\n@file {}", DATA_OPENINGS[1], DATA_OPENINGS[0]);
        let read = prompt(&format!("/tidy\n\n{data}"));
        assert_eq!(read, Prompt { instructions: "/tidy".into(), data });
        assert_eq!(prompt("/tidy").data, "");
    }
}
