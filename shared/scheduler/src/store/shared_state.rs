//! What the shared ref holds: names, hosts, times and hashed keys. Pure.
//!
//! Other people write it. Its strings are compared and shown, and never run or used as a path.

use super::{OpenRun, Stored, Version, ledger::EndEffects};
use jsc_base::Time;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

/// How many past runs of a job can still be traced to their hosts.
const RECENT_MAX: usize = 100;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SharedState {
    version: Version<{ SharedState::FORMAT }>,
    #[serde(rename = "commands")]
    pub jobs: BTreeMap<String, Shared>,
}

impl Stored for SharedState {
    const FORMAT: u64 = 1;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Shared {
    pub starts: u64,
    pub last_start: Option<Time>,
    pub last_run: Option<Time>,
    pub last_success: Option<Time>,
    pub claims: Vec<Claim>,
    #[serde(rename = "for")]
    pub keys: BTreeMap<String, RunOwner>,
    pub recent: Vec<RunOwner>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RunOwner {
    pub run: String,
    /// A label for people. It proves nothing: two machines may have one name.
    pub host: String,
}

/// A slot that a run holds, until it is given up or lapses.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Claim {
    pub run: String,
    pub attempt: usize,
    pub host: String,
    pub expires_at: Time,
}

impl SharedState {
    pub(crate) fn job(&mut self, name: &str) -> &mut Shared {
        self.jobs.entry(name.into()).or_default()
    }

    pub(crate) fn has_claim(&self, open: &OpenRun) -> bool {
        self.jobs
            .get(&open.job)
            .is_some_and(|shared| shared.claims.iter().any(|claim| claim.is(open)))
    }

    /// Whether an item is recorded as this run's. That outlasts its claim.
    pub(crate) fn has_item(&self, open: &OpenRun) -> bool {
        let whose = || self.jobs.get(&open.job)?.keys.get(open.key.as_ref()?);
        open.attempt == 0 && whose().is_some_and(|whose| whose.run == open.run)
    }

    pub(crate) fn host_of(&self, run: &str) -> Option<&str> {
        let all = self.jobs.values();
        let mut known = all.flat_map(|shared| shared.recent.iter().chain(shared.keys.values()));
        known.find(|whose| whose.run == run).map(|whose| &*whose.host)
    }
}

impl Claim {
    pub(crate) fn is(&self, open: &OpenRun) -> bool {
        self.run == open.run && self.attempt == open.attempt
    }
}

impl Shared {
    pub(crate) fn living(&self, now: Time) -> impl Iterator<Item = &Claim> {
        self.claims.iter().filter(move |claim| claim.expires_at > now)
    }

    /// Enters a start, as the local ledger does.
    pub(crate) fn enter(&mut self, open: &OpenRun, host: &str, expires_at: Time, now: Time) {
        let whose = RunOwner { run: open.run.clone(), host: host.into() };
        self.claims.retain(|claim| claim.expires_at > now);
        self.hold(open, host, expires_at);
        self.starts = self.starts.saturating_add(1);
        if open.kind.is_scheduled() {
            self.last_start = Some(open.started_at);
        }
        if open.moved {
            self.last_run = Some(open.started_at);
        }
        self.keys.extend(open.key.clone().map(|key| (key, whose.clone())));
        self.recent.retain(|earlier| earlier.run != open.run);
        self.recent.insert(0, whose);
        self.recent.truncate(RECENT_MAX);
    }

    /// Takes a slot, or keeps it for longer.
    pub(crate) fn hold(&mut self, open: &OpenRun, host: &str, expires_at: Time) {
        self.claims.retain(|claim| claim.run != open.run);
        self.claims.push(Claim {
            run: open.run.clone(),
            attempt: open.attempt,
            host: host.into(),
            expires_at,
        });
    }

    /// Frees a run's slot, and takes back what it did not use.
    pub(crate) fn close(&mut self, open: &OpenRun, effects: EndEffects) {
        self.claims.retain(|claim| !claim.is(open));
        effects.apply(open, &mut self.last_start, &mut self.last_run, &mut self.last_success);
        if !effects.taken && open.attempt == 0 {
            self.keys.retain(|_, whose| whose.run != open.run);
        }
    }
}
