//! How time and memory grow when the work grows tenfold.

use crate::filters::{SKILLS, TASKS, skill_reader, task_reader};
use crate::row::{Bench, Runner};
use crate::scheduler::{JOBS, status, tick, waiting};
use crate::{backlog, review, verified};

pub const FACTOR: usize = 10;
/// The target, for both time and memory.
pub const AT_MOST: f64 = 12.0;
pub const ROUNDS: usize = 20;
/// For work that takes a second or more.
pub const SLOW_ROUNDS: usize = 5;
const ITEMS: usize = 10_000;

pub struct Growth {
    pub name: &'static str,
    /// The smaller size, and what it counts.
    pub work: (usize, &'static str),
    pub prepare: fn(&Bench, usize) -> Result<Runner, String>,
}

pub const ROWS: &[Growth] = &[
    Growth {
        name: "scale jsc-tasks",
        work: (TASKS, "task files"),
        prepare: |bench, size| Ok(task_reader(bench, size)),
    },
    Growth {
        name: "scale jsc-schedule",
        work: (SKILLS, "skills"),
        prepare: |bench, size| Ok(skill_reader(bench, size)),
    },
    Growth {
        name: "scale jsc-due",
        work: (ITEMS, "items"),
        prepare: |bench, size| Ok(list_reader(bench, "jsc-due", size, size)),
    },
    Growth {
        name: "scale jsc-each",
        work: (ITEMS, "items, which merge in pairs"),
        prepare: |bench, size| Ok(list_reader(bench, "jsc-each", size, size / 2)),
    },
    Growth { name: "scale jsc-report", work: (TASKS, "tasks, as a table"), prepare: table },
    Growth { name: "scale jsc-report --line", work: (TASKS, "tasks"), prepare: line },
    Growth {
        name: "scale backlog",
        work: (backlog::BLOCKED, "blocked tasks"),
        prepare: |bench, size| backlog::idle_tick(bench, "jsc", size),
    },
    Growth {
        name: "scale jsc-tick",
        work: (JOBS, "jobs"),
        prepare: |bench, size| waiting(bench, "jsc", size, tick),
    },
    Growth {
        name: "scale jsc-status",
        work: (JOBS, "jobs"),
        prepare: |bench, size| waiting(bench, "jsc", size, status),
    },
    Growth {
        name: "scale jsc-review",
        work: (review::OPEN, "open results, among 100 times as many runs"),
        prepare: review::at_rest,
    },
    Growth {
        name: "scale jsc-review moved",
        work: (review::OPEN, "open results, after a commit to main"),
        prepare: review::after_a_commit,
    },
    Growth {
        name: "scale verified run",
        work: (verified::FILES, "files"),
        prepare: verified::prepare,
    },
];

/// A tool that reads a check's list of so many `items`, and is to print so many as `printed`.
fn list_reader(bench: &Bench, tool: &str, items: usize, printed: usize) -> Runner {
    let item = |number: usize| {
        let issue = number % (items / 2);
        format!(r#"{{"for":"issue {issue}","text":"Answer comment {number}, which is new."}}"#)
    };
    bench.write("list.json", &format!("[{}]", (0..items).map(item).collect::<Vec<_>>().join(",")));
    Runner { command: bench.tool(tool, &["list.json"]), mark: "\"for\"", times: printed }
}

fn write_tasks_document(bench: &Bench, tasks: usize) {
    let printed = task_reader(bench, tasks).command.output().unwrap().stdout;
    bench.write("tasks.json", &String::from_utf8(printed).unwrap());
}

fn table(bench: &Bench, tasks: usize) -> Result<Runner, String> {
    write_tasks_document(bench, tasks);
    Ok(Runner {
        command: bench.tool("jsc-report", &["tasks.json"]),
        mark: "每日備份",
        times: tasks,
    })
}

fn line(bench: &Bench, tasks: usize) -> Result<Runner, String> {
    write_tasks_document(bench, tasks);
    let command = bench.tool("jsc-report", &["--line", "tasks.json"]);
    Ok(Runner { command, mark: "00 failing)", times: 1 })
}
