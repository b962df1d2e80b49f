//! What it costs to fit the night's results together, and what that saves in the morning.

use crate::measure::Times;
use crate::row::Bench;
use std::time::{Duration, Instant};

pub const MORNING: &str = "fit morning";
pub const RESULTS: usize = 30;
pub const FILES: usize = 5000;
pub const MORNING_AT_MOST: f64 = 0.1;

pub const TRY: &str = "fit try";
pub const OPEN: [usize; 2] = [10, 100];
pub const ROUNDS: usize = 7;
pub const TRY_AT_MOST: f64 = 2.0;

/// Runs its task as a shell command, and keeps both sides of a conflict. It notes when it has ended.
const AGENT: &str = r#"if [ -n "$JSC_RESUME" ]; then
    grep -v '^[<=>]' log >kept; mv kept log
else
    eval "$(sed 1q)"
fi
git add -A && git commit -qm "$JSC_FOR" && date +%s.%N >"$HOME/agent-ended""#;
const ADDS_A_FILE: &str = "echo $JSC_FOR >$JSC_FOR";
const ADDS_TO_THE_LOG: &str = "echo $JSC_FOR >>log";

fn run(bench: &Bench, tool: &str, args: &[&str]) -> String {
    bench.run("jsc", tool, &[&["-C", "repo"], args].concat())
}

fn make_project(bench: &Bench, files: usize, verify: &str) {
    for number in 0..files {
        let text = format!("This is a line of file {number}.\n").repeat(60);
        bench.write(&format!("repo/src/{}/{number}.txt", number % 50), &text);
    }
    bench.write("repo/log", "top\n");
    bench.write("repo/list", &String::from_iter((1..1000).map(|line| format!("{line}\n"))));
    bench.write_git_identity();
    bench.shell("cd repo && git init -qb main && git add . && git commit -qm Begin");
    run(bench, "jsc-set", &["--sandbox", "off", "--runner", AGENT, "--verify", verify]);
}

/// Ticks until every task has run, and the morning's merge has been verified.
fn night(bench: &Bench) {
    while ["queued", "running"].iter().any(|state| {
        run(bench, "jsc-queue", &["--json"]).contains(&format!(r#""state":"{state}""#))
    }) {
        run(bench, "jsc-tick", &["--wait"]);
        std::thread::sleep(Duration::from_millis(200));
    }
    run(bench, "jsc-tick", &["--wait"]);
}

/// The time of `merge --passed`, and of merging and testing each branch in a copy of the repository.
/// A third of the results add a line to one file. A merge cannot be repeated, so there is one round.
pub fn mornings_merge(bench: &Bench) -> [Times; 2] {
    // The tasks' own verifies need not be slow, as only the morning is timed.
    let verify = r#"[ ! -e "$HOME/slow" ] || sleep 2"#;
    make_project(bench, FILES, verify);
    for number in 0..RESULTS {
        run(bench, "jsc-queue", &[if number % 3 == 0 { ADDS_TO_THE_LOG } else { ADDS_A_FILE }]);
    }
    night(bench);
    bench.write("slow", "");
    bench.shell("cp -Rp repo copy && git -C copy status -s");

    let start = Instant::now();
    let said = run(bench, "jsc-review", &["merge", "--passed"]);
    let ours = start.elapsed();
    assert_eq!(said.matches("merged q").count(), RESULTS, "{said}");

    let start = Instant::now();
    bench.shell(&format!(
        "cd copy && for branch in $(git for-each-ref --sort=version:refname --format='%(refname)' refs/heads/jsc); do
            git merge -q --no-edit $branch && {{ {verify}; }} || exit
        done"
    ));
    let theirs = start.elapsed();
    let [by_us, by_hand] =
        ["repo", "copy"].map(|folder| bench.shell(&format!("git -C {folder} rev-parse HEAD:")));
    assert_eq!(by_us, by_hand);
    [ours, theirs].map(|time| Times::of(vec![time.as_secs_f64()]))
}

/// The time from the end of a task's agent to the start of its verify command. Its work shares a file with
/// one of the open results, so a merge has to be tried, and that is clean.
pub fn try_a_fit(bench: &Bench, open: usize) -> Times {
    make_project(bench, 100, r#"date +%s.%N >"$HOME/verify-began""#);
    let edits_line = |line: usize| format!("sed '{line}s/$/ edited/' list >new; mv new list");
    run(bench, "jsc-queue", &[&edits_line(1)]);
    for _ in 1..open {
        run(bench, "jsc-queue", &[ADDS_A_FILE]);
    }
    night(bench);
    assert_eq!(run(bench, "jsc-queue", &["--json"]).matches(r#""state":"review""#).count(), open);

    let noted = |file: &str| -> f64 {
        std::fs::read_to_string(bench.path(file)).unwrap().trim().parse().unwrap()
    };
    let mut seconds = Vec::new();
    for _ in 0..ROUNDS {
        let id = run(bench, "jsc-queue", &[&edits_line(500)]);
        run(bench, "jsc-start", &["--now", "queue", "--wait"]);
        seconds.push(noted("verify-began") - noted("agent-ended"));
        run(bench, "jsc-review", &["drop", id.trim()]);
    }
    Times::of(seconds)
}
