//! Gathers what the decision needs for one job, running its check if it could start.

use super::decide::{could_start, decide, wants_check};
use super::facts::{Fetch, compare_pin_with_base, gather_facts};
use super::{Check, Origin, Snapshot, after, check};
use crate::program::Site;
use crate::results::Reader;
use crate::store::Context;
use jsc_base::{Result, show};
use jsc_filters::wire::{Decision, Job};
use std::time::Duration;

/// Gives the context the shared ref as it is now. Sharing is a layer above, so the caller hands it in.
type FetchView = fn(&Context) -> Result<()>;

pub(crate) struct Planner<'a> {
    pub context: &'a Context,
    check_timeout: Duration,
    fetch_view: FetchView,
}

impl Planner<'_> {
    pub(crate) fn new(
        context: &Context,
        check_timeout: Option<u64>,
        fetch_view: FetchView,
    ) -> Planner<'_> {
        let check_timeout = check_timeout.map_or(check::TIMEOUT, Duration::from_secs);
        Planner { context, check_timeout, fetch_view }
    }

    /// Decides a job as things stand now. The start is dated before the check runs, so that
    /// nothing can fall between two checks.
    pub(crate) fn plan(&self, job: &Job, origin: Origin) -> Result<Vec<Decision>> {
        let context = self.context;
        let mut snapshot = Snapshot::read(context)?;
        if could_start(job, &snapshot, origin) {
            if snapshot.is_shared(job) {
                (self.fetch_view)(context)?;
                snapshot = Snapshot::read(context)?;
            }
            compare_pin_with_base(context, job, &mut snapshot)?;
            super::note_strangers(context, [job], &mut snapshot)?;
            snapshot = snapshot.complete(context, Reader::Reports)?;
        }
        if !wants_check(job, &snapshot, origin) {
            return Ok(decide(job, &snapshot, &Check::SKIPPED, origin));
        }
        let mut check = self.check(job, &snapshot)?;
        if let Check::Found(work) = &mut check {
            after::forget_finished(&mut after::Items::new(context, &snapshot, job), work)?;
            gather_facts(context, work, job, &snapshot, Fetch::IfNeeded)?;
            after::name_cycles(work);
        }
        Ok(decide(job, &snapshot, &check, origin))
    }

    pub(crate) fn check(&self, job: &Job, snapshot: &Snapshot) -> Result<Check> {
        let Some(when) = &job.when else { return Ok(Check::SKIPPED) };
        if job.is_queue() {
            return after::check_queue(self.context, snapshot, job);
        }
        let (root, history) = (&self.context.project.root, snapshot.history(job));
        let since = |time| history.since(time, snapshot.now).to_string();
        let site = Site::new(self.context.env()?, root).with([
            ("LAST_RUN", since(history.last_run)),
            ("LAST_SUCCESS", since(history.last_success)),
            ("SWITCHED_ON", since(None)),
            ("JSC_COMMAND", job.name.clone()),
            ("JSC_PROJECT", show(root)),
        ]);
        Ok(check::run(&site, job, when, self.check_timeout))
    }
}
