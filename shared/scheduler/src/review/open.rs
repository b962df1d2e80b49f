//! `open` hands a run's work and conversation to a person, in a worktree of their repository.

use super::{Claimed, Session};
use crate::agent;
use crate::checkout::{Checkout, start};
use crate::program::{Role, Site, Wait};
use crate::results::work::Work;
use crate::store::{Context, Record, RunDir};
use jsc_base::child::{self, Status};
use jsc_base::output::{self, say};
use jsc_base::{Error, Exit, Result, places::var, show};
use jsc_filters::wire::{MarkKind, RunState};
use jsc_git::{CommitId, Repo};
use signal_hook::consts::{SIGINT, SIGQUIT};
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// The command that continues the run's conversation interactively, or a shell if it has none.
fn interactive_command(record: &Record, folder: &Path) -> Vec<String> {
    let adapter = agent::adapter(&record.config);
    let resume = record.conversation.as_ref().and_then(|id| adapter.interactive(id, &show(folder)));
    let Some(mut words) = resume else { return vec![var("SHELL").unwrap_or(child::SHELL.into())] };
    if let Some(model) = &record.config.model {
        words.extend(["--model".into(), model.clone()]);
    }
    words
}

/// A suspended run can be opened too, and goes on from what the person leaves.
fn claim(session: &Session<'_>, dir: &RunDir) -> Result<Claimed> {
    session.claim_unless(dir, |state| state == RunState::Running)
}

/// Prints the command. The run stays the person's until they decide on it, or remove the worktree.
pub(crate) fn print(context: &Context, dir: &RunDir) -> Result<Exit> {
    let session = Session::begin(context)?;
    let mut claimed = claim(&session, dir)?;
    let folder = prepare(&session, &mut claimed)?;
    let command = child::quote_all(&interactive_command(&claimed.run.record, &folder));
    say(format_args!("cd {} && {command}", child::quote(&show(&folder)))).map(|()| Exit::DONE)
}

/// Runs the command. Afterwards, what is uncommitted goes into the snapshot, and the worktree is removed.
pub(crate) fn run(context: &Context, dir: &RunDir) -> Result<Exit> {
    let session = Session::begin(context)?;
    let mut claimed = claim(&session, dir)?;
    let mut program = interactive_command(&claimed.run.record, Path::new("")).remove(0);
    if !program.contains('/') {
        program = show(&context.env()?.find(&program).map_err(Error::refusal)?);
    }
    let folder = prepare(&session, &mut claimed)?;
    let mut words = interactive_command(&claimed.run.record, &folder);
    words[0] = program;
    // Other runs can be reviewed meanwhile.
    drop(session);

    let (name, place) = (&claimed.name, folder.display());
    output::warn(format_args!("{name} is yours until you leave this session, in {place}"));
    // The keys that interrupt the agent reach this process too, and must not end it.
    for signal in [SIGINT, SIGQUIT] {
        let _ = signal_hook::flag::register(signal, Arc::default());
    }
    let site = Site::new(context.env()?, &folder);
    let status = site.program(Role::Person, &words).run(Wait::AtTerminal).status;
    let known = claimed.run.record.latest.notes.clone();
    Session::begin(context)?.close(&mut claimed)?;
    for note in claimed.run.record.latest.notes.iter().filter(|note| !known.contains(note)) {
        output::warn(note);
    }
    match status {
        Status::NotStarted(why) => Err(Error::input(format!("cannot start {}: {why}", words[0]))),
        status => Ok(Exit::yes_if(status == Status::Exited(0))),
    }
}

/// Makes the worktree unless it is there, and returns the folder in which the person is to work.
fn prepare(session: &Session<'_>, claimed: &mut Claimed) -> Result<PathBuf> {
    let repo = session.context.repo()?;
    claimed.require_undecided(repo.as_ref())?;
    let (Some(repo), Some(own)) = (repo, claimed.run.record.checkout.clone()) else {
        return Ok(claimed.run.record.folder().into());
    };
    let worktree = Checkout::opened(repo, &claimed.run.record);
    if worktree.may_hold_work() {
        return Ok(worktree.folder);
    }
    session.close(claimed)?;

    // A person needs no skill in the checkout.
    let mut record = Record { skill: None, ..claimed.run.record.clone() };
    start::resolve(session.context, &repo, &mut record)?;
    let branches = jsc_git::Branches::read_some(&repo, &[&own.branch])?;
    if let Some(path) = branches.worktree_of(&own.branch).filter(|path| Path::new(path).exists()) {
        let name = &claimed.name;
        return Err(Error::refusal(format!(
            "the branch of {name} is checked out in {path}: switch to another branch there first"
        )));
    }
    let tip = start::update_branch(&repo, &own, &record)?;
    session.update(claimed, |stored| {
        // If the branch had to be made again, the run's empty work now begins there.
        let empty = stored.result.changes.as_mut().filter(|changes| changes.commits == 0);
        if let (Some(changes), Some(start)) = (empty, &record.result.start) {
            changes.base = start.clone();
            changes.head = start.clone();
        }
        stored.result.start = record.result.start.clone();
    })?;
    confirm_hooks(&repo, &record, &tip)?;
    worktree.open(&own.branch, &tip, record.result.snapshot.as_ref())?;
    if record.is_resolving() && record.result.before.is_some() {
        output::warn("it was cut short while it was merged with other results: see `git status`");
    }
    if let Some(line) = &record.config.setup {
        output::warn(format_args!("the setup command has not been run there: {line}"));
    }
    Ok(worktree.folder)
}

/// Asks before files are checked out that would run unconfined, with no command of the person's.
fn confirm_hooks(repo: &Repo<'_>, record: &Record, tip: &CommitId) -> Result<()> {
    let mut files = Vec::new();
    for commit in [tip].into_iter().chain(record.result.snapshot.as_ref().map(|kept| &kept.whole)) {
        let marks =
            Work::of_run(repo, record, commit)?.measure(repo, Some(&record.config), &[])?.marks;
        files.extend(
            marks
                .into_iter()
                .filter(|mark| mark.mark == MarkKind::Hooks)
                .flat_map(|mark| mark.paths),
        );
    }
    files.sort();
    files.dedup();
    if files.is_empty() {
        return Ok(());
    }
    output::warn(format_args!(
        "the work changes files that your git, shell, editor or agent may run there, outside the sandbox: {}",
        files.join(", ")
    ));
    output::complain("Open it all the same? [y/N]");
    match super::terminal::line("")?.map(|answer| answer.to_lowercase()).as_deref() {
        Some("y" | "yes") => Ok(()),
        _ => Err(Error::refusal(
            "it was not opened. `jsc-review show -p` prints those files' changes without running anything",
        )),
    }
}
