//! The small detached process that owns one attempt's lock, log, deadline and end.
//!
//! Its starter hands it the lock as standard input, so the lock is never let go in between.

use super::log::Log;
use super::process::{Ending, Watch};
use super::worktree;
use crate::agent::{self, AgentReport, Job};
use crate::base::child::{self, Status};
use crate::base::clock::Time;
use crate::base::exit::{Error, Exit, Result};
use crate::base::span::roughly;
use crate::base::{output, process, text};
use crate::git::command::Git;
use crate::plan::planner::Planner;
use crate::sources::environment::Environment;
use crate::store::gate_records::GateRecords;
use crate::store::limits::UsageLimit;
use crate::store::pause::Fleet;
use crate::store::record::{Cause, End, Record};
use crate::store::runs::RunDir;
use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;

/// How long to keep trying to write an end, with the slot still taken.
const PERSISTENCE: Duration = Duration::from_secs(600);

/// Runs the latest attempt in a run's folder to its end.
pub fn supervise(folder: &Path) -> Result<Exit> {
    let dir = RunDir(folder.into());
    let delivered_resumes = |record: &Record| {
        record.latest.end.is_none()
            && record.latest.process.is_none()
            && holds(&dir.lock_path(record.number()))
    };
    let record = dir.load()?.filter(delivered_resumes);
    let mut record = record.ok_or_else(|| {
        Error::usage("--supervise is for jsc-start itself, which hands over the run's lock")
    })?;
    let _ = rustix::process::setsid();
    let _ = output::write(b"\n");
    process::adopt_orphans();
    // An earlier supervisor that died has left the gate's record, which would suspend this attempt.
    let holds = GateRecords::of_run(&Fleet::here()?, &record.id);
    holds.clear();
    let env = Environment::inherited();
    let end =
        env.as_ref().map_err(Error::clone).and_then(|env| run_attempt(&dir, &mut record, env));
    let now = Time::now().unwrap_or(record.latest.started_at);
    record.latest.end =
        Some(end.unwrap_or_else(|error| End::new(now, Cause::Error, Some(error.message))));
    child::until(PERSISTENCE, || dir.finish(&record).is_ok() || !dir.0.exists());
    holds.clear();
    // The end is safe; whatever happens from here on cannot change the result.
    let planner = Planner::of_run(&record)?;
    worktree::release(&planner, &dir, &mut record);
    // If the remote cannot be reached now, a later tick frees the slot.
    let _ =
        planner.snapshot().and_then(|snapshot| crate::share::sync_claims(&planner, &snapshot, &[]));
    crate::run::prune::prune(dir.state(), now);
    Ok(Exit::DONE)
}

fn holds(lock: &Path) -> bool {
    let (stdin, lock) = (rustix::fs::fstat(std::io::stdin().as_fd()), rustix::fs::stat(lock));
    matches!((stdin, lock), (Ok(a), Ok(b)) if (a.st_dev, a.st_ino) == (b.st_dev, b.st_ino))
}

fn run_attempt(dir: &RunDir, record: &mut Record, env: &Environment) -> Result<End> {
    if let Some(cause) = dir.asked_to_end(record.number()) {
        return Ok(End::new(Time::now()?, cause, Some(cause.asked().into())));
    }
    let (text, fallback) = (dir.read_prompt(record.number())?, dir.fallback(record.number()));
    let asked = record.clone();
    let head = || Git { dir: asked.folder(), env }.resolve("HEAD");
    let in_git = asked.folder().join(".git").exists();
    let before = in_git.then(head);
    let mut log = Log::open(&dir.log(), env);
    let verb = if asked.latest.resumes { "resumed" } else { "started" };
    log.line(&format!(
        "[{} {verb} at {} in {}]",
        asked.acting_for(),
        asked.latest.started_at.local(),
        asked.folder().display()
    ));
    let resume = asked.conversation.as_deref().filter(|_| asked.latest.resumes);
    let mut job = Job { record: &asked, text: &text, resume, env };
    let mut outcome = Watch::run(dir, record, &job, &mut log)?;
    let afresh = outcome.1.conversation_gone && job.resume.take().is_some();
    if afresh {
        log.line("[the conversation is gone: beginning a new one]");
        job.text = fallback.as_ref().unwrap_or(&text);
        outcome = Watch::run(dir, record, &job, &mut log)?;
    }
    let (ending, report) = outcome;
    let mut end = conclude(&ending, &report, &asked, Time::now()?);
    if let Some(total) = report.total_usd {
        // The agent counts from the start of the conversation.
        let counted = if job.resume.is_some() && total >= record.conversation_usd {
            record.conversation_usd
        } else {
            0.0
        };
        (end.cost_usd, record.conversation_usd) = (Some(total - counted), total);
    }
    if end.cause == Cause::Limit {
        // Before the end is written, which gives the work back for the next tick to find.
        let limit = UsageLimit::new(&asked.id, report.reset, end.at);
        match limit.save(asked.config.agent) {
            Ok(()) => end.add_to_message(&format!(
                "{} is held until {}",
                asked.config.agent,
                limit.until.local()
            )),
            // Without a hold it would be tried every minute; as a failure it backs off.
            Err(error) => {
                (end.cause, end.message) =
                    (Cause::Error, Some(format!("it met its usage limit, and {error}")))
            }
        }
    }
    if afresh {
        end.add_to_message("its conversation was gone, so it began a new one");
    }
    if let Some(loss) = log.loss() {
        end.add_to_message(&loss);
    }
    end.committed = in_git && Some(head()) != before;
    end.message = end.message.map(|message| text::clip(&env.redact(&message), 1500).into());
    end.denied = report.denied.iter().map(|call| env.redact(call)).collect();
    log.line(&format!(
        "[{}{}]",
        end.state(),
        end.message.as_ref().map(|message| format!(": {message}")).unwrap_or_default()
    ));
    Ok(end)
}

/// What an attempt came to. Pure.
fn conclude(ending: &Ending, report: &AgentReport, record: &Record, now: Time) -> End {
    let (cause, message) = match ending {
        Ending::Deadline => {
            let allowed = roughly(record.config.max_runtime_seconds);
            (
                Cause::Deadline,
                Some(format!("ended at its deadline of {allowed}: --max-runtime changes that")),
            )
        }
        Ending::Asked(cause, why) => (*cause, Some(why.clone())),
        Ending::Gated => (
            Cause::Suspension,
            Some("the gate ended its turn during a pause; it goes on afterwards".into()),
        ),
        _ if report.limited => (Cause::Limit, report.error.clone()),
        _ if report.error.is_some() => (Cause::Error, report.error.clone()),
        Ending::Aborted => (Cause::Error, None),
        Ending::Exited(Status::Exited(0), _) => (Cause::Exit, None),
        Ending::Exited(status, last_stderr) => {
            let words = Some(last_stderr)
                .filter(|words| !words.is_empty())
                .map(|words| format!(": {words}"));
            (
                Cause::Exit,
                Some(format!(
                    "{} {status}{}",
                    agent::name(&record.config),
                    words.unwrap_or_default()
                )),
            )
        }
    };
    let mut end = End::new(now, cause, message);
    if let Ending::Exited(Status::Exited(code), _) = ending {
        end.exit = Some(*code);
    }
    if !report.remedies.is_empty() {
        end.add_to_message(&format!(
            "tools were denied: `jsc-set {} {}` would allow them",
            record.acting_for(),
            report.remedies.join(" ")
        ));
    }
    end
}
