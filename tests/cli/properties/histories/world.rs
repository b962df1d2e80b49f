//! A project that a history is played on, and the account that each start is held against.

use super::{Ending, Pace, Row, Step, end_all_runs, window};
use crate::support::{Checks, Project, Value, is_alive, json, wait_until};
use std::collections::BTreeSet;

/// A run goes on until it is told the status to exit with.
const JOB: &str = r#"mkfifo "$DESK/$JSC_RUN.end"; read status <"$DESK/$JSC_RUN.end"; exit $status"#;
const CHECK: &str = r#"[ -z "$DOOMED" ] || kill -s KILL "$DOOMED"; cat ../items"#;
const RACE: &str = "jsc-tick --json >../a & jsc-tick --json >../b & \
                    jsc-schedule | jsc-plan | jsc-start; wait; cat ../a ../b";

struct Command {
    row: Row,
    has_started: bool,
    /// Its last start or else its switch, or the earliest that the clock has read since. No schedule may
    /// count from before this.
    earliest: i64,
    /// The same, of the readings at a tick. No schedule may count from after this.
    latest: i64,
    used: BTreeSet<String>,
}

struct Run {
    id: String,
    command: usize,
    agent: String,
    supervisor: String,
}

pub(super) struct World {
    project: Project,
    /// Each is named by its index.
    commands: Vec<Command>,
    now: i64,
    offered: Vec<String>,
    /// When the plan that is kept was made.
    planned_at: Option<i64>,
    /// The jobs that have started since.
    overtaken: BTreeSet<usize>,
    starts: usize,
    /// Those whose agents are alive.
    runs: Vec<Run>,
}

impl World {
    pub(super) fn new(rows: &[Row]) -> World {
        let project = Project::new();
        project.job(JOB).set("--checkout here --no-brake");
        let add = |(name, row): (usize, &Row)| {
            let mut schedule = match row.pace {
                Pace::Work => json!({"when": CHECK}),
                Pace::Every { minutes } => json!({"every": format!("{minutes}m")}),
                Pace::Cron { minutes } => json!({"cron": format!("*/{minutes} * * * *")}),
            };
            schedule["agents"] = row.cap.into();
            if row.each {
                (schedule["each"], schedule["when"]) = (true.into(), CHECK.into());
            }
            project.skill(&name.to_string(), &schedule.to_string());
            project.set(&format!("{name} --on {}", window::flag(row.window)));
            Command { row: *row, has_started: false, earliest: 0, latest: 0, used: BTreeSet::new() }
        };
        let commands = rows.iter().enumerate().map(add).collect();
        let (offered, overtaken, runs) = Default::default();
        let mut world = World {
            project,
            commands,
            now: 0,
            offered,
            planned_at: None,
            overtaken,
            starts: 0,
            runs,
        };
        world.take(&Step::Offer(vec![0, 1, 2, 3]));
        world
    }

    pub(super) fn take(&mut self, step: &Step) {
        match step {
            Step::Tick => self.tick("jsc-tick --json"),
            Step::Race => self.tick(RACE),
            Step::KilledTick => self.killed_tick(),
            Step::Plan { start } => {
                self.project.sh("jsc-schedule | jsc-plan >../plan").success();
                self.planned_at = Some(self.now);
                self.overtaken.clear();
                if *start {
                    self.take(&Step::Start);
                }
            }
            Step::Start => {
                if let Some(planned_at) = self.planned_at {
                    let overtaken = self.overtaken.clone();
                    self.use_up_cron_times(planned_at.min(self.now), true);
                    for name in self.start("jsc-start ../plan", planned_at.min(self.now)) {
                        assert!(!overtaken.contains(&name), "{name} started on a stale plan");
                    }
                }
            }
            Step::Jump(seconds) => {
                self.now += seconds;
                self.project.at(self.now);
                for command in &mut self.commands {
                    command.earliest = command.earliest.min(self.now);
                }
            }
            Step::Offer(keys) => {
                self.offered = keys.iter().map(|key| format!("issue {key}")).collect();
                let items = self.offered.iter().map(|key| json!({"for": key, "text": key}));
                self.project.write("../items", Value::from_iter(items).to_string());
            }
            Step::End(endings) => {
                for (which, ending) in endings.iter().enumerate().take(self.runs.len()).rev() {
                    ending.inspect(|ending| self.end(which, *ending));
                }
            }
        }
    }

    fn in_flight(&self, command: usize) -> usize {
        self.runs.iter().filter(|run| run.command == command).count()
    }

    /// How many runs of a job a tick must start now.
    fn owed(&self, name: usize) -> usize {
        let Command { row, has_started, latest, used, .. } = &self.commands[name];
        let work = match (row.each, row.pace) {
            (true, _) => self.offered.iter().filter(|key| !used.contains(*key)).count(),
            (_, Pace::Work) => self.offered.len().min(1),
            _ => 1,
        };
        let is_due = row.pace.allows(*latest, *has_started, self.now);
        if is_due && window::allows(row.window, self.now) {
            work.min(row.cap - self.in_flight(name))
        } else {
            0
        }
    }

    /// A check that finds no new item may use up a cron time. What a kept plan found is not known.
    fn use_up_cron_times(&mut self, checked_at: i64, is_kept_plan: bool) {
        for Command { row, latest, used, .. } in &mut self.commands {
            let may_be_idle = is_kept_plan || self.offered.iter().all(|key| used.contains(key));
            if row.each && matches!(row.pace, Pace::Cron { .. }) && may_be_idle {
                *latest = checked_at.max(*latest);
            }
        }
    }

    fn tick(&mut self, line: &str) {
        let owed = Vec::from_iter((0..self.commands.len()).map(|name| self.owed(name)));
        for command in &mut self.commands {
            command.latest = command.latest.min(self.now);
        }
        self.use_up_cron_times(self.now, false);
        let started = self.start(line, self.now);
        for (name, owed) in owed.into_iter().enumerate() {
            // Of two starters that race for a list, each may leave the rest of it to the next tick.
            let owed = if line == RACE { owed.min(1) } else { owed };
            let count = started.iter().filter(|command| **command == name).count();
            assert!(count >= owed, "{name} started {count} of {owed} at {}", self.now);
        }
    }

    /// It is left out when a row without a check is due, whose start would race with the kill.
    fn killed_tick(&mut self) {
        let checks = |row: Row| row.each || matches!(row.pace, Pace::Work);
        let is_idle = |(name, command): (usize, &Command)| {
            let Command { row, has_started, earliest, .. } = command;
            checks(*row)
                || !row.pace.allows(*earliest, *has_started, self.now)
                || !window::allows(row.window, self.now)
                || self.in_flight(name) == row.cap
        };
        if self.commands.iter().enumerate().all(is_idle) {
            self.project.sh("DOOMED=$$ exec jsc-tick");
            self.runs.retain(|run| is_alive(&run.agent));
        }
    }

    /// Runs a line that prints plans, checks each start in them, and returns their jobs.
    fn start(&mut self, line: &str, dated: i64) -> Vec<usize> {
        let printed = self.project.sh(line).success().stderr("").text();
        let mut started = Vec::new();
        for plan in printed.lines().map(|plan| serde_json::from_str::<Value>(plan).unwrap()) {
            let decisions = plan["decisions"].as_array().unwrap();
            for batch in decisions.chunk_by(|a, b| a["command"] == b["command"]) {
                let batch = batch.iter().filter(|decision| decision["outcome"] == "started");
                for (index, decision) in batch.enumerate() {
                    started.push(self.enter(decision, index > 0, dated));
                }
            }
        }
        self.starts += started.len();
        self.overtaken.extend(&started);
        assert_eq!(self.project.starts().len(), self.starts, "an agent started unannounced");
        self.runs.retain(|run| is_alive(&run.agent));
        for (name, command) in self.commands.iter().enumerate() {
            assert!(self.in_flight(name) <= command.row.cap, "{name} is past its cap");
        }
        started
    }

    /// The items of one check, after the first, ride on its schedule.
    fn enter(&mut self, decision: &Value, follows: bool, dated: i64) -> usize {
        let word = |key: &str| decision[key].as_str().unwrap();
        let (id, name): (_, usize) = (word("run"), word("command").parse().unwrap());
        wait_until("the run starts", || self.project.path(&format!("../{id}.end")).exists());
        let (agent, supervisor) = self.project.pids(id);
        self.runs.push(Run { id: id.into(), command: name, agent, supervisor });

        let command = &mut self.commands[name];
        let is_due = command.row.pace.allows(command.earliest, command.has_started, self.now);
        assert!(is_due || (follows && command.row.each), "{name} started early, at {}", self.now);
        assert!(window::allows(command.row.window, self.now), "{name} started outside its window");
        (command.has_started, command.earliest, command.latest) = (true, dated, dated);
        if command.row.each {
            assert!(self.project.told(id).contains(word("for")));
            assert!(command.used.insert(word("for").into()), "{} ran twice", word("for"));
        }
        name
    }

    fn end(&mut self, which: usize, ending: Ending) {
        let Run { id, agent, supervisor, .. } = &self.runs[which];
        let is_supervised = is_alive(supervisor);
        match ending {
            Ending::Success => _ = self.project.sh(&format!("echo 0 >../{id}.end")).success(),
            Ending::Failure => _ = self.project.sh(&format!("echo 1 >../{id}.end")).success(),
            Ending::SupervisorKilled if is_supervised => return self.project.kill(&[supervisor]),
            Ending::BothKilled if is_supervised => self.project.kill(&[supervisor, agent]),
            _ => self.project.kill(&[agent]),
        }
        wait_until("the run is over", || !is_alive(agent) && !is_alive(supervisor));
        self.runs.remove(which);
    }
}

impl Drop for World {
    fn drop(&mut self) {
        end_all_runs(&self.project);
    }
}
