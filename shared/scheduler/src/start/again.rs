//! Adds an attempt to a run that has ended.

use super::admit::{Admission, Candidate, Examined, Refusal, Request, admit};
use super::record::Draft;
use crate::agent;
use crate::plan::{JobSettings, Origin, Snapshot, check::Work, prompt};
use crate::store::{
    Attempt, AttemptKind, Context, OpenRun, Placing, Prompt, Prompts, Record, RunDir,
};
use jsc_base::{Error, Result};
use jsc_filters::wire::Outcome;

/// What the attempt is for.
pub(crate) enum Purpose<'a> {
    Reply(&'a str),
    Update(Placing),

    /// The run is given what others have found on its pull request.
    HandBack(Vec<String>),
    /// The run goes on after a usage limit or an outage.
    Continue,
    Republish,
}

pub(crate) struct Again<'a> {
    pub dir: &'a RunDir,
    /// The record as the caller saw it. If the run has been taken up since, nothing starts.
    pub record: &'a Record,
    pub purpose: Purpose<'a>,
    pub origin: Origin,
    /// Why `--follow` asks for it, if it does.
    pub causes: Vec<String>,
}

impl Again<'_> {
    /// Records the attempt and hands it to a supervisor, or else says why it may not start.
    pub(crate) fn start(mut self, context: &Context) -> Result<Result<RunDir, Refusal>> {
        // A launch that failed would turn the run into a failure, so the agent is looked for first.
        agent::program(&self.record.config, context.env()?).map_err(Error::input)?;
        match admit(context, &mut self)? {
            Admission::Recorded(recorded) => recorded.launch(context).map(Ok),
            Admission::Refused(refusal) => Ok(Err(refusal)),
        }
    }

    fn kind_and_prompts(&self, record: &Record) -> Result<(AttemptKind, Prompts)> {
        let task = |attempt| self.dir.prompts(attempt).map(|it| it.prompt);
        let later = |prompt: Prompt| {
            task(0).map(|task| {
                let fallback = prompt::after_task(task, &prompt);
                Prompts::new(prompt, Some(fallback))
            })
        };
        Ok(match &self.purpose {
            Purpose::Reply(text) => {
                let fallback =
                    prompt::reply_afresh(task(0)?, record.result.answer.as_deref(), text);
                let prompt = Prompt { instructions: text.to_string(), data: String::new() };
                (AttemptKind::Reply, Prompts::new(prompt, Some(fallback)))
            }
            Purpose::Update(_) => (AttemptKind::Update, later(prompt::update())?),
            Purpose::HandBack(reports) => (AttemptKind::Reply, later(prompt::hand_back(reports))?),
            Purpose::Continue => {
                let asked = self.dir.prompts(record.last_request())?;
                let cause = if record.latest.is_cut_by_outage() {
                    "It had lost the connection to the model."
                } else {
                    "It had met the usage limit, which is over now."
                };
                let afresh =
                    prompt::revive_afresh(asked.fallback.unwrap_or(asked.prompt.clone()), cause);
                let has_heard =
                    record.attempts().skip(record.last_request()).any(Attempt::is_accepted);
                (
                    AttemptKind::Revival,
                    Prompts::new(
                        if has_heard { prompt::revive(cause) } else { asked.prompt },
                        Some(afresh),
                    ),
                )
            }
            Purpose::Republish => (AttemptKind::Republish, Prompts::default()),
        })
    }
}

impl Request for Again<'_> {
    fn examine(&mut self, context: &Context, snapshot: &mut Snapshot) -> Result<Examined> {
        let run = self.dir.require()?;
        let (record, is_persons) =
            (&run.record, matches!(self.origin, Origin::Reply | Origin::Update));
        if record.number() != self.record.number()
            || snapshot.live.run_using_checkout(record).is_some()
            || !is_persons
                && (record.result.dropped.is_some()
                    || record.result.merged_as.is_some()
                    || self.dir.is_taken_over(record))
        {
            return Ok(Err(Refusal::new(Outcome::Skipped, "the run has been taken up again")));
        }
        let is_new_request = !matches!(self.purpose, Purpose::Continue | Purpose::Republish);
        let job =
            context.project.job(if is_new_request { &record.job } else { record.acting_for() });
        crate::plan::note_stranger_at_once(context, &job, snapshot)?;
        let mut work = Work::default();
        work.facts.run = Ok(Some(Box::new(run)));
        Ok(Ok(Candidate { job, origin: self.origin, work }))
    }

    fn draft(
        &mut self,
        _: &Context,
        snapshot: &mut Snapshot,
        candidate: Candidate,
    ) -> Result<Draft> {
        let mut record = self.dir.require()?.record;
        let (kind, prompts) = self.kind_and_prompts(&record)?;
        record.begin(Attempt::new(snapshot.now, kind));
        if let Purpose::Update(place) = &self.purpose {
            record.latest.place = place.clone();
        }
        record.resumed_by.take_if(|_| kind.is_request());
        record.result.handed_back.extend(Some(self.causes.clone()).filter(|it| !it.is_empty()));
        let current =
            JobSettings::of_task(&candidate.job, &snapshot.settings, &record.task_settings);
        record.config.refresh(current.config);
        let open = OpenRun::of(&record);
        Ok(Draft { record, prompts, open: Some(open) })
    }
}
