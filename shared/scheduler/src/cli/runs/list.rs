//! `jsc-runs` lists the runs of one project or of all, with their current states.

use crate::cli::scope::Scope;
use crate::results::{Need, Reader, Results, describe::describe, entry::Entry};
use crate::store::{LiveLedger, Loaded, ObservedRun, RunDir};
use jsc_base::{Document, Exit, Result, Time, output, show};
use jsc_filters::wire::{Code, Problem, Review, RunState, Runs};
use std::{cell::LazyCell, cmp::Reverse, path::Path};

/// Which runs to list.
#[derive(Debug, Default)]
pub struct Query {
    /// The projects whose runs are listed.
    pub scope: Scope,
    /// The most runs to list, or 0 to list all.
    pub most: usize,
    /// Select the runs of this job.
    pub job: Option<String>,
    /// Select those in any of these states.
    pub states: Vec<RunState>,
    /// Select those that failed, timed out or were lost.
    pub failing: bool,
    /// Select those with any of these reviews.
    pub reviews: Vec<Review>,
    /// Select those for this key.
    pub key: Option<String>,
    /// Select those that started, or were resumed, at or after this.
    pub since: Option<Time>,
}

impl Query {
    /// Prints the selected runs.
    pub fn run(&self) -> Result<Exit> {
        let (mut runs, has_more) = self.list()?;
        if self.is_selecting() {
            runs.problems.iter().for_each(output::warn);
            match &runs.runs {
                None => return Ok(Exit::BAD_INPUT),
                // A record that could not be read may be the match.
                Some(found) if found.is_empty() && !runs.problems.is_empty() => {
                    return Ok(Exit::BAD_INPUT);
                }
                Some(found) if found.is_empty() => return Ok(Exit::DONE),
                Some(_) => {}
            }
        }
        if has_more {
            let message = format!("only the newest {} runs are listed: -n 0 lists all", self.most);
            runs.problems.push(Problem::new(Code::Cut, message, "-"));
        }
        Document::of(&runs)?.print().map(|()| Exit::DONE)
    }

    /// Returns the document of the selected runs, if there are any.
    pub(crate) fn document(&self) -> Result<Option<Document>> {
        let (runs, _) = self.list()?;
        if runs.runs.as_ref().is_none_or(Vec::is_empty) {
            return Ok(None);
        }
        Document::of(&runs).map(Some)
    }

    fn is_selecting(&self) -> bool {
        self.job.is_some()
            || !self.states.is_empty()
            || !self.reviews.is_empty()
            || self.failing
            || self.key.is_some()
            || self.since.is_some()
    }

    fn selects(&self, run: &ObservedRun) -> bool {
        let record = &run.record;
        self.job.as_ref().is_none_or(|job| *job == record.job)
            && (self.states.is_empty() || self.states.contains(&run.state))
            && (!self.failing || run.state.is_failure())
            && (self.key.is_none() || self.key == record.key)
            && self.since.is_none_or(|since| record.latest.started_at >= since)
    }

    fn list(&self) -> Result<(Runs, bool)> {
        let reviews = &self.reviews;
        let most = if self.most == 0 { usize::MAX } else { self.most };
        let mut found = Vec::new();
        let mut problems = Vec::new();
        let mut unknown = false;
        let states = self.scope.states()?;
        for state in &states {
            let candidates = self.candidates(state).unwrap_or_else(|problem| {
                problems.push(problem);
                unknown = true;
                Vec::new()
            });
            let results = LazyCell::new(|| {
                let context = self.scope.context_at(state);
                let read = context.and_then(|it| Results::read(&it, Need::All, Reader::Reports));
                let unknown = |error| format!("the reviews are unknown: {error}");
                read.map_err(|error| Problem::new(Code::Unreadable, unknown(error), show(state)))
            });
            let mut is_unknown = false;
            let mut entry_of = |id: &str| {
                is_unknown = results.is_err();
                results.as_ref().ok()?.get(id)
            };
            let mut selected = 0;
            for dir in &candidates {
                if !reviews.is_empty()
                    && !entry_of(dir.id())
                        .and_then(Entry::review)
                        .is_some_and(|it| reviews.contains(&it))
                {
                    continue;
                }
                let Ok(Some(run)) = dir.observe().map_err(|problem| problems.push(problem)) else {
                    continue;
                };
                if !self.selects(&run) {
                    continue;
                }
                let entry = if run.state.is_in_flight() { None } else { entry_of(dir.id()) };
                found.push(describe(run, entry));
                selected += 1;
                if selected > most {
                    break;
                }
            }
            if is_unknown && !reviews.is_empty() {
                problems.extend(results.as_ref().err().cloned());
            }
        }
        if states.len() > 1 {
            found.sort_by_key(|run| Reverse(run.started_at));
        }
        let has_more = found.len() > most;
        found.truncate(most);
        Ok((Runs { runs: (!(unknown && found.is_empty())).then_some(found), problems }, has_more))
    }

    /// Returns the runs to examine, newest first. A query for runs in flight takes them from the
    /// ledger, so its cost does not grow with the history.
    fn candidates(&self, state: &Path) -> Loaded<Vec<RunDir>> {
        let in_flight =
            !self.states.is_empty() && self.states.iter().all(|state| state.is_in_flight());
        match in_flight.then(|| LiveLedger::open_runs(state)).flatten() {
            Some(open) => Ok(open.iter().rev().filter_map(|id| RunDir::of(state, id)).collect()),
            None => RunDir::all(state),
        }
    }
}
