//! Withdraws what a dropped run has published: its pull request, and its branch on the remote.

use super::{Claimed, Session, say};
use crate::publish::{Action, Asker, Door};
use crate::store::{Publish, PullRequest, PullRequestEnd, Push, Record};
use jsc_base::Result;
use jsc_git::{Forge, PrState, Repo};

impl Session<'_> {
    /// Closes the pull request that jsc opened, and deletes the run's own branch where jsc pushed it.
    pub(super) fn withdraw(&self, repo: &Repo<'_>, claimed: &mut Claimed) -> Result<()> {
        let record = claimed.run.record.clone();
        let door = Door::new(self.context, *repo, &record, Asker::Person)?;
        if let Some(pr) = open_pull_request(repo, &record) {
            self.close_pull_request(&door, claimed, pr)?;
        }
        if let Some(pushed) = &record.result.pushed {
            if record.item_branch().is_none() {
                delete_remote_branch(&door, pushed)?;
            }
            self.update(claimed, |record| record.result.pushed = None)?;
        } else if let Some(push) = unconfirmed_push(&record) {
            // The push has most likely failed, and a remote that is still away must not fail the drop.
            let _ = delete_remote_branch(&door, &push);
        }
        Ok(())
    }

    fn close_pull_request(
        &self,
        door: &Door<'_>,
        claimed: &mut Claimed,
        pr: PullRequest,
    ) -> Result<()> {
        let Some(url) = pr.url.clone() else { return Ok(()) };
        let Record { result, config, .. } = &claimed.run.record;
        let head = result.pushed.as_ref().map(|pushed| &pushed.commit).or(result.start.as_ref());
        let is_ours = pr.is_ours && config.pr_with.is_none();
        let Some(checked) = head.and_then(|head| door.ask(Action::Close, head, is_ours).ok())
        else {
            return say(format_args!("{url} stays open, since jsc did not open it through gh"));
        };
        door.close(&checked, &url)?;
        let closed = PullRequest { end: Some(PullRequestEnd::Closed), ..pr };
        self.update(claimed, |record| record.result.pr = Some(closed))?;
        say(format_args!("closed {url}"))
    }
}

/// The run's own branch, if its publish step has failed. That may have got further than the record says.
fn half_published_branch(record: &Record) -> Option<&str> {
    let own = record.checkout.as_ref()?;
    (record.is_unpublished() && own.item.is_none()).then_some(&own.branch)
}

/// The pull request on record, or else the one that a failed publish step has opened.
fn open_pull_request(repo: &Repo<'_>, record: &Record) -> Option<PullRequest> {
    let Record { result, config, .. } = record;
    if let Some(pr) = &result.pr {
        return pr.end.is_none().then(|| pr.clone());
    }
    if result.pushed.is_none() || config.pr_with.is_some() || config.publish < Publish::Pr {
        return None;
    }
    let listed = Forge::of(repo).list(half_published_branch(record)?).ok()?;
    let open = listed.into_iter().find(|pr| pr.state == PrState::Open)?;
    Some(PullRequest::new(Some(open.url), true, open.state))
}

/// The push that a failed publish step may have made.
fn unconfirmed_push(record: &Record) -> Option<Push> {
    Some(Push {
        branch: half_published_branch(record)?.into(),
        commit: record.result.verify.as_ref()?.commit.clone()?,
        is_shared: false,
    })
}

/// The branch is deleted only if it is still at the commit that jsc pushed.
fn delete_remote_branch(door: &Door<'_>, Push { branch, commit, is_shared }: &Push) -> Result<()> {
    let remote = door.repo.remote_of(branch);
    let Some(tip) = door.repo.git.remote_tip(remote, branch)? else { return Ok(()) };
    let Ok(checked) = door.ask(Action::Delete, &tip, tip == *commit && !is_shared) else {
        return say(format_args!(
            "the branch {branch} stays on {remote}: it has commits that the run did not make"
        ));
    };
    door.delete(&checked, branch)?;
    say(format_args!("deleted {branch} on {remote}"))
}
