//! Puts an attempt on record, which is what makes it a start.

use super::launch::RecordedAttempt;
use crate::base::clock::Time;
use crate::base::exit::{Error, Result};
use crate::base::places::show;
use crate::base::process::host_name;
use crate::plan::check::Work;
use crate::plan::planner::Planner;
use crate::plan::settings::Settings;
use crate::plan::snapshot::Snapshot;
use crate::run::worktree;
use crate::store::file::Version;
use crate::store::ledger::OpenRun;
use crate::store::project::Locked;
use crate::store::record::{Attempt, Record, RunConfig};
use crate::store::runs::{self, RunDir};
use crate::wire::plan::Decision;
use crate::wire::schedule::Command;

/// The run's record with its new attempt. A resume keeps its agent, model and publish level.
pub(crate) fn draft(
    planner: &Planner,
    command: &Command,
    snapshot: &mut Snapshot,
    work: Work,
    decision: &Decision,
) -> Result<Record> {
    let settings = Settings::of(command, &snapshot.picks);
    let skill = command.is_skill().then(|| command.skill.clone());
    let started_at = decision.checked_at.min(snapshot.now);
    if let Some(run) = work.facts.run? {
        let mut record = run.record;
        record.begin(Attempt::new(started_at, true));
        record.resumed_by = Some(command.name.clone()).filter(|name| *name != record.command);
        record.skill = skill;
        let (now, config) = (settings.config, &mut record.config);
        (config.permissions, config.allow, config.max_runtime_seconds) =
            (now.permissions, now.allow, now.max_runtime_seconds);
        config.runner = config.runner.take().map(|before| now.runner.unwrap_or(before));
        return Ok(record);
    }
    let fresh = planner.fresh_repo(&settings)?;
    let mut record =
        new_record(planner, &command.name, settings.config, snapshot, Some(started_at));
    let branch = decision.branch.as_deref().filter(|_| decision.key.is_some());
    record.worktree =
        fresh.map(|repo| worktree::choose_worktree(&repo, &record.id, &command.name, branch));
    record.skill = skill;
    record.key.clone_from(&decision.key);
    Ok(record)
}

/// The record of a new run in the project's own folder, with the next id.
pub(crate) fn new_record(
    planner: &Planner,
    command: &str,
    config: RunConfig,
    snapshot: &mut Snapshot,
    started_at: Option<Time>,
) -> Record {
    let ledger = &mut snapshot.live.ledger;
    // A starter that died between the record and the ledger has used a number too.
    let used = runs::last_sequence(&RunDir::all(&planner.project.state).unwrap_or_default());
    ledger.sequence = ledger.sequence.max(used).saturating_add(1);
    Record {
        version: Version,
        id: runs::new_id(ledger.sequence),
        command: command.into(),
        resumed_by: None,
        skill: None,
        root: show(&planner.project.root),
        host: host_name(),
        key: None,
        config,
        worktree: None,
        conversation: None,
        conversation_usd: 0.0,
        earlier: Vec::new(),
        latest: Attempt::new(started_at.unwrap_or(snapshot.now), false),
    }
}

/// The record is written before the ledger, so the pace never moves for a run that has none.
pub(crate) fn enter(
    planner: &Planner,
    locked: &Locked,
    snapshot: &mut Snapshot,
    record: Record,
    open: OpenRun,
    text: &str,
) -> Result<RecordedAttempt> {
    let dir = RunDir::of(&planner.project.state, &record.id)
        .ok_or_else(|| Error::input(format!("{} is no run id", record.id)))?;
    let is_new = record.number() == 0;
    // `jsc-tick --all` must find the project to look after this run, even with nothing on.
    if snapshot.picks.roots.is_empty() {
        snapshot.picks.read_from(&planner.project);
        snapshot.picks.save(&planner.project, locked)?;
    }
    let entered = dir.begin(&record, text).and_then(|lock| {
        let mut recorded = RecordedAttempt { dir: dir.clone(), record, lock };
        snapshot.live.ledger.enter(open);
        snapshot.live.save(locked).inspect_err(|error| recorded.abandon(&error.message))?;
        Ok(recorded)
    });
    if entered.is_err() && is_new {
        let _ = dir.remove();
    }
    entered
}
