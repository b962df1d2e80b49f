//! A project with its environment and its repository, for the length of one command or one tick.

use super::{CheckoutKind, Project, Record, SettingsFile, Share, View, paths};
use jsc_base::Environment;
use jsc_base::{Error, Result};
use jsc_git::repo::{RepoCache, RepoFiles};
use jsc_git::{Git, Repo};
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// Each part is read when it is first needed, so an idle tick reads none of them.
pub(crate) struct Context {
    pub project: Project,
    env: OnceLock<Result<Environment>>,
    cache: RepoCache,
    files: RepoFiles,
    shared_ref: OnceLock<Option<String>>,
    view: Mutex<Option<View>>,
    first_view: OnceLock<()>,
}

impl Context {
    pub(crate) fn new(project: Project) -> Context {
        let state = &project.state;
        Context {
            files: RepoFiles {
                git_lock: paths::git_lock(state),
                fetch_lock: paths::fetch_lock(state),
                default_branch: paths::default_branch(state),
                fetch_error: paths::fetch_error(state),
            },
            project,
            env: OnceLock::new(),
            cache: RepoCache::default(),
            shared_ref: OnceLock::new(),
            view: Mutex::new(None),
            first_view: OnceLock::new(),
        }
    }

    /// The context of the project that `-C` names, or else of the one around the current folder.
    pub(crate) fn find(named: Option<&Path>) -> Result<Context> {
        Project::find(named).map(Context::new)
    }

    /// The context of the project that a run was started in.
    pub(crate) fn of_run(record: &Record) -> Result<Context> {
        Project::at(record.root.clone().into()).map(Context::new)
    }

    /// The same context with another environment than the inherited one.
    pub(crate) fn with_env(self, env: Environment) -> Context {
        Context { env: OnceLock::from(Ok(env)), ..self }
    }

    pub(crate) fn env(&self) -> Result<&Environment> {
        self.env.get_or_init(Environment::inherited).as_ref().map_err(Error::clone)
    }

    /// The project's repository, or `None` outside git.
    pub(crate) fn repo(&self) -> Result<Option<Repo<'_>>> {
        let Some(git_dir) = &self.project.git_dir else { return Ok(None) };
        Ok(Some(Repo {
            git: Git::new(&self.project.root, self.env()?),
            files: &self.files,
            state: &self.project.state,
            cache: &self.cache,
            git_dir,
        }))
    }

    /// The repository, if runs with this kind of checkout get a checkout of their own.
    pub(crate) fn repo_for(&self, checkout: CheckoutKind) -> Result<Option<Repo<'_>>> {
        if checkout == CheckoutKind::Here { Ok(None) } else { self.repo() }
    }

    /// Why the project's last fetch failed, if it did. Reading this runs no git.
    pub(crate) fn last_fetch_error(&self) -> Option<String> {
        std::fs::read_to_string(&self.files.fetch_error).ok()
    }

    /// The ref through which the schedule is shared, if it is.
    pub(crate) fn shared_ref(&self) -> Option<&str> {
        let load = || SettingsFile::load(&self.project.state).ok()?.shared_ref;
        self.shared_ref.get_or_init(load).as_deref()
    }

    fn view_slot(&self) -> MutexGuard<'_, Option<View>> {
        self.view.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The shared ref as this context has seen it, if it has asked the remote.
    pub(crate) fn view(&self) -> Option<View> {
        self.view_slot().clone()
    }

    pub(crate) fn set_view(&self, view: View) -> View {
        self.view_slot().insert(view).clone()
    }

    /// Replaces the view that was stored on disk with this context's newer one, if it has one.
    pub(crate) fn update_view(&self, share: &mut Share) {
        if let Some(view) = self.view() {
            share.view = view;
        }
    }

    /// The newest view there is without asking the remote.
    pub(crate) fn known_view(&self) -> View {
        self.view().unwrap_or_else(|| Share::load(&self.project.state).unwrap_or_default().view)
    }

    /// Sets the view if there is none. Of several threads, one calls `find` and the others wait.
    pub(crate) fn init_view(&self, find: impl FnOnce() -> View) {
        if self.view().is_none() {
            self.first_view.get_or_init(|| {
                let view = find();
                self.view_slot().get_or_insert(view);
            });
        }
    }
}
