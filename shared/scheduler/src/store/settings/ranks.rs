//! The order in which settings override each other.

use super::{AgentChoice, Settings, SettingsFile, table::RunConfig};
use jsc_filters::wire::{Agent, Job};

/// Everything that has a say in one job's settings.
#[derive(Clone, Copy)]
pub(crate) struct Ranks<'a> {
    pub row: &'a Job,
    own: Option<&'a Settings>,
    file: &'a SettingsFile,
}

impl<'a> Ranks<'a> {
    pub(crate) fn of(row: &'a Job, file: &'a SettingsFile) -> Ranks<'a> {
        Ranks { row, own: file.jobs.get(&row.name), file }
    }

    pub(crate) fn setting<T>(self, field: impl Fn(&'a Settings) -> &'a T) -> Ranked<'a, T> {
        let defaults = [field(&self.file.project), field(&self.file.global)];
        Ranked { ranks: self, own: self.own.map(field), defaults }
    }

    pub(super) fn agent(self) -> Agent {
        self.setting(|settings| &settings.agent).first().unwrap_or(self.row.home_agent)
    }

    pub(super) fn model(self) -> Option<String> {
        self.model_of(self.agent())
    }

    /// The settings of a run that this agent does in place of the usual one.
    pub(crate) fn config_with(self, choice: AgentChoice) -> RunConfig {
        let usual = RunConfig::of(self);
        RunConfig {
            agent: choice.agent,
            model: choice.model.or_else(|| self.model_of(choice.agent)),
            // Each agent has its own words for the effort.
            effort: if choice.agent == usual.agent { usual.effort.clone() } else { None },
            ..usual
        }
    }

    /// A model belongs to one agent, whether a setting or the row names it.
    pub(super) fn model_of(self, agent: Agent) -> Option<String> {
        let chosen =
            self.setting(|settings| &settings.models).all().find_map(|models| models.get(&agent));
        chosen.or(self.row.model.as_ref().filter(|_| agent == self.row.home_agent)).cloned()
    }
}

/// One setting, as the job, the project and the machine have it.
pub(crate) struct Ranked<'a, T> {
    pub ranks: Ranks<'a>,
    pub own: Option<&'a T>,
    defaults: [&'a T; 2],
}

impl<'a, T> Ranked<'a, T> {
    /// The values from the job's own down to the machine's.
    pub(crate) fn all(&self) -> impl Iterator<Item = &'a T> + use<'a, T> {
        self.own.into_iter().chain(self.defaults)
    }
}

impl<T: Clone> Ranked<'_, Option<T>> {
    /// The job's own setting, or else the project's, or else the machine's.
    pub(crate) fn first(&self) -> Option<T> {
        self.all().find_map(Option::clone)
    }

    /// Like [`Self::first`], but a key of the row overrides the project's and the machine's settings,
    /// since its author knows the work best.
    pub(super) fn with_row(&self, key: impl Fn(&Job) -> Option<T>) -> Option<T> {
        self.own.and_then(Option::clone).or_else(|| key(self.ranks.row)).or_else(|| self.first())
    }
}

impl Ranked<'_, Vec<String>> {
    /// The lists of the job, the project and the machine together.
    pub(super) fn joined(&self) -> Vec<String> {
        self.all().flatten().cloned().collect()
    }

    /// The first of those lists that is not empty.
    pub(super) fn first_filled(&self) -> Vec<String> {
        self.all().find(|list| !list.is_empty()).cloned().unwrap_or_default()
    }
}
