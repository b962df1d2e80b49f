//! Brings a result's change onto a target. A merge, an update and a task's start all follow this rule.
//!
//! If the target has the ground, the head is merged. Otherwise the change alone is replayed: commit by
//! commit if it is a straight line and that is clean, and else as one commit.

use super::{Checkout, Scratch};
use crate::results::{secrets::fit_to_publish, work::Work};
use crate::store::{Record, result::Replay};
use jsc_base::{Error, Result, escape, text};
use jsc_git::replay::{Conflict, Side};
use jsc_git::{CommitId, Git};

/// How many of the lines that are no longer wanted are kept for each file.
const UNWANTED_MAX: usize = 40;
/// The most characters that are kept of such a line.
const LINE_MAX: usize = 200;

/// A change, with the messages of the commits that may have to be made for it.
pub(crate) struct Change<'a> {
    pub work: &'a Work,
    /// For a merge commit.
    pub merge_message: String,
    /// For the one commit of a squash or a replay.
    pub own_message: String,
}

/// The way in which a change comes onto a target.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Way {
    Merge,
    Squash,
    Replay,
    /// A replay that makes one commit, however many the change has.
    SquashedReplay,
}

impl Way {
    pub(crate) fn choose(target_has_ground: bool, is_squash: bool) -> Way {
        match (target_has_ground, is_squash) {
            (true, false) => Way::Merge,
            (true, true) => Way::Squash,
            (false, false) => Way::Replay,
            (false, true) => Way::SquashedReplay,
        }
    }
}

/// How an update has left the run's checkout.
pub(crate) enum Updated {
    Clean,
    /// A merge is under way, and has conflicts.
    Conflicts,
}

/// The result's title, as a commit may have it.
pub(crate) fn title(git: &Git<'_>, record: &Record, work: &Work) -> String {
    let title = record.result.title().or(work.commits.first().map(|first| first.subject.clone()));
    let title = title.unwrap_or_else(|| format!("Take the work of {}", record.job));
    escape::line(&fit_to_publish(git.env, record, &title)).into()
}

impl<'a> Change<'a> {
    pub(crate) fn new(
        git: &Git<'_>,
        record: &Record,
        work: &'a Work,
        merge_message: String,
    ) -> Change<'a> {
        let title = title(git, record, work);
        let own_message = format!("{title}\n\nThis is the work of {}.\n", record.full_name());
        Change { work, merge_message, own_message }
    }

    /// Brings the change onto `target`, which `scratch` has checked out, and commits it there. Returns
    /// the files that conflict. If there are any, or after an error, the checkout has to be reset.
    pub(crate) fn onto(
        &self,
        scratch: &Scratch<'_>,
        target: &CommitId,
        way: Way,
    ) -> Result<Vec<Conflict>> {
        let git = scratch.git();
        let Work { base, head, .. } = self.work;
        scratch.receive(&[base, head])?;
        if way == Way::Merge && self.work.footing.len() != 1 {
            return conflicts_of(&git, git.merge(head, &self.merge_message).map_err(Error::from));
        }
        if way == Way::Replay && self.work.is_straight() {
            if git.pick_each(base, head).is_ok() {
                return Ok(Vec::new());
            }
            git.reset_to(target)?;
        }
        // This serves a merge too, since `git merge` would search the target's history for the ground.
        let mut conflicts = conflicts_of(&git, git.apply_change(base, head))?;
        if matches!(way, Way::Replay | Way::SquashedReplay) && !conflicts.is_empty() {
            conflicts = git.settle_additions(Side::Theirs)?;
        }
        if conflicts.is_empty() && way == Way::Merge {
            git.commit_merge(head, &self.merge_message)?;
        } else if conflicts.is_empty() {
            git.commit_index(&self.own_message)?;
        }
        Ok(conflicts)
    }

    /// Merges the target into the run's own checkout, which is at the head.
    pub(crate) fn take_in(&self, checkout: &Checkout<'_>, target: &CommitId) -> Result<Updated> {
        let git = checkout.git();
        checkout.receive(&[target])?;
        let merged = git.merge(target, &self.merge_message).map_err(Error::from);
        Ok(if conflicts_of(&git, merged)?.is_empty() { Updated::Clean } else { Updated::Conflicts })
    }

    /// Moves the run's own checkout, which is at the head, to a replay of the change on the target.
    ///
    /// The replay is made elsewhere, so that the branch holds the work at every moment. One that
    /// conflicts is begun in the checkout as a merge, which [`finish_replay`] straightens afterwards.
    /// `note` has to put it on record.
    pub(crate) fn replay_in(
        &self,
        checkout: &Checkout<'_>,
        job: &str,
        target: &CommitId,
        note: impl Fn(Replay),
    ) -> Result<Updated> {
        let repo = &checkout.repo;
        let scratch = Scratch::create(repo, job, target)?;
        let conflicts = self.onto(&scratch, target, Way::Replay)?;
        if conflicts.is_empty() {
            let replayed = scratch.bring_out(target)?;
            checkout.receive(&[&replayed])?;
            checkout.git().move_to(&replayed)?;
            return Ok(Updated::Clean);
        }
        let stand_in = repo.git.stand_in(target, &self.work.base)?;
        note(Replay {
            target: target.clone(),
            stand_in: stand_in.clone(),
            unwanted: unwanted(conflicts),
        });
        let updated = self.take_in(checkout, &stand_in)?;
        checkout.git().settle_additions(Side::Ours)?;
        Ok(updated)
    }
}

/// Once the merge of a replay's stand-in is committed, puts one commit with the same files on the target
/// in its place, so that the old ground leaves the branch. Says whether it did.
pub(crate) fn finish_replay(checkout: &Checkout<'_>, record: &Record, work: &Work) -> Result<bool> {
    let Some(replay) = record.result.replay.as_ref().filter(|replay| replay.stand_in == work.base)
    else {
        return Ok(false);
    };
    let git = checkout.git();
    let message = Change::new(&git, record, work, String::new()).own_message;
    let replayed = git.commit_snapshot(&replay.target, &work.head, message.trim_end())?;
    git.swap_ref(None, "HEAD", Some(&work.head), Some(&replayed))?;
    Ok(true)
}

/// The conflicts in which a command has stopped. A failure without any is an error.
fn conflicts_of(git: &Git<'_>, outcome: Result<()>) -> Result<Vec<Conflict>> {
    let Err(error) = outcome else { return Ok(Vec::new()) };
    match git.conflicts() {
        Ok(conflicts) if !conflicts.is_empty() => Ok(conflicts),
        _ => Err(error),
    }
}

fn unwanted(conflicts: Vec<Conflict>) -> Vec<(String, Vec<String>)> {
    let mut files = Vec::new();
    for Conflict { path, unwanted } in conflicts {
        if !unwanted.is_empty() {
            let lines = unwanted.iter().map(|line| text::clip(line, LINE_MAX).into()).collect();
            files.push((path, text::first_few(lines, UNWANTED_MAX)));
        }
    }
    files
}

/// Names the first few of the files, for a message.
pub(crate) fn name_files(conflicts: Vec<Conflict>) -> String {
    text::first_few(conflicts.into_iter().map(|conflict| conflict.path).collect(), 5).join(", ")
}
