//! `open` hands a run's worktree and conversation to a person.

use super::{Claimed, Session, refusal};
use crate::base::exit::{Error, Exit, Result, cause};
use crate::base::output::say;
use crate::base::places::{show, var};
use crate::base::{child, output};
use crate::git::command::Git;
use crate::run::worktree::discard::worktree_state;
use crate::run::worktree::{self, base, baseline};
use crate::store::changed;
use crate::store::context::Context;
use crate::store::note::{KeptReason, Note};
use crate::store::record::Record;
use crate::store::runs::RunDir;
use crate::wire::schedule::Agent;
use signal_hook::consts::{SIGINT, SIGQUIT};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::Arc;

/// The command that continues the run's conversation interactively, or a shell if it has none.
fn interactive_command(record: &Record) -> Vec<String> {
    let Some(id) = record.conversation.as_deref().filter(|_| record.config.runner.is_none()) else {
        return vec![var("SHELL").unwrap_or(child::SHELL.into())];
    };
    let folder = show(record.folder());
    let mut words = match record.config.agent {
        // With the snapshot on, the first system prompt would go on saying that nobody is watching.
        Agent::ClaudeCode => vec!["claude", "--resume", id, "--system-prompt-snapshot", "off"],
        Agent::Codex => {
            // Its daemon would hold the conversation after the person has left, and fail a reply.
            let resume = ["codex", "resume", "--no-daemon", "-C", &folder, id];
            // It would look for the run's permission profile, which existed for that call alone, and
            // would go on never asking for an approval.
            let permissions = ["--sandbox", "workspace-write", "--ask-for-approval", "on-request"];
            [&resume[..], &permissions].concat()
        }
    };
    words.extend(record.config.model.iter().flat_map(|model| ["--model", model]));
    words.into_iter().map(String::from).collect()
}

/// Prints the command. The run stays the person's until they decide on it, or its worktree is gone.
pub(crate) fn print(context: &Context, dir: &RunDir) -> Result<Exit> {
    let session = Session::begin(context)?;
    let mut claimed = session.claim(dir)?;
    prepare(&session, &mut claimed)?;
    session.amend(&mut claimed, |record| record.result.is_handed_over = true)?;
    let record = &claimed.run.record;
    let words: Vec<_> = interactive_command(record).iter().map(|word| child::quote(word)).collect();
    say(format_args!("cd {} && {}", child::quote(&show(record.folder())), words.join(" ")))
        .map(|()| Exit::DONE)
}

/// Runs the command, and afterwards removes the worktree unless it holds uncommitted work.
pub(crate) fn run(context: &Context, dir: &RunDir) -> Result<Exit> {
    let session = Session::begin(context)?;
    let mut claimed = session.claim(dir)?;
    let words = interactive_command(&claimed.run.record);
    let program = if words[0].contains('/') {
        words[0].clone().into()
    } else {
        context.env()?.find(&words[0]).map_err(refusal)?
    };
    prepare(&session, &mut claimed)?;
    // Other runs can be reviewed meanwhile.
    drop(session);
    let folder = claimed.run.record.folder();
    output::warn(format_args!(
        "run {} is yours until you leave this session, in {}",
        claimed.number(),
        folder.display()
    ));
    // The keys that interrupt the agent reach this process too, and must not end it.
    for signal in [SIGINT, SIGQUIT] {
        let _ = signal_hook::flag::register(signal, Arc::default());
    }
    let status = context
        .env()?
        .apply(Command::new(&program))
        .args(&words[1..])
        .current_dir(folder)
        .env("PWD", folder)
        .status();
    take_back(&Session::begin(context)?, &mut claimed)?;
    let status = status.map_err(|error| {
        Error::input(format!("cannot start {}: {}", program.display(), cause(&error)))
    })?;
    Ok(Exit::yes_if(status.success()))
}

/// Makes the worktree again if it is gone, and sets it up.
fn prepare(session: &Session<'_>, claimed: &mut Claimed) -> Result<()> {
    let repo = session.context.repo()?;
    claimed.require_undecided(repo.as_ref())?;
    let mut record = claimed.run.record.clone();
    let (Some(repo), Some(tree)) = (repo, record.worktree.clone()) else { return Ok(()) };
    if worktree::is_ready(&repo, &tree) {
        return Ok(worktree::take_branch_back(&repo, &tree)?);
    }
    // A person needs no skill in the checkout.
    record.skill = None;
    base::resolve(&repo, &mut record)?;
    let tree = record.worktree.unwrap_or(tree);
    let kept = Note::WorktreeKept { path: tree.path.clone(), reason: KeptReason::WorkGoesOn };
    worktree::create(&repo, &tree)?;
    session.amend(claimed, |record| {
        // If the branch had to be made again, the run's empty work now begins there.
        if let (Some(changes), Some(commit)) =
            (record.result.changes.as_mut().filter(|it| it.commits == 0), &tree.made_at)
        {
            changes.base = commit.clone();
            changes.head = commit.clone();
        }
        record.worktree = Some(tree.clone());
        record.latest.notes.push(kept);
    })?;
    let (folder, Some(line)) = (Path::new(&tree.path), &record.config.setup) else { return Ok(()) };
    output::warn(format_args!("setting up the worktree: {line}"));
    let mut setup = repo.git.env.apply(child::shell(line));
    setup
        .current_dir(folder)
        .env("PWD", folder)
        .env("JSC_PROJECT", repo.git.dir)
        .stdin(Stdio::null())
        .stdout(std::io::stderr());
    if !setup.status().is_ok_and(|status| status.success()) {
        output::warn("the setup line failed");
    }
    baseline::record(&Git { dir: folder, ..repo.git }, &[])
}

/// Records what the person has left uncommitted, and removes the worktree if that is nothing.
fn take_back(session: &Session<'_>, claimed: &mut Claimed) -> Result<()> {
    let Some(repo) = session.context.repo()? else { return Ok(()) };
    let Some((_, paths)) = worktree_state(&repo, &claimed.run.record)? else { return Ok(()) };
    let mut record = claimed.run.record.clone();
    record.latest.notes.retain(|note| !matches!(note, Note::WorktreeKept { .. }));
    let known = record.latest.notes.len();
    worktree::release(session.context, &claimed.dir, &mut record);
    record.latest.notes[known..].iter().for_each(output::warn);
    record.result.is_handed_over = false;
    record.result.changes.iter_mut().for_each(|changes| changes.uncommitted = paths.len() as u64);
    session.amend(claimed, |stored| *stored = record)?;
    changed::mark(repo.state, claimed.dir.id())
}
