//! A project with its environment and its repository, for the length of one command or one tick.

use super::picks::{CheckoutKind, PicksFile};
use super::project::Project;
use super::record::Record;
use super::share::{Share, View};
use crate::base::exit::{Error, Result};
use crate::git::command::Git;
use crate::git::repo::{Repo, RepoCache};
use crate::sources::environment::Environment;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

/// Each part is read when it is first needed, so an idle tick reads none of them. The remote is
/// fetched at most once, unless a push finds that the shared ref has moved.
pub(crate) struct Context {
    pub project: Project,
    env: OnceLock<Result<Environment>>,
    cache: RepoCache,
    shared_ref: OnceLock<Option<String>>,
    view: Mutex<Option<View>>,
}

impl Context {
    pub(crate) fn new(project: Project) -> Context {
        Context {
            project,
            env: OnceLock::new(),
            cache: RepoCache::default(),
            shared_ref: OnceLock::new(),
            view: Mutex::new(None),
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
        let load = || PicksFile::load(&self.project.state).ok()?.shared_ref;
        Ok(Some(Repo {
            git: Git::new(&self.project.root, self.env()?),
            shared_ref: self.shared_ref.get_or_init(load).as_deref(),
            state: &self.project.state,
            cache: &self.cache,
            git_dir,
        }))
    }

    /// The repository, if runs with this kind of checkout get worktrees of their own in it.
    pub(crate) fn repo_for(&self, checkout: CheckoutKind) -> Result<Option<Repo<'_>>> {
        if checkout == CheckoutKind::Here { Ok(None) } else { self.repo() }
    }

    /// The repository and the name of the shared ref, if the project is shared.
    pub(crate) fn sharing(&self) -> Result<Option<(Repo<'_>, &str)>> {
        Ok(self.repo()?.and_then(|repo| repo.shared_ref.map(|name| (repo, name))))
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

    /// Fetches the shared ref, unless this context has done so already.
    pub(crate) fn fetch_view(&self) -> Result<()> {
        if let (Some((repo, name)), None) = (self.sharing()?, self.view()) {
            let view = self.known_view().after_fetch(&repo, name, repo.fetch());
            self.view_slot().get_or_insert(view);
        }
        Ok(())
    }

    /// Fetches the shared ref again.
    pub(crate) fn refresh_view(&self) -> Result<View> {
        let Some((repo, name)) = self.sharing()? else { return Ok(View::default()) };
        let known = self.known_view();
        Ok(self.set_view(known.after_fetch(&repo, name, &repo.fetch_again())))
    }
}
