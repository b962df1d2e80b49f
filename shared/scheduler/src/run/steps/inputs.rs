//! What every step is given.

use crate::checkout::trial::{Failure, Hanging};
use crate::checkout::{Checkout, Imported, Scratch, confinement};
use crate::program::{Host, Site};
use crate::run::measure::measure;
use crate::run::monitor::{Fact, Monitor};
use crate::store::{Changes, Confinement, Context, Record};
use jsc_base::Environment;
use jsc_base::{Result, parallel};
use jsc_git::{Git, Repo};
use std::cell::RefCell;

/// A run as it stands when a step begins. The step changes nothing here: it reports to the monitor.
#[derive(Clone, Copy)]
pub(in crate::run) struct Run<'a> {
    pub context: &'a Context,
    pub env: &'a Environment,
    /// The user's repository. Its commands end with the attempt's deadline.
    pub repo: Option<Repo<'a>>,
    pub record: &'a Record,
    pub monitor: &'a Monitor<'a>,
    pub host: &'a Host<'a>,
    /// The work, if it has been brought out since the agent last ran.
    pub imported: &'a RefCell<Option<Imported>>,
    /// What the next call of the agent is told of earlier results, if that has been read already.
    pub earlier: &'a RefCell<Option<String>>,
}

impl<'a> Run<'a> {
    pub(in crate::run) fn log(&self, line: &str) {
        self.host.log(line);
    }

    /// The run's checkout, or `None` outside git.
    pub(in crate::run) fn checkout(&self) -> Option<Checkout<'a>> {
        self.repo.map(|repo| Checkout::of(repo, self.record))
    }

    /// The variables that tell a command which run it belongs to.
    pub(super) fn variables(&self) -> Vec<(&'static str, String)> {
        let (record, config) = (self.record, &self.record.config);
        let mut variables = vec![
            ("JSC_RUN", record.id.clone()),
            ("JSC_COMMAND", record.acting_for().clone()),
            ("JSC_PROJECT", record.root.clone()),
            ("JSC_AGENT", config.agent.to_string()),
            ("JSC_MODEL", config.model.clone().unwrap_or_default()),
            ("JSC_EFFORT", config.effort.clone().unwrap_or_default()),
            ("JSC_PUBLISH", config.agent_publish().to_string()),
        ];
        variables.extend(record.key.as_ref().map(|key| ("JSC_FOR", key.replace('\0', ""))));
        variables
    }

    /// Where the run's own commands run.
    pub(super) fn site(&self) -> Result<Site<'a>> {
        let (record, state) = (self.record, &self.context.project.state);
        let plain = || {
            let picked = Confinement::load(state, &record.job);
            let sandbox = confinement::of_plain_folder(
                self.env,
                state,
                &record.id,
                record.folder(),
                &picked,
            )?;
            Ok(Site { sandbox, ..Site::new(self.env, record.folder()) })
        };
        Ok(self.checkout().map_or_else(plain, |it| it.site())?.with(self.variables()))
    }

    /// Undoes the setup of the run's own checkout, so that another can take the same ports.
    pub(in crate::run) fn wind_up(&self) {
        self.checkout().map_or_else(|| self.host.end_services(), |it| it.wind_up(self.host));
    }

    /// A throwaway checkout in the job's sandbox.
    pub(super) fn scratch(
        &self,
        repo: &Repo<'a>,
        commit: &jsc_git::CommitId,
    ) -> Result<Scratch<'a>> {
        Scratch::create(repo, &self.record.job, commit)
    }

    /// Runs the setup and verify commands in a throwaway checkout.
    pub(super) fn setup_and_verify(
        &self,
        scratch: &Scratch<'_>,
    ) -> std::result::Result<(), Failure> {
        self.wind_up();
        scratch.run_commands(self.variables(), self.host, &self.record.config, Hanging::IsEnded)
    }

    /// Brings the work out of the checkout.
    pub(super) fn import(&self, checkout: &Checkout<'_>) -> Result<Imported> {
        let imported = checkout.import(&self.monitor.record.borrow())?;
        for note in &imported.notes {
            self.monitor.note(note.clone());
        }
        self.monitor
            .report(Fact::Files(imported.snapshot.clone(), imported.files.leftover_names()));
        self.imported.replace(Some(imported.clone()));
        Ok(imported)
    }

    /// Measures the work that has just been brought out, while something else is done.
    pub(super) fn measure_during<T>(&self, repo: &Repo<'_>, other: impl FnOnce() -> T) -> T {
        // An interruption could leave the measure incomplete.
        let repo = Repo { git: Git { interrupt: None, ..repo.git }, ..*repo };
        let (record, imported) = (self.record, self.imported.borrow().clone());
        let (outcome, changes) =
            parallel::join(other, || measure(&repo, record, imported.as_ref()?).ok());
        self.monitor.report(Fact::Changes(changes));
        outcome
    }

    /// Reports what the run has changed. If git cannot say, the changes are unknown.
    pub(in crate::run) fn measure(&self) {
        self.monitor.report(Fact::Changes(self.changes()));
    }

    fn changes(&self) -> Option<Changes> {
        let checkout =
            self.checkout().filter(|checkout| checkout.is_ready() || checkout.is_the_users())?;
        let known = self.imported.borrow().clone();
        let imported = known.or_else(|| self.import(&checkout).ok())?;
        let is_current = |changes: &&Changes| {
            changes.head == imported.head
                && changes.commits > 0
                && changes.uncommitted == 0
                && imported.uncommitted.is_empty()
        };
        let recorded = self.record.result.changes.as_ref().filter(is_current).cloned();
        recorded.or_else(|| measure(&checkout.repo, self.record, &imported).ok())
    }
}
