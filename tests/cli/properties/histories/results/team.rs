//! The machines that a history is played on. Each step is held against the model.

use super::model::Model;
use super::{Ending, ITEMS, PACE, Row, Step, Verb, window};
use crate::support::{Checks, MINUTE, Project, Value, is_alive, json, wait_until};
use std::thread;

/// A run goes on until it is told the line to end with.
const JOB: &str =
    r#"mkfifo "$DESK/$JSC_RUN.end"; read -r line <"$DESK/$JSC_RUN.end"; eval "$line""#;
const COMMIT: &str = "echo $JSC_RUN >$JSC_RUN; git add .; git commit -qm $JSC_RUN;";

pub(super) struct Team {
    machines: Vec<Project>,
    model: Model,
}

impl Team {
    pub(super) fn new(count: usize, rows: [Row; 2]) -> Team {
        let first = Project::new();
        let items = Value::from_iter(ITEMS.map(|item| json!({"for": item, "text": item})));
        for (name, row) in rows.iter().enumerate() {
            let schedule = if row.each {
                json!({"when": "cat items", "each": true, "agents": row.cap})
            } else {
                json!({"every": format!("{}m", PACE / MINUTE)})
            };
            first.skill(&name.to_string(), &schedule.to_string());
        }
        first.write("items", items.to_string()).push();
        let mut machines = Vec::from_iter((1..count).map(|_| first.another_machine()));
        machines.insert(0, first);
        for (number, machine) in machines.iter_mut().enumerate() {
            let share = if count > 1 { "--share" } else { "" };
            machine.env("JSC_HOST", Some(&format!("m{number}")));
            // No claim lapses within a history.
            machine.job(JOB).set(&format!("--no-brake --max-runtime 100d {share}"));
            for (name, Row { window, retries, max_open, .. }) in rows.into_iter().enumerate() {
                let max_open =
                    max_open.map(|most| format!("--max-open {most}")).unwrap_or_default();
                let window = window::flag(window);
                machine.set(&format!("{name} --on --retries {retries} {max_open} {window}"));
            }
        }
        Team { machines, model: Model::new(rows) }
    }

    pub(super) fn take(&mut self, step: &Step) {
        match *step {
            Step::Tick(machine) => self.tick(&[machine % self.machines.len()]),
            Step::Race => self.tick(&[0, self.machines.len() - 1]),
            Step::Wait(seconds) => {
                self.model.now += seconds;
                self.machines.iter_mut().for_each(|machine| _ = machine.at(self.model.now));
            }
            Step::End { run, ending, commits } => {
                let runs = &self.model.runs;
                let in_flight = Vec::from_iter((0..runs.len()).filter(|it| runs[*it].is_in_flight));
                if let Some(at) = run.checked_rem(in_flight.len()) {
                    self.end(in_flight[at], ending, commits);
                }
            }
            Step::Review(verb, back) => {
                let count = self.model.runs.len();
                if let Some(back) = back.checked_rem(count) {
                    self.review(count - 1 - back, verb);
                }
            }
        }
    }

    /// Ticks on these machines at once.
    fn tick(&mut self, tickers: &[usize]) {
        let owed = [0, 1].map(|command| {
            let most = tickers.iter().map(|machine| self.model.owed(*machine, command)).max();
            // Of two starters that race for a list, each may leave the rest of it to the next tick.
            most.unwrap().min(if tickers.len() > 1 { 1 } else { usize::MAX })
        });
        let plans: Vec<Value> = thread::scope(|threads| {
            let tick = |machine: &usize| {
                let machine = &self.machines[*machine];
                threads.spawn(|| machine.sh("jsc-tick --json").success().stderr("").text())
            };
            let printed = Vec::from_iter(tickers.iter().map(tick)).into_iter();
            printed
                .map(|it| serde_json::from_str(&it.join().unwrap()).unwrap_or_default())
                .collect()
        });
        let mut started = [0, 0];
        for (plan, machine) in plans.iter().zip(tickers) {
            let decisions = plan["decisions"].as_array().into_iter().flatten();
            for decision in decisions.filter(|decision| decision["outcome"] == "started") {
                let word = |key: &str| decision[key].as_str().unwrap_or_default();
                let (id, command) = (word("run"), word("command").parse().unwrap());
                let pipe = self.machines[*machine].path(&format!("../{id}.end"));
                wait_until("the run starts", || pipe.exists());
                self.model.start(*machine, command, id, word("for"));
                started[command] += 1;
            }
            self.model.ticked(*machine);
        }
        let is_enough = started[0] >= owed[0] && started[1] >= owed[1];
        assert!(is_enough, "{started:?} of {owed:?} started: {}", Value::from(plans));
        let seen: usize = self.machines.iter().map(|machine| machine.starts().len()).sum();
        assert_eq!(seen, self.model.runs.len(), "an agent started unannounced");
    }

    fn end(&mut self, index: usize, ending: Ending, commits: bool) {
        let run = &self.model.runs[index];
        let (machine, work) = (&self.machines[run.machine], if commits { COMMIT } else { "" });
        let last = match ending {
            Ending::Success => "exit 0",
            Ending::Failure => "exit 1",
            Ending::Lost => "kill -s KILL $PPID $$",
        };
        machine.sh(&format!("echo '{work} {last}' >../{}.end", run.id)).success();
        let (agent, supervisor) = machine.pids(&run.id);
        wait_until("the run is over", || !is_alive(&agent) && !is_alive(&supervisor));
        self.model.end(index, ending, commits);
    }

    fn review(&mut self, index: usize, verb: Verb) {
        let run = self.model.runs[index].clone();
        let status = if self.model.review(index, verb) { 0 } else { 1 };
        let line = format!("jsc-review {verb:?} {}", run.id).to_lowercase();
        self.machines[run.machine].sh(&line).code(status);
    }

    /// Each run has the review that it should, no commit is lost, and only merged work is in `main`.
    pub(super) fn assert_reviews_and_work(&self) {
        for (number, machine) in self.machines.iter().enumerate() {
            let runs = Vec::from_iter(self.model.runs.iter().filter(|run| run.machine == number));
            let listed = machine.runs("id").into_iter().zip(machine.runs("review"));
            let mut wanted =
                Vec::from_iter(runs.iter().map(|it| (it.id.clone(), it.review().into())));
            wanted.sort_by_key(|(id, _)| id.split('-').next().unwrap().parse::<u32>().unwrap());
            assert_eq!(Vec::from_iter(listed), wanted);
            let subjects = machine.git("log --all --format=%s");
            for run in runs {
                assert_eq!(subjects.lines().any(|it| it == run.id), run.has_commit, "{run:?}");
                assert_eq!(machine.path(&run.id).exists(), run.review() == "merged", "{run:?}");
            }
        }
    }
}

impl Drop for Team {
    fn drop(&mut self) {
        self.machines.iter().for_each(super::super::end_all_runs);
    }
}
