//! The ledger as it stands now: what is on disk, with the runs that have since ended closed in
//! memory. Readers and writers see the same; only writers save it.

use super::history::AttemptCost;
use super::ledger::Ledger;
use super::runs::last_sequence;
use super::{Loaded, Locked, ObservedRun, OpenRun, Record, RunDir, changed, file, keys, paths};
use jsc_base::{DAY, Result, Time};
use jsc_filters::wire::{Problem, RunState};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

pub(crate) const RESTART: &str = "repeat `jsc-set JOB --on`, which restarts its schedule from then";

#[derive(Clone, Debug, Default)]
pub(crate) struct LiveLedger {
    pub ledger: Ledger,
    /// The open runs that are running or suspended.
    pub in_flight: Vec<ObservedRun>,
    /// The jobs with an open run whose record cannot be read.
    pub damaged: Vec<(String, Problem)>,
    /// The runs that were closed just now.
    pub closed: Vec<ObservedRun>,
    /// How many failures in a row each of those runs' jobs had before and after it.
    pub streaks: BTreeMap<String, [u32; 2]>,
    /// The `for` keys that those runs used, each with its run's id.
    used: Vec<(String, String)>,
    on_disk: Ledger,
    state: PathBuf,
}

impl LiveLedger {
    pub(crate) fn read(state: &Path) -> Loaded<LiveLedger> {
        let on_disk: Option<Ledger> =
            file::load(&paths::ledger(state), &format!("remove it and {RESTART}"))?;
        let ledger = on_disk.clone().map_or_else(|| recover(state), Ok)?;
        let on_disk = on_disk.unwrap_or_default();
        let mut live = LiveLedger { ledger, on_disk, state: state.into(), ..LiveLedger::default() };
        let mut ended = Vec::new();
        for open in &live.ledger.open {
            match observe(state, open) {
                Ok(Some(run)) if run.state.is_in_flight() => live.in_flight.push(run),
                Ok(run) => ended.push((open.clone(), run)),
                Err(problem) => live.damaged.push((open.job.clone(), problem)),
            }
        }
        ended.sort_by_key(|(open, run)| {
            run.as_ref()
                .and_then(|run| run.record.latest.end.as_ref())
                .map_or(open.started_at, |end| end.at)
        });
        for (open, run) in ended {
            let result = run.as_ref().map_or(RunState::Lost, |run| run.state);
            let before = live.ledger.history(&open.job).failures;
            let is_taken = live.ledger.close(&open, run.as_ref().map(|run| &run.record), result);
            live.streaks
                .insert(open.run.clone(), [before, live.ledger.history(&open.job).failures]);
            if is_taken {
                live.used.extend(open.key.map(|key| (key, open.run)));
            }
            live.closed.extend(run);
        }
        Ok(live)
    }

    /// The ids of the runs that the ledger on disk has open, if it can be read.
    pub(crate) fn open_runs(state: &Path) -> Option<Vec<String>> {
        let ledger: Ledger = file::load(&paths::ledger(state), "").ok()??;
        Some(ledger.open.into_iter().map(|open| open.run).collect())
    }

    /// Whether the ledger on disk still needs this run's record.
    pub(crate) fn was_open(&self, run: &str) -> bool {
        self.on_disk.open.iter().chain(&self.ledger.open).any(|open| open.run == run)
    }

    /// Returns the ledger as it is on disk, in which the runs that have since ended are still open.
    pub(crate) fn into_stored(mut self) -> Ledger {
        // If the file is missing, the records still tell which ids are taken.
        self.on_disk.sequence = self.ledger.sequence;
        self.on_disk
    }

    pub(crate) fn is_saved(&self) -> bool {
        self.ledger == self.on_disk
    }

    pub(crate) fn save(&mut self, _: &Locked) -> Result<()> {
        if self.is_saved() {
            return Ok(());
        }
        for (key, run) in &self.used {
            keys::use_up(&self.state, key, run)?;
        }
        self.streaks.keys().try_for_each(|run| changed::announce(&self.state, run))?;
        file::save(&paths::ledger(&self.state), &self.ledger)?;
        self.used.clear();
        self.streaks.clear();
        self.on_disk = self.ledger.clone();
        Ok(())
    }

    /// The attempts of the last 24 hours, of one job or of all, oldest first.
    pub(crate) fn spent(&self, job: Option<&str>, now: Time) -> Vec<AttemptCost> {
        let counts = |name: &str| job.is_none_or(|job| job == name);
        let counted = self.ledger.jobs.iter().filter(|(name, _)| counts(name));
        let closed = counted.flat_map(|(_, history)| &history.spent);
        let mut spent: Vec<_> = closed.copied().collect();
        for open in self.ledger.open.iter().filter(|open| counts(&open.job)) {
            match self.in_flight.iter().find(|run| run.record.id == open.run) {
                Some(run) => spent.extend(AttemptCost::of(open, &run.record)),
                None => spent.push(AttemptCost { started_at: open.started_at.epoch(), usd: None }),
            }
        }
        spent.retain(|spent| spent.started_at > now.epoch() - DAY);
        spent.sort_by_key(|spent| spent.started_at);
        spent
    }

    /// Returns the id of this run if it is in flight, or of another run in flight that uses its
    /// checkout.
    pub(crate) fn run_using_checkout(&self, record: &Record) -> Option<&str> {
        let shares = |other: &&Record| other.checkout_name() == record.checkout_name();
        self.in_flight.iter().map(|run| &run.record).find(shares).map(|other| &*other.id)
    }

    /// The run that a `for` key has had, or is having.
    pub(crate) fn run_for(&self, hash: &str) -> Loaded<Option<String>> {
        let open = self.ledger.open.iter().find(|open| open.key.as_deref() == Some(hash));
        let open = open.map(|open| &open.run);
        match open.or_else(|| self.used.iter().rfind(|(key, _)| key == hash).map(|(_, run)| run)) {
            Some(run) => Ok(Some(run.clone())),
            None => keys::run_for(&self.state, hash),
        }
    }
}

fn observe(state: &Path, open: &OpenRun) -> Loaded<Option<ObservedRun>> {
    let is_hash = |key: &String| key.bytes().all(|b| b.is_ascii_hexdigit());
    let dir = RunDir::of(state, &open.run).filter(|_| open.key.iter().all(is_hash));
    let dir = dir.ok_or_else(|| {
        let why = format!("it names an invalid run: remove it and {RESTART}");
        file::damage(&paths::ledger(state), why)
    })?;
    match dir.observe()? {
        None if dir.is_locked(open.attempt)? => {
            Err(file::damage(&dir.0, "its record is gone while it runs: wait for it to end"))
        }
        run => Ok(run),
    }
}

/// Rebuilds a missing ledger from the runs' records, which give the next id, the jobs that have
/// run, the slots that are taken and the keys that are used.
fn recover(state: &Path) -> Loaded<Ledger> {
    let runs = RunDir::all(state)?;
    let mut ledger = Ledger::default();
    ledger.sequence = last_sequence(&runs);
    for ObservedRun { record, state: result, .. } in
        runs.iter().rev().filter_map(|run| run.observe().ok()?)
    {
        ledger.history(record.acting_for()).forgotten = true;
        let key = record.key.as_ref().map(|key| keys::hash(&record.job, key));
        let unmarked = key.as_ref().is_some_and(|key| keys::run_for(state, key) == Ok(None));
        if result.is_in_flight() || unmarked {
            ledger.open.push(OpenRun { attempt: 0, key, ..OpenRun::of(&record) });
        }
    }
    Ok(ledger)
}
