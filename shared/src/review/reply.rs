//! `reply` continues a run's conversation with a person's answer.

use super::{Claimed, Session, refusal};
use crate::agent;
use crate::base::Result;
use crate::git::{Branch, Branches};
use crate::plan::{Origin, Settings, Snapshot, check::Work, facts::availability_to_resume, prompt};
use crate::sources::read_schedule;
use crate::start::admit::{Admission, Candidate, Examined, Request, admit};
use crate::start::record::Draft;
use crate::store::{Attempt, AttemptKind, Context, OpenRun, Prompt, Prompts, RunDir};

struct Reply<'a> {
    dir: &'a RunDir,
    text: &'a str,
}

impl Session<'_> {
    /// Starts the attempt, and returns once its supervisor has it.
    pub(crate) fn reply(&self, claimed: &Claimed, text: &str) -> Result<RunDir> {
        let (context, record, number) = (self.context, &claimed.run.record, claimed.number());
        let repo = context.repo()?;
        claimed.require_undecided(repo.as_ref())?;
        if let (Some(repo), Some(own)) = (&repo, &record.checkout)
            && let Branch::CheckedOut(path) =
                availability_to_resume(&claimed.run, Branches::read(repo)?.worktree_of(&own.branch))
        {
            return Err(refusal(format!(
                "the branch of run {number} is checked out in {path}: switch to another branch there first"
            )));
        }
        // A launch that failed would turn the run into a failure, so the agent is looked for first.
        agent::program(&record.config, context.env()?).map_err(refusal)?;
        crate::share::fetch_view(context)?;
        match admit(context, &mut Reply { dir: &claimed.dir, text })? {
            Admission::Recorded(recorded) => recorded.launch(context),
            Admission::Refused(why) => Err(refusal(format!(
                "run {number} was not continued ({}): {}",
                why.outcome, why.message
            ))),
        }
    }
}

impl Request for Reply<'_> {
    fn examine(&mut self, context: &Context, _: &mut Snapshot) -> Result<Examined> {
        let command =
            read_schedule(&context.project.root).command_named(&self.dir.require()?.record.command);
        Ok(Ok(Candidate { command, origin: Origin::Reply, work: Work::default() }))
    }

    fn draft(
        &mut self,
        _: &Context,
        snapshot: &mut Snapshot,
        candidate: Candidate,
    ) -> Result<Draft> {
        let mut record = self.dir.require()?.record;
        let prompt = Prompt { instructions: self.text.into(), data: String::new() };
        let task = self.dir.prompts(0)?.prompt;
        let fallback = prompt::reply_afresh(task, record.result.answer.as_deref(), self.text);
        record.begin(Attempt::new(snapshot.now, AttemptKind::Reply));
        record.resumed_by = None;
        record.config.refresh(Settings::of(&candidate.command, &snapshot.picks).config);
        let open = OpenRun::of(&record);
        Ok(Draft { record, prompts: Prompts::new(prompt, Some(fallback)), open: Some(open) })
    }
}
