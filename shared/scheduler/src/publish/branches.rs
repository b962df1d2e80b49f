//! Moves, pushes and deletes branches.

use super::{Checked, Door};
use crate::checkout::{Checkout, Scratch, start};
use crate::program::{Deadline, Host, Role, Site, Wait};
use crate::results::work::Work;
use crate::store::{ItemBranch, Record};
use jsc_base::{Error, Result, child::Status, show, text};
use jsc_git::{Branches, CommitId, GitResult, Repo, refs, unfinished};

/// Where somebody has a branch checked out, or is in the middle of a rebase of it.
pub(crate) fn in_use(repo: &Repo<'_>, branches: &Branches, branch: &str) -> Option<String> {
    let rebasing = || Some(show(&unfinished::on_branch(repo, branch)?.folder));
    branches.worktree_of(branch).map(String::from).or_else(rebasing)
}

/// Refuses to update a branch that has been pushed if that would take a replay, and so a forced push.
pub(crate) fn require_updatable(repo: &Repo<'_>, record: &Record) -> Result<()> {
    let Some(pushed) = record.result.pushed.as_ref().filter(|_| record.item_branch().is_none())
    else {
        return Ok(());
    };
    let Some((name, tip)) = repo.remote_base(record.config.base.as_deref()) else { return Ok(()) };
    let work = Work::of_result(&repo.git, record, &pushed.commit, std::slice::from_ref(&tip))?;
    if work.stands_on(&repo.git, &tip) {
        return Ok(());
    }
    Err(Error::refusal(format!(
        "its branch was pushed on top of commits that {}/{name} no longer has, and no push is forced. \
         `jsc-review merge` takes its change alone, and `jsc-review retry` has it done afresh",
        repo.remote_name()
    )))
}

impl Door<'_> {
    /// Puts accepted work on the branch that the run's item named.
    pub(crate) fn move_item_branch(&self, checked: &Checked, item: &ItemBranch) -> Result<()> {
        let (repo, head, name) = (&self.repo, checked.head(), &item.name);
        let (turn, branches) = (repo.lock_git(), Branches::read_some(repo, &[name])?);
        let old = branches.local(name);
        let is_included = |old: &CommitId| {
            item.accepted.as_ref() == Some(old)
                || repo.git.is_ancestor(old, head)
                || self
                    .record
                    .result
                    .start
                    .as_ref()
                    .is_some_and(|start| start::is_superseded(repo, name, old, start))
        };
        if old == Some(head) {
            return Ok(());
        } else if let Some(path) = in_use(repo, &branches, name) {
            return Err(Error::refusal(format!("it is checked out in {path}")));
        } else if !old.is_none_or(is_included) {
            return Err(Error::refusal("it has other commits by now"));
        }
        repo.git.swap_ref(turn.as_ref(), &refs::head(name), old, Some(head))?;
        if old.is_none() && branches.remote(name).is_some() {
            repo.git.track(turn.as_ref(), name, repo.source_of(name))?;
        }
        Ok(())
    }

    /// Pushes from the user's repository, without force. Their pre-push hook runs first, in the checkout.
    pub(crate) fn push(
        &self,
        checked: &Checked,
        branch: &str,
        checkout: &Checkout<'_>,
        site: &Site<'_>,
        host: &Host<'_>,
    ) -> Result<()> {
        let (repo, head, remote) = (&self.repo, checked.head(), self.repo.remote_of(branch));
        host.log(&format!("[pushing {} to {branch} on {remote}]", head.short()));
        self.before_push(head, [remote, branch], checkout, site, host)?;
        Ok(repo.git.push(remote, head, branch)?)
    }

    /// Does what git would do before a push: the hook, here in a checkout, and the upload of LFS's files.
    fn before_push(
        &self,
        head: &CommitId,
        [remote, branch]: [&str; 2],
        checkout: &Checkout<'_>,
        site: &Site<'_>,
        host: &Host<'_>,
    ) -> Result<()> {
        let repo = &self.repo;
        if let Some(hook) = checkout.hook("pre-push") {
            let old = repo.fetched(remote, branch);
            let old = old.map_or("0".repeat(head.len()), |it| it.to_string());
            let script = r#"exec "$0" "$1" "$(git remote get-url "$1")" 2>&1"#;
            let line = site.program(Role::Hook, ["/bin/sh", "-c", script, &show(&hook), remote]);
            // The hook of git-lfs would upload from the checkout, which has no login.
            let line = line.with([("GIT_LFS_SKIP_PUSH", "1".into())]);
            let ran = line
                .reading(format!("{head} {head} {} {old}\n", refs::head(branch)))
                .run(Wait::Logged(host));
            if ran.status != Status::Exited(0) {
                let said = text::last_line(&text::lossy(&ran.stdout)).map(|it| format!(": {it}"));
                return Err(Error::input(format!(
                    "the pre-push hook {}{}",
                    ran.status,
                    said.unwrap_or_default()
                )));
            }
        }
        if repo.git_dir.join("lfs/objects").exists() || repo.config().get("lfs.storage").is_some() {
            repo.git.push_lfs_objects(remote, head)?;
        }
        Ok(())
    }

    /// Deletes a branch on the remote, if it is still at the checked commit.
    pub(crate) fn delete(&self, checked: &Checked, branch: &str) -> GitResult<()> {
        self.repo.git.delete_on(self.repo.remote_of(branch), branch, checked.head())
    }

    /// Pushes the base for a person, whom git may ask for a login. Their pre-push hook may run the code
    /// that has just been merged, so it gets a throwaway checkout in the sandbox.
    pub(crate) fn push_base(&self, checked: &Checked, branch: &str) -> Result<()> {
        let (repo, head, config) = (&self.repo, checked.head(), &self.record.config);
        let users = Checkout::of(*repo, &Record { checkout: None, ..self.record.clone() });
        let scratch = users
            .hook("pre-push")
            .map(|_| Scratch::create(repo, &self.record.job, head))
            .transpose()?;
        let (checkout, deadline) =
            (scratch.as_deref().unwrap_or(&users), Deadline::after(config.max_runtime_seconds));
        let host = Host::of_trial(&checkout.name, &deadline);
        let site = match &scratch {
            Some(scratch) => scratch.site()?.with([("JSC_RUN", scratch.name.clone())]),
            None => Site::new(repo.git.env, repo.git.dir),
        };
        let set_up = scratch
            .iter()
            .try_for_each(|it| it.set_up(&site, &host, config))
            .map_err(|it| Error::refusal(it.to_string()));
        let remote = repo.remote_name();
        let ready =
            set_up.and_then(|()| self.before_push(head, [remote, branch], checkout, &site, &host));
        if let Some(scratch) = &scratch {
            scratch.wind_up(&host);
        }
        ready?;
        let is_pushed = repo.git.push_at_terminal(remote, head, branch);
        if is_pushed { Ok(()) } else { Err(Error::refusal("git refused")) }
    }
}

/// Takes a dropped run's commits off its item's branch again. They stay if they have been pushed, or
/// if something was added to them that no run's own branch holds.
pub(crate) fn rewind_item_branch(repo: &Repo<'_>, record: &Record) -> Result<()> {
    let (Some(ItemBranch { name, accepted: Some(accepted) }), Some(start)) =
        (record.item_branch(), &record.result.start)
    else {
        return Ok(());
    };
    let (turn, branches) = (repo.lock_git(), Branches::read(repo)?);
    let has_work = |tip: &&CommitId| repo.git.is_ancestor(accepted, tip);
    if let Some(tip) = branches.local(name).filter(has_work)
        && branches.remote(name).filter(has_work).is_none()
        && (tip == accepted || branches.is_a_runs_tip(tip, name))
        && in_use(repo, &branches, name).is_none()
    {
        repo.git.swap_ref(turn.as_ref(), &refs::head(name), Some(tip), Some(start))?;
    }
    Ok(())
}
