//! Verifies merges, and finds the result that makes one fail.

use super::{Batch, name_runs};
use crate::checkout::{Scratch, trial::Failure};
use crate::plan::{JobSettings, Snapshot, Stranger, note_strangers};
use crate::review::combine::{Combined, Pending};
use crate::review::{passes::Pass, say};
use crate::store::{MergeTrial, Record, RunConfig, SettingsFile};
use jsc_base::{Result, output};
use jsc_filters::wire::Job;
use jsc_git::CommitId;

impl<'a> Batch<'a> {
    /// Verifies the last merge. If that fails, it finds the first one that does by halving, so that the
    /// one before it is known to have passed.
    pub(super) fn first_failing(
        &self,
        made: &[Combined],
        mut scratch: Option<Scratch<'a>>,
        commands: &RunConfig,
    ) -> Result<Option<(usize, Failure)>> {
        let (mut passed, mut count, mut found) = (0, made.len(), None);
        while count > passed {
            let Combined { run, commit, .. } = &made[count - 1];
            let (record, scratch) = (&run.claimed.run.record, scratch.take());
            let verified = record
                .result
                .verify
                .as_ref()
                .filter(|it| it.failure.is_none() && it.commands == Some(commands.commands()));
            let pass = Pass::of(self.repo, commit, &record.job, commands);
            let is_its_own_work = |work: &CommitId| self.repo.git.have_same_files(work, commit);
            let outcome = if pass.is_known()
                || verified.and_then(|it| it.work.as_ref()).is_some_and(is_its_own_work)
            {
                Ok(())
            } else {
                let runs = name_runs(made[..count].iter().map(|it| &it.run.claimed));
                let line = commands.verify.as_deref().unwrap_or_default();
                say(format_args!("verifying {runs} on {}: {line}", run.base))?;
                let outcome = self.verify(scratch, commit, &record.job, commands)?;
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
    pub(in crate::review) fn verify(
        &self,
        scratch: Option<Scratch<'a>>,
        commit: &CommitId,
        job: &str,
        commands: &RunConfig,
    ) -> Result<Result<(), Failure>> {
        let scratch = scratch
            .map_or_else(|| Scratch::create(&self.repo, job, commit), |it| it.refreshed(commit))?;
        Ok(scratch.setup_and_verify(job, commands))
    }

    pub(super) fn blame(
        &mut self,
        mut run: Pending,
        onto: &CommitId,
        failure: Failure,
    ) -> Result<()> {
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

    /// The commands to verify the merge with: the job's present ones, or else those that the run had.
    pub(in crate::review) fn commands_for(&mut self, record: &Record) -> Result<Option<RunConfig>> {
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
        let mut snapshot = Snapshot::read(self.session.context)?;
        // A stranger's branch may be checked out, and its commands are not the user's.
        note_strangers(self.session.context, [&job], &mut snapshot)?;
        if matches!(snapshot.strangers.get(name), Some(Stranger::Job(_))) {
            job = Job::unscheduled(name);
        }
        Ok(JobSettings::of(&job, &SettingsFile::load(&project.state)?).config)
    }
}

pub(in crate::review) fn print_output(failure: &Failure) {
    failure
        .output
        .lines()
        .for_each(|line| output::complain(format_args!("    {}", line.replace('\t', "    "))));
}
