//! What a person has set on this machine. Nothing in a repository can change it.

mod agent_choice;
mod define;
pub(crate) mod parse;
pub(crate) mod ranks;
pub(crate) mod slot;
pub(crate) mod table;
pub(crate) mod task;

pub(crate) use agent_choice::AgentChoice;
pub(crate) use table::Settings;

use super::file::{self, Loaded, Stored, Version};
use super::project::{Locked, Project};
use super::{event::EventKind, paths, pin::Pin};
use jsc_base::{Lock, Result, Span, show};
use jsc_filters::wire::{schedule::skill_of, words};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, path::Path};

words! {
    /// How far a run's work is taken.
    pub(crate) enum Publish {
        Nothing = "nothing",
        Commit = "commit",
        Branch = "branch",
        Pr = "pr",
        Merge = "merge",
    }
}

words! {
    pub(crate) enum Permissions {
        Edit = "edit",
        Full = "full",
    }
}

words! {
    /// What runs in the sandbox.
    pub(crate) enum SandboxMode {
        On = "on",
        All = "all",
        Off = "off",
    }
}

/// The settings that make up a job's sandbox. No row and no record has a say in them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Confinement {
    pub mode: SandboxMode,
    pub expose: Vec<String>,
    #[serde(default)]
    pub reach: Vec<String>,
}

impl Confinement {
    pub(crate) fn reaches_all(&self) -> bool {
        self.reach.iter().any(|value| value.parse() == Ok(jsc_sandbox::Reach::All))
    }

    /// The settings as they are now. If they cannot be read, the sandbox is on.
    pub(crate) fn load(state: &Path, job: &str) -> Confinement {
        SettingsFile::load(state).unwrap_or_default().confinement(job)
    }
}

words! {
    pub(crate) enum CheckoutKind {
        Fresh = "fresh",
        Here = "here",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum RecurrenceSetting {
    Every(Span),
    Cron(String),
    /// There is no schedule, and the check alone decides.
    Work,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Budget {
    pub runs_per_day: Option<u32>,
    pub usd_per_day: Option<f64>,
    pub max_running: Option<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SettingsFile {
    version: Version<{ SettingsFile::FORMAT }>,
    /// Where `jsc-tick --all` reads the schedule: the first of these that is still there.
    pub roots: Vec<String>,
    /// The ref on origin through which the schedule is shared, if it is.
    pub shared_ref: Option<String>,
    pub project: Settings,
    #[serde(rename = "commands")]
    pub jobs: BTreeMap<String, Settings>,
    /// The defaults of every project, which have a file of their own.
    #[serde(skip)]
    pub global: Settings,
}

impl Stored for SettingsFile {
    const FORMAT: u64 = 2;
}

impl SettingsFile {
    pub(crate) fn load(state: &Path) -> Loaded<SettingsFile> {
        let fix = "remove it, and make the settings again with `jsc-set JOB --on`";
        let own: SettingsFile = file::load(&paths::settings(state), fix)?.unwrap_or_default();
        Ok(SettingsFile { global: load_global(paths::home_of(state))?, ..own })
    }

    /// The settings that apply to a job, from its own down to the machine's.
    pub(crate) fn layers(&self, job: &str) -> impl Iterator<Item = &Settings> + use<'_> {
        self.jobs.get(job).into_iter().chain([&self.project, &self.global])
    }

    pub(crate) fn confinement(&self, job: &str) -> Confinement {
        Confinement {
            mode: self.layers(job).find_map(|settings| settings.sandbox).unwrap_or(SandboxMode::On),
            expose: self.layers(job).flat_map(|settings| settings.expose.clone()).collect(),
            reach: self.layers(job).flat_map(|settings| settings.reach.clone()).collect(),
        }
    }

    /// Whether any job, the project or the machine has a setting of some kind.
    pub(crate) fn any(&self, has_setting: impl Fn(&Settings) -> bool) -> bool {
        self.jobs.values().chain([&self.project, &self.global]).any(has_setting)
    }

    /// The command that is to be told of this kind of event, if any is.
    pub(crate) fn notifier(&self, job: &str, kind: EventKind) -> Option<&str> {
        let wanted = self.layers(job).find_map(|settings| settings.notify_on.as_ref());
        if kind != EventKind::Test && wanted.is_some_and(|wanted| !wanted.contains(&kind)) {
            return None;
        }
        self.layers(job).find_map(|settings| settings.notify.as_deref())
    }

    pub(crate) fn save(&self, project: &Project, _: &Locked) -> Result<()> {
        file::save(&paths::settings(&project.state), self)
    }

    /// Makes this checkout the one that is read, with the main one to fall back on.
    pub(crate) fn read_from(&mut self, project: &Project) {
        let main = project.main_checkout();
        self.roots = [&project.root].into_iter().chain(&main).map(|root| show(root)).collect();
        self.roots.dedup();
    }

    /// Takes over the settings of the project's former place. Those that were made here since win.
    pub(crate) fn adopt(&mut self, old: SettingsFile) {
        self.shared_ref = self.shared_ref.take().or(old.shared_ref);
        self.project.adopt(old.project);
        for (name, settings) in old.jobs {
            self.jobs.entry(name).or_default().adopt(settings);
        }
    }

    /// Drops the settings of these skills' jobs, and says whether there were any.
    pub(crate) fn withdraw(&mut self, skills: &[String]) -> bool {
        let before = self.jobs.len();
        self.jobs.retain(|name, _| !skills.iter().any(|skill| skill == skill_of(name)));
        self.jobs.len() < before
    }

    pub(crate) fn is_on(&self, job: &str) -> bool {
        self.jobs.get(job).is_some_and(|settings| settings.on == Some(true))
    }

    pub(crate) fn pin(&self, job: &str) -> Option<&Pin> {
        self.jobs.get(job)?.pin.as_ref()
    }

    /// The jobs that are on, whether or not anything still schedules them.
    pub(crate) fn on(&self) -> impl Iterator<Item = &String> {
        self.jobs.keys().filter(|job| self.is_on(job))
    }

    pub(crate) fn any_on(&self) -> bool {
        self.on().next().is_some()
    }
}

#[derive(Serialize, Deserialize)]
struct GlobalFile {
    version: Version<{ GlobalFile::FORMAT }>,
    #[serde(rename = "picks")]
    settings: Settings,
}

impl Stored for GlobalFile {
    const FORMAT: u64 = 2;
}

pub(crate) fn load_global(home: &Path) -> Loaded<Settings> {
    let fix = "remove it, and make the settings again with `jsc-set --global`";
    let file: Option<GlobalFile> = file::load(&paths::settings(home), fix)?;
    Ok(file.map(|file| file.settings).unwrap_or_default())
}

/// Takes the lock that guards the machine's settings, and every start under the machine's budgets.
pub(crate) fn lock_global(home: &Path) -> Result<Lock> {
    Lock::wait_for(&paths::lock(home))
}

pub(crate) fn save_global(home: &Path, settings: Settings, _: &Lock) -> Result<()> {
    file::save(&paths::settings(home), &GlobalFile { version: Version, settings })
}

#[cfg(test)]
mod tests {
    use super::*;
    use jsc_filters::wire::Job;
    use serde_json::json;

    #[test]
    fn only_what_was_set_is_written_even_when_it_is_false_zero_or_empty() {
        let settings = Settings {
            on: Some(false),
            fix_rounds: Some(0),
            notify_on: Some(Vec::new()),
            ..Settings::default()
        };
        let written = serde_json::to_string(&settings).unwrap();
        assert_eq!(written, r#"{"on":false,"fix_rounds":0,"notify_on":[]}"#);
        assert_eq!(serde_json::from_str::<Settings>(&written).unwrap(), settings);
    }

    #[test]
    fn adopting_fills_in_only_what_was_not_set() {
        let settings = |json| serde_json::from_value::<Settings>(json).unwrap();
        let mut own = settings(json!({
            "base": "own", "allow": ["b", "c"], "models": {"codex": "own"}, "budget": {"max_running": 1},
        }));
        own.adopt(settings(json!({
            "base": "old", "setup": "old", "allow": ["c", "a"], "budget": {"max_running": 2, "runs_per_day": 3},
            "models": {"codex": "old", "claude-code": "old"},
        })));
        let expected = settings(json!({
            "base": "own", "setup": "old", "allow": ["a", "b", "c"], "budget": {"max_running": 1, "runs_per_day": 3},
            "models": {"codex": "own", "claude-code": "old"},
        }));
        assert_eq!(own, expected);
    }

    #[test]
    fn a_rows_base_ranks_above_the_projects_and_a_resume_keeps_it() {
        let config = |row: Option<&str>, file: &SettingsFile| {
            let job = Job { base: row.map(String::from), ..Job::unscheduled("s") };
            table::RunConfig::of(ranks::Ranks::of(&job, file))
        };
        let mut file = SettingsFile::default();
        file.project.base = Some("project".into());
        assert_eq!(config(None, &file).base.as_deref(), Some("project"));
        let mut started = config(Some("row"), &file);
        let own = Settings {
            base: Some("own".into()),
            allow: vec!["make".into()],
            ..Settings::default()
        };
        file.jobs.insert("s".into(), own);
        let current = config(Some("row"), &file);
        assert_eq!(current.base.as_deref(), Some("own"));
        started.refresh(current);
        assert_eq!((started.base.as_deref(), started.allow), (Some("row"), vec!["make".into()]));
    }
}
