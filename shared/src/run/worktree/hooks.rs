//! Makes the user's git hooks apply to a run's commits.
//!
//! A relative `core.hooksPath` is read from the top of each checkout, and tools such as husky point
//! it at a folder that git ignores, which a new worktree therefore lacks.

use super::copy::copy_into;
use crate::base::exit::Result;
use crate::base::places::show;
use crate::git::repo::Repo;
use std::path::{Component, Path};

fn relative_hooks_path<'a>(repo: &Repo<'a>) -> Option<&'a str> {
    repo.config()
        .get("core.hookspath")
        .filter(|path| !path.is_empty() && !path.starts_with(['/', '~', '%']))
}

/// Whether the path leads to the same files from any checkout, once those are there.
fn is_in_work_tree(path: &str) -> bool {
    Path::new(path).components().all(|part| match part {
        Component::Normal(name) => name != ".git",
        other => other == Component::CurDir,
    })
}

/// Copies the hook files that git does not track from the project's checkout to the worktree.
pub(super) fn copy_untracked(repo: &Repo<'_>, worktree: &Path) -> Result<()> {
    let Some(path) = relative_hooks_path(repo).filter(|path| is_in_work_tree(path)) else {
        return Ok(());
    };
    let listed =
        repo.git.read(&["--literal-pathspecs", "ls-files", "--others", "-z", "--", path])?;
    listed
        .split_terminator('\0')
        .try_for_each(|file| copy_into(repo.git.dir, worktree, file).map(drop))
}

/// The settings for every git command of a run, in the form of `$GIT_CONFIG_PARAMETERS`.
///
/// A commit must not set off a background `git gc`, since that would be ended with the run and leave
/// its files in the user's repository. A relative path to the remote, or to hooks outside the work tree,
/// is made absolute. With
/// `refuses_push`, a push to the remote is sent to a transport that does not exist.
pub(crate) fn git_settings(repo: Option<&Repo<'_>>, refuses_push: bool) -> String {
    let mut settings = vec!["gc.auto=0".to_owned(), "maintenance.auto=false".into()];
    if let Some(repo) = repo
        && let Some(path) = relative_hooks_path(repo).filter(|path| !is_in_work_tree(path))
    {
        settings.push(format!("core.hooksPath={}", show(&repo.git.dir.join(path))));
    }
    if let Some(repo) = repo
        && let Some(url) = repo.config().get(&format!("remote.{}.url", repo.remote_name()))
        && url.starts_with('.')
    {
        settings.push(format!("url.{}.insteadOf={url}", show(&repo.git.dir.join(url))));
    }
    if refuses_push && let Some(repo) = repo {
        let [urls, push_urls] = ["url", "pushurl"].map(|key| {
            repo.config().all(&format!("remote.{}.{key}", repo.remote_name())).collect::<Vec<_>>()
        });
        let nowhere = "url.only-verified-work-is-pushed://";
        settings.extend(urls.iter().map(|url| format!("{nowhere}.pushInsteadOf={url}")));
        // Only `insteadOf` applies to a `pushurl`, and it must not catch the address for fetching.
        let own = push_urls.iter().filter(|push| !urls.iter().any(|url| url.starts_with(**push)));
        settings.extend(own.map(|url| format!("{nowhere}.insteadOf={url}")));
    }
    let quoted = settings.iter().map(|setting| format!("'{}'", setting.replace('\'', r"'\''")));
    quoted.collect::<Vec<_>>().join(" ")
}
