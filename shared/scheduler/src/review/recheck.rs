//! Verifies a run's work on the remote's base as that is now, before a tick merges its pull request.

use crate::checkout::{Scratch, start};
use crate::store::{Context, MergeTrial, RunDir, paths};
use jsc_base::{Lock, Result};

pub(crate) fn recheck(dir: &RunDir) -> Result<()> {
    let Some(_turn) =
        Lock::within(&paths::recheck_lock(&dir.0), std::time::Duration::from_secs(1))?
    else {
        return Ok(());
    };
    let record = dir.require()?.record;
    let context = Context::of_run(&record)?;
    let (Some(repo), Some(pushed)) = (context.repo()?, &record.result.pushed) else {
        return Ok(());
    };
    let (name, base) = start::of_job(&repo, record.config.base.as_deref())?;
    let mut trial = MergeTrial {
        base: base.clone(),
        head: pushed.commit.clone(),
        failure: None,
        output: String::new(),
    };
    let scratch = Scratch::create(&repo, &record.job, &base)?;
    scratch.receive(&[&pushed.commit])?;
    if let Err(error) = scratch.git().merge(&pushed.commit, "Try the merge") {
        trial.failure = Some(format!("it cannot be merged with {name}: {error}"));
    } else if let Err(failure) =
        scratch.refreshed(&base)?.setup_and_verify(&record.job, &record.config)
    {
        (trial.failure, trial.output) =
            (Some(format!("merged with {name}, {failure}")), failure.output);
    }
    dir.update(&context.project.lock()?, |stored| stored.result.trial = Some(trial)).map(drop)
}
