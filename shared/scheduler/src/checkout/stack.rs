//! The runs that a run comes after, and what has become of them.

use crate::results::{Need, Reader, Results, entry::Entry};
use crate::store::runs::sequence_of;
use crate::store::{Context, Record, RunDir};
use jsc_base::{Error, Result};
use jsc_filters::wire::Review;
use jsc_git::{CommitId, Repo};

/// The runs that one run builds on, oldest first. One that is in flight again has no entry.
pub(crate) struct Stack<'a> {
    repo: Repo<'a>,
    parents: Vec<(&'a String, Option<Entry>)>,
}

impl<'a> Stack<'a> {
    pub(crate) fn of(context: &Context, repo: Repo<'a>, record: &'a Record) -> Result<Stack<'a>> {
        if record.result.parents.is_empty() {
            return Ok(Stack { repo, parents: Vec::new() });
        }
        Ok(Stack::among(&Results::read(context, Need::All, Reader::Reports)?, repo, record))
    }

    pub(crate) fn among(results: &Results, repo: Repo<'a>, record: &'a Record) -> Stack<'a> {
        let ids = record.result.parents.iter();
        let mut parents: Vec<_> = ids.map(|id| (id, results.get(id).cloned())).collect();
        parents.sort_by_key(|(id, _)| sequence_of(id));
        Stack { repo, parents }
    }

    fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.parents.iter().filter_map(|(_, entry)| entry.as_ref())
    }

    /// The name of a parent that has been dropped.
    pub(crate) fn dropped(&self) -> Option<String> {
        self.entries().find(|it| it.is_dropped()).map(|parent| parent.run.name())
    }

    /// The name of a parent that is not merged, or with `base`, not merged into that. Those in `taken`
    /// are about to be.
    pub(crate) fn unmerged(&self, base: Option<&CommitId>, taken: &[String]) -> Option<String> {
        let is_merged = |it: &Entry| {
            base.map_or(it.review() == Some(Review::Merged), |base| it.is_in(&self.repo.git, base))
        };
        let mut parents = self.parents.iter().filter(|(id, _)| !taken.contains(id));
        parents.find(|(_, entry)| !entry.as_ref().is_some_and(is_merged)).map(|(id, entry)| {
            entry.as_ref().map_or_else(|| self.name_in_flight(id), |parent| parent.run.name())
        })
    }

    /// The head of a parent that has the work of all the others, if the run can simply start from there.
    pub(crate) fn single_tip(&self, results: &Results, base: &CommitId) -> Result<Option<&Entry>> {
        let git = &self.repo.git;
        let pending = || self.entries().filter(|parent| !parent.is_in(git, base));
        let [tip] = &git.independent(&Vec::from_iter(pending().filter_map(Entry::work)))?[..]
        else {
            return Ok(None);
        };
        let has_work =
            |parent: &Entry| parent.work().is_some_and(|work| git.is_ancestor(work, tip));
        let has_all = git.is_ancestor(base, tip) || self.entries().all(has_work);
        let has_dropped_work = |parent: &Entry| {
            parent.run.rests_on.iter().filter_map(|id| results.get(id)).any(Entry::is_dropped)
        };
        Ok(pending()
            .find(|parent| has_all && parent.work() == Some(tip) && !has_dropped_work(parent)))
    }

    fn name_in_flight(&self, id: &str) -> String {
        RunDir::of(self.repo.state, id).map_or(id.into(), |dir| dir.name())
    }

    pub(crate) fn require_usable(&self) -> Result<()> {
        if let Some(parent) = self.dropped() {
            return Err(Error::input(format!("it builds on {parent}, which was dropped")));
        }
        if let Some((id, _)) = self.parents.iter().find(|(_, entry)| entry.is_none()) {
            let parent = self.name_in_flight(id);
            return Err(Error::input(format!("it builds on {parent}, which is in flight")));
        }
        Ok(())
    }
}
