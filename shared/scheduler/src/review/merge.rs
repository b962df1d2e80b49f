//! `merge`. The merges are made and verified in a throwaway checkout, and only then does the base
//! move, in one step.

use super::combine::{Combined, Pending, combine};
use super::{Claimed, Session, discard::delete_branches, passes::Pass, say};
use crate::checkout::{Scratch, trial::Failure};
use crate::plan::JobSettings;
use crate::publish::{self, Action, Asker, Door};
use crate::results::Results;
use crate::run::retention;

use crate::store::{Confinement, MergeTrial, Record, RunConfig, RunDir, SettingsFile};
use indexmap::IndexMap;
use jsc_base::{Error, Result, child, output, text};
use jsc_filters::wire::Review;
use jsc_git::{Base, Branches, CommitId, Repo, refs};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub squash: bool,
    pub verify: bool,
    pub push: bool,
    pub dry_run: bool,
}

/// The changes that one job makes to the bases of one project.
pub(crate) struct Batch<'a> {
    pub(super) session: &'a Session<'a>,
    pub(super) repo: Repo<'a>,
    pub(super) options: Options,
    /// In a dry run, the commit that each base would have reached.
    rehearsed: BTreeMap<String, CommitId>,
    /// The bases that have moved, each with the last run that moved it.
    pub(super) merged: BTreeMap<String, Record>,
    /// The runs that have been merged, or in a dry run would have been.
    pub(super) taken: Vec<String>,
    /// The runs that conflict with those, or fail together with them.
    pub(super) culprits: Vec<RunDir>,
    /// The project's results, as they were when the runs were claimed.
    pub(super) results: Results,
    /// The present settings of each job that has been asked about.
    present: BTreeMap<String, RunConfig>,
    /// Why each of the others was not.
    pub errors: Vec<Error>,
}

impl<'a> Batch<'a> {
    pub(crate) fn new(session: &'a Session<'a>, options: Options) -> Result<Batch<'a>> {
        let repo = session.context.repo()?;
        let repo = repo.ok_or_else(|| {
            Error::refusal("the project is not a git repository, so there is nothing to merge")
        })?;
        Ok(Batch {
            session,
            repo,
            options,
            rehearsed: BTreeMap::new(),
            merged: BTreeMap::new(),
            taken: Vec::new(),
            culprits: Vec::new(),
            results: Results::default(),
            present: BTreeMap::new(),
            errors: Vec::new(),
        })
    }

    pub(super) fn base_of(&self, record: &Record) -> Result<Base> {
        self.base_among(&Branches::read(&self.repo)?, record)
    }

    fn base_among(&self, branches: &Branches, record: &Record) -> Result<Base> {
        Base::find(&self.repo, branches, record.config.base.as_deref()).ok_or_else(|| {
            Error::refusal("the default branch is unknown: check it out, and repeat the command")
        })
    }

    pub(super) fn refuse(&mut self, claimed: &Claimed, why: impl std::fmt::Display) {
        self.errors.push(Error::refusal(format!("{} was not merged: {why}", claimed.name)));
    }

    /// Merges the runs. One that is refused does not keep the others from being merged.
    pub(crate) fn merge(&mut self, dirs: &[RunDir]) {
        if let Err(error) = self.merge_each(dirs) {
            self.errors.push(error);
        }
    }

    fn merge_each(&mut self, dirs: &[RunDir]) -> Result<()> {
        let (claims, results) = self.session.claim_each(dirs)?;
        self.results = results;
        let branches = Branches::read(&self.repo)?;
        let mut runs = Vec::new();
        for claim in claims {
            match claim {
                Ok(claimed) => runs.push(claimed),
                Err(error) => self.errors.push(error),
            }
        }
        self.results.sort(&mut runs, |claimed| claimed.dir.id());
        // Results are verified together if they go to the same base, and the same commands judge them
        // in the same sandbox.
        let (mut groups, mut listed) = (IndexMap::<_, Vec<_>>::new(), Vec::new());
        for claimed in runs {
            match self.admit(claimed, &branches, &listed) {
                Ok(Some(pending)) => {
                    listed.push(pending.claimed.dir.id().to_owned());
                    let sandbox =
                        Confinement::load(self.repo.state, &pending.claimed.run.record.job);
                    groups
                        .entry((
                            pending.base.clone(),
                            pending.lines.as_ref().map(RunConfig::lines),
                            sandbox.mode.to_string(),
                            sandbox.expose,
                            sandbox.reach,
                        ))
                        .or_default()
                        .push(pending);
                }
                Ok(None) => {}
                Err(error) => self.errors.push(error),
            }
        }
        let mut groups = Vec::from_iter(groups.into_values());
        let rests = |run: &Pending| !run.claimed.run.record.result.rests_on.is_empty();
        // What a result rests on may be in another group, which then has to come first.
        groups.sort_by_key(|group| group.iter().any(rests));
        for group in groups {
            let names = name_runs(group.iter().map(|it| &it.claimed));
            let verb = if group.len() > 1 { "were" } else { "was" };
            if let Err(error) = self.merge_group(group) {
                self.errors.push(Error::refusal(format!("{names} {verb} not merged: {error}")));
            }
        }
        Ok(())
    }

    /// Makes sure that a run may be merged. One that has been merged already is only cleaned up after.
    fn admit(
        &mut self,
        claimed: Claimed,
        branches: &Branches,
        listed: &[String],
    ) -> Result<Option<Pending>> {
        let base = self.base_among(branches, &claimed.run.record)?;
        if claimed.review() == Some(Review::Merged) {
            say(format_args!("{} has been merged already", claimed.name))?;
            self.clean_up(vec![claimed], &base.name);
            return Ok(None);
        }
        claimed.require_undecided(Some(&self.repo))?;
        let (lines, name) = (self.commands_for(&claimed.run.record)?, claimed.name.to_string());
        let pending = Pending::new(self, claimed, &base, lines, listed);
        pending.map(Some).map_err(|error| Error::refusal(format!("{name} was not merged: {error}")))
    }

    fn merge_group(&mut self, mut rest: Vec<Pending>) -> Result<()> {
        let Some(first) = rest.first() else { return Ok(()) };
        let (base, lines) = (self.base_of(&first.claimed.run.record)?, first.lines.clone());
        let start = self
            .rehearsed
            .get(&base.name)
            .or(base.local.as_ref())
            .or(base.remote.as_ref())
            .cloned();
        let start = start.ok_or_else(|| Error::refusal(format!("{} has no commit", base.name)))?;
        let (mut accepted, mut culprits) = (Vec::<Combined>::new(), Vec::new());
        while !rest.is_empty() {
            let onto = accepted.last().map_or(&start, |it| &it.commit).clone();
            let taken = self
                .taken
                .iter()
                .cloned()
                .chain(accepted.iter().map(|it| it.run.claimed.dir.id().into()))
                .collect();
            let (mut made, scratch) =
                combine(self, &base, &onto, std::mem::take(&mut rest), taken)?;
            let Some(lines) = &lines else {
                accepted = made;
                break;
            };
            if let Some((at, failure)) = self.first_failing(&made, scratch, lines)? {
                rest = made.drain(at + 1..).map(|it| it.run).collect();
                // Otherwise each result in turn would be blamed for the base's own failure.
                if at == 0 && accepted.is_empty() && !rest.is_empty() {
                    say(format_args!("verifying {} alone", base.name))?;
                    let alone = self.verify(None, &onto, &rest[0].claimed.run.record.job, lines)?;
                    alone.map_err(|failure| {
                        Error::refusal(format!("on {} alone, {failure}", base.name))
                    })?;
                }
                culprits.extend(made.pop().map(|culprit| (culprit.run, failure)));
            }
            accepted.append(&mut made);
        }
        // A mark lasts while the base stays at this commit, which in a dry run it may never reach.
        let reached = accepted.last().map_or(&start, |it| &it.commit).clone();
        let landed = self.land(&base, accepted);
        culprits
            .into_iter()
            .try_for_each(|(run, failure)| self.blame(run, &reached, failure))
            .and(landed)
    }

    /// Verifies the last merge. If that fails, it finds the first one that does by halving, so that the
    /// one before it is known to have passed.
    fn first_failing(
        &self,
        made: &[Combined],
        mut scratch: Option<Scratch<'a>>,
        lines: &RunConfig,
    ) -> Result<Option<(usize, Failure)>> {
        let (mut passed, mut count, mut found) = (0, made.len(), None);
        while count > passed {
            let Combined { run, commit, .. } = &made[count - 1];
            let (record, scratch) = (&run.claimed.run.record, scratch.take());
            let verified = record
                .result
                .verify
                .as_ref()
                .filter(|it| it.failure.is_none() && it.lines == Some(lines.lines()));
            let pass = Pass::of(self.repo, commit, &record.job, lines);
            let is_its_own_work = |work: &CommitId| self.repo.git.have_same_files(work, commit);
            let outcome = if pass.is_known()
                || verified.and_then(|it| it.work.as_ref()).is_some_and(is_its_own_work)
            {
                Ok(())
            } else {
                let runs = name_runs(made[..count].iter().map(|it| &it.run.claimed));
                let line = lines.verify.as_deref().unwrap_or_default();
                say(format_args!("verifying {runs} on {}: {line}", run.base))?;
                let outcome = self.verify(scratch, commit, &record.job, lines)?;
                if outcome.is_ok() && self.options.dry_run {
                    pass.remember()?;
                }
                outcome
            };
            match outcome {
                Ok(()) => passed = count,
                Err(failure) => found = Some((count - 1, failure)),
            }
            count = found.as_ref().map_or(passed, |(at, _)| (passed + at).div_ceil(2));
        }
        Ok(found)
    }

    /// Runs the commands on a commit, in `scratch` if that has it checked out.
    pub(super) fn verify(
        &self,
        scratch: Option<Scratch<'a>>,
        commit: &CommitId,
        job: &str,
        lines: &RunConfig,
    ) -> Result<Result<(), Failure>> {
        let scratch = scratch
            .map_or_else(|| Scratch::create(&self.repo, job, commit), |it| it.refreshed(commit))?;
        Ok(scratch.setup_and_verify(job, lines))
    }

    fn blame(&mut self, mut run: Pending, onto: &CommitId, failure: Failure) -> Result<()> {
        print_output(&failure);
        self.culprits.push(run.claimed.dir.clone());
        let cause = format!("merged with {}, {failure}", run.base);
        self.refuse(
            &run.claimed,
            format_args!(
                "{cause}. `{}` asks its agent to fix that",
                run.claimed.name.review("update")
            ),
        );
        let trial = MergeTrial {
            base: onto.clone(),
            head: run.work.head,
            failure: Some(cause),
            output: failure.output,
        };
        self.session.update(&mut run.claimed, |record| record.result.trial = Some(trial))
    }

    /// Moves the base to the last of the merges. Each is on record first, so that a crash loses none.
    fn land(&mut self, base: &Base, mut accepted: Vec<Combined>) -> Result<()> {
        let Some((new, record)) =
            accepted.last().map(|it| (it.commit.clone(), it.run.claimed.run.record.clone()))
        else {
            return Ok(());
        };
        if self.options.dry_run {
            self.rehearsed.insert(base.name.clone(), new);
        } else {
            let heads =
                accepted.iter().map(|Combined { run, .. }| (run.claimed.dir.id(), &run.work.head));
            retention::keep_merged(&self.repo, &Vec::from_iter(heads))?;
            for Combined { run: Pending { claimed, work, .. }, commit, onto } in &mut accepted {
                self.session.update(claimed, |Record { result, .. }| {
                    result.merged_work = Some(work.head.clone());
                    result.merged_from = Some(work.base.clone());
                    result.merged_onto = Some(onto.clone());
                    result.merged_as = Some(commit.clone());
                })?;
            }
            if let Err(error) = self.advance(base, &record, &new) {
                for Combined { run, .. } in &mut accepted {
                    self.session.update(&mut run.claimed, |Record { result, .. }| {
                        result.merged_work = None;
                        result.merged_onto = None;
                        result.merged_as = None;
                    })?;
                    self.refuse(&run.claimed, &error);
                }
                return Ok(());
            }
        }
        let merged: Vec<_> = accepted.into_iter().map(|combined| combined.run.claimed).collect();
        for claimed in &merged {
            let verb = if self.options.dry_run { "would merge" } else { "merged" };
            let title = claimed.run.record.result.title().map(|title| format!(": {title}"));
            say(format_args!(
                "{verb} {} into {}{}",
                claimed.name,
                base.name,
                title.unwrap_or_default()
            ))?;
            self.taken.push(claimed.dir.id().into());
        }
        self.clean_up(merged, &base.name);
        Ok(())
    }

    pub(super) fn advance(&self, base: &Base, record: &Record, new: &CommitId) -> Result<()> {
        let checked = Door::new(self.session.context, self.repo, record, Asker::Person)?.ask(
            Action::MoveBase,
            new,
            true,
        )?;
        let moved = publish::base::advance(
            &self.repo,
            &self.session.lock,
            &checked,
            &base.name,
            base.local.as_ref(),
        );
        // Git may have failed, or been killed, after it had moved the branch.
        let has_moved = || {
            base.local.as_ref() != Some(new)
                && self.repo.git.resolve(&refs::head(&base.name)).as_ref() == Some(new)
        };
        moved.or_else(|error| if has_moved() { Ok(()) } else { Err(error) })
    }

    fn clean_up(&mut self, merged: Vec<Claimed>, base: &str) {
        let Some(last) = merged.last().filter(|_| !self.options.dry_run) else { return };
        self.merged.insert(base.into(), last.run.record.clone());
        let mut records = Vec::new();
        for mut claimed in merged {
            match self.session.retire(&self.repo, &mut claimed) {
                Ok(record) => records.push(record),
                Err(error) => self.errors.push(error),
            }
        }
        self.errors.extend(delete_branches(&self.repo, &records).err());
    }

    /// The commands to verify the merge with: the job's present ones, or else those that the run had.
    pub(super) fn commands_for(&mut self, record: &Record) -> Result<Option<RunConfig>> {
        if !self.options.verify {
            return Ok(None);
        }
        let present = match self.present.get(&record.job) {
            Some(config) => config.clone(),
            None => self.present_settings(&record.job)?,
        };
        self.present.insert(record.job.clone(), present.clone());
        Ok([present, record.config.clone()].into_iter().find(|config| config.verify.is_some()))
    }

    fn present_settings(&self, name: &str) -> Result<RunConfig> {
        let project = &self.session.context.project;
        let mut job = project.job(name);
        let mut snapshot = crate::plan::Snapshot::read(self.session.context)?;
        // A stranger's branch may be checked out, and its commands are not the user's.
        crate::plan::note_strangers(self.session.context, [&job], &mut snapshot)?;
        if matches!(snapshot.strangers.get(name), Some(crate::plan::Stranger::Job(_))) {
            job = jsc_filters::wire::Job::unscheduled(name);
        }
        Ok(JobSettings::of(&job, &SettingsFile::load(&project.state)?).config)
    }

    /// Pushes each base that has moved if that was asked for, and otherwise says why it matters.
    pub(crate) fn finish(self) -> Vec<Error> {
        let failed: Vec<_> =
            self.merged.values().filter_map(|record| self.push(record).err()).collect();
        [self.errors, failed].concat()
    }

    fn push(&self, record: &Record) -> Result<()> {
        let (repo, remote, Base { name, local, remote: theirs }) =
            (&self.repo, self.repo.remote_name(), self.base_of(record)?);
        if self.options.push && !repo.has_remote() {
            return Err(Error::refusal("the merge is done, but there is no remote to push it to"));
        }
        let is_ahead = |tip: &CommitId| {
            repo.has_remote() && !theirs.is_some_and(|it| repo.git.is_ancestor(tip, &it))
        };
        let Some(tip) = local.filter(is_ahead) else { return Ok(()) };
        if !self.options.push {
            return say(format_args!(
                "runs start from {remote}, which lacks this until you push: git push {remote} {}",
                child::quote(&name)
            ));
        }
        let door = Door::new(self.session.context, *repo, record, Asker::Person)?;
        door.push_base(&door.ask(Action::PushBase, &tip, true)?, &name).map_err(|error| {
            Error::refusal(format!(
                "the merge is done here, but {name} could not be pushed to {remote}: {error}"
            ))
        })?;
        say(format_args!("pushed {name} to {remote}"))
    }
}

fn name_runs<'a>(runs: impl Iterator<Item = &'a Claimed>) -> String {
    text::first_few(runs.map(|it| it.name.to_string()).collect(), 20).join(", ")
}

pub(super) fn print_output(failure: &Failure) {
    failure
        .output
        .lines()
        .for_each(|line| output::complain(format_args!("    {}", line.replace('\t', "    "))));
}
