//! The part of a rehearsal that tests one job's check, and each agent that its runs may call.

use super::runner;
use crate::agent;
use crate::checkout::start;
use crate::plan::{Check, Items, JobSettings, Planner, Snapshot, decide::preview};
use crate::program::Site;
use crate::store::{Context, Queue, RunConfig};
use jsc_base::{Environment, Result, child};
use jsc_filters::wire::{Decision, Hold, Job, Outcome};
use std::path::Path;

/// The result of one test: what is in order, or what is wrong.
pub(super) type Finding = Result<String, String>;

pub(super) fn examine(
    planner: &Planner<'_>,
    job: &Job,
    snapshot: &Snapshot,
) -> Result<Vec<Finding>> {
    let context = planner.context;
    let settings = JobSettings::of(job, &snapshot.settings);
    let decision = preview(job, snapshot);
    // A changed skill's check must not run, in a rehearsal either.
    if is_untrusted(&decision) {
        return Ok(vec![Err(decision.message)]);
    }
    let check = match planner.check(job, snapshot)? {
        Check::Failed(why) => Some(Err(why)),
        check => check.summary().map(|(_, said)| Ok(said)),
    };
    let mut findings = Vec::from_iter(check);
    findings.extend(examine_agent(context, job, snapshot, &settings)?);
    if let Some(config) = settings.config.of_reviewer() {
        let label = |said| format!("for its --reviewer, {said}");
        let finding = agent_is_ready(&config, context.env()?, &context.project.root);
        findings.push(finding.map(label).map_err(label));
    }
    let mut other_agents = tasks_with_other_agents(context, job, snapshot)?;
    if let Some(config) = settings.fallback.clone() {
        other_agents.push(("with its --fallback".into(), JobSettings { config, ..settings }));
    }
    for (whose, settings) in other_agents {
        for finding in examine_agent(context, job, snapshot, &settings)? {
            let label = |said| format!("{whose}, {said}");
            findings.push(finding.map(label).map_err(label));
        }
    }
    Ok(findings)
}

/// For each agent other than the queue's, the first task that waits to be done by it.
fn tasks_with_other_agents(
    context: &Context,
    job: &Job,
    snapshot: &Snapshot,
) -> Result<Vec<(String, JobSettings)>> {
    if !job.is_queue() {
        return Ok(Vec::new());
    }
    // The check reports a queue that cannot be read.
    let queue = Queue::load(&context.project.state).unwrap_or_default();
    let runs = Items::new(context, snapshot, job);
    let mut seen = vec![JobSettings::of(job, &snapshot.settings).config.agent];
    let mut found = Vec::new();
    for task in queue.listed() {
        if let Some(agent) = task.settings.agent
            && !seen.contains(&agent)
            && runs.run_of(&task.id)?.is_none()
        {
            seen.push(agent);
            let settings = JobSettings::of_task(job, &snapshot.settings, &task.settings);
            found.push((format!("for task {}", task.id), settings));
        }
    }
    Ok(found)
}

/// Tests the version, the login, the sandbox and the skill of the agent in these settings.
fn examine_agent(
    context: &Context,
    job: &Job,
    snapshot: &Snapshot,
    settings: &JobSettings,
) -> Result<Vec<Finding>> {
    let env = context.env()?;
    let agent = agent_is_ready(&settings.config, env, &context.project.root);
    let program = agent::program(&settings.config, env).ok();
    let version = program.zip(agent::adapter(&settings.config).oldest_version());
    let version = version.map(|(program, oldest)| agent::version::check(&program, oldest, env));
    let skill = start::skill_is_there(context, job, settings, true)?;
    let sandbox = crate::start::proof::rehearse(context, job, &snapshot.settings, &settings.config);
    Ok(version.into_iter().chain([agent, sandbox]).chain(skill).collect())
}

fn agent_is_ready(config: &RunConfig, env: &Environment, root: &Path) -> Finding {
    let program = agent::program(config, env)?;
    if let Some(line) = &config.runner {
        return match runner::missing_program(line, env, root) {
            Some(program) => Err(format!(
                "the --runner command calls {program}, which is not installed, or not on the PATH that cron gives it"
            )),
            None => Ok("the --runner command was not tried, as a rehearsal starts no agent".into()),
        };
    }
    let agent::Login { question, command: login, key } =
        agent::adapter(config).login().ok_or("it has no login")?;
    let answer = Site::here(env).ask(&program, &question);
    let program = program.display();
    match answer.status {
        child::Status::Exited(0) => Ok(format!("{program} is logged in")),
        // Codex reports that it is logged out even when this key would work.
        child::Status::Exited(1) if env.get(key).is_some() => {
            Ok(format!("{program} is there, and {key} is set"))
        }
        child::Status::Exited(1) => {
            Err(format!("{program} is not logged in: run `{login}`, or put {key} in $JSC_HOME/env"))
        }
        _ => Err(format!("{program} {}", answer.account())),
    }
}

pub(super) fn is_untrusted(decision: &Decision) -> bool {
    decision.outcome == Outcome::WrongAgent
        || matches!(decision.code, Some(Hold::DamagedState | Hold::Changed))
}
