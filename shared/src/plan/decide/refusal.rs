//! The reason why a command or an item does not start.

use crate::base::Time;
use crate::wire::{Decision, Hold, Outcome, Problem};

/// Why something does not start.
pub(super) struct Refusal {
    pub outcome: Outcome,
    pub code: Option<Hold>,
    pub message: String,
    pub next: Option<Time>,
    /// The item will never start, so `$LAST_RUN` may move past it.
    pub settled: bool,
}

impl Refusal {
    pub(super) fn new(outcome: Outcome, message: impl Into<String>) -> Refusal {
        Refusal { outcome, code: None, message: message.into(), next: None, settled: false }
    }

    pub(super) fn held(code: Hold, message: impl Into<String>, until: Option<Time>) -> Refusal {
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

    pub(super) fn onto(self, decision: Decision) -> Decision {
        Decision {
            outcome: self.outcome,
            code: self.code,
            message: self.message,
            next: self.next,
            ..decision
        }
    }
}

pub(super) type Permission = Result<(), Refusal>;
