//! The folders of a project's runs, and the state that a record and its lock add up to.

use super::project::subfolders;
use super::{AttemptKind, Cause, Loaded, Locked, Prompts, Record, changed, file, migrate, paths};
use jsc_base::{Error, Result, exit::cause};

use jsc_base::{Lock, atomic, digest, lock, text};
use jsc_filters::wire::RunState;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

const PROMPTS: &str = "prompt.json";
/// The disk space that is set aside for what an attempt adds to its record.
const SPARE: usize = 64 << 10;

/// A new run id, such as `42-9f3c1a2b7d0e`. The number orders the project's runs whatever the clock
/// does, and the random part makes the id unique across machines.
pub(crate) fn new_id(sequence: u64) -> String {
    format!("{sequence}-{}", &digest::short(digest::random_uuid())[..12])
}

/// The number of the newest of [`RunDir::all`]; 0 if there is none.
pub(crate) fn last_sequence(runs: &[RunDir]) -> u64 {
    runs.first().and_then(|run| sequence_of(run.id())).unwrap_or(0)
}

pub(crate) fn sequence_of(id: &str) -> Option<u64> {
    text::digits(id.split_once('-')?.0)
}

/// Ids come from checks and from other machines; only one of this form may become a path.
fn is_id(id: &str) -> bool {
    id.len() <= 64
        && sequence_of(id).is_some()
        && id.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
}

/// A run as it stands now.
#[derive(Clone, Debug)]
pub(crate) struct ObservedRun {
    pub record: Record,
    pub state: RunState,
    /// The supervisor is gone, but the process of its last step is still alive.
    pub orphaned: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct RunDir(pub PathBuf);

impl RunDir {
    pub(crate) fn of(state: &Path, id: &str) -> Option<RunDir> {
        is_id(id).then(|| RunDir(paths::runs(state).join(id)))
    }

    /// Newest first.
    pub(crate) fn all(state: &Path) -> Loaded<Vec<RunDir>> {
        let mut runs: Vec<_> = subfolders(&paths::runs(state))?.into_iter().map(RunDir).collect();
        runs.retain(|run| is_id(run.id()));
        runs.sort_by_cached_key(|run| std::cmp::Reverse(sequence_of(run.id())));
        Ok(runs)
    }

    pub(crate) fn id(&self) -> &str {
        self.0.file_name().and_then(|name| name.to_str()).unwrap_or_default()
    }

    /// Its project's state folder.
    pub(crate) fn state(&self) -> &Path {
        self.0.ancestors().nth(2).unwrap_or(&self.0)
    }

    pub(crate) fn log(&self) -> PathBuf {
        paths::log(&self.0)
    }

    fn part(&self, attempt: usize, kind: &str) -> PathBuf {
        self.0.join(format!("{attempt}.{kind}"))
    }

    /// What an attempt is told.
    pub(crate) fn prompts(&self, attempt: usize) -> Result<Prompts> {
        let stored = file::load(&self.part(attempt, PROMPTS), "start the run again")?;
        stored.map_or_else(|| migrate::prompts(|kind| self.part(attempt, kind)), Ok)
    }

    /// Asks the attempt's supervisor to end it. The file's name is the whole request, so that a
    /// run can be stopped on a full disk.
    pub(crate) fn ask_to_end(&self, attempt: usize, cause: Cause) -> Result<()> {
        atomic::append_to(&self.part(attempt, &cause.to_string())).map(drop)
    }

    /// What the attempt has been asked to end for. A request to stop wins over one to suspend.
    pub(crate) fn asked_to_end(&self, attempt: usize) -> Option<Cause> {
        [Cause::Handoff, Cause::Stop, Cause::Ousted, Cause::Suspension]
            .into_iter()
            .find(|cause| self.part(attempt, &cause.to_string()).exists())
    }

    pub(crate) fn lock_path(&self, attempt: usize) -> PathBuf {
        self.part(attempt, "lock")
    }

    pub(crate) fn load(&self) -> Loaded<Option<Record>> {
        file::load(&paths::record(&self.0), "remove it, and the run counts as lost")
    }

    pub(crate) fn observe(&self) -> Loaded<Option<ObservedRun>> {
        let mut unlocked = None;
        loop {
            let Some(mut record) = self.load()? else { return Ok(None) };
            let attempt = &record.latest;
            let running = unlocked != Some(record.number()) && self.is_locked(record.number())?;
            let orphaned = !running
                && attempt.end.is_none()
                && attempt.process().is_some_and(|process| process.is_alive());
            let state = match &attempt.end {
                _ if running => RunState::Running,
                Some(end) => end.state(),
                // It may have ended between the read and the probe.
                None if unlocked.replace(record.number()) != Some(record.number()) => continue,
                None if orphaned => RunState::Running,
                // A revival that never reached its agent has changed nothing.
                None if attempt.kind == AttemptKind::Revival && !attempt.reached_agent() => {
                    RunState::Suspended
                }
                None => RunState::Lost,
            };
            let is_unchanged = state == RunState::Lost && record.pass_over_lost_update();
            let state = if is_unchanged { RunState::Ok } else { state };
            return Ok(Some(ObservedRun { record, state, orphaned }));
        }
    }

    /// The id of the queue's task that the run is for.
    pub(crate) fn task(&self) -> Option<String> {
        self.load().ok()??.task().map(String::from)
    }

    /// What a message calls the run.
    pub(crate) fn name(&self) -> String {
        name_of(self.id(), self.task().as_deref())
    }

    /// Like [`RunDir::observe`], for a run that must have a record.
    pub(crate) fn require(&self) -> Result<ObservedRun> {
        self.observe()?.ok_or_else(|| Error::input(format!("run {} has no record", self.id())))
    }

    /// Changes the record of a run that has ended, and returns it as it then is. One that is running is
    /// left to its supervisor. The project's lock keeps a new attempt from beginning meanwhile.
    pub(crate) fn update(&self, _: &Locked, change: impl FnOnce(&mut Record)) -> Result<Record> {
        let ObservedRun { mut record, state, .. } = self.require()?;
        let before = file::bytes(&record)?;
        change(&mut record);
        if state != RunState::Running && file::bytes(&record)? != before {
            let _index = Lock::wait_for(&paths::results_lock(self.state()))?;
            changed::announce(self.state(), self.id())?;
            file::save(&paths::record(&self.0), &record)?;
        }
        Ok(record)
    }

    /// The lock that `jsc-review` holds while it acts on the run, or a person works in it.
    pub(crate) fn review_lock_path(&self) -> PathBuf {
        paths::run_review_lock(&self.0)
    }

    /// Whether a person has the run, so that no tick may continue it.
    pub(crate) fn is_taken_over(&self, record: &Record) -> bool {
        let is_held = |path: PathBuf| lock::is_held(&path).unwrap_or(false);
        is_held(self.review_lock_path())
            || self.is_opened(record)
            || (paths::reservation(&self.0).exists() && is_held(paths::review_lock(self.state())))
    }

    /// Whether `jsc-review open` has given a person a folder with the run's work.
    pub(crate) fn is_opened(&self, record: &Record) -> bool {
        paths::opened(self.state()).join(record.checkout_name()).exists()
            || (record.result.is_handed_over
                && record.checkout.is_some()
                && record.folder().exists())
    }

    /// The newest run that has taken over this one's work after a handoff.
    pub(crate) fn successor(&self, record: &Record) -> Loaded<Option<RunDir>> {
        let has_handed_off =
            record.latest.end.as_ref().is_some_and(|end| end.cause == Cause::Handoff);
        if record.checkout.is_none() || !has_handed_off {
            return Ok(None);
        }
        let goes_on = |dir: &RunDir| {
            dir.load()
                .ok()
                .flatten()
                .is_some_and(|later| later.checkout_name() == record.checkout_name())
        };
        Ok(RunDir::all(self.state())?
            .into_iter()
            .take_while(|dir| dir.id() != record.id)
            .find(goes_on))
    }

    /// The run that the checkout of this name belongs to now.
    pub(crate) fn of_checkout(state: &Path, name: &str) -> Option<RunDir> {
        let first = RunDir::of(state, name)?;
        Some(first.successor(&first.load().ok()??).ok()?.unwrap_or(first))
    }

    pub(crate) fn is_locked(&self, attempt: usize) -> Loaded<bool> {
        let path = self.lock_path(attempt);
        lock::is_held(&path)
            .map_err(|error| file::damage(&path, format!("it cannot be probed: {}", cause(&error))))
    }

    /// Writes a record with a new attempt, and returns the attempt's lock. The lock is taken first, so
    /// that no reader sees the attempt without it. Disk space is set aside for the end, so that a
    /// disk that fills up cannot hide a success.
    pub(crate) fn begin(&self, record: &Record, prompts: &Prompts) -> Result<Lock> {
        let lock = Lock::wait_for(&self.lock_path(record.number()))?;
        let bytes = file::bytes(record)?;
        // The record's write makes these two last as well, since they are in the same folder.
        atomic::write_whole(&self.part(record.number(), PROMPTS), &file::bytes(prompts)?)?;
        atomic::write_unsynced(&paths::spare(&self.0), &vec![b' '; bytes.len() + SPARE])?;
        atomic::write(&paths::record(&self.0), &bytes)?;
        Ok(lock)
    }

    /// Saves the record of an attempt in flight. Only the holder of its lock may.
    pub(crate) fn save(&self, record: &Record) -> Result<()> {
        file::save(&paths::record(&self.0), record)
    }

    /// Saves a record whose news need not survive a power cut, such as the identity of a process.
    pub(crate) fn save_progress(&self, record: &Record) -> Result<()> {
        atomic::write_whole(&paths::record(&self.0), &file::bytes(record)?)
    }

    /// Saves a record with its end, in the room that was set aside.
    pub(crate) fn finish(&self, record: &Record) -> Result<()> {
        let bytes = file::bytes(record)?;
        let in_place =
            File::options().write(true).open(paths::spare(&self.0)).and_then(|mut spare| {
                spare.write_all(&bytes)?;
                spare.set_len(bytes.len() as u64)?;
                spare.sync_all()?;
                fs::rename(paths::spare(&self.0), paths::record(&self.0))?;
                File::open(&self.0)?.sync_all()
            });
        in_place.or_else(|_| self.save(record))
    }

    pub(crate) fn remove(&self) -> Result<()> {
        fs::remove_dir_all(&self.0).map_err(|error| Error::writing(&self.0, &error))
    }
}

/// The number by which people name a run within its project.
pub(crate) fn number_of(id: &str) -> &str {
    id.split('-').next().unwrap_or(id)
}

/// What a message calls a run: its task's id, or else `run` and its number.
pub(crate) fn name_of(id: &str, task: Option<&str>) -> String {
    match task {
        Some(task) => task.into(),
        None => format!("run {}", number_of(id)),
    }
}
