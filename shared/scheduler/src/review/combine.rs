//! Makes the commits that merge some results, one on top of the other. No ref moves.

use super::{Claimed, merge::Batch, say};
use crate::checkout::bring::{self, Change, Way, name_files};
use crate::checkout::{Scratch, stack::Stack};
use crate::publish::{self, Action, Asker, Door, Refusal, base::Worktree};
use crate::results::{entry::Entry, marks, resolution::Sides, work::Work};
use crate::store::{Record, RunConfig};
use jsc_base::{Error, Result, output, text};
use jsc_filters::wire::MarkKind;
use jsc_git::{Base, CommitId, Repo};
use std::collections::HashSet;
use std::time::{Duration, Instant};

/// How often a long merge says how far it has come.
const PROGRESS_EVERY: Duration = Duration::from_secs(5);

/// A result that may be merged.
pub(super) struct Pending {
    pub claimed: Claimed,
    pub work: Work,
    pub base: String,
    /// The settings whose commands are to judge the merge, if any are.
    pub commands: Option<RunConfig>,
}

/// A result, with the commit that the base would have once it is merged.
pub(super) struct Combined {
    pub run: Pending,
    pub commit: CommitId,
    /// The commit that its change was brought onto.
    pub onto: CommitId,
}

impl Pending {
    /// Asks for leave to merge a run after those that are `listed`.
    pub(super) fn new(
        batch: &Batch<'_>,
        claimed: Claimed,
        base: &Base,
        commands: Option<RunConfig>,
        listed: &[String],
    ) -> Result<Pending> {
        let (repo, record) = (&batch.repo, &claimed.run.record);
        publish::base::require_idle(repo, &base.name)?;
        let work = Work::of_result(&repo.git, record, &head_of(repo, &claimed)?, &base.tips())?;
        let mut door = Door::new(batch.session.context, *repo, record, Asker::Person)?;
        door.is_overridden = !batch.options.verify;
        door.taken = listed;
        door.results = Some(&batch.results);
        door.work = Some(&work);
        door.ask(Action::MergeHere, &work.head, true).map_err(|why| match why {
            Refusal::Forbidden(_) => {
                Error::refusal(format!("{why}. --no-verify merges it all the same"))
            }
            Refusal::HoldsDropped(_) => Error::refusal(format!(
                "{why}. `{}` has it done afresh",
                claimed.name.review("retry")
            )),
            why => why.into(),
        })?;
        if let Some(fault) = unchecked_fault(repo, record, &work.head)? {
            return Err(Error::refusal(format!(
                "it was cut short while it was merged with other results, and {fault}. \
                 `{}` has the agent begin that again, and `{}` lets you do it",
                claimed.name.review("update"),
                claimed.name.review("open")
            )));
        }
        let marks = marks::of(record, claimed.entry.as_ref());
        // The push itself checks the submodules that are checked out, as they are by then.
        let is_unknown = |path: &String| !repo.git.dir.join(path).join(".git").exists();
        if let Some(mark) = marks.iter().find(|mark| mark.mark == MarkKind::Submodule)
            && batch.options.push
            && mark.paths.iter().any(is_unknown)
        {
            return Err(Error::refusal(format!("it is marked {mark}, and so cannot be pushed")));
        }
        marks.iter().try_for_each(|mark| say(format_args!("{} is marked {mark}", claimed.name)))?;
        Ok(Pending { claimed, work, base: base.name.clone(), commands })
    }
}

/// Merges each run in turn, and refuses those that cannot be. `taken` lists the runs that `onto` has
/// been given. The checkout, if one was needed, is left at the last merge.
pub(super) fn combine<'a>(
    batch: &mut Batch<'a>,
    base: &Base,
    onto: &CommitId,
    runs: Vec<Pending>,
    mut taken: Vec<String>,
) -> Result<(Vec<Combined>, Option<Scratch<'a>>)> {
    let repo = batch.repo;
    let worktree = if batch.options.dry_run { None } else { Worktree::of(&repo, &base.name)? };
    // One walk finds the grounds that the base has, where asking for each would walk all merges so far.
    let grounds = runs.iter().flat_map(|run| &run.work.footing);
    let missing = repo.git.missing_from(std::slice::from_ref(onto), grounds.clone())?;
    let contained = grounds.filter(|ground| !missing.contains(ground)).cloned().collect();
    let is_squash = batch.options.squash;
    let mut merger = Merger { repo, base, is_squash, worktree, contained, scratch: None };
    let mut made = Vec::<Combined>::new();
    let (total, mut told_at) = (runs.len(), Instant::now());
    for (done, run) in runs.into_iter().enumerate() {
        if told_at.elapsed() >= PROGRESS_EVERY {
            output::warn(format_args!("combined {done} of {total} results"));
            told_at = Instant::now();
        }
        let record = &run.claimed.run.record;
        let tip = made.last().map_or(onto, |last| &last.commit).clone();
        if let Some(parent) = Stack::among(&batch.results, repo, record).unmerged(None, &taken) {
            batch.refuse(&run.claimed, Refusal::AwaitsParent(parent));
            continue;
        }
        match merger.merge(&run, &tip) {
            Ok([onto, commit]) => {
                taken.push(record.id.clone());
                made.push(Combined { run, commit, onto });
            }
            Err(error) => {
                if merger
                    .scratch
                    .as_ref()
                    .is_some_and(|it| it.git().conflicts().is_ok_and(|all| !all.is_empty()))
                {
                    batch.culprits.push(run.claimed.dir.clone());
                }
                merger.reset_to(&tip)?;

                batch.refuse(&run.claimed, error);
            }
        }
    }
    Ok((made, merger.scratch))
}

/// Makes the merges for one base, in a throwaway checkout once one of them needs that.
struct Merger<'a, 'b> {
    repo: Repo<'a>,
    base: &'b Base,
    is_squash: bool,
    /// Grounds that the merges so far are known to have.
    contained: HashSet<CommitId>,
    /// Where the user has the base checked out.
    worktree: Option<Worktree>,
    scratch: Option<Scratch<'a>>,
}

impl<'a> Merger<'a, '_> {
    /// Merges a result after `tip`. Returns the commit that its change was brought onto, and the outcome.
    fn merge(&mut self, run: &Pending, tip: &CommitId) -> Result<[CommitId; 2]> {
        let repo = self.repo;
        let Pending { claimed, work, .. } = run;
        let record = &claimed.run.record;
        let mut target = tip.clone();
        let mut has_ground = work.footing.iter().all(|commit| self.contained.contains(commit))
            || work.stands_on(&repo.git, tip);
        if !has_ground {
            target = self.with_remote(&record.job, tip)?;
            has_ground = target != *tip && work.stands_on(&repo.git, &target);
        }
        let way = Way::choose(has_ground, self.is_squash);
        let is_forward =
            way == Way::Merge && (work.footing.contains(&target) || work.ids().contains(&target));
        let merged = if is_forward {
            self.reset_to(&work.head)?;
            work.head.clone()
        } else {
            let title = bring::title(&repo.git, record, work);
            let message = match record.task() {
                Some(task) => format!("Merge {task}: {title}"),
                None => format!("Merge {} of {}: {title}", claimed.name, record.job),
            };
            let scratch = self.scratch_at(&record.job, &target)?;
            let conflicts =
                Change::new(&repo.git, record, work, message).onto(scratch, &target, way)?;
            if let Some(item) = record.item_branch()
                && !conflicts.is_empty()
                && !has_ground
            {
                return Err(Error::refusal(format!(
                    "without the commits of {} that lie under it, it conflicts with {} in {}: merge that branch with git",
                    item.name,
                    run.base,
                    name_files(conflicts)
                )));
            }
            if !conflicts.is_empty() {
                return Err(Error::refusal(format!(
                    "it conflicts with {} in {}. `{}` has the agent resolve that, and `{}` lets you do it",
                    run.base,
                    name_files(conflicts),
                    claimed.name.review("update"),
                    claimed.name.review("open")
                )));
            }
            scratch.bring_out_beyond(&[&target, &work.head])?
        };
        if let Some(worktree) = &self.worktree {
            worktree.require_room(&repo.git, [tip, &merged])?;
        }
        let signed = self.signed(merged, &target)?;
        if has_ground {
            self.contained.extend(work.footing.iter().cloned());
        }
        Ok([target, signed])
    }

    /// `tip`, with the remote's base merged in if that is ahead.
    fn with_remote(&mut self, job: &str, tip: &CommitId) -> Result<CommitId> {
        let Merger { repo, base, .. } = *self;
        let Some(remote) = base.remote.as_ref().filter(|remote| !repo.git.is_ancestor(remote, tip))
        else {
            return Ok(tip.clone());
        };
        if repo.git.is_ancestor(tip, remote) {
            self.reset_to(remote)?;
            return Ok(remote.clone());
        }
        let theirs = format!("{}/{}", repo.remote_name(), base.name);
        let scratch = self.scratch_at(job, tip)?;
        scratch.receive(&[remote])?;
        if let Err(error) = scratch.git().merge(remote, &format!("Merge {theirs}")) {
            let conflicts = scratch.git().conflicts()?;
            if conflicts.is_empty() {
                return Err(error.into());
            }
            let files = name_files(conflicts);
            return Err(Error::refusal(format!(
                "{} conflicts with {theirs} in {files}: pull first",
                base.name
            )));
        }
        let merged = scratch.bring_out(tip)?;
        self.signed(merged, tip)
    }

    fn signed(&self, commit: CommitId, known: &CommitId) -> Result<CommitId> {
        let signed = self.repo.sign_if_asked(&commit, &[known])?;
        if signed != commit {
            self.reset_to(&signed)?;
        }
        Ok(signed)
    }

    /// The checkout. One that exists is at `commit` already.
    fn scratch_at(&mut self, job: &str, commit: &CommitId) -> Result<&Scratch<'a>> {
        let scratch = match self.scratch.take() {
            Some(scratch) => scratch,
            None => Scratch::create(&self.repo, job, commit)?,
        };
        Ok(self.scratch.insert(scratch))
    }

    fn reset_to(&self, commit: &CommitId) -> Result<()> {
        if let Some(scratch) = &self.scratch {
            scratch.receive(&[commit])?;
            scratch.git().reset_to(commit)?;
        }
        Ok(())
    }
}

/// What the run's own check would have found in a resolution, had the run got that far.
fn unchecked_fault(repo: &Repo<'_>, record: &Record, head: &CommitId) -> Result<Option<String>> {
    let (Some(before), Some(target)) = (&record.result.before, &record.result.start) else {
        return Ok(None);
    };
    if !record.is_resolving() || *head == before.head {
        return Ok(None);
    }
    let sides =
        Sides { ground: &before.ground, ours: &before.head, theirs: target, resolved: head };
    Ok(sides.fault(&repo.git)?)
}

/// The commit to merge. Files that the run left uncommitted are a part of its result.
fn head_of(repo: &Repo<'_>, claimed: &Claimed) -> Result<CommitId> {
    let (record, name) = (&claimed.run.record, &claimed.name);
    let committed = claimed.entry.as_ref().and_then(Entry::work);
    if !record.result.left_out.is_empty() {
        let leftovers = text::first_few(record.result.left_out.clone(), 5).join(", ");
        say(format_args!("the merge of {name} leaves out {leftovers}"))?;
    }
    let merging = record.result.snapshot.as_ref().and_then(|snapshot| snapshot.merging.as_ref());
    if merging.is_some_and(|merge| !merge.is_resolved) {
        say(format_args!(
            "the merge of {name} leaves out its unfinished merge, which has conflicts"
        ))?;
    }
    let Some(snapshot) = record.result.snapshot.as_ref().filter(|snapshot| snapshot.has_work())
    else {
        let left_files = claimed.entry.as_ref().is_some_and(|entry| entry.is_dirty);
        return committed.cloned().ok_or_else(|| match record.checkout {
                None if left_files => Error::refusal("it left its files in the project's own folder: commit them there, as you would your own"),
                _ if record.result.question.is_some() => Error::refusal(format!("it has no commits, and waits for an answer: `{} 'YOUR ANSWER'`", claimed.name.review("reply"))),
                _ => Error::refusal("it has no commits"),
            });
    };
    if committed.is_some_and(|commit| !repo.git.is_ancestor(commit, &snapshot.head)) {
        return Err(Error::refusal(format!(
            "its uncommitted files are on another commit than its branch: `{}`",
            claimed.name.review("open")
        )));
    }
    let count =
        text::counted(repo.git.changed_files([&snapshot.head, &snapshot.work])?.len(), "file");
    say(format_args!("{name} left {count} uncommitted, which the merge includes"))?;
    let message = format!("Commit the files that {} left", record.full_name());
    repo.git.adopt_snapshot(&snapshot.work, &message)
}
