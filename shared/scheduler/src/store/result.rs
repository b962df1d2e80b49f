//! The facts about what a run produced: its answer, its changes, and what became of them.

use super::opinion::Opinion;
use super::{PullRequest, Verification};
use jsc_base::{Time, text};
use jsc_git::CommitId;
use serde::{Deserialize, Serialize};
use std::fmt;

/// The most characters that are kept of an answer, a question or a verify command's output.
pub(crate) const TEXT_MAX: usize = 4000;

/// What a run has produced so far.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct RunResult {
    /// The commit that the run began from.
    pub start: Option<CommitId>,
    /// Earlier starts, and the targets of updates. Nothing in their history is the run's own work.
    pub given: Vec<CommitId>,
    /// The latest update's replay, if that met a conflict.
    pub replay: Option<Replay>,
    /// The agent's last message, or the end of a runner's output.
    pub answer: Option<String>,
    pub question: Option<String>,
    /// What the agent says that it has not done of the task.
    pub unfinished: Option<String>,

    /// The work as it was measured when the latest attempt ended.
    pub changes: Option<Changes>,
    pub verify: Option<Verification>,
    /// The files that were uncommitted when the work was last brought out.
    pub snapshot: Option<Snapshot>,
    /// The commit that jsc has pushed.
    pub pushed: Option<Push>,
    /// The files that the agent left, and that jsc did not take into the work.
    pub left_out: Vec<String>,
    /// The last time that the work was verified together with a newer base.
    pub trial: Option<MergeTrial>,
    /// The commit that `jsc-review merge` took as the work.
    pub merged_work: Option<CommitId>,
    pub pr: Option<PullRequest>,
    pub dropped: Option<Dropped>,
    /// The commit that `jsc-review merge` made of the work. It counts once the default branch has it.
    pub merged_as: Option<CommitId>,
    /// A release before 0.3.0 has given a person the checkout, by `jsc-review open --print`.
    pub is_handed_over: bool,
    /// The `$LAST_RUN` that the run began with, which a retry gives back.
    pub since: Option<Time>,
    /// The run is for a task, an item or a one-off, so it waits for a person even if it changes nothing.
    pub is_task: bool,
    /// The runs whose work it builds on, and which have to be merged before it is.
    pub parents: Vec<String>,
    /// The other results that are in its ground. It can be merged without them.
    pub rests_on: Vec<String>,
    /// The files in which its parents conflict, and which its start therefore has with git's markers.
    pub parents_conflicts: Vec<String>,
    /// What it was before a fit or an update that has not passed yet.
    pub before: Option<Box<Before>>,
    /// The last second opinion, which may be about earlier work.
    pub opinion: Option<Opinion>,
    /// What it was when the reviewer objected, until the revision has passed.
    pub objected: Option<Box<Before>>,
    /// The ground of `merged_work`.
    pub merged_from: Option<CommitId>,
    /// The commit that the change was brought onto. What landed lies between this and `merged_as`.
    pub merged_onto: Option<CommitId>,
    /// The causes of each time that `--follow` has handed the result back.
    pub handed_back: Vec<Vec<String>>,
}

/// What a result goes back to if a fit, an update or a revision fails.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Before {
    pub ground: CommitId,
    pub head: CommitId,
    pub result: RunResult,
    /// The agent has failed since the fit.
    pub has_given_up: bool,
}

/// A checkout's uncommitted files, as commits in the user's repository.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    /// The commit that was checked out.
    pub head: CommitId,
    /// That commit with the files that are work, or `head` itself if there are none.
    pub work: CommitId,
    /// The same with the leftovers too. A ref points to this, and the other two are its ancestors.
    pub whole: CommitId,
    pub merging: Option<UnfinishedMerge>,
}

impl Snapshot {
    pub(crate) fn has_work(&self) -> bool {
        self.work != self.head
    }
}

/// A merge that had been begun in a checkout, and not committed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct UnfinishedMerge {
    pub commit: CommitId,
    pub is_resolved: bool,
}

/// A replay that the agent has to finish. It is given as a merge, so that to abort it loses nothing.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Replay {
    pub target: CommitId,
    /// What is merged: a commit with the target's files that descends from the old ground too.
    pub stand_in: CommitId,
    /// For each file that conflicts, the lines of the old ground that the target lacks.
    pub unwanted: Vec<(String, Vec<String>)>,
}

/// A result's change, which is what lies between its ground and its head.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Changes {
    /// The ground.
    pub base: CommitId,
    /// If the ground is a merge that no ref holds, the commits that it joins.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub joined: Vec<CommitId>,
    pub head: CommitId,
    pub commits: u64,
    pub files: u64,
    pub added: u64,
    pub removed: u64,
    /// The number of files that the agent left uncommitted.
    pub uncommitted: u64,
    /// The subject of the first commit.
    pub subject: Option<String>,
    /// The first few of the changed paths, committed or not.
    pub paths: Vec<String>,
    /// The branch that a run in the project's own folder ended on.
    pub branch: Option<String>,
    /// A digest of the patch, which is equal for two runs that made the same change.
    pub patch: Option<String>,
    #[serde(default)]
    pub marks: Vec<jsc_filters::wire::runs::Mark>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MergeTrial {
    pub base: CommitId,
    pub head: CommitId,
    pub failure: Option<String>,
    /// The end of what the line printed, if it failed.
    pub output: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Push {
    pub branch: String,
    pub commit: CommitId,
    /// Somebody else has pushed to the branch as well.
    #[serde(default)]
    pub is_shared: bool,
}

/// The decision not to take a run's work.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Dropped {
    pub kind: DropKind,
    /// The person's own words.
    pub reason: Option<String>,
    /// There were commits or files to set aside.
    pub had_work: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum DropKind {
    Refused,
    /// The work is to be done afresh. The job had started this many times by then.
    Retry {
        starts: u64,
    },
    /// This earlier run has made the same change.
    Duplicate {
        of: String,
    },
}

impl fmt::Display for Dropped {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            DropKind::Refused => f.write_str("dropped")?,
            DropKind::Retry { .. } => f.write_str("dropped to be tried afresh")?,
            DropKind::Duplicate { of } => {
                write!(f, "dropped, because run {of} has made the same change")?
            }
        }
        self.reason.iter().try_for_each(|reason| write!(f, ": {reason}"))
    }
}

impl Changes {
    pub(crate) fn is_empty(&self) -> bool {
        self.commits == 0 && self.uncommitted == 0
    }
}

impl RunResult {
    /// Becomes what it was before a fit or an update. `new_files` are those that this has left untracked.
    pub(crate) fn go_back(&mut self, new_files: Vec<String>) {
        let Some(before) = self.before.take() else { return };
        // The ref of the newest snapshot is still there, and the next one replaces it.
        *self = RunResult { snapshot: self.snapshot.take(), ..before.result };
        self.left_out.extend(new_files);
    }

    /// Has the next `go_back` lead to the work that passed before a revision, past any fit since.
    pub(crate) fn give_up_revision(&mut self) {
        if let Some(objected) = &mut self.objected {
            objected.has_given_up = true;
            self.before = Some(objected.clone());
        }
    }

    pub(crate) fn has_uncommitted_work(&self) -> bool {
        self.snapshot.as_ref().is_some_and(Snapshot::has_work)
    }

    /// The answer's first line that is not blank.
    pub(crate) fn first_line(&self) -> Option<&str> {
        self.answer.as_deref()?.lines().map(str::trim).find(|it| !it.is_empty())
    }

    /// The first commit's subject, or else the answer's first line.
    pub(crate) fn title(&self) -> Option<String> {
        let subject = self.changes.as_ref().and_then(|changes| changes.subject.as_deref());
        subject.or(self.first_line()).map(|title| text::clip(title, 200).into())
    }

    /// The commits on record whose history is not the run's own work, the start first.
    pub(crate) fn foreign(&self) -> Vec<CommitId> {
        let mut commits: Vec<_> = self.start.iter().chain(&self.given).cloned().collect();
        if let Some(changes) = &self.changes {
            commits.push(changes.base.clone());
            commits.extend(changes.joined.iter().cloned());
        }
        commits.dedup();
        commits
    }

    pub(crate) fn pr_url(&self) -> Option<&str> {
        self.pr.as_ref()?.url.as_deref()
    }

    /// Whether the work passes only with the tests that it edited.
    pub(crate) fn fails_old_tests(&self) -> bool {
        self.verify.as_ref().is_some_and(|verify| verify.passes_old_tests == Some(false))
    }
}
