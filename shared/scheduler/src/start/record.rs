//! Puts an attempt on record, which is what makes it a start.

use super::launch::RecordedAttempt;
use crate::plan::Snapshot;
use crate::store::result::RunResult;
use crate::store::{
    Attempt, AttemptKind, Context, Locked, OpenRun, Prompts, Record, RunConfig, RunDir, Version,
    runs,
};
use jsc_base::{Error, Result, process::host_name, show};
use jsc_filters::wire::queue::TaskSettings;

/// An attempt that has been admitted, and is not yet on disk.
pub(crate) struct Draft {
    pub record: Record,
    pub prompts: Prompts,
    /// Its entry in the ledger. A revival has none, because its run is still open there.
    pub open: Option<OpenRun>,
}

/// The record of a new run in the project's own folder, with the next id.
pub(crate) fn new_record(
    context: &Context,
    job: &str,
    config: RunConfig,
    snapshot: &mut Snapshot,
) -> Record {
    let ledger = &mut snapshot.live.ledger;
    // A starter that died between the record and the ledger has used a number too.
    let used = runs::last_sequence(&RunDir::all(&context.project.state).unwrap_or_default());
    // So has a shared start whose claim is on its way to the remote.
    let intents = snapshot.share.iter().flat_map(|share| &share.intents);
    let claimed = intents.filter_map(|intent| runs::sequence_of(&intent.open.run)).max();
    ledger.sequence = ledger.sequence.max(used).max(claimed.unwrap_or(0)).saturating_add(1);
    Record {
        version: Version,
        id: runs::new_id(ledger.sequence),
        job: job.into(),
        resumed_by: None,
        skill: None,
        root: show(&context.project.root),
        host: host_name(),
        key: None,
        config,
        task_settings: TaskSettings::default(),
        checkout: None,
        conversation: None,
        conversation_usd: 0.0,
        result: RunResult::default(),
        earlier: Vec::new(),
        latest: Attempt::new(snapshot.now, AttemptKind::Start),
    }
}

/// Puts the attempt on disk. The record is written before the ledger,
/// so the schedule never moves for a run that has none.
pub(crate) fn enter(
    context: &Context,
    locked: &Locked,
    snapshot: &mut Snapshot,
    draft: Draft,
) -> Result<RecordedAttempt> {
    let Draft { record, prompts, open } = draft;
    let dir = RunDir::of(&context.project.state, &record.id)
        .ok_or_else(|| Error::input(format!("{} is not a run id", record.id)))?;
    let is_new = record.number() == 0;
    if dir.load()?.is_some_and(|stored| stored.number() >= record.number()) {
        return Err(Error::input(format!("{} has been resumed in the meantime", record.name())));
    }
    // `jsc-tick --all` must find the project to look after this run, even with nothing on.
    if snapshot.settings.roots.is_empty() && snapshot.settings_damage.is_none() {
        snapshot.settings.read_from(&context.project);
        snapshot.settings.save(&context.project, locked)?;
    }
    let entered = dir.begin(&record, &prompts).and_then(|lock| {
        let mut recorded = RecordedAttempt { dir: dir.clone(), record, lock };
        if let Some(open) = open {
            snapshot.live.ledger.enter(open);
            snapshot.live.save(locked).inspect_err(|error| recorded.abandon(error))?;
        }
        Ok(recorded)
    });
    if entered.is_err() && is_new {
        let _ = dir.remove();
    }
    entered
}
