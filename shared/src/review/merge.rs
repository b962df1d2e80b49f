//! `merge`. Each merge is made and verified in a throwaway checkout, and only then does the base
//! move, in one step.

use super::{Claimed, Session, refusal, say};
use crate::base::{Error, Result, child, escape, output, show, text};
use crate::checkout::Scratch;
use crate::git::{Base, Branches, CommitId, Git, GitError, Repo, refs, status};
use crate::plan::Settings;
use crate::publish;
use crate::publish::{Action, Asker, Door};
use crate::results::{Need, Reader, Results, describe::describe, entry::Entry, work::Work};
use crate::run::release::Fate;
use crate::sources::read_schedule;
use crate::store::result::MergeTrial;
use crate::store::{Context, PicksFile, Record, RunConfig, RunDir, runs::number_of};
use crate::wire::Review;
use crate::wire::runs::{Mark, Run};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub squash: bool,
    pub verify: bool,
    pub push: bool,
    pub dry_run: bool,
}

/// A batch of merges in one project.
pub(crate) struct Batch<'a> {
    session: &'a Session<'a>,
    repo: Repo<'a>,
    options: Options,
    /// In a dry run, the commit that each base would have reached.
    rehearsed: BTreeMap<String, CommitId>,
    /// The bases that have been merged into, each with the last run that was.
    merged: BTreeMap<String, Record>,
}

/// The open results that have passed and have no mark, oldest first. It names those that it leaves.
pub(crate) fn passed(context: &Context) -> Result<Vec<RunDir>> {
    let mut taken = Vec::new();
    for entry in Results::read(context, Need::Inspected, Reader::Acts)?.open() {
        let Some(dir) = RunDir::of(&context.project.state, &entry.run.id) else { continue };
        let Some(run) =
            dir.observe()?.map(|run| describe(run, Some(entry))).filter(Run::has_passed)
        else {
            continue;
        };
        if run.marks.is_empty() {
            taken.push(dir);
            continue;
        }
        let (marks, advice) =
            (Mark::words(&run.marks), super::advice::Advice::of(&dir).review("show"));
        say(format_args!(
            "left run {} for you, since it is marked {marks}: `{advice}`",
            number_of(&run.id)
        ))?;
    }
    Ok(taken)
}

impl<'a> Batch<'a> {
    pub(crate) fn new(session: &'a Session<'a>, options: Options) -> Result<Batch<'a>> {
        let repo = session.context.repo()?;
        let repo = repo.ok_or_else(|| {
            refusal("the project is not a git repository, so there is nothing to merge")
        })?;
        Ok(Batch { session, repo, options, rehearsed: BTreeMap::new(), merged: BTreeMap::new() })
    }

    fn base_of(&self, record: &Record) -> Result<Base> {
        let base =
            Base::find(&self.repo, &Branches::read(&self.repo)?, record.config.base.as_deref());
        base.ok_or_else(|| {
            refusal("the default branch is unknown: check it out, and repeat the command")
        })
    }

    pub(crate) fn merge(&mut self, claimed: &mut Claimed) -> Result<()> {
        let (repo, number, base) =
            (self.repo, claimed.number().to_owned(), self.base_of(&claimed.run.record)?);
        if claimed.review() == Some(Review::Merged) {
            say(format_args!("run {number} has been merged already"))?;
        } else {
            claimed.require_undecided(Some(&repo))?;
            self.merge_open(claimed, &base)
                .map_err(|error| refusal(format!("run {number} was not merged: {error}")))?;
            let verb = if self.options.dry_run { "would merge" } else { "merged" };
            let title = claimed.run.record.result.title().map(|title| format!(": {title}"));
            let title = title.unwrap_or_default();
            say(format_args!("{verb} run {number} into {}{title}", base.name))?;
        }
        if self.options.dry_run {
            return Ok(());
        }
        self.merged.insert(base.name, claimed.run.record.clone());
        let fate = if claimed.run.record.result.merged_as.is_some() {
            Fate::SetAside
        } else {
            Fate::Merged
        };
        self.session.clean_up(&repo, claimed, fate)
    }

    fn merge_open(&mut self, claimed: &mut Claimed, base: &Base) -> Result<()> {
        let (repo, branch, record) = (&self.repo, &base.name, &claimed.run.record.clone());
        publish::base::require_idle(repo, branch)?;
        let onto = self.rehearsed.get(branch).or(base.local.as_ref()).or(base.remote.as_ref());
        let onto = onto.ok_or_else(|| refusal(format!("{branch} has no commit")))?;
        let known: Vec<_> = [onto].into_iter().chain(&base.remote).cloned().collect();
        let mut work = Work::new(&repo.git, &self.head_of(claimed)?, &known)?;
        let mut door = Door::new(self.session.context, *repo, record, Asker::Person)?;
        door.is_overridden = !self.options.verify;
        door.ask(Action::MergeHere, &work, true)?.map_err(|why| match why {
            publish::Refusal::Forbidden(_) => {
                refusal(format!("{why}. --no-verify merges it all the same"))
            }
            why => why.into(),
        })?;
        door.is_overridden = true;
        let (head, onto_tip) = (work.head.clone(), base.local.as_ref().unwrap_or(onto).clone());
        let marks = crate::results::marks::of(record, claimed.entry.as_ref());
        marks
            .iter()
            .try_for_each(|mark| say(format_args!("run {} is marked {mark}", claimed.number())))?;
        let mut scratch = Scratch::create(repo, &record.command, onto)?;
        // The commits that the run started from are not its own, and are never squashed.
        let common = |tip| repo.git.merge_base(&work.head, std::slice::from_ref(tip));
        let upstream = base.remote.as_ref().and_then(common);
        let title = record.result.title().or(work.commits.first().map(|it| it.subject.clone()));
        let title = title.unwrap_or_else(|| format!("Take the work of {}", record.command));
        let title = crate::results::secrets::fit_to_publish(repo.git.env, record, &title);
        let combined =
            self.combine(&scratch.git(), record, &title, branch, &work.head, upstream.as_ref());
        combined.map_err(|error| explain(&scratch.git(), claimed, branch, &error))?;
        work = Work::new(&repo.git, &scratch.bring_out(onto)?, &known)?;
        if repo.config().is_true("commit.gpgsign") {
            let own = repo.git.commits(&work.head, &[&**onto, "--remotes"])?;
            work.head =
                repo.git.sign(&Vec::from_iter(own.into_iter().map(|it| it.id)), &work.head)?;
        }
        let new = work.head.clone();
        if let Some(config) = self.lines_for(record)? {
            scratch = scratch.refreshed(onto)?;
            let line = config.verify.as_deref().unwrap_or_default();
            say(format_args!("verifying run {} on {branch}: {line}", claimed.number()))?;
            if let Err(failure) = scratch.try_lines(&record.command, &config) {
                failure.output.lines().for_each(|line| {
                    output::complain(format_args!("    {}", line.replace('\t', "    ")))
                });
                let cause = format!("merged with {branch}, {failure}");
                let trial = MergeTrial {
                    base: onto_tip,
                    head,
                    failure: Some(cause.clone()),
                    output: failure.output,
                };
                self.session.update(claimed, |record| record.result.trial = Some(trial))?;
                return Err(refusal(cause));
            }
        }
        drop(scratch);
        if self.options.dry_run {
            self.rehearsed.insert(branch.clone(), new);
            return Ok(());
        }
        let checked = door.ask(Action::MergeHere, &work, true)??;
        crate::run::release::keep_merged(repo, &record.id, &head)?;
        self.session.update(claimed, |record| {
            (record.result.merged_as, record.result.merged_work) = (Some(new.clone()), Some(head))
        })?;
        let moved =
            publish::base::advance(repo, &self.session.lock, &checked, branch, base.local.as_ref());
        if moved.is_err() {
            // Git may have failed, or been killed, after it had moved the branch.
            if base.local.as_ref() != Some(&new)
                && repo.git.resolve(&refs::head(branch)) == Some(new)
            {
                return Ok(());
            }
            self.session.update(claimed, |record| {
                (record.result.merged_as, record.result.merged_work) = (None, None)
            })?;
        }
        moved
    }

    /// The commit to merge. Files that the run left uncommitted are a part of its result.
    fn head_of(&self, claimed: &Claimed) -> Result<CommitId> {
        let (record, number) = (&claimed.run.record, claimed.number());
        let committed = claimed.entry.as_ref().and_then(Entry::work);
        let is_taken = |it: &&status::Entry| {
            !(it.is_new()
                && (record.result.left_out.contains(&show(&it.path))
                    || crate::results::secrets::is_credential_name(&it.path)))
        };
        let (files, left): (Vec<_>, Vec<_>) =
            claimed.imported.iter().flat_map(|it| &it.uncommitted).partition(is_taken);
        if !left.is_empty() {
            say(format_args!(
                "the merge of run {number} leaves out {}",
                text::first_few(left.iter().map(|it| show(&it.path)).collect(), 5).join(", ")
            ))?;
        }
        let Some(imported) = claimed.imported.as_ref().filter(|_| !files.is_empty()) else {
            let left_files = claimed.entry.as_ref().is_some_and(|entry| entry.is_dirty);
            return committed.cloned().ok_or_else(|| match record.checkout {
                None if left_files => refusal("it left its files in the project's own folder: commit them there, as you would your own"),
                _ if record.result.question.is_some() => refusal(format!("it has no commits, and waits for an answer: `{} 'YOUR ANSWER'`", claimed.advice().review("reply"))),
                _ => refusal("it has no commits"),
            });
        };
        if committed.is_some_and(|commit| !self.repo.git.is_ancestor(commit, &imported.head)) {
            return Err(refusal(format!(
                "its checkout has uncommitted files on another commit than its branch: `{}`",
                claimed.advice().review("open")
            )));
        }
        let count = text::counted(files.len(), "file");
        say(format_args!("run {number} left {count} uncommitted, which the merge includes"))?;
        let message = format!("Commit the files that run {number} of {} left", record.command);
        let files = crate::checkout::Checkout::of(self.repo, record)
            .with_files(imported, &Vec::from_iter(files.iter().map(|it| it.path.clone())))?;
        self.repo.git.commit_snapshot(&imported.head, &files, &message)
    }

    /// Merges `head` into the commit that `git` has checked out.
    fn combine(
        &self,
        git: &Git<'_>,
        record: &Record,
        title: &str,
        branch: &str,
        head: &CommitId,
        upstream: Option<&CommitId>,
    ) -> Result<(), GitError> {
        let (id, command, title) = (&record.id, &record.command, escape::line(title));
        if !self.options.squash {
            return git.merge(head, &format!("Merge run {} of {command}: {title}", number_of(id)));
        }
        upstream.iter().try_for_each(|it| {
            git.merge(it, &format!("Merge {}/{branch}", self.repo.remote_name()))
        })?;
        git.squash(head, &format!("{title}\n\nThis is the work of run {id} of {command}.\n"))
    }

    /// The lines to verify the merge with: the command's present ones, or else those that the run had.
    fn lines_for(&self, record: &Record) -> Result<Option<RunConfig>> {
        let project = &self.session.context.project;
        let command = read_schedule(&project.root).command_named(&record.command);
        let present = Settings::of(&command, &PicksFile::load(&project.state)?).config;
        Ok([present, record.config.clone()]
            .into_iter()
            .find(|config| self.options.verify && config.verify.is_some()))
    }

    /// Pushes each base that has moved if that was asked for, and otherwise says why it matters.
    pub(crate) fn finish(self) -> Result<()> {
        self.merged.values().try_for_each(|record| self.push(record))
    }

    fn push(&self, record: &Record) -> Result<()> {
        let (repo, remote, Base { name, local, remote: theirs }) =
            (&self.repo, self.repo.remote_name(), self.base_of(record)?);
        if self.options.push && !repo.has_remote() {
            return Err(refusal("the merge is done, but there is no remote to push it to"));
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
        if !door.push_base(&door.ask_about(Action::PushBase, &tip, true)?, &name) {
            return Err(refusal(format!(
                "the merge is done here, but {name} could not be pushed to {remote}"
            )));
        }
        say(format_args!("pushed {name} to {remote}"))
    }
}

fn explain(git: &Git<'_>, claimed: &Claimed, branch: &str, error: &GitError) -> Error {
    let unmerged =
        status::uncommitted(git).unwrap_or_default().into_iter().filter(|it| it.is_unmerged());
    let (files, advice) =
        (text::first_few(unmerged.map(|it| show(&it.path)).collect(), 5), claimed.advice());
    if files.is_empty() {
        return refusal(error.to_string());
    }
    refusal(format!(
        "it conflicts with {branch} in {}. `{}` lets you resolve that, and `{}` has it done afresh",
        files.join(", "),
        advice.review("open"),
        advice.review("retry")
    ))
}
