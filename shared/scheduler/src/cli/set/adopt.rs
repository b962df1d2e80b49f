//! `jsc-set --adopt` takes over the state of a project that has moved, or of a renamed job.
//!
//! The old settings are removed last, so an adoption that is interrupted can be repeated.

use crate::checkout::Checkout;
use crate::start::reconcile;
use crate::store::identity::{Identity, id_of};
use crate::store::project::{self, all_states};
use crate::store::{
    Context, Journal, LiveLedger, Project, Queue, Record, RunDir, SettingsFile, file, paths,
};
use bstr::ByteSlice;
use jsc_base::output::{say, warn};
use jsc_base::{Error, Result, atomic, paths_in, places::absolute, read_regular, show, text};
use jsc_filters::sources::schedule::named;
use jsc_filters::wire::Schedule;
use std::fs;
use std::path::{Path, PathBuf};

/// Gives the settings and history of the job that was named `old` to the job `new`.
pub(super) fn job(context: &Context, schedule: &Schedule, old: &str, new: &str) -> Result<()> {
    let (project, old) = (&context.project, old.trim_start_matches('/'));
    if named(schedule, old).is_ok() || schedule.unreadable_for(old).is_some() {
        return Err(Error::input(format!("`{old}` still exists, so it cannot be adopted")));
    }
    let locked = project.lock()?;
    let mut settings = SettingsFile::load(&project.state)?;
    let mut snapshot = reconcile::ledger_to_change(context, &locked)?;
    let live = &mut snapshot.live;
    let (old_settings, history) = (settings.jobs.remove(old), live.ledger.jobs.get(old).cloned());
    if old_settings.is_none() && history.is_none() {
        return Err(Error::input(format!(
            "this project has no settings or history for {}: `jsc-set` lists the names it knows",
            text::quote(old)
        )));
    }
    if let Some(open) = live.ledger.open.iter().find(|open| open.job == old) {
        return Err(in_flight(&open.run));
    }
    edit_records(&project.state, |record| {
        let names = [Some(&mut record.job), record.resumed_by.as_mut()].into_iter().flatten();
        names.filter(|name| *name == old).map(|name| *name = new.into()).count() > 0
    })?;
    let [from, to] = [old, new].map(|name| Journal::of(&project.state, name));
    move_unless_present(from.path(), to.path())?;
    live.ledger.history(new).adopt(history.unwrap_or_default());
    live.save(&locked)?;

    let own = settings.jobs.entry(new.into()).or_default();
    own.adopt(old_settings.unwrap_or_default());
    own.former_names.push(old.into());
    settings.save(project, &locked)?;
    live.ledger.jobs.remove(old);
    live.save(&locked)?;
    say(format_args!("{new} has taken over the settings and history of {old}"))
}

/// Moves the state of the project that was at `old` into this project's folder.
pub(super) fn project(context: &Context, old: &Path) -> Result<()> {
    let (project, old) = (&context.project, resolve(old));
    let from = find_state(project, &old)?;
    let locked = project.lock()?;
    let mut settings = SettingsFile::load(&project.state)?;
    settings.read_from(project);
    if from == project.state {
        // Only a worktree has moved. The repository, and so its state, is where it was.
        reroot_records(project)?;
        settings.save(project, &locked)?;
        return say(format_args!("the clock now reads {}", project.root.display()));
    }
    let _old_locked = project::lock(&from)?;
    let old_settings = SettingsFile::load(&from)?;
    let old_live = LiveLedger::read(&from)?;
    if let Some(run) = old_live.in_flight.first() {
        return Err(in_flight(&run.record.id));
    }
    if paths::queue(&from).exists() {
        // The two queues have given the same ids to different tasks.
        if Queue::load(&project.state)?.listed().next().is_some() {
            return Err(Error::input(
                "both places have a queue: take out this one's tasks with `jsc-queue --remove` first, and queue them again afterwards",
            ));
        }
        atomic::remove(&paths::queue(&project.state))?;
    }
    let mut snapshot = reconcile::ledger_to_change(context, &locked)?;

    let records = RunDir::all(&from)?.into_iter().map(|run| paths::record(&run.0));
    for path in records.chain([paths::ledger(&from)]) {
        replace_paths(&path, &from, &project.state)?;
    }
    let old_ledger = LiveLedger::read(&from)?.into_stored();
    for entry in Vec::from_iter(paths_in(&from)) {
        let target = project.state.join(entry.file_name().unwrap_or_default());
        if entry.is_dir()
            || [paths::share, paths::gaps, paths::queue].iter().any(|path| path(&from) == entry)
        {
            merge(&entry, &target)?;
        }
    }
    reroot_records(project)?;
    repair_checkouts(context)?;
    snapshot.live.ledger.adopt(old_ledger);
    snapshot.live.save(&locked)?;
    settings.adopt(old_settings);
    settings.save(project, &locked)?;
    // Only files are removed. A folder that still holds anything stays.
    for entry in paths_in(&from) {
        let _ = fs::remove_file(&entry).or_else(|_| fs::remove_dir(&entry));
    }
    let _ = fs::remove_dir(&from);
    say(format_args!("took over the settings, history and kept checkouts of {}", old.display()))
}

fn in_flight(run: &str) -> Error {
    Error::input(format!("run {run} is in flight: wait for it to end, or use `jsc-ctl stop {run}`"))
}

/// Makes a path absolute, and resolves `..` and links in the part of it that still exists.
fn resolve(path: &Path) -> PathBuf {
    let path = absolute(path);
    let resolved = path.ancestors().find_map(|existing| {
        Some(existing.canonicalize().ok()?.join(path.strip_prefix(existing).ok()?))
    });
    absolute(&resolved.unwrap_or(path))
}

/// Finds the state folder of the project that was at `old` and is no longer there.
fn find_state(project: &Project, old: &Path) -> Result<PathBuf> {
    let (mut gone, mut still_exists) = (Vec::new(), false);
    for state in all_states()? {
        let Ok(settings) = SettingsFile::load(&state) else { continue };
        if !settings.roots.iter().any(|root| resolve(Path::new(root)) == old) {
            continue;
        }
        let has_moved = state == project.state && !old.exists();
        if has_moved || Project::of_state(&state, &settings).is_err() {
            gone.push(state);
        } else {
            still_exists = true;
        }
    }
    // If several repositories have been at that path, this one's own state is the one to take.
    let id = project.git_dir.as_deref().and_then(id_of);
    let is_own = |state: &PathBuf| id.is_some() && Identity::load(state).map(|it| it.id) == id;
    let modified = |state: &PathBuf| state.metadata().and_then(|it| it.modified()).ok();
    let best = gone
        .into_iter()
        .max_by_key(|state| (*state != project.state, is_own(state), modified(state)));
    best.ok_or_else(|| {
        let old = old.display();
        Error::input(if still_exists {
            format!("the project at {old} still exists, so it cannot be adopted")
        } else {
            format!("there are no settings for a project at {old}: `jsc-tick --all` names the projects that are gone")
        })
    })
}

fn move_unless_present(from: &Path, to: &Path) -> Result<()> {
    if !from.exists() || to.exists() {
        return Ok(());
    }
    fs::rename(from, to).map_err(|error| Error::writing(to, &error))
}

/// Moves a file or folder, or the entries of a folder that exists in both places.
fn merge(from: &Path, to: &Path) -> Result<()> {
    move_unless_present(from, to)?;
    Vec::from_iter(paths_in(from)).iter().try_for_each(|entry| {
        move_unless_present(entry, &to.join(entry.file_name().unwrap_or_default()))
    })
}

/// Rewrites the paths under `from` in a JSON file. It works on the text, because paths also appear
/// inside messages.
fn replace_paths(path: &Path, from: &Path, to: &Path) -> Result<()> {
    let Ok(bytes) = read_regular(path, file::SIZE) else { return Ok(()) };
    let [from, to] = [from, to].map(|state| {
        let quoted = serde_json::Value::from(show(state) + "/").to_string();
        quoted[1..quoted.len() - 1].to_owned()
    });
    if !bytes.contains_str(&from) {
        return Ok(());
    }
    atomic::write(path, &bytes.replace(from, to))
}

/// Saves each record that `edit` says it has changed. A damaged record stays as it is.
fn edit_records(state: &Path, edit: impl Fn(&mut Record) -> bool) -> Result<()> {
    atomic::remove(&crate::store::paths::results(state))?;
    for dir in RunDir::all(state)? {
        if let Ok(Some(mut record)) = dir.load()
            && edit(&mut record)
        {
            dir.save(&record)?;
        }
    }
    Ok(())
}

/// Points the runs that began in a checkout that is gone at this one.
fn reroot_records(project: &Project) -> Result<()> {
    edit_records(&project.state, |record| {
        if Project::at(record.root.clone().into()).is_ok_and(|it| it.state == project.state) {
            return false;
        }
        record.root = show(&project.root);
        true
    })
}

/// A checkout finds the objects that it borrows by their path, which has changed.
fn repair_checkouts(context: &Context) -> Result<()> {
    let Some(repo) = context.repo()? else { return Ok(()) };
    for name in crate::checkout::names_of_runs(repo.state) {
        let record = RunDir::of_checkout(repo.state, &name).and_then(|dir| dir.load().ok()?);
        let checkout = record.map(|record| Checkout::latest(repo, &record));
        if let Some(checkout) =
            checkout.filter(|checkout| !checkout.is_the_users() && checkout.may_hold_work())
            && let Err(why) = checkout.reattach()
        {
            let folder = checkout.folder.display();
            warn(format_args!("the files in {folder} are kept, but git cannot use them: {why}"));
        }
    }
    Ok(())
}
