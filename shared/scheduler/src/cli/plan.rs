//! `jsc-plan` reads a schedule's document and prints a plan.

use crate::plan::decide::{could_start, decide, preview};
use crate::plan::document::document;
use crate::plan::recurrence::AHEAD_MAX;
use crate::plan::{Check, Decider, Origin, Planner, Snapshot, check, preview_strangers};
use crate::results::Reader;
use crate::store::Context;
use jsc_base::{Document, Exit, Input, Result, Span, json::read_document, output, parallel};
use jsc_filters::sources::schedule::named;
use jsc_filters::wire::{Decision, Job, Outcome, Plan, Schedule};
use std::path::{Path, PathBuf};

/// What to plan.
#[derive(Debug, Default)]
pub struct Query {
    /// The project, in place of the document's `root`.
    pub project: Option<PathBuf>,
    /// Run no check.
    pub no_checks: bool,
    /// Decide this job alone.
    pub only: Option<String>,
    /// Ignore the switch, the schedule and the brakes.
    pub force: bool,
    /// List the starts within this span.
    pub ahead: Option<Span>,
    /// How many seconds a check may take.
    pub check_timeout: Option<u64>,
}

impl Query {
    /// Prints the plan for the schedule on `input`.
    pub fn run(&self, input: &Input) -> Result<Exit> {
        let schedule: Schedule = read_document(input, "commands", "jsc-schedule")?;
        let root = self.project.as_deref().or(schedule.root.as_deref().map(Path::new));
        let context = Context::find(root)?;
        Document::of(&self.plan(&context, &schedule)?)?.print().map(|()| Exit::DONE)
    }

    /// The plan for the project's own schedule: `jsc-schedule | jsc-plan`, in one process.
    pub fn document(&self) -> Result<Document> {
        let context = Context::find(self.project.as_deref())?;
        Document::of(&self.plan(&context, &context.project.schedule())?)
    }

    pub(crate) fn plan(&self, context: &Context, schedule: &Schedule) -> Result<Plan> {
        let jobs = match &self.only {
            Some(name) => std::slice::from_ref(named(schedule, name)?),
            None => schedule.jobs(),
        };
        let mut snapshot = Snapshot::read(context)?.complete(context, Reader::Reports)?;
        preview_strangers(context, jobs, &mut snapshot)?;
        let origin = if self.force { Origin::Person } else { Origin::Schedule };
        let checks = !self.no_checks && self.ahead.is_none();
        let threads = if checks { check::AT_ONCE } else { 1 };
        let decided = parallel::map(jobs, threads, |job| {
            if checks && could_start(job, &snapshot, origin) {
                return Planner::new(context, self.check_timeout, crate::share::fetch_view)
                    .plan(job, origin);
            }
            if self.no_checks && !self.force && self.ahead.is_none() {
                return Ok(vec![preview(job, &snapshot)]);
            }
            let mut decisions = decide(job, &snapshot, &Check::SKIPPED, origin);
            if let (Some(span), Some(decision)) = (self.ahead, decisions.first_mut()) {
                look_ahead(decision, job, &snapshot, span);
            }
            Ok(decisions)
        });
        let decisions = decided.into_iter().collect::<Result<Vec<_>>>()?;
        let snapshot = if checks { Snapshot::read(context)? } else { snapshot };
        Ok(document(context, schedule, &snapshot, decisions.into_iter().flatten().collect()))
    }
}

/// Adds the coming start times to `decision`. A job that is off is treated as if it were
/// switched on now.
fn look_ahead(decision: &mut Decision, job: &Job, snapshot: &Snapshot, span: Span) {
    let (mut decider, now) = (Decider::new(job, snapshot, Origin::Schedule), snapshot.now);
    if decision.outcome == Outcome::Off {
        decider.history.switched_on = Some(now);
    }
    if decider.is_done() {
        decision.ahead = Some(Vec::new());
        return;
    }
    let first =
        decider.next_by_schedule().map(|next| next.max(decision.next).unwrap_or(now).max(now));
    let (recurrence, end) = (&decider.settings.recurrence, now.plus(span.seconds()));
    let ahead = first.map(|first| recurrence.ahead(first, end, |time| decider.allowed_from(time)));
    let ahead = ahead.unwrap_or_default();
    if ahead.len() == AHEAD_MAX {
        let name = &job.name;
        output::warn(format_args!("{name}: only its first {AHEAD_MAX} starts are listed"));
    }
    decision.ahead = Some(ahead);
}
