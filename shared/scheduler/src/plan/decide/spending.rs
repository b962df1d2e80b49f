//! When a job that is due may spend: within its window, and outside the person's reserve.

use super::Decider;
use super::refusal::{Permission, Refusal};
use crate::store::{RunConfig, Usage};
use jsc_base::{Time, zone};
use jsc_filters::sources::Window;
use jsc_filters::wire::{Decision, Hold, Outcome, Problem};

impl Decider<'_> {
    /// The first moment from `time` on at which neither the window nor the reserve holds a start.
    pub(crate) fn allowed_from(&self, time: Time) -> Time {
        let held_until = self.reserve_hold(&self.settings.config).map(|(until, _)| until);
        let time = held_until.map_or(time, |until| until.max(time));
        self.settings.window.as_ref().map_or(time, |window| window.next_open(time, zone::local()))
    }

    pub(super) fn window_allows(&self) -> Permission {
        let now = self.snapshot.now;
        let is_closed = |window: &&Window| window.next_open(now, zone::local()) > now;
        let Some(window) = self.settings.window.as_ref().filter(is_closed) else { return Ok(()) };
        self.hold_until(Hold::Window, self.allowed_from(now), || {
            format!("its --window is {window}")
        })
    }

    pub(super) fn reserve_allows(&self, config: &RunConfig) -> Permission {
        self.usage(config).transpose().map_err(Refusal::damaged)?;
        let Some((until, why)) =
            self.reserve_hold(config).filter(|(until, _)| *until > self.snapshot.now)
        else {
            return Ok(());
        };
        self.hold_until(Hold::Quota, self.allowed_from(until), || {
            format!("{} is left to you, since {why}", config.agent)
        })
    }

    /// The figures of the agent's latest run, if a reserve applies to it.
    fn usage(&self, config: &RunConfig) -> Option<Result<&Usage, &Problem>> {
        if self.settings.reserve.is_none() || config.runner.is_some() {
            return None;
        }
        self.snapshot.usage.get(&config.agent).map(Result::as_ref)
    }

    fn reserve_hold(&self, config: &RunConfig) -> Option<(Time, String)> {
        self.usage(config)?.ok()?.held_until(self.settings.reserve?)
    }

    /// Adds the figures that the reserve goes by to a decision's message, or says that there are none.
    pub(super) fn add_usage(&self, decision: &mut Decision) {
        if self.settings.reserve.is_none()
            || matches!(decision.outcome, Outcome::Off | Outcome::Done)
        {
            return;
        }
        let config = &self.settings.config;
        let said = match self.usage(config) {
            Some(Ok(usage)) => format!("{}: {}", config.agent, usage.describe(self.snapshot.now)),
            Some(Err(_)) => return,
            None if config.runner.is_some() => {
                "--reserve has no effect, since a --runner command reports no usage".into()
            }
            None => format!(
                "--reserve has no effect, since no run of {} has reported its usage yet",
                config.agent
            ),
        };
        decision.message += &format!(" ({said})");
    }
}
