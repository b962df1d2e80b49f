//! The steps of a run, and which of them comes next.

use super::control::Stop;
use super::supervisor::Supervisor;
use crate::store::picks::Publish;
use crate::store::record::Record;
use crate::store::step::{AgentStep, StepKind, Verdict};

mod agent;
mod checkout;
mod commit;
mod compare;
pub(super) mod publish;
mod setup;
mod verify;

/// The step that comes next, or `None` when the attempt is done. This is a pure function of the
/// record. A revival goes on after the last step that an earlier attempt finished.
pub(super) fn next(record: &Record) -> Option<StepKind> {
    if record.worktree.is_some() && record.latest.steps.is_empty() {
        return Some(StepKind::Checkout { created: false });
    }
    if needs_setup(record) {
        return Some(StepKind::Setup);
    }
    let (config, agent) = (&record.config, Some(StepKind::Agent(AgentStep::default())));
    let publish = (config.publish >= Publish::Branch).then_some(StepKind::Publish);
    let Some(last) = record.work_steps().filter(|step| step.done).last() else { return agent };
    match &last.kind {
        StepKind::Agent(call) if call.conversation_gone => agent,
        StepKind::Agent(_) => config.is_gated().then_some(StepKind::Verify { verdict: None }),
        StepKind::Verify { verdict: Some(verdict) } => match verdict {
            Verdict::NotDue | Verdict::Duplicate => None,
            Verdict::Failed
                if failed_rounds(record) <= config.fix_rounds && record.usd_left() != Some(0.0) =>
            {
                agent
            }
            Verdict::Failed | Verdict::Unchanged => Some(StepKind::VerifyBase),
            Verdict::PassedWithEditedTests => Some(StepKind::VerifyOldTests),
            Verdict::Passed => publish,
        },
        StepKind::VerifyOldTests => publish,
        _ => None,
    }
}

/// Whether the setup line has yet to succeed in the worktree that was made last.
fn needs_setup(record: &Record) -> bool {
    let steps = record.attempts().flat_map(|attempt| &attempt.steps).filter(|step| step.done);
    let last = steps
        .filter(|step| matches!(step.kind, StepKind::Checkout { created: true } | StepKind::Setup))
        .last();
    record.config.setup.is_some() && last.is_some_and(|step| step.kind != StepKind::Setup)
}

fn failed_rounds(record: &Record) -> u32 {
    let failed = StepKind::Verify { verdict: Some(Verdict::Failed) };
    record.work_steps().filter(|step| step.kind == failed).count() as u32
}

/// Runs the step that has just been added to the record.
pub(super) fn run(supervisor: &mut Supervisor<'_>, kind: &StepKind) -> Result<(), Stop> {
    match kind {
        StepKind::Checkout { .. } => checkout::run(supervisor),
        StepKind::Setup => setup::run(supervisor),
        StepKind::Agent(_) => agent::run(supervisor),
        StepKind::Verify { .. } => verify::run(supervisor),
        StepKind::VerifyBase => compare::base(supervisor),
        StepKind::VerifyOldTests => compare::old_tests(supervisor),
        StepKind::Publish => publish::run(supervisor),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::record::{Attempt, Worktree};
    use crate::store::run_config::RunConfig;
    use crate::store::step::Step;
    use crate::wire::schedule::Agent;

    fn kind(word: &str) -> StepKind {
        let verify = |verdict| StepKind::Verify { verdict: Some(verdict) };
        match word {
            "checkout" => StepKind::Checkout { created: false },
            "created" => StepKind::Checkout { created: true },
            "setup" => StepKind::Setup,
            "agent" => StepKind::Agent(AgentStep::default()),
            "gone" => {
                StepKind::Agent(AgentStep { conversation_gone: true, ..AgentStep::default() })
            }
            "verify" => StepKind::Verify { verdict: None },
            "not-due" => verify(Verdict::NotDue),
            "passed" => verify(Verdict::Passed),
            "edited" => verify(Verdict::PassedWithEditedTests),
            "failed" => verify(Verdict::Failed),
            "unchanged" => verify(Verdict::Unchanged),
            "base" => StepKind::VerifyBase,
            "old-tests" => StepKind::VerifyOldTests,
            "publish" => StepKind::Publish,
            other => panic!("{other} is not a step"),
        }
    }

    /// In `history`, a step that was cut off ends in `!`, and `revive` or `resume` begins an attempt.
    fn check(gated: bool, in_worktree: bool, history: &str, expected: &str) {
        let mut record = Record::example(Agent::Codex);
        let now = record.started_at();
        let worktree =
            Worktree { path: "/w".into(), branch: "b".into(), named: false, made_at: None };
        record.worktree = in_worktree.then_some(worktree);
        if gated {
            let line = Some("true".to_owned());
            record.config = RunConfig {
                setup: line.clone(),
                verify: line,
                fix_rounds: 1,
                publish: Publish::Pr,
                ..record.config
            };
        }
        for word in history.split_whitespace() {
            if ["revive", "resume"].contains(&word) {
                record.begin(Attempt { revives: word == "revive", ..Attempt::new(now, true) });
                continue;
            }
            let step = Step::new(kind(word.trim_end_matches('!')), now);
            record.latest.steps.push(Step { done: !word.ends_with('!'), ..step });
        }
        assert_eq!(next(&record), (expected != "end").then(|| kind(expected)), "after {history}");
    }

    #[test]
    fn an_ungated_run_is_a_checkout_and_an_agent() {
        check(false, true, "", "checkout");
        check(false, false, "", "agent");
        check(false, true, "created", "agent");
        check(false, true, "created gone", "agent");
        check(false, true, "created agent", "end");
    }

    #[test]
    fn the_steps_of_a_gated_run_come_in_order() {
        check(true, false, "", "agent");
        for (history, expected) in [
            ("created", "setup"),
            ("created setup", "agent"),
            ("created setup agent", "verify"),
            ("created setup agent not-due", "end"),
            ("created setup agent passed", "publish"),
            ("created setup agent passed publish", "end"),
            ("created setup agent edited", "old-tests"),
            ("created setup agent edited old-tests", "publish"),
            ("created setup agent failed", "agent"),
            ("created setup agent failed agent failed", "base"),
            ("created setup agent failed agent unchanged", "base"),
            ("created setup! revive checkout", "setup"),
            ("created setup agent! revive checkout", "agent"),
            ("created setup agent verify! revive checkout", "verify"),
            ("created setup agent passed publish! revive created", "setup"),
            ("created setup agent passed publish! revive created setup", "publish"),
            ("created setup agent failed agent failed base! resume checkout agent failed", "agent"),
        ] {
            check(true, true, history, expected);
        }
    }
}
