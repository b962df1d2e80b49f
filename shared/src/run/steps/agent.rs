//! The agent step: one call of the agent or the runner, and what its output says of the run.

use crate::agent::{self, AgentReport, Job};
use crate::base::exit::Error;
use crate::run::control::Stop;
use crate::run::process::{self, Ending, Finished, Process, Stream};
use crate::run::supervisor::Supervisor;
use crate::store::limits::UsageLimit;
use crate::store::note::Note;
use crate::store::pause::Fleet;
use crate::store::record::Cause;
use crate::store::step::{Step, StepKind};
use std::ops::ControlFlow;

pub(super) fn run(supervisor: &mut Supervisor<'_>) -> Result<(), Stop> {
    let record = supervisor.record.clone();
    let prompts = supervisor.dir.prompts(record.number())?;
    let mut calls = record.latest.steps.iter().filter_map(Step::agent);
    let (prompt, resume) = if calls.any(|call| call.conversation_gone) {
        (prompts.fallback.unwrap_or(prompts.prompt), None)
    } else {
        supervisor.head_before = supervisor.head();
        (prompts.prompt, record.conversation.as_deref().filter(|_| record.latest.resumes))
    };
    let job = Job { record: &record, prompt: &prompt, resume, env: supervisor.env };
    let (finished, report) = call(supervisor, &job)?;
    if report.conversation_gone && resume.is_some() {
        supervisor.log.line("[the conversation is gone, so a new one begins]");
        supervisor.record.latest.notes.push(Note::ConversationGone);
        if let Some(StepKind::Agent(step)) = supervisor.step() {
            step.conversation_gone = true;
        }
        return Ok(());
    }
    add_cost(supervisor, &report, resume.is_some());
    if report.paid_overage {
        supervisor.record.latest.notes.push(Note::PaidOverage);
    }
    add_denials(supervisor, &report);
    conclude(supervisor, finished, &report)
}

fn call(supervisor: &mut Supervisor<'_>, job: &Job<'_>) -> Result<(Finished, AgentReport), Stop> {
    let program = agent::program(&job.record.config, job.env).map_err(Error::input)?;
    let (mut adapter, mut report) = (agent::adapter(&job.record.config), AgentReport::default());
    adapter.prepare(job)?;
    // The run does not depend on this, and a pause reports its own errors.
    let _ = Fleet::here().and_then(|fleet| fleet.reserve_pause());
    let agent::Invocation { args, variables, stdin } = adapter.invocation(job);
    let process = Process { program: &program, args, variables, stdin };
    let finished = process::run(supervisor, process, |supervisor, stream, line| {
        if stream == Stream::Stderr {
            supervisor.log.line(line);
        } else if let Some(shown) = adapter.observe(job, line, &mut report) {
            supervisor.log.line(&shown);
        }
        save_progress(supervisor, &report);
        if report.must_abort { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    })?;
    adapter.conclude(job, finished.last_stderr.as_deref().unwrap_or_default(), &mut report);
    save_progress(supervisor, &report);
    Ok((finished, report))
}

/// Saves the conversation's id, and that the model has answered, as soon as either is known.
fn save_progress(supervisor: &mut Supervisor<'_>, report: &AgentReport) {
    let mut is_new = false;
    if let Some(StepKind::Agent(step)) = supervisor.step()
        && report.accepted
        && !step.accepted
    {
        step.accepted = true;
        is_new = true;
    }
    let conversation = &mut supervisor.record.conversation;
    if report.conversation.as_deref().is_some_and(is_safe_argument)
        && *conversation != report.conversation
    {
        conversation.clone_from(&report.conversation);
        is_new = true;
    }
    if is_new {
        supervisor.save();
    }
}

/// A conversation's id is passed to the agent on a resume, so it must not look like a flag.
fn is_safe_argument(id: &str) -> bool {
    id.len() <= 128 && id.starts_with(char::is_alphanumeric)
}

/// The agent reports the cost of the whole conversation, so what was counted before is subtracted.
fn add_cost(supervisor: &mut Supervisor<'_>, report: &AgentReport, resumed: bool) {
    let Some(total) = report.total_usd else { return };
    let before = std::mem::replace(&mut supervisor.record.conversation_usd, total);
    let cost = if resumed && total >= before { total - before } else { total };
    *supervisor.end.cost_usd.get_or_insert(0.0) += cost;
}

fn add_denials(supervisor: &mut Supervisor<'_>, report: &AgentReport) {
    let env = supervisor.env;
    supervisor.end.denied = report.denied.iter().map(|call| env.redact(call)).collect();
    // A flag that holds a secret cannot be shown, and would not work with the secret hidden.
    let flags: Vec<_> =
        report.remedies.iter().filter(|flag| env.redact(flag) == **flag).cloned().collect();
    if !flags.is_empty() {
        let command = supervisor.record.acting_for().clone();
        supervisor.record.latest.notes.push(Note::Denied { command, flags });
    }
}

/// Decides whether the agent ended well. Its exit status alone does not tell.
fn conclude(
    supervisor: &mut Supervisor<'_>,
    finished: Finished,
    report: &AgentReport,
) -> Result<(), Stop> {
    let was_gated = supervisor.control.gate.turn_ended().is_some()
        || (report.hook_stopped && Fleet::here()?.may_be_paused());
    match finished.ending {
        Ending::Stopped(stop) => return Err(stop),
        Ending::Aborted => {}
        _ if was_gated => return Err(Stop::new(Cause::Suspension, Note::Gated)),
        Ending::Exited(code) => supervisor.end.exit = Some(code),
        Ending::Killed(_) => {}
    }
    let error = report.error.as_ref().map(Note::text);
    if report.limited {
        let reason = error.unwrap_or_else(|| Note::text("the agent reached its usage limit"));
        return Err(hold_agent(supervisor, report, reason));
    }
    if let Some(reason) = error {
        return Err(Stop::new(Cause::Error, reason));
    }
    match finished.failure(agent::name(&supervisor.record.config)) {
        Some(reason) => Err(Stop::new(Cause::Exit, reason)),
        None => Ok(()),
    }
}

/// The hold is saved before the end, because the end gives the work back for the next tick to find.
fn hold_agent(supervisor: &mut Supervisor<'_>, report: &AgentReport, reason: Note) -> Stop {
    let record = &mut supervisor.record;
    let (agent, limit) =
        (record.config.agent, UsageLimit::new(&record.id, report.reset, record.now()));
    if let Err(error) = limit.save(agent) {
        // Without a hold the work would be tried every minute. As a failure, it backs off.
        return Error::input(format!("the agent reached its usage limit, and {error}")).into();
    }
    record.latest.notes.push(Note::AgentHeld { agent, until: limit.until });
    Stop::new(Cause::Limit, reason)
}
