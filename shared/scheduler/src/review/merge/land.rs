//! Moves a base to the merges that have passed, and pushes it.

use super::Batch;
use crate::publish::{self, Action, Asker, Door};
use crate::review::combine::{Combined, Pending};
use crate::review::{Claimed, clean::delete_branches, say};
use crate::run::retention;
use crate::store::Record;
use jsc_base::{Error, Result, child};
use jsc_git::{Base, CommitId, refs};

impl Batch<'_> {
    /// Moves the base to the last of the merges. Each is on record first, so that a crash loses none.
    pub(super) fn land(&mut self, base: &Base, mut accepted: Vec<Combined>) -> Result<()> {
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

    pub(in crate::review) fn advance(
        &self,
        base: &Base,
        record: &Record,
        new: &CommitId,
    ) -> Result<()> {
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

    pub(super) fn clean_up(&mut self, merged: Vec<Claimed>, base: &str) {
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
