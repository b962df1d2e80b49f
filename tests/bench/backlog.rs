//! The rows of the queue, of merging many results, and of large results.

use crate::row::{Bench, Race, Row, Runner};

pub const BLOCKED: usize = 1000;
pub const ADD_UNDER_MILLISECONDS: f64 = 10.0;

const MERGE: Row = Row {
    name: "backlog merge 5,000",
    work: "ten results in 5,000 files, with a verify command of two seconds",
    baseline: "by hand",
    at_most: 0.2,
    under_megabytes: None,
    rounds: 1,
    prepare: |bench| merge_ten(bench, 5000),
};

pub const ROWS: &[Row] = &[
    Row {
        name: "backlog idle tick",
        work: "1,000 blocked tasks",
        baseline: "none blocked",
        at_most: 2.0,
        rounds: 300,
        prepare: |bench| {
            Ok(Race {
                ours: idle_tick(bench, "jsc", BLOCKED)?,
                theirs: idle_tick(bench, "none", 0)?,
            })
        },
        ..MERGE
    },
    MERGE,
    Row {
        name: "backlog merge 50,000",
        work: "the same in 50,000 files",
        at_most: 0.5,
        prepare: |bench| merge_ten(bench, 50_000),
        ..MERGE
    },
    Row {
        name: "backlog inspect",
        work: "marking and inspecting a change to 20,000 files",
        baseline: "git diff",
        at_most: 3.0,
        under_megabytes: Some(100.0),
        rounds: 3,
        prepare: inspect,
    },
    Row {
        name: "backlog large result",
        work: "the list after a commit to main, with an open result of 200 MB",
        baseline: "diff --stat",
        at_most: 1.0,
        under_megabytes: Some(50.0),
        rounds: 3,
        prepare: large_result,
    },
];

/// A script that runs in `repo`, and finds our tools first.
fn script(bench: &Bench, lines: &str, mark: &'static str, times: usize) -> Result<Runner, String> {
    let mut command =
        bench.program("sh", &["-ec", &format!(r#"PATH="${{0%/*}}:$PATH"; cd repo; {lines}"#)])?;
    command.arg(bench.tool("jsc-tick", &[]).get_program());
    Ok(Runner { command, mark, times })
}

/// Makes a repository of so many files with a daily job `work`, and then runs `lines` in it.
fn project(bench: &Bench, files: usize, lines: &str) -> Result<(), String> {
    for number in 0..files {
        bench.write(
            &format!("repo/src/{}/{number}.txt", number % 50),
            &format!("A line of file {number}.\n").repeat(20),
        );
    }
    bench.write("repo/README", "A project.\n");
    bench.write_git_identity();
    let begin = "git init -q -b main; git add .; git commit -qm Begin --allow-empty; git repack -qad; jsc-tick --all";
    let output = script(bench, &format!("{begin}; {lines}"), "", 0)?.command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

const WORK: &str = "jsc-add work --every 1d --prompt Work.";

/// A tick of a queue whose first task has failed, and whose others all come after that.
pub fn idle_tick(bench: &Bench, home: &str, blocked: usize) -> Result<Runner, String> {
    let lines = format!(
        "export JSC_HOME=~/{home}; jsc-tick --all; jsc-set --runner false; jsc-queue 'The first task'; jsc-tick --wait || :
         seq {blocked} | sed 's/^/- Make the change that is described under the number /' | jsc-queue --after q1 -f -"
    );
    project(bench, 0, &lines)?;
    Ok(Runner {
        command: bench.tool_in(home, "jsc-tick", &["--all", "--json"]),
        mark: "no task is ready",
        times: 2,
    })
}

/// Queueing a task, beside listing an empty queue.
pub fn add(bench: &Bench) -> Result<Race, String> {
    project(bench, 0, "jsc-queue 'The first task'")?;
    let mut command = bench.tool("jsc-queue", &["-C", "repo", "Another task"]);
    command.stderr(std::process::Stdio::null());
    Ok(Race {
        ours: Runner { command, mark: "q", times: 1 },
        theirs: Runner { command: bench.tool("jsc-queue", &[]), mark: "q", times: 0 },
    })
}

/// Both sides first put main back, which opens the results again.
fn merge_ten(bench: &Bench, files: usize) -> Result<Race, String> {
    let lines = format!(
        r#"{WORK}; jsc-set --runner 'touch "$JSC_RUN"; git add "$JSC_RUN"; git commit -qm Add'
        for n in $(seq 10); do jsc-start --now work --wait; done
        jsc-set --verify 'sleep 2'; git tag start; git rev-parse --branches='jsc/*' >../heads"#
    );
    project(bench, files, &lines)?;
    let by_hand = "for head in $(cat ../heads); do git merge -q --no-edit $head; sleep 2; echo merged run; done";
    let side = |lines: &str| {
        script(bench, &format!("git reset -q --hard start; {lines}"), "merged run", 10)
    };
    Ok(Race { ours: side("jsc-review merge $(seq 10)")?, theirs: side(by_hand)? })
}

/// Adds a commit to a result's branch, as a person would, and returns to main.
fn with_result(bench: &Bench, files: usize, change: &str) -> Result<(), String> {
    let lines = format!(
        "{WORK}; jsc-set --runner 'git commit -qm Work --allow-empty'; jsc-start --now work --wait
         git switch -q $(git for-each-ref --format='%(refname:short)' refs/heads/jsc); git tag start main
         {change}; git add .; git commit -qm Change; git tag work; git switch -q main; git repack -qad; jsc-review"
    );
    project(bench, files, &lines)
}

/// The list marks the work once its index is gone, and a dry run of the merge inspects it.
fn inspect(bench: &Bench) -> Result<Race, String> {
    with_result(bench, 20_000, "find src -type f | xargs sed -i '1s/A line/One line/'")?;
    let ours = "rm ../jsc/projects/*/results.jsonl; jsc-review; jsc-review merge 1 --dry-run";
    Ok(Race {
        ours: script(bench, ours, "would merge", 1)?,
        theirs: script(bench, "git diff main work >/dev/null", "\n", 0)?,
    })
}

fn large_result(bench: &Bench) -> Result<Race, String> {
    with_result(bench, 0, "seq -f '%0199.0f' 1000000 >data")?;
    let side = |line: &str, mark| {
        script(bench, &format!("echo more >>README; git commit -qam More; {line}"), mark, 1)
    };
    Ok(Race {
        ours: side("jsc-review", "show 1")?,
        theirs: side("git diff --stat start work", "1 file changed")?,
    })
}
