//! `drop`, `retry` and `clean`.
//!
//! The work is set aside first, then the decision is recorded, and only then is anything removed.
//! So a drop that is cut off has either changed nothing, or is finished by repeating it.

use super::{Claimed, Session, recovery, say};
use crate::checkout::Scratch;
use crate::plan::Snapshot;
use crate::publish::{self, Action, Asker, Door};
use crate::results::entry::{Entry, Place};
use crate::results::{Need, Reader, Results};
use crate::run::retention;
use crate::start::reconcile;
use crate::store::{Context, LiveLedger, OpenRun, keys, paths};
use jsc_base::{Error, Result, Time, child, text};
use jsc_git::{Branches, Forge, PrState, Repo};

use crate::store::result::TEXT_MAX;
use crate::store::{
    DropKind, Dropped, Intent, Locked, Publish, PullRequest, PullRequestEnd, Push, Record, RunDir,
};
use jsc_filters::wire::Review;

impl Session<'_> {
    pub(crate) fn drop(&self, claimed: &mut Claimed, reason: Option<String>) -> Result<()> {
        let dropped = claimed.run.record.result.dropped.as_ref();
        let kind = dropped.map_or(DropKind::Refused, |it| it.kind.clone());
        self.drop_as(claimed, kind, reason)
    }

    fn drop_as(&self, claimed: &mut Claimed, kind: DropKind, reason: Option<String>) -> Result<()> {
        let (repo, name) = (self.context.repo()?, claimed.name.to_string());
        repo.map(|repo| self.learn_of_merge(&repo, claimed)).transpose()?;
        if claimed.review() == Some(Review::Merged) {
            claimed.require_undecided(None)?;
        }
        let earlier = claimed.run.record.result.dropped.clone();
        self.close(claimed)?;
        let set = repo.map(|repo| retention::keep_dropped(&repo, &claimed.run.record));
        let is_set_aside = set.transpose()? == Some(true);
        let had_work = is_set_aside || claimed.review().is_some();
        let reason = reason
            .map(|reason| text::clip(reason.trim(), TEXT_MAX).into())
            .or(earlier.and_then(|it| it.reason));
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
        self.remove_remains(&repo, claimed)?;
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
            record.result.pr.iter_mut().for_each(|pr| pr.end = Some(PullRequestEnd::Merged));
            record.result.dropped = None;
        })?;
        let results = Results::read(self.context, Need::All, Reader::Acts)?;
        claimed.entry = results.get(claimed.dir.id()).cloned();
        Ok(())
    }

    /// Deletes the run's branch and snapshot, and says if the branch had to stay.
    fn remove_remains(&self, repo: &Repo<'_>, claimed: &mut Claimed) -> Result<()> {
        let record = self.forget_snapshot(claimed)?;
        delete_branches(repo, &[record])
    }

    /// Returns the record as it was, which says whether the snapshot's ref has to go.
    fn forget_snapshot(&self, claimed: &mut Claimed) -> Result<Record> {
        let record = claimed.run.record.clone();
        if record.result.snapshot.is_some() {
            self.update(claimed, |record| record.result.snapshot = None)?;
        }
        Ok(record)
    }

    /// Closes the pull request that jsc opened, and deletes the branch that it pushed.
    fn withdraw(&self, repo: &Repo<'_>, claimed: &mut Claimed) -> Result<()> {
        let record = claimed.run.record.clone();
        let door = Door::new(self.context, *repo, &record, Asker::Person)?;
        let mut pr = record.result.pr.clone().filter(|pr| pr.end.is_none());
        // A publish step that failed may have got further than its record says.
        let half_published = record.branch().filter(|_| {
            record.is_unpublished() && record.checkout.as_ref().is_some_and(|it| it.item.is_none())
        });
        if let (None, Some(branch), Some(_), None) =
            (&record.result.pr, half_published, &record.result.pushed, &record.config.pr_with)
            && record.config.publish >= Publish::Pr
        {
            let listed = Forge::of(repo).list(branch).unwrap_or_default();
            let open = listed.into_iter().find(|it| it.state == PrState::Open);
            pr = open.map(|it| PullRequest::new(Some(it.url), true, it.state));
        }
        if let Some(pr) = pr
            && let Some(url) = &pr.url
        {
            let head =
                record.result.pushed.as_ref().map(|it| &it.commit).or(record.result.start.as_ref());
            let is_ours = pr.is_ours && record.config.pr_with.is_none();
            if let Some(checked) = head.and_then(|head| door.ask(Action::Close, head, is_ours).ok())
            {
                door.close(&checked, url)?;
                self.update(claimed, |record| {
                    record.result.pr =
                        Some(PullRequest { end: Some(PullRequestEnd::Closed), ..pr.clone() })
                })?;
                say(format_args!("closed {url}"))?;
            } else {
                say(format_args!("{url} stays open, since jsc did not open it through gh"))?;
            }
        }
        let unconfirmed = || {
            Some(Push {
                branch: half_published?.into(),
                commit: record.result.verify.as_ref()?.commit.clone()?,
                is_shared: false,
            })
        };
        let Some(pushed) = record.result.pushed.clone().or_else(unconfirmed) else { return Ok(()) };
        if record.item_branch().is_none() {
            match delete_remote_branch(&door, &pushed) {
                Err(_) if record.result.pushed.is_none() => {}
                deleted => deleted?,
            }
        }
        self.update(claimed, |record| record.result.pushed = None)
    }

    /// Drops the run, and makes its job due with the same work.
    pub(crate) fn retry(&self, claimed: &mut Claimed, reason: Option<String>) -> Result<()> {
        let (project, record) = (&self.context.project, claimed.run.record.clone());
        let starts_now = |live: &LiveLedger| {
            live.ledger.jobs.get(&record.job).map_or(0, |history| history.starts)
        };
        let starts = match record.result.dropped.as_ref().map(|dropped| &dropped.kind) {
            Some(DropKind::Retry { starts }) => *starts,
            _ => starts_now(&LiveLedger::read(&project.state)?),
        };
        let dropped = record.result.dropped.as_ref();
        let is_repeated = dropped.is_some_and(|it| matches!(it.kind, DropKind::Retry { .. }));
        let dropped = self.drop_as(claimed, DropKind::Retry { starts }, reason);
        if claimed.run.record.result.dropped.is_none() {
            return dropped;
        }
        let locked = project.lock()?;
        let mut snapshot = reconcile::close_ended_runs(self.context, &locked)?;
        // Repeating the verb must not pay for yet another run.
        if is_repeated && starts_now(&snapshot.live) != starts {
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

    /// Removes the checkouts and branches of the merged results, and what was left by a drop or a merge
    /// that was cut off.
    pub(crate) fn clean(&self) -> Result<Vec<Error>> {
        let Some(repo) = self.context.repo()? else { return Ok(Vec::new()) };
        crate::start::sweep::sweep(self.context);
        let (results, branches) =
            (Results::read(self.context, Need::All, Reader::Acts)?, Branches::read(&repo)?);
        let has_remains = |entry: &&Entry| {
            let has_branch = !matches!(entry.run.place, Place::ProjectFolder(_))
                && entry.run.branch.as_ref().is_some_and(|it| branches.local(it).is_some());
            has_branch || paths::opened(repo.state).join(&entry.run.id).exists()
        };
        let all = results.entries.iter();
        let decided =
            all.filter(|it| it.review() == Some(Review::Merged) || it.run.dropped.is_some());
        let clean_up = |dir: RunDir| {
            let mut claimed = self.claim(&dir)?;
            say(format_args!("cleaning up after {}", claimed.name))?;
            self.clean_up(&repo, &mut claimed)
        };
        let dirs = decided.filter(has_remains).filter_map(|it| RunDir::of(repo.state, &it.run.id));
        let errors = dirs.filter_map(|dir| clean_up(dir).err()).collect();
        retention::expire(self.context, &repo, Time::now()?);
        Scratch::clear_abandoned(&repo);
        Ok(errors)
    }

    /// Removes what is left of a run that has been decided on. Its work is set aside first, unless the
    /// default branch is certain to have all of it.
    pub(super) fn clean_up(&self, repo: &Repo<'_>, claimed: &mut Claimed) -> Result<()> {
        delete_branches(repo, &[self.retire(repo, claimed)?])
    }

    /// Does all of [`Session::clean_up`] but [`delete_branches`], and returns the record to give to that.
    pub(super) fn retire(&self, repo: &Repo<'_>, claimed: &mut Claimed) -> Result<Record> {
        self.close(claimed)?;
        let (record, entry) = (&claimed.run.record, claimed.entry.as_ref());
        let is_certain = record.result.dropped.is_none()
            && (record.result.merged_as.is_some()
                || entry.is_some_and(|it| it.found_in.as_ref() == it.work()));
        if !is_certain || record.result.snapshot.is_some() {
            retention::keep_dropped(repo, record)?;
        }
        let before = self.forget_snapshot(claimed)?;
        // Git will forget the branch of a squash, and then only the record can say where it went.
        let found_in = claimed.entry.as_ref().and_then(|entry| entry.found_in.clone());
        if found_in.is_some() {
            self.update(claimed, |record| {
                record.result.merged_as = record.result.merged_as.take().or(found_in)
            })?;
        }
        Ok(before)
    }
}

/// Keeps the project's caches within their bound, and empties them if the disk is low.
pub(crate) fn free_caches(context: &crate::store::Context) -> Result<()> {
    use crate::program::caches::{self, Trimmed};
    use crate::store::work_folder;
    let work = context.env().and_then(|env| work_folder::of_project(env, &context.project.state));
    // A work folder that cannot be used holds no caches of this user's.
    let Ok(work) = work else { return Ok(()) };
    match caches::make_room(&work_folder::caches(&work)) {
        Trimmed::Freed(0) => Ok(()),
        Trimmed::Freed(bytes) => {
            say(format_args!("emptied {} MiB of caches", bytes.div_ceil(1 << 20)))
        }
        Trimmed::InUse => say("the caches stay, since a run is using them"),
    }
}

/// Deletes the branches of runs that have been decided on, and says which had to stay.
pub(super) fn delete_branches(repo: &Repo<'_>, records: &[Record]) -> Result<()> {
    for note in retention::delete_branches(repo, records)? {
        say(note)?;
    }
    Ok(())
}

/// The branch is deleted only if it is still at the commit that jsc pushed.
fn delete_remote_branch(door: &Door<'_>, Push { branch, commit, is_shared }: &Push) -> Result<()> {
    let remote = door.repo.remote_of(branch);
    let Some(tip) = door.repo.git.remote_tip(remote, branch)? else { return Ok(()) };
    let Ok(checked) = door.ask(Action::Delete, &tip, tip == *commit && !is_shared) else {
        return say(format_args!(
            "the branch {branch} stays on {remote}: it has commits that the run did not make"
        ));
    };
    door.delete(&checked, branch)?;
    say(format_args!("deleted {branch} on {remote}"))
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
