//! Whether a job may start at all: its switch, agent, history, schedule and slots.

use super::refusal::{Permission, Refusal};
use super::{Decider, Rule};
use crate::plan::Recurrence;
use crate::store::{Claim, follow_up::Action, live_ledger::RESTART};
use jsc_base::{Time, span::roughly, text::quote};
use jsc_filters::wire::{Code, Hold, Outcome, Problem};

fn undamaged(damage: Option<&Problem>) -> Permission {
    damage.map_or(Ok(()), |problem| Err(Refusal::damaged(problem)))
}

impl Decider<'_> {
    /// Applies the rules that do not depend on the check, cheapest first.
    pub(super) fn may_start(&self) -> Permission {
        self.check(Rule::IntactState, || undamaged(self.snapshot.settings_damage.as_ref()))?;
        self.check(Rule::Switch, || self.switch_is_on())?;
        self.check(Rule::Skill, || self.agent_has_skill())?;
        self.check(Rule::Pause, || self.is_unpaused())?;
        self.check(Rule::IntactState, || self.history_is_intact())?;
        self.check(Rule::IntactState, || undamaged(self.snapshot.env_damage.as_ref()))?;
        self.check(Rule::Recurrence, || self.has_start_left())?;
        self.brakes_allow()?;
        self.check(Rule::Recurrence, || self.schedule_allows())?;
        self.check(Rule::Window, || self.window_allows())?;
        if !self.holds_each_task {
            self.check(Rule::Reserve, || self.reserve_allows(&self.settings.config))?;
        }
        self.check(Rule::Cap, || self.slot_is_free(0, &[]))?;
        self.check(Rule::Review, || self.review_allows(0))
    }

    fn switch_is_on(&self) -> Permission {
        if self.is_on() {
            return Ok(());
        }
        let message = format!("`jsc-set {} --on` switches it on", self.job.name);
        Err(Refusal::new(Outcome::Off, message))
    }

    /// Applies the rules that need a current view of the shared ref.
    pub(super) fn other_machines_allow(&self) -> Permission {
        if !self.origin.obeys(Rule::Sharing) {
            return Ok(());
        }
        if !self.snapshot.is_shared(self.job) {
            return self.has_slot(0);
        }
        let trouble = self.snapshot.share.as_ref().and_then(|share| share.view.trouble.as_ref());
        match self.snapshot.share_damage.as_ref().or(trouble) {
            Some(problem) if problem.code == Code::RemoteUnreachable => {
                let message = format!(
                    "Held until the remote accepts a claim, which every tick tries: {}",
                    problem.message
                );
                Err(Refusal::held(Hold::RemoteUnreachable, message, None))
            }
            Some(problem) => Err(Refusal::damaged(problem)),
            None => self.has_slot(0),
        }
    }

    fn agent_has_skill(&self) -> Permission {
        let agent = self.settings.config.agent;
        if self.job.able_agents.contains(&agent) {
            return Ok(());
        }
        let (dir, skill) = (agent.skills_dir(), &self.job.skill);
        let message = format!(
            "{agent} reads {dir}, which lacks {skill}: link the skill there, or choose another --agent"
        );
        Err(Refusal::new(Outcome::WrongAgent, message))
    }

    fn is_unpaused(&self) -> Permission {
        let Some(pause) = self.snapshot.pause_state.pause else { return Ok(()) };
        let end = pause.until.map_or("`jsc-ctl resume`".into(), Time::local);
        Err(Refusal::held(Hold::Paused, format!("the fleet is paused until {end}"), pause.until))
    }

    /// Holds a job whose history is damaged or missing, which would otherwise look due.
    pub(super) fn history_is_intact(&self) -> Permission {
        let records = self.snapshot.live.damaged.iter().filter(|(job, _)| *job == self.job.name);
        undamaged(
            self.snapshot.ledger_damage.iter().chain(records.map(|(_, problem)| problem)).next(),
        )?;
        if self.is_on() && self.history.switched_on.is_none() {
            let message =
                format!("its history is gone: {}", RESTART.replace("JOB", &self.job.name));
            return Err(Refusal::held(Hold::DamagedState, message, None));
        }
        Ok(())
    }

    /// Returns the moment from which the schedule allows a start, or `None` if it allows one at any
    /// time.
    pub(crate) fn next_by_schedule(&self) -> Result<Option<Time>, String> {
        if self.history.retry_since.is_some() {
            return Ok(None);
        }
        let now = self.snapshot.now;
        let last_start =
            self.history.last_start.map(|start| self.history.schedule_from(start, now));
        let waits_since = self.history.switched_on.unwrap_or(now);
        let waits_since = self.history.idle_at.map_or(waits_since, |idle| idle.max(waits_since));
        self.settings.recurrence.next(last_start, waits_since.min(now))
    }

    /// Whether the job was to run once, and has.
    pub(crate) fn is_done(&self) -> bool {
        matches!(self.settings.recurrence, Recurrence::Once(time) if self.history.last_start >= Some(time))
            && self.history.retry_since.is_none()
    }

    fn has_start_left(&self) -> Permission {
        let Some(start) = self.history.last_start.filter(|_| self.is_done()) else { return Ok(()) };
        Err(Refusal::new(
            Outcome::Done,
            format!("it was due once, and started at {}", start.local()),
        ))
    }

    fn schedule_allows(&self) -> Permission {
        let next = self.next_by_schedule().map_err(|why| Refusal::new(Outcome::NotYet, why))?;
        let Some(next) = next.filter(|next| *next > self.snapshot.now) else { return Ok(()) };
        let (due, next) = (next, self.allowed_from(next));
        let mut message = format!("due in {}", roughly(next.since(self.snapshot.now)));
        if next > due {
            let setting = if self.settings.window.is_some() { "--window" } else { "--reserve" };
            message += &format!(", when its {setting} next allows it");
        }
        if let Some(start) = self.history.last_start.filter(|start| *start > self.snapshot.now) {
            message += &format!(
                "; its last start, {}, is in the future: is a clock wrong?",
                start.local()
            );
        }
        Err(Refusal { next: Some(next), ..Refusal::new(Outcome::NotYet, message) })
    }

    pub(super) fn has_slot(&self, planned: usize) -> Permission {
        let mut foreign = Vec::new();
        if self.origin.obeys(Rule::Sharing) {
            foreign.extend(self.snapshot.foreign_claims(self.job));
        }
        self.check(Rule::Cap, || self.slot_is_free(planned, &foreign))
    }

    fn slot_is_free(&self, planned: usize, foreign: &[&Claim]) -> Permission {
        // A run that waits to go on keeps its slot from new work, but lends it to the fallback.
        let waiting = self.snapshot.live.ledger.follow_ups.iter().filter(|follow_up| {
            let keeps_slot = match follow_up.action {
                Action::Continue => self.settings.stands_in_for.is_none(),
                Action::Reconnect => true,
                Action::Publish | Action::Merge => false,
            };
            keeps_slot && self.origin.obeys(Rule::Review) && follow_up.job == self.job.name
        });
        let taken =
            self.snapshot.in_flight(&self.job.name) + waiting.count() + planned + foreign.len();
        let cap = self.settings.cap;
        if taken < cap as usize {
            return Ok(());
        }
        let first = foreign.iter().min_by_key(|claim| claim.expires_at);
        let first = first.map(|claim| {
            let until = claim.expires_at.local();
            format!("; {} has a slot until {until} at most", quote(&claim.host))
        });
        Err(Refusal::new(
            Outcome::CapReached,
            format!("{taken} in flight, and the cap is {cap}{}", first.unwrap_or_default()),
        ))
    }
}
