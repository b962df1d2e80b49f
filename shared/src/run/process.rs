//! One agent process, from its spawn until nothing that it started is left.

use super::log::{Lines, Log};
use crate::agent::{self, Adapter, AgentReport, Job};
use crate::base::child::{self, Pipes, Status};
use crate::base::exit::{Error, Result, cause};
use crate::base::process::{self, Identity};
use crate::base::text::clip;
use crate::store::gate_records::GateRecords;
use crate::store::pause::Fleet;
use crate::store::record::{Cause, Record};
use crate::store::runs::RunDir;
use rustix::process::{Pid, WaitOptions};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// Between TERM and KILL.
const GRACE: Duration = Duration::from_secs(5);

#[derive(Debug)]
pub(crate) enum Ending {
    /// With its last line on stderr.
    Exited(Status, String),
    Deadline,
    Aborted,
    /// The gate ended its turn.
    Gated,
    Asked(Cause, String),
}

pub(crate) struct Watch<'a, 'log> {
    dir: &'a RunDir,
    job: &'a Job<'a>,
    log: &'a mut Log<'log>,
    adapter: Box<dyn Adapter>,
    report: AgentReport,
    last_stderr: String,
}

/// Ends everything that a run started: what descends from `ancestor`, or carries its `JSC_RUN`.
pub(crate) fn end_processes(run: &str, ancestor: Option<&Identity>) {
    let mark = format!("JSC_RUN={run}");
    process::end_all(GRACE, || process::family(ancestor, &mark));
}

impl Watch<'_, '_> {
    pub(crate) fn run(
        dir: &RunDir,
        record: &mut Record,
        job: &Job<'_>,
        log: &mut Log<'_>,
    ) -> Result<(Ending, AgentReport)> {
        let adapter = agent::adapter(&job.record.config);
        let mut watch = Watch {
            dir,
            job,
            log,
            adapter,
            report: AgentReport::default(),
            last_stderr: String::new(),
        };
        let told_to_end = Arc::new(AtomicBool::new(false));
        for signal in [SIGTERM, SIGINT, SIGHUP] {
            let _ = signal_hook::flag::register(signal, Arc::clone(&told_to_end));
        }
        let mut child = watch.spawn(record)?;
        let (mut pipes, mut lines) = (Pipes::of(&mut child), <[Lines; 2]>::default());
        let mut read = |watch: &mut Watch<'_, '_>, patience| {
            pipes.read(patience, |stream, bytes| {
                lines[stream].feed(bytes, |line| watch.on_line(stream, line))
            })
        };
        // This clock stands still while the machine sleeps.
        let started = Instant::now();
        let (fleet, mut looked) = (Fleet::here()?, started);
        let holds = GateRecords::of_run(&fleet, &record.id);
        let mut allowed = Duration::from_secs(record.config.max_runtime_seconds.unsigned_abs());
        let mut ending = loop {
            read(&mut watch, child::poll_interval(started) * 2);
            watch.keep(record);
            let waited = std::mem::replace(&mut looked, Instant::now()).elapsed();
            if holds.is_holding() {
                allowed = allowed.saturating_add(waited);
            }
            if let Some(status) = reap(Pid::from_child(&child)) {
                break Ending::Exited(status, String::new());
            } else if watch.report.must_abort {
                break Ending::Aborted;
            } else if let Some(cause) = dir.asked_to_end(record.number()) {
                break Ending::Asked(cause, cause.asked().into());
            } else if told_to_end.load(Ordering::Relaxed) {
                break Ending::Asked(Cause::Stop, "its supervisor was told to end".into());
            } else if started.elapsed() >= allowed {
                break Ending::Deadline;
            }
        };
        end_processes(&record.id, Identity::of(std::process::id()).as_ref());
        reap(Pid::from_child(&child));
        let drained = Instant::now();
        while read(&mut watch, Duration::ZERO) && drained.elapsed() < GRACE {}
        for (stream, lines) in lines.iter_mut().enumerate() {
            lines.flush(|line| watch.on_line(stream, line));
        }
        watch.adapter.conclude(job, &watch.last_stderr, &mut watch.report);
        watch.keep(record);
        if let Ending::Exited(_, last_stderr) = &mut ending {
            *last_stderr = watch.last_stderr;
            if holds.turn_ended().is_some() || (watch.report.hook_stopped && fleet.may_be_paused())
            {
                ending = Ending::Gated;
            }
        }
        Ok((ending, watch.report))
    }

    /// The agent waits behind a shell for a first line of input, which it gets only once its
    /// identity is on disk: no agent ever runs that a later tick could not find.
    fn spawn(&mut self, record: &mut Record) -> Result<Child> {
        let (job, config) = (self.job, &self.job.record.config);
        let program = agent::program(config, job.env).map_err(Error::input)?;
        let invocation = self.adapter.invocation(job);
        let mut command = job.env.apply(child::shell(r#"read -r _ && exec "$@""#));
        command
            .arg("sh")
            .arg(&program)
            .args(invocation.args)
            .current_dir(record.folder())
            .env("PWD", record.folder());
        command.envs([
            ("JSC_RUN", &record.id),
            ("JSC_COMMAND", record.acting_for()),
            ("JSC_PROJECT", &record.root),
        ]);
        command
            .env("JSC_AGENT", config.agent.to_string())
            .env("JSC_MODEL", config.model.as_deref().unwrap_or_default());
        command
            .env("JSC_PUBLISH", config.publish.to_string())
            .envs(record.latest.resumes.then_some(("JSC_RESUME", "1")));
        command
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let folder = record.folder().display();
        let mut child = command.spawn().map_err(|error| {
            Error::input(format!(
                "cannot start {} in {folder}: {}",
                program.display(),
                cause(&error)
            ))
        })?;
        let mut spawned = record.clone();
        spawned.latest.process = Identity::of(child.id());
        spawned.latest.accepted = config.runner.is_some();
        self.dir.save(&spawned)?;
        *record = spawned;
        child::feed(&mut child, format!("\n{}", invocation.stdin).into_bytes());
        Ok(child)
    }

    fn on_line(&mut self, stream: usize, line: &str) {
        if stream == 1 {
            if !line.trim().is_empty() {
                self.last_stderr = clip(&self.job.env.redact(line.trim()), 300).into();
            }
            self.log.line(line);
        } else if let Some(shown) = self.adapter.observe(self.job, line, &mut self.report) {
            self.log.line(&shown);
        }
    }

    /// Puts new facts on disk at once. Should that fail, the end carries them.
    fn keep(&self, record: &mut Record) {
        let accepted = self.report.accepted && !record.latest.accepted;
        let conversation = self
            .report
            .conversation
            .as_ref()
            .filter(|id| is_conversation(id) && record.conversation.as_ref() != Some(id));
        if accepted || conversation.is_some() {
            record.latest.accepted |= accepted;
            record.conversation = conversation.cloned().or(record.conversation.take());
            let _ = self.dir.save(record);
        }
    }
}

/// It will be an argument one day.
fn is_conversation(id: &str) -> bool {
    id.len() <= 128 && id.starts_with(char::is_alphanumeric)
}

/// Collects every child that has ended, adopted ones too, and says if the agent is among them.
fn reap(agent: Pid) -> Option<Status> {
    let ended = std::iter::from_fn(|| rustix::process::wait(WaitOptions::NOHANG).ok().flatten());
    let (_, status) = ended.filter(|(pid, _)| *pid == agent).last()?;
    Some(
        status
            .exit_status()
            .map_or(Status::Signalled(status.terminating_signal().unwrap_or(0)), Status::Exited),
    )
}
