//! The file that spares readers from opening every record and asking git about it. It holds only
//! facts that can be found again, so it is rebuilt if it is missing or damaged.
//!
//! It has three lines, and each reader stops after those that it needs: the stamp that says whether it
//! is current, the entries that need attention, and the other entries.

use super::entry::{Entry, Recorded};
use crate::store::file::{self, SIZE};
use crate::store::runs::{self, sequence_of};
use crate::store::{Loaded, ObservedRun, RunDir, Version, paths};
use jsc_base::{Result, atomic, input::open_regular};
use jsc_filters::wire::RunState;
use jsc_git::{CommitId, Stamp};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Index {
    version: Version<4>,
    #[serde(skip)]
    pub stamp: Stamp,
    /// The commits of each base that the entries were compared with. The default branch has no name.
    pub base_tips: BTreeMap<String, Vec<CommitId>>,
    /// The number of the newest run that has been read.
    pub newest: u64,
    /// The ended attempts that have been read while the ledger still had them open.
    pub unclosed: Vec<(String, usize)>,
    /// The runs whose records could not be read.
    pub unreadable: Vec<String>,
    pub entries: Vec<Entry>,
}

impl Index {
    fn lines(state: &Path) -> Option<impl Iterator<Item = io::Result<Vec<u8>>> + use<>> {
        let file = open_regular(rustix::fs::CWD, &paths::results(state)).ok()?;
        Some(BufReader::new(file.take(SIZE.0 as u64)).split(b'\n'))
    }

    pub(super) fn stamp(state: &Path) -> Option<Stamp> {
        serde_json::from_slice(&Index::lines(state)?.next()?.ok()?).ok()
    }

    pub(super) fn load(state: &Path, whole: bool) -> Option<Index> {
        Index::parse(Index::lines(state)?, whole)
    }

    fn parse(mut lines: impl Iterator<Item = io::Result<Vec<u8>>>, whole: bool) -> Option<Index> {
        let stamp = serde_json::from_slice(&lines.next()?.ok()?).ok()?;
        // An earlier release found other facts, so its index is made afresh.
        let line = lines.next()?.ok().filter(|line| line.starts_with(br#"{"version":4,"#))?;
        let mut index = Index { stamp, ..serde_json::from_slice(&line).ok()? };
        if whole {
            index.entries.extend(serde_json::from_slice::<Vec<Entry>>(&lines.next()?.ok()?).ok()?);
            index.sort();
        }
        Some(index)
    }

    pub(super) fn save(&mut self, state: &Path) -> Result<()> {
        atomic::write(&paths::results(state), &self.bytes()?)
    }

    fn bytes(&mut self) -> Result<Vec<u8>> {
        let others: Vec<_> =
            self.entries.extract_if(.., |entry| !entry.needs_attention()).collect();
        let lines = file::bytes(self).and_then(|first| {
            Ok([file::bytes(&self.stamp)?, first, file::bytes(&others)?].concat())
        });
        self.entries.extend(others);
        self.sort();
        lines
    }

    fn sort(&mut self) {
        self.entries.sort_by_cached_key(|entry| sequence_of(&entry.run.id));
    }

    /// Reads the records of the runs that are new or have `changed`, and forgets those that are gone.
    pub(super) fn read_records(
        &mut self,
        state: &Path,
        mut changed: BTreeSet<String>,
    ) -> Loaded<()> {
        let dirs = RunDir::all(state)?;
        changed.extend(std::mem::take(&mut self.unreadable));
        let mut known: HashMap<_, _> =
            self.entries.drain(..).map(|entry| (entry.run.id.clone(), entry)).collect();
        // The runs are read newest first, so these belong to later runs than the one at hand.
        let (mut later_work, mut later_checkouts) = (HashSet::new(), HashSet::new());
        // These are the later runs that have not been read this time.
        let mut passed_over = Vec::new();
        for dir in &dirs {
            let mut entry = known.remove(dir.id());
            let mut has_ended_since = None;
            if sequence_of(dir.id()) > Some(self.newest) || changed.contains(dir.id()) {
                match dir.observe() {
                    Ok(Some(run)) if !run.state.is_in_flight() => {
                        let recorded = Recorded::of(&run);
                        has_ended_since = finished_work(&run);
                        // A failure may end after a later run has, as when it was a reply.
                        if recorded.failed || (recorded.is_owed && recorded.key.is_none()) {
                            let later = passed_over
                                .drain(..)
                                .filter_map(|dir: &RunDir| dir.observe().ok()?);
                            later_work.extend(later.filter_map(|run| finished_work(&run)));
                        }
                        // A run that has handed off leaves its checkout and branch to its successor.
                        let own = run.record.checkout.as_ref();
                        let is_handed_on = own.is_some()
                            && !later_checkouts.insert(run.record.checkout_name().to_owned());
                        entry = if is_handed_on { None } else { renew(entry, recorded) };
                    }
                    Ok(_) => {}
                    Err(_) => self.unreadable.push(dir.id().into()),
                }
            } else {
                passed_over.push(dir);
                entry.take_if(|entry| {
                    entry.run.checkout.as_ref().is_some_and(|name| later_checkouts.contains(name))
                });
            }
            if let Some(entry) =
                entry.as_mut().filter(|entry| entry.run.failed || entry.run.is_owed)
            {
                entry.is_replaced |=
                    later_work.contains(&(entry.run.job.clone(), entry.run.key.clone()));
            }
            later_work.extend(has_ended_since);
            self.entries.extend(entry);
        }
        self.entries.reverse();
        self.newest = runs::last_sequence(&dirs);
        Ok(())
    }
}

/// The job and `for` of a run that has succeeded or failed, and so replaces their earlier failures.
fn finished_work(run: &ObservedRun) -> Option<(String, Option<String>)> {
    (run.state == RunState::Ok || run.state.is_failure())
        .then(|| (run.record.job.clone(), run.record.key.clone()))
}

/// The entry for a record that has been read again. What git has said stays while the attempt is the same.
fn renew(old: Option<Entry>, run: Recorded) -> Option<Entry> {
    match old.filter(|old| old.run.attempt == run.attempt) {
        Some(old) if old.run == run => Some(old),
        Some(old) => Some(Entry {
            is_dirty: run.left_files,
            run,
            is_searched: false,
            inspection: None,
            left_file: None,
            ..old
        }),
        None => {
            run.may_matter().then(|| Entry { is_dirty: run.left_files, run, ..Entry::default() })
        }
    }
}

/// Reads an index, for fuzzing. Returns its entries, and the bytes that it would be saved as.
#[cfg(any(test, fuzzing))]
pub(crate) fn reread(bytes: &[u8]) -> Option<(Vec<Entry>, Vec<u8>)> {
    let mut index = Index::parse(BufRead::split(bytes, b'\n'), true)?;
    let saved = index.bytes().ok()?;
    Some((index.entries, saved))
}
