//! Saves what an attempt has left in its checkout, and removes the checkout.
//!
//! The commits and the snapshot come first, then the record that names them, and only then does
//! anything go. So after a crash at any point, doing it all again loses nothing.

use super::{measure::measure, retention};
use crate::checkout::{Checkout, Imported, confinement};
use crate::store::{Changes, Context, Note, Record, RunDir, changed};
use jsc_base::{Error, Result, show};

/// What entitles the caller to write the run's record.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Holding {
    /// It holds the lock of the latest attempt.
    Attempt,
    /// The run has no supervisor, and it holds the run's review lock. It must not hold the project's.
    Review,
}

/// The checkout of one run, or the worktree in which a person has opened it.
pub(crate) struct Release<'a> {
    pub context: &'a Context,
    pub dir: &'a RunDir,
    pub holding: Holding,
}

impl Release<'_> {
    /// Brings the work out and leaves the folder, for a run that will go on there or a person who is
    /// still at work. `known` is the work, if that has just been imported.
    pub(crate) fn save(&self, record: &mut Record, known: Option<Imported>) -> Result<()> {
        let Some(repo) = self.context.repo()? else { return Ok(()) };
        let checkout = Checkout::latest(repo, record);
        if checkout.is_the_users() || !checkout.may_hold_work() {
            return Ok(());
        }
        let imported = self
            .import(&checkout, record, known)
            .map_err(|error| cannot_import(&checkout, &error))?;
        self.enter(&checkout, record, &imported)
    }

    /// Brings the work out and removes the folder. If it has to stay, the run's message says why.
    pub(crate) fn remove(&self, record: &mut Record, known: Option<Imported>) -> Result<()> {
        let Some(repo) = self.context.repo()? else {
            let state = &self.context.project.state;
            return confinement::remove_sandbox(self.context.env()?, state, &record.id);
        };
        let checkout = Checkout::latest(repo, record);
        if checkout.is_the_users() {
            return checkout.remove(|| Ok(()));
        }
        let removed = self.remove_checkout(&checkout, record, known);
        let cause = removed.as_ref().err().map(|error| error.message.clone());
        let noted = self.write(record, |record| {
            record.forget_kept_checkout();
            if cause.is_some() {
                record.latest.notes.push(Note::CheckoutKept {
                    path: show(&checkout.folder),
                    cause: cause.clone(),
                });
            }
        });
        // The index may have been read while the folder was there.
        if self.holding == Holding::Review {
            changed::announce(self.dir.state(), self.dir.id())?;
        }
        removed.and(noted)
    }

    fn remove_checkout(
        &self,
        checkout: &Checkout<'_>,
        record: &mut Record,
        known: Option<Imported>,
    ) -> Result<()> {
        let repo = &checkout.repo;
        if checkout.may_hold_work() {
            let has_gone_back = self.go_back_if_cut_off(checkout, record)?;
            self.save_everything(checkout, record, known.filter(|_| !has_gone_back))?;
        }
        // The run has been dropped because it repeats an earlier one.
        if record.result.dropped.is_some() && self.holding == Holding::Attempt {
            retention::keep_dropped(repo, record)?;
            retention::delete_branches(repo, std::slice::from_ref(record))?;
            self.write(record, |record| record.result.snapshot = None)?;
        }
        checkout.remove(|| retention::delete_branch_if_empty(repo, record))
    }

    /// Gives up a fit, an update or a revision that nobody will finish, and says whether it did.
    /// Half a merge would count the other results' lines as this one's work.
    fn go_back_if_cut_off(&self, checkout: &Checkout<'_>, record: &mut Record) -> Result<bool> {
        let is_cut_off = match &record.latest.end {
            None => true,
            Some(end) => {
                !end.may_go_on()
                    && (record.is_fitting()
                        || record.has_given_up()
                        || record.result.objected.is_some())
            }
        };
        let before = record.result.objected.as_ref().or(record.result.before.as_ref());
        let (Some(before), Some(own)) = (before, &record.checkout) else {
            return Ok(false);
        };
        if !is_cut_off || checkout.is_opened() {
            return Ok(false);
        }
        checkout.tear_down();
        checkout.clear_git_locks(&own.branch);
        // If that cannot be done, the checkout is saved as it is.
        let Ok((notes, new_files)) = checkout.go_back(record, before) else { return Ok(false) };
        self.write(record, |record| {
            add_notes(record, &notes);
            record.result.give_up_revision();
            record.result.go_back(new_files.clone());
            record.result.changes = None;
        })?;
        Ok(true)
    }

    /// Makes sure that removing the checkout loses nothing.
    fn save_everything(
        &self,
        checkout: &Checkout<'_>,
        record: &mut Record,
        known: Option<Imported>,
    ) -> Result<()> {
        let failed = record.result.verify.as_ref().filter(|verify| verify.failure.is_some());
        let ignored = failed.map(|verify| verify.ignored.clone()).unwrap_or_default();
        let examined = self.import(checkout, record, known).and_then(|mut imported| {
            let unheld = checkout.unheld_work(&mut imported, &ignored)?;
            Ok((imported, unheld))
        });
        let mut notes = Vec::new();
        let unheld = match examined {
            Ok((imported, unheld)) => {
                self.enter(checkout, record, &imported)?;
                unheld
            }
            // The person can put that right where they are.
            Err(error) if checkout.is_opened() => return Err(cannot_import(checkout, &error)),
            Err(error) => {
                notes.push(Note::NotImported { cause: error.message });
                vec![checkout.folder.clone()]
            }
        };
        notes.extend(checkout.set_aside(&unheld)?);
        self.write(record, |record| add_notes(record, &notes))
    }

    fn import(
        &self,
        checkout: &Checkout<'_>,
        record: &Record,
        known: Option<Imported>,
    ) -> Result<Imported> {
        if let Some(imported) = known {
            return Ok(imported);
        }
        if let Some(own) = record.checkout.as_ref().filter(|_| !self.dir.is_opened(record)) {
            // The supervisor may have died in the middle of anything.
            checkout.tear_down();
            checkout.clear_git_locks(&own.branch);
        }
        checkout.import(record)
    }

    /// Enters an import in the record. It is measured too, unless a supervisor has measured its commits.
    fn enter(
        &self,
        checkout: &Checkout<'_>,
        record: &mut Record,
        imported: &Imported,
    ) -> Result<()> {
        let is_persons = checkout.is_opened() && has_changed_work(record, imported);
        let is_lost = record.latest.end.is_none() && record.work_steps().next().is_some();
        let has_first_commit =
            |changes: &Changes| changes.commits == 0 && changes.head != imported.head;
        let changes = if is_lost || record.result.changes.as_ref().is_none_or(has_first_commit) {
            measure(&checkout.repo, record, imported).ok()
        } else {
            None
        };
        self.write(record, |record| {
            if is_persons {
                // Going back to what it was before a fit would now take the person's work out too.
                record.result.before = None;
            }
            add_notes(record, &imported.notes);
            record.take_files(imported.snapshot.clone(), imported.files.leftover_names());
            if changes.is_some() {
                record.result.changes.clone_from(&changes);
            }
            if let Some(changes) = &mut record.result.changes {
                changes.uncommitted = imported.uncommitted.len() as u64;
            }
        })
    }

    /// Changes the record, here and on disk. It writes nothing if nothing changes.
    fn write(&self, record: &mut Record, change: impl Fn(&mut Record)) -> Result<()> {
        let before = crate::store::file::bytes(record)?;
        change(record);
        if crate::store::file::bytes(record)? == before {
            return Ok(());
        }
        match self.holding {
            Holding::Attempt => self.dir.save(record),
            Holding::Review => self.dir.update(&self.context.project.lock()?, change).map(drop),
        }
    }
}

/// Whether the work differs from what is on record. Half a merge and leftovers are no work.
fn has_changed_work(record: &Record, imported: &Imported) -> bool {
    let result = &record.result;
    let found = imported.snapshot.as_ref().map_or(&imported.head, |snapshot| &snapshot.work);
    match &result.snapshot {
        Some(snapshot) => snapshot.work != *found,
        None => result.changes.as_ref().is_some_and(|changes| changes.head != *found),
    }
}

fn cannot_import(checkout: &Checkout<'_>, error: &Error) -> Error {
    Error::refusal(format!(
        "the work in {} cannot be brought out: {error}",
        checkout.folder.display()
    ))
}

/// Adds the notes that no attempt has yet.
fn add_notes(record: &mut Record, notes: &[Note]) {
    for note in notes {
        if record.attempts().all(|attempt| !attempt.notes.contains(note)) {
            record.latest.notes.push(note.clone());
        }
    }
}
