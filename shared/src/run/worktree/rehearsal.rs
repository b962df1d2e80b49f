//! The part of a rehearsal that concerns git: whether a run could fetch, check out and commit.

use super::base::NO_COMMIT;
use super::create::Scratch;
use crate::git::command::Git;
use crate::git::forge::Forge;
use crate::git::repo::Repo;
use crate::run::trial::Trial;
use crate::store::picks::Publish;
use crate::store::run_config::RunConfig;

/// What was found to be in order, or what is wrong.
type Finding = Result<String, String>;

/// Whether the remote can be fetched, and a worktree made of the commit that runs start from. The
/// throwaway checkout is returned for further trials.
pub(crate) fn try_checkout(repo: &Repo<'_>, findings: &mut Vec<Finding>) -> Option<Scratch> {
    repo.fetch_base();
    if let Some(error) = repo.fetch_error() {
        let remote = repo.remote_name();
        findings.push(Err(format!(
            "{remote} cannot be fetched, so runs would start from old code: {error}"
        )));
    }
    let Some((source, commit)) = repo.base() else {
        findings.push(Err(NO_COMMIT.into()));
        return None;
    };
    let scratch = Scratch::create(repo, &commit).map_err(|error| error.message);
    findings.push(match &scratch {
        Ok(_) => Ok(format!("runs start from {source}, which can be checked out")),
        Err(why) => Err(why.clone()),
    });
    scratch.ok()
}

/// Makes a commit that no ref points to, signed if the user's commits are. It says nothing if that
/// works without a signature.
pub(crate) fn try_commit(repo: &Repo<'_>) -> Option<Finding> {
    repo.git.resolve("HEAD")?;
    let commit =
        |git: Git<'_>, sign| git.remote(&["commit-tree", sign, "-m", "rehearsal", "HEAD^{tree}"]);
    if let Err(error) = commit(repo.git, "--no-gpg-sign") {
        return Some(Err(format!(
            "a run could not commit: {error}. Set git's user.name and user.email"
        )));
    }
    if !repo.config().is_true("commit.gpgsign") {
        return None;
    }
    Some(match commit(repo.git, "--gpg-sign") {
        Ok(_) => Ok("commits can be signed".into()),
        Err(error) => Err(format!(
            "commits cannot be signed unattended: {error}. Use a key without a passphrase, or run \
             `git config commit.gpgsign false` in this clone"
        )),
    })
}

/// Runs the setup and verify lines in a throwaway checkout of the commit that runs start from.
pub(crate) fn try_lines(repo: &Repo<'_>, command: &str, config: &RunConfig) -> Finding {
    let (source, commit) = repo.base().ok_or(NO_COMMIT)?;
    let patterns = [&config.protect[..], &config.tests].concat();
    repo.git
        .changed_paths([&commit; 2], "M", &patterns)
        .map_err(|error| format!("a --protect or --tests pattern is wrong: {error}"))?;
    let scratch = Scratch::create(repo, &commit).map_err(|error| error.message)?;
    match (Trial::run(repo, &scratch, command, config).failure(), &config.setup, &config.verify) {
        (Some(failure), ..) => Err(format!("on {source}, {failure}")),
        (None, Some(_), Some(_)) => Ok(format!("the setup and verify lines pass on {source}")),
        (None, None, _) => Ok(format!("the verify line passes on {source}")),
        (None, _, None) => Ok(format!("the setup line passes on {source}")),
    }
}

/// Whether jsc could publish a gated run's work. It says nothing unless that takes `gh`, or cannot work.
pub(crate) fn try_publishing(repo: &Repo<'_>, config: &RunConfig) -> Option<Finding> {
    if !config.is_gated() || config.publish < Publish::Branch {
        return None;
    }
    if !repo.has_remote() {
        return Some(Err("there is no git remote to publish to".into()));
    }
    (config.publish >= Publish::Pr && config.pr_with.is_none()).then(|| {
        match Forge(repo.git).list("jsc/rehearsal") {
            Ok(_) => Ok("gh can reach the forge".into()),
            Err(error) => Err(format!("pull requests could not be opened: {error}")),
        }
    })
}
