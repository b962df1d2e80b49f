//! The brakes on spending. Each is a pure function that says why a job is held, and until when.

use super::refusal::{Permission, Refusal};
use super::{Decider, Rule};
use crate::plan::Stranger;
use crate::plan::{Recurrence, Snapshot, Target, check::Work};
use crate::store::history::{AttemptCost, NoCommitStreak, backoff_seconds};
use crate::store::{Budget, LiveLedger, RunConfig, failing_base::FailingBase, queue::Task};
use jsc_base::{DAY, Time, text::quote};
use jsc_filters::wire::{CheckOutcome, Hold};

/// How many runs in a row on the same check output may make no commit before the job waits.
const RUNS_WITHOUT_COMMIT: u32 = 3;
/// The default daily budget of a row with no schedule, which nothing else limits.
const RUNS_PER_DAY: u32 = 100;

impl Decider<'_> {
    /// Applies the brakes that do not depend on the check.
    pub(super) fn brakes_allow(&self) -> Permission {
        self.check(Rule::Pin, || self.is_unchanged())?;
        self.check(Rule::Pin, || self.is_no_strangers())?;
        if !self.holds_each_task {
            self.check(Rule::Backoff, || self.base_passes())?;
        }
        self.check(Rule::Backoff, || self.backoff_is_over())?;
        if !self.holds_each_task {
            self.check(Rule::UsageLimit, || self.usage_limit_allows(&self.settings.config))?;
        }
        self.check(Rule::Budget, || self.budgets_allow(0))
    }

    pub(super) fn hold_until(
        &self,
        code: Hold,
        until: Time,
        why: impl FnOnce() -> String,
    ) -> Permission {
        if until <= self.snapshot.now {
            return Ok(());
        }
        Err(Refusal::held(code, format!("Held until {}: {}.", until.local(), why()), Some(until)))
    }

    fn is_unchanged(&self) -> Permission {
        let name = &self.job.name;
        let Some(pin) = self.snapshot.settings.pin(name) else { return Ok(()) };
        let new_check = (pin.when != self.job.when).then(|| match &self.job.when {
            Some(when) => format!("its `when` is now {}", quote(when)),
            None => "its `when` is gone".into(),
        });
        let changes: Vec<_> =
            self.snapshot.changed.get(name).cloned().into_iter().chain(new_check).collect();
        // Once a tick has seen a change, the hold stays until the next `--on`, even if the change
        // is undone.
        let seen = self.snapshot.seen.jobs.get(name).and_then(|seen| seen.changed.as_ref());
        let message = match seen.filter(|seen| seen.pin == pin.id) {
            _ if !changes.is_empty() => format!(
                "Held until `jsc-set {name} --on`: since it was pinned, {}.",
                changes.join("; ")
            ),
            Some(seen) => seen.message.clone(),
            None => return Ok(()),
        };
        Err(Refusal::held(Hold::Changed, message, None))
    }

    fn is_no_strangers(&self) -> Permission {
        let name = &self.job.name;
        let why = match self.snapshot.strangers.get(name) {
            None => return Ok(()),
            Some(Stranger::Job(changes)) => {
                format!("in the commit that is checked out, {changes}")
            }
            Some(Stranger::Code(why)) => {
                format!("its check could run somebody else's code, since {why}")
            }
        };
        let message =
            format!("Held until the base is checked out, or `jsc-set {name} --on`: {why}.");
        Err(Refusal::held(Hold::Changed, message, None))
    }

    /// What is known of the job's base, if that holds the job.
    fn failing_base(&self) -> Option<&FailingBase> {
        let applies = self.settings.brake && self.settings.config.verify.is_some();
        self.history.failing_base.as_ref().filter(|_| applies)
    }

    fn base_passes(&self) -> Permission {
        let Some(base) = self.failing_base() else { return Ok(()) };
        let mut message = String::from(
            "Held until its base passes, which ticks try when it changes and hourly: ",
        );
        message += match &base.trial {
            Some(trial) => trial.failure.trim_end_matches('.'),
            None => "the verify command fails there without any run's changes",
        };
        message.push('.');
        if self.job.is_queue() {
            let newest = Task::id_of(base.newest_task);
            message += &format!(" A task newer than {newest} may start, as it may be the fix.");
        }
        Err(Refusal::held(Hold::BaseFails, message, None))
    }

    fn may_fix_base(&self, work: &Work) -> bool {
        let (Target::New { key, .. }, Some(base)) = (&work.target, self.failing_base()) else {
            return false;
        };
        Task::number_of(key) > Some(base.newest_task)
    }

    fn backoff_is_over(&self) -> Permission {
        let failures = self.history.failures;
        // One task's failure says little about the next task.
        let counted = failures.saturating_sub(if self.job.is_queue() { 2 } else { 0 });
        let failed_at = self.history.failed_at.filter(|_| counted > 0 && self.settings.brake);
        let Some(failed_at) = failed_at else { return Ok(()) };
        let until = failed_at.min(self.snapshot.now).plus(backoff_seconds(counted));
        self.hold_until(Hold::Backoff, until, || match failures {
            1 => "its last run failed".into(),
            _ => format!("its last {failures} runs failed"),
        })
    }

    fn usage_limit_allows(&self, config: &RunConfig) -> Permission {
        let limit = self.snapshot.limits.get(&config.agent).filter(|_| config.runner.is_none());
        let Some(limit) = limit else { return Ok(()) };
        let limit = limit.as_ref().map_err(Refusal::damaged)?;
        self.hold_until(Hold::UsageLimit, limit.until, || {
            let mut why = format!("{} met its usage limit in run {}", config.agent, limit.run);
            if let Some(fallback) = &self.settings.fallback
                && !self.job.able_agents.contains(&fallback.agent)
            {
                let folder = fallback.agent.skills_dir();
                why += &format!(", and its --fallback reads {folder}, which lacks the skill");
            }
            why
        })
    }

    /// Whether there is room for one more run, after `planned` others.
    fn budgets_allow(&self, planned: usize) -> Permission {
        let (name, settings) = (&self.job.name, &self.snapshot.settings);
        let mut own = settings.jobs.get(name).map(|settings| settings.budget).unwrap_or_default();
        own.runs_per_day =
            own.runs_per_day
                .or(matches!(self.settings.recurrence, Recurrence::Work).then_some(RUNS_PER_DAY));
        let (here, others) = (&self.snapshot.live, &self.snapshot.other_projects);
        self.within(own, "its", &[here], Some(name), planned)?;
        self.within(settings.project.budget, "the project's", &[here], None, planned)?;
        let others = others.iter().map(|other| other.as_ref().map_err(Refusal::damaged));
        let machine: Vec<_> = others.chain([Ok(here)]).collect::<Result<_, _>>()?;
        self.within(settings.global.budget, "the machine's", &machine, None, planned)
    }

    /// Whether fewer results are open or in flight than `--max-open` allows, after `planned` more.
    pub(super) fn review_allows(&self, planned: usize) -> Permission {
        let (name, Snapshot { settings, live, open_results, .. }) = (&self.job.name, self.snapshot);
        let own = settings.jobs.get(name).and_then(|settings| settings.max_open);
        for (most, whose, job) in [
            (own, "its", Some(name)),
            (settings.project.max_open.or(settings.global.max_open), "the project's", None),
        ] {
            let Some(most) = most else { continue };
            let open = open_results.as_ref().map_err(Refusal::damaged)?;
            let all = open.iter().chain(live.ledger.open.iter().map(|open| &open.job));
            let count = all.filter(|it| job.is_none_or(|job| job == *it)).count() + planned;
            if count >= most as usize {
                let message = format!(
                    "Held until a result is merged or dropped with `jsc-review`: {count} open or in flight, and {whose} --max-open is {most}."
                );
                return Err(Refusal::held(Hold::Review, message, None));
            }
        }
        Ok(())
    }

    fn within(
        &self,
        budget: Budget,
        whose: &str,
        ledgers: &[&LiveLedger],
        job: Option<&str>,
        planned: usize,
    ) -> Permission {
        if budget == Budget::default() {
            return Ok(());
        }
        let now = self.snapshot.now;
        let mut spent: Vec<_> = ledgers.iter().flat_map(|live| live.spent(job, now)).collect();
        spent.sort_by_key(|spent| spent.started_at);
        let unpriced = AttemptCost { started_at: now.epoch(), usd: None };
        spent.extend(std::iter::repeat_n(unpriced, planned));
        // A budget has room again once enough of the oldest attempts are a day old.
        let frees = |last: Option<&AttemptCost>| {
            last.map_or(now, |spent| {
                now.plus(spent.started_at.min(now.epoch()) - now.epoch() + DAY)
            })
        };
        if let Some(most) = budget.runs_per_day {
            let until = frees(spent.iter().rev().nth((most as usize).saturating_sub(1)));
            self.hold_until(Hold::Budget, until, || {
                format!("{} runs in 24 hours, and {whose} --runs-per-day is {most}", spent.len())
            })?;
        }
        if let Some(most) = budget.usd_per_day {
            let mut total = 0.0;
            let until = frees(spent.iter().rev().find(|spent| {
                total += spent.usd.unwrap_or(0.0);
                total + 1e-9 >= most
            }));
            let total: f64 = spent.iter().filter_map(|spent| spent.usd).sum();
            self.hold_until(Hold::Budget, until, || {
                format!("${total:.2} in 24 hours, and {whose} --usd-per-day is {most}")
            })?;
        }
        let open = ledgers.iter().flat_map(|live| &live.ledger.open);
        let running = open.filter(|open| job.is_none_or(|job| open.job == job)).count() + planned;
        match budget.max_running.filter(|most| running >= *most as usize) {
            Some(most) => Err(Refusal::held(
                Hold::Budget,
                format!(
                    "Held until a run ends: {running} in flight, and {whose} --max-running is {most}."
                ),
                None,
            )),
            None => Ok(()),
        }
    }

    /// Applies the brakes that depend on what the check found.
    pub(super) fn brakes_allow_work(&self, work: &Work, planned: usize) -> Permission {
        if self.holds_each_task && !self.may_fix_base(work) {
            self.check(Rule::Backoff, || self.base_passes())?;
        }
        let subject = match &work.target {
            Target::Whole => Some(""),
            Target::Resume { run } => Some(&**run),
            Target::New { .. } => None,
        };
        let streak = subject.and_then(|subject| self.history.no_commit_streaks.get(subject));
        streak
            .filter(|streak| Some(&streak.found) == work.found.as_ref())
            .map_or(Ok(()), |streak| self.is_progressing(streak))?;
        let config = match &work.facts.run {
            Ok(Some(run)) => &run.record.config,
            _ => &self.settings.config,
        };
        self.check(Rule::UsageLimit, || self.usage_limit_allows(config))?;
        self.check(Rule::Reserve, || self.reserve_allows(config))?;
        self.check(Rule::Budget, || self.budgets_allow(planned))
    }

    /// Returns the hold that applies if the check's output is unchanged. It serves the status,
    /// which runs no check.
    pub(super) fn was_progressing(&self) -> Permission {
        if self.last_check().is_some_and(|check| check.outcome != CheckOutcome::Work) {
            return Ok(());
        }
        self.history.no_commit_streaks.values().try_for_each(|streak| self.is_progressing(streak))
    }

    fn is_progressing(&self, streak: &NoCommitStreak) -> Permission {
        if streak.runs < RUNS_WITHOUT_COMMIT
            || !self.origin.obeys(Rule::Backoff)
            || !self.settings.brake
            || !matches!(self.settings.recurrence, Recurrence::Work)
        {
            return Ok(());
        }
        let wait = backoff_seconds(streak.runs - RUNS_WITHOUT_COMMIT + 1);
        let until = streak.at.min(self.snapshot.now).plus(wait);
        let sooner = "It starts sooner if the check's output changes";
        self.hold_until(Hold::NoProgress, until, || {
            format!("the last {} runs made no commit. {sooner}", streak.runs)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ladder_doubles_up_to_six_hours() {
        let waits = [1, 2, 3, 9, 10, u32::MAX].map(backoff_seconds);
        assert_eq!(waits, [60, 120, 240, 15_360, 21_600, 21_600]);
    }
}
