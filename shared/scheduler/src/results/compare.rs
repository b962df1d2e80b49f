//! Brings the index's facts about branches and commits up to date.

use super::entry::{Entry, Place};
use super::index::Index;
use jsc_base::{DAY, Result, Time, show};
use jsc_git::{Base, Branches};
use std::collections::BTreeSet;

use crate::store::{Context, paths};
use jsc_git::{CommitId, GitResult, Repo, Stamp, merged, refs, status};
use std::cell::OnceCell;

/// A result whose branch is gone is looked for in new commits for this long, since its pull request
/// may have been merged before the default branch was fetched.
const SEARCHED_FOR: i64 = 30 * DAY;

pub(super) fn with_git(
    index: &mut Index,
    context: &Context,
    repo: Option<&Repo<'_>>,
) -> Result<()> {
    let state = &context.project.state;
    let others = vec![paths::runs(state), paths::default_branch(state)];
    let Some(repo) = repo else {
        index.stamp = Stamp::take(None, [], others);
        return Ok(());
    };
    let names = index.entries.iter().filter_map(|entry| entry.run.branch.clone());
    let items = index.entries.iter().filter_map(|entry| item_branch(entry).cloned());
    let targets: BTreeSet<_> = index.entries.iter().map(|entry| entry.run.target.clone()).collect();
    let default = repo.known_default_branch().unwrap_or("main".into());
    let names = names.chain(items).chain(targets.iter().flatten().cloned()).chain([default]);
    let mut watched = Vec::new();
    for name in names {
        let remotes = BTreeSet::from([repo.remote_name(), repo.remote_of(&name)]);
        watched.push(refs::head(&name));
        watched.extend(remotes.into_iter().map(|remote| refs::tracking(remote, &name)));
    }
    index.stamp = Stamp::take(Some(repo.git_dir), watched, others);
    let branches = Branches::read(repo)?;
    let (mut tips, mut moved) = (std::collections::BTreeMap::new(), Vec::new());
    for target in &targets {
        let now = Base::find(repo, &branches, target.as_deref())
            .map(|base| base.tips())
            .unwrap_or_default();
        if tips_of(index, target) != now {
            note_moved_base(index, repo, target, &now)?;
            moved.push(target);
        }
        tips.insert(target.clone().unwrap_or_default(), now);
    }
    index.base_tips = tips;
    let users_files = OnceCell::new();
    for entry in &mut index.entries {
        note_branch(entry, repo, &branches);
        note_files(entry, repo, &users_files);

        let tips = index.base_tips.get(entry.run.target.as_deref().unwrap_or_default());
        let has_not_moved = |[base, head]: &[CommitId; 2]| {
            tips.is_some_and(|it| it.contains(base)) && entry.work() == Some(head)
        };
        entry.has_failed_on_base = entry.run.failed_on.as_ref().is_some_and(has_not_moved);
        entry.is_restorable =
            entry.run.merged_as.is_some() && paths::dropped(state).join(&entry.run.id).exists();
        entry.left_file.iter().for_each(|stamp| index.stamp.include(stamp));
    }
    targets.iter().try_for_each(|target| search(index, repo, target))?;
    moved.into_iter().try_for_each(|target| note_reverts(index, repo, target))
}

/// Finds the recent results that a `git revert` has taken out of the base again.
fn note_reverts(index: &mut Index, repo: &Repo<'_>, target: &Option<String>) -> Result<()> {
    let (tips, oldest) = (tips_of(index, target), Time::now()?.epoch() - SEARCHED_FOR);
    let is_watched = |it: &&mut Entry| {
        it.run.target == *target && it.found_in.is_some() && it.run.ended > oldest
    };
    let mut merged: Vec<_> = index.entries.iter_mut().filter(is_watched).collect();
    let Some(floor) = merged.iter().find_map(|it| it.run.base.clone()) else { return Ok(()) };
    let reverted = repo.git.reverted(&tips, &floor).unwrap_or_default();
    for entry in &mut merged {
        // With `revert.reference`, git names the commit by a short id.
        let is_reverted = entry
            .evidence()
            .any(|commit| reverted.iter().any(|id| id.len() >= 7 && commit.starts_with(id)));
        entry.is_reverted = is_reverted;
    }
    Ok(())
}

fn item_branch(entry: &Entry) -> Option<&String> {
    if let Place::ItemsBranch(name) = &entry.run.place { Some(name) } else { None }
}

/// The commits of a base that the entries were last compared with.
pub(super) fn tips_of(index: &Index, target: &Option<String>) -> Vec<CommitId> {
    index.base_tips.get(target.as_deref().unwrap_or_default()).cloned().unwrap_or_default()
}

fn note_moved_base(
    index: &mut Index,
    repo: &Repo<'_>,
    target: &Option<String>,
    tips: &[CommitId],
) -> Result<()> {
    let before = tips_of(index, target);

    // If the branch has only moved forward, whatever was found in it is still there.
    let is_lost = |old: &CommitId| !tips.iter().any(|tip| repo.git.is_ancestor(old, tip));
    let is_rewritten = before.is_empty() || before.iter().any(is_lost);
    let oldest = Time::now()?.epoch() - SEARCHED_FOR;
    for entry in index.entries.iter_mut().filter(|entry| entry.run.target == *target) {
        let may_be_found =
            entry.found_in.is_none() && (!entry.is_branch_gone || entry.run.ended > oldest);
        entry.is_searched &= !(is_rewritten || may_be_found);
        entry.measured =
            entry.inspection.take().and_then(|it| it.changes).or(entry.measured.take());
    }
    Ok(())
}

fn note_branch(entry: &mut Entry, repo: &Repo<'_>, branches: &Branches) {
    let Some(name) = &entry.run.branch else { return };
    let tip_of = |name: &String| branches.local(name).or(branches.remote(name));
    let (tip, item_tip) = (tip_of(name), item_branch(entry).and_then(tip_of));
    entry.is_branch_gone = tip.or(item_tip).is_none();
    let holds_work =
        |tip: &&CommitId| entry.run.head.as_ref().is_some_and(|it| repo.git.is_ancestor(it, tip));
    if item_tip != entry.item_tip.as_ref() && item_tip.filter(holds_work).is_some() {
        entry.item_tip = item_tip.cloned();
        entry.is_searched = false;
    }
    if tip.is_some() && tip != entry.tip.as_ref() {
        entry.tip = tip.cloned();
        entry.left_file = None;
        entry.is_searched = false;
        entry.inspection = None;
    }
}

/// Finds out whether the files that the run left are still uncommitted. `users_files` keeps the list
/// of the project's own folder.
fn note_files(
    entry: &mut Entry,
    repo: &Repo<'_>,
    users_files: &OnceCell<GitResult<Vec<status::Entry>>>,
) {
    entry.left_file = None;
    if !entry.is_dirty || entry.run.dropped.is_some() {
        return;
    }
    let Place::ProjectFolder(paths) = &entry.run.place else { return };
    let Ok(files) = users_files.get_or_init(|| status::uncommitted(&repo.git)) else { return };
    let file = files.iter().find(|file| paths.contains(&show(&file.path)));
    entry.is_dirty = file.is_some();
    entry.left_file = file.map(|file| Stamp::take(None, [], vec![repo.git.dir.join(&file.path)]));
}

fn search(index: &mut Index, repo: &Repo<'_>, target: &Option<String>) -> Result<()> {
    let tips = &tips_of(index, target);
    let all = index.entries.iter_mut().filter(|entry| entry.run.target == *target);
    let mut due: Vec<_> = all.filter(|it| !it.is_searched && it.run.dropped.is_none()).collect();
    let mut sought = BTreeSet::new();
    for entry in &due {
        for head in entry.evidence() {
            let is_own = [entry.run.head.as_ref(), entry.work()].contains(&Some(head));
            let ground = entry.run.base.clone().filter(|_| is_own);
            sought.insert(merged::Sought { head: head.clone(), ground });
        }
    }
    let found = merged::find(&repo.git, tips, &sought)?;
    for entry in &mut due {
        let found_in = entry.evidence().find_map(|commit| found.get(commit)).cloned();
        entry.found_in = found_in;
        entry.is_searched = true;
    }
    Ok(())
}
