//! The small detached process that owns one attempt: its lock, its log, its deadline and its end.
//!
//! Its starter hands it the lock as standard input, so the lock is never released in between.

use super::control::{Control, Stop};
use super::log::Log;
use super::process::Services;
use super::worktree::baseline;
use super::worktree::baseline::Baseline;
use super::{prune, steps, worktree};
use crate::base::clock::Time;
use crate::base::exit::{Error, Result};
use crate::base::{child, output, process, text};
use crate::git::command::Git;
use crate::git::commit::CommitId;
use crate::plan::snapshot::Snapshot;
use crate::results::changes;
use crate::share;
use crate::sources::environment::Environment;
use crate::store::context::Context;
use crate::store::gate_records::GateRecords;
use crate::store::note::Note;
use crate::store::pause::Fleet;
use crate::store::record::{Cause, End, Record};
use crate::store::runs::RunDir;
use crate::store::step::{Step, StepKind};
use std::os::fd::AsFd;
use std::path::Path;
use std::time::Duration;

/// How long to keep trying to write an end. The run keeps its slot meanwhile.
const END_RETRY_TIME: Duration = Duration::from_secs(600);

/// What the steps of an attempt share.
pub(super) struct Supervisor<'a> {
    pub context: &'a Context,
    pub env: &'a Environment,
    pub dir: &'a RunDir,
    pub control: &'a Control,
    pub log: Log<'a>,
    pub record: Record,
    /// The attempt's end, which the steps fill in. It goes into the record once they are over.
    pub end: End,
    /// The commit that was checked out before the agent began.
    pub head_before: Option<CommitId>,
    /// For a run in the project's own folder, the user's uncommitted files.
    pub users_files: Option<Baseline>,
    pub services: Option<Services>,
    /// The agent's uncommitted files, if no process has been spawned since they were listed.
    pub known_uncommitted: Option<Vec<String>>,
}

/// Runs the latest attempt in a run's folder to its end, and returns its project's context.
pub(crate) fn supervise(folder: &Path) -> Result<Context> {
    let dir = RunDir(folder.into());
    let is_handed_over = |record: &Record| {
        record.latest.end.is_none()
            && record.latest.steps.is_empty()
            && is_stdin(&dir.lock_path(record.number()))
    };
    let mut record = dir.load()?.filter(is_handed_over).ok_or_else(|| {
        Error::usage("--supervise is for jsc-start itself, which hands over the run's lock")
    })?;
    let control = Control::new(&dir, &record, GateRecords::of_run(&Fleet::here()?, &record.id));
    let _ = rustix::process::setsid();
    // The starter waits for this, as the sign that a hang-up of its terminal no longer reaches us.
    let _ = output::write(b"\n");
    process::adopt_orphans();
    // A supervisor that died may have left the gate's records, which would suspend this attempt.
    control.gate.clear();
    let context = Context::of_run(&record);
    let prepared = context.as_ref().map_err(Error::clone).and_then(|it| Ok((it, it.env()?)));
    match prepared {
        Ok((context, env)) => record = Supervisor::new(context, env, &dir, &control, record).run(),
        Err(error) => record.fail(Note::text(error)),
    }
    child::until(END_RETRY_TIME, || dir.finish(&record).is_ok() || !dir.0.exists());
    control.gate.clear();
    // The end is on disk, so nothing from here on can change the result.
    let context = context?;
    worktree::release(&context, &dir, &mut record);
    // If the remote cannot be reached now, a later tick frees the slot.
    let _ =
        Snapshot::read(&context).and_then(|snapshot| share::sync_claims(&context, &snapshot, &[]));
    prune::prune(&context, record.now());
    Ok(context)
}

fn is_stdin(lock: &Path) -> bool {
    let (stdin, lock) = (rustix::fs::fstat(std::io::stdin().as_fd()), rustix::fs::stat(lock));
    matches!((stdin, lock), (Ok(a), Ok(b)) if (a.st_dev, a.st_ino) == (b.st_dev, b.st_ino))
}

impl<'a> Supervisor<'a> {
    fn new(
        context: &'a Context,
        env: &'a Environment,
        dir: &'a RunDir,
        control: &'a Control,
        record: Record,
    ) -> Supervisor<'a> {
        let (log, end) = (Log::open(&dir.log(), env), End::new(record.now(), Cause::Exit, None));
        Supervisor {
            context,
            env,
            dir,
            control,
            log,
            record,
            end,
            head_before: None,
            users_files: None,
            services: None,
            known_uncommitted: None,
        }
    }

    /// Takes the attempt through its steps, and returns the record with its end.
    fn run(mut self) -> Record {
        let attempt = &self.record.latest;
        self.log.line(&format!(
            "[{} {} at {} in {}]",
            self.record.acting_for(),
            if attempt.resumes { "resumed" } else { "started" },
            Time::local(attempt.started_at),
            self.record.folder().display()
        ));
        match self.run_steps() {
            Ok(()) => self.end.exit = Some(0),
            Err(Stop { cause, reason }) => {
                self.end.cause = cause;
                self.end.reason = Some(self.fit_to_keep(reason));
            }
        }
        super::process::end_services(&mut self);
        self.end.at = self.record.now();
        let head = self.head();
        self.end.committed = self.record.latest.reached_agent() && head != self.head_before;
        // The publish step has measured the work, and whatever a pre-push hook has left is not part of it.
        let is_measured =
            self.record.latest.steps.last().is_some_and(|step| step.kind == StepKind::Publish)
                && self
                    .record
                    .result
                    .changes
                    .as_ref()
                    .is_some_and(|changes| Some(&changes.head) == head.as_ref());
        if !is_measured {
            self.measure(head);
        }
        steps::publish::find_agents_pr(&mut self);
        let attempt = &mut self.record.latest;
        attempt.notes.extend(self.log.loss());
        let state = self.end.state();
        attempt.end = Some(self.end);
        let message = attempt.message().map(|message| format!(": {message}"));
        self.log.line(&format!("[{state}{}]", message.unwrap_or_default()));
        self.record
    }

    fn run_steps(&mut self) -> std::result::Result<(), Stop> {
        while let Some(kind) = steps::next(&self.record) {
            self.control.poll()?;
            let step = Step::new(kind.clone(), self.record.now());
            self.record.latest.steps.push(step);
            let outcome = steps::run(self, &kind);
            let now = self.record.now();
            if let Some(step) = self.record.latest.steps.last_mut() {
                step.ended_at = Some(now);
                step.done = outcome.is_ok();
            }
            outcome?;
        }
        Ok(())
    }

    /// The current step, for the step to note its outcome in.
    pub(super) fn step(&mut self) -> Option<&mut StepKind> {
        self.record.latest.steps.last_mut().map(|step| &mut step.kind)
    }

    /// Adds a note to the attempt, unless an earlier round has added the same.
    pub(super) fn note(&mut self, note: Note) {
        if !self.record.latest.notes.contains(&note) {
            self.record.latest.notes.push(note);
        }
    }

    /// Puts the record on disk as it is now. If that fails, the end carries the same facts.
    pub(super) fn save(&self) {
        let _ = self.dir.save(&self.record);
    }

    /// The commit that is checked out in the run's folder, or `None` outside git.
    pub(super) fn head(&self) -> Option<CommitId> {
        let folder = self.record.folder();
        if folder.join(".git").exists() { Git::new(folder, self.env).resolve("HEAD") } else { None }
    }

    /// The paths of the files that the agent has left uncommitted.
    pub(super) fn uncommitted(&mut self) -> Result<Vec<String>> {
        if let Some(known) = &self.known_uncommitted {
            return Ok(known.clone());
        }
        let git = Git::new(self.record.folder(), self.env);
        let work = match &self.users_files {
            Some(baseline) => baseline.work_in(&git)?,
            None if self.record.worktree.is_some() => baseline::uncommitted_work(&git)?,
            None => Vec::new(),
        };
        Ok(self
            .known_uncommitted
            .insert(work.into_iter().map(|entry| entry.path).collect())
            .clone())
    }

    /// Records what the run has changed, given the commit that is checked out. If git cannot say,
    /// the changes are unknown.
    pub(super) fn measure(&mut self, head: Option<CommitId>) {
        if self.record.work_steps().next().is_none() {
            return;
        }
        self.record.result.changes = head.and_then(|head| {
            let repo = self.context.repo().ok()??;
            let uncommitted = self.uncommitted().ok()?;
            changes::of_checkout(&repo, &self.record, head, uncommitted).ok()
        });
    }

    /// Hides the tokens in another program's words, and bounds their length.
    fn fit_to_keep(&self, note: Note) -> Note {
        match note {
            Note::Text { text } => Note::text(text::clip(&self.env.redact(&text), 1500)),
            other => other,
        }
    }
}
