//! Moves the default branch forward without touching anything that the user has in progress.

use super::refusal;
use crate::base::exit::Result;
use crate::base::lock::Lock;
use crate::base::text;
use crate::git::branches::Branches;
use crate::git::command::Git;
use crate::git::commit::CommitId;
use crate::git::repo::Repo;
use crate::git::{status, unfinished};
use std::path::Path;

/// Refuses a branch that is in the middle of a rebase, a merge or the like in any worktree.
pub(super) fn require_idle(repo: &Repo<'_>, branch: &str) -> Result<()> {
    unfinished::on_branch(repo, branch).map_or(Ok(()), |it| {
        Err(refusal(format!("{branch} is in the middle of a {}: finish that first", it.operation)))
    })
}

/// Moves the branch from `old` to `new`. Where it is checked out, git updates the files too, and
/// refuses if one of the user's own would be overwritten.
pub(super) fn advance(
    repo: &Repo<'_>,
    lock: &Lock,
    branch: &str,
    old: Option<&CommitId>,
    new: &CommitId,
) -> Result<()> {
    require_idle(repo, branch)?;
    let branches = Branches::read(repo)?;
    if branches.local(branch) != old {
        return Err(refusal(format!(
            "{branch} moved while the merge was being verified: repeat the command"
        )));
    }
    let Some(folder) = branches.worktree_of(branch).map(Path::new).filter(|folder| folder.exists())
    else {
        let args = [
            "update-ref",
            "-m",
            "jsc-review merge",
            &format!("refs/heads/{branch}"),
            new,
            old.map_or("", |old| old),
        ];
        return Ok(repo.git.write_to_end(lock, &args)?);
    };
    // The user's settings for merges into this branch, such as `--squash`, must not apply.
    let no_options = format!("branch.{branch}.mergeOptions=");
    let args = [
        "-c",
        &no_options,
        "merge",
        "--quiet",
        "--ff-only",
        "--no-autostash",
        "--no-overwrite-ignore",
        "--no-verify-signatures",
        new,
    ];
    let checkout = Git { dir: folder, ..repo.git };
    checkout.write_to_end(lock, &args).map_err(|error| {
        let changed = old
            .and_then(|old| repo.git.changed_paths([old, new], "ADMT", &[""; 0]).ok())
            .unwrap_or_default();
        let own =
            status::uncommitted(&checkout).unwrap_or_default().into_iter().map(|entry| entry.path);
        let in_the_way: Vec<_> = own.filter(|path| changed.contains(path)).collect();
        if in_the_way.is_empty() {
            return refusal(format!("{} cannot be updated: {error}", folder.display()));
        }
        refusal(format!(
            "it changes files that you have not committed in {}: {}. Commit or stash them first",
            folder.display(),
            text::first_few(in_the_way, 5).join(", ")
        ))
    })
}
