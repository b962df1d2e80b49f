//! One pass's view of the shared ref: fetched at most once, unless a push finds that it has moved.

use super::planner::Planner;
use crate::base::exit::Result;
use crate::store::board::Board;
use crate::store::repo::Repo;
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
}

/// What came of trying to replace the ref.
pub(crate) enum Swap {
    Landed,
    /// With the ref as it is now, and git's words. The push may have landed all the same.
    Failed(Box<View>, String),
}

impl Planner {
    fn sharing(&self) -> Result<Option<(Repo<'_>, &str)>> {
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
        Ok(self.remote.slot().insert(view).clone())
    }

    /// Replaces the ref with `board`, if it still is what `view` saw.
    pub(crate) fn swap_remote(&self, view: &View, board: &Board) -> Result<Swap> {
        let Some((repo, name)) = self.sharing()? else {
            return Ok(Swap::Failed(Box::default(), "the project is not shared".into()));
        };
        let why = match view.swap(&repo, name, board) {
            Ok(landed) => {
                *self.remote.slot() = Some(landed);
                return Ok(Swap::Landed);
            }
            Err(why) => why,
        };
        let mut now = self.refresh_remote()?;
        // Nobody else moved it, so the fault is the remote's.
        if now.trouble.is_none() && now.commit == view.commit {
            now = self.remote.slot().insert(now.refused(name, why.clone())).clone();
        }
        Ok(Swap::Failed(Box::new(now), why))
    }
}
