//! What the line and the JSON say: counts, details in order of urgency, and a verdict.

use super::record::LooseRecord;
use super::sheet::Sheet;
use crate::base::exit::Exit;
use crate::base::json;
use crate::wire::words;
use indexmap::IndexMap;
use serde_json::Number;
use std::borrow::Cow;
use std::collections::{BTreeMap, HashSet};

words! {
    /// Most urgent first, which is what makes it safe to cut the line's tail.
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
    /// How many of each state to keep: no line can show more than it has code points.
    most: usize,
    has_finding: bool,
}

impl<'a> Details<'a> {
    fn add(&mut self, state: State, label: Cow<'a, str>, failures: Option<f64>) {
        self.total += 1;
        self.has_finding |= matches!(state, State::Absent | State::Failing | State::Broken);
        let kept = self.kept.entry(state).or_default();
        if kept.len() < self.most {
            kept.push(Detail { label, failures });
        }
    }

    /// Adds a record that is failing, and says whether it was.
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
    /// `sessions`, `tasks`, `agents`, then the others in input order.
    pub counts: IndexMap<&'a str, Option<Number>>,
    pub sessions: BTreeMap<State, u64>,
    pub failing_tasks: u64,
    pub details: Details<'a>,
    pub exit: Exit,
}

impl<'a> Summary<'a> {
    pub(super) fn of(sheet: &'a Sheet<'a>, most_details: usize) -> Summary<'a> {
        let mut summary = Summary {
            daemon: daemon(sheet),
            counts: ["sessions", "tasks", "agents"].map(|key| (key, sheet.get(key).count())).into(),
            sessions: BTreeMap::new(),
            failing_tasks: 0,
            details: Details { most: most_details, ..Details::default() },
            exit: Exit::DONE,
        };
        for pause in sheet.get("pause").fields().filter_map(|pause| pause.record()).take(1) {
            let since = pause.since.local().unwrap_or("?".into());
            summary.details.add(State::Paused, format!("since {since}").into(), None);
        }
        for (key, values) in sheet.counted() {
            match key {
                "sessions" => values.each(|session| summary.add_session(session)),
                "tasks" => values.each(|task| summary.add_task(task)),
                "unreadable" => {
                    values.each(|skill| summary.details.add(State::Broken, skill.label(), None))
                }
                "commands" => summary.count_commands(sheet),
                "decisions" => summary.add_decisions(sheet),
                "runs" => summary.add_runs(sheet),
                "problems" => values.each(|problem| summary.add_problem(problem)),
                "agents" => {}
                _ => drop(summary.counts.insert(key, values.count())),
            }
        }
        summary.exit = summary.verdict(sheet);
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
        } else if task.trouble().is_some() {
            self.details.add(State::Broken, task.label(), None);
        }
    }

    /// Most problems are remarks on something that was read. Damaged state is not.
    fn add_problem(&mut self, problem: &LooseRecord<'a>) {
        if problem.code.is("damaged-state") {
            let path = problem.path.text().unwrap_or_default();
            self.details.add(
                State::Broken,
                path.rsplit('/').next().unwrap_or_default().to_owned().into(),
                None,
            );
        }
    }

    fn count_if_any(&mut self, key: &'a str, count: Option<Number>) {
        if count != Some(0.into()) {
            self.counts.insert(key, count);
        }
    }

    /// A command counts once, however many decisions its items have.
    fn count_commands(&mut self, sheet: &Sheet<'a>) {
        let count = if sheet.get("commands").is_supplied() {
            sheet.get("commands").count()
        } else {
            sheet.get("decisions").sum(|list| {
                let (mut names, mut count) = (HashSet::new(), 0);
                json::items(list, |item| {
                    count += u64::from(
                        LooseRecord::read(item)
                            .command
                            .text()
                            .is_none_or(|name| names.insert(name)),
                    );
                });
                count
            })
        };
        self.count_if_any("commands", count.filter(|_| !sheet.lacks_commands()));
    }

    fn add_decisions(&mut self, sheet: &Sheet<'a>) {
        self.count_commands(sheet);
        let mut named = HashSet::new();
        sheet.get("decisions").each(|decision| {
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

    /// A run that is also among the sessions is named there, and not again.
    fn add_runs(&mut self, sheet: &Sheet<'a>) {
        let mut sessions = HashSet::new();
        sheet.get("sessions").each(|session| sessions.extend(session.id.text()));
        let count = sheet.get("runs").sum(|list| {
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

    fn verdict(&self, sheet: &Sheet<'_>) -> Exit {
        if sheet.is_empty || !sheet.faults.is_empty() {
            Exit::BAD_INPUT
        } else if self.daemon == Some(Daemon::Down) {
            Exit::DAEMON_DOWN
        } else if sheet.get("sessions").has_null() {
            Exit::BAD_INPUT
        } else {
            Exit::yes_if(!(self.details.has_finding || sheet.has_null() || sheet.lacks_commands()))
        }
    }
}

/// One that is down outweighs one that is unknown, which outweighs those that are up.
pub(super) fn daemon(sheet: &Sheet<'_>) -> Option<Daemon> {
    let votes: Vec<Option<Daemon>> = if sheet.get("daemon").is_supplied() {
        sheet.get("daemon").fields().map(|word| word.text()?.parse().ok()).collect()
    } else {
        let pulses = || {
            sheet
                .get("heartbeat")
                .fields()
                .chain(sheet.get("scheduler").fields())
                .map(|pulse| pulse.record())
        };
        pulses().next()?;
        let set_up =
            pulses().filter(|pulse| !pulse.as_ref().is_some_and(LooseRecord::has_no_directory));
        set_up
            .map(|pulse| Some(if pulse?.state.is("fresh") { Daemon::Up } else { Daemon::Down }))
            .collect()
    };
    if votes.is_empty() || votes.contains(&Some(Daemon::Down)) {
        return Some(Daemon::Down);
    }
    votes.iter().all(Option::is_some).then_some(Daemon::Up)
}
