//! What the store, git and the shared ref know of the items that a check printed.

use super::check::{Facts, Work};
use super::{JobSettings, Snapshot, Target};
use crate::store::{CheckoutKind, Context, Loaded, ObservedRun, Pin, Queue, RunDir};
use jsc_base::{Result, show};
use jsc_filters::wire::{Job, queue::TaskSettings};
use jsc_git::{Branch, Branches, CommitId, Repo};
use std::{collections::HashMap, path::Path};

/// Whether [`gather_facts`] may use the network, which it must not do under the project's lock.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fetch {
    IfNeeded,
    Never,
}

/// Fills in the facts of each piece of work. The number of git processes does not grow with the
/// number of items that have to wait.
pub(crate) fn gather_facts(
    context: &Context,
    work: &mut [Work],
    job: &Job,
    snapshot: &Snapshot,
    fetch: Fetch,
) -> Result<()> {
    let mut items = super::after::Items::new(context, snapshot, job);
    let mut task_settings = task_settings(context, job)?;
    for item in work.iter_mut() {
        item.facts = match &item.target {
            Target::Whole => Facts::default(),
            Target::New { key, branch, after } => {
                let task = task_settings.remove(key).unwrap_or_default();
                let facts = Facts { task, ..facts_of_new(context, key, job, snapshot) };
                match items.parents(after, branch.is_some())? {
                    Ok(parents) => Facts { parents, ..facts },
                    Err(why) => Facts { blocked: Some(why), ..facts },
                }
            }
            Target::Resume { run } => facts_of_resume(context, run, snapshot),
        };
    }
    let mut on_branches: Vec<_> =
        work.iter_mut().filter_map(|item| Some((branch_of(item)?, item))).collect();
    if on_branches.is_empty() {
        return Ok(());
    }
    let Some(repo) = context.repo()? else {
        for (_, item) in &mut on_branches {
            item.facts.branch = Branch::Missing;
        }
        return Ok(());
    };
    let pin = snapshot.settings.pin(&job.name);
    let is_new = |item: &Work| matches!(item.target, Target::New { .. });
    if fetch == Fetch::IfNeeded
        && (pin.is_some() || on_branches.iter().any(|(_, item)| is_new(item)))
    {
        repo.fetch_branches(on_branches.iter().map(|(name, _)| &**name));
    }
    let branches = Branches::read(&repo)?;
    let settings = JobSettings::for_new_run(job, snapshot, &TaskSettings::default());
    for (name, item) in &mut on_branches {
        // A run in flight has its branch in a repository of its own, of which git knows nothing here.
        let mut runs =
            snapshot.live.in_flight.iter().filter_map(|run| run.record.checkout.as_ref());
        let busy = runs
            .find(|own| own.branch == *name || own.public_branch() == name)
            .map(|own| &*own.path);
        item.facts.branch = match (&item.facts.run, busy) {
            (_, Some(path)) => Branch::CheckedOut(path.into()),
            (Ok(Some(run)), _) => availability_to_resume(run, branches.worktree_of(name)),
            _ => branches.availability(name, &repo),
        };
    }
    on_branches
        .retain(|(_, item)| matches!(item.facts.branch, Branch::Free | Branch::CheckedOut(_)));
    if settings.checkout == CheckoutKind::Here {
        // In the user's own checkout jsc never switches branches, so an item waits until they do.
        let current = repo.git.current_branch();
        for (name, item) in on_branches.extract_if(.., |(_, item)| is_new(item)) {
            item.facts.branch = if current == Some(name) { Branch::Free } else { Branch::NotHere };
        }
    } else if job.is_skill() {
        let mut new: Vec<_> = on_branches.iter_mut().filter(|(_, item)| is_new(item)).collect();
        let file = settings.config.agent.skill_file(&job.skill);
        find_missing_skills(&repo, &branches, &file, &mut new);
    }
    if let Some(pin) = pin {
        compare_pin_with_branches(&repo, &branches, pin, settings.cap, on_branches);
    }
    Ok(())
}

/// Each queued task's own settings, by its id. No other job has any.
fn task_settings(context: &Context, job: &Job) -> Result<HashMap<String, TaskSettings>> {
    if !job.is_queue() {
        return Ok(HashMap::new());
    }
    let tasks = Queue::load(&context.project.state)?.tasks;
    Ok(tasks.into_iter().map(|task| (task.id, task.settings)).collect())
}

fn observe(context: &Context, id: &str) -> Loaded<Option<ObservedRun>> {
    RunDir::of(&context.project.state, id).map_or(Ok(None), |dir| dir.observe())
}

fn facts_of_new(context: &Context, key: &str, job: &Job, snapshot: &Snapshot) -> Facts {
    let hash = snapshot.key_hash(job, key);
    let with_state = |run: String| {
        let state = observe(context, &run).ok().flatten().map(|run| run.state);
        (run, state)
    };
    let mut facts = Facts {
        earlier: snapshot.live.run_for(&hash).map(|run| run.map(with_state)),
        ..Facts::default()
    };
    // For this machine's runs, the records here are more current than the shared ref.
    let own = facts.earlier.as_ref().ok().and_then(Option::as_ref).map(|(run, _)| run);
    let is_ours = |run: &String| {
        own == Some(run) || snapshot.share.as_ref().is_some_and(|share| share.is_ours(run))
    };
    if let Some(owner) = snapshot.shared_key(job, &hash).filter(|owner| !is_ours(&owner.run)) {
        facts.earlier = Ok(Some((owner.run.clone(), None)));
        facts.host = Some(owner.host.clone());
    }
    facts
}

fn facts_of_resume(context: &Context, id: &str, snapshot: &Snapshot) -> Facts {
    let mut facts =
        Facts { run: observe(context, id).map(|run| run.map(Box::new)), ..Facts::default() };
    match &facts.run {
        Ok(Some(run)) if snapshot.live.run_using_checkout(&run.record).is_some() => {
            facts.branch = Branch::CheckedOut(show(run.record.folder()));
        }
        Ok(Some(run)) => {
            facts.is_taken_over = RunDir::of(&context.project.state, id)
                .is_some_and(|dir| dir.is_taken_over(&run.record))
        }
        _ => {
            let shared = snapshot.share.as_ref().map(|share| &share.view.shared_state);
            facts.host = shared.and_then(|shared| shared.host_of(id)).map(String::from);
        }
    }
    facts
}

/// The branch that an item would work on, unless it is known not to start whatever that holds.
fn branch_of(item: &Work) -> Option<String> {
    match (&item.target, &item.facts) {
        (Target::New { branch, .. }, Facts { earlier: Ok(earlier), .. }) => {
            let may_retry =
                earlier.as_ref().is_none_or(|(_, state)| state.is_some_and(|it| it.is_failure()));
            if may_retry { branch.clone() } else { None }
        }
        (Target::Resume { .. }, Facts { run: Ok(Some(run)), branch: Branch::Free, .. }) => {
            run.record.checkout.as_ref().map(|own| own.public_branch().into())
        }
        _ => None,
    }
}

/// A resume waits while its branch is checked out anywhere but in a worktree that jsc has made for the run.
pub(crate) fn availability_to_resume(run: &ObservedRun, checked_out_in: Option<&str>) -> Branch {
    let is_its_own = |path: &Path| path.ends_with(run.record.checkout_name());
    match checked_out_in {
        Some(path) if Path::new(path).exists() && !is_its_own(Path::new(path)) => {
            Branch::CheckedOut(path.into())
        }
        _ => Branch::Free,
    }
}

/// An item whose branch lacks the skill is skipped. As a failed start it would be found again at
/// every tick, and the backoff would hold the other items.
fn find_missing_skills(
    repo: &Repo<'_>,
    branches: &Branches,
    file: &str,
    items: &mut [&mut (String, &mut Work)],
) {
    let tip = |name: &str| branches.local(name).or(branches.remote(name));
    let tips: Vec<_> = items.iter().filter_map(|(name, _)| tip(name)).collect();
    if tips.is_empty() {
        return;
    }
    for ((_, item), has_skill) in
        items.iter_mut().map(|it| &mut **it).zip(repo.have_file(&tips, file))
    {
        if !has_skill {
            item.facts.skill_problem = Some(format!(
                "{file} is not in the item's branch: merge the default branch into it"
            ));
        }
    }
}

/// Only as many items as the cap allows can start, so the rest are compared once they are next.
fn compare_pin_with_branches(
    repo: &Repo<'_>,
    branches: &Branches,
    pin: &Pin,
    cap: u32,
    items: Vec<(String, &mut Work)>,
) {
    let mut ready = 0;
    for (name, item) in items {
        if item.facts.skill_problem.is_some() || item.facts.branch != Branch::Free {
            continue;
        }
        let mut tips = branches.tips(&name);
        // A resume takes in what others have pushed. What the run began with has been agreed to.
        if let Some(began) = began_at(item) {
            tips.retain(|tip| !pin.is_alike_in(repo, began, tip));
        }
        let changes = tips.iter().find_map(|tip| pin.changes_in(repo, "its branch", tip));
        ready += u32::from(changes.is_none());
        item.facts.skill_problem =
            changes.map(|changes| format!("the job is pinned, and {changes}"));
        if ready >= cap {
            return;
        }
    }
}

fn began_at(item: &Work) -> Option<&CommitId> {
    item.facts.run.as_ref().ok()?.as_ref()?.record.result.start.as_ref()
}

/// Adds to a pinned job's changes those in the commit that its runs start from.
pub(crate) fn compare_pin_with_base(
    context: &Context,
    job: &Job,
    snapshot: &mut Snapshot,
) -> Result<()> {
    if let Some(pin) = snapshot.settings.pin(&job.name)
        && !snapshot.changed.contains_key(&job.name)
        && let settings = JobSettings::of(job, &snapshot.settings)
        && let Some(repo) = context.repo_for(settings.checkout)?
        && let Some((source, commit)) = repo.start_point(settings.config.base.as_deref())
        && let Some(changes) = pin.changes_in(&repo, &source, &commit)
    {
        snapshot.changed.insert(job.name.clone(), changes);
    }
    Ok(())
}
