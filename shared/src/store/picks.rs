//! What a person picked on this machine. Nothing in a repository can change it.

use super::event::EventKind;
use super::file::{self, Loaded, Stored, Version, is_default};
use super::paths;
use super::pin::Pin;
use super::project::{Locked, Project};
use crate::base::exit::Result;
use crate::base::lock::Lock;
use crate::base::places::show;
use crate::base::span::Span;
use crate::sources::window::Window;
use crate::wire::schedule::{Agent, skill_of};
use crate::wire::words;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::Path;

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
    pub(crate) enum CheckoutKind {
        Fresh = "fresh",
        Here = "here",
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum PacePick {
    Every(Span),
    Cron(String),
    /// There is no pace, and the check alone decides.
    Work,
}

/// One command's picks, or the project's defaults. `None` means that no value was picked.
/// What was not picked is left out of the file, which every tick reads.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Picks {
    /// This is `None` until the command is first switched on, which distinguishes a new command
    /// from one whose history is lost.
    #[serde(skip_serializing_if = "is_default")]
    pub on: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub pace: Option<PacePick>,
    #[serde(skip_serializing_if = "is_default")]
    pub agents: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub agent: Option<Agent>,
    #[serde(skip_serializing_if = "is_default")]
    pub models: BTreeMap<Agent, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub publish: Option<Publish>,
    #[serde(skip_serializing_if = "is_default")]
    pub permissions: Option<Permissions>,
    #[serde(skip_serializing_if = "is_default")]
    pub allow: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub checkout: Option<CheckoutKind>,
    #[serde(skip_serializing_if = "is_default")]
    pub runner: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub max_runtime: Option<Span>,
    #[serde(skip_serializing_if = "is_default")]
    pub base: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub setup: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub verify: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub fix_rounds: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub protect: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub tests: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub pr_with: Option<String>,
    /// The most results that may be open or in flight. It applies as a budget does.
    #[serde(skip_serializing_if = "is_default")]
    pub max_open: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub notify: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub notify_on: Option<Vec<EventKind>>,
    #[serde(skip_serializing_if = "is_default")]
    pub window: Option<Window>,
    /// The percentage of the agent's plan that is left to the person.
    #[serde(skip_serializing_if = "is_default")]
    pub reserve: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub usd_per_run: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub effort: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub retries: Option<u32>,
    /// A command's budget limits that command. The project's limits all commands together.
    #[serde(skip_serializing_if = "is_default")]
    pub budget: Budget,
    /// Whether the command waits after failures, and after runs that made no commit.
    #[serde(skip_serializing_if = "is_default")]
    pub brake: Option<bool>,
    #[serde(skip_serializing_if = "is_default")]
    pub pin: Option<Pin>,
    /// The names that the command has adopted. The `for` keys used under them stay used.
    #[serde(skip_serializing_if = "is_default")]
    pub former_names: Vec<String>,
}

impl Picks {
    /// Fills in whatever has not been picked here from the picks of a former name or place.
    pub(crate) fn adopt(&mut self, mut old: Picks) {
        let own = std::mem::take(self);
        old.models.extend(own.models);
        let joined = |mut old: Vec<String>, own: Vec<String>| {
            old.retain(|item| !own.contains(item));
            [old, own].concat()
        };
        *self = Picks {
            on: own.on.or(old.on),
            pace: own.pace.or(old.pace),
            agents: own.agents.or(old.agents),
            agent: own.agent.or(old.agent),
            models: old.models,
            publish: own.publish.or(old.publish),
            permissions: own.permissions.or(old.permissions),
            allow: joined(old.allow, own.allow),
            checkout: own.checkout.or(old.checkout),
            runner: own.runner.or(old.runner),
            max_runtime: own.max_runtime.or(old.max_runtime),
            base: own.base.or(old.base),
            setup: own.setup.or(old.setup),
            verify: own.verify.or(old.verify),
            fix_rounds: own.fix_rounds.or(old.fix_rounds),
            protect: joined(old.protect, own.protect),
            tests: joined(old.tests, own.tests),
            pr_with: own.pr_with.or(old.pr_with),
            max_open: own.max_open.or(old.max_open),
            notify: own.notify.or(old.notify),
            notify_on: own.notify_on.or(old.notify_on),
            window: own.window.or(old.window),
            reserve: own.reserve.or(old.reserve),
            usd_per_run: own.usd_per_run.or(old.usd_per_run),
            effort: own.effort.or(old.effort),
            retries: own.retries.or(old.retries),
            budget: Budget {
                runs_per_day: own.budget.runs_per_day.or(old.budget.runs_per_day),
                usd_per_day: own.budget.usd_per_day.or(old.budget.usd_per_day),
                max_running: own.budget.max_running.or(old.budget.max_running),
            },
            brake: own.brake.or(old.brake),
            pin: own.pin.or(old.pin),
            former_names: [old.former_names, own.former_names].concat(),
        };
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Budget {
    pub runs_per_day: Option<u32>,
    pub usd_per_day: Option<f64>,
    pub max_running: Option<u32>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct PicksFile {
    version: Version<{ PicksFile::NEWEST }>,
    /// Where `jsc-tick --all` reads the schedule: the first of these that is still there.
    pub roots: Vec<String>,
    /// The ref on origin through which the schedule is shared, if it is.
    pub shared_ref: Option<String>,
    pub project: Picks,
    pub commands: BTreeMap<String, Picks>,
    /// The defaults of every project, which have a file of their own.
    #[serde(skip)]
    pub global: Picks,
}

impl Stored for PicksFile {
    const NEWEST: u64 = 2;
}

impl PicksFile {
    pub(crate) fn load(state: &Path) -> Loaded<PicksFile> {
        let fix = "remove it, and make the picks again with `jsc-set COMMAND --on`";
        let own: PicksFile = file::load(&paths::picks(state), fix)?.unwrap_or_default();
        Ok(PicksFile { global: load_global(paths::home_of(state))?, ..own })
    }

    /// The picks that apply to a command, from its own down to the machine's.
    pub(crate) fn layers(&self, command: &str) -> impl Iterator<Item = &Picks> + use<'_> {
        self.commands.get(command).into_iter().chain([&self.project, &self.global])
    }

    /// Whether any command, the project or the machine has a pick of some kind.
    pub(crate) fn any(&self, has_pick: impl Fn(&Picks) -> bool) -> bool {
        self.commands.values().chain([&self.project, &self.global]).any(has_pick)
    }

    /// The line that is to be told of this kind of event, if any is.
    pub(crate) fn notifier(&self, command: &str, kind: EventKind) -> Option<&str> {
        let wanted = self.layers(command).find_map(|picks| picks.notify_on.as_ref());
        if kind != EventKind::Test && wanted.is_some_and(|wanted| !wanted.contains(&kind)) {
            return None;
        }
        self.layers(command).find_map(|picks| picks.notify.as_deref())
    }

    pub(crate) fn save(&self, project: &Project, _: &Locked) -> Result<()> {
        file::save(&paths::picks(&project.state), self)
    }

    /// Makes this checkout the one that is read, with the main one to fall back on. A run's own
    /// worktree is about to go, and never counts.
    pub(crate) fn read_from(&mut self, project: &Project) {
        let main = project.main_checkout();
        let own = if project.is_a_runs_worktree() { None } else { Some(&*project.root) };
        if own.is_some() || self.roots.is_empty() {
            self.roots = own.into_iter().chain(main.as_deref()).map(show).collect();
            self.roots.dedup();
        }
    }

    /// Takes over the picks of the project's former place. Those that were made here since win.
    pub(crate) fn adopt(&mut self, old: PicksFile) {
        self.shared_ref = self.shared_ref.take().or(old.shared_ref);
        self.project.adopt(old.project);
        for (name, picks) in old.commands {
            self.commands.entry(name).or_default().adopt(picks);
        }
    }

    /// Drops the picks of these skills' commands, and says whether there were any.
    pub(crate) fn withdraw(&mut self, skills: &[String]) -> bool {
        let before = self.commands.len();
        self.commands.retain(|name, _| !skills.iter().any(|skill| skill == skill_of(name)));
        self.commands.len() < before
    }

    pub(crate) fn is_on(&self, command: &str) -> bool {
        self.commands.get(command).is_some_and(|picks| picks.on == Some(true))
    }

    pub(crate) fn pin(&self, command: &str) -> Option<&Pin> {
        self.commands.get(command)?.pin.as_ref()
    }

    /// The commands that are on, whether or not anything still schedules them.
    pub(crate) fn on(&self) -> impl Iterator<Item = &String> {
        self.commands.keys().filter(|command| self.is_on(command))
    }

    pub(crate) fn any_on(&self) -> bool {
        self.on().next().is_some()
    }
}

#[derive(Serialize, Deserialize)]
struct GlobalFile {
    version: Version<{ GlobalFile::NEWEST }>,
    picks: Picks,
}

impl Stored for GlobalFile {
    const NEWEST: u64 = 2;
}

pub(crate) fn load_global(home: &Path) -> Loaded<Picks> {
    let file: Option<GlobalFile> = file::load(
        &paths::picks(home),
        "remove it, and make the picks again with `jsc-set --global`",
    )?;
    Ok(file.map(|file| file.picks).unwrap_or_default())
}

/// Takes the lock that guards the machine's picks, and every start under the machine's budgets.
pub(crate) fn lock_global(home: &Path) -> Result<Lock> {
    Lock::wait_for(&paths::lock(home))
}

pub(crate) fn save_global(home: &Path, picks: Picks, _: &Lock) -> Result<()> {
    file::save(&paths::picks(home), &GlobalFile { version: Version, picks })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_picked_is_written_even_when_it_is_false_zero_or_empty() {
        let picks = Picks {
            on: Some(false),
            fix_rounds: Some(0),
            notify_on: Some(Vec::new()),
            ..Picks::default()
        };
        let written = serde_json::to_string(&picks).unwrap();
        assert_eq!(written, r#"{"on":false,"fix_rounds":0,"notify_on":[]}"#);
        assert_eq!(serde_json::from_str::<Picks>(&written).unwrap(), picks);
    }
}
