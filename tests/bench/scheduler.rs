//! The scheduler's rows.

use crate::row::{Bench, Race, Row, Runner};
use std::fs;
use std::path::Path;

const IDLE: Row = Row {
    name: "jsc-tick",
    work: "20 jobs on, none due",
    baseline: "true",
    at_most: 6.0,
    under_megabytes: None,
    rounds: 2000,
    prepare: |bench| idle(bench, tick),
};

const AGED: Row = Row {
    name: "jsc-tick history",
    work: "the same, after 100,000 runs",
    baseline: "no history",
    at_most: 1.2,
    prepare: |bench| aged(bench, tick),
    ..IDLE
};

pub const ROWS: &[Row] = &[
    IDLE,
    Row { name: "jsc-status", prepare: |bench| idle(bench, status), ..IDLE },
    AGED,
    Row { name: "jsc-status history", prepare: |bench| aged(bench, status), ..AGED },
    Row {
        name: "jsc-tick checks",
        work: "16 checks of one second each",
        baseline: "sleep 1",
        at_most: 3.0,
        under_megabytes: None,
        rounds: 3,
        prepare: checks,
    },
];

pub const JOBS: usize = 20;
const PAST_RUNS: usize = 100_000;

/// A command to time, on the state of so many jobs in this `$JSC_HOME`.
pub type Subject = fn(&Bench, &str, usize) -> Runner;

/// As the clock calls it. It prints nothing, so a tick that does is asked first.
pub fn tick(bench: &Bench, home: &str, jobs: usize) -> Runner {
    let plan = bench.run(home, "jsc-tick", &["--all", "--json"]);
    assert_eq!(plan.matches(r#""outcome":"not-yet""#).count(), jobs);
    let command = bench.tool_in(home, "jsc-tick", &["--all", "--for", "58s"]);
    Runner { command, mark: "\n", times: 0 }
}

pub fn status(bench: &Bench, home: &str, jobs: usize) -> Runner {
    Runner { command: bench.tool_in(home, "jsc-status", &[]), mark: "not-yet", times: jobs }
}

/// Switches on so many skills with this schedule, and ticks until all that was due has run.
pub fn switch_on(bench: &Bench, home: &str, count: usize, schedule: &str) -> Result<(), String> {
    assert!(bench.program("git", &["init", "-q"])?.status().unwrap().success());
    for number in 0..count {
        let name = format!("skill-{number}");
        let text = format!(
            "---\nname: {name}\ndescription: Tidies area {number}.\nschedule:\n  {schedule}\n---\n\nTidy it.\n"
        );
        bench.write(&format!(".claude/skills/{name}/SKILL.md"), &text);
        bench.run(home, "jsc-set", &[&name, "--on", "--checkout", "here", "--runner", "true"]);
    }
    bench.run(home, "jsc-tick", &["--wait"]);
    bench.run(home, "jsc-tick", &[]);
    Ok(())
}

/// The subject, with so many jobs on that have each run once and are not due.
pub fn waiting(bench: &Bench, home: &str, jobs: usize, subject: Subject) -> Result<Runner, String> {
    switch_on(bench, home, jobs, "every: 1d")?;
    Ok(subject(bench, home, jobs))
}

fn idle(bench: &Bench, subject: Subject) -> Result<Race, String> {
    let theirs = Runner { command: bench.program("true", &[])?, mark: "\n", times: 0 };
    Ok(Race { ours: waiting(bench, "jsc", JOBS, subject)?, theirs })
}

fn aged(bench: &Bench, subject: Subject) -> Result<Race, String> {
    let theirs = waiting(bench, "jsc", JOBS, subject)?;
    switch_on(bench, "aged", JOBS, "every: 1d")?;
    add_history(&bench.state("aged"));
    // Both homes share one repository, so each needs a tick to bring its index up to date.
    for home in ["jsc", "aged"] {
        bench.run(home, "jsc-tick", &[]);
    }
    Ok(Race { ours: subject(bench, "aged", JOBS), theirs })
}

/// The records of the real runs, linked over and over: far more than pruning would leave.
fn add_history(state: &Path) {
    let runs = state.join("runs");
    let real: Vec<_> = fs::read_dir(&runs).unwrap().map(|run| run.unwrap().path()).collect();
    for number in real.len()..PAST_RUNS {
        let run = runs.join(format!("{}-0", number + 1));
        fs::create_dir(&run).unwrap();
        fs::hard_link(real[number % real.len()].join("record.json"), run.join("record.json"))
            .unwrap();
    }
}

fn checks(bench: &Bench) -> Result<Race, String> {
    switch_on(bench, "jsc", 16, "when: sleep 1")?;
    let command = bench.tool("jsc-tick", &["--json"]);
    Ok(Race {
        ours: Runner { command, mark: r#""outcome":"no-work","code""#, times: 16 },
        theirs: Runner { command: bench.program("sleep", &["1"])?, mark: "\n", times: 0 },
    })
}
