//! `undo` reverts a merged result on its base.

use super::merge::{Batch, print_output};
use super::{Claimed, advice::Advice, recovery, say};
use crate::checkout::{Scratch, bring::name_files};
use crate::publish;
use crate::results::{Need, Reader, Results, secrets::fit_to_publish};
use crate::run::retention;
use crate::store::{DropKind, Dropped, RunDir, result::TEXT_MAX};
use jsc_base::{Error, Result, escape, text};
use jsc_filters::wire::Review;

impl Batch<'_> {
    pub(crate) fn undo(&mut self, claimed: &mut Claimed, reason: Option<String>) -> Result<()> {
        let (repo, name) = (self.repo, claimed.name.to_string());
        let is_reverted = claimed.entry.as_ref().is_some_and(|it| it.is_reverted);
        match claimed.review() {
            Some(Review::Merged) => self
                .require_no_merged_child(claimed)
                .and_then(|()| self.revert(claimed))
                .map_err(|error| Error::refusal(format!("{name} was not undone: {error}")))?,
            // Somebody has reverted it by hand, or an earlier undo was cut off.
            _ if is_reverted => {}
            _ => {
                claimed.require_undecided(Some(&repo))?;
                return Err(Error::refusal(format!(
                    "{name} has not been merged: `{}` drops it",
                    claimed.name.review("drop")
                )));
            }
        }
        retention::keep_dropped(&repo, &claimed.run.record)?;
        let reason = reason.map(|reason| text::clip(reason.trim(), TEXT_MAX).into());
        self.session.update(claimed, |record| {
            let reason = reason.or(record.result.dropped.take().and_then(|it| it.reason));
            record.result.dropped =
                Some(Dropped { kind: DropKind::Refused, reason, had_work: true })
        })?;
        let how = recovery(&repo, claimed.dir.id()).map(|how| format!(": {how}"));
        say(format_args!("reverted and dropped {name}{}", how.unwrap_or_default()))?;
        self.session.clean_up(&repo, claimed)
    }

    fn require_no_merged_child(&self, claimed: &Claimed) -> Result<()> {
        let results = Results::read(self.session.context, Need::All, Reader::Acts)?;
        let id = &claimed.run.record.id;
        let merged = results.entries.iter().filter(|entry| entry.review() == Some(Review::Merged));
        let children = merged.filter(|entry| entry.run.parents.contains(id));
        let children =
            Vec::from_iter(children.filter_map(|entry| RunDir::of(self.repo.state, &entry.run.id)));
        if children.is_empty() {
            return Ok(());
        }
        let names = Vec::from_iter(Advice::of_each(&children).iter().map(Advice::to_string));
        Err(Error::refusal(format!("merged work comes after it: name {} too", names.join(", "))))
    }

    fn revert(&mut self, claimed: &Claimed) -> Result<()> {
        let (repo, record, base) =
            (self.repo, &claimed.run.record, self.base_of(&claimed.run.record)?);
        let (result, name) = (&record.result, &base.name);
        publish::base::require_idle(&repo, name)?;
        let (Some(onto), Some(landed)) =
            (&base.local, claimed.entry.as_ref().and_then(|it| it.found_in.as_ref()))
        else {
            return Err(Error::refusal(format!(
                "its merge cannot be found in {name}: revert it with git"
            )));
        };
        if !repo.git.is_ancestor(landed, onto) {
            return Err(Error::refusal(format!(
                "it was merged on {}: pull {name} first",
                repo.remote_name()
            )));
        }
        // What landed may differ from the run's change in the lines around it, after a replay.
        let as_landed = result
            .merged_onto
            .as_ref()
            .zip(result.merged_as.as_ref().filter(|merge| *merge == landed));
        let as_merged = result.merged_from.as_ref().zip(result.merged_work.as_ref());
        let measured = result.changes.as_ref().map(|changes| (&changes.base, &changes.head));
        let (from, work) = as_landed
            .or(as_merged)
            .or(measured)
            .ok_or_else(|| Error::refusal("its changes are unknown"))?;
        let title = fit_to_publish(repo.git.env, record, &result.title().unwrap_or_default());
        let message = format!(
            "Revert \"{}\"\n\nThis reverts commit {landed}.\nIt was the work of {}.\n",
            escape::line(&title),
            record.full_name()
        );
        let scratch = Scratch::create(&repo, &record.job, onto)?;
        let change = repo.git.commit_snapshot(from, work, "The work as one commit")?;
        scratch.receive(&[&change])?;
        if let Err(error) = scratch.git().revert(&change, &message) {
            let conflicts = scratch.git().conflicts()?;
            if conflicts.is_empty() {
                return Err(error.into());
            }
            return Err(Error::refusal(format!(
                "later commits have changed the same lines in {}: undo those first, or revert it with git",
                name_files(conflicts)
            )));
        }
        let new = repo.sign_if_asked(&scratch.bring_out(onto)?, &[onto])?;
        if let Some(commands) = self.commands_for(record)? {
            say(format_args!(
                "verifying {name} without {}: {}",
                claimed.name,
                commands.verify.as_deref().unwrap_or_default()
            ))?;
            self.verify(Some(scratch), &new, &record.job, &commands)?.map_err(|failure| {
                print_output(&failure);
                Error::refusal(format!(
                    "without it, {failure}. --no-verify reverts it all the same"
                ))
            })?;
        }
        self.advance(&base, record, &new)?;
        self.merged.insert(base.name, record.clone());
        Ok(())
    }
}
