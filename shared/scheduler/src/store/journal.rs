//! What ticks found, for people: each job's last check, and a bounded history of changed
//! outcomes and of gaps between ticks. Losing it starts nothing that is not due.

use super::file::{self, file_name};
use super::{Loaded, Locked, Stored, Version, paths};
use bstr::ByteSlice;
use jsc_base::{Error, Result, Time, atomic, read_regular};
use jsc_filters::wire::{Hold, LastCheck, Outcome};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::{collections::BTreeMap, io::Write};

const DISPOSABLE: &str = "remove it; it has only what `jsc-status` and `jsc-runs --why` tell";
/// A journal that grows past this size loses its older half.
const JOURNAL_BYTES: usize = 512 << 10;
/// Cron ticks every minute; a silence longer than this is a gap.
pub(crate) const GAP: i64 = 180;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TickNotes {
    version: Version<{ TickNotes::FORMAT }>,
    #[serde(rename = "commands")]
    pub jobs: BTreeMap<String, JobNotes>,
}

impl Stored for TickNotes {
    const FORMAT: u64 = 2;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct JobNotes {
    /// The outcome that was last added to the journal, so that it is not repeated.
    pub journalled: Option<(Outcome, Option<Hold>)>,
    pub last_check: Option<LastCheck>,
    pub changed: Option<Change>,
    /// How often in a row the check has failed.
    pub check_failures: u32,
    /// How many events the job's holds and checks have caused, which gives each its own id.
    pub events: u64,
    /// What the last check found to be waiting for other items, a sentence for each of the first few.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocked: Vec<String>,
}

/// A change that a tick saw in a pinned skill. It is stored because the status runs no git, and so
/// cannot see a change in a commit.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub pin: String,
    pub message: String,
}

impl TickNotes {
    pub(crate) fn load(state: &Path) -> Loaded<TickNotes> {
        file::load(&paths::seen(state), DISPOSABLE).map(Option::unwrap_or_default)
    }

    pub(crate) fn save(&self, state: &Path, _: &Locked) -> Result<()> {
        file::save(&paths::seen(state), self)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub version: Version<{ Entry::FORMAT }>,
    pub at: Time,
    #[serde(flatten)]
    pub event: Event,
}

impl Stored for Entry {
    const FORMAT: u64 = 2;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Event {
    Decided {
        outcome: Outcome,
        code: Option<Hold>,
        message: String,
    },
    Gap {
        last_tick: Time,
    },
    /// Something has failed that was no decision, and that no run's record tells of.
    Failed {
        failure: String,
    },
}

/// A file with one line of JSON for each entry.
pub(crate) struct Journal(PathBuf);

impl Journal {
    pub(crate) fn of(state: &Path, job: &str) -> Journal {
        Journal(paths::journals(state).join(format!("{}.jsonl", file_name(job))))
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn of_gaps(state: &Path) -> Journal {
        Journal(paths::gaps(state))
    }

    pub(crate) fn add(&self, at: Time, event: Event, _: &Locked) -> Result<()> {
        let line = file::bytes(&Entry { version: Version, at, event })?;
        let old = read_regular(&self.0, file::SIZE).unwrap_or_default();
        if old.len() > JOURNAL_BYTES {
            let newer =
                old[old.len() - JOURNAL_BYTES / 2..].split_once_str("\n").unwrap_or_default().1;
            return atomic::write(&self.0, &[newer, &line].concat());
        }
        // A line that a crash cut short must not swallow this one.
        let torn: &[u8] = if old.last().is_some_and(|b| *b != b'\n') { b"\n" } else { b"" };
        let mut journal = atomic::append_to(&self.0)?;
        let length = journal.metadata().map(|found| found.len());
        journal.write_all(&[torn, &line].concat()).map_err(|error| {
            // On a full disk, remove the partial line, which would otherwise be reported as damage.
            let _ = length.and_then(|length| journal.set_len(length));
            Error::writing(&self.0, &error)
        })
    }

    pub(crate) fn read(&self) -> Vec<Loaded<Entry>> {
        let entry = |line| {
            file::parse(line, "that line is left out").map_err(|why| file::damage(&self.0, why))
        };
        match read_regular(&self.0, file::SIZE) {
            Ok(bytes) => bytes.lines().map(entry).collect(),
            Err(error) if error.is_missing() => Vec::new(),
            Err(error) => vec![Err(file::damage(&self.0, format!("it cannot be read: {error}")))],
        }
    }
}

/// When a tick last looked at the project.
pub(crate) fn last_tick(state: &Path) -> Option<Time> {
    let bytes = read_regular(&paths::ticked(state), file::SIZE).ok()?;
    bytes.trim_ascii().to_str().ok()?.parse().ok()
}

/// Records the time of a tick. The text always has the same length, so it is overwritten in place:
/// a rename would double the cost of an idle tick.
pub(crate) fn note_tick(state: &Path, now: Time) -> Result<()> {
    let path = paths::ticked(state);
    let open = std::fs::File::options().write(true).create(true).truncate(false).open(&path);
    open.and_then(|mut file| file.write_all(format!("{now}\n").as_bytes()))
        .map_err(|error| Error::writing(&path, &error))
}
