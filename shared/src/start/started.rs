//! What came of trying to start some runs, and the exit status that it adds up to.

use super::launch;
use crate::base::exit::{Error, Exit};
use crate::base::output;
use crate::store::runs::RunDir;

/// What came of starting some decisions.
#[derive(Debug, Default)]
pub(crate) struct Started {
    pub runs: Vec<RunDir>,
    pub any_failed: bool,
    /// What could not be recorded, and so did not start.
    pub errors: Vec<Error>,
    /// A run was seen to be suspended, with no pause in force.
    pub to_revive: bool,
}

impl From<Error> for Started {
    fn from(error: Error) -> Started {
        Started { errors: vec![error], ..Started::default() }
    }
}

impl Started {
    pub(crate) fn absorb(&mut self, other: Started) {
        self.runs.extend(other.runs);
        self.any_failed |= other.any_failed;
        self.errors.extend(other.errors);
        self.to_revive |= other.to_revive;
    }

    /// Takes note of a launch, and passes on why it failed.
    pub(crate) fn note(
        &mut self,
        launched: std::result::Result<RunDir, String>,
    ) -> std::result::Result<(), String> {
        self.any_failed |= launched.is_err();
        launched.map(|dir| self.runs.push(dir))
    }

    /// Reports the errors, waits if asked to, and gives the exit status.
    pub(crate) fn finish(mut self, wait: bool) -> Exit {
        self.errors.dedup_by(|a, b| a.message == b.message);
        self.errors.iter().filter(|error| !error.message.is_empty()).for_each(output::warn);
        let waited = self.runs.iter().filter(|_| wait).map(launch::wait_for_end);
        let failures = waited.filter(|state| state.is_failure()).count();
        let worst = self.errors.iter().map(|error| error.exit).max_by_key(|exit| exit.0);
        worst.unwrap_or(Exit::yes_if(!wait || (failures == 0 && !self.any_failed)))
    }
}
