//! Brings the index's facts about branches and commits up to date.

use super::changes;
use super::entry::{Entry, Inspection, Place};
use super::index::Index;
use crate::base::clock::{DAY, Time};
use crate::base::exit::Result;
use crate::git::branches::{Branches, DefaultBranch};
use crate::git::command::Git;
use crate::git::commit::CommitId;
use crate::git::error::GitResult;
use crate::git::repo::Repo;
use crate::git::stamp::Stamp;
use crate::git::{merged, status};
use crate::store::context::Context;
use crate::store::paths;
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
    let others = vec![paths::runs(state), paths::checkouts(state), paths::default_branch(state)];
    let Some(repo) = repo else {
        index.stamp = Stamp::take(None, [], others);
        return Ok(());
    };
    let names = index.entries.iter().filter_map(|entry| entry.run.branch.clone());
    let names = names.chain([repo.known_default_branch().unwrap_or("main".into())]);
    let refs = names.flat_map(|name| {
        [format!("refs/heads/{name}"), format!("refs/remotes/{}/{name}", repo.remote_name())]
    });
    index.stamp = Stamp::take(Some(repo.git_dir), refs, others);
    let branches = Branches::read(repo)?;
    let tips =
        DefaultBranch::find(repo, &branches).map(|default| default.tips()).unwrap_or_default();
    note_moved_default(index, repo, &tips)?;
    let users_files = OnceCell::new();
    for entry in &mut index.entries {
        note_branch(entry, &branches);
        note_files(entry, repo, &users_files);
        entry.left_file.iter().for_each(|stamp| index.stamp.include(stamp));
    }
    search(index, repo, &tips)
}

fn note_moved_default(index: &mut Index, repo: &Repo<'_>, tips: &[CommitId]) -> Result<()> {
    if index.default_tips == tips {
        return Ok(());
    }
    let mut args = vec!["rev-list", "--max-count=1"];
    args.extend(
        index
            .default_tips
            .iter()
            .map(|id| &**id)
            .chain(["--not"])
            .chain(tips.iter().map(|id| &**id)),
    );
    // If the branch has only moved forward, whatever was found in it is still there.
    let is_rewritten =
        index.default_tips.is_empty() || !repo.git.read(&args).is_ok_and(|lost| lost.is_empty());
    let oldest = Time::now()?.epoch() - SEARCHED_FOR;
    for entry in &mut index.entries {
        let may_be_found =
            entry.found_in.is_none() && (!entry.is_branch_gone || entry.run.ended > oldest);
        entry.is_searched &= !(is_rewritten || may_be_found);
        entry.inspection = None;
    }
    index.default_tips = tips.into();
    Ok(())
}

fn note_branch(entry: &mut Entry, branches: &Branches) {
    let Some(name) = &entry.run.branch else { return };
    let tip = branches.local(name).or(branches.remote(name));
    entry.is_branch_gone = tip.is_none();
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
    let stamp = entry.left_file.take();
    if !entry.is_dirty || entry.run.dropped.is_some() {
        return;
    }
    let folder = entry.run.worktree.as_ref().map(|name| paths::checkouts(repo.state).join(name));
    let file = match (&entry.run.place, folder.filter(|folder| folder.exists())) {
        (Place::ProjectFolder(paths), _) => {
            let Ok(files) = users_files.get_or_init(|| status::uncommitted(&repo.git)) else {
                return;
            };
            files
                .iter()
                .find(|file| paths.contains(&file.path))
                .map(|file| repo.git.dir.join(&file.path))
        }
        (_, None) => None,
        _ if entry.run.left_nested_work || stamp.as_ref().is_some_and(Stamp::is_current) => {
            entry.left_file = stamp;
            return;
        }
        (_, Some(folder)) => {
            let Ok(files) = status::uncommitted(&Git { dir: &folder, ..repo.git }) else { return };
            files.first().map(|file| folder.join(&file.path))
        }
    };
    entry.is_dirty = file.is_some();
    entry.left_file = file.map(|file| Stamp::take(None, [], vec![file]));
}

fn search(index: &mut Index, repo: &Repo<'_>, tips: &[CommitId]) -> Result<()> {
    let mut due: Vec<_> = index
        .entries
        .iter_mut()
        .filter(|entry| !entry.is_searched && entry.run.dropped.is_none())
        .collect();
    let heads = due.iter().flat_map(|entry| entry.evidence()).cloned().collect();
    let found = merged::find(&repo.git, tips, &heads)?;
    for entry in &mut due {
        let found_in = entry.evidence().find_map(|commit| found.get(commit)).cloned();
        // Somebody who has merged the branch may first have committed the files that the run left.
        if found_in.is_some()
            && entry.is_dirty
            && let Some(name) = &entry.run.worktree
        {
            let folder = paths::checkouts(repo.state).join(name);
            entry.is_dirty = !status::uncommitted(&Git { dir: &folder, ..repo.git })
                .is_ok_and(|files| files.is_empty());
        }
        entry.found_in = found_in;
        entry.is_searched = true;
    }
    Ok(())
}

/// Finds out which open results conflict with the default branch, and measures those whose records
/// do not say what their branches hold.
pub(super) fn inspect(index: &mut Index, repo: Option<&Repo<'_>>) {
    let mut due: Vec<_> = index
        .entries
        .iter_mut()
        .filter(|entry| entry.is_open() && entry.inspection.is_none())
        .collect();
    let tips = &index.default_tips;
    let works = due.iter().filter_map(|entry| entry.work());
    let pairs: Vec<_> = works.flat_map(|work| tips.iter().map(move |tip| [tip, work])).collect();
    let conflicts = repo
        .filter(|_| !pairs.is_empty())
        .and_then(|repo| merged::conflicts(repo, &pairs))
        .unwrap_or_default();
    let mut conflicts = conflicts.chunks(tips.len().max(1));
    for entry in &mut due {
        let mut inspection = Inspection::default();
        if let (Some(repo), Some(work)) = (repo, entry.work()) {
            inspection.conflicts = conflicts.next().map(|answers| answers.contains(&true));
            if entry.run.head.as_ref() != Some(work) {
                let base = tips.last().and_then(|tip| repo.git.merge_base(tip, work));
                inspection.changes = base
                    .and_then(|base| changes::measure(repo, base, work.clone(), Vec::new()).ok())
                    .map(Box::new);
            }
        }
        entry.inspection = Some(inspection);
    }
}
