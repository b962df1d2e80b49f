//! `drop` and `retry`.
//!
//! The work is set aside first, then the decision is recorded, and only then is anything removed.
//! So a drop that is cut off has either changed nothing, or is finished by repeating it.

use super::{Claimed, Session, clean::delete_branches, recovery, say};
use crate::plan::Snapshot;
use crate::publish;
use crate::results::{Need, Reader, Results};
use crate::run::retention;
use crate::start::reconcile;
use crate::store::{
    Context, DropKind, Dropped, Intent, LiveLedger, Locked, OpenRun, PullRequestEnd, Record, keys,
    result::TEXT_MAX,
};
use jsc_base::{Error, Result, child, text};
use jsc_filters::wire::Review;
use jsc_git::{Forge, PrState, Repo};

impl Session<'_> {
    pub(crate) fn drop(&self, claimed: &mut Claimed, reason: Option<String>) -> Result<()> {
        let dropped = claimed.run.record.result.dropped.as_ref();
        let kind = dropped.map_or(DropKind::Refused, |dropped| dropped.kind.clone());
        self.drop_as(claimed, kind, reason)
    }

    fn drop_as(&self, claimed: &mut Claimed, kind: DropKind, reason: Option<String>) -> Result<()> {
        let repo = self.context.repo()?;
        let name = claimed.name.to_string();
        if let Some(repo) = &repo {
            self.learn_of_merge(repo, claimed)?;
        }
        if claimed.review() == Some(Review::Merged) {
            claimed.require_undecided(None)?;
        }
        let earlier = claimed.run.record.result.dropped.clone();
        self.close(claimed)?;
        let is_set_aside = match &repo {
            Some(repo) => retention::keep_dropped(repo, &claimed.run.record)?,
            None => false,
        };
        let had_work = is_set_aside || claimed.review().is_some();
        let reason = reason
            .map(|reason| text::clip(reason.trim(), TEXT_MAX).into())
            .or(earlier.and_then(|dropped| dropped.reason));
        self.update(claimed, |record| {
            record.result.dropped = Some(Dropped { kind, reason, had_work })
        })?;
        if repo.is_some_and(|repo| recovery(&repo, claimed.dir.id()).is_some()) {
            let (days, show) = (retention::KEPT_DAYS, claimed.name.review("show"));
            say(format_args!("dropped {name}; for {days} days, `{show}` says how to get it back"))?;
        } else if had_work {
            say(format_args!("dropped {name}"))?;
        } else {
            say(format_args!("{name} left no work, and is off the list"))?;
        }
        let Some(repo) = repo else { return Ok(()) };
        if had_work && claimed.run.record.checkout.is_none() {
            say(
                "it worked in the project's own folder, where its commits and files stay as they are",
            )?;
        }
        publish::branches::rewind_item_branch(&repo, &claimed.run.record)?;
        delete_branches(&repo, &[self.forget_snapshot(claimed)?])?;
        self.withdraw(&repo, claimed).map_err(|error| {
            Error::refusal(format!(
                "{name} is dropped here, but is still published: {error}. Repeat `{}` to finish",
                claimed.name.review("drop")
            ))
        })
    }

    /// Notes that the run's pull request has been merged since the last fetch. That also ends a drop
    /// which could not close it. If the forge does not answer, the closing will report that.
    fn learn_of_merge(&self, repo: &Repo<'_>, claimed: &mut Claimed) -> Result<()> {
        let record = &claimed.run.record;
        let open = record.result.pr.as_ref().filter(|pr| pr.end.is_none());
        let url = open.and_then(|pr| pr.url.as_ref()).filter(|_| record.config.pr_with.is_none());
        if url.and_then(|url| Forge::of(repo).state(url).ok()) != Some(PrState::Merged) {
            return Ok(());
        }
        self.update(claimed, |record| {
            if let Some(pr) = &mut record.result.pr {
                pr.end = Some(PullRequestEnd::Merged);
            }
            record.result.dropped = None;
        })?;
        let results = Results::read(self.context, Need::All, Reader::Acts)?;
        claimed.entry = results.get(claimed.dir.id()).cloned();
        Ok(())
    }

    /// Drops the run, and makes its job due with the same work.
    pub(crate) fn retry(&self, claimed: &mut Claimed, reason: Option<String>) -> Result<()> {
        let (project, record) = (&self.context.project, claimed.run.record.clone());
        let starts_now = |live: &LiveLedger| {
            live.ledger.jobs.get(&record.job).map_or(0, |history| history.starts)
        };
        let starts_at_first_retry =
            match record.result.dropped.as_ref().map(|dropped| &dropped.kind) {
                Some(DropKind::Retry { starts }) => Some(*starts),
                _ => None,
            };
        let starts = match starts_at_first_retry {
            Some(starts) => starts,
            None => starts_now(&LiveLedger::read(&project.state)?),
        };
        // A drop that could not withdraw what was published is on record, so the retry goes on.
        let dropped = self.drop_as(claimed, DropKind::Retry { starts }, reason);
        if claimed.run.record.result.dropped.is_none() {
            return dropped;
        }
        let locked = project.lock()?;
        let mut snapshot = reconcile::close_ended_runs(self.context, &locked)?;
        // Repeating the verb must not pay for yet another run.
        if starts_at_first_retry.is_some() && starts_now(&snapshot.live) != starts {
            return dropped.and(say(format_args!(
                "{} has started since this run was first retried",
                record.job
            )));
        }
        give_back(self.context, &record, &mut snapshot, &locked)?;
        let name = &record.job;
        dropped.and(if snapshot.settings.is_on(name) {
            say(format_args!("{} is due again, from the next tick", record.task().unwrap_or(name)))
        } else {
            say(format_args!("{name} is off: `jsc-start --now {}` starts it", child::quote(name)))
        })
    }
}

/// Gives back a run's schedule, `$LAST_RUN` and `for`. The next tick tells the shared ref.
fn give_back(
    context: &Context,
    record: &Record,
    snapshot: &mut Snapshot,
    locked: &Locked,
) -> Result<()> {
    let state = &context.project.state;
    let job = context.project.job(&record.job);
    let key = record.key.as_ref().map(|key| snapshot.key_hash(&job, key));
    let is_shared = snapshot.is_shared(&job);
    let history = snapshot.live.ledger.history(&record.job);
    let since = record.result.since.or(history.switched_on).unwrap_or(record.started_at());
    history.ask_for_retry(since);
    // This lifts the backoff until the next failure.
    history.failed_at = None;
    history.no_commit_streaks.clear();
    if let Some(key) = &key {
        keys::release(state, key, &record.id)?;
    }
    if let Some(share) = snapshot.share.as_mut().filter(|_| is_shared && key.is_some()) {
        let open = OpenRun {
            attempt: 0,
            key,
            since,
            started_at: record.started_at(),
            job: job.name,
            ..OpenRun::of(record)
        };
        share.intents.push(Intent {
            open,
            cap: job.cap,
            max_runtime_seconds: record.config.max_runtime_seconds,
            at: snapshot.now,
            over: None,
        });
        share.save(state, locked)?;
    }
    snapshot.live.save(locked)
}
