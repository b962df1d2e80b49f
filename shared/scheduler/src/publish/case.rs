//! Gathers the facts that the rule decides by: the settings as they are now, and the run's record.

use super::rule::{Action, Asker, Cargo, Case, Checked, OnForge, Refusal, permit};
use crate::checkout::stack::Stack;
use crate::plan::JobSettings;
use crate::results::{Need, Reader, Results, marks, work::Work};
use crate::store::{Context, DropKind, Publish, PullRequest, Record, SettingsFile};
use jsc_base::Result;
use jsc_filters::wire::{Mark, MarkKind};
use jsc_git::{Branches, Checks, CommitId, PrStatus, Repo};
use std::collections::BTreeSet;

/// Where somebody asks for outward actions on one run's work.
pub(crate) struct Door<'a> {
    context: &'a Context,
    pub repo: Repo<'a>,
    pub record: &'a Record,
    asker: Asker,
    is_on: bool,
    /// The paths that the run's settings or the present ones protect.
    protect: Vec<String>,
    /// A person has said that the work need not be inspected.
    pub is_overridden: bool,
    /// The runs that are merged in the same step, before this one.
    pub taken: &'a [String],
    /// The project's results, if the asker has read them.
    pub results: Option<&'a Results>,
    /// The change that is asked about, if the asker has worked it out.
    pub work: Option<&'a Work>,
    /// The lower of the level that the run began with and the one that is set now.
    pub level: Publish,
}

impl<'a> Door<'a> {
    pub(crate) fn new(
        context: &'a Context,
        repo: Repo<'a>,
        record: &'a Record,
        asker: Asker,
    ) -> Result<Door<'a>> {
        let settings = SettingsFile::load(&context.project.state)?;
        let job = context.project.job(&record.job);
        let present = JobSettings::of(&job, &settings).config;
        let (level, protect) = (
            present.publish.min(record.config.publish),
            [present.protect, record.config.protect.clone()].concat(),
        );
        Ok(Door {
            context,
            repo,
            record,
            asker,
            is_on: settings.is_on(record.acting_for()),
            level,
            protect,
            is_overridden: false,
            taken: &[],
            results: None,
            work: None,
        })
    }

    /// Asks for an action on a commit. `is_ours` is about what the action would change.
    pub(crate) fn ask(
        &self,
        action: Action,
        head: &CommitId,
        is_ours: bool,
    ) -> Result<Checked, Refusal> {
        permit(action, &self.case(action, head, is_ours)?)
    }

    /// Asks to merge a pull request, which is given as the look before this one and this one found it.
    pub(crate) fn ask_to_merge(
        &self,
        [before, now]: [&PullRequest; 2],
        status: &PrStatus,
        head: &CommitId,
        age: i64,
    ) -> std::result::Result<Checked, Refusal> {
        let mut record = self.record.clone();
        record.result.pr = Some(now.clone());
        let door = Door { record: &record, protect: self.protect.clone(), ..*self };
        let mut case = door.case(Action::MergeOnForge, head, now.is_ours)?;
        let base = self.repo.remote_base(record.config.base.as_deref());
        let trial =
            record.result.trial.as_ref().filter(|it| {
                it.head == *head && base.as_ref().is_some_and(|(_, tip)| it.base == *tip)
            });
        case.marks
            .extend(trial.and_then(|it| it.failure.as_ref()).map(|_| Mark::new(MarkKind::Broken)));
        let has_base =
            || base.as_ref().is_some_and(|(_, tip)| self.repo.git.is_ancestor(tip, head));
        // The forge's summary says nothing of the checks until the branch is up to date.
        let awaits_update = status.hides_checks && status.is_behind();
        let forge = OnForge {
            is_as_pushed: status.head_ref_oid.as_deref().is_none_or(|it| it == &**head)
                && status
                    .base_ref_name
                    .as_ref()
                    .zip(base.as_ref())
                    .is_none_or(|(it, (name, _))| it == name),
            is_draft: status.is_draft,
            age,
            has_pending_checks: status.checks() == Some(Checks::Pending) && !awaits_update,
            has_same_checks: before.seen.checks == now.seen.checks,
            has_passed_on_base: record.config.verify.is_none() || trial.is_some() || has_base(),
            lacks_approval: status.lacks_approval(),
            is_behind: status.is_behind(),
            is_queued: now.queued.as_ref() == Some(head),
        };
        case.forge = Some(forge);
        permit(Action::MergeOnForge, &case)
    }

    /// The one place where a case is made, so that no asker is judged on fewer facts than another.
    fn case(&self, action: Action, head: &CommitId, is_ours: bool) -> Result<Case, Refusal> {
        let Door { record, asker, is_on, level, .. } = *self;
        // A runner that publishes for itself has only its exit status to show.
        let passed = if record.config.publishes_for_itself() {
            Some(head.clone())
        } else {
            let verify = record.result.verify.as_ref().filter(|verify| verify.failure.is_none());
            verify.and_then(|verify| verify.commit.clone())
        };
        let cargo = self.cargo(action, head).map_err(|error| Refusal::Unknown(error.message))?;
        let marks = marks::of(record, None);
        Ok(Case {
            asker,
            is_on,
            level,
            head: head.clone(),
            passed,
            is_ours,
            marks,
            forge: None,
            cargo,
        })
    }

    fn cargo(&self, action: Action, head: &CommitId) -> Result<Cargo> {
        if !action.adds_work() {
            return Ok(Cargo::default());
        }
        let Door { repo, record, .. } = *self;
        let is_outward = action != Action::MergeHere;
        let remote =
            if is_outward { repo.remote_base(record.config.base.as_deref()) } else { None };
        let remote = remote.map(|(_, tip)| tip);
        let work = match self.work.filter(|work| work.head == *head) {
            Some(work) => work.clone(),
            None => Work::of_result(&repo.git, record, head, remote.as_slice())?,
        };
        let stack = match self.results {
            Some(results) => Stack::among(results, repo, record),
            None => Stack::of(self.context, repo, record)?,
        };
        let inherited = self.inherited(action, &work, remote.as_ref())?;
        Ok(Cargo {
            forbidden: if self.is_overridden {
                None
            } else {
                work.inspect(&repo.git, &self.protect)?
            },
            dropped: self.dropped_run_in(&inherited)?.or(stack.dropped()),
            unmerged_parent: stack.unmerged(remote.as_ref(), self.taken),
            foreign: inherited.last().cloned(),
        })
    }

    /// The commits under the change that the action would take along, parents first.
    fn inherited(
        &self,
        action: Action,
        work: &Work,
        remote_base: Option<&CommitId>,
    ) -> Result<Vec<CommitId>> {
        let Door { repo, record, .. } = *self;
        let branch = record.checkout.as_ref().map(|own| own.public_branch());
        let mut there = Vec::from_iter(remote_base.cloned());
        match (action, branch) {
            // A change is replayed without whatever its target lacks.
            (Action::MergeHere, _) => return Ok(Vec::new()),
            (Action::MoveItemBranch, Some(branch)) => {
                there.extend(Branches::read_some(&repo, &[branch])?.tips(branch))
            }
            // The pull request of an item's branch is about all that the remotes have of that branch.
            (_, Some(branch)) if record.item_branch().is_some() => {
                let remotes = BTreeSet::from([repo.remote_name(), repo.remote_of(branch)]);
                there.extend(remotes.into_iter().filter_map(|remote| repo.fetched(remote, branch)))
            }
            _ => {}
        }
        let mut inherited = Vec::new();
        for commit in work.footing.iter().filter(|commit| !there.contains(commit)) {
            inherited.extend(repo.git.commits(commit, &there)?.into_iter().map(|commit| commit.id));
        }
        Ok(inherited)
    }

    /// The number of a dropped run whose head is among these commits.
    fn dropped_run_in(&self, commits: &[CommitId]) -> Result<Option<String>> {
        if commits.is_empty() {
            return Ok(None);
        }
        for entry in Results::read(self.context, Need::All, Reader::Reports)?.entries {
            let name = entry.run.name();
            let run = entry.run;
            let is_refused =
                run.dropped.is_some_and(|(kind, _)| !matches!(kind, DropKind::Duplicate { .. }));
            if is_refused
                && run.id != self.record.id
                && run.head.is_some_and(|head| commits.contains(&head))
            {
                return Ok(Some(name));
            }
        }
        Ok(None)
    }
}
