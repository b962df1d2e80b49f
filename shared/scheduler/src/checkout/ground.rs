//! Makes the commit that a run's change is to stand on: its base, with other results brought onto it as
//! a merge would bring them.

use super::Scratch;
use super::bring::{Change, Way};
use crate::results::{Results, entry::Entry, work::Work};
use crate::store::{Record, RunDir};
use jsc_base::{Error, Result};
use jsc_git::replay::Conflict;
use jsc_git::{CommitId, Repo};
use std::collections::HashSet;

pub(crate) struct Ground<'a> {
    repo: Repo<'a>,
    record: &'a Record,
    pub tip: CommitId,
    /// The results that it has beside the run's parents.
    pub rests_on: Vec<String>,
    /// The files in which the parents conflict with each other. `tip` has them with git's markers.
    pub conflicts: Vec<String>,
    /// A checkout of `tip`, once one has been needed.
    scratch: Option<Scratch<'a>>,
}

impl<'a> Ground<'a> {
    /// Brings the run's parents and the `wanted` results onto the base. What these rest on comes too, if
    /// `is_usable` says so. A result that conflicts is left out, unless it is a parent.
    pub(crate) fn build(
        repo: Repo<'a>,
        record: &'a Record,
        results: &Results,
        base: &CommitId,
        wanted: &[&Entry],
        is_usable: impl Fn(&Entry) -> bool,
    ) -> Result<Ground<'a>> {
        let parents = &record.result.parents;
        let under_parents =
            results.with_those_under(parents.iter().filter_map(|id| results.get(id)));
        let needed: HashSet<_> = under_parents.iter().map(|entry| &entry.run.id).collect();
        let mut pending = results.with_those_under(under_parents.iter().chain(wanted).copied());
        pending.retain(|entry| {
            let id = &entry.run.id;
            let is_sound = entry.run.finished.is_some() && !entry.is_dropped();
            (parents.contains(id) || (needed.contains(id) && is_sound) || is_usable(entry))
                && !entry.is_in(&repo.git, base)
        });

        let mut ground = Ground {
            repo,
            record,
            tip: base.clone(),
            rests_on: Vec::new(),
            conflicts: Vec::new(),
            scratch: None,
        };
        let mut taken = HashSet::new();
        if let Some((top, head)) = ready_made(&repo, results, &pending, base) {
            ground.tip = head.clone();
            taken.extend(top.run.under().chain([&top.run.id]));
        }
        let mut known = vec![base.clone(), ground.tip.clone()];
        for entry in &pending {
            let id = &entry.run.id;
            let lacks_parent = entry.run.parents.iter().any(|parent| {
                !taken.contains(parent) && results.get(parent).is_some_and(Entry::is_open)
            });
            if !taken.contains(id) && !lacks_parent && ground.add(entry, base)? {
                taken.insert(id);
                known.extend(entry.work().cloned());
            }
            if taken.contains(id) && !parents.contains(id) {
                ground.rests_on.push(id.clone());
            }
        }
        if ground.scratch.is_some() {
            let known = Vec::from_iter(known.iter().map(|id| &**id));
            ground.tip = repo.sign_if_asked(&ground.tip, &known)?;
        }
        Ok(ground)
    }

    /// Brings one result onto the tip, and says whether it is there now.
    fn add(&mut self, entry: &Entry, base: &CommitId) -> Result<bool> {
        let repo = self.repo;
        let Some(head) = entry.work() else { return Ok(true) };
        let dir = RunDir::of(repo.state, &entry.run.id);
        let record = dir
            .ok_or_else(|| Error::input("the record of an earlier task is gone"))?
            .require()?
            .record;
        let work = Work::of_result(&repo.git, &record, head, std::slice::from_ref(base))?;
        if self.scratch.is_none()
            && work.stands_on(&repo.git, &self.tip)
            && repo.git.is_ancestor(&self.tip, head)
        {
            self.tip = head.clone();
            return Ok(true);
        }
        let message = "Merge the work of an earlier task";
        let conflicts = self.try_change(&Change::new(&repo.git, &record, &work, message.into()))?;
        let Some(scratch) = &self.scratch else { return Ok(false) };
        if !conflicts.is_empty() {
            if !self.record.result.parents.contains(&record.id) {
                scratch.git().reset_to(&self.tip)?;
                return Ok(false);
            }
            scratch.git().commit_with_markers("Join earlier tasks, which conflict")?;
            self.conflicts.extend(conflicts.into_iter().map(|conflict| conflict.path));
        }
        self.tip = scratch.bring_out(&self.tip)?;
        Ok(true)
    }

    /// Brings a change onto the tip in the throwaway checkout, and returns the files that conflict.
    pub(crate) fn try_change(&mut self, change: &Change<'_>) -> Result<Vec<Conflict>> {
        let scratch = match self.scratch.take() {
            Some(scratch) => scratch,
            None => Scratch::create(&self.repo, &self.record.job, &self.tip)?,
        };
        let way = Way::choose(change.work.stands_on(&self.repo.git, &self.tip), false);
        change.onto(self.scratch.insert(scratch), &self.tip, way)
    }
}

/// The result whose head has most of the pending ones already, with the base and with nothing else.
/// Starting from there keeps a long chain from being made anew for each result that joins it.
fn ready_made<'e>(
    repo: &Repo<'_>,
    results: &Results,
    pending: &[&'e Entry],
    base: &CommitId,
) -> Option<(&'e Entry, &'e CommitId)> {
    let ids: HashSet<_> = pending.iter().map(|entry| &entry.run.id).collect();
    let is_current = |top: &&&Entry| {
        top.run.under().all(|id| {
            results.get(id).is_some_and(|under| {
                (ids.contains(id) && under.run.ended <= top.run.ended) || under.found_in.is_some()
            })
        })
    };
    let top = pending.iter().filter(is_current).max_by_key(|top| top.run.under().count())?;
    let head = top.work()?;
    let has_all = |id: &String| {
        let under = results.get(id).filter(|_| top.run.parents.contains(id)).and_then(Entry::work);
        under.is_none_or(|commit| repo.git.is_ancestor(commit, head))
    };
    // A parent that has been continued since must be brought as it is now.
    (top.run.under().next().is_some()
        && repo.git.is_ancestor(base, head)
        && top.run.parents.iter().all(has_all))
    .then_some((*top, head))
}
