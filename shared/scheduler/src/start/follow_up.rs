//! What a tick does for runs that have ended: it repeats a publish step that failed, merges a pull
//! request whose checks have passed, and goes on with a run that met its usage limit or an outage.

use super::again::{Again, Purpose};
use super::watch::{self, Next, WATCHED_FOR};
use super::{reconcile, started::Started};
use crate::plan::{Origin, Snapshot};
use crate::publish::{self, Asker, Door};
use crate::results::{Need, Reader, Results};
use crate::store::follow_up::{Action, FollowUp};
use crate::store::{Context, LiveLedger, Note, Record, RunDir, paths};
use jsc_base::{DAY, Lock, Result, Time};
use jsc_filters::wire::Review;

/// Carries out the follow-ups that are due. If another tick is doing so, it returns at once.
pub(crate) fn run(context: &Context, snapshot: &Snapshot) -> Result<Started> {
    let mut started = Started::default();
    let is_due =
        |it: &FollowUp| it.not_before <= snapshot.now || it.not_before.since(snapshot.now) > DAY;
    if snapshot.pause_state.pause.is_some() || !snapshot.live.ledger.follow_ups.iter().any(is_due) {
        return Ok(started);
    }
    let state = &context.project.state;
    let Some(_turn) = Lock::try_for(&paths::follow_ups_lock(state))? else { return Ok(started) };
    let live = LiveLedger::read(state)?;
    let results = Results::read_with(context, &live, Need::All, Reader::Acts)?;
    for follow_up in live.ledger.follow_ups.into_iter().filter(is_due) {
        // Nothing is left to do for a result that has been merged or dropped.
        let entry = results.get(&follow_up.run);
        let is_undecided = match follow_up.action {
            Action::Continue | Action::Reconnect => {
                !entry.is_some_and(|it| it.is_dropped() || it.review() == Some(Review::Merged))
            }
            _ => entry.is_some_and(|it| it.is_open()),
        };
        let dir = RunDir::of(state, &follow_up.run).filter(|_| is_undecided);
        let record = dir.as_ref().map(RunDir::load).transpose()?.flatten();
        let again_at = match (dir.zip(record), follow_up.action) {
            (None, _) => None,
            (Some((dir, record)), _) if dir.is_taken_over(&record) => continue,
            (Some((dir, record)), Action::Publish) if is_refused(context, &dir, &record)? => {
                let age = snapshot.now.since(record.latest.started_at);
                (age <= WATCHED_FOR).then(|| snapshot.now.plus(900))
            }
            (
                Some((dir, record)),
                action @ (Action::Publish | Action::Continue | Action::Reconnect),
            ) => {
                let (purpose, origin) = match action {
                    Action::Publish => (Purpose::Republish, Origin::Republish),
                    _ => (Purpose::Continue, Origin::FollowUp),
                };
                match (Again { dir: &dir, record: &record, purpose, origin, causes: Vec::new() })
                    .start(context)
                {
                    Ok(admitted) => started.runs.extend(admitted.ok()),
                    Err(error) => started.errors.push(error),
                }
                continue;
            }
            (Some((dir, record)), Action::Merge) => {
                match watch::look(context, &dir, &record, snapshot.now)? {
                    Next::LookAt(time) => Some(time),
                    Next::Nothing => None,
                    Next::Update(run) => {
                        started.runs.push(run);
                        continue;
                    }
                }
            }
        };
        reschedule(context, &follow_up, again_at)?;
    }
    Ok(started)
}

/// Whether the settings as they are now forbid repeating a run's push. Its record then says so.
fn is_refused(context: &Context, dir: &RunDir, record: &Record) -> Result<bool> {
    let head = record.result.verify.as_ref().and_then(|verify| verify.commit.as_ref());
    let (Some(repo), Some(head)) = (context.repo()?, head) else { return Ok(false) };
    let Err(refusal) =
        Door::new(context, repo, record, Asker::Tick)?.ask(publish::Action::Push, head, true)
    else {
        return Ok(false);
    };
    dir.update(&context.project.lock()?, |record| {
        record.latest.notes.retain(|note| !matches!(note, Note::NotPublished { .. }));
        record.latest.notes.push(Note::NotPublished { cause: refusal.to_string() });
    })
    .map(|_| true)
}

/// Moves a follow-up to a later time, or removes it.
fn reschedule(context: &Context, follow_up: &FollowUp, not_before: Option<Time>) -> Result<()> {
    let locked = context.project.lock()?;
    let mut live = reconcile::close_ended_runs(context, &locked)?.live;
    let list = &mut live.ledger.follow_ups;
    if let Some(at) = list.iter().position(|it| it == follow_up) {
        match not_before {
            Some(time) => list[at].not_before = time,
            None => drop(list.remove(at)),
        }
    }
    live.save(&locked)
}
