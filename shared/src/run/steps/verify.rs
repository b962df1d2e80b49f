//! The verify step: one round of committing the work and running the verify line on it.

use super::commit;
use crate::base::text;
use crate::git::command::Git;
use crate::git::commit::CommitId;
use crate::git::error::GitResult;
use crate::git::patch;
use crate::git::staging::OWN_IDENTITY;
use crate::results::{changes, earlier};
use crate::run::control::Stop;
use crate::run::process::{self, Ending, Process};
use crate::run::supervisor::Supervisor;
use crate::run::worktree::baseline;
use crate::run::worktree::baseline::Baseline;
use crate::store::note::Note;
use crate::store::picks::Publish;
use crate::store::result::{DropKind, Dropped, Verification, VerifyFailure};
use crate::store::run_config::RunConfig;
use crate::store::step::{StepKind, Verdict};
use std::collections::HashSet;
use std::fs;

/// The pathspecs of the tests, unless `--tests` gives others.
const DEFAULT_TESTS: [&str; 2] = [":(icase)*test*", ":(icase)*spec*"];

/// A run's work in git. A run outside git has none, and its line is due in every round.
struct Work {
    base: CommitId,
    head: CommitId,
    uncommitted: Vec<String>,
    /// A commit of `head` and the uncommitted files together.
    whole: CommitId,
}

pub(super) fn run(supervisor: &mut Supervisor<'_>) -> Result<(), Stop> {
    let found = verify(supervisor)?;
    if let Some(StepKind::Verify { verdict }) = supervisor.step() {
        *verdict = Some(found);
    }
    Ok(())
}

fn verify(supervisor: &mut Supervisor<'_>) -> Result<Verdict, Stop> {
    let record = supervisor.record.clone();
    let (config, git) = (&record.config, Git::new(record.folder(), supervisor.env));
    let own_branch =
        record.worktree.as_ref().map(|it| &it.branch).filter(|_| config.publish >= Publish::Commit);
    let mut refused =
        own_branch.map(|branch| commit::leftovers(supervisor, branch)).transpose()?.flatten();
    let work = examine(supervisor, &git)?;
    if record.result.question.is_some() || work.as_ref().is_some_and(|work| work.whole == work.base)
    {
        return Ok(Verdict::NotDue);
    }
    let rounds_before = super::failed_rounds(&record);
    if rounds_before > 0
        && work
            .as_ref()
            .zip(record.result.verify.as_ref())
            .is_some_and(|(work, last)| work.is_same(&git, last))
    {
        supervisor.log.line("[the fix round changed nothing]");
        return Ok(Verdict::Unchanged);
    }
    if let Some(work) = work.as_ref().filter(|_| !config.protect.is_empty()) {
        let touched = git.changed_paths([&work.base, &work.whole], "ADMT", &config.protect)?;
        if !touched.is_empty() {
            refused = Some((VerifyFailure::Protected(text::first_few(touched, 10)), String::new()));
        }
    }
    let (failure, output) = match refused {
        Some((failure, output)) => (Some(failure), output),
        None => run_line(supervisor, &git, work.as_ref())?,
    };
    supervisor.log.line(
        &failure.as_ref().map_or("[verify passed]".into(), |it| format!("[verify failed: {it}]")),
    );
    let verdict = match (&failure, &work) {
        (Some(_), _) => Verdict::Failed,
        (None, Some(work)) if drop_if_duplicate(supervisor, [&work.base, &work.whole]) => {
            Verdict::Duplicate
        }
        (None, Some(work))
            if !edited_tests(&git, config, [&work.base, &work.whole])?.is_empty() =>
        {
            Verdict::PassedWithEditedTests
        }
        (None, _) => Verdict::Passed,
    };
    supervisor.record.result.verify = Some(Verification {
        commit: work.as_ref().map(|work| work.head.clone()),
        work: work.map(|work| work.whole),
        rounds: rounds_before + 1,
        output: if failure.is_some() { output } else { String::new() },
        failure,
        passes_old_tests: None,
    });
    Ok(verdict)
}

fn examine(supervisor: &mut Supervisor<'_>, git: &Git<'_>) -> Result<Option<Work>, Stop> {
    let (Some(repo), Some(head)) = (supervisor.context.repo()?, supervisor.head()) else {
        return Ok(None);
    };
    let Some(base) = changes::base_of(&repo, &supervisor.record, &head) else { return Ok(None) };
    let uncommitted = supervisor.uncommitted()?;
    let whole = git.snapshot(&head, &uncommitted, "Uncommitted work", &OWN_IDENTITY)?;
    Ok(Some(Work { base, head, uncommitted, whole }))
}

impl Work {
    /// Whether an earlier round saw the same commit and the same files.
    fn is_same(&self, git: &Git<'_>, earlier: &Verification) -> bool {
        let has_same_files =
            |other: &CommitId| git.read(&["diff-tree", "--quiet", other, &self.whole]).is_ok();
        earlier.commit.as_ref() == Some(&self.head)
            && earlier.work.as_ref().is_some_and(has_same_files)
    }
}

/// Drops the run if an earlier one has offered the same patch, and says whether it did. Work on a
/// branch that is not the run's own, or that is already published, is never dropped.
pub(super) fn drop_if_duplicate(
    supervisor: &mut Supervisor<'_>,
    [base, work]: [&CommitId; 2],
) -> bool {
    let record = &supervisor.record;
    if record.worktree.as_ref().is_none_or(|worktree| worktree.named)
        || record.result.pushed.is_some()
    {
        return false;
    }
    let patch = || patch::digest(&supervisor.context.repo().ok()??, base, work);
    let Some(of) = earlier::with_patch(supervisor.context, record, patch) else { return false };
    supervisor.log.line(&format!("[run {of} has made the same change, so this one is dropped]"));
    supervisor.record.result.dropped =
        Some(Dropped { kind: DropKind::Duplicate { of }, reason: None, had_work: true });
    true
}

/// The tests that existed at the base, and that the work has changed or deleted.
pub(super) fn edited_tests(
    git: &Git<'_>,
    config: &RunConfig,
    commits: [&CommitId; 2],
) -> GitResult<Vec<String>> {
    if config.tests.is_empty() {
        git.changed_paths(commits, "DMT", &DEFAULT_TESTS)
    } else {
        git.changed_paths(commits, "DMT", &config.tests)
    }
}

fn run_line(
    supervisor: &mut Supervisor<'_>,
    git: &Git<'_>,
    work: Option<&Work>,
) -> Result<(Option<VerifyFailure>, String), Stop> {
    let line = supervisor.record.config.verify.clone().unwrap_or_default();
    supervisor.log.line(&format!("[verify: {line}]"));
    let ran =
        process::run_logged(supervisor, Process::shell(r#"exec "$0" -c -- "$1" 2>&1"#, &[&line]));
    if let Some(work) = work {
        clear_up(supervisor, git, work)?;
    }
    let (finished, output) = ran?;
    let failure = match finished.ending {
        Ending::Exited(code @ 1..) => Some(VerifyFailure::Exited(code)),
        Ending::Killed(signal) => Some(VerifyFailure::Killed(signal)),
        _ => None,
    };
    Ok((failure, output))
}

/// Undoes what the line did to the worktree, so that it is neither committed as the agent's work nor
/// helps a later round to pass. In the user's own folder it is left, and only not counted.
fn clear_up(supervisor: &mut Supervisor<'_>, git: &Git<'_>, work: &Work) -> Result<(), Stop> {
    if supervisor.record.worktree.is_none() {
        supervisor.users_files = Some(Baseline::take(git, &work.uncommitted)?);
        return Ok(());
    }
    let own: HashSet<_> = work.uncommitted.iter().collect();
    let (kept, left): (Vec<_>, Vec<_>) =
        baseline::uncommitted_work(git)?.into_iter().partition(|entry| own.contains(&entry.path));
    if left.is_empty() {
        supervisor.known_uncommitted = Some(kept.into_iter().map(|entry| entry.path).collect());
        return Ok(());
    }
    let mut tracked = Vec::new();
    for entry in left {
        if entry.untracked {
            let _ = fs::remove_file(git.dir.join(entry.path));
        } else {
            tracked.push(entry.path);
        }
    }
    if !tracked.is_empty() && git.restore(&work.head, &tracked).is_ok() {
        supervisor.note(Note::VerifyChangedFiles { paths: text::first_few(tracked, 5) });
    }
    Ok(baseline::record(git, &work.uncommitted)?)
}
