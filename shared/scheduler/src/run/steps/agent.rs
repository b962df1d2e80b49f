//! The agent step: one call of the agent or the runner, and what its output says of the run.

use super::Run;
use crate::agent::{self, AgentReport, Assignment, answer, briefing};
use crate::plan::prompt;
use crate::program::{Role, Site, Stream, Wait};
use crate::results::earlier;
use crate::run::{control::Stop, monitor::Fact, relay::Relay};
use crate::store::{
    AgentStep, AttemptKind, Cause, Confinement, Fleet, Note, Prompt, Publish, Record, RunDir,
    SandboxMode, Step, StepKind, Usage, UsageLimit, paths,
};
use crate::store::{follow_up::RECONNECTS, limits::UNKNOWN_RESET, opinion::Ruling};
use jsc_base::{Error, Finished, atomic, child::Status, show};
use jsc_sandbox::Sandbox;
use std::ops::ControlFlow;

pub(super) fn run(run: &Run<'_>) -> Result<StepKind, Stop> {
    let (record, monitor) = (run.record, run.monitor);
    if !record.latest.reached_agent() {
        note_users_files(run)?;
    }
    if record.usd_left() == Some(0.0) {
        return Err(Stop::new(Cause::Error, Note::BudgetSpent));
    }
    let (mut prompt, continues) = choose_prompt(monitor.dir, record)?;
    let resume = record.conversation.as_deref().filter(|_| continues);
    let results = run.earlier.take().unwrap_or_else(|| earlier::describe(run.context, record));
    let mut briefing = briefing::of(record, &results);
    let site = run.site()?;
    let confinement = Confinement::load(&run.context.project.state, &record.job);
    briefing.instructions.extend(briefing::network_rule(&confinement, &record.config));
    let mode = confinement.mode;
    let sandbox = site.sandbox.as_ref().filter(|_| agent::is_confined(&record.config, mode));
    sandbox
        .filter(|it| record.config.runner.is_none() && !agent::project::is_copied(it))
        .map(|it| copy_project(run, it))
        .transpose()?;
    if matches!(record.step_before_agent(), Some(StepKind::Verify { .. })) {
        prompt.data.extend(offer_output(run, sandbox));
    }
    let assignment = Assignment {
        record,
        prompt: &prompt,
        resume,
        briefing: &briefing,
        env: run.env,
        sandbox,
        is_whole: mode == SandboxMode::All,
        is_review: false,
    };
    if let Some(checkout) = run.checkout().filter(|checkout| !checkout.is_the_users()) {
        checkout.begin_round()?;
    }
    let (finished, report) = call(run, &site, &assignment, continues)?;
    if let Some(refused) = site.log_refused(run.host, "", "") {
        monitor.note(Note::Refused(refused));
    }
    // What the agent has fetched or pushed is known only in its checkout so far.
    if let Some(checkout) = run
        .checkout()
        .filter(|it| it.has_fetched() || record.config.agent_publish() >= Publish::Branch)
    {
        checkout.repo.fetch();
    }
    let conversation_gone = report.conversation_gone && resume.is_some();
    if conversation_gone {
        run.log("[the conversation is gone, so a new one begins]");
        monitor.note(Note::ConversationGone);
    } else {
        enter(run, &report, resume.is_some());
        conclude(run, &finished, &report)?;
    }
    let step = monitor.record.borrow().latest.steps.last().and_then(Step::agent).cloned();
    Ok(StepKind::Agent(AgentStep { conversation_gone, ..step.unwrap_or_default() }))
}

/// Puts the failed verify's output where the agent can read it, and returns a line that says so.
fn offer_output(run: &Run<'_>, sandbox: Option<&Sandbox>) -> Option<String> {
    let mut file = paths::verify_output(&run.monitor.dir.0);
    run.record
        .result
        .verify
        .as_ref()?
        .failure
        .as_ref()
        .filter(|it| it.is_of_a_command() && file.exists())?;
    if let Some(sandbox) = sandbox {
        let copy = paths::verify_output(&sandbox.public());
        std::fs::copy(&file, &copy).ok()?;
        file = copy;
    }
    Some(format!("\nAll of the output is in {}", file.display()))
}

/// Copies what the agent's CLI takes from the project. The run's own checkout will do as the source
/// only while it is the base, and no agent has had it.
fn copy_project(run: &Run<'_>, sandbox: &Sandbox) -> jsc_base::Result<()> {
    let record = run.record;
    let is_base = record.earlier.is_empty()
        && !record.latest.reached_agent()
        && record.item_branch().is_none()
        && record.result.parents.is_empty()
        // After a handoff, the checkout has the name of the run before.
        && record.folder().ends_with(&record.id);
    let left_out = match run.repo.filter(|_| record.checkout.is_some() && !is_base) {
        Some(repo) => {
            let (_, base) = crate::checkout::start::of_job(&repo, record.config.base.as_deref())?;
            agent::project::copy(&run.scratch(&repo, &base)?.folder, sandbox)?
        }
        None => agent::project::copy(record.folder(), sandbox)?,
    };
    if !left_out.is_empty() {
        let links = jsc_base::text::first_few(left_out, 10).join(", ");
        run.log(&format!(
            "[not loaded, since they lead out of the sandbox (see --expose): {links}]"
        ));
    }
    Ok(())
}

/// Notes what the project's own folder holds before the agent's first call, so that its work can be
/// told apart.
fn note_users_files(run: &Run<'_>) -> Result<(), Stop> {
    let result = &run.record.result;
    if let Some(checkout) = run.checkout().filter(|it| it.is_the_users())
        && let Some(head) = checkout.git().resolve("HEAD")
    {
        if run.record.latest.kind.is_request() || result.start.is_none() {
            run.monitor.report(Fact::Start(head));
        }
        checkout.take_baseline(&result.changes.iter().flat_map(|it| it.paths.clone()).collect())?;
    }
    Ok(())
}

/// Returns what this call of the agent is told, and whether it continues the earlier calls.
fn choose_prompt(dir: &RunDir, record: &Record) -> Result<(Prompt, bool), Stop> {
    let prompts = dir.prompts(record.number())?;
    let before = record.latest.steps.iter().rev().nth(1).and_then(Step::agent);
    let is_gone = before.is_some_and(|call| call.conversation_gone);
    let has_verdict =
        record.work_steps().any(|step| step.done && matches!(step.kind, StepKind::Verify { .. }));
    let result = &record.result;
    let unwanted = result.replay.as_ref().map_or(&[][..], |replay| &replay.unwanted);
    let later = if record.is_fitting() {
        prompt::with_unwanted(prompt::fit(), unwanted)
    } else if let Some(reason) = objection_to_meet(record) {
        prompt::revise(reason)
    } else if let Some(verify) = result.verify.as_ref().filter(|_| has_verdict) {
        prompt::fix(verify, record.config.verify.as_deref(), &result.left_out)
    } else {
        let has_memory =
            !is_gone && (record.conversation.is_some() || record.config.runner.is_some());
        let mut prompt =
            if has_memory { prompts.prompt } else { prompts.fallback.unwrap_or(prompts.prompt) };
        match record.request_kind() {
            AttemptKind::Update => prompt = prompt::with_unwanted(prompt, unwanted),
            AttemptKind::Start => prompt = prompt::with_markers(prompt, &result.parents_conflicts),
            _ => {}
        }
        return Ok((prompt, record.latest.kind != AttemptKind::Start && !is_gone));
    };
    if is_gone || record.conversation.is_none() {
        let task = prompts.fallback.unwrap_or(prompts.prompt);
        return Ok((prompt::after_task(task, &later), !is_gone));
    }
    Ok((later, true))
}

/// The reviewer's words, if this round is to meet them.
fn objection_to_meet(record: &Record) -> Option<&str> {
    match (record.step_before_agent()?, &record.result.opinion.as_ref()?.ruling) {
        (StepKind::Review { .. }, Ruling::Objection(reason)) => Some(reason),
        _ => None,
    }
}

/// What a runner, which has no conversation, needs to know of the run so far.
fn recall(dir: &RunDir, record: &Record) -> jsc_base::Result<String> {
    let mut text = format!("\nThe task:\n{}\n", dir.prompts(0)?.prompt.text());
    for (number, _) in
        record.earlier.iter().enumerate().filter(|(_, it)| it.kind == AttemptKind::Reply)
    {
        text += &format!("\nAn earlier reply:\n{}\n", dir.prompts(number)?.prompt.text());
    }
    text.extend(
        record.result.answer.as_ref().map(|answer| format!("\nYour last answer:\n{answer}\n")),
    );
    Ok(text)
}

pub(super) fn call(
    run: &Run<'_>,
    site: &Site<'_>,
    assignment: &Assignment<'_>,
    continues: bool,
) -> Result<(Finished, AgentReport), Stop> {
    let config = &assignment.record.config;
    let program = agent::program(config, assignment.env).map_err(Error::input)?;
    let (mut adapter, mut report) = (agent::adapter(config), AgentReport::default());

    // The run does not depend on this, and a pause reports its own errors.
    let _ = Fleet::here().and_then(|fleet| fleet.reserve_pause());
    let agent::Invocation { args, mut variables, stdin, launcher, scratch_files } =
        adapter.invocation(assignment)?;
    if let Some(sandbox) = assignment.sandbox.filter(|_| !assignment.is_review) {
        run.monitor.relay.replace(Some(Relay::start(
            sandbox,
            run.env,
            run.repo.as_ref(),
            assignment.record,
        )?));
        variables.push(("PATH", agent::path_with_stand_ins(sandbox, run.env)));
    }
    if config.runner.is_some() {
        let context =
            paths::context(&assignment.sandbox.map_or(run.monitor.dir.0.clone(), Sandbox::public));
        atomic::write_unsynced(
            &context,
            format!(
                "{}\n{}",
                assignment.briefing.text(),
                if continues { recall(run.monitor.dir, assignment.record)? } else { String::new() }
            )
            .as_bytes(),
        )?;
        variables.push(("JSC_CONTEXT", show(&context)));
    }
    variables.extend(continues.then(|| ("JSC_RESUME", "1".into())));
    // The conversation's id, and that the model has answered, are saved as soon as either is known.
    let mut known = (assignment.record.conversation.clone(), false);
    let mut read = |stream, line: &str| {
        let shown = if stream == Stream::Stderr {
            Some(line.into())
        } else {
            adapter.observe(assignment, line, &mut report)
        };
        if let Some(line) = &shown {
            run.log(line);
        }
        if let Some(id) = report.conversation.as_ref().filter(|id| {
            !assignment.is_review && is_safe_argument(id) && known.0.as_ref() != Some(id)
        }) {
            run.monitor.report(Fact::Conversation(known.0.insert(id.clone()).clone()));
        }
        if report.accepted && !std::mem::replace(&mut known.1, true) {
            run.monitor.report(Fact::Accepted);
        }
        if report.must_abort { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let role = if config.publishes_for_itself() { Role::Publisher } else { Role::Agent };
    run.imported.take();
    let line = site.program(role, [program.into_os_string()].into_iter().chain(args));
    let finished =
        line.behind(launcher).with(variables).reading(stdin).run(Wait::Read(run.host, &mut read));
    run.monitor.relay.take();
    scratch_files.iter().try_for_each(|path| atomic::remove(path))?;
    if let Status::NotStarted(why) = finished.status {
        return Err(Error::input(format!("cannot start {}: {why}", agent::name(config))).into());
    }
    adapter.conclude(assignment, &finished.last_stderr_line().unwrap_or_default(), &mut report);
    Ok((finished, report))
}

/// A conversation's id is passed to the agent on a resume, so it must not look like a flag.
fn is_safe_argument(id: &str) -> bool {
    id.len() <= 128 && id.starts_with(char::is_alphanumeric)
}

/// Reports the call's cost, its denials and its answer.
fn enter(run: &Run<'_>, report: &AgentReport, is_resumed: bool) {
    let (record, monitor, env) = (run.record, run.monitor, run.env);
    let is_accepted = monitor.record.borrow().latest.is_accepted();
    report
        .total_usd
        .into_iter()
        .for_each(|total_usd| monitor.report(Fact::Cost { total_usd, is_resumed }));
    if report.outage && !monitor.record.borrow().is_under_way() {
        monitor.note(Note::Outage);
    }
    save_usage(run, report);
    report.denied.iter().for_each(|call| monitor.report(Fact::Denied(env.redact(call))));
    // A flag that holds a secret cannot be shown, and would not work with the secret hidden.
    let flags: Vec<_> =
        report.remedies.iter().filter(|flag| env.redact(flag) == **flag).cloned().collect();
    if !flags.is_empty() {
        monitor.note(Note::Denied { job: record.acting_for().clone(), flags });
    }
    // If the model never answered, an earlier question still stands.
    if is_accepted {
        let hidden = |text: &Option<String>| {
            text.as_ref().map(|text| env.redact(text.trim_end())).filter(|text| !text.is_empty())
        };
        let (said, asked) = (hidden(&report.answer), hidden(&report.question));
        let question =
            said.as_deref().and_then(answer::question_in).or(asked.as_deref().map(answer::shorten));
        // A round that only mends or merges the work says nothing about the rest of the task.
        let is_on_task = record.step_before_agent().is_none();
        let unfinished = said.as_deref().and_then(answer::unfinished_in);
        if is_on_task || unfinished.is_some() {
            monitor.report(Fact::Unfinished(unfinished));
        }
        // A fix round that says nothing leaves the earlier answer.
        let earlier = record.result.answer.clone().filter(|_| record.fix_rounds_used() > 0);
        monitor.report(Fact::Answer {
            answer: said.as_deref().map(answer::shorten).or(earlier),
            question,
        });
    }
}

pub(super) fn save_usage(run: &Run<'_>, report: &AgentReport) {
    if report.paid_overage {
        run.monitor.note(Note::PaidOverage);
    }
    if report.usage.is_empty() && !report.paid_overage {
        return;
    }
    let (agent, now) = (run.record.config.agent, run.record.now());
    let paid_until = report
        .paid_overage
        .then(|| report.paid_until.filter(|until| *until > now).unwrap_or(now.plus(UNKNOWN_RESET)));
    if let Err(error) = Usage::new(now, report.usage.clone(), paid_until).save(agent) {
        run.log(&format!("[the usage figures are lost: {error}]"));
    }
}

/// Decides whether the agent ended well. Its exit status alone does not tell.
pub(super) fn conclude(
    run: &Run<'_>,
    finished: &Finished,
    report: &AgentReport,
) -> Result<(), Stop> {
    let control = run.monitor.control;
    let was_gated = control.gate.turn_ended().is_some()
        || (report.hook_stopped && Fleet::here()?.may_be_paused());
    let (program, last_line) =
        (agent::name(&run.record.config).into(), finished.last_stderr_line());
    let failure = match finished.status {
        Status::Interrupted => control.poll().map(|()| None)?,
        Status::Exhausted(_) => {
            let reason = Note::text(format_args!("{program} {}", finished.status));
            return Err(Stop::new(Cause::Error, reason));
        }
        _ if was_gated => return Err(Stop::new(Cause::Suspension, Note::Gated)),
        Status::Exited(code) => {
            run.monitor.report(Fact::Exit(code));
            (code != 0).then_some(Note::Exited { program, code, last_line })
        }
        Status::Signalled(signal) => Some(Note::Killed { program, signal, last_line }),
        _ => None,
    };
    let error = report.error.as_ref().map(Note::text);
    if report.limited {
        let reason = error.unwrap_or_else(|| Note::text("the agent reached its usage limit"));
        return Err(hold_agent(run, report, reason));
    }
    if let Some(reason) = error {
        let record = run.monitor.record.borrow().clone();
        if record.usd_left() == Some(0.0) {
            run.monitor.note(Note::BudgetSpent);
        } else if report.outage && record.is_under_way() {
            let count = record.outages() + 1;
            run.monitor.note(Note::OutageHalfway { count });
            if count <= RECONNECTS {
                return Err(Stop::new(Cause::Outage, reason));
            }
        }
        return Err(Stop::new(Cause::Error, reason));
    }
    failure.map_or(Ok(()), |reason| Err(Stop::new(Cause::Exit, reason)))
}

/// The hold is saved before the end, because the end gives the work back for the next tick to find.
fn hold_agent(run: &Run<'_>, report: &AgentReport, reason: Note) -> Stop {
    let (agent, limit) =
        (run.record.config.agent, UsageLimit::new(&run.record.id, report.reset, run.record.now()));
    if let Err(error) = limit.save(agent) {
        // Without a hold the work would be tried every minute. As a failure, it backs off.
        return Error::input(format!("the agent reached its usage limit, and {error}")).into();
    }
    run.monitor.note(Note::AgentHeld { agent, until: limit.until });
    Stop::new(Cause::Limit, reason)
}
