//! What a step reports to, while it runs. It keeps the attempt's log and its record.

use super::{control::Control, log::Log};
use crate::program::{Observer, Role};
use crate::store::opinion::Opinion;
use crate::store::result::{Before, Replay, RunResult};
use crate::store::{
    AgentStep, Changes, Dropped, End, Note, PullRequest, Push, Record, RunDir, Snapshot, StepKind,
    Verification,
};
use jsc_base::{Identity, Result, child::Status};
use jsc_git::CommitId;
use std::cell::RefCell;

/// Something that a step has found out or done.
pub(super) enum Fact {
    Note(Note),
    /// The commit that a run in the project's own folder began from.
    Start(CommitId),
    Conversation(String),
    /// The model has answered.
    Accepted,
    /// A fit or an update is about to bring the work, whose ground and head these are, onto the target.
    Target {
        from: [CommitId; 2],
        target: CommitId,
        rests_on: Vec<String>,
    },
    Replay(Replay),
    /// The agent has failed since a fit.
    GaveUp,
    /// The work is as it was before the fit or the update, but for these untracked files.
    WentBack {
        new_files: Vec<String>,
    },
    /// What the conversation has cost in all, and whether this call continued it.
    Cost {
        total_usd: f64,
        is_resumed: bool,
    },
    ReviewCost(f64),
    Opinion(Option<Opinion>),
    /// The work that has passed, whose ground and head these are, goes back to the agent with an objection.
    Revising {
        ground: CommitId,
        head: CommitId,
    },
    RevisionGivenUp,
    Denied(String),
    Answer {
        answer: Option<String>,
        question: Option<String>,
    },
    Unfinished(Option<String>),
    Exit(i32),

    Changes(Option<Changes>),
    Verified(Verification),
    /// The uncommitted files, and the names of the leftovers among them.
    Files(Option<Snapshot>, Vec<String>),
    Dropped(Dropped),
    ItemBranchMoved(CommitId),
    Pushed(Push),
    PullRequest(PullRequest),
}

pub(super) struct Monitor<'a> {
    pub dir: &'a RunDir,
    pub control: &'a Control,
    pub log: RefCell<Log>,
    /// A second file that gets the lines of the log while the work is verified.
    pub verify_output: RefCell<Option<Log>>,

    /// It is there while a sandboxed agent runs.
    pub relay: RefCell<Option<super::relay::Relay>>,
    pub record: RefCell<Record>,
    /// The attempt's end so far. It goes into the record once the steps are over.
    pub end: RefCell<End>,
}

fn agent_step(record: &mut Record) -> Option<&mut AgentStep> {
    match &mut record.latest.steps.last_mut()?.kind {
        StepKind::Agent(step) => Some(step),
        _ => None,
    }
}

impl Monitor<'_> {
    pub(super) fn note(&self, note: Note) {
        self.report(Fact::Note(note));
    }

    /// Enters a fact in the record. One that must survive a crash is put on disk at once, and if that
    /// fails, the end carries it all the same.
    pub(super) fn report(&self, fact: Fact) {
        let (record, end) = (&mut *self.record.borrow_mut(), &mut *self.end.borrow_mut());
        let is_urgent = matches!(
            fact,
            Fact::Conversation(_)
                | Fact::Accepted
                | Fact::Target { .. }
                | Fact::Replay(_)
                | Fact::Opinion(_)
                | Fact::Revising { .. }
                | Fact::WentBack { .. }
                | Fact::ItemBranchMoved(_)
                | Fact::Pushed(_)
                | Fact::PullRequest(_)
        );
        match fact {
            Fact::Note(note) => record.latest.note(note),
            Fact::Start(commit) => record.result.start = Some(commit),
            Fact::Target { from: [ground, head], target, rests_on } => {
                let result = &mut record.result;
                let was = RunResult { before: None, ..result.clone() };
                // An update carries the second opinion along, so that has to be about this very work.
                let has_files = result.has_uncommitted_work();
                result.opinion.take_if(|opinion| has_files || opinion.work.as_ref() != Some(&head));
                result.before =
                    Some(Box::new(Before { ground, head, result: was, has_given_up: false }));
                for commit in result.start.iter().chain([&target]) {
                    if !result.given.contains(commit) {
                        result.given.push(commit.clone());
                    }
                }
                result.rests_on = rests_on;
                result.replay = None;
            }
            Fact::Replay(replay) => {
                record.result.given.push(replay.stand_in.clone());
                record.result.replay = Some(replay);
            }
            Fact::GaveUp => record.result.before.iter_mut().for_each(|it| it.has_given_up = true),
            Fact::WentBack { new_files } => record.result.go_back(new_files),
            Fact::Conversation(id) => record.conversation = Some(id),
            Fact::Accepted => agent_step(record).into_iter().for_each(|it| it.accepted = true),
            Fact::Cost { total_usd, is_resumed } => {
                let before = std::mem::replace(&mut record.conversation_usd, total_usd);
                let cost =
                    if is_resumed && total_usd >= before { total_usd - before } else { total_usd };
                *end.cost_usd.get_or_insert(0.0) += cost;
                if let Some(step) = agent_step(record) {
                    step.cost_usd = Some(cost);
                }
            }
            Fact::ReviewCost(usd) => {
                *end.cost_usd.get_or_insert(0.0) += usd;
                if let Some(step) = record.latest.steps.last_mut() {
                    step.kind = StepKind::Review { sends_back: false, cost_usd: Some(usd) };
                }
            }
            Fact::Opinion(opinion) => record.result.opinion = opinion,
            Fact::Revising { ground, head } => {
                let result = record.result.clone();
                record.result.objected =
                    Some(Box::new(Before { ground, head, result, has_given_up: false }));
            }
            Fact::RevisionGivenUp => record.result.give_up_revision(),
            Fact::Denied(call) if end.denied.contains(&call) || end.denied.len() >= 20 => {}
            Fact::Denied(call) => end.denied.push(call),
            Fact::Answer { answer, question } => {
                (record.result.answer, record.result.question) = (answer, question)
            }
            Fact::Unfinished(reason) => record.result.unfinished = reason,
            Fact::Exit(code) => end.exit = Some(code),
            Fact::Changes(changes) => record.result.changes = changes,
            Fact::Verified(verification) => {
                record.result.before.take_if(|_| verification.failure.is_none());
                record.result.objected.take_if(|_| verification.failure.is_none());
                record.result.trial.take_if(|_| verification.failure.is_none());
                record.result.verify = Some(verification);
            }
            Fact::Files(snapshot, leftovers) => record.take_files(snapshot, leftovers),
            Fact::Dropped(dropped) => record.result.dropped = Some(dropped),
            Fact::ItemBranchMoved(commit) => {
                let item = record.checkout.as_mut().and_then(|own| own.item.as_mut());
                if let Some(item) = item {
                    item.accepted = Some(commit.clone());
                }
            }
            Fact::Pushed(push) => record.result.pushed = Some(push),
            Fact::PullRequest(pr) => record.result.pr = Some(pr),
        }
        if is_urgent {
            let _ = self.dir.save(record);
        }
    }

    /// Puts the record on disk before something slow begins, so that readers see which step it is in.
    pub(super) fn save_progress(&self) {
        let _ = self.dir.save_progress(&self.record.borrow());
    }
}

impl Observer for Monitor<'_> {
    fn record(&self, role: Role, process: Option<Identity>) -> Result<()> {
        let mut record = self.record.borrow().clone();
        let is_runner = record.config.runner.is_some();
        record
            .latest
            .steps
            .last_mut()
            .into_iter()
            .for_each(|step| step.process.clone_from(&process));
        if matches!(role, Role::Agent | Role::Publisher) {
            if let Some(step) = agent_step(&mut record) {
                step.accepted = is_runner;
            }
            self.dir.save(&record)?;
        } else {
            self.dir.save_progress(&record)?;
        }
        self.record.replace(record);
        Ok(())
    }

    fn log(&self, line: &str) {
        self.log.borrow_mut().line(line);
        if let Some(copy) = &mut *self.verify_output.borrow_mut() {
            copy.line(line);
        }
    }

    fn interruption(&self) -> Option<Status> {
        let denied =
            self.relay.borrow().as_ref().map(|relay| relay.serve(&|| self.control.poll().is_err()));
        for (call, rule) in denied.unwrap_or_default() {
            let (job, call) =
                (self.record.borrow().acting_for().clone(), self.log.borrow().redact(&call));
            self.report(Fact::Denied(jsc_base::text::clip(&call, 120).into()));
            let flags = rule.map(|rule| vec![format!("--allow {}", jsc_base::child::quote(&rule))]);
            if let Some(flags) = flags {
                self.note(Note::Denied { job: job.clone(), flags });
            }
        }
        self.control.poll().err().map(|_| Status::Interrupted)
    }
}
