//! Child processes that are bounded in time and output, and leave nothing behind.

use super::{Limit, Lock, exit::cause, span::roughly, text};
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};
use std::io::{self, Read, Write};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fmt, fs::File, os::fd::OwnedFd, thread};

pub const SHELL: &str = "/bin/sh";
/// This many reads empty the largest pipe. Any further output comes from a process left behind.
pub const READS_AFTER_EXIT: usize = 32;

pub fn shell(line: &str) -> Command {
    let mut command = Command::new(SHELL);
    command.args(["-c", "--", line]);
    command
}

/// One word for `sh`, quoted only if it must be.
pub fn quote(word: &str) -> String {
    let plain = |c: char| c.is_ascii_alphanumeric() || "/._-:+,@".contains(c);
    if !word.is_empty() && word.chars().all(plain) {
        return word.into();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// A command as a line for `sh`.
pub fn quote_all(words: &[impl AsRef<str>]) -> String {
    words.iter().map(|word| quote(word.as_ref())).collect::<Vec<_>>().join(" ")
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    Exited(i32),
    Signalled(i32),
    TimedOut(Duration),
    Flooded(Limit),
    /// It was about to use up all that the machine has of this.
    Exhausted(Resource),
    NotStarted(String),
    /// The caller asked for it to be ended early.
    Interrupted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Resource {
    Memory,
    Processes,
    Disk,
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Status::Exited(code) => write!(f, "exited {code}"),
            Status::Signalled(signal) => write!(f, "was killed by signal {signal}"),
            Status::TimedOut(after) => {
                write!(f, "timed out after {}", roughly(after.as_secs() as i64))
            }
            Status::Flooded(limit) => write!(f, "printed more than the limit of {limit}"),
            Status::Exhausted(resource) => f.write_str(match resource {
                Resource::Memory => "was ended because it was using up the machine's memory",
                Resource::Processes => "was ended because it had started too many processes",
                Resource::Disk => "was ended because it was filling the disk",
            }),
            Status::NotStarted(why) => write!(f, "could not be started ({why})"),
            Status::Interrupted => f.write_str("was interrupted"),
        }
    }
}

#[derive(Debug)]
pub struct Finished {
    pub status: Status,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

impl Finished {
    /// How a process ended whose output was not collected.
    pub fn silent(status: Status) -> Finished {
        Finished { status, stdout: Vec::new(), stderr: Vec::new() }
    }

    pub fn succeeded(&self) -> bool {
        self.status == Status::Exited(0)
    }

    /// The last line on stderr that is not blank.
    pub fn last_stderr_line(&self) -> Option<String> {
        text::last_line(&text::lossy(&self.stderr))
    }

    /// How the process ended, for a message: `exited 127: sh: gh: not found`.
    pub fn account(&self) -> String {
        self.last_stderr_line()
            .map_or_else(|| self.status.to_string(), |words| format!("{}: {words}", self.status))
    }
}

/// The bounds within which a child process must finish.
#[derive(Clone, Copy)]
pub struct Bounds<'a> {
    pub timeout: Duration,
    /// The most that it may print on each stream.
    pub limit: Limit,
    /// Past the limit, the oldest output is dropped and the child goes on.
    pub keeps_end: bool,
    pub interrupt: Option<&'a Interrupt<'a>>,
}

/// This is polled while a child runs, and the child is ended once it returns true.
pub type Interrupt<'a> = dyn Fn() -> bool + Sync + 'a;

/// Runs `command` in a process group of its own, which is ended once the command exits or passes
/// a bound. A descendant that keeps the pipes open does not delay the result.
pub fn run(command: &mut Command, stdin: &[u8], timeout: Duration, limit: Limit) -> Finished {
    let bounds = Bounds { timeout, limit, keeps_end: false, interrupt: None };
    run_in(Group::new("", None).map(Some), command, stdin, bounds)
}

/// Like [`run`], for a command that a signal may harm. If this process is killed, the command gets
/// a second in which to finish, and `lock` stays held until it is gone.
pub fn run_with_grace(
    command: &mut Command,
    stdin: &[u8],
    bounds: Bounds<'_>,
    lock: Option<&Lock>,
) -> Finished {
    run_in(Group::new("command -p sleep 1;", lock).map(Some), command, stdin, bounds)
}

/// Like [`run`], for a command that starts no other and ends at once by itself. That saves the shell
/// which would end it if this process were killed.
pub fn run_brief(command: &mut Command, stdin: &[u8], bounds: Bounds<'_>) -> Finished {
    run_in(Ok(None), command, stdin, bounds)
}

/// Runs a command that prints much, and hands over its lines as they come. A line of over a megabyte
/// is continued under its own first byte, which in a patch says what kind of line it is.
pub fn stream(command: &mut Command, stdin: &[u8], each: &mut dyn FnMut(&[u8])) -> Finished {
    let spawned =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let status = spawned.and_then(|mut child| {
        feed(&mut child, stdin.into());
        let mut reader = io::BufReader::with_capacity(
            1 << 16,
            child.stdout.take().ok_or(io::ErrorKind::BrokenPipe)?,
        );
        let mut line = Vec::new();
        while io::BufRead::read_until(&mut reader.by_ref().take(1 << 20), b'\n', &mut line)? > 0 {
            each(line.strip_suffix(b"\n").unwrap_or(&line));
            // The end of a piece is repeated, so that no word is cut in two.
            let kept = if line.ends_with(b"\n") {
                0..line.len()
            } else {
                1..line.len().saturating_sub(512).max(1)
            };
            line.drain(kept);
        }
        child.wait()
    });
    Finished::silent(status.into())
}

/// Runs `command` to its end, even if this process or its group is killed meanwhile. The command
/// holds `lock` as its input.
pub fn run_to_end(command: &mut Command, lock: &Lock) -> Finished {
    match lock.0.try_clone().and_then(|held| command.process_group(0).stdin(held).output()) {
        Ok(output) => {
            Finished { status: output.status.into(), stdout: output.stdout, stderr: output.stderr }
        }
        Err(error) => Finished::silent(Status::NotStarted(cause(&error))),
    }
}

impl From<io::Result<ExitStatus>> for Status {
    fn from(waited: io::Result<ExitStatus>) -> Status {
        waited.map_or_else(|error| Status::NotStarted(cause(&error)), Status::from)
    }
}

impl From<ExitStatus> for Status {
    fn from(exit: ExitStatus) -> Status {
        exit.code().map_or(Status::Signalled(exit.signal().unwrap_or(0)), Status::Exited)
    }
}

fn run_in(
    group: io::Result<Option<Group>>,
    command: &mut Command,
    stdin: &[u8],
    bounds: Bounds<'_>,
) -> Finished {
    let mut output = [Vec::new(), Vec::new()];
    let status = group.and_then(|group| {
        let leader = group.as_ref().map(Group::id);
        command.process_group(Pid::as_raw(leader));
        command.stdin(if stdin.is_empty() { Stdio::null() } else { Stdio::piped() });
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        feed(&mut child, stdin.to_vec());
        let status = watch(&mut child, bounds, &mut output);
        if matches!(child.try_wait(), Ok(None)) {
            // A moment to clean up: git removes its lock files on TERM.
            let _ = kill_process_group(leader.unwrap_or(Pid::from_child(&child)), Signal::TERM);
            until(Duration::from_millis(500), || !matches!(child.try_wait(), Ok(None)));
            let _ = child.kill();
            let _ = child.wait();
        }
        status
    });
    let [stdout, stderr] = output;
    Finished {
        status: status.unwrap_or_else(|error| Status::NotStarted(cause(&error))),
        stdout,
        stderr,
    }
}

/// Writes to the child's stdin and closes it, without waiting for it to be read.
pub fn feed(child: &mut Child, bytes: Vec<u8>) {
    if let Some(mut stdin) = child.stdin.take() {
        // Should there be no thread, the child finds its input closed, and fails by itself.
        let _ = thread::Builder::new().spawn(move || stdin.write_all(&bytes));
    }
}

fn watch(child: &mut Child, bounds: Bounds<'_>, output: &mut [Vec<u8>; 2]) -> io::Result<Status> {
    let Bounds { timeout, limit, keeps_end, interrupt } = bounds;
    let started = Instant::now();
    let mut pipes = Pipes::of(child);
    let mut reads_after_exit = 0;
    loop {
        let exit = child.try_wait()?;
        let patience = if exit.is_some() { Duration::ZERO } else { poll_interval(started) };
        let more = pipes.read(patience, |stream, bytes| output[stream].extend(bytes));
        for stream in output.iter_mut().filter(|stream| stream.len() > limit.0) {
            if !keeps_end {
                return Ok(Status::Flooded(limit));
            }
            stream.drain(..stream.len() - limit.0);
        }
        let late = started.elapsed() >= timeout;
        reads_after_exit += usize::from(exit.is_some() && keeps_end);
        match exit {
            Some(exit) if !more || late || reads_after_exit > READS_AFTER_EXIT => {
                return Ok(exit.into());
            }
            None if late => return Ok(Status::TimedOut(timeout)),
            None if interrupt.is_some_and(|asked| asked()) => return Ok(Status::Interrupted),
            _ => {}
        }
    }
}

/// A pause that is short at first, and grows with the time already waited.
pub fn poll_interval(since: Instant) -> Duration {
    (since.elapsed() / 8).clamp(Duration::from_micros(200), Duration::from_millis(50))
}

/// Polls until `done`, for at most `patience`. Says whether it came true.
pub fn until(patience: Duration, mut done: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !done() {
        if started.elapsed() >= patience {
            return false;
        }
        thread::sleep(poll_interval(started));
    }
    true
}

/// A child's stdout (stream 0) and stderr (stream 1).
pub struct Pipes {
    ends: [Option<File>; 2],
    /// When the last of them was found closed.
    closed_at: Option<Instant>,
}

impl Pipes {
    pub fn of(child: &mut Child) -> Pipes {
        let ends = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
        Pipes { ends: ends.map(|end| end.map(File::from)), closed_at: None }
    }

    /// Waits up to `patience` for output and hands over what came. Says whether anything did.
    pub fn read(&mut self, patience: Duration, mut take: impl FnMut(usize, &[u8])) -> bool {
        // The pipes close just before the child's exit can be seen, and nothing wakes us for that.
        let patience = if self.ends.iter().all(Option::is_none) {
            patience.min(poll_interval(*self.closed_at.get_or_insert_with(Instant::now)))
        } else {
            patience
        };
        let open = || {
            self.ends.iter().enumerate().filter_map(|(stream, pipe)| Some((stream, pipe.as_ref()?)))
        };
        let mut watched: Vec<_> =
            open().map(|(_, pipe)| PollFd::new(pipe, PollFlags::IN)).collect();
        let _ = poll(&mut watched, Timespec::try_from(patience).ok().as_ref());
        let ready = open().zip(&watched).filter(|(_, fd)| !fd.revents().is_empty());
        let ready: Vec<_> = ready.map(|(open, _)| open.0).collect();
        let mut buffer = [0; 1 << 15];
        for &stream in &ready {
            match self.ends[stream].as_ref().map(|mut pipe| pipe.read(&mut buffer)) {
                Some(Ok(length @ 1..)) => take(stream, &buffer[..length]),
                Some(Err(error)) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => self.ends[stream] = None,
            }
        }
        !ready.is_empty()
    }
}

/// A process group, led by a shell that waits on a pipe from us. Should we be killed, the pipe
/// closes and the leader ends the group; while it lives, the group's id cannot be reused.
pub struct Group(Child);

impl Group {
    /// The leader runs the shell command `delay` before it ends the group, and holds `lock` as its output.
    pub fn new(delay: &str, lock: Option<&Lock>) -> io::Result<Group> {
        let held = lock.map(|lock| lock.0.try_clone()).transpose()?;
        let mut leader = shell(&format!(
            "trap '' TERM; read -r _; {delay} kill -s TERM 0; command -p sleep 1; kill -s KILL 0"
        ));
        let stdout = held.map_or_else(Stdio::null, Stdio::from);
        leader.env_clear().process_group(0);
        leader.stdin(Stdio::piped()).stdout(stdout).stderr(Stdio::null());
        leader.spawn().map(Group)
    }

    pub fn is_led_by(&self, pid: u32) -> bool {
        self.0.id() == pid
    }

    pub fn id(&self) -> Pid {
        Pid::from_child(&self.0)
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        let _ = kill_process_group(self.id(), Signal::KILL);
        let _ = self.0.wait();
    }
}
