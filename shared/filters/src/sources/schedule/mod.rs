//! The `schedule:` in a project's skills and automations.

pub mod automation;
mod front_matter;
mod lint;
mod project;
pub mod row;
pub mod skill;
mod yaml;

use crate::wire::{Code, Job, Schedule};
use jsc_base::text::{self, nearest, quote};
use jsc_base::{Document, Error, Exit, Input, Result, output, places};
use skill::Dialect;
use std::path::Path;

pub const SKILL_FILE: &str = "SKILL.md";
pub const AUTOMATIONS_DIR: &str = ".scheduler/automations";

/// Which schedule to read, and what to print about it.
#[derive(Debug, Default)]
pub struct Query {
    /// The project or single skill to read instead of the current project.
    pub input: Option<Input>,
    /// The name to give a single skill.
    pub name: Option<String>,
    /// Refuse what the node scheduler would not read.
    pub portable: bool,
    /// Exit 1 if anything is unreadable.
    pub strict: bool,
    /// Select the job that this prompt is counted under.
    pub prompt: Option<String>,
}

impl Query {
    /// Prints the schedule, after `complete` has added the built-in jobs.
    pub fn run(&self, complete: impl FnOnce(&mut Schedule)) -> Result<Exit> {
        let mut schedule = self.read()?;
        if !self.portable && self.prompt.is_none() {
            complete(&mut schedule);
        }
        let unlistable: Vec<_> =
            schedule.problems.iter().filter(|p| p.code == Code::Unlistable).cloned().collect();
        if self.strict {
            schedule.unreadable.iter().for_each(output::complain);
            unlistable.iter().for_each(output::complain);
        }
        let clean = schedule.unreadable.is_empty() && unlistable.is_empty();
        let exit = Exit::yes_if(clean || !self.strict);
        if let Some(prompt) = &self.prompt {
            if let Some(problem) = unlistable.first() {
                return Err(Error::input(problem.to_string()));
            }
            let Some(job) = counted_under(prompt, schedule.jobs()).cloned() else {
                let named = text::trim(prompt).trim_start_matches('/').split(text::is_blank).next();
                if !self.strict {
                    let errors = schedule.unreadable.iter().filter(|u| Some(&*u.skill) == named);
                    errors.for_each(output::warn);
                }
                return Ok(exit);
            };
            schedule.jobs = Some(vec![job]);
        }
        Document::of(&schedule)?.print().map(|()| exit)
    }

    fn read(&self) -> Result<Schedule> {
        let dialect = if self.portable { Dialect::Portable } else { Dialect::Ours };
        let root = match &self.input {
            None => places::nearest_root()?,
            Some(Input::Path(path)) if path.is_dir() => places::absolute(path),
            Some(input) => return project::read_one(input, self.name.as_deref(), dialect),
        };
        if self.name.is_some() {
            return Err(Error::usage(
                "--name names one skill: give a FILE, or - for standard input",
            ));
        }
        Ok(project::read(&root, dialect))
    }
}

/// Reads a project's schedule.
pub fn read_schedule(root: &Path) -> Schedule {
    project::read(root, Dialect::Ours)
}

/// Returns the job with this name, or an error that says why there is none.
pub fn named<'a>(schedule: &'a Schedule, name: &str) -> Result<&'a Job> {
    let name = name.trim_start_matches('/');
    schedule.jobs().iter().find(|job| job.name == name).ok_or_else(|| {
        let unreadable = schedule.unreadable_for(name);
        let nearest = nearest(name, schedule.jobs().iter().map(|job| &*job.name));
        let place = schedule.root.as_deref().unwrap_or("the input");
        Error::input(match (unreadable, nearest) {
            (Some(unreadable), _) => format!("{} cannot be read: {unreadable}", quote(name)),
            (_, Some(nearest)) => {
                format!("{} is not a job in {place}; the nearest is `{nearest}`", quote(name))
            }
            _ => format!(
                "{} is not a job: {place} schedules nothing (jsc-add writes a job)",
                quote(name)
            ),
        })
    })
}

/// Returns the job that a run with this prompt counts as. A prompt that starts with a slash
/// names a skill's job, either in full or by its first word. Any other prompt must be exactly
/// an automation's name.
pub fn counted_under<'a>(prompt: &str, jobs: &'a [Job]) -> Option<&'a Job> {
    let find = |name: &str, own: bool| {
        jobs.iter().find(|job| job.name == name && job.text.is_some() == own)
    };
    let prompt = text::trim(prompt);
    match prompt.strip_prefix('/') {
        Some(typed) => {
            find(typed, false).or_else(|| find(typed.split(text::is_blank).next()?, false))
        }
        None => find(prompt, true),
    }
}

/// Whether `name` consists of lower-case letters, digits and dashes, and does not start with a
/// dash.
pub fn is_name(name: &str) -> bool {
    let plain = |b: u8| b.is_ascii_lowercase() || b.is_ascii_digit() || b == b'-';
    !name.is_empty() && !name.starts_with('-') && name.bytes().all(plain)
}

/// An error that makes a schedule unreadable, with its position in the file.
#[derive(Debug)]
pub struct Fault {
    pub code: Code,
    pub message: String,
    key: Option<String>,
    row: Option<usize>,
    line: Option<usize>,
}

impl Fault {
    fn new(code: Code, message: impl Into<String>) -> Fault {
        Fault { code, message: message.into(), key: None, row: None, line: None }
    }

    fn at(self, line: usize) -> Fault {
        Fault { line: Some(line), ..self }
    }

    fn under(self, entry: &yaml::Entry) -> Fault {
        Fault { key: Some(entry.key.clone()), ..self.at(entry.line) }
    }
}
