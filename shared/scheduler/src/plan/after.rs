//! Items that come after others, and the queue's check, which finds the tasks that may start.

use super::{Check, JobSettings, Snapshot, Target, check::Work};
use crate::results::{Need, Reader, Results, standing::Standing};
use crate::store::{Context, Publish, Queue, RunDir, runs::sequence_of};
use jsc_base::{Result, text};
use jsc_filters::wire::Job;
use std::collections::{HashMap, HashSet};

/// The runs that an item builds on.
#[derive(Clone, Debug, Default)]
pub(crate) struct Parents {
    /// The runs of the items that it names.
    pub named: Vec<String>,
    /// Those, and the runs that they build on in turn, as far as those are unmerged.
    pub all: Vec<String>,
}

/// Finds out what has become of one job's items.
pub(crate) struct Items<'a> {
    context: &'a Context,
    snapshot: &'a Snapshot,
    job: &'a Job,
    results: Option<Results>,
    known: HashMap<String, (Option<String>, Standing)>,
}

impl<'a> Items<'a> {
    pub(crate) fn new(context: &'a Context, snapshot: &'a Snapshot, job: &'a Job) -> Items<'a> {
        Items { context, snapshot, job, results: None, known: HashMap::new() }
    }

    pub(crate) fn run_of(&self, key: &str) -> Result<Option<String>> {
        Ok(self.snapshot.live.run_for(&self.snapshot.key_hash(self.job, key))?)
    }

    /// An item's run on this machine, and how it stands.
    pub(crate) fn standing(&mut self, key: &str) -> Result<(Option<String>, Standing)> {
        if let Some(known) = self.known.get(key) {
            return Ok(known.clone());
        }
        let (run, standing) = match self.run_of(key)? {
            None => (None, Standing::NotStarted),
            Some(first) => self.follow(key, first).map(|(run, standing)| (Some(run), standing))?,
        };
        self.known.insert(key.into(), (run.clone(), standing));
        Ok((run, standing))
    }

    /// Finds the run that has an item now. After a handoff that is not its `first`.
    fn follow(&mut self, key: &str, first: String) -> Result<(String, Standing)> {
        let live = &self.snapshot.live;
        let is_its = |job: &String, own: &Option<String>| {
            *job == self.job.name && own.as_deref() == Some(key)
        };
        let mut in_flight = live.in_flight.iter().map(|it| &it.record);
        if let Some(record) = in_flight.find(|it| it.id == first || is_its(&it.job, &it.key)) {
            return Ok((record.id.clone(), Standing::Running));
        }
        let results = match &mut self.results {
            Some(results) => results,
            none => {
                none.insert(Results::read_with(self.context, live, Need::All, Reader::Reports)?)
            }
        };
        let has_record =
            || RunDir::of(&self.context.project.state, &first).is_some_and(|dir| dir.0.exists());
        let is_later = |id: &str| sequence_of(id) > sequence_of(&first);
        let successor = || {
            results
                .entries
                .iter()
                .rfind(|it| is_its(&it.run.job, &it.run.key) && is_later(&it.run.id))
        };
        let id = results.get(&first).or_else(successor).map_or(&first, |it| &it.run.id);
        let unlisted = || if has_record() { Standing::Unchanged } else { Standing::Forgotten };
        Ok((id.clone(), results.standing(id).unwrap_or_else(unlisted)))
    }

    /// The runs that an item would build on, or else why it has to wait. An item with a branch of its
    /// own, or whose runner pushes for itself, cannot take unmerged work along.
    pub(crate) fn parents(
        &mut self,
        after: &[String],
        has_branch: bool,
    ) -> Result<Result<Parents, String>> {
        let mut parents = Parents::default();
        for key in after {
            let (run, standing) = self.standing(key)?;
            let must_be_merged = || {
                let config = JobSettings::of(self.job, &self.snapshot.settings).config;
                has_branch || config.agent_publish() >= Publish::Branch
            };
            if !standing.frees_children() || (standing == Standing::Ready && must_be_merged()) {
                return Ok(Err(format!(
                    "it comes after {}, which {standing}",
                    text::clip(key, 60)
                )));
            }
            let entry = run.as_ref().zip(self.results.as_ref()).and_then(|(id, all)| all.get(id));
            parents.all.extend(
                entry.filter(|it| it.is_open()).iter().flat_map(|it| it.run.parents.clone()),
            );
            parents.all.extend(entry.map(|it| it.run.id.clone()));
            parents.named.extend(entry.map(|it| it.run.id.clone()));
        }
        parents.all.sort();
        parents.all.dedup();
        Ok(Ok(parents))
    }
}

/// Lists the tasks that have not started, and whose parents are ready.
pub(super) fn check_queue(context: &Context, snapshot: &Snapshot, job: &Job) -> Result<Check> {
    let queue = match Queue::load(&context.project.state) {
        Ok(queue) => queue,
        Err(problem) => return Ok(Check::Failed(problem.to_string())),
    };
    let (mut items, mut unstarted, mut work) =
        (Items::new(context, snapshot, job), HashSet::new(), Vec::new());
    'tasks: for task in queue.listed() {
        // A long chain that has not begun costs one lookup.
        if task.after.iter().any(|parent| unstarted.contains(parent)) {
            unstarted.insert(&task.id);
            continue;
        }
        for parent in &task.after {
            match items.standing(parent)?.1 {
                Standing::NotStarted | Standing::Running => _ = unstarted.insert(&task.id),
                standing if standing.frees_children() => continue,
                _ => {}
            }
            continue 'tasks;
        }
        if items.run_of(&task.id)?.is_none() {
            unstarted.insert(&task.id);
            let target =
                Target::New { key: task.id.clone(), branch: None, after: task.after.clone() };
            work.push(Work { is_task: true, ..Work::new(target, task.text.clone()) });
        }
    }
    Ok(if work.is_empty() {
        Check::NoWork("no task is ready to start".into())
    } else {
        Check::Found(work)
    })
}

fn key_and_parents(work: &Work) -> Option<(&String, &Vec<String>)> {
    if let Target::New { key, after, .. } = &work.target { Some((key, after)) } else { None }
}

/// Takes out of each item's parents those that the check no longer lists, and that have no run here.
pub(super) fn forget_finished(items: &mut Items<'_>, work: &mut [Work]) -> Result<()> {
    let listed: HashSet<_> =
        work.iter().filter_map(key_and_parents).map(|(key, _)| key.clone()).collect();
    for item in work {
        let Target::New { after, .. } = &mut item.target else { continue };
        for key in std::mem::take(after) {
            if listed.contains(&key)
                || !matches!(items.standing(&key)?.1, Standing::NotStarted | Standing::Forgotten)
            {
                after.push(key);
            }
        }
    }
    Ok(())
}

/// Says so of each blocked item that comes after itself. Pure.
pub(super) fn name_cycles(work: &mut [Work]) {
    let blocked = work.iter().enumerate().filter(|(_, it)| it.facts.blocked.is_some());
    let nodes: HashMap<_, _> =
        blocked.filter_map(|(at, it)| Some((key_and_parents(it)?.0, at))).collect();
    let parents = |at: usize| {
        key_and_parents(&work[at])
            .into_iter()
            .flat_map(|(_, after)| after)
            .filter_map(|key| nodes.get(key).copied())
    };
    let (mut seen, mut on_path, mut cycles) = (HashSet::new(), HashMap::new(), Vec::new());
    for first in 0..work.len() {
        let mut path = Vec::from_iter(seen.insert(first).then(|| (first, parents(first))));
        while let Some((at, rest)) = path.last_mut() {
            let (at, next) = (*at, rest.next());
            on_path.insert(at, path.len() - 1);
            match (next, next.and_then(|it| on_path.get(&it))) {
                (None, _) => _ = (path.pop(), on_path.remove(&at)),
                (_, Some(depth)) => {
                    cycles.push(Vec::from_iter(path[*depth..].iter().take(20).map(|(at, _)| *at)))
                }
                (Some(parent), None) if seen.insert(parent) => path.push((parent, parents(parent))),
                _ => {}
            }
        }
    }
    for cycle in cycles {
        let keys = cycle
            .iter()
            .filter_map(|at| key_and_parents(&work[*at]))
            .map(|(key, _)| text::clip(key, 60).into());
        let why = format!(
            "these come after each other in a cycle: {}",
            text::first_few(keys.collect(), 10).join(", ")
        );
        for at in &cycle {
            work[*at].facts.blocked = Some(why.clone());
        }
    }
}
