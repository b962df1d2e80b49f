//! The commit that a run starts from, and what can be known to be wrong with it before a checkout.

use super::{Checkout, ground::Ground, stack::Stack};
use crate::plan::JobSettings;
use crate::results::{Need, Reader, Results};
use crate::store::{AttemptKind, Context, ItemBranch, Note, OwnCheckout, Record, work_folder};
use jsc_base::{Error, Result, show};
use jsc_filters::wire::Job;
use jsc_git::{Branches, CommitId, Repo, refs};

/// Chooses where a new run will work.
pub(crate) fn choose(repo: &Repo<'_>, record: &Record, item: Option<&str>) -> Result<OwnCheckout> {
    Ok(OwnCheckout {
        path: place_for(repo, &record.id)?,
        branch: own_branch(repo, record),
        item: item.map(|name| ItemBranch { name: name.into(), accepted: None }),
    })
}

/// The path for a new checkout of this name.
pub(crate) fn place_for(repo: &Repo<'_>, name: &str) -> Result<String> {
    Ok(show(&work_folder::of_project(repo.git.env, repo.state)?.join(name)))
}

/// The name of a run's own branch: `jsc/JOB-ID`, or `jsc-JOB-ID` where a branch called `jsc`
/// keeps git from making that.
pub(crate) fn own_branch(repo: &Repo<'_>, record: &Record) -> String {
    let joint = if repo.git.resolve("refs/heads/jsc").is_some() { '-' } else { '/' };
    format!("jsc{joint}{}-{}", record.job.replace(' ', "-"), record.id)
}

/// The name and commit that a job's new runs start from.
pub(crate) fn of_job(repo: &Repo<'_>, base: Option<&str>) -> Result<(String, CommitId)> {
    repo.start_point(base).ok_or_else(|| {
        Error::input(match base {
            Some(base) => {
                format!("there is no branch {base}, which --base names: make it, or name another")
            }
            None => "the repository has no commit to start from: make one, or use --checkout here"
                .into(),
        })
    })
}

/// The warning for a job whose runs start from the remote's base, while the local branch of that name
/// has commits that it lacks. This uses no network, and so goes by the last fetch.
pub(crate) fn unseen_commits(context: &Context, settings: &JobSettings) -> Option<String> {
    let repo = context.repo_for(settings.checkout).ok()??;
    let (branch, start) = repo.remote_base(settings.config.base.as_deref())?;
    let local = repo.git.resolve(&refs::head(&branch))?;
    let unseen = repo.git.commits(&local, &[start]).ok()?.len();
    if unseen == 0 {
        return None;
    }
    Some(format!(
        "runs start from {}/{branch}, so they will not see {} on your {branch} until you push",
        repo.remote_name(),
        jsc_base::text::counted(unseen, "commit")
    ))
}

/// Fetches the branch that a job's runs start from.
pub(crate) fn fetch(repo: &Repo<'_>, base: Option<&str>) {
    match base {
        Some(base) => repo.fetch_from_project([base]),
        None => repo.fetch_base(),
    }
}

/// Whether the remote's branch has gone on from a commit, or has replaced it by a forced push. A
/// commit that was never on the remote is not superseded.
pub(crate) fn is_superseded(
    repo: &Repo<'_>,
    branch: &str,
    ours: &CommitId,
    theirs: &CommitId,
) -> bool {
    repo.git.is_ancestor(ours, theirs)
        || repo.git.has_held(&refs::tracking(repo.source_of(branch), branch), ours)
}

/// The newest commit of the run's work, with the name of a branch that has it. The item's branch
/// and the remote's count if they have gone on from the run's own.
fn newest(repo: &Repo<'_>, own: &OwnCheckout, branches: &Branches) -> Option<(String, CommitId)> {
    let public = own.public_branch();
    let mut best =
        branches.local(&own.branch).map(|tip| (format!("the branch {}", own.branch), tip));
    if let Some(tip) = branches
        .local(public)
        .filter(|tip| best.as_ref().is_none_or(|(_, ours)| repo.git.is_ancestor(ours, tip)))
    {
        best = Some((format!("the branch {public}"), tip));
    }
    if let Some(tip) = branches
        .remote(public)
        .filter(|tip| best.as_ref().is_none_or(|(_, ours)| is_superseded(repo, public, ours, tip)))
    {
        best = Some((format!("{}/{public}", repo.source_of(public)), tip));
    }
    best.map(|(name, commit)| (name, commit.clone()))
}

fn skill_missing_message(repo: &Repo<'_>, file: &str, source: &str) -> String {
    let verb = if repo.has_remote() { "commit and push it" } else { "commit it" };
    format!("{file} is not in {source}, which runs start from: {verb}, or use --checkout here")
}

/// Fetches, and finds the commit that the run's checkout will be made at. If the run has no work
/// yet, that commit goes into the record as its start.
pub(crate) fn resolve(context: &Context, repo: &Repo<'_>, record: &mut Record) -> Result<()> {
    let Some(own) = record.checkout.clone() else { return Ok(()) };
    if Checkout::of(*repo, record).is_ready() {
        return Ok(());
    }
    let base = record.config.base.as_deref();
    if own.item.is_some() || record.latest.kind != AttemptKind::Start {
        repo.fetch_branches([own.public_branch()]);
    }
    if own.item.is_none() {
        fetch(repo, base);
    }
    let branches = Branches::read_some(repo, &[&own.branch, own.public_branch()])?;
    let snapshot =
        record.result.snapshot.as_ref().map(|kept| ("its snapshot".into(), kept.head.clone()));
    let (source, commit) = match (newest(repo, &own, &branches).or(snapshot), &own.item) {
        (Some(found), _) => found,
        (None, Some(item)) => {
            return Err(Error::input(format!("the branch {} is gone", item.name)));
        }
        (None, None) => {
            let (name, tip) = of_job(repo, base)?;
            match on_parents(context, repo, record, tip) {
                Ok(ground) => (name, ground),
                Err(error) => {
                    record.latest.note(Note::NoCommitToBuildOn);
                    return Err(error);
                }
            }
        }
    };
    let file = record.skill.as_ref().map(|skill| record.config.agent.skill_file(skill));
    if let Some(file) = file.filter(|file| !repo.has_file(&commit, file)) {
        return Err(Error::input(skill_missing_message(repo, &file, &source)));
    }
    let has_work = |start: &CommitId| {
        let accepted = own.item.as_ref().and_then(|item| item.accepted.as_ref());
        branches.tips(&own.branch).first().or(accepted).is_some_and(|tip| tip != start)
    };
    if record.result.snapshot.is_none() && !record.result.start.as_ref().is_some_and(has_work) {
        record.result.start = Some(commit);
    }
    let failure = repo.fetch_error().map(|error| Note::FetchFailed { cause: error.to_string() });
    record.latest.notes.extend(failure);
    Ok(())
}

/// The commit that has the base and the work of every parent. What else it has goes into the record.
fn on_parents(
    context: &Context,
    repo: &Repo<'_>,
    record: &mut Record,
    base: CommitId,
) -> Result<CommitId> {
    if record.result.parents.is_empty() {
        return Ok(base);
    }
    let results = Results::read(context, Need::All, Reader::Reports)?;
    let stack = Stack::among(&results, *repo, record);
    stack.require_usable()?;
    let (tip, mut rests_on, conflicts) = match stack.single_tip(&results, &base)? {
        Some(parent) => {
            (parent.work().cloned().unwrap_or(base), parent.run.rests_on.clone(), Vec::new())
        }
        None => {
            let ground = Ground::build(*repo, record, &results, &base, &[], |_| false)?;
            (ground.tip.clone(), ground.rests_on.clone(), ground.conflicts.clone())
        }
    };
    rests_on.retain(|id| !record.result.parents.contains(id));
    record.result.rests_on = rests_on;
    record.result.parents_conflicts = conflicts;
    Ok(tip)
}

/// Puts the run's own branch at the newest commit of its work, and returns that commit.
pub(crate) fn update_branch(
    repo: &Repo<'_>,
    own: &OwnCheckout,
    record: &Record,
) -> Result<CommitId> {
    let branches = Branches::read_some(repo, &[&own.branch, own.public_branch()])?;
    let recorded =
        record.result.snapshot.as_ref().map(|kept| &kept.head).or(record.result.start.as_ref());
    let commit = newest(repo, own, &branches).map(|(_, commit)| commit).or(recorded.cloned());
    let commit =
        commit.ok_or_else(|| Error::input(format!("the branch {} is gone", own.branch)))?;
    let tip = branches.local(&own.branch);
    if tip != Some(&commit) {
        repo.git.swap_ref(
            repo.lock_git().as_ref(),
            &refs::head(&own.branch),
            tip,
            Some(&commit),
        )?;
    }
    Ok(commit)
}

impl Checkout<'_> {
    /// Makes the run's own branch and its checkout, with the files that an earlier attempt left
    /// uncommitted. Returns the files that `.worktreeinclude` names and that could not be copied.
    pub(crate) fn prepare(&self, own: &OwnCheckout, record: &Record) -> Result<Vec<String>> {
        let (repo, branch) = (&self.repo, own.public_branch());
        if !self.may_hold_work() {
            // After a crash from here on, a tick finds this, and so the new branch too.
            drop(self.set_unfinished()?);
        }
        let tip = update_branch(repo, own, record)?;
        let snapshot = record.result.snapshot.as_ref();
        let commit = snapshot.map_or(&tip, |kept| &kept.head);
        let left_out = self.create(branch, commit, snapshot)?;
        if *commit != tip {
            // It takes in what others have added meanwhile, if its uncommitted files allow that.
            let _ =
                self.taking_submodules_along(|| Ok(self.git().fast_forward(None, branch, &tip)?));
        }
        let remote = repo.source_of(branch);
        if repo.fetched(remote, branch).is_some() {
            self.git().track(None, branch, remote)?;
        }
        Ok(left_out)
    }
}

/// Whether the skill is in the commit that runs start from; `None` if that does not matter.
pub(crate) fn skill_is_there(
    context: &Context,
    job: &Job,
    settings: &JobSettings,
    may_fetch: bool,
) -> Result<Option<std::result::Result<String, String>>> {
    let Some(repo) = context.repo_for(settings.checkout)? else { return Ok(None) };
    let base = settings.config.base.as_deref();
    if may_fetch {
        fetch(&repo, base);
    }
    let (source, commit) = match of_job(&repo, base) {
        Ok(found) => found,
        Err(error) => return Ok(Some(Err(error.message))),
    };
    let file = settings.config.agent.skill_file(&job.skill);
    Ok(job.is_skill().then(|| {
        if !repo.has_file(&commit, &file) {
            return Err(skill_missing_message(&repo, &file, &source));
        }
        if !repo.git.files_match(&commit, std::slice::from_ref(&job.file)) {
            return Err(format!(
                "{file} is not pushed as it stands here: runs read the one in {source}"
            ));
        }
        let unreachable = repo.fetch_error().map(|why| format!(" as last seen ({why})"));
        Ok(format!("its skill is in {source}{}", unreachable.unwrap_or_default()))
    }))
}
