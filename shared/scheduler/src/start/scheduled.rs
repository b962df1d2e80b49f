//! Starts the new runs and resumes that a plan asks for. The plan is never trusted to be current:
//! the schedule is read again, and a decision whose basis has moved is refused.

use super::admit::{Admission, Candidate, Examined, Refusal, Request, admit};
use super::record::{Draft, new_record};
use super::started::Started;
use crate::checkout;
use crate::plan::decide::basis;
use crate::plan::facts::{Fetch, compare_pin_with_base, gather_facts};
use crate::plan::{
    JobSettings, Origin, Recurrence, Snapshot, Target, check::Work, note_stranger_at_once, prompt,
};
use crate::store::{
    Attempt, AttemptKind, Context, OpenRun, Prompts, Queue, Record, RunDir, SettingsFile, keys,
};
use jsc_base::{Result, Time};
use jsc_filters::wire::{Decision, Job, Outcome};

/// How far the items of one check have been started.
#[derive(Default)]
struct Batch {
    /// How many starts the batch has added to the count in the plan's basis.
    own_starts: u64,
    /// How many of the job's runs had given their work back when the batch began.
    returned: Option<u64>,
    /// An item did not start, so `$LAST_RUN` must not move.
    incomplete: bool,
}

struct Scheduled<'a> {
    decision: &'a Decision,
    batch: &'a mut Batch,
}

/// Starts one job's decisions in order, and rewrites each to say what came of it.
pub(crate) fn start_job(context: &Context, decisions: &mut [Decision]) -> Started {
    let (mut started, mut batch) = (Started::default(), Batch::default());
    for decision in decisions.iter_mut().filter(|decision| decision.outcome.asks_for_run()) {
        let admission = fetch_for(context, decision)
            .and_then(|()| admit(context, &mut Scheduled { decision, batch: &mut batch }));
        match admission {
            Ok(admission) => {
                batch.own_starts += u64::from(matches!(admission, Admission::Recorded(_)));
                started.launch(context, admission, decision);
            }
            Err(error) => {
                Refusal::new(Outcome::StartFailed, &error.message).apply_to(decision);
                started.any_failed = true;
                started.errors.push(error);
            }
        }
        batch.incomplete |= !decision.outcome.is_launched();
    }
    started
}

/// Fetches what the decision depends on, before the project's lock is taken. Runs start from what
/// is fetched, so that is what a pin must be compared with.
fn fetch_for(context: &Context, decision: &Decision) -> Result<()> {
    let Some(repo) = context.repo()? else { return Ok(()) };
    let settings = SettingsFile::load(&context.project.state).unwrap_or_default();
    let is_pinned = settings.pin(&decision.job).is_some();
    if is_pinned {
        let job = context.project.job(&decision.job);
        checkout::start::fetch(&repo, JobSettings::of(&job, &settings).config.base.as_deref());
    }
    if decision.branch.is_some() && (is_pinned || decision.outcome == Outcome::Start) {
        repo.fetch_branches(decision.branch.as_deref());
    }
    let is_shared = |job: &Job| job.name == decision.job && job.is_skill();
    if settings.shared_ref.is_some()
        && context.view().is_none()
        && context.project.schedule().jobs().iter().any(is_shared)
    {
        crate::share::fetch_view(context)?;
    }
    Ok(())
}

impl Request for Scheduled<'_> {
    fn examine(&mut self, context: &Context, snapshot: &mut Snapshot) -> Result<Examined> {
        let (decision, own_starts) = (self.decision, self.batch.own_starts);
        let schedule = context.project.schedule();
        let Some(job) = schedule.jobs().iter().find(|it| it.name == decision.job) else {
            return Ok(Err(Refusal::stale("the schedule no longer lists the job")));
        };
        let shared = snapshot.is_shared(job);
        compare_pin_with_base(context, job, snapshot)?;
        note_stranger_at_once(context, job, snapshot)?;
        // A shared start counts twice: once in the ledger, and once on the ref.
        let added = if shared { own_starts * 2 } else { own_starts };
        let starts_when_planned = snapshot.history(job).starts.checked_sub(added);
        let is_current =
            starts_when_planned.is_some_and(|starts| basis(job, starts) == decision.basis);
        if snapshot.ledger_damage.is_none() && !is_current {
            return Ok(Err(Refusal::stale(
                "the row has changed, or the job has started, since the plan was made",
            )));
        }
        let mut work = work_of(decision);
        let is_item = !matches!(work.target, Target::Whole);
        if is_item != job.each || (!is_item && own_starts > 0) || decision.text.is_none() {
            return Ok(Err(Refusal::stale("the decision does not fit its row")));
        }
        if let (true, Target::New { key, after, .. }) = (job.is_queue(), &work.target)
            && !Queue::load(&context.project.state)?.require(key).is_ok_and(|task| {
                task.after == *after
                    && Work::new(Target::Whole, task.text.clone()).found == decision.found
            })
        {
            return Ok(Err(Refusal::stale("the queue has changed since the plan was made")));
        }
        gather_facts(context, std::slice::from_mut(&mut work), job, snapshot, Fetch::Never)?;
        let origin = match (decision.forced, own_starts) {
            (true, _) => Origin::Person,
            (false, 0) => Origin::Schedule,
            (false, _) => Origin::LaterItem,
        };
        Ok(Ok(Candidate { job: job.clone(), origin, work }))
    }

    fn draft(
        &mut self,
        context: &Context,
        snapshot: &mut Snapshot,
        candidate: Candidate,
    ) -> Result<Draft> {
        let (decision, Candidate { job, work, .. }) = (self.decision, candidate);
        let history = snapshot.history(&job);
        let returned_before = *self.batch.returned.get_or_insert(history.returned);
        self.batch.incomplete |= returned_before != history.returned;
        let settings = match &work.facts.run {
            Ok(Some(run)) => {
                JobSettings::of_task(&job, &snapshot.settings, &run.record.task_settings)
            }
            _ => JobSettings::for_new_run(&job, snapshot, &work.facts.task),
        };
        let retries = settings.retries;
        let started_at = decision.checked_at.min(snapshot.now);
        let (is_once, parents) =
            (matches!(settings.recurrence, Recurrence::Once(_)), work.facts.parents);
        let mut record = match work.facts.run? {
            Some(run) => resume(run.record, &job.name, settings, started_at),
            None => {
                let repo = context.repo_for(settings.checkout)?;
                let mut record = new_record(context, &job.name, settings.config, snapshot);
                let branch = decision.key.as_ref().and(decision.branch.as_deref());
                record.checkout =
                    repo.map(|repo| checkout::start::choose(&repo, &record, branch)).transpose()?;
                record.key.clone_from(&decision.key);
                record.task_settings = work.facts.task;
                record.result.is_task = is_once || record.key.is_some();
                if record.checkout.as_ref().is_some_and(|own| own.item.is_none()) {
                    record.result.parents = parents.all;
                }
                record.latest.started_at = started_at;
                record
            }
        };
        record.skill = job.is_skill().then(|| job.skill.clone());
        let mut open = OpenRun {
            key: record.key.as_ref().map(|key| keys::hash(&record.job, key)),
            found: decision.found.clone(),
            since: history.since(history.last_run, snapshot.now),
            moved: !decision.more && !self.batch.incomplete,
            ..OpenRun::of(&record)
        };
        open.may_retry = history.retries.get(open.subject()).copied().unwrap_or(0) < retries;
        if job.is_queue() {
            open.newest_task = Queue::load(&context.project.state)?.sequence;
        }
        record.result.since.get_or_insert(open.since);
        let parents = parents
            .named
            .iter()
            .filter_map(|id| RunDir::of(&context.project.state, id)?.load().ok()?);
        let prompt = prompt::with_parents(
            prompt::of_decision(decision, &job).unwrap_or_default(),
            &Vec::from_iter(parents),
        );
        Ok(Draft { record, prompts: Prompts::new(prompt, None), open: Some(open) })
    }
}

/// Adds an attempt to an ended run. It keeps the run's agent, model and publish level.
fn resume(mut record: Record, job: &str, settings: JobSettings, at: Time) -> Record {
    record.begin(Attempt::new(at, AttemptKind::Resume));
    record.resumed_by = (job != record.job).then(|| job.into());
    record.config.refresh(settings.config);
    record
}

fn work_of(decision: &Decision) -> Work {
    let target = match (&decision.run, &decision.key) {
        (Some(run), _) if decision.outcome == Outcome::Resume => {
            Target::Resume { run: run.clone() }
        }
        (_, Some(key)) => Target::New {
            key: key.clone(),
            branch: decision.branch.clone(),
            after: decision.after.clone(),
        },
        _ => Target::Whole,
    };
    Work { target, found: decision.found.clone(), ..Work::default() }
}
