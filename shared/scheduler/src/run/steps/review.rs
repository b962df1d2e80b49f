//! The second opinion: a new conversation reads work that has passed. If it objects, the author
//! revises the work once, and a revision that fails is given up.

use super::{Run, agent, fit};
use crate::agent::{Assignment, project, reviewer};
use crate::plan::JobSettings;
use crate::results::work::Work;
use crate::run::{control::Stop, monitor::Fact};
use crate::store::opinion::{Opinion, Ruling};
use crate::store::{
    AttemptKind, Cause, Confinement, Note, OwnCheckout, Record, RunConfig, SandboxMode,
    SettingsFile, StepKind, Usage, UsageLimit, Verdict,
};
use jsc_base::{Error, Result, show, text};
use jsc_filters::wire::Agent;
use jsc_git::{CommitId, Git, Repo};

pub(super) fn run(run: &Run<'_>) -> Result<StepKind, Stop> {
    let record = run.record;
    let work = record.result.verify.as_ref().and_then(|verify| verify.work.clone());
    if let Some(ruling) = standing_ruling(run, work.as_ref()) {
        run.monitor.report(Fact::Opinion(Some(Opinion { work, ruling })));
        return Ok(StepKind::Review { sends_back: false, cost_usd: None });
    }
    let asked = ask(run);
    let is_in_time = match run.monitor.control.poll() {
        Ok(()) => true,
        Err(stop) if stop.cause == Cause::Deadline => false,
        Err(stop) => return Err(stop),
    };
    let ruling = match asked {
        Ok(ruling) => ruling,
        Err(stop) if stop.cause == Cause::Suspension => return Err(stop),
        Err(_) if !is_in_time => Ruling::Missing("the run's time was up".into()),
        Err(stop) => Ruling::Missing(account(run, &stop)),
    };
    run.log(&format!("[second opinion: {ruling}]"));
    let is_objection = matches!(ruling, Ruling::Objection(_));
    run.monitor.report(Fact::Opinion(Some(Opinion { work, ruling })));

    let record = run.monitor.record.borrow().clone();
    let mut sends_back = false;
    if is_objection
        && is_in_time
        && may_send_back(&record)
        && let Ok((_, Work { base, head, .. }, _)) = passed_work(run)
    {
        run.monitor.report(Fact::Revising { ground: base, head });
        sends_back = true;
    }
    let cost_usd = record.latest.steps.last().and_then(|step| step.kind.cost_usd());
    Ok(StepKind::Review { sends_back, cost_usd })
}

/// A verdict stands for the same files, and for work that an update has moved with no agent's help.
fn standing_ruling(run: &Run<'_>, work: Option<&CommitId>) -> Option<Ruling> {
    let record = run.record;
    let opinion = record.result.opinion.as_ref()?;
    if matches!(opinion.ruling, Ruling::Missing(_)) {
        return None;
    }
    let is_only_moved = record.request_kind() == AttemptKind::Update
        && record.work_steps().all(|step| step.agent().is_none());
    let stands = is_only_moved || run.repo?.git.have_same_files(opinion.work.as_ref()?, work?);
    stands.then(|| opinion.ruling.clone())
}

/// Work in the user's own folder is not sent back, since a revision there could not be taken back.
fn may_send_back(record: &Record) -> bool {
    record.checkout.is_some()
        && !record.was_sent_back()
        && record.fix_rounds_used() < record.config.fix_rounds
        && record.usd_left() != Some(0.0)
}

/// The work that has passed, and its commit with any uncommitted files.
fn passed_work<'a>(run: &Run<'a>) -> Result<(Repo<'a>, Work, &'a CommitId)> {
    let verify = run.record.result.verify.as_ref();
    let commits = verify.and_then(|verify| verify.commit.as_ref().zip(verify.work.as_ref()));
    let (Some(repo), Some((head, whole))) = (run.repo, commits) else {
        return Err(Error::input("the work is not in git"));
    };
    Ok((repo, Work::of_run(&repo, run.record, head)?, whole))
}

/// Calls the reviewer, unless a limit forbids it.
fn ask(run: &Run<'_>) -> Result<Ruling, Stop> {
    run.monitor.control.poll()?;
    let config =
        run.record.config.of_reviewer().ok_or_else(|| Error::input("no reviewer is set"))?;
    require_allowance(run, config.agent)?;
    let (repo, work, whole) = passed_work(run)?;
    run.log(&format!("[asking {} for a second opinion]", config.agent));
    run.monitor.save_progress();
    let patch = repo.git.diff_text([&work.base, whole], false)?;
    let prompt = reviewer::prompt(&task(run, &repo, &work.base)?, &patch, &work.base);

    let scratch = run.scratch(&repo, whole)?;
    let record = as_reviewer(run.record, config, show(&scratch.folder));
    let run = &Run { record: &record, ..*run };
    let site = scratch.site()?.with(run.variables());
    if let Some(sandbox) = &site.sandbox {
        project::copy_nothing(sandbox)?;
    }
    let assignment = Assignment {
        record: &record,
        prompt: &prompt,
        resume: None,
        briefing: &reviewer::briefing(),
        env: run.env,
        sandbox: site.sandbox.as_ref(),
        is_whole: Confinement::load(repo.state, &record.job).mode == SandboxMode::All,
        is_review: true,
    };
    let (finished, mut report) = agent::call(run, &site, &assignment, false)?;
    if let Some(usd) = report.total_usd {
        run.monitor.report(Fact::ReviewCost(usd));
    }
    agent::save_usage(run, &report);
    // The run does not wait for a reviewer's service to come back.
    report.outage = false;
    agent::conclude(run, &finished, &report)?;
    report.answer = report.answer.map(|answer| run.env.redact(&answer));
    Ok(reviewer::ruling(&report))
}

/// The reviewer keeps to the run's budget, and to its own agent's usage limit and reserve.
fn require_allowance(run: &Run<'_>, agent: Agent) -> Result<(), Stop> {
    let (project, now) = (&run.context.project, run.record.now());
    if run.record.usd_left() == Some(0.0) {
        return Err(Stop::new(Cause::Error, Note::BudgetSpent));
    }
    if let Some(UsageLimit { until, .. }) = UsageLimit::load(agent)?.map_err(Error::from)?
        && until > now
    {
        return Err(Stop::new(Cause::Limit, Note::AgentHeld { agent, until }));
    }
    let settings = SettingsFile::load(&project.state).map_err(Error::from)?;
    if let Some(reserve) = JobSettings::of(&project.job(run.record.acting_for()), &settings).reserve
        && let Some(usage) = Usage::load(agent)?.map_err(Error::from)?
        && let Some((until, why)) = usage.held_until(reserve)
        && until > now
    {
        let why = format!("{agent} is left to you until {}, since {why}", until.local());
        return Err(Stop::new(Cause::Limit, Note::text(why)));
    }
    Ok(())
}

/// The record as an adapter has to see it, to start the reviewer in a folder.
fn as_reviewer(record: &Record, config: RunConfig, path: String) -> Record {
    let branch = record.branch().unwrap_or_default().to_owned();
    Record {
        config,
        checkout: Some(OwnCheckout { path, branch, item: None }),
        skill: None,
        conversation: None,
        ..record.clone()
    }
}

/// All that the run has been asked, with its skill as that was before the work.
fn task(run: &Run<'_>, repo: &Repo<'_>, ground: &CommitId) -> Result<String> {
    let (record, dir) = (run.record, run.monitor.dir);
    let mut task = dir.prompts(0)?.prompt.text();
    if let Some(skill) = &record.skill {
        let file = record.config.agent.skill_file(skill);
        let bytes = repo.git.file_in(ground, &show(file.as_ref())).unwrap_or_default();
        task += &format!("\n\nThe skill {skill}:\n{}", text::lossy(&bytes));
    }
    for (number, attempt) in record.attempts().enumerate() {
        if matches!(attempt.kind, AttemptKind::Reply | AttemptKind::Resume) {
            task += &format!("\n\nA later message:\n{}", dir.prompts(number)?.prompt.text());
        }
    }
    Ok(task)
}

fn account(run: &Run<'_>, stop: &Stop) -> String {
    text::clip(&text::one_line(&run.env.redact(&stop.reason.to_string())), 300).into()
}

/// Gives a revision up if one of its steps has failed for good. Any other stop is passed on.
pub(in crate::run) fn give_up_revision(run: &Run<'_>, stop: Stop) -> Result<(), Stop> {
    let objected = run.monitor.record.borrow().result.objected.clone();
    let is_final = matches!(stop.cause, Cause::Error | Cause::Exit | Cause::Deadline);
    if !is_final || objected.is_none_or(|before| before.has_given_up) {
        return Err(stop);
    }
    run.monitor.note(Note::NotRevised { cause: account(run, &stop) });
    run.monitor.report(Fact::RevisionGivenUp);
    Ok(())
}

/// Goes back to the work that had passed.
pub(super) fn undo_revision(run: &Run<'_>) -> Result<StepKind, Stop> {
    if let Some(cause) = why_unverified(run.record) {
        run.monitor.note(Note::NotRevised { cause });
    }
    run.monitor.report(Fact::RevisionGivenUp);
    // This has to be finished even after the deadline.
    let repo = run.repo.map(|repo| Repo { git: Git { interrupt: None, ..repo.git }, ..repo });
    fit::go_back(&Run { repo, ..*run })?;
    Ok(StepKind::UndoRevision)
}

/// Why a revision's last verify was no pass. A step that failed has left a note of its own.
fn why_unverified(record: &Record) -> Option<String> {
    let result = &record.result;
    if result.objected.as_ref()?.has_given_up {
        return None;
    }
    if let Some(question) = &result.question {
        return Some(format!("the agent asked: {}", text::clip(question, 200)));
    }
    let is_empty =
        record.step_before_agent() == Some(&StepKind::Verify { verdict: Some(Verdict::NotDue) });
    Some(match result.verify.as_ref().and_then(|verify| verify.failure.as_ref()) {
        _ if is_empty => "the agent took all of the work back".into(),
        Some(failure) => failure.to_string(),
        None => "the agent changed nothing".into(),
    })
}
