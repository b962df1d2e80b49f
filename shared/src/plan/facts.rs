//! What the store, git and the shared ref know of an item that a check printed.

use super::check::{Facts, Target, Work};
use super::settings::Settings;
use super::snapshot::Snapshot;
use crate::base::exit::Result;
use crate::base::places::show;
use crate::git::commit::CommitId;
use crate::git::repo::{Branch, Repo};
use crate::store::context::Context;
use crate::store::file::Loaded;
use crate::store::picks::CheckoutKind;
use crate::store::pin::Pin;
use crate::store::runs::{ObservedRun, RunDir};
use crate::wire::schedule::Command;
use std::path::Path;

/// Fills in the facts of one piece of work.
pub(crate) fn gather_facts(
    context: &Context,
    work: &mut Work,
    command: &Command,
    snapshot: &Snapshot,
) -> Result<()> {
    work.facts = match &work.target {
        Target::Whole => Facts::default(),
        Target::New { key, branch } => {
            facts_of_new(context, key, branch.as_deref(), command, snapshot)?
        }
        Target::Resume { run } => facts_of_resume(context, run, command, snapshot)?,
    };
    Ok(())
}

fn observe(context: &Context, id: &str) -> Loaded<Option<ObservedRun>> {
    RunDir::of(&context.project.state, id).map_or(Ok(None), |dir| dir.observe())
}

fn facts_of_new(
    context: &Context,
    key: &str,
    branch: Option<&str>,
    command: &Command,
    snapshot: &Snapshot,
) -> Result<Facts> {
    let hash = snapshot.key_hash(command, key);
    let with_state = |run: String| {
        let state = observe(context, &run).ok().flatten().map(|run| run.state);
        (run, state)
    };
    let mut facts = Facts {
        earlier: snapshot.live.run_for(&hash).map(|run| run.map(with_state)),
        ..Facts::default()
    };
    // Of our own runs, the records here know better than the ref.
    let own = facts.earlier.as_ref().ok().and_then(Option::as_ref).map(|(run, _)| run);
    let is_ours = |run: &String| {
        own == Some(run) || snapshot.share.as_ref().is_some_and(|share| share.is_ours(run))
    };
    if let Some(whose) = snapshot.shared_key(command, &hash).filter(|whose| !is_ours(&whose.run)) {
        (facts.earlier, facts.host) =
            (Ok(Some((whose.run.clone(), None))), Some(whose.host.clone()));
    }
    let is_done = matches!(&facts.earlier, Ok(Some((_, state))) if !state.is_some_and(|state| state.is_failure()));
    if let Some(branch) = branch.filter(|_| !is_done) {
        add_branch(context, &mut facts, branch, command, snapshot)?;
    }
    Ok(facts)
}

fn add_branch(
    context: &Context,
    facts: &mut Facts,
    name: &str,
    command: &Command,
    snapshot: &Snapshot,
) -> Result<()> {
    let repo = context.repo()?;
    facts.branch = repo.as_ref().map_or(Branch::Missing, |repo| repo.branch(name));
    let Some(repo) = repo.filter(|_| matches!(facts.branch, Branch::Free | Branch::CheckedOut(_)))
    else {
        return Ok(());
    };
    let settings = Settings::of(command, &snapshot.picks);
    if settings.checkout == CheckoutKind::Here {
        // In the user's own checkout we never switch branches: the item waits until they do.
        let current = repo.git.current_branch();
        facts.branch =
            if current.as_deref() == Some(name) { Branch::Free } else { Branch::NotHere };
        return Ok(());
    }
    repo.fetch();
    let tips = repo.tips(name);
    // As a failed start, one such item would be found at every tick and back the others off.
    let file = settings.config.agent.skill_file(&command.skill);
    if command.is_skill() && tips.first().is_some_and(|tip| !repo.has_file(tip, &file)) {
        facts.skill_problem =
            Some(format!("{file} is not in its branch: merge the default branch into it"));
    } else if let Some(pin) = snapshot.picks.pin(&command.name) {
        facts.skill_problem = against_pin(pin, &repo, &tips);
    }
    Ok(())
}

fn facts_of_resume(
    context: &Context,
    id: &str,
    command: &Command,
    snapshot: &Snapshot,
) -> Result<Facts> {
    let mut facts =
        Facts { run: observe(context, id).map(|run| run.map(Box::new)), ..Facts::default() };
    let Ok(Some(run)) = &facts.run else {
        facts.host = snapshot
            .share
            .as_ref()
            .and_then(|share| share.view.shared_state.host_of(id))
            .map(String::from);
        return Ok(facts);
    };
    let record = &run.record;
    if snapshot.live.run_using_checkout(record).is_some() {
        facts.branch = Branch::CheckedOut(show(record.folder()));
    } else if let Some(worktree) = record.worktree.as_ref().filter(|_| !record.folder().exists())
        && let Some(path) = context.repo()?.and_then(|repo| repo.checked_out(&worktree.branch))
        && Path::new(&path).exists()
    {
        facts.branch = Branch::CheckedOut(path);
    }
    // A resume takes in what others have pushed. What the run began with had been agreed to.
    if let (Some(pin), Some(worktree)) = (snapshot.picks.pin(&command.name), &record.worktree)
        && let Some(repo) = context.repo()?
    {
        repo.fetch();
        let mut tips = repo.tips(&worktree.branch);
        if let Some(began) = &worktree.made_at {
            tips.retain(|tip| !pin.is_alike_in(&repo, began, tip));
        }
        facts.skill_problem = against_pin(pin, &repo, &tips);
    }
    Ok(facts)
}

/// Adds to a pinned command's changes those in the commit that its runs start from.
pub(crate) fn compare_pin_with_base(
    context: &Context,
    command: &Command,
    snapshot: &mut Snapshot,
) -> Result<()> {
    if let Some(pin) = snapshot.picks.pin(&command.name)
        && !snapshot.changed.contains_key(&command.name)
        && let Some(repo) = context.repo_for(Settings::of(command, &snapshot.picks).checkout)?
        && let Some((source, commit)) = repo.base()
        && let Some(changes) = pin.changes_in(&repo, &source, &commit)
    {
        snapshot.changed.insert(command.name.clone(), changes);
    }
    Ok(())
}

fn against_pin(pin: &Pin, repo: &Repo<'_>, tips: &[CommitId]) -> Option<String> {
    let changes = tips.iter().find_map(|tip| pin.changes_in(repo, "its branch", tip))?;
    Some(format!("the command is pinned, and {changes}"))
}
