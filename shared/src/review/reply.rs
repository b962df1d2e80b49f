//! `reply` and `update`, which give a run another attempt.

use super::{Claimed, Session, refusal};
use crate::base::Result;
use crate::checkout::stack::Stack;
use crate::git::{Branch, Branches};
use crate::plan::{Origin, facts::availability_to_resume};
use crate::start::again::{Again, Purpose};
use crate::store::RunDir;

impl Session<'_> {
    /// Starts the attempt, and returns once its supervisor has it.
    pub(crate) fn take_up(&self, claimed: &Claimed, purpose: Purpose<'_>) -> Result<RunDir> {
        let (context, record, number) = (self.context, &claimed.run.record, claimed.number());
        let repo = context.repo()?;
        claimed.require_undecided(repo.as_ref())?;
        if matches!(purpose, Purpose::Update) {
            let has_commits = claimed.entry.as_ref().is_some_and(|it| it.work().is_some());
            if record.checkout.is_none() || !has_commits {
                return Err(refusal(format!(
                    "run {number} has no commits on a branch of its own to update"
                )));
            } else if record.result.question.is_some() {
                return Err(refusal(format!(
                    "run {number} waits for an answer: `{} 'YOUR ANSWER'`",
                    claimed.advice().review("reply")
                )));
            }
        }
        if let (Some(repo), Some(own)) = (repo, &record.checkout) {
            if let Some(parent) = Stack::of(context, repo, record)?.dropped() {
                let retry = claimed.advice().review("retry");
                return Err(refusal(format!(
                    "run {number} builds on run {parent}, which was dropped: `{retry}` has it done afresh"
                )));
            }
            if let Branch::CheckedOut(path) = availability_to_resume(
                &claimed.run,
                Branches::read(&repo)?.worktree_of(&own.branch),
            ) {
                return Err(refusal(format!(
                    "the branch of run {number} is checked out in {path}: switch to another branch there first"
                )));
            }
        }
        crate::agent::program(&record.config, context.env()?).map_err(refusal)?;
        crate::share::fetch_view(context)?;
        let origin =
            if matches!(purpose, Purpose::Update) { Origin::Update } else { Origin::Reply };
        let again = Again { dir: &claimed.dir, record, purpose, origin, causes: Vec::new() };
        again.start(context)?.map_err(|why| {
            refusal(format!("run {number} was not continued ({}): {}", why.outcome, why.message))
        })
    }
}
