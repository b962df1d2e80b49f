//! Selects one project or all of them, and finds a run in them by its id.

use crate::review::list::all_projects;
use crate::store::project::all_states;
use crate::store::{Context, LiveLedger, Loaded, Project, RunDir, SettingsFile, event::Event};
use jsc_base::text::{self, quote};
use jsc_base::{Error, Result};
use jsc_filters::wire::{Problem, queue::is_task_id};
use std::path::{Path, PathBuf};

/// Which projects to act on.
#[derive(Debug, Default)]
pub enum Scope {
    /// The project at this path, or else the one that holds the current folder.
    One(Option<PathBuf>),
    /// Every project on this machine.
    #[default]
    All,
}

impl Scope {
    /// Returns [`Scope::All`] if `all` is set, and otherwise the scope of one project.
    pub fn new(all: bool, project: Option<PathBuf>) -> Scope {
        if all { Scope::All } else { Scope::One(project) }
    }

    /// Returns the projects. [`Scope::All`] includes only those that have a job on, or a run
    /// that still needs a tick.
    pub(crate) fn projects(&self) -> Result<Vec<Result<Project>>> {
        let needs_tick = |live: LiveLedger| {
            !live.is_saved() || !live.in_flight.is_empty() || !live.ledger.follow_ups.is_empty()
        };
        let is_busy = |state: &Path| {
            LiveLedger::read(state).is_ok_and(needs_tick) || !Event::all(state).is_empty()
        };
        let active = |state: PathBuf| match SettingsFile::load(&state) {
            Ok(settings) if settings.any_on() => Some(Project::of_state(&state, &settings)),
            Ok(settings) if is_busy(&state) => Project::of_state(&state, &settings).ok().map(Ok),
            Ok(_) => None,
            Err(problem) => Some(Err(problem.into())),
        };
        match self {
            Scope::One(named) => Ok(vec![Ok(Project::find(named.as_deref())?)]),
            Scope::All => Ok(all_states()?.into_iter().filter_map(active).collect()),
        }
    }

    /// Returns the context of each project, whether or not it has a job on.
    pub(crate) fn contexts(&self, problems: &mut Vec<Problem>) -> Result<Vec<Context>> {
        match self {
            Scope::One(named) => Ok(vec![Context::find(named.as_deref())?]),
            Scope::All => Ok(all_projects(problems)?.into_iter().map(Context::new).collect()),
        }
    }

    /// Returns the contexts of the projects that have any state.
    pub(crate) fn with_state(&self) -> Result<impl Iterator<Item = Context>> {
        Ok(self.contexts(&mut Vec::new())?.into_iter().filter(|it| it.project.state.exists()))
    }

    /// Returns the context of the project whose state is in this folder.
    pub(crate) fn context_at(&self, state: &Path) -> Result<Context> {
        match self {
            Scope::One(named) => Context::find(named.as_deref()),
            Scope::All => Project::of_state(state, &SettingsFile::load(state)?).map(Context::new),
        }
    }

    pub(crate) fn context_of(&self, run: &RunDir) -> Result<Context> {
        self.context_at(run.state())
    }

    pub(crate) fn states(&self) -> Result<Vec<PathBuf>> {
        match self {
            Scope::One(named) => Ok(vec![Project::find(named.as_deref())?.state]),
            Scope::All => all_states(),
        }
    }

    /// Finds the run with this id, or the only run whose id starts with it. `last` is the newest
    /// run, and a task's id stands for its newest run.
    pub(crate) fn find_run(&self, id: &str) -> Result<RunDir> {
        let is_number = text::digits::<u64>(id).is_some();
        let is_task = is_task_id(id);
        // Every project has a run of each number, so a number alone means the current project's.
        if matches!(self, Scope::All)
            && (is_number || is_task)
            && let Ok(dir) = Scope::One(None).find_run(id)
        {
            return Ok(dir);
        }
        let projects =
            self.states()?.iter().map(|state| RunDir::all(state)).collect::<Loaded<Vec<_>>>()?;
        if id == "last" {
            let newest = projects.into_iter().filter_map(|runs| runs.into_iter().next());
            let started =
                |dir: &RunDir| dir.load().ok().flatten().map(|record| record.started_at());
            return newest
                .max_by_key(started)
                .ok_or_else(|| Error::input("there has been no run yet"));
        }
        if is_task {
            let is_its = |dir: &&RunDir| dir.task().as_deref() == Some(id);
            return match Vec::from_iter(projects.iter().filter_map(|runs| runs.iter().find(is_its)))
                [..]
            {
                [dir] => Ok(dir.clone()),
                [] => {
                    Err(Error::input(format!("{id} has had no run: `jsc-queue` lists the tasks")))
                }
                _ => Err(Error::input(format!(
                    "several projects have a task {id}: run this in one of them"
                ))),
            };
        }
        let starting = |prefix: &str| {
            projects.iter().flatten().filter(|dir| dir.id().starts_with(prefix)).collect::<Vec<_>>()
        };
        // `4` is the fourth run and never the fortieth, even once the fourth has been pruned.
        let prefix = if is_number { format!("{id}-") } else { id.into() };
        match starting(&prefix)[..] {
            [dir] if !id.is_empty() => Ok(dir.clone()),
            [a, b, ..] => Err(Error::input(format!(
                "{} could be run {} or {}: give more of the id",
                quote(id),
                a.id(),
                b.id()
            ))),
            _ => Err(Error::input(format!(
                "there is no run {}: `jsc-runs --all` lists them",
                quote(id)
            ))),
        }
    }
}
