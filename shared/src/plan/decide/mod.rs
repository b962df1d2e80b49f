//! The decision: one pure function, which `jsc-plan` and `jsc-start` both call.

mod brakes;
mod gates;
mod items;
mod refusal;

use crate::base::digest;
use crate::plan::check::{Check, Work};
use crate::plan::settings::Settings;
use crate::plan::snapshot::Snapshot;
use crate::store::history::History;
use crate::wire::plan::{Decision, Hold, LastCheck, Outcome};
use crate::wire::runs::RunState;
use crate::wire::schedule::Command;
use refusal::Refusal;

/// What may be ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Overrides {
    /// A person asked for it: the switch, the pace and the brakes do not apply.
    pub forced: bool,
    /// An earlier item of the same check has just moved the pace.
    pub paced: bool,
}

/// A decision for the command, or one for each item that its check found.
pub(crate) fn decide(
    command: &Command,
    snapshot: &Snapshot,
    check: &Check,
    overrides: Overrides,
) -> Vec<Decision> {
    let case = Decider::new(command, snapshot, overrides);
    let unprompted = [Work::default()];
    let work =
        case.may_start().and_then(|()| case.other_machines_allow()).and_then(|()| match check {
            _ if command.when.is_none() => Ok(&unprompted[..]),
            Check::Found(work) => Ok(&work[..]),
            Check::NotRun(why) => {
                case.was_progressing().and(Err(Refusal::new(Outcome::Unchecked, *why)))
            }
            Check::Failed(why) => Err(Refusal::new(Outcome::CheckFailed, why)),
            Check::NoWork(why) => Err(Refusal::new(Outcome::NoWork, why)),
        });
    let mut blank = case.blank();
    if let Some((outcome, message)) = check.summary().filter(|_| command.when.is_some()) {
        blank.last_check = Some(LastCheck { at: snapshot.now, outcome, message });
    }
    let mut decisions = match work {
        Ok(work) => case.assign(work, &blank),
        Err(refusal) => vec![refusal.onto(blank)],
    };
    decisions.iter_mut().for_each(|decision| case.add_last_failure(decision));
    decisions
}

/// How a command stands without its check, as a status tells it.
pub(crate) fn preview(command: &Command, snapshot: &Snapshot) -> Decision {
    let overrides = Overrides::default();
    let blank = || Decider::new(command, snapshot, overrides).blank();
    decide(command, snapshot, &Check::SKIPPED, overrides).pop().unwrap_or_else(blank)
}

/// Whether anything on this machine stands in the way. If not, it is worth a fetch and a check.
pub(crate) fn could_start(command: &Command, snapshot: &Snapshot, overrides: Overrides) -> bool {
    Decider::new(command, snapshot, overrides).may_start().is_ok()
}

/// Whether only the check is left to ask.
pub(crate) fn wants_check(command: &Command, snapshot: &Snapshot, overrides: Overrides) -> bool {
    let case = Decider::new(command, snapshot, overrides);
    command.when.is_some() && case.may_start().and_then(|()| case.other_machines_allow()).is_ok()
}

pub(crate) struct Decider<'a> {
    pub command: &'a Command,
    pub snapshot: &'a Snapshot,
    pub settings: Settings,
    pub history: History,
    pub overrides: Overrides,
}

impl<'a> Decider<'a> {
    pub(crate) fn new(
        command: &'a Command,
        snapshot: &'a Snapshot,
        overrides: Overrides,
    ) -> Decider<'a> {
        let (settings, history) =
            (Settings::of(command, &snapshot.picks), snapshot.history(command));
        Decider { command, snapshot, settings, history, overrides }
    }

    fn is_on(&self) -> bool {
        self.snapshot.picks.is_on(&self.command.name)
    }

    /// Says why the last run failed, where that explains a standstill.
    fn add_last_failure(&self, decision: &mut Decision) {
        let stands_still =
            matches!(decision.outcome, Outcome::NotYet | Outcome::Unchecked | Outcome::NoWork);
        let failed = self.history.last_end.as_ref().filter(|end| end.result.is_failure());
        if let Some(end) = failed.filter(|_| stands_still || decision.code == Some(Hold::Backoff)) {
            let why = end.message.as_ref().map(|why| format!(": {why}")).unwrap_or_default();
            decision.message += &format!(
                "; run {} {}{why}",
                end.run,
                if end.result == RunState::Lost {
                    "was lost".into()
                } else {
                    end.result.to_string()
                }
            );
        }
    }

    fn blank(&self) -> Decision {
        let (command, snapshot) = (self.command, self.snapshot);
        Decision {
            command: command.name.clone(),
            outcome: Outcome::Off,
            code: None,
            message: String::new(),
            next: None,
            fail_count: self.history_is_intact().is_ok().then_some(self.history.failures),
            on: snapshot.picks_damage.is_none().then(|| self.is_on()),
            pace: self.settings.pace.label(),
            waits_for: command.waits_for.clone(),
            last_result: self.history.last_end.as_ref().map(|end| end.result),
            last_check: command
                .when
                .as_ref()
                .and_then(|_| snapshot.seen.commands.get(&command.name)?.last_check.clone()),
            checked_at: snapshot.now,
            basis: basis(command, self.history.starts),
            forced: self.overrides.forced,
            run: None,
            key: None,
            branch: None,
            agent: self.settings.config.agent,
            model: self.settings.config.model.clone(),
            text: None,
            found: None,
            more: false,
            ahead: None,
        }
    }
}

/// What a plan rests on: the row as it reads, and how many starts and resumes there have been.
pub(crate) fn basis(command: &Command, starts: u64) -> String {
    let Command { name, every, cron, timezone, when, each, .. } = command;
    let config = (command.cap, command.agent, &command.model, command.max_runtime_seconds);
    let row = serde_json::to_vec(&(name, every, cron, timezone, when, each, config, &command.text));
    format!("{}-{starts}", &digest::hex(row.unwrap_or_default())[..12])
}

#[cfg(test)]
mod tests;
