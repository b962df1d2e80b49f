//! A handoff's brief as a file, and `jsc-start --from`, which begins a run from one.

use super::reconcile;
use super::record;
use super::started::Started;
use crate::base::exit::{Error, Result};
use crate::base::input::{Input, Limit};
use crate::base::json::Document;
use crate::base::places::show;
use crate::base::text;
use crate::plan::decide::preview;
use crate::plan::planner::Planner;
use crate::plan::prompt;
use crate::plan::settings::Settings;
use crate::plan::snapshot::Snapshot;
use crate::sources::schedule::read_schedule;
use crate::store::file::{self, Version};
use crate::store::keys;
use crate::store::ledger::OpenRun;
use crate::store::project::Project;
use crate::store::record::Record;
use crate::store::runs::RunDir;
use crate::wire::plan::{Decision, Outcome, Plan};
use crate::wire::schedule::Command;
use serde::{Deserialize, Serialize};
use std::path::Path;

const OPENING: &str = "<!-- jsc-brief ";
const CLOSING: &str = " -->";
/// What the runs that take over from a person's own session are counted under.
const SESSION_COMMAND: &str = "handoff";

/// A brief's first line. The rest is prose, which a person may edit.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    pub version: Version,
    /// A brief starts one run; this is how it is known again.
    pub id: String,
    pub root: String,
    /// The run that handed off; `None` for a session.
    pub run: Option<String>,
}

impl Header {
    pub(crate) fn line(&self) -> Result<String> {
        Ok(format!("{OPENING}{}{CLOSING}", Document::of(self)?.0.replace('>', "\\u003e")))
    }

    fn read(path: &Path) -> Result<(Header, String)> {
        let input = Input::Path(path.into());
        let bytes = input.read(Limit::mib(2))?;
        let decoded = text::decode(&bytes);
        let (first, prose) = decoded.text.split_once('\n').unwrap_or_default();
        let json =
            first.trim_end().strip_prefix(OPENING).and_then(|rest| rest.strip_suffix(CLOSING));
        let header = json
            .ok_or_else(|| "it is no brief: `jsc-ctl handoff` writes one".into())
            .and_then(|json| file::parse(json.as_bytes(), "hand off again"));
        Ok((header.map_err(|why| Error::input(format!("{input}: {why}")))?, prose.trim().into()))
    }
}

/// A pause does not keep it from starting, though the gate holds its tool calls like any other's.
pub(crate) fn start(path: &Path) -> Result<(Plan, Started)> {
    let (header, prose) = Header::read(path)?;
    let planner = Planner::new(Project::find(Some(Path::new(&header.root)))?, None);
    let schedule = read_schedule(&planner.project.root);
    let locked = planner.project.lock()?;
    let mut snapshot = reconcile::close_ended_runs(&planner, &locked)?;
    snapshot.picks_damage.clone().or(snapshot.ledger_damage.clone()).map_or(Ok(()), Err)?;
    let before = header.run.as_deref().map(|run| predecessor(&planner, run)).transpose()?;
    let name = before.as_ref().map_or(SESSION_COMMAND, |record| &record.command);
    let listed = schedule.commands().iter().find(|command| command.name == name);
    let command = listed.cloned().unwrap_or_else(|| Command::unscheduled(name));
    let settings = Settings::of(&command, &snapshot.picks);
    let mut decision = preview(&command, &snapshot);
    let key = keys::hash("", &header.id);
    let mut started = Started::default();
    let (outcome, message, run) =
        match refusal(&snapshot, &key, before.as_ref(), name, settings.cap)? {
            Some(refusal) => refusal,
            None => {
                let mut record =
                    record::new_record(&planner, name, settings.config, &mut snapshot, None);
                if let Some(before) = before {
                    (record.worktree, record.key, record.config) =
                        (before.worktree, before.key, before.config);
                }
                (decision.agent, decision.model) =
                    (record.config.agent, record.config.model.clone());
                decision.branch = record.worktree.as_ref().map(|worktree| worktree.branch.clone());
                let (id, text) = (record.id.clone(), prompt::take_over(&prose));
                let open = OpenRun { key: Some(key), ..OpenRun::of(&record) };
                let recorded =
                    record::enter(&planner, &locked, &mut snapshot, record, open, &text)?;
                drop(locked);
                decision.text = Some(text);
                match started.note(recorded.launch(&planner)) {
                    Ok(()) => {
                        (Outcome::Started, format!("it takes over from {}", show(path)), Some(id))
                    }
                    Err(why) => (Outcome::StartFailed, why, Some(id)),
                }
            }
        };
    let decision =
        Decision { outcome, message, run, code: None, next: None, forced: true, ..decision };
    Ok((planner.document(&schedule, &snapshot, vec![decision]), started))
}

fn predecessor(planner: &Planner, id: &str) -> Result<Record> {
    let record =
        RunDir::of(&planner.project.state, id).map(|dir| dir.load()).transpose()?.flatten();
    record.ok_or_else(|| {
        Error::input(format!(
            "the brief is of run {}, of which there is no record here",
            text::quote(id)
        ))
    })
}

type Refusal = (Outcome, String, Option<String>);

fn refusal(
    snapshot: &Snapshot,
    key: &str,
    before: Option<&Record>,
    command: &str,
    cap: u32,
) -> Result<Option<Refusal>> {
    if let Some(run) = snapshot.live.run_for(key)? {
        return Ok(Some((
            Outcome::Skipped,
            format!("this brief has its run already: {run}"),
            Some(run),
        )));
    }
    if let Some(busy) = before.and_then(|before| snapshot.live.run_using_checkout(before)) {
        return Ok(Some((
            Outcome::Skipped,
            format!("run {busy} is still at work in that checkout: `jsc-ctl stop {busy}`"),
            None,
        )));
    }
    let taken = snapshot.in_flight(command);
    Ok((taken >= cap as usize)
        .then(|| (Outcome::CapReached, format!("{taken} in flight, and the cap is {cap}"), None)))
}
