//! The steps of a run, and which of them comes next.

mod agent;
mod checkout;

use super::control::Stop;
use super::supervisor::Supervisor;
use crate::store::record::Record;
use crate::store::step::{AgentStep, StepKind};

/// The step that follows those which the latest attempt has finished, or `None` when it is done.
/// This is a pure function of the record.
pub(super) fn next(record: &Record) -> Option<StepKind> {
    let agent = StepKind::Agent(AgentStep::default());
    match record.latest.steps.last().map(|step| &step.kind) {
        None if record.worktree.is_some() => Some(StepKind::Checkout),
        None | Some(StepKind::Checkout) => Some(agent),
        Some(StepKind::Agent(call)) if call.conversation_gone => Some(agent),
        Some(StepKind::Agent(_)) => None,
    }
}

/// Runs the step that has just been added to the record.
pub(super) fn run(supervisor: &mut Supervisor<'_>, kind: &StepKind) -> Result<(), Stop> {
    match kind {
        StepKind::Checkout => checkout::run(supervisor),
        StepKind::Agent(_) => agent::run(supervisor),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::record::Worktree;
    use crate::store::step::Step;
    use crate::wire::schedule::Agent;

    #[test]
    fn the_steps_come_in_order() {
        let agent = |conversation_gone| {
            StepKind::Agent(AgentStep { conversation_gone, ..AgentStep::default() })
        };
        for (has_worktree, done, expected) in [
            (true, vec![], Some(StepKind::Checkout)),
            (false, vec![], Some(agent(false))),
            (true, vec![StepKind::Checkout], Some(agent(false))),
            (true, vec![StepKind::Checkout, agent(true)], Some(agent(false))),
            (true, vec![StepKind::Checkout, agent(false)], None),
        ] {
            let mut record = Record::example(Agent::Codex);
            let worktree =
                Worktree { path: "/w".into(), branch: "b".into(), named: false, made_at: None };
            record.worktree = has_worktree.then_some(worktree);
            let now = record.started_at();
            record.latest.steps = done.iter().map(|kind| Step::new(kind.clone(), now)).collect();
            assert_eq!(next(&record), expected, "after {done:?}");
        }
    }
}
