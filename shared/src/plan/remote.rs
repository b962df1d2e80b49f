//! One pass's view of the shared ref: fetched at most once, unless a push finds that it has moved.

use super::planner::Planner;
use crate::base::exit::Result;
use crate::git::repo::Repo;
use crate::store::share::{Share, View};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Default)]
pub(crate) struct Remote(Mutex<Option<View>>);

impl Remote {
    fn slot(&self) -> MutexGuard<'_, Option<View>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What this pass has seen, if it has looked.
    pub(crate) fn view(&self) -> Option<View> {
        self.slot().clone()
    }

    /// Takes `view` for the ref's state from now on.
    pub(crate) fn saw(&self, view: View) -> View {
        self.slot().insert(view).clone()
    }

    /// Puts what this pass has seen in place of what an earlier one saw.
    pub(crate) fn update(&self, share: &mut Share) {
        if let Some(view) = self.view() {
            share.view = view;
        }
    }
}

impl Planner {
    /// The repository and the ref, if the project is shared.
    pub(crate) fn sharing(&self) -> Result<Option<(Repo<'_>, &str)>> {
        Ok(self.repo()?.and_then(|repo| repo.shared_ref.map(|name| (repo, name))))
    }

    fn last_seen(&self) -> View {
        Share::load(&self.project.state).unwrap_or_default().view
    }

    /// Makes sure that this pass has looked at the ref.
    pub(crate) fn look_at_remote(&self) -> Result<()> {
        if let Some((repo, name)) = self.sharing()?.filter(|_| self.remote.view().is_none()) {
            let view = self.last_seen().after_fetch(&repo, name, repo.fetch());
            self.remote.slot().get_or_insert(view);
        }
        Ok(())
    }

    /// Looks again, whatever has been seen.
    pub(crate) fn refresh_remote(&self) -> Result<View> {
        let Some((repo, name)) = self.sharing()? else { return Ok(View::default()) };
        let view = self.remote.view().unwrap_or_else(|| self.last_seen()).after_fetch(
            &repo,
            name,
            &repo.fetch_again(),
        );
        Ok(self.remote.saw(view))
    }
}
