//! One attempt at a run: what it was for, its steps, and how it ended.

use super::{Note, Step, StepKind, note};
use jsc_base::{Identity, Time};
use jsc_filters::wire::{RunState, words};
use serde::{Deserialize, Serialize};

/// What an attempt is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum AttemptKind {
    #[default]
    #[serde(rename = "work")]
    Start,
    /// A check has named the run, to continue its conversation.
    Resume,
    /// A person continues the conversation. That must not shift the job's schedule.
    Reply,
    /// The base is merged into the work, which is then verified and published again.
    Update,
    /// The run continues after a suspension, a usage limit or an outage, and is asked for nothing new.
    Revival,
    /// A publish step that failed is repeated. No agent starts, so it counts toward no schedule, budget
    /// or backoff.
    Republish,
}

impl AttemptKind {
    /// Whether it asks for new work. Otherwise it goes on after the last step that was finished.
    pub(crate) fn is_request(self) -> bool {
        !matches!(self, AttemptKind::Revival | AttemptKind::Republish)
    }

    /// Whether it counts toward its job's schedule.
    pub(crate) fn is_scheduled(self) -> bool {
        matches!(self, AttemptKind::Start | AttemptKind::Resume)
    }
}

/// Where an update is to put the work, beside bringing it onto the base.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Placing {
    /// The runs whose results come before it. It waits for those that are being updated too.
    pub after: Vec<String>,
    /// It is to rest on all of them, and not only on those that it conflicts with.
    pub is_on_top: bool,
}

/// One supervisor's share of a run: its start, a resume, or a revival.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Attempt {
    pub started_at: Time,
    pub kind: AttemptKind,
    #[serde(default, skip_serializing_if = "super::file::is_default")]
    pub place: Placing,
    #[serde(default)]
    pub steps: Vec<Step>,
    /// What a person should know of it, beside the reason for its end.
    #[serde(default)]
    pub notes: Vec<Note>,
    pub end: Option<End>,
}

words! {
    /// What ended an attempt.
    pub(crate) enum Cause {
        Exit = "exit",
        Error = "error",
        Deadline = "deadline",
        Limit = "limit",
        Outage = "outage",
        Stop = "stop",
        Suspension = "suspension",
        Handoff = "handoff",
        Ousted = "ousted",
    }
}

impl Cause {
    /// The reason to record when somebody asked for the attempt to end with this cause.
    pub(crate) fn as_requested(self) -> Note {
        match self {
            Cause::Suspension => Note::Suspended,
            Cause::Handoff => Note::HandedOff,
            Cause::Ousted => Note::Displaced,
            _ => Note::Stopped,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct End {
    pub at: Time,
    pub cause: Cause,
    /// The exit status of the agent or the runner.
    pub exit: Option<i32>,
    /// Why the attempt ended, unless it simply succeeded.
    pub reason: Option<Note>,
    /// The cost of this attempt alone.
    pub cost_usd: Option<f64>,
    pub denied: Vec<String>,
    pub committed: bool,
}

impl End {
    pub(crate) fn new(at: Time, cause: Cause, reason: Option<Note>) -> End {
        End { at, cause, exit: None, reason, cost_usd: None, denied: Vec::new(), committed: false }
    }

    /// Whether a revival may take the work up where it was left.
    pub(crate) fn may_go_on(&self) -> bool {
        matches!(self.state(), RunState::Limited | RunState::Suspended)
    }

    pub(crate) fn state(&self) -> RunState {
        match self.cause {
            Cause::Exit if self.exit == Some(0) => RunState::Ok,
            Cause::Exit | Cause::Error => RunState::Failed,
            Cause::Deadline => RunState::TimedOut,
            Cause::Limit | Cause::Outage => RunState::Limited,
            Cause::Stop | Cause::Handoff | Cause::Ousted => RunState::Stopped,
            Cause::Suspension => RunState::Suspended,
        }
    }
}

impl Attempt {
    pub(crate) fn new(started_at: Time, kind: AttemptKind) -> Attempt {
        Attempt {
            started_at,
            kind,
            place: Placing::default(),
            steps: Vec::new(),
            notes: Vec::new(),
            end: None,
        }
    }

    /// The process of the latest step that has one.
    pub(crate) fn process(&self) -> Option<&Identity> {
        self.steps.iter().rev().find_map(|step| step.process.as_ref())
    }

    /// Whether an agent or a runner was spawned.
    pub(crate) fn reached_agent(&self) -> bool {
        self.steps.iter().any(|step| step.agent().is_some() && step.process.is_some())
    }

    /// Whether the model has answered, or the runner was spawned.
    pub(crate) fn is_accepted(&self) -> bool {
        self.steps.iter().filter_map(Step::agent).any(|agent| agent.accepted)
    }

    /// Whether an agent may have begun the work. If it was spawned and the attempt then lost its
    /// supervisor, nobody knows, and the answer is yes so that the work is not done twice.
    pub(crate) fn may_have_worked(&self) -> bool {
        self.is_accepted() || (self.end.is_none() && self.reached_agent())
    }

    /// Whether it ended because the agent could not reach its service, before the model's first word.
    pub(crate) fn met_outage(&self) -> bool {
        !self.is_accepted() && self.notes.contains(&Note::Outage)
    }

    /// Whether an outage ended it once the work was under way, so that the run is to go on.
    pub(crate) fn is_cut_by_outage(&self) -> bool {
        self.end.as_ref().is_some_and(|end| end.cause == Cause::Outage)
    }

    /// Records that the agent may have worked, before somebody other than the supervisor writes
    /// the end.
    pub(crate) fn assume_accepted(&mut self) {
        let may_have_worked = self.may_have_worked();
        for step in &mut self.steps {
            if let StepKind::Agent(agent) = &mut step.kind {
                agent.accepted |= may_have_worked;
            }
        }
    }

    /// The reason for its end, followed by its other notes.
    pub(crate) fn all_notes(&self) -> impl Iterator<Item = &Note> {
        self.end.iter().flat_map(|end| &end.reason).chain(&self.notes)
    }

    pub(crate) fn message(&self) -> Option<String> {
        note::message(self.all_notes())
    }

    /// Adds a note, unless an earlier round has added the same.
    pub(crate) fn note(&mut self, note: Note) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
