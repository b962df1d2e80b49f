//! Tries the base of a job that is held with `base-fails`, and lifts the hold once it passes.

use super::{launch, reconcile, started::Started};
use crate::checkout::{Scratch, start};
use crate::plan::{JobSettings, Snapshot, decide::preview};
use crate::store::failing_base::BaseTrial;
use crate::store::{CheckoutKind, Context, SettingsFile, paths};
use jsc_base::{Error, Lock, Result, Time, digest, lock, text};
use jsc_filters::wire::{Hold, Job};
use jsc_git::{CommitId, Repo, Stamp, refs, stamp::CLOCK_STEP};
use serde_json::json;
use std::{path::Path, thread, time::Duration};

/// The first argument of the process that does it.
pub(crate) const TRY_BASE: &str = "--try-base";
/// The most characters that a hold's message quotes of a failure.
const FAILURE_MAX: usize = 400;

/// Starts the process if a trial may be due. The commands may take long, so a tick does not run them
/// itself, and finding this out runs no git.
pub(crate) fn start_if_due(context: &Context, jobs: &[Job], snapshot: &Snapshot) -> Started {
    let is_under_way =
        || lock::is_held(&paths::try_base_lock(&context.project.state)).unwrap_or(true);
    if !jobs.iter().any(|job| may_be_due(job, snapshot)) || is_under_way() {
        return Started::default();
    }
    let trials = Vec::from_iter(launch::detach(TRY_BASE, &context.project.root));
    Started { trials, ..Started::default() }
}

/// A job that is off, paused or changed has another outcome, and its commands are not run.
fn may_be_due(job: &Job, snapshot: &Snapshot) -> bool {
    let history = snapshot.live.ledger.jobs.get(&job.name);
    let Some(base) = history.and_then(|history| history.failing_base.as_ref()) else {
        return false;
    };
    let settings = digest_of_settings(job, &snapshot.settings);
    let is_known =
        |trial: &BaseTrial| trial.is_fresh(&settings, snapshot.now) && trial.stamp.is_current();
    !base.trial.as_ref().is_some_and(is_known)
        && preview(job, snapshot).code == Some(Hold::BaseFails)
}

/// A command often fails for want of an `--expose` or a `--reach`, so the sandbox counts too.
fn digest_of_settings(job: &Job, settings: &SettingsFile) -> String {
    let config = JobSettings::of(job, settings).config;
    let confinement = settings.confinement(&job.name);
    digest::short(json!([config.base, config.commands(), confinement]).to_string())
}

/// Tries the base of each job for which that is due.
pub(crate) fn try_bases(root: &Path) -> Result<()> {
    let context = Context::find(Some(root))?;
    let lock = paths::try_base_lock(&context.project.state);
    let (Some(_alone), Some(repo)) =
        (Lock::within(&lock, Duration::from_secs(1))?, context.repo()?)
    else {
        return Ok(());
    };
    for job in context.project.schedule().jobs() {
        let mut snapshot = Snapshot::read(&context)?;
        if !may_be_due(job, &snapshot) {
            continue;
        }
        // The commands of a skill that somebody else has changed must not run.
        crate::plan::note_strangers(&context, [job], &mut snapshot)?;
        if may_be_due(job, &snapshot) {
            let failed = try_base(&repo, job, &snapshot)?;
            enter(&context, job, failed)?;
        }
    }
    Ok(())
}

/// Returns the trial unless it has passed. If only other refs have moved, the last one stands.
fn try_base(repo: &Repo<'_>, job: &Job, snapshot: &Snapshot) -> Result<Option<BaseTrial>> {
    let settings = JobSettings::of(job, &snapshot.settings);
    let digest = digest_of_settings(job, &snapshot.settings);
    let last = snapshot.history(job).failing_base.and_then(|base| base.trial);
    let last = last.filter(|trial| trial.is_fresh(&digest, snapshot.now));
    if last.is_none() {
        start::fetch(repo, settings.config.base.as_deref());
    }
    let stamp = stamp_of_base(repo, &settings);
    let base = base_of(repo, &settings);
    let commit = base.as_ref().ok().map(|(_, commit)| commit.clone());
    if let Some(last) = last.filter(|trial| trial.commit == commit) {
        return Ok(Some(BaseTrial { stamp, ..last }));
    }
    let tried = base.and_then(|(name, commit)| {
        let scratch = Scratch::create(repo, &job.name, &commit)?;
        let outcome = scratch.setup_and_verify(&job.name, &settings.config);
        outcome.map_err(|failure| Error::input(format!("on {name}, {failure}")))
    });
    let Err(error) = tried else { return Ok(None) };
    let failure = text::clip(&repo.git.env.redact(&error.message), FAILURE_MAX).into();
    Ok(Some(BaseTrial { at: Time::now()?, commit, settings: digest, stamp, failure }))
}

/// The name and commit that the job's next run would start from.
fn base_of(repo: &Repo<'_>, settings: &JobSettings) -> Result<(String, CommitId)> {
    if settings.checkout == CheckoutKind::Here
        && let Some(head) = repo.git.resolve("HEAD")
    {
        return Ok(("HEAD".into(), head));
    }
    start::of_job(repo, settings.config.base.as_deref())
}

fn stamp_of_base(repo: &Repo<'_>, settings: &JobSettings) -> Stamp {
    let mut branches = Vec::from_iter(repo.git.current_branch());
    branches.extend(settings.config.base.clone());
    branches.extend(repo.remote_base(None).map(|(name, _)| name));
    let names = branches
        .iter()
        .flat_map(|name| [refs::head(name), refs::tracking(repo.remote_name(), name)]);
    // A stamp that is taken right after a change never counts as current.
    thread::sleep(CLOCK_STEP * 2);
    let others = vec![repo.git_dir.join("HEAD"), paths::default_branch(repo.state)];
    Stamp::take(Some(repo.git_dir), names, others)
}

/// Enters a trial that has failed, or else lifts the hold.
fn enter(context: &Context, job: &Job, failed: Option<BaseTrial>) -> Result<()> {
    let locked = context.project.lock()?;
    let mut live = reconcile::ledger_to_change(context, &locked)?.live;
    let history = live.ledger.history(&job.name);
    match (&mut history.failing_base, failed) {
        (Some(base), Some(trial)) => base.trial = Some(trial),
        _ => history.failing_base = None,
    }
    live.save(&locked)
}
