//! A run's own worktree: making it, and removing it without losing anybody's work.

mod marker;

use crate::base::exit;
use crate::base::places::show;
use crate::git::command::Git;
use crate::git::repo::{REMOTE, Repo};
use crate::plan::planner::Planner;
use crate::plan::settings::Settings;
use crate::store::record::{Cause, Record, Worktree};
use crate::store::runs::RunDir;
use crate::wire::schedule::Command;
use marker::WorktreeMarker;
use std::path::{Path, PathBuf};

/// Where a new run will work: on the item's branch, or on one of its own.
pub(crate) fn choose_worktree(
    repo: &Repo<'_>,
    id: &str,
    command: &str,
    branch: Option<&str>,
) -> Worktree {
    Worktree {
        path: show(&worktree_path(repo.state, id)),
        branch: branch.map_or_else(|| own_branch(repo, &format!("{command}-{id}")), String::from),
        named: branch.is_some(),
        made_at: None,
    }
}

pub(crate) fn worktree_path(state: &Path, id: &str) -> PathBuf {
    state.join("worktrees").join(id)
}

/// Git cannot make `jsc/NAME` beside a branch called `jsc`.
fn own_branch(repo: &Repo<'_>, name: &str) -> String {
    let joint = if repo.git.resolve("refs/heads/jsc").is_some() { '-' } else { '/' };
    format!("jsc{joint}{}", name.replace(' ', "-"))
}

fn skill_missing_message(file: &str, source: &str) -> String {
    let verb = if source.starts_with(REMOTE) { "commit and push it" } else { "commit it" };
    format!("{file} is not in {source}, which runs start from: {verb}, or pick --checkout here")
}

const NO_COMMIT: &str =
    "the repository has no commit to start from: make one, or pick --checkout here";

/// Whether the skill is in the commit that runs start from; `None` if that does not matter.
pub(crate) fn skill_is_there(
    planner: &Planner,
    command: &Command,
    settings: &Settings,
    fetch: bool,
) -> exit::Result<Option<Result<String, String>>> {
    let Some(repo) = planner.fresh_repo(settings)? else { return Ok(None) };
    let unreachable = fetch.then(|| repo.fetch().as_ref().err()).flatten();
    let Some((source, commit)) = repo.base() else {
        return Ok(Some(Err(NO_COMMIT.into())));
    };
    let file = settings.config.agent.skill_file(&command.skill);
    Ok(command.is_skill().then(|| {
        if !repo.has_file(&commit, &file) {
            return Err(skill_missing_message(&file, &source));
        }
        let differs = repo
            .git
            .read(&["diff", "--name-only", &commit, "--", &command.file])
            .is_ok_and(|names| !names.is_empty());
        match (differs, unreachable) {
            (true, _) => Err(format!(
                "{file} is not pushed as it stands here: runs read the one in {source}"
            )),
            (_, Some(why)) => Ok(format!("its skill is in {source} as last seen ({why})")),
            _ => Ok(format!("its skill is in {source}")),
        }
    }))
}

/// Makes the record's worktree, unless an earlier attempt left it. A new branch is in the record
/// before it is made, so that it can be cleared away whatever happens next.
pub(crate) fn prepare(repo: &Repo<'_>, dir: &RunDir, record: &mut Record) -> Result<(), String> {
    let Some(mut worktree) = record.worktree.clone() else { return Ok(()) };
    let marker = WorktreeMarker::of(repo, &worktree);
    if marker.exists() {
        marker.lock_git(repo, &worktree.branch).map_err(words)?;
    } else if record.folder().join(".git").exists() {
        return Ok(());
    }
    repo.fetch();
    let (git, branch) = (repo.git, worktree.branch.clone());
    let tracking = format!("refs/remotes/{REMOTE}/{branch}");
    let (local, remote) = (git.resolve(&format!("refs/heads/{branch}")), git.resolve(&tracking));
    let (source, commit) = match (&local, &remote) {
        (Some(commit), _) => (format!("the branch {branch}"), commit.clone()),
        (None, Some(commit)) => (format!("{REMOTE}/{branch}"), commit.clone()),
        (None, None) if worktree.named => return Err(format!("the branch {branch} is gone")),
        (None, None) => repo.base().ok_or(NO_COMMIT)?,
    };
    let file = record.skill.as_ref().map(|skill| record.config.agent.skill_file(skill));
    if let Some(file) = file.filter(|file| !repo.has_file(&commit, file)) {
        return Err(skill_missing_message(&file, &source));
    }
    let turn = marker.lock_git(repo, &branch).map_err(words)?;
    let change = |args: &[&str]| git.write_locked(turn.as_ref(), args);
    if local.is_none() {
        worktree.made_at = Some(commit.clone());
        record.worktree = Some(worktree.clone());
        dir.save(record).map_err(words)?;
    }
    // A folder that is in the way is somebody's, and git will say so.
    if !record.folder().exists() {
        marker.create().map_err(words)?;
    }
    let set_branch = |args: &[&str]| change(&[&["branch", "--quiet"], args].concat());
    let made = match (&local, &remote) {
        (None, None) => set_branch(&["--no-track", &branch, &commit]),
        (None, Some(_)) => set_branch(&["--track", &branch, &tracking]),
        (Some(ours), theirs) => {
            // Git may still list a worktree whose folder somebody removed.
            let _ = change(&["worktree", "remove", &worktree.path]);
            // Follow-ups come with other people's commits. A branch that has diverged stays as it is.
            let is_ahead = |theirs: &&String| {
                *theirs != ours && git.read(&["merge-base", "--is-ancestor", ours, theirs]).is_ok()
            };
            if let Some(theirs) = theirs.as_ref().filter(is_ahead) {
                let _ = set_branch(&["--force", "--no-track", &branch, theirs]);
            }
            Ok(String::new())
        }
    };
    let added = made.and_then(|_| change(&["worktree", "add", "--quiet", &worktree.path, &branch]));
    if added.is_err() {
        marker.clear().map_err(words)?;
    }
    let taken_down = marker.remove().map_err(words);
    added.and(taken_down)
}

fn words(error: exit::Error) -> String {
    error.message
}

/// Whether an attempt's end was written, and whoever wrote it died before [`release`] was done.
pub(crate) fn is_unreleased(planner: &Planner, record: &Record) -> bool {
    let (Some(worktree), Some(end)) = (&record.worktree, &record.latest.end) else { return false };
    let stays = end.message.as_ref().is_some_and(|said| said.contains(&staying(worktree)));
    let has_remains = |repo: Repo<'_>| WorktreeMarker::of(&repo, worktree).has_remains();
    !stays && planner.repo().ok().flatten().is_some_and(has_remains)
}

fn staying(worktree: &Worktree) -> String {
    format!("the worktree {} stays", worktree.path)
}

/// Clears away what an ended attempt no longer needs, and says in its end what had to stay.
pub(crate) fn release(planner: &Planner, dir: &RunDir, record: &mut Record) {
    let Some(worktree) = &record.worktree else { return };
    let waits = record
        .latest
        .end
        .as_ref()
        .is_some_and(|end| matches!(end.cause, Cause::Suspension | Cause::Handoff));
    let kept = match planner.repo() {
        _ if waits => Err("its work goes on there".into()),
        Ok(Some(repo)) => remove(&repo, worktree),
        _ => Err("its repository cannot be reached".into()),
    };
    let note = match kept {
        Ok(None) => return,
        Ok(Some(rescue)) => format!("commits that were on no branch are now on {rescue}"),
        Err(why) => format!("{}: {why}", staying(worktree)),
    };
    if let Some(end) = &mut record.latest.end {
        end.add_to_message(&note);
        let _ = dir.save(record);
    }
}

/// Returns the branch that saved commits from being orphaned, if one was needed.
fn remove(repo: &Repo<'_>, worktree: &Worktree) -> Result<Option<String>, String> {
    let mut rescue = None;
    let marker = WorktreeMarker::of(repo, worktree);
    let turn = marker.lock_git(repo, &worktree.branch).map_err(words)?;
    let change = |args: &[&str]| repo.git.write_locked(turn.as_ref(), args);
    let folder = Path::new(&worktree.path);
    if folder.join(".git").exists() {
        let inside = Git { dir: folder, ..repo.git };
        if !inside.read(&["status", "--porcelain", "--untracked-files=normal"])?.is_empty() {
            return Err("it is dirty, with uncommitted changes".into());
        }
        let holders = [
            "for-each-ref",
            "--count=1",
            "--contains",
            "HEAD",
            "refs/heads",
            "refs/remotes",
            "refs/tags",
        ];
        if inside.read(&holders)?.is_empty() {
            let commit = inside.read(&["rev-parse", "--short", "HEAD"])?;
            let name = own_branch(repo, &format!("rescued-{commit}"));
            inside.write_locked(turn.as_ref(), &["branch", &name, "HEAD"])?;
            rescue = Some(name);
        }
        // Where no mark can be made, removing the worktree is what makes room for one.
        let _ = marker.create();
        match change(&["worktree", "remove", &worktree.path]) {
            // Git refuses before it touches anything; any other failure comes halfway.
            Err(why) if why.contains("fatal:") || !marker.exists() => {
                return marker.remove().map_err(words).and(Err(why));
            }
            _ => marker.clear().map_err(words)?,
        }
    } else if !folder.exists() {
        let _ = marker.create();
        // Git may still list it, and would keep its branch checked out for good.
        let _ = change(&["worktree", "remove", &worktree.path]);
    }
    let tip = repo.git.resolve(&format!("refs/heads/{}", worktree.branch));
    if tip.is_some() && tip == worktree.made_at {
        // Refused if somebody has it checked out, and then it is theirs.
        let _ = change(&["branch", "--quiet", "-D", &worktree.branch]);
    }
    marker.remove().map_err(words).map(|()| rescue)
}
