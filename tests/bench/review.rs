//! The rows of `jsc-review`, and of the tools that count its results.

use crate::row::{Bench, Race, Row, Runner};
use crate::scheduler::{JOBS, Subject, status, switch_on, tick, waiting};
use std::fs;

/// How many results are open. There are a hundred times as many runs.
pub const OPEN: usize = 100;
const RUNS_FOR_EACH_OPEN: usize = 100;
pub const MOVED_ROUNDS: usize = 10;
pub const MOVED_UNDER_SECONDS: f64 = 1.0;

const COUNTED: Row = Row {
    name: "jsc-tick results",
    work: "20 jobs on, none due, and 100 open results among 10,000 runs",
    baseline: "no results",
    at_most: 1.5,
    under_megabytes: None,
    rounds: 2000,
    prepare: |bench| counted(bench, tick),
};

pub const ROWS: &[Row] = &[
    Row {
        name: "jsc-review",
        work: "100 open results among 10,000 runs, when no ref has moved",
        baseline: "for-each-ref",
        at_most: 5.0,
        under_megabytes: None,
        rounds: 200,
        prepare: |bench| {
            let ours = at_rest(bench, OPEN)?;
            let command = bench.program("git", &["for-each-ref"])?;
            Ok(Race { ours, theirs: Runner { command, mark: "refs/heads/jsc/", times: OPEN } })
        },
    },
    COUNTED,
    Row { name: "jsc-status results", prepare: |bench| counted(bench, status), ..COUNTED },
];

pub fn at_rest(bench: &Bench, open: usize) -> Result<Runner, String> {
    add_results(bench, "jsc", open)?;
    // The first call inspects every result with git, and saves what it finds.
    bench.run("jsc", "jsc-review", &[]);
    Ok(Runner { command: bench.tool("jsc-review", &[]), mark: "Add a note", times: open })
}

/// Each run of the command first commits to the default branch, and that is timed too.
pub fn after_a_commit(bench: &Bench, open: usize) -> Result<Runner, String> {
    let review = at_rest(bench, open)?;
    let script = r#"echo more >>file && git commit -qam More && exec "$0""#;
    let mut command = bench.program("sh", &["-c", script])?;
    command.arg(review.command.get_program());
    Ok(Runner { command, ..review })
}

fn counted(bench: &Bench, subject: Subject) -> Result<Race, String> {
    add_results(bench, "results", OPEN)?;
    assert!(bench.run("results", "jsc-status", &["--line"]).contains("results 100"));
    let theirs = waiting(bench, "jsc", JOBS, subject)?;
    // That has rewritten git's configuration, after which only a tick saves the index again.
    bench.run("results", "jsc-tick", &[]);
    Ok(Race { ours: subject(bench, "results", JOBS), theirs })
}

/// Makes two real verified runs, merges the first, and copies their records. The copies of the second
/// each get a commit and a branch of their own.
fn add_results(bench: &Bench, home: &str, open: usize) -> Result<(), String> {
    switch_on(bench, home, JOBS, "every: 1d")?;
    bench.write_git_identity();
    bench.write(".git/info/exclude", "/*/\n!/.claude/\n/.gitconfig\n/import\n");
    bench.write("file", "The first line.\n");
    bench.shell("git checkout -qb main && git add . && git commit -qm Begin");
    let agent = "echo note >note-$JSC_RUN; echo Add a note";
    let settings = ["skill-0", "--checkout", "fresh", "--runner", agent, "--verify", "true"];
    bench.run(home, "jsc-set", &settings);
    let runs = bench.state(home).join("runs");
    let make_run = |is_merged: bool| {
        bench.run(home, "jsc-start", &["--now", "skill-0", "--wait"]);
        if is_merged {
            bench.run(home, "jsc-review", &["merge", "last"]);
        }
        let listed = bench.run(home, "jsc-runs", &["-n", "1"]);
        let run = serde_json::from_str::<serde_json::Value>(&listed).unwrap()["runs"][0].take();
        let [id, head] = [&run["id"], &run["changes"]["head"]].map(|it| it.as_str().unwrap());
        let record = fs::read_to_string(runs.join(id).join("record.json")).unwrap();
        (id.to_owned(), head.to_owned(), record)
    };
    let (merged, waiting) = (make_run(true), make_run(false));

    let (real, total) = (JOBS + 2, open * RUNS_FOR_EACH_OPEN);
    let first_open = total - open + 2;
    let commit = |number| {
        format!(
            "commit refs/heads/jsc/skill-0-{number}-0\ncommitter Bench <bench@example.com> 0 +0000\n\
             data 0\nfrom refs/heads/main^0\nM 644 inline note-{number}\ndata 5\nnote\n"
        )
    };
    bench.write("import", &(first_open..=total).map(commit).collect::<String>());
    bench.shell("git fast-import --quiet <import");
    for number in real + 1..=total {
        let (id, (real_id, real_head, record)) =
            (format!("{number}-0"), if number < first_open { &merged } else { &waiting });
        let branch = bench.path(&format!(".git/refs/heads/jsc/skill-0-{id}"));
        let head = fs::read_to_string(branch).unwrap_or(real_head.clone());
        let record = record.replace(real_id, &id).replace(real_head, head.trim());
        fs::create_dir(runs.join(&id)).unwrap();
        fs::write(runs.join(&id).join("record.json"), record).unwrap();
    }
    bench.run(home, "jsc-tick", &[]);
    Ok(())
}
