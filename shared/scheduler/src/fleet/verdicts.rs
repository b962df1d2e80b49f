//! Decides what a pause means for each run and session. One counts as paused only when the gate has
//! recorded that it stopped it.

use super::members::{self, OtherSession, OwnRun, Roster};
use crate::store::Fleet;
use jsc_base::{Limit, Result, Time, output, read_regular};
use jsc_filters::wire::{RunState, SessionState, SessionVerdict, Verdict};

use std::path::Path;

/// The runs and sessions on this machine. `complete` is false if some could not be read.
pub(crate) struct Members {
    pub own: Vec<OwnRun>,
    pub foreign: Vec<OtherSession>,
    pub complete: bool,
}

impl Members {
    pub(crate) fn take(now: Time) -> Result<Members> {
        let rows = Roster::Claude.read()?;
        let (own, problems) = members::own_runs()?;
        problems.iter().chain(rows.as_ref().err()).for_each(|problem| {
            output::warn(format_args!("some sessions may be missing here: {problem}"))
        });
        let complete = problems.is_empty() && rows.is_ok();
        Ok(Members {
            foreign: members::foreign(&rows.unwrap_or_default(), &own, None, now),
            own,
            complete,
        })
    }
}

pub(crate) const GOES_AHEAD: &str = "its waiting tool call goes ahead";
const NO_CALL_YET: &str =
    "it has made no tool call since the pause began, and the gate will stop its next one";

pub(crate) fn run_verdict(own: &OwnRun, fleet: &Fleet) -> SessionVerdict {
    let (record, holds) = (&own.run.record, own.holds(fleet));
    let state = own.dir.observe().ok().flatten().map_or(RunState::Lost, |run| run.state);
    let is_in_review =
        record.latest.steps.last().is_some_and(|step| step.has_reviewer() && !step.done);
    let reviewer = record.config.of_reviewer().filter(|_| is_in_review);
    let has_gate = crate::agent::adapter(reviewer.as_ref().unwrap_or(&record.config)).has_gate();
    let (verdict, message) = match state {
        RunState::Suspended => (Verdict::Paused, Some("it is suspended".into())),
        RunState::Running if holds.is_holding() || holds.turn_ended().is_some() => {
            (Verdict::Paused, None)
        }
        RunState::Running if has_gate => (Verdict::Unconfirmed, Some(NO_CALL_YET.into())),
        RunState::Running => (
            Verdict::Unreachable,
            Some(format!(
                "it has no gate, so it keeps working: `jsc-ctl stop {}` ends it, and `jsc-ctl resume-at` suspends it",
                record.id
            )),
        ),
        ended => (Verdict::Absent, Some(format!("it has ended: {ended}"))),
    };
    super::stop::verdict_on(record, verdict, message)
}

pub(crate) fn session_verdict(other: &OtherSession, fleet: &Fleet, pause: &str) -> SessionVerdict {
    let session = &other.session;
    let (verdict, message) = if session.state == SessionState::Absent {
        (Verdict::Absent, session.detail.clone())
    } else if other.is_held(fleet, Some(pause)) {
        (Verdict::Paused, None)
    } else if has_hook(session.cwd.as_deref()) {
        (Verdict::Unconfirmed, Some(NO_CALL_YET.into()))
    } else {
        let how =
            format!("interrupt it, or `claude stop {}` if it is in the background", session.id);
        let why =
            format!("it has no gate, so it keeps working: {how}; `jsc-ctl hook` prints the gate");
        (Verdict::Unreachable, Some(why))
    };
    other.verdict(verdict, message)
}

/// Returns the verdict of `resume` for a session that the gate has stopped.
pub(crate) fn release_verdict(
    other: &OtherSession,
    fleet: &Fleet,
    pause: &str,
) -> Option<SessionVerdict> {
    let message = if other.is_held(fleet, None) {
        GOES_AHEAD
    } else {
        "the gate had ended its turn: tell it to go on"
    };
    other.is_held(fleet, Some(pause)).then(|| other.verdict(Verdict::Resumed, Some(message.into())))
}

/// Whether the user's or the project's settings name the gate.
fn has_hook(cwd: Option<&str>) -> bool {
    let dirs = members::claude_config_dir()
        .into_iter()
        .chain(cwd.map(|cwd| Path::new(cwd).join(".claude")));
    let names = ["settings.json", "settings.local.json"];
    dirs.flat_map(|dir| names.map(|file| dir.join(file))).any(|file| {
        let bytes = read_regular(&file, Limit::mib(4)).unwrap_or_default();
        let settings: serde_json::Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let hooks = settings["hooks"]["PreToolUse"].to_string();
        hooks.contains("jsc-ctl") && hooks.contains(" gate")
    })
}
