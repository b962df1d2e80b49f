//! The content of the status line and its JSON form: counts, details in order of urgency, and an
//! exit status.

use super::{documents::Documents, record::LooseRecord};
use crate::wire::words;
use indexmap::IndexMap;
use jsc_base::{Exit, json};
use serde_json::Number;
use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

words! {
    /// The state of a detail. The most urgent comes first, so that cutting the end of the line
    /// drops the least important details.
    pub(super) enum State {
        Absent = "absent",
        Blocked = "blocked",
        Failing = "failing",
        Broken = "broken",
        Held = "held",
        Paused = "paused",
        Live = "live",
        Idle = "idle",
    }
}

words! {
    pub(super) enum Daemon {
        Up = "up",
        Down = "down",
    }
}

#[derive(Debug)]
pub(super) struct Detail<'a> {
    pub label: Cow<'a, str>,
    pub failures: Option<f64>,
}

#[derive(Debug, Default)]
pub(super) struct Details<'a> {
    pub kept: BTreeMap<State, Vec<Detail<'a>>>,
    pub total: usize,
    /// How many details of each state to keep. A line cannot show more details than it has code
    /// points, so keeping more would waste memory.
    most: usize,
    needs_attention: bool,
}

impl<'a> Details<'a> {
    fn add(&mut self, state: State, label: Cow<'a, str>, failures: Option<f64>) {
        self.total += 1;
        self.needs_attention |= matches!(state, State::Absent | State::Failing | State::Broken);
        let kept = self.kept.entry(state).or_default();
        if kept.len() < self.most {
            kept.push(Detail { label, failures });
        }
    }

    /// Adds the record as a detail if it is failing, and returns whether it was added.
    fn add_failing(&mut self, record: &LooseRecord<'a>) -> bool {
        let failures = record.fail_count.number().filter(|count| *count > 0.0);
        if failures.is_some() {
            self.add(State::Failing, record.label(), failures);
        }
        failures.is_some()
    }
}

#[derive(Debug)]
pub(super) struct Summary<'a> {
    pub daemon: Option<Daemon>,
    /// The counts in display order: `sessions`, `tasks`, `agents`, then the others in input order.
    pub counts: IndexMap<&'a str, Option<Number>>,
    pub sessions: BTreeMap<State, u64>,
    pub failing_tasks: u64,
    pub details: Details<'a>,
    pub exit: Exit,
}

impl<'a> Summary<'a> {
    pub(super) fn of(documents: &'a Documents<'a>, most_details: usize) -> Summary<'a> {
        let mut summary = Summary {
            daemon: daemon(documents),
            counts: ["sessions", "tasks", "agents"]
                .map(|key| (key, documents.get(key).count()))
                .into(),
            sessions: BTreeMap::new(),
            failing_tasks: 0,
            details: Details { most: most_details, ..Details::default() },
            exit: Exit::DONE,
        };
        for pause in documents.get("pause").fields().filter_map(|pause| pause.record()).take(1) {
            let since = pause.since.local().unwrap_or("?".into());
            summary.details.add(State::Paused, format!("since {since}").into(), None);
        }
        for (key, values) in documents.counted() {
            match key {
                "sessions" => values.each(|session| summary.add_session(session)),
                "tasks" => values.each(|task| summary.add_task(task)),
                "unreadable" => {
                    values.each(|skill| summary.details.add(State::Broken, skill.label(), None))
                }
                "commands" => summary.count_jobs(documents),
                "decisions" => summary.add_decisions(documents),
                "runs" => summary.add_runs(documents),
                "problems" => values.each(|problem| summary.add_problem(problem)),
                "agents" => {}
                _ => drop(summary.counts.insert(key, values.count())),
            }
        }
        summary.exit = summary.exit_status(documents);
        summary
    }

    fn add_session(&mut self, session: &LooseRecord<'a>) {
        let state = session.state.text().and_then(|state| state.parse().ok());
        if let Some(state) = state {
            *self.sessions.entry(state).or_default() += 1;
            self.details.add(state, session.label(), None);
        }
    }

    fn add_task(&mut self, task: &LooseRecord<'a>) {
        if self.details.add_failing(task) {
            self.failing_tasks += 1;
        } else if task.problem_message().is_some() {
            self.details.add(State::Broken, task.label(), None);
        }
    }

    /// Adds damaged state and a failing notifier as details. Other problems are left out, because most
    /// are only remarks about input that was read.
    fn add_problem(&mut self, problem: &LooseRecord<'a>) {
        if problem.code.is("damaged-state") || problem.code.is("notify-failed") {
            let path = problem.path.text().unwrap_or_default();
            let name = path.rsplit('/').next().unwrap_or_default();
            self.details.add(State::Broken, name.to_owned().into(), None);
        }
    }

    fn count_if_any(&mut self, key: &'a str, count: Option<Number>) {
        if count != Some(0.into()) {
            self.counts.insert(key, count);
        }
    }

    /// Counts the jobs. A job counts once, even if it has a decision for each of many
    /// items.
    fn count_jobs(&mut self, documents: &Documents<'a>) {
        let count = if documents.get("commands").is_supplied() {
            documents.get("commands").count()
        } else {
            documents.get("decisions").sum(|list| {
                let (mut names, mut count) = (HashSet::new(), 0);
                json::items(list, |item| {
                    let job = LooseRecord::read(item).command.text();
                    count += u64::from(job.is_none_or(|name| names.insert(name)));
                });
                count
            })
        };
        self.count_if_any("commands", if documents.lacks_jobs() { None } else { count });
    }

    fn add_decisions(&mut self, documents: &Documents<'a>) {
        self.count_jobs(documents);
        let mut named = HashSet::new();
        documents.get("decisions").each(|decision| {
            let is = |outcome| decision.outcome.is(outcome);
            if is("off") || named.contains(&decision.label()) {
                return;
            }
            let before = self.details.total;
            let broken = is("check-failed")
                || is("start-failed")
                || is("wrong-agent")
                || decision.failed_check().is_some();
            if !self.details.add_failing(decision) && broken {
                self.details.add(State::Broken, decision.label(), None);
            }
            if is("held") {
                self.details.add(State::Held, decision.label(), None);
            }
            if self.details.total > before {
                named.insert(decision.label());
            }
        });
    }

    /// Counts the runs in flight and adds the runs' details. A run that is also listed as a session
    /// is not named a second time.
    fn add_runs(&mut self, documents: &Documents<'a>) {
        let mut sessions = HashSet::new();
        documents.get("sessions").each(|session| sessions.extend(session.id.text()));
        let count = documents.get("runs").sum(|list| {
            let mut in_flight = 0;
            json::items(list, |item| {
                let run = LooseRecord::read(item);
                let state = match run.state.text().as_deref() {
                    Some("running") => State::Live,
                    Some("suspended") => State::Paused,
                    Some("lost") => State::Absent,
                    Some("failed" | "timed-out") => State::Failing,
                    _ => return,
                };
                in_flight += u64::from(matches!(state, State::Live | State::Paused));
                if !run.id.text().is_some_and(|id| sessions.contains(&id)) {
                    self.details.add(state, run.label(), None);
                }
            });
            in_flight
        });
        self.count_if_any("runs", count);
    }

    fn exit_status(&self, documents: &Documents<'_>) -> Exit {
        if documents.is_empty || !documents.faults.is_empty() {
            Exit::BAD_INPUT
        } else if self.daemon == Some(Daemon::Down) {
            Exit::DAEMON_DOWN
        } else if documents.get("sessions").has_null() {
            Exit::BAD_INPUT
        } else {
            Exit::yes_if(
                !(self.details.needs_attention || documents.has_null() || documents.lacks_jobs()),
            )
        }
    }
}

/// Returns the daemon's state from the `daemon` values, or else from the heartbeats. It is down if
/// any of them is down, otherwise unknown if any is unknown, and otherwise up.
pub(super) fn daemon(documents: &Documents<'_>) -> Option<Daemon> {
    let states: Vec<Option<Daemon>> = if documents.get("daemon").is_supplied() {
        documents.get("daemon").fields().map(|word| word.text()?.parse().ok()).collect()
    } else {
        let fields = ["heartbeat", "scheduler"].map(|key| documents.get(key).fields());
        let mut beats: Vec<_> = fields.into_iter().flatten().map(|beat| beat.record()).collect();
        beats.first()?;
        beats.retain(|beat| !beat.as_ref().is_some_and(LooseRecord::has_no_directory));
        let state = |is_fresh| if is_fresh { Daemon::Up } else { Daemon::Down };
        beats.into_iter().map(|beat| Some(state(beat?.state.is("fresh")))).collect()
    };
    if states.is_empty() || states.contains(&Some(Daemon::Down)) {
        return Some(Daemon::Down);
    }
    states.iter().all(Option::is_some).then_some(Daemon::Up)
}
