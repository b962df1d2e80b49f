//! `merge`. Each merge is made and verified in a throwaway checkout, and only then does the default
//! branch move, in one step.

use super::{Claimed, Session, move_branch, refusal, say};
use crate::base::exit::{Error, Result};
use crate::base::{child, escape, output, text};
use crate::git::branches::{Branches, DefaultBranch};
use crate::git::command::Git;
use crate::git::commit::CommitId;
use crate::git::error::GitError;
use crate::git::repo::Repo;
use crate::plan::settings::Settings;
use crate::results::describe::describe;
use crate::results::entry::Entry;
use crate::results::{Need, Reader, Results};
use crate::run::trial::Trial;
use crate::run::worktree::discard::worktree_state;
use crate::run::worktree::{Files, Scratch};
use crate::sources::schedule::read_schedule;
use crate::start::admit::command_named;
use crate::store::context::Context;
use crate::store::picks::PicksFile;
use crate::store::record::Record;
use crate::store::run_config::RunConfig;
use crate::store::runs::{RunDir, number_of};
use crate::wire::runs::{Review, RunState, VerifyOutcome};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Options {
    pub squash: bool,
    pub verify: bool,
    pub push: bool,
    pub dry_run: bool,
}

/// A batch of merges into one project's default branch.
pub(crate) struct Batch<'a> {
    session: &'a Session<'a>,
    repo: Repo<'a>,
    options: Options,
    branch: String,
    /// In a dry run, the commit that the branch would have reached.
    rehearsed: Option<CommitId>,
    has_merged: bool,
}

/// The open results that have passed, with their old tests too, oldest first.
pub(crate) fn passed(context: &Context) -> Result<Vec<RunDir>> {
    let results = Results::read(context, Need::Waiting, Reader::Acts)?;
    let has_passed = |entry: &Entry| {
        let dir = RunDir::of(&context.project.state, &entry.run.id)?;
        let run = dir.observe().ok()??;
        // A run that was cut off before it had tried its old tests has not passed them.
        let is_proven = run.state == RunState::Ok || run.record.is_unpublished();
        let verify = describe(run, Some(entry)).verify?;
        (is_proven
            && verify.outcome == VerifyOutcome::Passed
            && verify.old_tests != Some(VerifyOutcome::Failed))
        .then_some(dir)
    };
    Ok(results.open().filter(|entry| !entry.is_question()).filter_map(has_passed).collect())
}

impl<'a> Batch<'a> {
    pub(crate) fn new(session: &'a Session<'a>, options: Options) -> Result<Batch<'a>> {
        let repo = session.context.repo()?.ok_or_else(|| {
            refusal("the project is not a git repository, so there is nothing to merge")
        })?;
        let default = DefaultBranch::find(&repo, &Branches::read(&repo)?);
        let default = default.ok_or_else(|| {
            refusal("the default branch is unknown: check it out, and repeat the command")
        })?;
        Ok(Batch {
            session,
            repo,
            options,
            branch: default.name,
            rehearsed: None,
            has_merged: false,
        })
    }

    pub(crate) fn merge(&mut self, claimed: &mut Claimed) -> Result<()> {
        let (repo, number) = (self.repo, claimed.number().to_owned());
        if claimed.review() == Some(Review::Merged) {
            say(format_args!("run {number} has been merged already"))?;
        } else {
            claimed.require_undecided(Some(&repo))?;
            self.merge_open(claimed).map_err(|error| {
                refusal(format!("run {number} was not merged, and nothing has changed: {error}"))
            })?;
            let verb = if self.options.dry_run { "would merge" } else { "merged" };
            let title = claimed
                .run
                .record
                .result
                .title()
                .map(|title| format!(": {title}"))
                .unwrap_or_default();
            say(format_args!("{verb} run {number} into {}{title}", self.branch))?;
        }
        if self.options.dry_run {
            return Ok(());
        }
        self.has_merged = true;
        let files = if claimed.run.record.result.merged_as.is_some() {
            Files::SetAside
        } else {
            Files::Keep
        };
        self.session.clean_up(&repo, claimed, files)
    }

    fn merge_open(&mut self, claimed: &mut Claimed) -> Result<()> {
        let (repo, branch) = (&self.repo, &self.branch);
        move_branch::require_idle(repo, branch)?;
        let work = self.work_of(claimed)?;
        let branches = Branches::read(repo)?;
        let old = branches.local(branch);
        let onto = self
            .rehearsed
            .as_ref()
            .or(old)
            .or(branches.remote(branch))
            .ok_or_else(|| refusal(format!("{branch} has no commit")))?;
        let record = &claimed.run.record;
        let mut scratch = Scratch::create(repo, onto)?;
        let inside = Git { dir: &scratch.folder, ..repo.git };
        // The commits that the run started from are not its own, and are never squashed.
        let upstream = branches.remote(branch).and_then(|tip| repo.git.merge_base(tip, &work));
        let new = self.combine(&inside, claimed, &work, upstream.as_ref())?;
        if let Some(config) = self.lines_for(record)? {
            // The merge may have changed which commits the submodules should be at.
            if scratch.folder.join(".gitmodules").exists() {
                scratch = Scratch::create(repo, &new)?;
            }
            say(format_args!(
                "verifying run {} on {branch}: {}",
                claimed.number(),
                config.verify.as_deref().unwrap_or_default()
            ))?;
            let trial = Trial::run(repo, &scratch, &record.command, &config);
            if let Trial::SetupFailed(failure) | Trial::VerifyFailed(failure) = &trial {
                failure.output.lines().for_each(|line| {
                    output::complain(format_args!("    {}", line.replace('\t', "    ")))
                });
                return Err(refusal(format!(
                    "merged with {branch}, {}",
                    trial.failure().unwrap_or_default()
                )));
            }
        }
        drop(scratch);
        if self.options.dry_run {
            self.rehearsed = Some(new);
            return Ok(());
        }
        self.session.amend(claimed, |record| record.result.merged_as = Some(new.clone()))?;
        let moved = move_branch::advance(repo, &self.session.lock, branch, old, &new);
        if moved.is_err() {
            // Git may have failed, or been killed, after it had moved the branch.
            if old != Some(&new) && repo.git.resolve(&format!("refs/heads/{branch}")) == Some(new) {
                return Ok(());
            }
            self.session.amend(claimed, |record| record.result.merged_as = None)?;
        }
        moved
    }

    /// The commit to merge. Files that the run left uncommitted are a part of its result.
    fn work_of(&self, claimed: &Claimed) -> Result<CommitId> {
        let (record, number) = (&claimed.run.record, claimed.number());
        let committed = claimed.entry.as_ref().and_then(Entry::work);
        let Some((head, paths)) =
            worktree_state(&self.repo, record)?.filter(|(_, paths)| !paths.is_empty())
        else {
            let left_files = claimed.entry.as_ref().is_some_and(|entry| entry.is_dirty);
            return committed.cloned().ok_or_else(|| match record.worktree {
                None if left_files => refusal(
                    "it left its files in the project's own folder: commit them there, as you would your own",
                ),
                _ if record.result.question.is_some() => refusal(format!(
                    "it has no commits, and waits for an answer: `{} 'YOUR ANSWER'`",
                    claimed.advice().review("reply")
                )),
                _ => refusal("it has no commits"),
            });
        };
        if committed.is_some_and(|commit| !self.repo.git.is_ancestor(commit, &head)) {
            return Err(refusal(format!(
                "its worktree has uncommitted files on another commit than its branch: `{}`",
                claimed.advice().review("open")
            )));
        }
        say(format_args!(
            "run {number} left {} uncommitted, which the merge includes",
            text::counted(paths.len(), "file")
        ))?;
        let message = format!("Commit the files that run {number} of {} left", record.command);
        Git { dir: record.folder(), ..self.repo.git }.snapshot(&head, &paths, &message, &[])
    }

    /// Merges `work` into the commit that `git` has checked out, and returns the result.
    fn combine(
        &self,
        git: &Git<'_>,
        claimed: &Claimed,
        work: &CommitId,
        upstream: Option<&CommitId>,
    ) -> Result<CommitId> {
        let record = &claimed.run.record;
        // A record of format 1 has no title.
        let first_subject = || {
            git.subjects(upstream.unwrap_or(&git.resolve("HEAD")?), work).ok()?.into_iter().next()
        };
        let title = (record.result.title().or_else(first_subject))
            .unwrap_or_else(|| format!("Take the work of {}", record.command));
        let merge = |how: &str, message: &str, commit: &CommitId| {
            let args = [
                "-c",
                "rerere.enabled=false",
                "merge",
                "--quiet",
                "--no-edit",
                "--no-autostash",
                "--ff",
                how,
                &format!("--message={message}"),
                commit,
            ];
            git.read(&args).map_err(|error| self.explain(git, claimed, &error))
        };
        if self.options.squash {
            if let Some(upstream) = upstream {
                merge(
                    "--commit",
                    &format!("Merge {}/{}", self.repo.remote_name(), self.branch),
                    upstream,
                )?;
            }
            merge("--squash", &title, work)?;
            let message = format!(
                "{title}\n\nThis is the work of run {} of {}.\n",
                record.id, record.command
            );
            git.read_with_stdin(
                &["commit", "--quiet", "--allow-empty", "--cleanup=whitespace", "--file=-"],
                message.as_bytes(),
            )?;
        } else {
            merge(
                "--commit",
                &escape::line(&format!(
                    "Merge run {} of {}: {title}",
                    number_of(&record.id),
                    record.command
                )),
                work,
            )?;
        }
        git.resolve("HEAD").ok_or_else(|| refusal("the merge made no commit"))
    }

    fn explain(&self, git: &Git<'_>, claimed: &Claimed, error: &GitError) -> Error {
        let listed = git.read(&["diff", "--name-only", "--diff-filter=U"]).unwrap_or_default();
        if listed.is_empty() {
            return refusal(error.to_string());
        }
        let files = text::first_few(listed.lines().map(String::from).collect(), 5);
        let advice = claimed.advice();
        refusal(format!(
            "it conflicts with {} in {}. `{}` lets you resolve that, and `{}` has it done afresh",
            self.branch,
            files.join(", "),
            advice.review("open"),
            advice.review("retry")
        ))
    }

    /// The lines to verify the merge with: the command's present ones, or else those that the run had.
    fn lines_for(&self, record: &Record) -> Result<Option<RunConfig>> {
        let project = &self.session.context.project;
        let command = command_named(&read_schedule(&project.root), &record.command);
        let present = Settings::of(&command, &PicksFile::load(&project.state)?).config;
        Ok([present, record.config.clone()]
            .into_iter()
            .find(|config| self.options.verify && config.is_gated()))
    }

    /// Pushes the default branch if that was asked for, and otherwise says why it matters.
    pub(crate) fn finish(self) -> Result<()> {
        if !self.has_merged {
            return Ok(());
        }
        let (repo, branch, remote) = (&self.repo, &self.branch, self.repo.remote_name());
        if !repo.has_remote() {
            return if self.options.push {
                Err(refusal("the merge is done, but there is no remote to push it to"))
            } else {
                Ok(())
            };
        }
        let branches = Branches::read(repo)?;
        let Some(tip) = branches.local(branch) else { return Ok(()) };
        if branches.remote(branch).is_some_and(|theirs| repo.git.is_ancestor(tip, theirs)) {
            return Ok(());
        }
        if !self.options.push {
            return say(format_args!(
                "runs start from {remote}, which lacks this until you push: git push {remote} {}",
                child::quote(branch)
            ));
        }
        // The person is there, so this push may prompt, and runs their hooks.
        let mut git = repo.git.env.apply(std::process::Command::new("git"));
        git.current_dir(repo.git.dir).args([
            "push",
            "--quiet",
            remote,
            &format!("{tip}:refs/heads/{branch}"),
        ]);
        if !git.status().is_ok_and(|status| status.success()) {
            return Err(refusal(format!(
                "the merge is done here, but {branch} could not be pushed to {remote}"
            )));
        }
        say(format_args!("pushed {branch} to {remote}"))
    }
}
