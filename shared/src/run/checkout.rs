//! A run's own worktree: making it, and removing it without losing anybody's work.

use crate::base::exit;
use crate::base::places::show;
use crate::plan::planner::Planner;
use crate::plan::settings::Settings;
use crate::store::git::Git;
use crate::store::record::{Cause, Record, Worktree};
use crate::store::repo::{REMOTE, Repo};
use crate::store::runs::RunDir;
use crate::wire::schedule::Command;
use std::path::{Path, PathBuf};

/// Where a new run will work: on the item's branch, or on one of its own.
pub(super) fn designate(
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

pub(super) fn worktree_path(state: &Path, id: &str) -> PathBuf {
    state.join("worktrees").join(id)
}

/// Git cannot make `jsc/NAME` beside a branch called `jsc`.
fn own_branch(repo: &Repo<'_>, name: &str) -> String {
    let joint = if repo.git.commit("refs/heads/jsc").is_some() { '-' } else { '/' };
    format!("jsc{joint}{}", name.replace(' ', "-"))
}

fn unpushed(file: &str, source: &str) -> String {
    let verb = if source.starts_with(REMOTE) { "commit and push it" } else { "commit it" };
    format!("{file} is not in {source}, which runs start from: {verb}, or pick --checkout here")
}

const NO_COMMIT: &str =
    "the repository has no commit to start from: make one, or pick --checkout here";

/// Whether the skill is in the commit that runs start from; `None` if that does not matter.
pub(super) fn skill_is_there(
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
    let file = settings.terms.agent.skill_file(&command.skill);
    Ok(command.text.is_none().then(|| {
        if !repo.holds(&commit, &file) {
            return Err(unpushed(&file, &source));
        }
        let differs = repo
            .git
            .ask(&["diff", "--name-only", &commit, "--", &command.file])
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
pub(super) fn prepare(repo: &Repo<'_>, dir: &RunDir, record: &mut Record) -> Result<(), String> {
    let Some(mut worktree) =
        record.worktree.clone().filter(|_| !record.folder().join(".git").exists())
    else {
        return Ok(());
    };
    repo.fetch();
    let (git, branch) = (repo.git, worktree.branch.clone());
    let tracking = format!("refs/remotes/{REMOTE}/{branch}");
    let (local, remote) = (git.commit(&format!("refs/heads/{branch}")), git.commit(&tracking));
    let (source, commit) = match (&local, &remote) {
        (Some(commit), _) => (format!("the branch {branch}"), commit.clone()),
        (None, Some(commit)) => (format!("{REMOTE}/{branch}"), commit.clone()),
        (None, None) if worktree.named => return Err(format!("the branch {branch} is gone")),
        (None, None) => repo.base().ok_or(NO_COMMIT)?,
    };
    let file = record.skill.as_ref().map(|skill| record.terms.agent.skill_file(skill));
    if let Some(file) = file.filter(|file| !repo.holds(&commit, file)) {
        return Err(unpushed(&file, &source));
    }
    let _turn = repo.take_turn();
    if local.is_none() {
        worktree.made_at = Some(commit.clone());
        record.worktree = Some(worktree.clone());
        dir.save(record).map_err(|error| error.message)?;
        let start = if remote.is_some() {
            ["--track", &branch, &tracking]
        } else {
            ["--no-track", &branch, &commit]
        };
        git.ask(&[&["branch", "--quiet"][..], &start].concat())?;
    }
    // Git may still list a worktree whose folder somebody removed.
    if local.is_some() {
        let _ = git.ask(&["worktree", "remove", &worktree.path]);
    }
    git.ask(&["worktree", "add", "--quiet", &worktree.path, &branch])?;
    if local.is_some() && remote.is_some() {
        // Follow-ups come with other people's commits. A branch that has diverged stays as it is.
        let _ = Git { dir: Path::new(&worktree.path), ..git }.ask(&[
            "merge",
            "--quiet",
            "--ff-only",
            &tracking,
        ]);
    }
    Ok(())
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
        Err(why) => format!("the worktree {} stays: {why}", worktree.path),
    };
    if let Some(end) = &mut record.latest.end {
        end.add_to_message(&note);
        let _ = dir.save(record);
    }
}

/// Returns the branch that saved commits from being orphaned, if one was needed.
fn remove(repo: &Repo<'_>, worktree: &Worktree) -> Result<Option<String>, String> {
    let mut rescue = None;
    let _turn = repo.take_turn();
    let folder = Path::new(&worktree.path);
    if folder.join(".git").exists() {
        let inside = Git { dir: folder, ..repo.git };
        if !inside.ask(&["status", "--porcelain", "--untracked-files=normal"])?.is_empty() {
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
        if inside.ask(&holders)?.is_empty() {
            let commit = inside.ask(&["rev-parse", "--short", "HEAD"])?;
            let name = own_branch(repo, &format!("rescued-{commit}"));
            inside.ask(&["branch", &name, "HEAD"])?;
            rescue = Some(name);
        }
        repo.git.ask(&["worktree", "remove", &worktree.path])?;
    } else if !folder.exists() {
        // Git may still list it, and would keep its branch checked out for good.
        let _ = repo.git.ask(&["worktree", "remove", &worktree.path]);
    }
    let tip = repo.git.commit(&format!("refs/heads/{}", worktree.branch));
    if tip.is_some() && tip == worktree.made_at {
        // Refused if somebody has it checked out, and then it is theirs.
        let _ = repo.git.ask(&["branch", "--quiet", "-D", &worktree.branch]);
    }
    Ok(rescue)
}
