//! The machine's pause file, and the list of runs to revive when a timed pause ends.

use super::{Loaded, Stored, Version, file, paths};
use jsc_base::atomic::{self, append_to};
use jsc_base::{Lock, Result, Time, digest::random_uuid, jsc_home, zone};
use jsc_filters::wire::{Problem, plan::Pause};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fs::{self, File};
use std::time::{Duration, UNIX_EPOCH};
use std::{io, os::unix::fs::MetadataExt, path::PathBuf};

/// Keys that the revival list may not hold, because a reader cannot tell a stale status from a
/// current one.
const STATUS_KEYS: [&str; 3] = ["status", "state", "progress"];
const REVIVAL_LIST_FIX: &str =
    "repair it, or remove it and run `jsc-ctl resume`; suspended runs keep their work";

/// The file that stands for a pause. When it does not exist, the gate reads nothing else.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PauseFile {
    pub version: Version<{ PauseFile::FORMAT }>,
    /// This id distinguishes the pause from an earlier one.
    pub id: String,
    pub since: Time,
    /// Whether the pause ends at the revival list's `not_before`.
    pub timed: bool,
}

impl Stored for PauseFile {
    const FORMAT: u64 = 1;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RevivalList {
    pub version: Version<{ RevivalList::FORMAT }>,
    #[serde(serialize_with = "with_offset")]
    pub not_before: Time,
    pub runs: Vec<Checkpoint>,
}

impl Stored for RevivalList {
    const FORMAT: u64 = 1;
}

/// The state of a run's checkout when the run was suspended.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub run: String,
    #[serde(rename = "command")]
    pub job: String,
    pub branch: Option<String>,
    pub checkout: String,
    /// The changed files as `git status --short` lists them, or `None` outside git.
    pub uncommitted: Option<Vec<String>>,
}

fn with_offset<S: serde::Serializer>(time: &Time, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(&time.in_zone(zone::local()).strftime("%Y-%m-%dT%H:%M:%S%:z"))
}

/// The folder `$JSC_HOME/fleet`.
#[derive(Clone, Debug)]
pub(crate) struct Fleet(pub PathBuf);

/// The pause that is in force, if any, and the problem with its files if one is damaged.
#[derive(Clone, Debug, Default)]
pub(crate) struct PauseState {
    pub pause: Option<Pause>,
    pub id: String,
    pub damage: Option<Problem>,
}

impl Fleet {
    pub(crate) fn here() -> Result<Fleet> {
        Ok(Fleet(paths::fleet(&jsc_home()?)))
    }

    /// Takes the lock that guards changes to the pause file and the revival list.
    pub(crate) fn lock(&self) -> Result<Lock> {
        Lock::wait_for(&paths::lock(&self.0))
    }

    /// Whether the pause file exists, which takes one system call. An error counts as a pause.
    pub(crate) fn may_be_paused(&self) -> bool {
        paths::pause(&self.0).try_exists().unwrap_or(true)
    }

    pub(crate) fn has_revival_list(&self) -> bool {
        paths::revival(&self.0).exists()
    }

    pub(crate) fn pause(&self) -> Loaded<Option<PauseFile>> {
        let path = paths::pause(&self.0);
        // An empty file is a pause that began on a full disk, at the time that the file was modified.
        if let Ok(found) = path.metadata()
            && found.is_file()
            && found.len() == 0
            && let Some(since) = Time::from_epoch(found.mtime())
        {
            let id = format!("{}.{}", found.mtime(), found.mtime_nsec());
            return Ok(Some(PauseFile { version: Version, id, since, timed: false }));
        }
        file::load(&path, "`jsc-ctl resume` removes it")
    }

    /// Creates the empty files that a pause needs, so that one can begin when no file can be created.
    pub(crate) fn reserve_pause(&self) -> Result<()> {
        append_to(&paths::lock(&self.0))?;
        append_to(&paths::pause_spare(&self.0)).map(drop)
    }

    /// Begins a pause without using any disk space.
    fn save_empty_pause(&self, since: Time) -> io::Result<()> {
        let spare = File::create(paths::pause_spare(&self.0))?;
        let seconds = since.in_zone(zone::local()).timestamp().as_second();
        spare.set_modified(UNIX_EPOCH + Duration::from_secs(seconds.try_into().unwrap_or(0)))?;
        fs::rename(paths::pause_spare(&self.0), paths::pause(&self.0))?;
        File::open(&self.0)?.sync_all()
    }

    pub(crate) fn revival_list(&self) -> Loaded<Option<RevivalList>> {
        let path = paths::revival(&self.0);
        let Some(Unchecked(value)) = file::load(&path, REVIVAL_LIST_FIX)? else { return Ok(None) };
        RevivalList::from_value(&value).map(Some).map_err(|why| file::damage(&path, why))
    }

    /// Reads the pause that is in force at `now`. A damaged file never lifts a pause.
    pub(crate) fn pause_state(&self, now: Time) -> PauseState {
        let (file, revival_list) = (self.pause(), self.revival_list());
        let damage = file.as_ref().err().or(revival_list.as_ref().err()).cloned();
        let not_before = revival_list.ok().flatten().map(|revival_list| revival_list.not_before);
        let pause = match &file {
            Ok(Some(file)) => Some(Pause {
                since: Some(file.since),
                until: if file.timed { not_before } else { None },
            }),
            Ok(None) => not_before.map(|until| Pause { since: None, until: Some(until) }),
            Err(_) => Some(Pause { since: None, until: None }),
        };
        let id = file.ok().flatten().map(|file| file.id).unwrap_or_default();
        PauseState {
            pause: pause.filter(|pause| pause.until.is_none_or(|until| until > now)),
            id,
            damage,
        }
    }

    /// Begins a pause. If one is already in force, its id and start time are kept.
    pub(crate) fn begin_pause(&self, timed: bool, now: Time, _: &Lock) -> Result<()> {
        let stored = self.pause()?;
        let current = if self.pause_state(now).pause.is_some() { stored } else { None };
        let new = || PauseFile { version: Version, id: random_uuid(), since: now, timed };
        if current.as_ref().is_some_and(|current| current.timed == timed) {
            return Ok(());
        }
        let pause = PauseFile { timed, ..current.unwrap_or_else(new) };
        let saved = file::save(&paths::pause(&self.0), &pause);
        if saved.is_err() && !timed && self.save_empty_pause(pause.since).is_ok() {
            return Ok(());
        }
        saved
    }

    pub(crate) fn end_pause(&self, _: &Lock) -> Result<()> {
        atomic::remove(&paths::pause(&self.0))
    }

    pub(crate) fn save_revival_list(&self, revival_list: &RevivalList, _: &Lock) -> Result<()> {
        file::save(&paths::revival(&self.0), revival_list)
    }

    pub(crate) fn remove_revival_list(&self, _: &Lock) -> Result<()> {
        atomic::remove(&paths::revival(&self.0))
    }
}

/// A revival list that has not yet been searched for status keys.
#[derive(Deserialize)]
struct Unchecked(Value);

impl Stored for Unchecked {
    const FORMAT: u64 = RevivalList::FORMAT;
}

impl RevivalList {
    pub(crate) fn from_value(value: &Value) -> Result<RevivalList, String> {
        if let Some(key) = status_key(value) {
            return Err(format!(
                "it contains `{key}`, and a status is never stored: take that key out"
            ));
        }
        file::parse(value.to_string().as_bytes(), REVIVAL_LIST_FIX)
    }
}

fn status_key(value: &Value) -> Option<&str> {
    match value {
        Value::Array(items) => items.iter().find_map(status_key),
        Value::Object(map) => map.iter().find_map(|(key, value)| {
            STATUS_KEYS.contains(&&**key).then_some(&**key).or_else(|| status_key(value))
        }),
        _ => None,
    }
}
