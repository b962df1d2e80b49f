//! Gathers what the decision needs for one pass over one project: checks, and facts about items.

use super::check::{self, Check, Checker, Target, Work};
use super::decide::{Leeway, decide};
use super::settings::Settings;
use super::snapshot::Snapshot;
use crate::base::exit::{Error, Result};
use crate::base::places::show;
use crate::base::text::{nearest, quote};
use crate::store::environment::Environment;
use crate::store::git::{Answer, Git};
use crate::store::keys;
use crate::store::picks::CheckoutKind;
use crate::store::project::Project;
use crate::store::repo::{Branch, Repo};
use crate::store::runs::RunDir;
use crate::wire::plan::{Decision, Outcome, Plan};
use crate::wire::problem::{Code, Problem};
use crate::wire::schedule::{Command, Schedule};
use std::sync::OnceLock;
use std::time::Duration;

pub(crate) struct Planner {
    pub project: Project,
    pub check_timeout: Duration,
    /// Read when first needed: an idle pass never is.
    env: OnceLock<Result<Environment>>,
    fetched: OnceLock<Answer>,
}

impl Planner {
    pub(crate) fn new(project: Project, check_timeout: Option<u64>) -> Planner {
        let check_timeout = check_timeout.map_or(check::TIMEOUT, Duration::from_secs);
        Planner { project, check_timeout, env: OnceLock::new(), fetched: OnceLock::new() }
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
        let repo = Repo { git, state: &self.project.state, fetched: &self.fetched };
        Ok(self.project.git_dir.is_some().then_some(repo))
    }

    /// The repository, if this command's runs get worktrees of their own in it.
    pub(crate) fn fresh_repo(&self, settings: &Settings) -> Result<Option<Repo<'_>>> {
        Ok(self.repo()?.filter(|_| settings.checkout == CheckoutKind::Fresh))
    }

    pub(crate) fn snapshot(&self) -> Result<Snapshot> {
        Snapshot::read(&self.project)
    }

    /// Decides a command as things stand now, running its check if it could start. The start is
    /// dated before the check, so nothing can fall between two checks.
    pub(crate) fn plan(&self, command: &Command, leeway: Leeway) -> Result<Vec<Decision>> {
        let snapshot = self.snapshot()?;
        let decisions = decide(command, &snapshot, &Check::SKIPPED, leeway);
        if !decisions.iter().any(|decision| decision.outcome == Outcome::Unchecked) {
            return Ok(decisions);
        }
        let mut check = self.check(command, &snapshot)?;
        if let Check::Found(work) = &mut check {
            work.iter_mut().try_for_each(|work| self.look_into(work, command, &snapshot))?;
        }
        Ok(decide(command, &snapshot, &check, leeway))
    }

    pub(crate) fn check(&self, command: &Command, snapshot: &Snapshot) -> Result<Check> {
        let Some(when) = &command.when else { return Ok(Check::SKIPPED) };
        let checker =
            Checker { root: &self.project.root, env: self.env()?, timeout: self.check_timeout };
        Ok(checker.run(command, when, &snapshot.history(&command.name), snapshot.now))
    }

    /// Fills in what the store and git know of an item.
    pub(crate) fn look_into(
        &self,
        work: &mut Work,
        command: &Command,
        snapshot: &Snapshot,
    ) -> Result<()> {
        let observe =
            |id: &str| RunDir::of(&self.project.state, id).map_or(Ok(None), |dir| dir.observe());
        match &work.target {
            Target::Whole => {}
            Target::New { key, branch } => {
                let earlier = snapshot.standing.run_for(&keys::hash(&command.name, key));
                let state = |run: &str| observe(run).ok().flatten().map(|run| run.state);
                work.facts.earlier = earlier
                    .map(|run| run.map(|run| (state(&run), run)).map(|(state, run)| (run, state)));
                let is_done = matches!(&work.facts.earlier, Ok(Some((_, state))) if !state.is_some_and(|state| state.is_failure()));
                if let Some(branch) = branch.as_ref().filter(|_| !is_done) {
                    work.facts.branch =
                        self.branch(branch, &Settings::of(command, &snapshot.picks))?;
                }
            }
            Target::Resume { run } => {
                work.facts.run = observe(run).map(|run| run.map(Box::new));
                if let Ok(Some(run)) = &work.facts.run
                    && snapshot.standing.user_of(&run.record).is_some()
                {
                    work.facts.branch = Branch::CheckedOut(show(run.record.folder()));
                }
                if let (Ok(Some(run)), Some(repo)) = (&work.facts.run, self.repo()?)
                    && let Some(worktree) =
                        run.record.worktree.as_ref().filter(|_| !run.record.folder().exists())
                    && let Some(path) = repo
                        .checked_out(&worktree.branch)
                        .filter(|path| std::path::Path::new(path).exists())
                {
                    work.facts.branch = Branch::CheckedOut(path);
                }
            }
        }
        Ok(())
    }

    fn branch(&self, name: &str, settings: &Settings) -> Result<Branch> {
        let Some(repo) = self.repo()? else { return Ok(Branch::Missing) };
        let branch = repo.branch(name);
        if settings.checkout == CheckoutKind::Fresh || branch == Branch::Missing {
            return Ok(branch);
        }
        // In the user's own checkout we never switch branches: the item waits until they do.
        let current = repo.git.ask(&["symbolic-ref", "--quiet", "--short", "HEAD"]);
        Ok(if current.as_deref() == Ok(name) { Branch::Free } else { Branch::NotHere })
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
        let listed = |name: &str| {
            let skill = name.split(' ').next();
            schedule.commands().iter().any(|command| command.name == name)
                || schedule.unreadable.iter().any(|unreadable| Some(&*unreadable.skill) == skill)
        };
        let root = show(&self.project.root);
        let gone = snapshot
            .picks
            .commands
            .keys()
            .filter(|name| snapshot.picks.is_on(name) && !listed(name));
        problems.extend(gone.filter(|_| schedule.root.is_some()).map(|name| {
            let message = format!(
                "`{name}` is on, but nothing schedules it any more: `jsc-set {name} --off`"
            );
            Problem::new(Code::NoCommand, message, &root)
        }));
        Plan {
            root,
            pause: snapshot.halt.pause,
            unreadable: schedule.unreadable.clone(),
            problems,
            decisions,
        }
    }
}

/// The command of that name, or an error that says why there is none.
pub(crate) fn named<'a>(schedule: &'a Schedule, name: &str) -> Result<&'a Command> {
    let name = name.trim_start_matches('/');
    schedule.commands().iter().find(|command| command.name == name).ok_or_else(|| {
        let skill = name.split(' ').next();
        let unreadable =
            schedule.unreadable.iter().find(|unreadable| Some(&*unreadable.skill) == skill);
        let nearest = nearest(name, schedule.commands().iter().map(|command| &*command.name));
        let place = schedule.root.as_deref().unwrap_or("the input");
        Error::input(match (unreadable, nearest) {
            (Some(unreadable), _) => format!("{} cannot be read: {unreadable}", quote(name)),
            (_, Some(nearest)) => {
                format!("{} is no command in {place}; the nearest is `{nearest}`", quote(name))
            }
            _ => format!(
                "{} is no command: {place} schedules nothing (jsc-add writes a command)",
                quote(name)
            ),
        })
    })
}
