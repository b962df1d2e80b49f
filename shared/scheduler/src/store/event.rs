//! The events that are waiting to be sent. Each has a file until its notifier has succeeded.

use super::file::{self, file_name};
use super::{Loaded, Stored, Version, paths, runs};
use jsc_base::{Result, Time, atomic, digest, escape, paths_in, text};
use jsc_filters::wire::words;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

words! {
    pub(crate) enum EventKind {
        Result = "result",
        Question = "question",
        Failed = "failed",
        Recovered = "recovered",
        Held = "held",
        Test = "test",
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Event {
    version: Version<{ Event::FORMAT }>,
    pub kind: EventKind,
    pub id: String,
    pub at: Time,
    #[serde(rename = "command")]
    pub job: String,
    pub message: String,
    pub run: Option<String>,
    /// Why the last try to send it failed.
    pub error: Option<String>,
    /// When that try was made.
    pub tried_at: Option<Time>,
}

impl Stored for Event {
    const FORMAT: u64 = 2;
}

impl Event {
    /// The id follows from `occasion`, so an event that is made again after a crash is the same event.
    pub(crate) fn new(
        kind: EventKind,
        occasion: &str,
        job: &str,
        message: &str,
        at: Time,
    ) -> Event {
        let id = digest::short(format!("{kind}\0{job}\0{occasion}"))[..16].into();
        let message = text::clip(&escape::line(&text::one_line(message)), 400).into();
        let job = job.into();
        Event {
            version: Version,
            kind,
            id,
            at,
            job,
            message,
            run: None,
            error: None,
            tried_at: None,
        }
    }

    /// Whether it is too soon for another try, since a service may ban a caller that keeps failing.
    /// There is no wait in the first five minutes. After that the wait doubles, up to an hour.
    pub(crate) fn is_resting(&self, now: Time) -> bool {
        self.tried_at.is_some_and(|tried_at| {
            let age = tried_at.since(self.at);
            age >= 300 && (0..age.min(3600)).contains(&now.since(tried_at))
        })
    }

    fn path(&self, state: &Path) -> PathBuf {
        paths::events(state).join(format!("{}.json", file_name(&self.id)))
    }

    pub(crate) fn save(&self, state: &Path) -> Result<()> {
        file::save(&self.path(state), self)
    }

    pub(crate) fn remove(&self, state: &Path) -> Result<()> {
        atomic::remove(&self.path(state))
    }

    /// The waiting events, oldest first, after the problems of any that cannot be read.
    pub(crate) fn all(state: &Path) -> Vec<Loaded<Event>> {
        let paths = paths_in(&paths::events(state));
        let files = paths.filter(|path| path.extension() == Some("json".as_ref()));
        let mut events: Vec<Loaded<Event>> =
            files.filter_map(|path| file::load(&path, "remove it").transpose()).collect();
        let order = |it: &Event| (it.at, it.run.as_deref().and_then(runs::sequence_of), it.kind);
        events.sort_by_key(|event| event.as_ref().ok().map(order));
        events
    }
}
