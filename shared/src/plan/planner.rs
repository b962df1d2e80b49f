//! Gathers what the decision needs for one pass over one project: checks, and facts about items.

use super::check::{self, Check, Checker};
use super::decide::{Overrides, could_start, decide, wants_check};
use super::remote::Remote;
use super::settings::Settings;
use super::snapshot::Snapshot;
use crate::base::exit::{Error, Result};
use crate::base::places::show;
use crate::git::command::{Answer, Git};
use crate::git::repo::Repo;
use crate::sources::environment::Environment;
use crate::store::picks::{CheckoutKind, PicksFile};
use crate::store::project::Project;
use crate::store::record::Record;
use crate::wire::plan::{Decision, Plan};
use crate::wire::problem::{Code, Problem};
use crate::wire::schedule::{Agent, Command, Schedule};
use std::sync::OnceLock;
use std::time::Duration;

pub(crate) struct Planner {
    pub project: Project,
    pub check_timeout: Duration,
    /// Put together when first needed, which in an idle pass is never.
    env: OnceLock<Result<Environment>>,
    fetched: OnceLock<Answer>,
    shared_ref: OnceLock<Option<String>>,
    pub remote: Remote,
}

impl Planner {
    pub(crate) fn new(project: Project, check_timeout: Option<u64>) -> Planner {
        let check_timeout = check_timeout.map_or(check::TIMEOUT, Duration::from_secs);
        Planner {
            project,
            check_timeout,
            env: OnceLock::new(),
            fetched: OnceLock::new(),
            shared_ref: OnceLock::new(),
            remote: Remote::default(),
        }
    }

    /// For looking after a run, in the project that it was started in.
    pub(crate) fn of_run(record: &Record) -> Result<Planner> {
        Ok(Planner::new(Project::at(record.root.clone().into())?, None))
    }

    pub(crate) fn within(self, env: Environment) -> Planner {
        Planner { env: OnceLock::from(Ok(env)), ..self }
    }

    pub(crate) fn env(&self) -> Result<&Environment> {
        self.env.get_or_init(Environment::inherited).as_ref().map_err(Error::clone)
    }

    /// `None` outside git.
    pub(crate) fn repo(&self) -> Result<Option<Repo<'_>>> {
        let git = Git { dir: &self.project.root, env: self.env()? };
        let shared_ref = self
            .shared_ref
            .get_or_init(|| PicksFile::load(&self.project.state).ok()?.shared_ref)
            .as_deref();
        let repo = Repo { git, shared_ref, state: &self.project.state, fetched: &self.fetched };
        Ok(self.project.git_dir.is_some().then_some(repo))
    }

    /// The repository, if this command's runs get worktrees of their own in it.
    pub(crate) fn fresh_repo(&self, settings: &Settings) -> Result<Option<Repo<'_>>> {
        Ok(self.repo()?.filter(|_| settings.checkout == CheckoutKind::Fresh))
    }

    pub(crate) fn snapshot(&self) -> Result<Snapshot> {
        let mut snapshot = Snapshot::read(&self.project)?;
        snapshot.share.iter_mut().for_each(|share| self.remote.update(share));
        Ok(snapshot)
    }

    /// Adds to a pinned command's changes those in the commit that its runs start from.
    pub(crate) fn compare_base(&self, command: &Command, snapshot: &mut Snapshot) -> Result<()> {
        if let Some(pin) = snapshot
            .picks
            .pin(&command.name)
            .filter(|_| !snapshot.changed.contains_key(&command.name))
            && let Some(repo) = self.fresh_repo(&Settings::of(command, &snapshot.picks))?
            && let Some(changes) =
                repo.base().and_then(|(source, commit)| pin.changes_in(&repo, &source, &commit))
        {
            snapshot.changed.insert(command.name.clone(), changes);
        }
        Ok(())
    }

    /// Decides a command as things stand now, running its check if it could start. The start is
    /// dated before the check, so nothing can fall between two checks.
    pub(crate) fn plan(&self, command: &Command, overrides: Overrides) -> Result<Vec<Decision>> {
        let mut snapshot = self.snapshot()?;
        if could_start(command, &snapshot, overrides) {
            if snapshot.is_shared(command) {
                self.look_at_remote()?;
                snapshot = self.snapshot()?;
            }
            self.compare_base(command, &mut snapshot)?;
        }
        if !wants_check(command, &snapshot, overrides) {
            return Ok(decide(command, &snapshot, &Check::SKIPPED, overrides));
        }
        let mut check = self.check(command, &snapshot)?;
        if let Check::Found(work) = &mut check {
            work.iter_mut().try_for_each(|work| self.gather_facts(work, command, &snapshot))?;
        }
        Ok(decide(command, &snapshot, &check, overrides))
    }

    pub(crate) fn check(&self, command: &Command, snapshot: &Snapshot) -> Result<Check> {
        let Some(when) = &command.when else { return Ok(Check::SKIPPED) };
        let checker =
            Checker { root: &self.project.root, env: self.env()?, timeout: self.check_timeout };
        Ok(checker.run(command, when, &snapshot.history(command), snapshot.now))
    }

    /// The document around some decisions.
    pub(crate) fn document(
        &self,
        schedule: &Schedule,
        snapshot: &Snapshot,
        decisions: Vec<Decision>,
    ) -> Plan {
        let mut problems = schedule.problems.clone();
        problems.extend(snapshot.problems());
        problems.extend(snapshot.share.iter().filter_map(|share| share.view.trouble.clone()));
        let on = schedule.commands().iter().filter(|command| snapshot.picks.is_on(&command.name));
        problems.extend(on.filter_map(|command| uncounted_cost(command, &snapshot.picks)));
        let listed = |name: &str| {
            schedule.commands().iter().any(|command| command.name == name)
                || schedule.unreadable_for(name).is_some()
        };
        let root = show(&self.project.root);
        let gone = snapshot.picks.on().filter(|name| !listed(name));
        problems.extend(gone.filter(|_| schedule.root.is_some()).map(|name| {
            let message = format!(
                "`{name}` is on, but nothing schedules it any more: `jsc-set {name} --off`"
            );
            Problem::new(Code::NoCommand, message, &root)
        }));
        Plan {
            root,
            pause: snapshot.pause_state.pause,
            unreadable: schedule.unreadable.clone(),
            problems,
            decisions,
        }
    }
}

/// A warning for a command under `--usd-per-day` whose runs never say what they cost.
pub(crate) fn uncounted_cost(command: &Command, picks: &PicksFile) -> Option<Problem> {
    picks
        .commands
        .get(&command.name)
        .into_iter()
        .chain([&picks.project])
        .find_map(|picks| picks.budget.usd_per_day)?;
    let config = Settings::of(command, picks).config;
    let silent = if config.runner.is_some() {
        "a --runner line"
    } else {
        (config.agent == Agent::Codex).then_some("codex")?
    };
    let message = format!(
        "{silent} reports no cost, so --usd-per-day does not bound `{}`: --runs-per-day does",
        command.name
    );
    Some(Problem::new(Code::NoCost, message, &command.file))
}
