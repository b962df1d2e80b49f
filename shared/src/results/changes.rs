//! Measures what a run has changed.

use crate::base::exit::{Error, Result};
use crate::base::text;
use crate::git::commit::CommitId;
use crate::git::diff::DiffStat;
use crate::git::error::GitResult;
use crate::git::patch;
use crate::git::repo::Repo;
use crate::store::record::Record;
use crate::store::result::Changes;

/// How many of the changed paths a record keeps.
const PATHS_MAX: usize = 20;

/// The commit to compare a run's work with. That is where it began, unless the agent has since
/// taken in newer commits of the default branch, which are not its work.
pub(crate) fn base_of(repo: &Repo<'_>, record: &Record, head: &CommitId) -> Option<CommitId> {
    let began = record.result.base.clone().or_else(|| record.worktree.as_ref()?.made_at.clone())?;
    let newer = || {
        let (_, default) = repo.default_branch().filter(|(_, tip)| *tip != began)?;
        repo.git
            .merge_base(head, &default)
            .filter(|fork| fork != head && repo.git.is_ancestor(&began, fork))
    };
    if began == *head { Some(began) } else { newer().or(Some(began)) }
}

/// Measures the work in a run's checkout, whose `HEAD` and uncommitted files are given.
pub(crate) fn of_checkout(
    repo: &Repo<'_>,
    record: &Record,
    head: CommitId,
    uncommitted: Vec<String>,
) -> Result<Changes> {
    let base =
        base_of(repo, record, &head).ok_or_else(|| Error::input("the run's base is unknown"))?;
    let mut changes = measure(repo, base, head, uncommitted)?;
    let verified = record
        .result
        .verify
        .as_ref()
        .filter(|verify| verify.commit.as_ref() == Some(&changes.head));
    let whole = if changes.uncommitted == 0 {
        Some(&changes.head)
    } else {
        verified.and_then(|verify| verify.work.as_ref())
    };
    changes.patch = whole.and_then(|whole| patch::digest(repo, &changes.base, whole));
    if record.worktree.is_none() {
        changes.branch = repo.git.current_branch();
    }
    Ok(changes)
}

pub(crate) fn measure(
    repo: &Repo<'_>,
    base: CommitId,
    head: CommitId,
    uncommitted: Vec<String>,
) -> GitResult<Changes> {
    let subjects = if base == head { Vec::new() } else { repo.git.subjects(&base, &head)? };
    let stat =
        if subjects.is_empty() { DiffStat::default() } else { repo.git.diff_stat(&base, &head)? };
    let shown = |text: &String| text::clip(&repo.git.env.redact(text), 200).into_owned();
    Ok(Changes {
        commits: subjects.len() as u64,
        files: stat.paths.len() as u64,
        added: stat.added,
        removed: stat.removed,
        uncommitted: uncommitted.len() as u64,
        subject: subjects.first().filter(|subject| !subject.is_empty()).map(shown),
        paths: uncommitted.iter().chain(&stat.paths).take(PATHS_MAX).map(shown).collect(),
        branch: None,
        patch: None,
        base,
        head,
    })
}
