//! The part of a rehearsal that concerns git: whether a run could fetch, check out and commit.

use crate::checkout::{Scratch, start};
use crate::program::Progress;
use crate::store::{Publish, RunConfig};
use jsc_base::{Environment, child::quote, output};
use jsc_git::{CommitId, Forge, Repo};

/// What was found to be in order, or what is wrong.
type Finding = Result<String, String>;

pub(crate) const OLDEST_GIT: &str = "2.32.0";
const OLDEST_GH: &str = "2.18.0";

/// Returns what to tell the user if a program is older than `oldest`.
pub(crate) fn too_old(program: &str, oldest: &str, env: &Environment) -> Option<String> {
    crate::agent::version::check(&env.find(program).ok()?, oldest, env).err()
}

/// Whether the remote can be fetched, and a checkout made of the commit that runs start from.
pub(crate) fn try_checkout(repo: &Repo<'_>, job: &str, base: Option<&str>) -> Vec<Finding> {
    let remote = repo.remote_name();
    if repo.has_remote() {
        Progress::during(format!("fetching from {remote}"), || start::fetch(repo, base));
    }
    let unreachable = repo.fetch_error().map(|error| {
        Err(format!("{remote} cannot be fetched, so runs would start from old code: {error}"))
    });
    let made = start::of_job(repo, base).and_then(|(source, commit)| {
        crate::store::work_folder::try_running(repo.git.env, repo.state)?;
        let _progress = Progress::begin(format!("trying a checkout of {source}"));
        Scratch::create(repo, job, &commit)?;
        Ok(format!("runs start from {source}, which checks out without trouble"))
    });
    unreachable.into_iter().chain([made.map_err(|error| error.message)]).collect()
}

/// Makes a commit that no ref points to, signed if the user's commits are. It says nothing if that
/// works without a signature.
pub(crate) fn try_commit(repo: &Repo<'_>) -> Option<Finding> {
    repo.git.resolve("HEAD")?;

    if let Err(error) = repo.git.try_commit(false) {
        return Some(Err(format!(
            "a run could not commit: {error}. Set git's user.name and user.email"
        )));
    }
    if !repo.config().is_true("commit.gpgsign") {
        return None;
    }
    Some(match Progress::during("signing a test commit", || repo.git.try_commit(true)) {
        Ok(_) => Ok("commits can be signed".into()),
        Err(error) => Err(format!(
            "commits cannot be signed unattended: {error}. Use a key without a passphrase, or run \
             `git config commit.gpgsign false` in this clone"
        )),
    })
}

/// Runs the setup and verify commands in a throwaway checkout of the commit that runs start from.
pub(crate) fn setup_and_verify(repo: &Repo<'_>, job: &str, config: &RunConfig) -> Finding {
    let (source, commit) =
        start::of_job(repo, config.base.as_deref()).map_err(|error| error.message)?;
    let patterns = [&config.protect[..], &config.tests].concat();
    repo.git
        .changed_paths([&commit; 2], "M", &patterns)
        .map_err(|error| format!("a --protect or --tests pattern is wrong: {error}"))?;
    let step = format!("checking out {source} for {job}");
    let scratch = Progress::during(step, || Scratch::create(repo, job, &commit));
    let scratch = scratch.map_err(|error| error.message)?;
    let outcome = scratch.rehearse_commands(job, config);
    let withheld = withheld_variables(&scratch, job, &commit);
    let passed = match (&config.setup, &config.verify) {
        (Some(_), Some(_)) => "the setup and verify commands pass",
        (None, _) => "the verify command passes",
        (_, None) => "the setup command passes",
    };
    match outcome {
        Ok(()) => Ok(format!("{passed} on {source}{withheld}")),
        Err(failure) => {
            // The finding has room only for the last line, which seldom names the cause.
            failure.output.lines().for_each(|line| output::complain(format_args!("     {line}")));
            Err(format!("on {source}, {failure}{withheld}"))
        }
    }
}

/// Names the user's variables that the project's files mention and that the sandbox keeps out. A test
/// that lacks one often passes by skipping itself.
fn withheld_variables(scratch: &Scratch<'_>, job: &str, commit: &CommitId) -> String {
    let (git, Ok(Some(sandbox))) = (&scratch.repo.git, scratch.sandbox()) else {
        return String::new();
    };
    let names = git.words_in_files(commit, &sandbox.withheld(git.env));
    if names.is_empty() {
        return String::new();
    }
    format!(
        "; the project's files mention {}, which the sandbox keeps out: if the tests need that, run `jsc-set {} --expose {}`",
        names.join(", "),
        quote(job),
        names.join(" --expose ")
    )
}

/// Whether jsc could publish a run's work. It says nothing unless that takes `gh`, or cannot work.
pub(crate) fn try_publishing(repo: &Repo<'_>, config: &RunConfig) -> Option<Finding> {
    if config.publishes_for_itself() || config.publish < Publish::Branch {
        return None;
    }
    if !repo.has_remote() {
        return Some(Err("there is no git remote to publish to".into()));
    }
    (config.publish >= Publish::Pr && config.pr_with.is_none()).then(|| {
        too_old("gh", OLDEST_GH, repo.git.env).map_or(Ok(()), Err)?;
        let _progress = Progress::begin("asking gh for the project's pull requests");
        let forge = Forge::of(repo);
        match forge.list("jsc/rehearsal") {
            Ok(_) if forge.hides_checks() => {
                Ok("gh can reach the forge, but its token cannot read \
                checks, so a merge goes by the forge's summary of them, and --follow gets no logs"
                    .into())
            }
            Ok(_) => Ok("gh can reach the forge".into()),
            Err(error) => Err(format!("pull requests could not be opened: {error}")),
        }
    })
}
