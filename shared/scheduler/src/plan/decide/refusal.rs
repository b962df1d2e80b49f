//! The reason why a job or an item does not start.

use jsc_base::Time;
use jsc_filters::wire::{Decision, Hold, Outcome, Problem};

/// Why something does not start.
pub(crate) struct Refusal {
    pub outcome: Outcome,
    pub code: Option<Hold>,
    pub message: String,
    pub next: Option<Time>,
    /// The existing run that the refusal is about.
    pub run: Option<String>,
    /// The item will never start, so `$LAST_RUN` may move past it.
    pub settled: bool,
}

impl Refusal {
    pub(crate) fn new(outcome: Outcome, message: impl Into<String>) -> Refusal {
        let message = message.into();
        Refusal { outcome, code: None, message, next: None, run: None, settled: false }
    }

    pub(crate) fn stale(why: &str) -> Refusal {
        Refusal::new(Outcome::StalePlan, format!("{why}: plan again"))
    }

    pub(crate) fn held(code: Hold, message: impl Into<String>, until: Option<Time>) -> Refusal {
        Refusal { code: Some(code), next: until, ..Refusal::new(Outcome::Held, message) }
    }

    pub(super) fn damaged(problem: &Problem) -> Refusal {
        Refusal::held(Hold::DamagedState, problem.to_string(), None)
    }

    pub(super) fn skipped(message: String) -> Refusal {
        Refusal { settled: true, ..Refusal::new(Outcome::Skipped, message) }
    }

    pub(super) fn waits(message: String) -> Refusal {
        Refusal::new(Outcome::Skipped, message)
    }

    /// Rewrites a decision to give this refusal.
    pub(crate) fn apply_to(self, decision: &mut Decision) {
        decision.outcome = self.outcome;
        decision.code = self.code;
        decision.message = self.message;
        decision.next = self.next;
        decision.run = self.run.or(decision.run.take());
    }
}

pub(super) type Permission = Result<(), Refusal>;
