//! Runs one step's process, from its spawn until nothing that it started is left.

use super::control::Stop;
use super::log::Lines;
use super::supervisor::Supervisor;
use super::worktree::hooks::git_settings;
use crate::agent::answer::Tail;
use crate::base::child::{self, Pipes};
use crate::base::exit::{Error, cause};
use crate::base::process::{self, Identity, LiveProcess};
use crate::base::text;
use crate::base::text::clip;
use crate::store::note::Note;
use crate::store::record::Record;
use crate::store::step::StepKind;
use rustix::process::{Pid, WaitOptions};
use std::ffi::OsString;
use std::ops::ControlFlow;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

/// The time between TERM and KILL.
const GRACE: Duration = Duration::from_secs(5);

/// A program to run with the run's environment.
pub(super) struct Process<'a> {
    pub program: &'a Path,
    pub args: Vec<OsString>,
    /// Variables beside those that every step gets.
    pub variables: Vec<(&'static str, String)>,
    pub stdin: String,
    /// Where it runs, if not in the run's checkout.
    pub folder: Option<&'a Path>,
}

impl Process<'_> {
    /// A shell script with its arguments, and nothing on stdin.
    pub(super) fn shell(script: &str, args: &[&str]) -> Process<'static> {
        let words = ["-c", "--", script, child::SHELL].into_iter().chain(args.iter().copied());
        Process {
            program: Path::new(child::SHELL),
            args: words.map(Into::into).collect(),
            variables: Vec::new(),
            stdin: String::new(),
            folder: None,
        }
    }
}

/// The processes that the setup line left running, such as a database. Later steps may need them,
/// so they are ended only with the attempt.
pub(super) struct Services {
    processes: Vec<LiveProcess>,
    /// Their output goes on being read, or they would block or die when they print.
    output: Output,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stream {
    Stdout,
    Stderr,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Ending {
    Exited(i32),
    Killed(i32),
    /// The step itself saw no point in letting the process go on.
    Aborted,
    Stopped(Stop),
}

pub(super) struct Finished {
    pub ending: Ending,
    /// The last line on stderr that was not blank.
    pub last_stderr: Option<String>,
}

impl Finished {
    /// Says how the process failed, if it ended by itself and not with status 0.
    pub(super) fn failure(&self, program: &str) -> Option<Note> {
        let (program, last_line) = (program.into(), self.last_stderr.clone());
        match self.ending {
            Ending::Exited(0) | Ending::Aborted | Ending::Stopped(_) => None,
            Ending::Exited(code) => Some(Note::Exited { program, code, last_line }),
            Ending::Killed(signal) => Some(Note::Killed { program, signal, last_line }),
        }
    }
}

/// Ends everything that a run started: what descends from `ancestor`, or carries its `JSC_RUN`.
pub(crate) fn end_processes(run: &str, ancestor: Option<&Identity>) {
    let mark = format!("JSC_RUN={run}");
    process::end_all(GRACE, || process::family(ancestor, &mark));
}

/// Runs the process of the current step. `on_line` receives each line of its output, and may ask
/// for the process to be ended.
pub(super) fn run<'a>(
    supervisor: &mut Supervisor<'a>,
    process: Process<'_>,
    mut on_line: impl FnMut(&mut Supervisor<'a>, Stream, &str) -> ControlFlow<()>,
) -> Result<Finished, Stop> {
    let mut child = spawn(supervisor, process)?;
    let (control, run) = (supervisor.control, supervisor.record.id.clone());
    let mut last_stderr = None;
    let mut output = Output::of(&mut child);
    let is_setup = supervisor.step() == Some(&mut StepKind::Setup);
    let mut services = supervisor.services.take();
    let mut take = |supervisor: &mut Supervisor<'a>, stream, line: &str| {
        if stream == Stream::Stderr && !line.trim().is_empty() {
            last_stderr = Some(clip(&supervisor.env.redact(line.trim()), 300).into_owned());
        }
        on_line(supervisor, stream, line)
    };
    let started = Instant::now();
    let ending = loop {
        let mut aborted = false;
        let patience = child::poll_interval(started) * 2;
        output.read(patience, |stream, line| aborted |= take(supervisor, stream, line).is_break());
        if let Some(services) = &mut services {
            services.output.read(Duration::ZERO, |_, line| supervisor.log.line(line));
        }
        if let Some(ending) = reap(Pid::from_child(&child)) {
            break ending;
        }
        if aborted {
            break Ending::Aborted;
        }
        if let Err(stop) = control.poll() {
            break Ending::Stopped(stop);
        }
    };
    let own = Identity::of(std::process::id());
    let left = || process::family(own.as_ref(), &format!("JSC_RUN={run}"));
    if is_setup && ending == Ending::Exited(0) {
        output.drain(|stream, line| _ = take(supervisor, stream, line));
        supervisor.services = Some(Services { processes: left(), output });
        return Ok(Finished { ending, last_stderr });
    }
    process::end_all(GRACE, || {
        let mut left = left();
        if let Some(services) = services.as_ref().filter(|_| !left.is_empty()) {
            let spared = process::families(&services.processes, &format!("JSC_SETUP={run}"));
            left.retain(|process| !spared.iter().any(|it| it.is(process)));
        }
        left
    });
    reap(Pid::from_child(&child));
    output.drain(|stream, line| _ = take(supervisor, stream, line));
    supervisor.services = services;
    Ok(Finished { ending, last_stderr })
}

/// Runs one of the user's lines or hooks, and logs its output. Returns how it ended and the end of
/// that output, unless the attempt was stopped.
pub(super) fn run_logged(
    supervisor: &mut Supervisor<'_>,
    process: Process<'_>,
) -> Result<(Finished, String), Stop> {
    let mut tail = Tail::default();
    let finished = run(supervisor, process, |supervisor, _, line| {
        supervisor.log.line(line);
        tail.push(&supervisor.env.redact(line));
        ControlFlow::Continue(())
    })?;
    if let Ending::Stopped(stop) = finished.ending {
        return Err(stop);
    }
    let output = tail.text();
    Ok((
        Finished {
            last_stderr: finished.last_stderr.or_else(|| text::last_line(&output)),
            ..finished
        },
        output,
    ))
}

/// Ends whatever the setup line has left running.
pub(super) fn end_services(supervisor: &mut Supervisor<'_>) {
    if supervisor.services.take().is_some_and(|services| !services.processes.is_empty()) {
        end_processes(&supervisor.record.id, Identity::of(std::process::id()).as_ref());
    }
}

/// A process's stdout and stderr, as lines.
struct Output {
    pipes: Pipes,
    lines: [Lines; 2],
}

impl Output {
    const STREAMS: [Stream; 2] = [Stream::Stdout, Stream::Stderr];

    fn of(child: &mut Child) -> Output {
        Output { pipes: Pipes::of(child), lines: Default::default() }
    }

    /// Waits up to `patience` for output, and says whether any came.
    fn read(&mut self, patience: Duration, mut take: impl FnMut(Stream, &str)) -> bool {
        self.pipes.read(patience, |index, bytes| {
            self.lines[index].feed(bytes, |line| take(Output::STREAMS[index], line))
        })
    }

    /// Reads what is still in the pipes, including a last line without a newline.
    fn drain(&mut self, mut take: impl FnMut(Stream, &str)) {
        for _ in 0..child::READS_AFTER_EXIT {
            if !self.read(Duration::ZERO, &mut take) {
                break;
            }
        }
        for (lines, stream) in self.lines.iter_mut().zip(Output::STREAMS) {
            lines.flush(|line| take(stream, line));
        }
    }
}

/// The variables that tell a step's process which run it belongs to.
fn run_variables(record: &Record) -> Vec<(&'static str, String)> {
    let config = &record.config;
    let mut variables = vec![
        ("JSC_RUN", record.id.clone()),
        ("JSC_COMMAND", record.acting_for().clone()),
        ("JSC_PROJECT", record.root.clone()),
        ("JSC_AGENT", config.agent.to_string()),
        ("JSC_MODEL", config.model.clone().unwrap_or_default()),
        ("JSC_EFFORT", config.effort.clone().unwrap_or_default()),
        ("JSC_PUBLISH", config.agent_publish().to_string()),
    ];
    variables.extend(record.key.as_ref().map(|key| ("JSC_FOR", key.replace('\0', ""))));
    if record.latest.resumes {
        variables.push(("JSC_RESUME", "1".into()));
    }
    variables
}

/// The program waits behind a shell for a first line of input, which it gets only once its identity
/// is on disk. So no process ever works that a later tick could not find.
fn spawn(supervisor: &mut Supervisor<'_>, process: Process<'_>) -> Result<Child, Stop> {
    let mut record = supervisor.record.clone();
    let mut command = supervisor.env.apply(child::shell(r#"read -r _ && exec "$@""#));
    command.arg("sh").arg(process.program).args(process.args);
    let folder = process.folder.unwrap_or(supervisor.record.folder());
    command.current_dir(folder).env("PWD", folder);
    let repo = supervisor.context.repo()?;
    let is_agent = record.latest.steps.last().is_some_and(|step| step.agent().is_some());
    command.env(
        "GIT_CONFIG_PARAMETERS",
        git_settings(repo.as_ref(), is_agent && record.config.is_gated()),
    );
    command.envs(run_variables(&record)).envs(process.variables);
    command.process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().map_err(|error| {
        let (program, folder) = (process.program.display(), folder.display());
        Error::input(format!("cannot start {program} in {folder}: {}", cause(&error)))
    })?;
    if let Some(step) = record.latest.steps.last_mut() {
        step.process = Identity::of(child.id());
        if let StepKind::Agent(agent) = &mut step.kind {
            agent.accepted = record.config.runner.is_some();
        }
    }
    if is_agent {
        supervisor.dir.save(&record)?
    } else {
        supervisor.dir.save_progress(&record)?
    }
    supervisor.known_uncommitted = None;
    supervisor.record = record;
    child::feed(&mut child, format!("\n{}", process.stdin).into_bytes());
    Ok(child)
}

/// Collects every child that has ended, adopted ones too, and says how `wanted` ended if it has.
fn reap(wanted: Pid) -> Option<Ending> {
    let ended = std::iter::from_fn(|| rustix::process::wait(WaitOptions::NOHANG).ok().flatten());
    let (_, status) = ended.filter(|(pid, _)| *pid == wanted).last()?;
    let killed = || Ending::Killed(status.terminating_signal().unwrap_or(0));
    Some(status.exit_status().map_or_else(killed, Ending::Exited))
}
