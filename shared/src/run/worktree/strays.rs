//! Finds the work that an agent put anywhere but on the run's branch: on another branch, on a
//! detached `HEAD`, in the stash, or in a worktree of its own.

use super::own_branch;
use crate::base::lock::Lock;
use crate::base::places::show;
use crate::git::command::Git;
use crate::git::commit::CommitId;
use crate::git::error::GitResult;
use crate::git::repo::Repo;
use crate::git::status;
use crate::store::note::Note;
use crate::store::record::Worktree;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

/// A stretch of time during which one branch, or a detached `HEAD`, was checked out.
#[derive(Debug, PartialEq)]
struct Stay {
    /// What was asked to be checked out, which need not be a branch's name.
    name: String,
    last_commit: CommitId,
    /// `HEAD` moved during the stay, by a commit, a merge or the like.
    moved: bool,
}

/// Parses the worktree's `HEAD` reflog, oldest entry last. A line is `COMMIT SUBJECT`, and the
/// subject of a switch is `checkout: moving from OLD to NEW`.
fn stays(reflog: &str, first_branch: &str) -> Vec<Stay> {
    let mut stays: Vec<Stay> = Vec::new();
    for line in reflog.lines().rev() {
        let (commit, subject) = line.split_once(' ').unwrap_or((line, ""));
        let Ok(commit) = commit.parse() else { continue };
        let switched_to =
            subject.strip_prefix("checkout: moving from ").and_then(|it| it.rsplit(' ').next());
        match (switched_to, stays.last_mut()) {
            (None, Some(stay)) => {
                stay.moved |= stay.last_commit != commit;
                stay.last_commit = commit;
            }
            (name, _) => stays.push(Stay {
                name: name.unwrap_or(first_branch).into(),
                last_commit: commit,
                moved: false,
            }),
        }
    }
    stays
}

/// When a file was last written, in seconds and nanoseconds.
fn written_at(file: &Path) -> Option<(i64, i64)> {
    file.metadata().ok().map(|found| (found.mtime(), found.mtime_nsec()))
}

/// Names the stray work in `notes`, and gives a branch to commits that no ref holds.
pub(super) fn gather(
    repo: &Repo<'_>,
    lock: Option<&Lock>,
    worktree: &Worktree,
    notes: &mut Vec<Note>,
) -> GitResult<()> {
    let inside = Git { dir: Path::new(&worktree.path), ..repo.git };
    let reflog = inside.look_up(&[
        "log",
        "--walk-reflogs",
        "--no-show-signature",
        "--format=%H %gs",
        "HEAD",
        "--",
    ]);
    let mut stays = stays(&reflog.unwrap_or_default(), &worktree.branch);
    // Without a reflog, the present `HEAD` is all that is known.
    if stays.is_empty()
        && let Some(last_commit) = inside.resolve("HEAD")
    {
        stays.push(Stay {
            name: inside.current_branch().unwrap_or_default(),
            last_commit,
            moved: true,
        });
    }
    let elsewhere: Vec<_> =
        stays.iter().filter(|stay| stay.moved && stay.name != worktree.branch).collect();
    for stay in &elsewhere {
        let holders = [
            "for-each-ref",
            "--format=%(refname)",
            "--contains",
            &stay.last_commit,
            "refs/heads",
            "refs/remotes",
            "refs/tags",
        ];
        let holders = inside.read(&holders)?;
        let holds = |branch: &str| {
            holders.lines().any(|name| name.strip_prefix("refs/heads/") == Some(branch))
        };
        if holders.is_empty() {
            let branch = own_branch(repo, &format!("rescued-{}", stay.last_commit.short()));
            repo.git.write_locked(lock, &["branch", "--no-track", &branch, &stay.last_commit])?;
            notes.push(Note::Rescued { branch });
        } else if holds(&stay.name) && !holds(&worktree.branch) {
            notes.push(Note::OtherBranch { branch: stay.name.clone() });
        }
    }
    // If the run's own branch holds nothing, it takes the work, so that the run leads to it.
    if let (Some(stay), Some(base), false) = (elsewhere.last(), &worktree.made_at, worktree.named)
        && inside.current_branch().as_ref() != Some(&worktree.branch)
    {
        let own = format!("refs/heads/{}", worktree.branch);
        let _ = repo.git.write_locked(lock, &["update-ref", &own, &stay.last_commit, base]);
    }
    notes.extend(stashes(repo, &inside, &stays));
    Ok(())
}

/// The stash entries that were made in this worktree. The stash is shared by all of a repository's
/// worktrees, and an entry's subject begins `WIP on BRANCH:` or `On BRANCH:`.
fn stashes(repo: &Repo<'_>, inside: &Git<'_>, stays: &[Stay]) -> Vec<Note> {
    let may_have_stash =
        ["logs/refs/stash", "reftable"].iter().any(|it| repo.git_dir.join(it).exists());
    let (true, Some((since, _))) = (may_have_stash, written_at(&inside.dir.join(".git"))) else {
        return Vec::new();
    };
    let listed = inside.read(&["stash", "list", "--format=%h %ct %s"]).unwrap_or_default();
    let own = listed.lines().filter_map(|line| {
        let [commit, time, subject] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else {
            return None;
        };
        let branch =
            subject.strip_prefix("WIP on ").or(subject.strip_prefix("On "))?.split(':').next()?;
        let is_ours = stays.iter().any(|stay| stay.name == branch)
            || (branch == "(no branch)" && stays.len() > 1);
        (is_ours && time.parse::<i64>().ok()? >= since)
            .then(|| Note::Stashed { commit: commit.into() })
    });
    own.take(10).collect()
}

/// A worktree of the repository that is younger than the run's, and is not one of jsc's.
pub(super) struct OtherWorktree {
    pub path: PathBuf,
    pub is_dirty: bool,
    /// Its `HEAD` is not in the history of the run's.
    pub has_commits: bool,
}

pub(super) fn other_worktrees(repo: &Repo<'_>, folder: &Path) -> Vec<OtherWorktree> {
    let since = written_at(&folder.join(".git"));
    let ours = folder.parent().and_then(|it| it.canonicalize().ok());
    let entries = repo.git_dir.join("worktrees").read_dir().into_iter().flatten().flatten();
    let younger = entries.filter(|entry| written_at(&entry.path().join("commondir")) >= since);
    let paths = younger.filter_map(|entry| {
        let link = fs::read_to_string(entry.path().join("gitdir")).ok()?;
        entry.path().join(link.trim_end()).parent()?.canonicalize().ok()
    });
    let others = paths.filter(|path| path.parent() != ours.as_deref()).map(|path| {
        let (other, own) = (Git { dir: &path, ..repo.git }, Git { dir: folder, ..repo.git });
        let heads = other.resolve("HEAD").zip(own.resolve("HEAD"));
        OtherWorktree {
            is_dirty: !status::uncommitted(&other).is_ok_and(|files| files.is_empty()),
            has_commits: heads.is_some_and(|(theirs, ours)| !own.is_ancestor(&theirs, &ours)),

            path,
        }
    });
    others.collect()
}

impl OtherWorktree {
    pub(super) fn note(&self) -> Option<Note> {
        (self.is_dirty || self.has_commits).then(|| Note::OtherWorktree { path: show(&self.path) })
    }
}

#[test]
fn a_reflog_divides_into_stays() {
    let [a, b] = ["a", "b"].map(|digit| digit.repeat(40));
    let reflog = format!(
        "{a} checkout: moving from topic to jsc/x\n{b} commit: work\n\
         {a} checkout: moving from jsc/x to topic\n{a} reset: moving to HEAD\n{a}"
    );
    let read: Vec<_> = stays(&reflog, "jsc/x")
        .into_iter()
        .map(|it| (it.name, it.last_commit.to_string(), it.moved))
        .collect();
    assert_eq!(
        read,
        [("jsc/x".into(), a.clone(), false), ("topic".into(), b, true), ("jsc/x".into(), a, false)]
    );
}
