//! The agent step: one call of the agent or the runner, and what its output says of the run.

use crate::agent::{self, AgentReport, Job, answer, briefing};
use crate::base::atomic;
use crate::base::exit::Error;
use crate::base::places::show;
use crate::git::command::Git;
use crate::plan::prompt;
use crate::results::earlier;
use crate::run::control::Stop;
use crate::run::process::{self, Ending, Finished, Process, Stream};
use crate::run::supervisor::Supervisor;
use crate::run::worktree::baseline::Baseline;
use crate::store::limits::{UNKNOWN_RESET, UsageLimit};
use crate::store::note::Note;
use crate::store::paths;
use crate::store::pause::Fleet;
use crate::store::prompt::Prompt;
use crate::store::record::{Cause, Record};
use crate::store::runs::RunDir;
use crate::store::step::{Step, StepKind};
use crate::store::usage::Usage;
use std::ops::ControlFlow;

pub(super) fn run(supervisor: &mut Supervisor<'_>) -> Result<(), Stop> {
    if !supervisor.record.latest.reached_agent() {
        note_starting_point(supervisor)?;
    }
    let record = supervisor.record.clone();
    if record.usd_left() == Some(0.0) {
        return Err(Stop::new(Cause::Error, Note::BudgetSpent));
    }
    let (prompt, continues) = choose_prompt(supervisor.dir, &record)?;
    let resume = record.conversation.as_deref().filter(|_| continues);
    let briefing = briefing::of(&record, &earlier::describe(supervisor.context, &record));
    let job =
        Job { record: &record, prompt: &prompt, resume, briefing: &briefing, env: supervisor.env };
    let (finished, report) = call(supervisor, &job, continues)?;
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
        supervisor.note(Note::PaidOverage);
    }
    if report.outage && !supervisor.record.latest.is_accepted() {
        supervisor.note(Note::Outage);
    }
    save_usage(supervisor, &report);
    add_denials(supervisor, &report);
    // If the model never answered, an earlier question still stands.
    if supervisor.record.latest.is_accepted() {
        add_answer(supervisor, &report);
    }
    conclude(supervisor, finished, &report)
}

/// Notes what the checkout holds before the agent's first call, so that its work can be told apart.
fn note_starting_point(supervisor: &mut Supervisor<'_>) -> Result<(), Stop> {
    let head = supervisor.head();
    let record = &mut supervisor.record;
    match &record.worktree {
        // A branch that had to be made again begins at a new base.
        Some(worktree) if worktree.made_at == head => record.result.base.clone_from(&head),
        Some(worktree) => {
            record.result.base =
                record.result.base.take().or(worktree.made_at.clone()).or(head.clone())
        }
        None if head.is_some() => {
            if !record.latest.revives || record.result.base.is_none() {
                record.result.base.clone_from(&head);
            }
            let earlier = record.result.changes.as_ref().map_or(&[][..], |changes| &changes.paths);
            supervisor.users_files =
                Some(Baseline::take(&Git::new(record.folder(), supervisor.env), earlier)?);
        }
        None => {}
    }
    supervisor.head_before = head;
    Ok(())
}

/// Returns what this call of the agent is told, and whether it continues the earlier calls.
fn choose_prompt(dir: &RunDir, record: &Record) -> Result<(Prompt, bool), Stop> {
    let prompts = dir.prompts(record.number())?;
    let before = record.latest.steps.iter().rev().nth(1).and_then(Step::agent);
    let is_gone = before.is_some_and(|call| call.conversation_gone);
    let last_verdict =
        record.work_steps().filter(|step| step.done && step.agent().is_none()).last();
    let (Some(_), Some(verify), Some(line)) =
        (last_verdict, &record.result.verify, &record.config.verify)
    else {
        let has_memory =
            !is_gone && (record.conversation.is_some() || record.config.runner.is_some());
        let prompt =
            if has_memory { prompts.prompt } else { prompts.fallback.unwrap_or(prompts.prompt) };
        return Ok((prompt, record.latest.resumes && !is_gone));
    };
    let fix = prompt::fix(verify, line);
    if is_gone || record.conversation.is_none() {
        return Ok((
            prompt::after_task(prompts.fallback.unwrap_or(prompts.prompt), &fix),
            !is_gone,
        ));
    }
    Ok((fix, true))
}

fn add_answer(supervisor: &mut Supervisor<'_>, report: &AgentReport) {
    let hidden = |text: &Option<String>| {
        text.as_ref()
            .map(|text| supervisor.env.redact(text.trim_end()))
            .filter(|text| !text.is_empty())
    };
    let (said, asked) = (hidden(&report.answer), hidden(&report.question));
    let is_fix_round = super::failed_rounds(&supervisor.record) > 0;
    let result = &mut supervisor.record.result;
    result.question =
        said.as_deref().and_then(answer::question_in).or(asked.as_deref().map(answer::shorten));
    // A fix round that says nothing leaves the earlier answer.
    if said.is_some() || !is_fix_round {
        result.answer = said.as_deref().map(answer::shorten);
    }
}

fn call(
    supervisor: &mut Supervisor<'_>,
    job: &Job<'_>,
    continues: bool,
) -> Result<(Finished, AgentReport), Stop> {
    let program = agent::program(&job.record.config, job.env).map_err(Error::input)?;
    let (mut adapter, mut report) = (agent::adapter(&job.record.config), AgentReport::default());
    adapter.prepare(job)?;
    // The run does not depend on this, and a pause reports its own errors.
    let _ = Fleet::here().and_then(|fleet| fleet.reserve_pause());
    let agent::Invocation { args, mut variables, stdin } = adapter.invocation(job);
    if job.record.config.runner.is_some() {
        let context = paths::context(&supervisor.dir.0);
        atomic::write_unsynced(&context, format!("{}\n", job.briefing.text()).as_bytes())?;
        variables.push(("JSC_CONTEXT", show(&context)));
    }
    variables.extend(continues.then(|| ("JSC_RESUME", "1".into())));
    let process = Process { program: &program, args, variables, stdin, folder: None };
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
    if let Some(StepKind::Agent(step)) = supervisor.step() {
        step.cost_usd = Some(cost);
    }
}

fn save_usage(supervisor: &mut Supervisor<'_>, report: &AgentReport) {
    if report.usage.is_empty() && !report.paid_overage {
        return;
    }
    let (agent, now) = (supervisor.record.config.agent, supervisor.record.now());
    let paid_until = report
        .paid_overage
        .then(|| report.paid_until.filter(|until| *until > now).unwrap_or(now.plus(UNKNOWN_RESET)));
    if let Err(error) = Usage::new(now, report.usage.clone(), paid_until).save(agent) {
        supervisor.log.line(&format!("[the usage figures are lost: {error}]"));
    }
}

fn add_denials(supervisor: &mut Supervisor<'_>, report: &AgentReport) {
    let env = supervisor.env;
    for call in report.denied.iter().map(|call| env.redact(call)) {
        if !supervisor.end.denied.contains(&call) {
            supervisor.end.denied.push(call);
        }
    }
    // A flag that holds a secret cannot be shown, and would not work with the secret hidden.
    let flags: Vec<_> =
        report.remedies.iter().filter(|flag| env.redact(flag) == **flag).cloned().collect();
    if !flags.is_empty() {
        let command = supervisor.record.acting_for().clone();
        supervisor.note(Note::Denied { command, flags });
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
        if supervisor.record.usd_left() == Some(0.0) {
            supervisor.note(Note::BudgetSpent);
        }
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
