//! The facts about one ended run from which its review is worked out. Pure.

use crate::store::file::is_default;
use crate::store::runs::name_of;
use crate::store::{
    Attempt, Cause, Changes, DropKind, Note, ObservedRun, PullRequestEnd, Snapshot,
};
use jsc_filters::wire::{Review, RunState, queue::task_id};
use jsc_git::{CommitId, Stamp};
use serde::{Deserialize, Serialize};

/// What the run's record says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Recorded {
    pub id: String,
    pub attempt: usize,
    #[serde(rename = "command")]
    pub job: String,
    /// When it ended, in epoch seconds.
    pub ended: i64,
    #[serde(skip_serializing_if = "is_default")]
    pub key: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub failed: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub asks: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub is_unfinished: bool,

    /// It has to be accounted for even if it left no work: it had a task, or was denied something.
    #[serde(skip_serializing_if = "is_default")]
    pub is_owed: bool,
    /// It succeeded in a folder that is not in git, where its work cannot be measured.
    #[serde(skip_serializing_if = "is_default")]
    pub is_done_outside_git: bool,
    /// It was stopped, or met its usage limit or an outage.
    #[serde(skip_serializing_if = "is_default")]
    pub is_cut_short: bool,
    /// The commit that it ended with, if that is good enough to build on.
    #[serde(skip_serializing_if = "is_default")]
    pub finished: Option<CommitId>,
    #[serde(skip_serializing_if = "is_default")]
    pub parents: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub rests_on: Vec<String>,

    /// Its work is to be published once its parents are merged.
    #[serde(skip_serializing_if = "is_default")]
    pub awaits_parents: bool,
    pub branch: Option<String>,
    /// The branch that `--base` named.
    #[serde(skip_serializing_if = "is_default")]
    pub target: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub place: Place,
    pub base: Option<CommitId>,
    /// Its last commit, if it is known to have made any.
    pub head: Option<CommitId>,

    /// The name of its checkout, if a later run may take that over.
    #[serde(skip_serializing_if = "is_default")]
    pub checkout: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub left_files: bool,

    #[serde(skip_serializing_if = "is_default")]
    pub patch: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub merged_as: Option<CommitId>,
    /// The base and the work that failed when they were last verified together.
    #[serde(skip_serializing_if = "is_default")]
    pub failed_on: Option<[CommitId; 2]>,
    #[serde(skip_serializing_if = "is_default")]
    pub pr_end: Option<PullRequestEnd>,
    #[serde(skip_serializing_if = "is_default")]
    pub dropped: Option<(DropKind, bool)>,
}

/// Where a run worked.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Place {
    #[default]
    OwnBranch,
    /// Its own branch, from which its work has been put on this branch of its item's.
    ItemsBranch(String),
    /// The project's own folder, in which it changed these paths.
    ProjectFolder(Vec<String>),
}

/// A run's recorded facts, and those that git has given.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Entry {
    pub run: Recorded,
    /// A later run of the same job and `for` has ended.
    #[serde(skip_serializing_if = "is_default")]
    pub is_replaced: bool,
    /// The commit that its branch pointed to when that was last seen.
    pub tip: Option<CommitId>,
    #[serde(skip_serializing_if = "is_default")]
    pub is_branch_gone: bool,
    /// The commit that its item's branch pointed to when that last held its work.
    #[serde(skip_serializing_if = "is_default")]
    pub item_tip: Option<CommitId>,
    /// The files that it left uncommitted are still so.
    #[serde(skip_serializing_if = "is_default")]
    pub is_dirty: bool,
    /// Covers one of those files. While that and the branch stay as they are, git need not be asked again.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_file: Option<Stamp>,
    /// A commit of the default branch in which its changes were found.
    #[serde(skip_serializing_if = "is_default")]
    pub found_in: Option<CommitId>,
    /// It has been looked for in the default branch as that is now.
    pub is_searched: bool,
    /// Neither it nor the base has moved since they failed together.
    #[serde(skip_serializing_if = "is_default")]
    pub has_failed_on_base: bool,
    /// A commit of the base reverts it.
    #[serde(skip_serializing_if = "is_default")]
    pub is_reverted: bool,
    /// jsc has merged it, and a ref still holds its work.
    pub is_restorable: bool,
    pub inspection: Option<Inspection>,
    /// The measure of an earlier inspection, which still holds if only the base has moved on.
    #[serde(skip_serializing_if = "is_default")]
    pub measured: Option<Box<Changes>>,
}

/// What only `jsc-review` needs to know of an open result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Inspection {
    pub conflicts: Option<bool>,
    /// The size of the work on its branch, if the record's is missing or out of date.
    #[serde(default, skip_serializing_if = "is_default")]
    pub changes: Option<Box<Changes>>,
}

impl Recorded {
    pub(crate) fn of(run: &ObservedRun) -> Recorded {
        let (record, result) = (&run.record, &run.record.result);
        let (changes, own) = (result.changes.as_ref(), record.checkout.as_ref());
        // A lost run, or one of an earlier release, has its checkout until a tick or a review clears it away.
        let is_noted =
            record.latest.notes.iter().any(|note| matches!(note, Note::CheckoutKept { .. }));
        let is_kept = own.is_some() && (is_noted || changes.is_none()) && record.folder().exists();
        let has_uncommitted_work = if own.is_none() || is_kept {
            changes.map_or(is_kept, |changes| changes.uncommitted > result.left_out.len() as u64)
        } else {
            result.snapshot.as_ref().is_some_and(Snapshot::has_work)
        };
        let has_handed_off =
            record.latest.end.as_ref().is_some_and(|end| end.cause == Cause::Handoff);
        // Where the record does not say what the run has made, only its branch can.
        let may_have_commits =
            |it: &Attempt| it.end.as_ref().map_or(it.reached_agent(), |end| end.committed);
        // The end of a pull request says nothing of commits that it never had.
        let has_unpushed_work = result
            .pushed
            .as_ref()
            .zip(changes)
            .is_some_and(|(pushed, it)| pushed.commit != it.head);
        let has_branch = changes
            .map_or(record.attempts().any(may_have_commits), |it| it.commits > 0)
            || is_kept
            || result.snapshot.is_some();
        let accepted = own.and_then(|own| own.item.as_ref()).filter(|item| item.accepted.is_some());
        let left = changes.filter(|it| it.uncommitted > 0);

        Recorded {
            id: record.id.clone(),
            attempt: record.number(),
            job: record.job.clone(),
            ended: record.latest.end.as_ref().map_or(record.latest.started_at, |it| it.at).epoch(),
            key: record.key.clone(),
            failed: run.state.is_failure(),
            asks: result.question.is_some(),
            is_unfinished: result.unfinished.is_some(),
            is_owed: result.is_task
                || result.unfinished.is_some()
                || (run.state == RunState::Ok
                    && record.latest.end.as_ref().is_some_and(|end| !end.denied.is_empty())),
            is_done_outside_git: run.state == RunState::Ok
                && own.is_none()
                && result.start.is_none(),
            is_cut_short: matches!(run.state, RunState::Stopped | RunState::Limited),
            finished: changes.map(|it| it.head.clone()).filter(|_| {
                run.state == RunState::Ok || (run.state.is_failure() && record.is_unpublished())
            }),
            parents: result.parents.clone(),
            rests_on: result.rests_on.clone(),
            awaits_parents: record.latest.notes.contains(&Note::AwaitsParents),
            branch: record.branch().filter(|_| has_branch).map(String::from),
            target: record.config.base.clone(),
            place: match (own, accepted) {
                (_, Some(item)) => Place::ItemsBranch(item.name.clone()),
                (Some(_), None) => Place::OwnBranch,
                (None, None) => Place::ProjectFolder(left.map_or(vec![], |it| it.paths.clone())),
            },
            base: changes.map(|changes| changes.base.clone()).or(result.start.clone()),
            head: result
                .merged_work
                .clone()
                .or(changes.filter(|it| it.commits > 0).map(|it| it.head.clone())),
            checkout: (own.is_some() && (is_kept || has_handed_off))
                .then(|| record.checkout_name().into()),
            left_files: has_uncommitted_work || record.has_set_aside(),
            patch: changes.and_then(|changes| changes.patch.clone()),
            merged_as: result.merged_as.clone(),
            failed_on: result
                .trial
                .as_ref()
                .filter(|it| it.failure.is_some())
                .map(|it| [it.base.clone(), it.head.clone()]),
            pr_end: result.pr.as_ref().and_then(|pr| pr.end).filter(|_| !has_unpushed_work),
            dropped: result.dropped.as_ref().map(|it| (it.kind.clone(), it.had_work)),
        }
    }

    /// What a message calls it.
    pub(crate) fn name(&self) -> String {
        name_of(&self.id, task_id(&self.job, self.key.as_deref()))
    }

    /// The results that are in its ground.
    pub(crate) fn under(&self) -> impl DoubleEndedIterator<Item = &String> {
        self.rests_on.iter().chain(&self.parents)
    }

    /// Whether the run can ever need a person's attention, or have a review.
    pub(super) fn may_matter(&self) -> bool {
        self.failed
            || self.is_owed
            || self.asks
            || self.left_files
            || self.branch.is_some()
            || self.head.is_some()
            || self.checkout.is_some()
            || self.dropped.is_some()
            || self.merged_as.is_some()
    }
}

impl Entry {
    /// The commit that holds the work. On the run's own branch that is the tip, since a person may
    /// have added to it.
    pub(crate) fn work(&self) -> Option<&CommitId> {
        let follows_tip = !matches!(self.run.place, Place::ProjectFolder(_));
        let tip =
            self.tip.as_ref().filter(|tip| follows_tip && Some(*tip) != self.run.base.as_ref());
        tip.or(self.run.head.as_ref())
    }

    /// Where the run's own work begins, as that was last measured.
    pub(crate) fn ground(&self) -> Option<&CommitId> {
        let measured = self.inspection.as_ref().and_then(|inspection| inspection.changes.as_ref());
        measured.map(|changes| &changes.base).or(self.run.base.as_ref())
    }

    /// The commits of which any one, once the default branch has its changes, makes the result merged.
    pub(super) fn evidence(&self) -> impl Iterator<Item = &CommitId> {
        // An item's branch may be squashed as a whole, with other people's commits.
        let whole_branch = self.item_tip.as_ref();
        [
            self.run.merged_as.as_ref(),
            self.run.head.as_ref(),
            self.work(),
            whole_branch,
            self.found_in.as_ref(),
        ]
        .into_iter()
        .flatten()
    }

    pub(crate) fn review(&self) -> Option<Review> {
        let run = &self.run;
        if let Some((_, had_work)) = &run.dropped {
            return (*had_work || run.asks || run.left_files || run.head.is_some())
                .then_some(Review::Dropped);
        }
        let has_commits = self.work().is_some();
        if self.found_in.is_some() && self.is_reverted {
            Some(Review::Dropped)
        } else if self.found_in.is_some() && self.found_in == run.merged_as {
            Some(Review::Merged)
        } else if self.is_dirty {
            Some(Review::Open)
        } else if self.found_in.is_some()
            || (has_commits && run.pr_end == Some(PullRequestEnd::Merged))
        {
            Some(Review::Merged)
        } else if self.is_restorable {
            // The merge has been reset away.
            Some(Review::Open)
        } else if has_commits && (self.is_branch_gone || run.pr_end == Some(PullRequestEnd::Closed))
        {
            Some(Review::Dropped)
        } else {
            (has_commits || run.asks).then_some(Review::Open)
        }
    }

    /// Whether it has been merged, and this commit has the merge.
    pub(crate) fn is_in(&self, git: &jsc_git::Git<'_>, commit: &CommitId) -> bool {
        // The forge may have merged it in a form that cannot be recognised.
        self.review() == Some(Review::Merged)
            && self.found_in.as_ref().is_none_or(|merge| git.is_ancestor(merge, commit))
    }

    pub(crate) fn is_open(&self) -> bool {
        self.review() == Some(Review::Open)
    }

    pub(crate) fn is_question(&self) -> bool {
        self.run.asks && self.is_open()
    }

    pub(crate) fn is_broken(&self) -> bool {
        self.has_failed_on_base && self.is_open()
    }

    /// Whether it is open, or has come to nothing and nobody has dealt with that.
    pub(crate) fn needs_attention(&self) -> bool {
        let stands = (self.run.failed || self.run.is_owed)
            && !self.is_replaced
            && self.run.dropped.is_none();
        self.review().map_or(stands, |review| review == Review::Open)
    }
}
