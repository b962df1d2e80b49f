//! The commit that a run starts from, and what can be known to be wrong with it before a checkout.

use crate::base::exit::{Error, Result};
use crate::git::repo::{REMOTE, Repo};
use crate::plan::settings::Settings;
use crate::store::context::Context;
use crate::store::record::Record;
use crate::wire::schedule::Command;

const NO_COMMIT: &str =
    "the repository has no commit to start from: make one, or pick --checkout here";

fn skill_missing_message(file: &str, source: &str) -> String {
    let verb = if source.starts_with(REMOTE) { "commit and push it" } else { "commit it" };
    format!("{file} is not in {source}, which runs start from: {verb}, or pick --checkout here")
}

/// Fetches, and finds the commit that the record's worktree will be made at. If that needs a new
/// branch, the commit goes into the record, so that the branch can be deleted whatever happens next.
pub(crate) fn resolve(repo: &Repo<'_>, record: &mut Record) -> Result<()> {
    let Some(worktree) = record.worktree.as_mut().filter(|it| !super::is_ready(repo, it)) else {
        return Ok(());
    };
    repo.fetch();
    let branch = &worktree.branch;
    let local = repo.git.resolve(&format!("refs/heads/{branch}"));
    let (source, commit) = if let Some(commit) = &local {
        (format!("the branch {branch}"), commit.clone())
    } else if let Some(commit) = repo.git.resolve(&format!("refs/remotes/{REMOTE}/{branch}")) {
        (format!("{REMOTE}/{branch}"), commit)
    } else if worktree.named {
        return Err(Error::input(format!("the branch {branch} is gone")));
    } else {
        repo.base().ok_or_else(|| Error::input(NO_COMMIT))?
    };
    let file = record.skill.as_ref().map(|skill| record.config.agent.skill_file(skill));
    if let Some(file) = file.filter(|file| !repo.has_file(&commit, file)) {
        return Err(Error::input(skill_missing_message(&file, &source)));
    }
    if local.is_none() {
        worktree.made_at = Some(commit);
    }
    Ok(())
}

/// Whether the skill is in the commit that runs start from; `None` if that does not matter.
pub(crate) fn skill_is_there(
    context: &Context,
    command: &Command,
    settings: &Settings,
    fetch: bool,
) -> Result<Option<std::result::Result<String, String>>> {
    let Some(repo) = context.repo_for(settings.checkout)? else { return Ok(None) };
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
