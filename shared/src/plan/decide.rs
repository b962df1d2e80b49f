//! The decision: one pure function, which `jsc-plan` and `jsc-start` both call.

use super::check::{Check, Target, Work};
use super::settings::Settings;
use super::snapshot::Snapshot;
use super::words;
use crate::base::clock::Time;
use crate::base::digest;
use crate::base::text::quote;
use crate::store::board::Claim;
use crate::store::ledger::{Handed, History};
use crate::store::repo::{Branch, REMOTE};
use crate::store::standing::RESTART;
use crate::wire::plan::{Decision, Hold, LastCheck, Outcome};
use crate::wire::problem::{Code, Problem};
use crate::wire::runs::RunState;
use crate::wire::schedule::Command;

/// What may be ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Leeway {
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
    leeway: Leeway,
) -> Vec<Decision> {
    let case = Case::new(command, snapshot, leeway);
    let unprompted = [Work::default()];
    let work = case.may_start().and_then(|()| case.others_allow()).and_then(|()| match check {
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
    decisions.iter_mut().for_each(|decision| case.annotate(decision));
    decisions
}

/// Whether anything on this machine stands in the way. If not, it is worth a fetch and a check.
pub(crate) fn could_start(command: &Command, snapshot: &Snapshot, leeway: Leeway) -> bool {
    Case::new(command, snapshot, leeway).may_start().is_ok()
}

/// Whether only the check is left to ask.
pub(super) fn wants_check(command: &Command, snapshot: &Snapshot, leeway: Leeway) -> bool {
    let case = Case::new(command, snapshot, leeway);
    command.when.is_some() && case.may_start().and_then(|()| case.others_allow()).is_ok()
}

/// Why something does not start.
pub(super) struct Refusal {
    outcome: Outcome,
    code: Option<Hold>,
    message: String,
    next: Option<Time>,
    /// It never will, so `$LAST_RUN` need not wait for it.
    settled: bool,
}

impl Refusal {
    fn new(outcome: Outcome, message: impl Into<String>) -> Refusal {
        Refusal { outcome, code: None, message: message.into(), next: None, settled: false }
    }

    pub(super) fn held(code: Hold, message: impl Into<String>, until: Option<Time>) -> Refusal {
        Refusal { code: Some(code), next: until, ..Refusal::new(Outcome::Held, message) }
    }

    pub(super) fn damaged(problem: &Problem) -> Refusal {
        Refusal::held(Hold::DamagedState, problem.to_string(), None)
    }

    fn skipped(message: String) -> Refusal {
        Refusal { settled: true, ..Refusal::new(Outcome::Skipped, message) }
    }

    fn waits(message: String) -> Refusal {
        Refusal::new(Outcome::Skipped, message)
    }

    fn onto(self, decision: Decision) -> Decision {
        Decision {
            outcome: self.outcome,
            code: self.code,
            message: self.message,
            next: self.next,
            ..decision
        }
    }
}

pub(super) type Verdict = Result<(), Refusal>;

pub(super) struct Case<'a> {
    pub command: &'a Command,
    pub snapshot: &'a Snapshot,
    pub settings: Settings,
    pub history: History,
    pub leeway: Leeway,
}

impl<'a> Case<'a> {
    pub(super) fn new(command: &'a Command, snapshot: &'a Snapshot, leeway: Leeway) -> Case<'a> {
        let (settings, history) =
            (Settings::of(command, &snapshot.picks), snapshot.history(command));
        Case { command, snapshot, settings, history, leeway }
    }

    fn is_on(&self) -> bool {
        self.snapshot.picks.is_on(&self.command.name)
    }

    /// The questions that need no check, cheapest first.
    fn may_start(&self) -> Verdict {
        self.snapshot
            .picks_damage
            .as_ref()
            .map_or(Ok(()), |problem| Err(Refusal::damaged(problem)))?;
        if !self.is_on() && !self.leeway.forced {
            return Err(Refusal::new(
                Outcome::Off,
                format!("`jsc-set {} --on` switches it on", self.command.name),
            ));
        }
        self.agent_has_skill()?;
        self.is_unpaused()?;
        self.history_is_whole()?;
        self.brakes_allow()?;
        self.pace_allows()?;
        self.slot_is_free(0, &[])
    }

    /// The questions to which only a look at the remote has a current answer.
    fn others_allow(&self) -> Verdict {
        let trouble = self.snapshot.share.as_ref().and_then(|share| share.view.trouble.as_ref());
        match self
            .snapshot
            .share_damage
            .as_ref()
            .or(trouble)
            .filter(|_| self.snapshot.is_shared(self.command))
        {
            Some(problem) if problem.code == Code::RemoteUnreachable => {
                let message = format!(
                    "{}: held until {REMOTE} takes a claim; every tick tries",
                    problem.message
                );
                Err(Refusal::held(Hold::RemoteUnreachable, message, None))
            }
            Some(problem) => Err(Refusal::damaged(problem)),
            None => self.has_slot(0),
        }
    }

    fn agent_has_skill(&self) -> Verdict {
        let agent = self.settings.terms.agent;
        if self.command.able_agents.contains(&agent) {
            return Ok(());
        }
        let (dir, skill) = (agent.skills_dir(), &self.command.skill);
        let message = format!(
            "{agent} reads {dir}, which lacks {skill}: link the skill there, or pick another --agent"
        );
        Err(Refusal::new(Outcome::WrongAgent, message))
    }

    fn is_unpaused(&self) -> Verdict {
        let Some(pause) = self.snapshot.halt.pause else { return Ok(()) };
        let end = pause.until.map_or("`jsc-ctl resume`".into(), Time::local);
        Err(Refusal::held(Hold::Paused, format!("the fleet is paused until {end}"), pause.until))
    }

    /// Lost history must never make a command due.
    fn history_is_whole(&self) -> Verdict {
        let records = self
            .snapshot
            .standing
            .damaged
            .iter()
            .filter(|(command, _)| *command == self.command.name);
        if let Some(problem) =
            self.snapshot.ledger_damage.iter().chain(records.map(|(_, problem)| problem)).next()
        {
            return Err(Refusal::damaged(problem));
        }
        if self.is_on() && self.history.switched_on.is_none() {
            let message =
                format!("its history is gone: {}", RESTART.replace("COMMAND", &self.command.name));
            return Err(Refusal::held(Hold::DamagedState, message, None));
        }
        Ok(())
    }

    /// The moment from which the pace allows a start; `None` for any time.
    pub(super) fn next_by_pace(&self) -> Result<Option<Time>, String> {
        let now = self.snapshot.now;
        let last_start = self.history.last_start.map(|start| self.history.pace_from(start, now));
        self.settings.pace.next(last_start, self.history.switched_on.unwrap_or(now).min(now))
    }

    fn pace_allows(&self) -> Verdict {
        if self.leeway.forced || self.leeway.paced {
            return Ok(());
        }
        let next = self.next_by_pace().map_err(|why| Refusal::new(Outcome::NotYet, why))?;
        let Some(next) = next.filter(|next| *next > self.snapshot.now) else { return Ok(()) };
        let mut message =
            format!("due in {}", crate::base::span::roughly(next.since(self.snapshot.now)));
        if let Some(start) = self.history.last_start.filter(|start| *start > self.snapshot.now) {
            message += &format!(
                "; its last start, {}, is in the future: is a clock wrong?",
                start.local()
            );
        }
        Err(Refusal { next: Some(next), ..Refusal::new(Outcome::NotYet, message) })
    }

    fn has_slot(&self, planned: usize) -> Verdict {
        self.slot_is_free(planned, &self.snapshot.foreign_claims(self.command).collect::<Vec<_>>())
    }

    fn slot_is_free(&self, planned: usize, foreign: &[&Claim]) -> Verdict {
        let taken = self.snapshot.in_flight(&self.command.name) + planned + foreign.len();
        let cap = self.settings.cap;
        if taken < cap as usize {
            return Ok(());
        }
        let first = foreign.iter().min_by_key(|claim| claim.expires_at);
        let first = first.map(|claim| {
            format!(
                "; {} holds a slot until {} at most",
                quote(&claim.host),
                claim.expires_at.local()
            )
        });
        Err(Refusal::new(
            Outcome::CapReached,
            format!("{taken} in flight, and the cap is {cap}{}", first.unwrap_or_default()),
        ))
    }

    fn last_run(&self) -> Time {
        self.history.since(self.history.last_run, self.snapshot.now)
    }

    /// Gives the free slots to the work, in order.
    fn assign(&self, work: &[Work], blank: &Decision) -> Vec<Decision> {
        let (mut planned, mut waiting) = (0, false);
        let mut decisions: Vec<_> = (work.iter())
            .map(|work| {
                let decision = describe(work, blank.clone());
                match self
                    .is_wanted(work)
                    .and_then(|()| self.brakes_allow_work(work, planned))
                    .and_then(|()| self.has_slot(planned))
                {
                    Ok(()) => {
                        planned += 1;
                        self.go(work, decision)
                    }
                    Err(refusal) => {
                        waiting |= !refusal.settled;
                        refusal.onto(decision)
                    }
                }
            })
            .collect();
        for decision in decisions.iter_mut().rev().filter(|decision| decision.outcome.is_go()) {
            decision.more = std::mem::replace(&mut waiting, true);
        }
        decisions
    }

    fn is_wanted(&self, work: &Work) -> Verdict {
        match &work.target {
            Target::Whole => return Ok(()),
            Target::New { key, .. } => self.is_new(key, work)?,
            Target::Resume { run } => self.is_resumable(run, work)?,
        }
        if let Some(why) = work.facts.unfit.as_ref().filter(|_| !self.leeway.forced) {
            return Err(Refusal::skipped(why.clone()));
        }
        match &work.facts.branch {
            Branch::Free => Ok(()),
            Branch::Missing => {
                Err(Refusal::skipped("its branch does not exist, here or on origin".into()))
            }
            Branch::Unknown(why) => {
                Err(Refusal::waits(format!("it waits: its branch could not be fetched: {why}")))
            }
            Branch::NotHere => Err(Refusal::waits(
                "it waits: with --checkout here, its branch must be the current one".into(),
            )),
            Branch::CheckedOut(path) => Err(Refusal::waits(format!(
                "it waits: its branch is checked out in {path} (if that is gone: `git worktree prune`)"
            ))),
        }
    }

    fn is_new(&self, key: &str, work: &Work) -> Verdict {
        match work.facts.earlier.as_ref().map_err(Refusal::damaged)? {
            None => Ok(()),
            Some((_, Some(state))) if state.is_failure() && self.leeway.forced => Ok(()),
            Some((run, _)) => {
                let host = work.facts.host.as_ref().map(|host| format!(" on {}", quote(host)));
                Err(Refusal::skipped(format!(
                    "{} has its run already: {run}{}",
                    quote(key),
                    host.unwrap_or_default()
                )))
            }
        }
    }

    fn is_resumable(&self, id: &str, work: &Work) -> Verdict {
        let Some(run) = work.facts.run.as_ref().map_err(Refusal::damaged)? else {
            return Err(Refusal::skipped(match &work.facts.host {
                Some(host) => format!(
                    "{} ran on {}, and only that machine can resume it",
                    quote(id),
                    quote(host)
                ),
                None => format!("{} is no run of this project on this machine", quote(id)),
            }));
        };
        if run.state.is_in_flight() {
            return Err(Refusal::waits(format!("it waits: run {id} is still {}", run.state)));
        }
        let handed = Handed {
            run: id.into(),
            found: work.found.clone().unwrap_or_default(),
            since: self.last_run(),
        };
        if self.history.handed.contains(&handed) {
            return Err(Refusal::skipped(format!("run {id} has been handed these words")));
        }
        Ok(())
    }

    fn go(&self, work: &Work, decision: Decision) -> Decision {
        let resumes = matches!(work.target, Target::Resume { .. });
        let message = match (&work.printed, self.leeway.forced) {
            (Some(_), _) => "the check found work",
            (None, true) => "it was asked for",
            (None, false) => "its time has come",
        };
        Decision {
            outcome: if resumes { Outcome::Resume } else { Outcome::Start },
            message: message.into(),
            text: Some(words::compose(
                self.command,
                work.printed.as_deref(),
                resumes,
                self.last_run(),
            )),
            ..decision
        }
    }

    /// Says why the last run failed, where that explains a standstill.
    fn annotate(&self, decision: &mut Decision) {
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
            fail_count: self.history_is_whole().is_ok().then_some(self.history.failures),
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
            forced: self.leeway.forced,
            run: None,
            key: None,
            branch: None,
            agent: self.settings.terms.agent,
            model: self.settings.terms.model.clone(),
            text: None,
            found: None,
            more: false,
            ahead: None,
        }
    }
}

fn describe(work: &Work, mut decision: Decision) -> Decision {
    decision.found.clone_from(&work.found);
    match &work.target {
        Target::Whole => {}
        Target::New { key, branch } => {
            (decision.key, decision.branch) = (Some(key.clone()), branch.clone());
            decision.run = work.facts.earlier.clone().ok().flatten().map(|(run, _)| run);
        }
        Target::Resume { run } => decision.run = Some(run.clone()),
    }
    if let Ok(Some(run)) = &work.facts.run {
        (decision.agent, decision.model) = (run.record.terms.agent, run.record.terms.model.clone());
        decision.branch = run.record.worktree.as_ref().map(|worktree| worktree.branch.clone());
    }
    decision
}

/// What a plan rests on: the row as it reads, and how many starts and resumes there have been.
pub(crate) fn basis(command: &Command, starts: u64) -> String {
    let Command {
        name,
        every,
        cron,
        timezone,
        when,
        each,
        cap,
        agent,
        model,
        text,
        max_runtime_seconds,
        ..
    } = command;
    let row = serde_json::to_vec(&(
        name,
        every,
        cron,
        timezone,
        when,
        each,
        cap,
        agent,
        model,
        text,
        max_runtime_seconds,
    ));
    format!("{}-{starts}", &digest::hex(row.unwrap_or_default())[..12])
}

#[cfg(test)]
mod tests;
