//! The machine's pause, and the manifest of a wait that ends by itself.

use super::file::{self, Loaded, Stored, Version};
use crate::base::atomic;
use crate::base::clock::Time;
use crate::base::digest::random_uuid;
use crate::base::exit::Result;
use crate::base::lock::Lock;
use crate::base::places::jsc_home;
use crate::base::zone;
use crate::wire::plan::Pause;
use crate::wire::problem::Problem;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::path::PathBuf;

/// A stored status reads the same whether it is current or hours old.
const STATUS_KEYS: [&str; 3] = ["status", "state", "progress"];
const REVIVAL_LIST_FIX: &str =
    "mend it, or remove it and run `jsc-ctl resume`; suspended runs keep their work";

/// While this file is there, the gate looks closer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct PauseFile {
    pub version: Version<{ PauseFile::NEWEST }>,
    /// Tells this pause from an earlier one.
    pub id: String,
    pub since: Time,
    /// It ends at the manifest's `not_before`.
    pub timed: bool,
}

impl Stored for PauseFile {
    const NEWEST: u64 = 1;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RevivalList {
    pub version: Version<{ RevivalList::NEWEST }>,
    #[serde(serialize_with = "with_offset")]
    pub not_before: Time,
    pub runs: Vec<Checkpoint>,
}

impl Stored for RevivalList {
    const NEWEST: u64 = 1;
}

/// Where a run's work stood.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Checkpoint {
    pub run: String,
    pub command: String,
    pub branch: Option<String>,
    pub checkout: String,
    /// As `git status --short` lists them; `None` outside git.
    pub uncommitted: Option<Vec<String>>,
}

fn with_offset<S: serde::Serializer>(time: &Time, to: S) -> std::result::Result<S::Ok, S::Error> {
    to.collect_str(&time.in_zone(zone::local()).strftime("%Y-%m-%dT%H:%M:%S%:z"))
}

/// `$JSC_HOME/fleet`.
#[derive(Clone, Debug)]
pub(crate) struct Fleet(pub PathBuf);

/// What holds the machine, and the damaged file behind that, if any.
#[derive(Clone, Debug, Default)]
pub(crate) struct PauseState {
    pub pause: Option<Pause>,
    pub id: String,
    pub damage: Option<Problem>,
}

impl Fleet {
    pub(crate) fn here() -> Result<Fleet> {
        Ok(Fleet(jsc_home()?.join("fleet")))
    }

    /// Whoever writes the pause or the manifest holds this.
    pub(crate) fn lock(&self) -> Result<Lock> {
        Lock::wait_for(&self.0.join("lock"))
    }

    fn pause_path(&self) -> PathBuf {
        self.0.join("pause.json")
    }

    fn revival_list_path(&self) -> PathBuf {
        self.0.join("revival.json")
    }

    /// One look-up. A pause that cannot be ruled out counts.
    pub(crate) fn may_be_paused(&self) -> bool {
        self.pause_path().try_exists().unwrap_or(true)
    }

    pub(crate) fn has_revival_list(&self) -> bool {
        self.revival_list_path().exists()
    }

    pub(crate) fn pause(&self) -> Loaded<Option<PauseFile>> {
        file::load(&self.pause_path(), "`jsc-ctl resume` removes it")
    }

    pub(crate) fn revival_list(&self) -> Loaded<Option<RevivalList>> {
        let path = self.revival_list_path();
        let Some(Unchecked(value)) = file::load(&path, REVIVAL_LIST_FIX)? else { return Ok(None) };
        RevivalList::from_value(&value).map(Some).map_err(|why| file::damage(&path, why))
    }

    /// A damaged file never lifts a pause.
    pub(crate) fn pause_state(&self, now: Time) -> PauseState {
        let (file, revival_list) = (self.pause(), self.revival_list());
        let damage = file.as_ref().err().or(revival_list.as_ref().err()).cloned();
        let not_before = revival_list.ok().flatten().map(|revival_list| revival_list.not_before);
        let pause = match &file {
            Ok(Some(file)) => {
                Some(Pause { since: Some(file.since), until: not_before.filter(|_| file.timed) })
            }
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

    /// Begins a pause, or goes on with the one in force.
    pub(crate) fn begin_pause(&self, timed: bool, now: Time, _: &Lock) -> Result<()> {
        let current = self.pause()?.filter(|_| self.pause_state(now).pause.is_some());
        let new = || PauseFile { version: Version, id: random_uuid(), since: now, timed };
        file::save(&self.pause_path(), &PauseFile { timed, ..current.unwrap_or_else(new) })
    }

    pub(crate) fn end_pause(&self, _: &Lock) -> Result<()> {
        atomic::remove(&self.pause_path())
    }

    pub(crate) fn save_revival_list(&self, revival_list: &RevivalList, _: &Lock) -> Result<()> {
        file::save(&self.revival_list_path(), revival_list)
    }

    pub(crate) fn remove_revival_list(&self, _: &Lock) -> Result<()> {
        atomic::remove(&self.revival_list_path())
    }
}

/// A revival list that has not yet been searched for status keys.
#[derive(Deserialize)]
struct Unchecked(Value);

impl Stored for Unchecked {
    const NEWEST: u64 = RevivalList::NEWEST;
}

impl RevivalList {
    pub(crate) fn from_value(value: &Value) -> std::result::Result<RevivalList, String> {
        if let Some(key) = status_key(value) {
            return Err(format!(
                "it holds `{key}`, and a status is never stored: take that key out"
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
