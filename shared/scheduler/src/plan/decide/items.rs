//! Decides which of the items that a check found get a run.

use super::refusal::{Permission, Refusal};
use super::{Decider, Origin, Rule};
use crate::plan::{Target, check::Work, prompt};
use crate::store::history::DeliveredResume;
use jsc_base::{Time, text::quote};
use jsc_filters::wire::{Decision, Hold, Outcome, queue::TaskSettings};
use jsc_git::Branch;

impl Decider<'_> {
    fn last_run(&self) -> Time {
        self.history.since(self.history.last_run, self.snapshot.now)
    }

    /// Gives the free slots to the work, in order.
    pub(super) fn assign(&self, work: &[Work], blank: &Decision) -> Vec<Decision> {
        let (mut planned, mut waiting) = (0, false);
        let mut decisions = Vec::new();
        for work in work {
            let has_settings = work.facts.task != TaskSettings::default();
            let own_decider = has_settings
                .then(|| Decider::of_task(self.job, self.snapshot, self.origin, &work.facts.task));
            let decider = own_decider.as_ref().unwrap_or(self);
            let mut decision = decider.describe(work, blank.clone());
            if let Err(refusal) = decider.may_take(work, planned) {
                waiting |= !refusal.settled;
                decision.waits = refusal.outcome == Outcome::Skipped && !refusal.settled;
                refusal.apply_to(&mut decision);
            } else {
                planned += 1;
                decision = decider.go(work, decision);
            }
            decider.add_usage(&mut decision);
            decisions.push(decision);
        }
        for decision in
            decisions.iter_mut().rev().filter(|decision| decision.outcome.asks_for_run())
        {
            decision.more = std::mem::replace(&mut waiting, true);
        }
        decisions
    }

    fn may_take(&self, work: &Work, planned: usize) -> Permission {
        self.is_wanted(work)?;
        self.brakes_allow_work(work, planned)?;
        self.has_slot(planned)?;
        self.check(Rule::Review, || self.review_allows(planned))
    }

    fn is_wanted(&self, work: &Work) -> Permission {
        match &work.target {
            Target::Whole => return Ok(()),
            Target::New { key, .. } => self.is_new(key, work)?,
            Target::Resume { run } => self.is_resumable(run, work)?,
        }
        if self.origin.obeys(Rule::Pin)
            && let Some(why) = &work.facts.skill_problem
        {
            return Err(Refusal::skipped(why.clone()));
        }
        if let Some(why) = &work.facts.blocked {
            return Err(Refusal { code: Some(Hold::Blocked), ..Refusal::waits(why.clone()) });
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

    fn is_new(&self, key: &str, work: &Work) -> Permission {
        match work.facts.earlier.as_ref().map_err(Refusal::damaged)? {
            None => Ok(()),
            Some((_, Some(state))) if state.is_failure() && self.origin == Origin::Person => Ok(()),
            Some((run, _)) => {
                let host = work.facts.host.as_ref().map(|host| format!(" on {}", quote(host)));
                let host = host.unwrap_or_default();
                Err(Refusal::skipped(format!("{} already has a run: {run}{host}", quote(key))))
            }
        }
    }

    fn is_resumable(&self, id: &str, work: &Work) -> Permission {
        let Some(run) = work.facts.run.as_ref().map_err(Refusal::damaged)? else {
            return Err(Refusal::skipped(match &work.facts.host {
                Some(host) => format!(
                    "{} ran on {}, and only that machine can resume it",
                    quote(id),
                    quote(host)
                ),
                None => format!("{} is not a run of this project on this machine", quote(id)),
            }));
        };
        if run.state.is_in_flight() {
            return Err(Refusal::waits(format!(
                "it waits: {} is still {}",
                run.record.name(),
                run.state
            )));
        }
        if work.facts.is_taken_over {
            return Err(Refusal::waits(format!(
                "it waits: a person has taken {} over with `jsc-review`",
                run.record.name()
            )));
        }
        let delivered_resumes = DeliveredResume {
            run: id.into(),
            found: work.found.clone().unwrap_or_default(),
            since: self.last_run(),
        };
        if self.history.delivered_resumes.contains(&delivered_resumes) {
            return Err(Refusal::skipped(format!("Run {id} was already resumed with this text.")));
        }
        Ok(())
    }

    fn go(&self, work: &Work, decision: Decision) -> Decision {
        let resumes = matches!(work.target, Target::Resume { .. });
        let mut message = match (&work.printed, self.origin == Origin::Person) {
            (Some(_), _) => work.message(),
            (None, true) => "it was asked for".into(),
            (None, false) => "its time has come".into(),
        };
        if !resumes && let Some(usual) = self.settings.stands_in_for {
            let agent = self.settings.config.agent;
            message += &format!(" ({agent} stands in, since {usual} is at its usage limit)");
        }
        let prompt = prompt::compose(self.job, work.printed.as_deref(), resumes, self.last_run());
        Decision {
            outcome: if resumes { Outcome::Resume } else { Outcome::Start },
            message,
            text: Some(prompt.text()),
            data: Some(prompt.data).filter(|data| !data.is_empty()),
            ..decision
        }
    }

    fn describe(&self, work: &Work, mut decision: Decision) -> Decision {
        decision.agent = self.settings.config.agent;
        decision.model.clone_from(&self.settings.config.model);
        decision.found.clone_from(&work.found);
        match &work.target {
            Target::Whole => {}
            Target::New { key, branch, after } => {
                decision.after.clone_from(after);
                decision.key = Some(key.clone());
                decision.branch.clone_from(branch);
                decision.run = work.facts.earlier.clone().ok().flatten().map(|(run, _)| run);
            }
            Target::Resume { run } => decision.run = Some(run.clone()),
        }
        if let Ok(Some(run)) = &work.facts.run {
            decision.agent = run.record.config.agent;
            decision.model.clone_from(&run.record.config.model);
            decision.branch = run.record.checkout.as_ref().map(|own| own.public_branch().into());
        }
        decision
    }
}
