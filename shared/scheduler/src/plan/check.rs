//! Runs a row's check, and says what it found.

use super::after::Parents;
use crate::program::{Role, Site, Wait};
use crate::store::{Loaded, ObservedRun};
use jsc_base::{Limit, child::Status, digest, text};
use jsc_filters::sources::{due, each};
use jsc_filters::wire::{CheckOutcome, Job, RunState, queue::TaskSettings};
use jsc_git::Branch;
use std::time::Duration;

const STREAM: Limit = Limit::mib(4);
pub(crate) const TIMEOUT: Duration = Duration::from_secs(60);
pub(crate) const AT_ONCE: usize = 8;
const FOUND_WORK: &str = "the check found work";

#[derive(Clone, Debug)]
pub(crate) enum Check {
    /// The check was not run, for this reason.
    NotRun(&'static str),
    Failed(String),
    NoWork(String),
    Found(Vec<Work>),
}

impl Check {
    pub(crate) const SKIPPED: Check = Check::NotRun("due, if its check finds work");

    /// Returns the existing run that is to be continued, if that is all the work there is.
    pub(crate) fn only_run(&self) -> Option<&ObservedRun> {
        let Check::Found(work) = self else { return None };
        let [work] = &work[..] else { return None };
        work.facts.run.as_ref().ok()?.as_deref()
    }

    pub(crate) fn summary(&self) -> Option<(CheckOutcome, String)> {
        match self {
            Check::NotRun(_) => None,
            Check::Failed(message) => Some((CheckOutcome::Failed, message.clone())),
            Check::NoWork(message) => Some((CheckOutcome::NoWork, message.clone())),
            Check::Found(work) => {
                Some((CheckOutcome::Work, work.first().map_or(FOUND_WORK.into(), Work::message)))
            }
        }
    }
}

/// The work that one run would do.
#[derive(Clone, Debug, Default)]
pub(crate) struct Work {
    pub target: Target,
    /// It is a queued task, which no check of the user's has found.
    pub is_task: bool,
    pub printed: Option<String>,
    /// A digest of what was printed.
    pub found: Option<String>,
    /// What the store and git know about the target. The planner fills this in after the check.
    pub facts: Facts,
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Target {
    /// The job as a whole.
    #[default]
    Whole,
    New {
        key: String,
        branch: Option<String>,
        /// The keys of the items whose work it needs.
        after: Vec<String>,
    },
    Resume {
        run: String,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Facts {
    /// The id of the earlier run for this `for` key, and its state if its record is still kept.
    pub earlier: Loaded<Option<(String, Option<RunState>)>>,
    /// The run that is to be resumed.
    pub run: Loaded<Option<Box<ObservedRun>>>,
    pub branch: Branch,
    /// The machine that started that run, if it was not this one.
    pub host: Option<String>,
    /// Why the skill on the item's branch cannot be used.
    pub skill_problem: Option<String>,
    /// A person is working in the run that is to be resumed.
    pub is_taken_over: bool,
    /// Why the items that it comes after do not let it start.
    pub blocked: Option<String>,
    /// The runs that it builds on.
    pub parents: Parents,
    /// The settings that a queued task has of its own.
    pub task: TaskSettings,
}

impl Default for Facts {
    fn default() -> Facts {
        Facts {
            earlier: Ok(None),
            run: Ok(None),
            branch: Branch::Free,
            host: None,
            skill_problem: None,
            is_taken_over: false,
            blocked: None,
            parents: Parents::default(),
            task: TaskSettings::default(),
        }
    }
}

impl Work {
    /// Says that the check found this work, with a hint if its output looks like unjoined pages.
    pub(crate) fn message(&self) -> String {
        if self.is_task {
            return "a task is ready".into();
        }
        if matches!(self.target, Target::Whole)
            && self.printed.as_deref().is_some_and(due::is_paged)
        {
            return format!("{FOUND_WORK}, but {}", due::JOIN_PAGES);
        }
        FOUND_WORK.into()
    }

    pub(crate) fn new(target: Target, printed: String) -> Work {
        Work {
            target,
            is_task: false,
            found: Some(digest::short(text::trim(&printed))),
            printed: Some(printed),
            facts: Facts::default(),
        }
    }
}

pub(super) fn run(site: &Site<'_>, job: &Job, when: &str, timeout: Duration) -> Check {
    let mut finished = site.shell(Role::Check, when).run(Wait::Answer(timeout, STREAM));
    finished.stderr = site.env.redact(&text::lossy(&finished.stderr)).into_bytes();
    let printed = text::lossy(&finished.stdout);
    let last_stderr_line =
        finished.last_stderr_line().map(|words| format!(" ({words})")).unwrap_or_default();
    match finished.status {
        Status::Exited(0) if !due::is_due(&printed) => {
            Check::NoWork(format!("the check found no work{last_stderr_line}"))
        }
        Status::Exited(0) if job.each => items(&printed).map(Check::Found).unwrap_or_else(|why| {
            let why = format!("the check printed no list of items: {why}{last_stderr_line}");
            Check::Failed(site.env.redact(&why))
        }),
        Status::Exited(0) => Check::Found(vec![Work::new(Target::Whole, printed.into())]),
        // A silent exit 1 is how grep and jsc-due report that they found nothing.
        Status::Exited(1) if last_stderr_line.is_empty() => {
            Check::NoWork("the check found no work (exit 1)".into())
        }
        _ => Check::Failed(format!("the check {}", finished.account())),
    }
}

fn items(printed: &str) -> Result<Vec<Work>, String> {
    let items = each::parse(printed)?;
    let (resumes, starts) = (items.resumes.into_iter(), items.starts.into_iter());
    let resumes = resumes.map(|it| Work::new(Target::Resume { run: it.run }, it.text));
    let starts = starts.map(|it| {
        Work::new(Target::New { key: it.key, branch: it.branch, after: it.after }, it.text)
    });
    Ok(resumes.chain(starts).collect())
}
