//! What a tick does for runs that have ended: it repeats a publish step that failed, and merges a
//! pull request whose checks have passed.

use super::admit::{Admission, Candidate, Examined, Refusal, Request, admit};
use super::watch::{self, WATCHED_FOR};
use super::{reconcile, record::Draft, started::Started};
use crate::base::{DAY, Lock, Result, Time};

use crate::plan::{Origin, Settings, Snapshot, check::Work};
use crate::publish::{self, Asker, Door};
use crate::results::{Need, Reader, Results};
use crate::sources::read_schedule;
use crate::store::follow_up::{Action, FollowUp};
use crate::store::{
    Attempt, AttemptKind, Context, LiveLedger, Note, OpenRun, Prompts, Record, RunDir, paths,
};
use crate::wire::Outcome;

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
    let results = Results::read_with(context, &live, Need::Waiting, Reader::Acts)?;
    for follow_up in live.ledger.follow_ups.into_iter().filter(is_due) {
        // Nothing is left to do for a result that has been merged or dropped.
        let dir = RunDir::of(state, &follow_up.run)
            .filter(|dir| results.get(dir.id()).is_some_and(|entry| entry.is_open()));
        let record = dir.as_ref().map(RunDir::load).transpose()?.flatten();
        let again_at = match (dir.zip(record), follow_up.action) {
            (None, _) => None,
            (Some((dir, record)), _) if dir.is_taken_over(&record) => continue,
            (Some((dir, record)), Action::Publish) if is_refused(context, &dir, &record)? => {
                let age = snapshot.now.since(record.latest.started_at);
                (age <= WATCHED_FOR).then(|| snapshot.now.plus(900))
            }
            (Some((dir, _)), Action::Publish) => {
                if let Admission::Recorded(recorded) =
                    admit(context, &mut Republish { dir: &dir, follow_up: &follow_up })?
                {
                    // A launch that fails is recorded as the attempt's end.
                    let _ = started.add(recorded.launch(context));
                }
                continue;
            }
            (Some((dir, record)), Action::Merge) => {
                watch::look(context, &dir, &record, snapshot.now)?
            }
        };
        reschedule(context, &follow_up, again_at)?;
    }
    Ok(started)
}

/// Whether the picks as they are now forbid repeating a run's push. Its record then says so.
fn is_refused(context: &Context, dir: &RunDir, record: &Record) -> Result<bool> {
    let head = record.result.verify.as_ref().and_then(|verify| verify.commit.as_ref());
    let (Some(repo), Some(head)) = (context.repo()?, head) else { return Ok(false) };
    let Err(refusal) =
        Door::new(context, repo, record, Asker::Tick)?.ask_about(publish::Action::Push, head, true)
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

/// A request to repeat a run's publish step.
struct Republish<'a> {
    dir: &'a RunDir,
    follow_up: &'a FollowUp,
}

impl Request for Republish<'_> {
    fn examine(&mut self, context: &Context, snapshot: &mut Snapshot) -> Result<Examined> {
        let record =
            self.dir.load()?.filter(|_| snapshot.live.ledger.follow_ups.contains(self.follow_up));
        let Some(record) = record.filter(|record| {
            snapshot.live.run_using_checkout(record).is_none()
                && record.result.dropped.is_none()
                && !self.dir.is_taken_over(record)
        }) else {
            return Ok(Err(Refusal::new(Outcome::Skipped, "the run has been taken up again")));
        };
        let command = read_schedule(&context.project.root).command_named(record.acting_for());
        Ok(Ok(Candidate { command, origin: Origin::Republish, work: Work::default() }))
    }

    fn draft(
        &mut self,
        _: &Context,
        snapshot: &mut Snapshot,
        candidate: Candidate,
    ) -> Result<Draft> {
        let mut record = self.dir.require()?.record;
        record.config.refresh(Settings::of(&candidate.command, &snapshot.picks).config);
        record.begin(Attempt::new(snapshot.now, AttemptKind::Republish));
        let open = OpenRun::of(&record);
        Ok(Draft { record, prompts: Prompts::default(), open: Some(open) })
    }
}
