//! The commit that a run starts from, and what can be known to be wrong with it before a checkout.

use crate::base::exit::{Error, Result};
use crate::git::branches::Branches;
use crate::git::repo::Repo;
use crate::plan::settings::Settings;
use crate::store::context::Context;
use crate::store::note::Note;
use crate::store::record::Record;
use crate::wire::schedule::Command;

pub(super) const NO_COMMIT: &str =
    "the repository has no commit to start from: make one, or pick --checkout here";

fn skill_missing_message(repo: &Repo<'_>, file: &str, source: &str) -> String {
    let verb = if repo.has_remote() { "commit and push it" } else { "commit it" };
    format!("{file} is not in {source}, which runs start from: {verb}, or pick --checkout here")
}

/// Fetches, and finds the commit that the record's worktree will be made at. If that needs a new
/// branch, the commit goes into the record, so that the branch can be deleted whatever happens next.
pub(crate) fn resolve(repo: &Repo<'_>, record: &mut Record) -> Result<()> {
    let Some(worktree) = record.worktree.as_mut().filter(|it| !super::is_ready(repo, it)) else {
        return Ok(());
    };
    let branch = &worktree.branch;
    if worktree.named || record.latest.resumes {
        repo.fetch_branches([&**branch]);
    }
    if !worktree.named {
        repo.fetch_base();
    }
    record
        .latest
        .notes
        .extend(repo.fetch_error().map(|error| Note::FetchFailed { cause: error.to_string() }));
    let branches = Branches::read(repo)?;
    let local = branches.local(branch);
    let (source, commit) = if let Some(commit) = local {
        (format!("the branch {branch}"), commit.clone())
    } else if let Some(commit) = branches.remote(branch) {
        (format!("{}/{branch}", repo.remote_name()), commit.clone())
    } else if worktree.named {
        return Err(Error::input(format!("the branch {branch} is gone")));
    } else {
        repo.base().ok_or_else(|| Error::input(NO_COMMIT))?
    };
    let file = record.skill.as_ref().map(|skill| record.config.agent.skill_file(skill));
    if let Some(file) = file.filter(|file| !repo.has_file(&commit, file)) {
        return Err(Error::input(skill_missing_message(repo, &file, &source)));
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
    if fetch {
        repo.fetch_base();
    }
    let unreachable = repo.fetch_error();
    let Some((source, commit)) = repo.base() else {
        return Ok(Some(Err(NO_COMMIT.into())));
    };
    let file = settings.config.agent.skill_file(&command.skill);
    Ok(command.is_skill().then(|| {
        if !repo.has_file(&commit, &file) {
            return Err(skill_missing_message(&repo, &file, &source));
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
