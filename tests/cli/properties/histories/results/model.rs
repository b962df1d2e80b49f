//! What the manual says should follow from a history. It runs no tool.

use super::{Ending, ITEMS, PACE, Row, Verb, window};
use std::collections::BTreeMap;

#[derive(Clone, Debug, Default)]
pub(super) struct Run {
    pub id: String,
    pub machine: usize,
    pub command: usize,
    /// Its `for`, which is empty for a job on a schedule.
    pub item: String,
    pub is_in_flight: bool,
    pub has_commit: bool,
    pub decided: Option<&'static str>,
    started_at: i64,
    is_given_back: bool,
    /// Other machines learn of a loss, or of a person's retry, only once this one has ticked.
    is_loss_untold: bool,
    is_return_untold: bool,
    answers_retry: bool,
    /// How many runs there were when a person first asked to retry it.
    retried_after: Option<usize>,
}

impl Run {
    pub(super) fn review(&self) -> &'static str {
        self.decided.unwrap_or(if self.has_commit && !self.is_in_flight { "open" } else { "" })
    }
}

pub(super) struct Model {
    pub now: i64,
    pub runs: Vec<Run>,
    rows: [Row; 2],
    /// The failures in a row that `--retries` has given back, by machine, job and item.
    retried: BTreeMap<(usize, usize, String), u32>,
    /// By machine and job, whether a person's retry is still to be started.
    is_retry_due: [[bool; 2]; 2],
}

impl Model {
    pub(super) fn new(rows: [Row; 2]) -> Model {
        let (runs, retried, is_retry_due) = Default::default();
        Model { now: 0, runs, rows, retried, is_retry_due }
    }

    /// The items that a machine may start now, and for how many of them it has room. With `is_wary`,
    /// it knows only what the other machine is certain to have told it.
    fn offers(&self, machine: usize, command: usize, is_wary: bool) -> (Vec<&str>, usize) {
        let row = self.rows[command];
        let runs = || self.runs.iter().filter(|run| run.command == command);
        let is_unaware = |run: &Run| is_wary && run.machine != machine;
        let holds_slot = |run: &&Run| run.is_in_flight || (run.is_loss_untold && is_unaware(run));
        // A machine that is waiting for its schedule does not fetch, so it may not learn of a return.
        let counts = |run: &&Run| {
            !run.is_given_back || ((run.is_return_untold || !row.each) && is_unaware(run))
        };
        let is_open =
            |run: &&Run| run.machine == machine && (run.is_in_flight || run.review() == "open");
        let slots = row.cap.saturating_sub(runs().filter(holds_slot).count());
        let unreviewed = runs().filter(is_open).count();
        let room = row.max_open.map_or(slots, |most| slots.min(most.saturating_sub(unreviewed)));
        let mut items = if row.each { ITEMS.to_vec() } else { vec![""] };
        items.retain(|item| {
            let mut earlier = runs().filter(counts).filter(|run| run.item == *item);
            if row.each {
                earlier.next().is_none()
            } else {
                self.is_retry_due[machine][command]
                    || earlier.all(|run| self.now - run.started_at >= PACE)
            }
        });
        (items, if window::allows(row.window, self.now) { room } else { 0 })
    }

    /// How many runs of a job a tick on this machine must start.
    pub(super) fn owed(&self, machine: usize, command: usize) -> usize {
        let (items, room) = self.offers(machine, command, true);
        items.len().min(room)
    }

    /// Enters a start, and fails if it was not allowed.
    pub(super) fn start(&mut self, machine: usize, command: usize, id: &str, item: &str) {
        let (items, room) = self.offers(machine, command, false);
        assert!(room > 0, "run {id} started outside its window, its cap or --max-open");
        assert!(items.contains(&item), "run {id} started early or twice, at {}", self.now);
        self.runs.push(Run {
            id: id.into(),
            machine,
            command,
            item: item.into(),
            is_in_flight: true,
            started_at: self.now,
            answers_retry: std::mem::take(&mut self.is_retry_due[machine][command]),
            ..Run::default()
        });
    }

    pub(super) fn ticked(&mut self, machine: usize) {
        for run in self.runs.iter_mut().filter(|run| run.machine == machine) {
            (run.is_loss_untold, run.is_return_untold) = (false, false);
        }
    }

    pub(super) fn end(&mut self, index: usize, ending: Ending, commits: bool) {
        let run = &mut self.runs[index];
        let retried = self.retried.entry((run.machine, run.command, run.item.clone())).or_default();
        run.is_given_back = ending != Ending::Success && *retried < self.rows[run.command].retries;
        *retried = if run.is_given_back { *retried + 1 } else { 0 };
        (run.is_in_flight, run.has_commit) = (false, commits);
        run.is_loss_untold = ending == Ending::Lost;
        run.is_return_untold = run.is_loss_untold;
        self.is_retry_due[run.machine][run.command] |= run.is_given_back && run.answers_retry;
    }

    /// Enters a verb, and says whether it should succeed.
    pub(super) fn review(&mut self, index: usize, verb: Verb) -> bool {
        let Run { machine, command, retried_after, .. } = self.runs[index];
        let later = &self.runs[retried_after.unwrap_or(self.runs.len())..];
        let is_answered = later.iter().any(|run| (run.machine, run.command) == (machine, command));
        let (count, run) = (self.runs.len(), &mut self.runs[index]);
        if verb == Verb::Merge {
            let succeeds = ["open", "merged"].contains(&run.review());
            run.decided = if succeeds { Some("merged") } else { run.decided };
            return succeeds;
        }
        if run.is_in_flight || run.review() == "merged" {
            return false;
        }
        run.decided = run.has_commit.then_some("dropped");
        if verb == Verb::Retry && !is_answered {
            run.retried_after.get_or_insert(count);
            self.is_retry_due[machine][command] = true;
            // Only this machine passes over the schedule, while an item is anybody's again.
            if self.rows[command].each && !run.is_given_back {
                (run.is_given_back, run.is_return_untold) = (true, true);
            }
        }
        true
    }
}
