//! Runs the programs of one run or trial, each from its spawn until nothing that it started is left.

use super::output::{Output, Stream};
use super::report::Report;
use super::{Program, Reader, Role, caches, runaway::Watch};
use jsc_base::child::{self, Group, Resource, SHELL, Status};
use jsc_base::process::{self, LiveProcess};
use jsc_base::{Finished, Identity, Lock, Result, exit::cause};
use rustix::process::{Pid, WaitOptions};
use std::cell::{OnceCell, RefCell};
use std::os::unix::process::CommandExt;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

/// The time between TERM and KILL.
const GRACE: Duration = Duration::from_secs(5);

/// Whoever answers for the programs that a [`Host`] runs.
pub(crate) trait Observer {
    /// Records a process, so that another can end it if this one dies. Its work begins only once
    /// this has returned.
    fn record(&self, _: Role, _: Option<Identity>) -> Result<()> {
        Ok(())
    }

    fn log(&self, _line: &str) {}

    /// Called again and again while a program runs. Returns why it has to be ended now, if it has to.
    fn interruption(&self) -> Option<Status>;
}

/// An observer that only limits the time.
pub(crate) struct Deadline {
    began: Instant,
    limit: Duration,
}

impl Deadline {
    pub(crate) fn after(seconds: i64) -> Deadline {
        Deadline { began: Instant::now(), limit: Duration::from_secs(seconds.unsigned_abs()) }
    }
}

impl Observer for Deadline {
    fn interruption(&self) -> Option<Status> {
        (self.began.elapsed() >= self.limit).then_some(Status::TimedOut(self.limit))
    }
}

/// The processes that a setup command left running, such as a database.
struct Services {
    processes: Vec<LiveProcess>,
    /// Their output goes on being read, or they would block or die when they print.
    output: Output,
}

/// The parent of a run's processes. It collects every child of this process, so no other thread may
/// have one while it runs a program.
pub(crate) struct Host<'a> {
    /// The `$JSC_RUN` that its processes carry.
    id: String,
    observer: &'a dyn Observer,
    services: RefCell<Option<Services>>,
    /// If there is a group, the programs run in it and end when this process does.
    group: Option<Group>,
    /// This keeps the caches from being trimmed between one program and the next.
    caches: OnceCell<Option<Lock>>,
}

/// Ends everything that a run started: what descends from `ancestor`, or carries its `JSC_RUN`.
pub(crate) fn end_processes(run: &str, ancestor: Option<&Identity>) {
    let variable = format!("JSC_RUN={run}");
    process::end_all(GRACE, || process::family(ancestor, &variable));
}

impl<'a> Host<'a> {
    /// The host of a run, whose observer records each process.
    pub(crate) fn of_run(id: &str, observer: &'a dyn Observer) -> Host<'a> {
        process::adopt_orphans();
        Host {
            id: id.into(),
            observer,
            services: RefCell::new(None),
            group: None,
            caches: OnceCell::new(),
        }
    }

    /// The host of programs that belong to no run, and that nothing records.
    pub(crate) fn of_trial(id: &str, observer: &'a dyn Observer) -> Host<'a> {
        let mut host = Host::of_run(id, observer);
        host.group = Group::new("", None).ok();
        host
    }

    pub(crate) fn log(&self, line: &str) {
        self.observer.log(line);
    }

    pub(crate) fn has_services(&self) -> bool {
        self.services.borrow().as_ref().is_some_and(|it| !it.processes.is_empty())
    }

    pub(super) fn is_interrupted(&self) -> bool {
        self.observer.interruption().is_some()
    }

    pub(super) fn end_all(&self) {
        process::end_all(GRACE, || self.living());
    }

    /// Ends whatever a setup command has left running.
    pub(crate) fn end_services(&self) {
        if self.has_services() {
            self.end_all();
        }
        self.services.take();
    }

    /// Every process that the programs have started and that is still alive.
    fn living(&self) -> Vec<LiveProcess> {
        let own = Identity::of(std::process::id());
        let mut all = process::family(own.as_ref(), &format!("JSC_RUN={}", self.id));
        all.retain(|it| self.group.as_ref().is_none_or(|group| !group.is_led_by(it.pid)));
        all
    }

    pub(super) fn run(&self, line: &Program<'_>, mut reader: Option<&mut Reader<'_>>) -> Finished {
        let mut watch = Watch::begin(line.site);
        if let Some(folder) = &watch.caches {
            self.caches.get_or_init(|| caches::hold(folder));
        }
        let mut child = match self.spawn(line) {
            Ok(child) => child,
            Err(why) => return Finished::silent(Status::NotStarted(why)),
        };
        let (mut report, mut last_stderr) = (Report::default(), String::new());
        // This returns whether the reader has asked for the program to be ended.
        let mut take = |stream, text: &str| {
            if stream == Stream::Stderr && !text.trim().is_empty() {
                last_stderr = line.site.env.redact(text);
            }
            if let Some(reader) = &mut reader {
                return reader(stream, text).is_break();
            }
            self.log(text);
            report.push(&line.site.env.redact(text));
            false
        };
        let (mut output, started) = (Output::of(&mut child), Instant::now());
        let mut status = loop {
            let mut is_unwanted = false;
            let patience = child::poll_interval(started) * 2;
            output.read(patience, |stream, text| is_unwanted |= take(stream, text));
            if let Some(services) = &mut *self.services.borrow_mut() {
                services.output.read(Duration::ZERO, |_, text| self.log(text));
            }
            let ended = reap(&child).or(is_unwanted.then_some(Status::Interrupted));
            if let Some(status) = ended.or_else(|| self.observer.interruption()) {
                break status;
            }
            if let Some(limit) = line.limit.filter(|limit| started.elapsed() >= *limit) {
                break Status::TimedOut(limit);
            }
            if let Some(resource) = watch.poll(|| self.living()) {
                // Any grace would let it take the rest, and a service may be the one that grows.
                process::end_all(Duration::ZERO, || self.living());
                break Status::Exhausted(resource);
            }
        };
        // A small disk can be full before the first look.
        let has_failed = matches!(status, Status::Exited(1..) | Status::Signalled(_));
        if has_failed && watch.has_filled_a_disk(|| self.living()) {
            status = Status::Exhausted(Resource::Disk);
        }
        let serves = line.role == Role::Setup && status == Status::Exited(0);
        if !serves {
            process::end_all(GRACE, || self.all_but_services());
            reap(&child);
        }
        watch.clean_up();
        output.drain(|stream, text| _ = take(stream, text));
        if serves {
            self.services.replace(Some(Services { processes: self.living(), output }));
        }
        Finished { status, stdout: report.text().into_bytes(), stderr: last_stderr.into_bytes() }
    }

    fn all_but_services(&self) -> Vec<LiveProcess> {
        let mut left = self.living();
        if let Some(services) = self.services.borrow().as_ref().filter(|_| !left.is_empty()) {
            let spared = process::families(&services.processes, &format!("JSC_SETUP={}", self.id));
            left.retain(|process| !spared.iter().any(|it| it.is(process)));
        }
        left
    }

    /// The program waits behind a shell for a first line of input, which it gets only once the
    /// observer has recorded it. So no process ever works that a later tick could not find.
    fn spawn(&self, line: &Program<'_>) -> std::result::Result<Child, String> {
        let mut command = line.command(&[SHELL, "-c", r#"read -r _ && exec "$@""#, "sh"]);
        command.env("JSC_RUN", &self.id);
        command.envs((line.role == Role::Setup).then_some(("JSC_SETUP", &self.id)));
        command.process_group(Pid::as_raw(self.group.as_ref().map(Group::id)));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let spawned = command.spawn();
        let mut child = spawned
            .map_err(|error| format!("{}: {}", line.site.folder.display(), cause(&error)))?;
        self.observer.record(line.role, Identity::of(child.id())).map_err(|error| error.message)?;
        child::feed(&mut child, format!("\n{}", line.stdin).into_bytes());
        Ok(child)
    }
}

impl Drop for Host<'_> {
    fn drop(&mut self) {
        self.end_services();
    }
}

/// Collects every child that has ended, adopted ones too, and says how `wanted` ended if it has.
fn reap(wanted: &Child) -> Option<Status> {
    let ended = std::iter::from_fn(|| rustix::process::wait(WaitOptions::NOHANG).ok().flatten());
    let (_, status) = ended.filter(|(pid, _)| *pid == Pid::from_child(wanted)).last()?;
    let killed = || Status::Signalled(status.terminating_signal().unwrap_or(0));
    Some(status.exit_status().map_or_else(killed, Status::Exited))
}
