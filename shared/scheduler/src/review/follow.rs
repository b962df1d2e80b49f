//! What a tick does to keep open results ready to merge: it publishes one whose parents have been
//! merged, and under `--follow` hands one back to its run.

use super::fetch;
use crate::checkout::stack::Stack;
use crate::plan::{JobSettings, Origin, Snapshot, decide::could_start};
use crate::results::{Need, Reader, Results, entry::Entry};
use crate::start::again::{Again, Purpose};
use crate::start::started::Started;
use crate::store::{Context, Publish, Record, RunDir, paths};
use jsc_base::{Lock, Result};
use jsc_filters::wire::Schedule;
use jsc_git::{Forge, PrState, Repo};
use serde_json::Value;
use std::collections::HashMap;

/// How often one result is handed back.
const HAND_BACKS_MAX: usize = 3;
/// How many findings go back at once. The rest go the next time.
const FINDINGS_MAX: usize = 30;

pub(crate) fn run(context: &Context, schedule: &Schedule, snapshot: &Snapshot) -> Result<Started> {
    let (mut started, state) = (Started::default(), &context.project.state);
    let has_items = schedule.jobs().iter().any(|it| it.each);
    if !snapshot
        .settings
        .any(|it| it.follow == Some(true) || (has_items && it.publish >= Some(Publish::Branch)))
    {
        return Ok(started);
    }
    let follows = |entry: &Entry| {
        JobSettings::of(&schedule.job_named(&entry.run.job), &snapshot.settings).follow
    };
    let is_watched = |entry: &&Entry| {
        entry.run.finished.is_some()
            && !entry.run.asks
            && (entry.run.awaits_parents || follows(entry))
            && could_start(&schedule.job_named(&entry.run.job), snapshot, Origin::FollowUp)
    };
    if !Results::read(context, Need::Waiting, Reader::Acts)?.open().any(|it| is_watched(&it)) {
        return Ok(started);
    }
    let (Some(_turn), Some(repo)) =
        (Lock::try_for(&paths::follow_ups_lock(state))?, context.repo()?)
    else {
        return Ok(started);
    };
    // No job can have this name.
    let asks_forge = fetch::for_tick(context, "+follow", None)?;
    for entry in Results::read(context, Need::Inspected, Reader::Acts)?.open().filter(is_watched) {
        let Some(dir) = RunDir::of(state, &entry.run.id) else { continue };
        let Some(record) = dir.load()?.filter(|it| it.checkout.is_some()) else { continue };
        let may_hand_back = follows(entry) && record.result.handed_back.len() < HAND_BACKS_MAX;
        let found = match needs_update(context, repo, &record, entry, may_hand_back)? {
            Some(causes) => Some((Purpose::Update(Default::default()), causes)),
            // One pull request that cannot be read must not hold up the others.
            None if may_hand_back && asks_forge => findings(&Forge::of(&repo), &record)
                .map_err(|error| started.errors.push(error))
                .ok()
                .flatten(),
            None => None,
        };
        if let Some((purpose, causes)) = found {
            let again =
                Again { dir: &dir, record: &record, purpose, origin: Origin::FollowUp, causes };
            started.runs.extend(again.start(context)?.ok());
        }
    }
    Ok(started)
}

fn is_new(record: &Record, cause: &String) -> bool {
    !record.result.handed_back.iter().any(|causes| causes.contains(cause))
}

/// Says whether the base is to be merged in, and for which causes that count as a hand-back.
fn needs_update(
    context: &Context,
    repo: Repo<'_>,
    record: &Record,
    entry: &Entry,
    may_hand_back: bool,
) -> Result<Option<Vec<String>>> {
    let stack = Stack::of(context, repo, record)?;
    if entry.run.awaits_parents {
        let remote = repo.remote_base(record.config.base.as_deref());
        return Ok(stack
            .unmerged(remote.as_ref().map(|(_, tip)| tip), &[])
            .is_none()
            .then(Vec::new));
    }
    let conflicts = entry.inspection.as_ref().is_some_and(|it| it.conflicts == Some(true));
    let is_due = may_hand_back
        && (conflicts || entry.is_broken())
        && stack.unmerged(None, &[]).is_none()
        && crate::publish::branches::require_updatable(&repo, record).is_ok();
    let cause = entry.work().filter(|_| is_due).map(|work| format!("base {work}"));
    Ok(cause.filter(|it| is_new(record, it)).map(|it| vec![it]))
}

/// The failed checks and the writers' comments that the run has not been given yet, with their causes.
fn findings(forge: &Forge<'_>, record: &Record) -> Result<Option<(Purpose<'static>, Vec<String>)>> {
    let pr = record
        .result
        .pr
        .as_ref()
        .filter(|pr| pr.is_ours && pr.end.is_none() && record.config.pr_with.is_none());
    let (Some(url), Some(pushed)) = (pr.and_then(|pr| pr.url.as_deref()), &record.result.pushed)
    else {
        return Ok(None);
    };
    let (status, mut found) = (forge.status(url)?, Vec::new());
    if status.state != PrState::Open {
        return Ok(None);
    }
    for (name, check) in status.failed_checks(&pushed.commit) {
        let cause = format!("check {} {name}", pushed.commit);
        if is_new(record, &cause) && found.len() < FINDINGS_MAX {
            found.push((
                cause,
                format!(
                    "- The check {} has failed: {}",
                    Value::from(name),
                    Value::from(forge.log_of(url, check))
                ),
            ));
        }
    }
    let (mut writers, mut own_login) = (HashMap::new(), None);
    for comment in forge.comments(url)?.into_iter().filter(|it| is_new(record, &it.id)) {
        // An agent that may use `gh` comments under the user's name, and only while it runs.
        let was_running = record.attempts().any(|it| {
            comment.at >= Some(it.started_at) && comment.at <= it.end.as_ref().map(|end| end.at)
        });
        let is_own = comment.text.contains("<!-- jsc")
            || (was_running
                && own_login.get_or_insert_with(|| forge.login(url)).as_ref()
                    == Some(&comment.author));
        if !is_own
            && found.len() < FINDINGS_MAX
            && *writers
                .entry(comment.author.clone())
                .or_insert_with(|| forge.can_write(url, &pushed.branch, &comment.author))
        {
            let place =
                comment.path.map(|path| format!(" on {}", Value::from(path))).unwrap_or_default();
            found.push((
                comment.id,
                format!("- {} wrote{place}: {}", comment.author, Value::from(comment.text)),
            ));
        }
    }
    let (causes, reports): (Vec<_>, Vec<_>) = found.into_iter().unzip();
    Ok((!causes.is_empty()).then_some((Purpose::HandBack(reports), causes)))
}
