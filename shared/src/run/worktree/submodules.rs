//! Checks out a worktree's submodules, and finds work that exists only inside them.

use crate::base::places::show;
use crate::git::command::Git;
use crate::git::error::GitResult;
use std::path::Path;

/// The commits that a submodule began with are kept under this prefix, so that they never count as
/// the run's own.
const ORIGINAL: &str = "refs/remotes/jsc";

/// The path and commit of each submodule. `git ls-files --stage` lists one as
/// `160000 COMMIT 0<TAB>PATH`.
fn list(git: &Git<'_>) -> GitResult<Vec<(String, String)>> {
    if !git.dir.join(".gitmodules").exists() {
        return Ok(Vec::new());
    }
    let listed = git.read(&["ls-files", "--stage", "-z"])?;
    let links = listed.split('\0').filter_map(|entry| {
        let (commit, rest) = entry.strip_prefix("160000 ")?.split_once(' ')?;
        Some((rest.split_once('\t')?.1.into(), commit.into()))
    });
    Ok(links.collect())
}

/// Checks out each submodule that is checked out under `project` too. It is cloned from there, so
/// the network is needed only for a commit that the project has not fetched yet.
pub(super) fn check_out(git: &Git<'_>, project: &Path) -> GitResult<()> {
    for (path, commit) in list(git)? {
        let (source, target) = (project.join(&path), git.dir.join(&path));
        if !source.join(".git").exists() {
            continue;
        }
        let clone = [
            "-c",
            "protocol.file.allow=always",
            "clone",
            "--quiet",
            "--no-checkout",
            "--origin=origin",
        ];
        git.read(&[&clone[..], &["--", &show(&source), &show(&target)]].concat())?;
        let inside = Git { dir: &target, ..*git };
        if let Ok(url) = (Git { dir: &source, ..*git }).read(&["config", "remote.origin.url"]) {
            inside.read(&["config", "--", "remote.origin.url", &url])?;
        }
        if inside.resolve(&commit).is_none() {
            inside.read(&["fetch", "--quiet", "origin"])?;
        }
        if inside.resolve(&commit).is_none() {
            inside.read(&["fetch", "--quiet", "origin", &commit])?;
        }
        let _ = inside.read(&["update-ref", &format!("{ORIGINAL}/cloned"), "HEAD"]);
        inside.read(&["update-ref", &format!("{ORIGINAL}/base"), &commit])?;
        inside.read(&["checkout", "--quiet", "--force", "--detach", &commit])?;
        check_out(&inside, &source)?;
    }
    Ok(())
}

/// Whether a submodule has commits that removing the worktree would lose.
pub(super) fn hold_commits(git: &Git<'_>) -> GitResult<bool> {
    for (path, _) in list(git)? {
        let folder = git.dir.join(path);
        if !folder.join(".git").exists() {
            continue;
        }
        let inside = Git { dir: &folder, ..*git };
        let own = [
            "rev-list",
            "--max-count=1",
            "--branches",
            "--reflog",
            "HEAD",
            "--not",
            "--remotes",
            "--tags",
        ];
        if !inside.read(&own)?.is_empty() || hold_commits(&inside)? {
            return Ok(true);
        }
    }
    Ok(false)
}
