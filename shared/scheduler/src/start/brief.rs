//! A handoff's brief as a file, and `jsc-start --from`, which begins a run from one.

use super::admit::{Admission, Candidate, Examined, Refusal, Request, admit};
use super::record::{Draft, new_record};
use super::started::Started;
use crate::plan::document::document;
use crate::plan::{JobSettings, Origin, Snapshot, check::Work, decide::preview, prompt};
use crate::store::{
    Context, OpenRun, Prompt, Prompts, Record, RunDir, Stored, Version, file, keys,
};
use jsc_base::{Document, Error, Input, Limit, Result, show, text};
use jsc_filters::wire::{Decision, Job, Outcome, Plan};
use serde::{Deserialize, Serialize};
use std::path::Path;

const OPENING: &str = "<!-- jsc-brief ";
const CLOSING: &str = " -->";
/// What the runs that take over from a person's own session are counted under.
const SESSION_JOB: &str = "handoff";

/// A brief's first line. The rest is prose, which a person may edit.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Header {
    pub version: Version<{ Header::FORMAT }>,
    /// A brief starts one run; this is how it is known again.
    pub id: String,
    pub root: String,
    /// The run that handed off; `None` for a session.
    pub run: Option<String>,
}

impl Stored for Header {
    const FORMAT: u64 = 1;
}

impl Header {
    pub(crate) fn line(&self) -> Result<String> {
        Ok(format!("{OPENING}{}{CLOSING}", Document::of(self)?.0.replace('>', "\\u003e")))
    }

    fn read(path: &Path) -> Result<(Header, String)> {
        let input = Input::Path(path.into());
        let bytes = input.read(Limit::mib(2))?;
        let decoded = text::decode(&bytes);
        let (first, prose) = decoded.text.split_once('\n').unwrap_or_default();
        let json =
            first.trim_end().strip_prefix(OPENING).and_then(|rest| rest.strip_suffix(CLOSING));
        let header = json
            .ok_or_else(|| "it is no brief: `jsc-ctl handoff` writes one".into())
            .and_then(|json| file::parse(json.as_bytes(), "hand off again"));
        Ok((header.map_err(|why| Error::input(format!("{input}: {why}")))?, prose.trim().into()))
    }
}

/// A request to take over from a brief.
struct Takeover {
    job: Job,
    /// The brief's hash, which is used up like a `for` key so that a brief starts only one run.
    key: String,
    /// The run that handed off, if it was a run and not a person's session.
    before: Option<Record>,
    prompt: Prompt,
}

/// Begins a run from the brief at `path`.
pub(crate) fn start(path: &Path) -> Result<(Plan, Started)> {
    let (header, prose) = Header::read(path)?;
    let context = Context::find(Some(Path::new(&header.root)))?;
    let schedule = context.project.schedule();
    let before = header.run.as_deref().map(|run| predecessor(&context, run)).transpose()?;
    let job = schedule.job_named(before.as_ref().map_or(SESSION_JOB, |it| &it.job));
    let mut decision = Decision {
        code: None,
        next: None,
        forced: true,
        message: format!("the run takes over from {}", show(path)),
        ..preview(&job, &Snapshot::read(&context)?)
    };
    let key = keys::hash("", &header.id);
    let mut request = Takeover { job, key, before, prompt: prompt::take_over(&prose) };
    let admission = admit(&context, &mut request)?;
    let is_recorded = matches!(admission, Admission::Recorded(_));
    decision.text = is_recorded.then(|| request.prompt.text());
    decision.data = is_recorded.then_some(request.prompt.data);
    let mut started = Started::default();
    started.launch(&context, admission, &mut decision);
    Ok((document(&context, &schedule, &Snapshot::read(&context)?, vec![decision]), started))
}

impl Request for Takeover {
    fn examine(&mut self, context: &Context, snapshot: &mut Snapshot) -> Result<Examined> {
        if let Some(problem) = snapshot.settings_damage.clone().or(snapshot.ledger_damage.clone()) {
            return Err(problem.into());
        }
        if let Some(run) = snapshot.live.run_for(&self.key)? {
            let message = format!("this brief has its run already: {run}");
            return Ok(Err(Refusal { run: Some(run), ..Refusal::new(Outcome::Skipped, message) }));
        }
        if let Some(busy) = self.before.as_ref().and_then(|it| snapshot.live.run_using_checkout(it))
        {
            let message =
                format!("run {busy} is still at work in that checkout: `jsc-ctl stop {busy}`");
            return Ok(Err(Refusal::new(Outcome::Skipped, message)));
        }
        if let Some(before) = &self.before
            && RunDir::of(&context.project.state, &before.id)
                .is_some_and(|dir| dir.is_taken_over(before))
        {
            let message = format!("a person has {} open", before.name());
            return Ok(Err(Refusal::new(Outcome::Skipped, message)));
        }
        Ok(Ok(Candidate { job: self.job.clone(), origin: Origin::Brief, work: Work::default() }))
    }

    fn draft(&mut self, context: &Context, snapshot: &mut Snapshot, _: Candidate) -> Result<Draft> {
        let config = JobSettings::for_new_run(&self.job, snapshot, &Default::default()).config;
        let mut record = new_record(context, &self.job.name, config, snapshot);
        if let Some(before) = self.before.clone() {
            record.checkout = before.checkout;
            record.key = before.key;
            record.result.given = before.result.foreign();
            record.result.replay = before.result.replay;
            record.result.start = before.result.start;
            record.result.snapshot = before.result.snapshot;
            record.result.left_out = before.result.left_out;
            (record.result.is_task, record.result.parents) =
                (before.result.is_task, before.result.parents);
            record.config = before.config;
            record.task_settings = before.task_settings;
        }
        let open = OpenRun { key: Some(self.key.clone()), ..OpenRun::of(&record) };
        Ok(Draft { record, prompts: Prompts::new(self.prompt.clone(), None), open: Some(open) })
    }
}

fn predecessor(context: &Context, id: &str) -> Result<Record> {
    let record =
        RunDir::of(&context.project.state, id).map(|dir| dir.load()).transpose()?.flatten();
    record.ok_or_else(|| {
        let id = text::quote(id);
        Error::input(format!("the brief is of run {id}, of which there is no record here"))
    })
}
