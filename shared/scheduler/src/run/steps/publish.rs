//! The publish step, which pushes the commit that passed and opens one pull request. Every part of
//! it can be repeated after a failure or a crash.

use super::Run;
use crate::checkout::start;
use crate::program::Site;
use crate::publish::{Action, Asker, Door, Refusal};
use crate::run::{control::Stop, monitor::Fact};
use crate::store::{AttemptKind, Note, Publish, PullRequest, Push, StepKind, paths};
use jsc_base::Error;
use jsc_git::{CommitId, Forge, PrStatus};

pub(super) fn run(run: &Run<'_>) -> Result<StepKind, Stop> {
    let checkout = run.checkout().filter(|it| it.repo.has_remote());
    let checkout = checkout.ok_or_else(|| {
        Error::input("there is no git remote to publish to: add one, or use --publish commit")
    })?;
    let verify = run.record.result.verify.as_ref();
    let head =
        verify.and_then(|it| it.commit.as_ref().filter(|head| Some(*head) == it.work.as_ref()));
    let head = head.ok_or_else(|| {
        Error::input(
            "the work passed with uncommitted files, so there is no verified commit to publish",
        )
    })?;
    run.monitor.save_progress();
    run.measure();
    let record = &run.monitor.record.borrow().clone();
    let asker = if record.latest.kind == AttemptKind::Republish { Asker::Tick } else { Asker::Run };
    let door = Door::new(run.context, checkout.repo, record, asker)?;
    // A run in the project's own folder may be on the base, which it must not push to.
    let branch = record
        .checkout
        .as_ref()
        .map_or_else(|| start::own_branch(&door.repo, record), |own| own.public_branch().into());
    if record.result.pushed.as_ref().is_none_or(|pushed| pushed.commit != *head) {
        let before = record.result.pushed.as_ref();
        let theirs = door.repo.fetched(door.repo.remote_of(&branch), &branch);
        let is_shared = before.is_some_and(|it| it.is_shared)
            || theirs.is_some_and(|tip| tip != *head && before.is_none_or(|it| it.commit != tip));
        match door.ask(Action::Push, head, true) {
            Ok(checked) => door.push(&checked, &branch, &checkout, &run.site()?, run.host)?,
            Err(refusal) => return refuse(run, refusal),
        }
        run.monitor.report(Fact::Pushed(Push {
            branch: branch.clone(),
            commit: head.clone(),
            is_shared,
        }));
    }
    if door.level < Publish::Pr {
        return Ok(StepKind::Publish);
    }
    let proposal = door.proposal(head, &branch)?;
    let pr = match &record.config.pr_with {
        None => door.open_with_gh(&proposal)?,
        Some(line) => {
            let site = Site::new(run.env, door.repo.git.dir).with(run.variables());
            door.open_with_line(
                line,
                proposal,
                &paths::pr_with_output(&run.monitor.dir.0),
                &site,
                run.host,
            )?
        }
    };
    run.log(&format!("[pull request: {}]", pr.url.as_deref().unwrap_or("?")));
    if pr.end.is_some() {
        run.monitor.note(Note::PullRequestEnded);
    }
    run.monitor.report(Fact::PullRequest(pr));
    Ok(StepKind::Publish)
}

/// Work that may not go out yet, or any more, has not failed, and waits for review.
fn refuse(run: &Run<'_>, refusal: Refusal) -> Result<StepKind, Stop> {
    run.monitor.note(match refusal {
        Refusal::Level(_) => Note::NotPublished { cause: refusal.to_string() },
        // An item's branch is tried again, since a person may push what lies under the change.
        Refusal::Foreign(_)
            if run.record.checkout.is_some() && run.record.item_branch().is_none() =>
        {
            Note::NotPublished {
                cause: format!("{refusal}. `jsc-review update` replays the work without it"),
            }
        }
        Refusal::AwaitsParent(_) => Note::AwaitsParents,
        _ => return Err(Error::input(format!("the work was not pushed: {refusal}")).into()),
    });
    Ok(StepKind::Publish)
}

/// Puts the work of a run that has succeeded on its item's branch.
pub(in crate::run) fn move_item_branch(run: &Run<'_>, head: &CommitId) {
    let (record, Some(repo)) = (run.record, run.repo) else { return };
    let has_commits = record.result.changes.as_ref().is_some_and(|it| it.commits > 0);
    let Some(item) =
        record.item_branch().filter(|_| has_commits && record.result.question.is_none())
    else {
        return;
    };
    let moved = Door::new(run.context, repo, record, Asker::Run).and_then(|door| {
        let checked = door.ask(Action::MoveItemBranch, head, true)?;
        door.move_item_branch(&checked, item)
    });
    run.monitor.report(match moved {
        Ok(()) => Fact::ItemBranchMoved(head.clone()),
        Err(error) => {
            Fact::Note(Note::ItemBranchUnmoved { branch: item.name.clone(), cause: error.message })
        }
    });
}

/// Looks up the pull request that a runner was told to open for itself.
pub(in crate::run) fn find_runners_pr(run: &Run<'_>) {
    let record = run.record;
    let has_commits = record.result.changes.as_ref().is_some_and(|changes| changes.commits > 0);
    let branch = record.checkout.as_ref().map(|own| own.public_branch()).or(record.branch());
    if let (true, Some(repo), Some(branch)) =
        (has_commits && record.config.agent_publish() >= Publish::Pr, run.repo, branch)
        && let Some(PrStatus { url, state, .. }) =
            Forge::of(&repo).list(branch).into_iter().flatten().next()
    {
        let pr = PullRequest::new(Some(url), false, state);
        run.monitor.report(Fact::PullRequest(pr));
    }
}
