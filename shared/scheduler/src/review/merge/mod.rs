//! `merge`. The merges are made and verified in a throwaway checkout, and only then does the base
//! move, in one step.

mod land;
mod verify;

pub(super) use verify::print_output;

use super::combine::{Combined, Pending, combine};
use super::{Claimed, Session, say};
use crate::results::Results;
use crate::store::{Confinement, Record, RunConfig, RunDir};
use indexmap::IndexMap;
use jsc_base::{Error, Result, text};
use jsc_filters::wire::Review;
use jsc_git::{Base, Branches, CommitId, Repo};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub squash: bool,
    pub verify: bool,
    pub push: bool,
    pub dry_run: bool,
}

/// The changes that one call of `jsc-review` makes to the bases of one project.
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
                            pending.commands.as_ref().map(RunConfig::commands),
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
        let (commands, name) = (self.commands_for(&claimed.run.record)?, claimed.name.to_string());
        let pending = Pending::new(self, claimed, &base, commands, listed);
        pending.map(Some).map_err(|error| Error::refusal(format!("{name} was not merged: {error}")))
    }

    fn merge_group(&mut self, mut rest: Vec<Pending>) -> Result<()> {
        let Some(first) = rest.first() else { return Ok(()) };
        let (base, commands) = (self.base_of(&first.claimed.run.record)?, first.commands.clone());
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
            let Some(commands) = &commands else {
                accepted = made;
                break;
            };
            if let Some((at, failure)) = self.first_failing(&made, scratch, commands)? {
                rest = made.drain(at + 1..).map(|it| it.run).collect();
                // Otherwise each result in turn would be blamed for the base's own failure.
                if at == 0 && accepted.is_empty() && !rest.is_empty() {
                    say(format_args!("verifying {} alone", base.name))?;
                    let alone =
                        self.verify(None, &onto, &rest[0].claimed.run.record.job, commands)?;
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
}

fn name_runs<'a>(runs: impl Iterator<Item = &'a Claimed>) -> String {
    text::first_few(runs.map(|it| it.name.to_string()).collect(), 20).join(", ")
}
