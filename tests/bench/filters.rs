//! The filters' rows.

use crate::row::{Bench, Race, Row, Runner, path_in};
use std::process::Command;
use std::time::{SystemTime, UNIX_EPOCH};

pub const TASKS: usize = 10_000;
pub const SKILLS: usize = 1000;

pub const ROWS: &[Row] = &[
    Row {
        name: "jsc-heartbeat",
        work: "one fresh heartbeat",
        baseline: "cat",
        at_most: 1.0,
        under_megabytes: None,
        rounds: 2000,
        prepare: heartbeat,
    },
    Row {
        name: "jsc-due",
        work: "a list of three items",
        baseline: "jq -e",
        at_most: 1.0 / 20.0,
        under_megabytes: None,
        rounds: 200,
        prepare: due,
    },
    Row {
        name: "jsc-tasks",
        work: "10,000 task files",
        baseline: "grep -rc",
        at_most: 0.8,
        under_megabytes: Some(30.0),
        rounds: 60,
        prepare: tasks,
    },
    Row {
        name: "jsc-schedule",
        work: "1,000 skills of 20 KB, a tenth scheduled",
        baseline: "node",
        at_most: 1.0 / 40.0,
        under_megabytes: None,
        rounds: 20,
        prepare: schedule,
    },
];

fn heartbeat(bench: &Bench) -> Result<Race, String> {
    let file = "jsc/assistant/heartbeat";
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    bench.write(file, &format!("ts={now}\npid=4242\ncli=claude\nsession=s1\n"));
    Ok(Race {
        ours: Runner { command: bench.tool("jsc-heartbeat", &[]), mark: "\"fresh\"", times: 1 },
        theirs: Runner { command: bench.program("cat", &[file])?, mark: "ts=", times: 1 },
    })
}

fn due(bench: &Bench) -> Result<Race, String> {
    bench.write("list.json", r#"[{"number":7},{"number":8},{"number":9}]"#);
    Ok(Race {
        ours: Runner { command: bench.tool("jsc-due", &["list.json"]), mark: "number", times: 3 },
        theirs: Runner {
            command: bench.program("jq", &["-e", "length > 0", "list.json"])?,
            mark: "true",
            times: 1,
        },
    })
}

fn tasks(bench: &Bench) -> Result<Race, String> {
    let grep = bench.program("grep", &["-rc", "fail_count", "jsc/assistant/tasks"])?;
    let theirs = Runner { command: grep, mark: ":1\n", times: TASKS };
    Ok(Race { ours: task_reader(bench, TASKS), theirs })
}

/// `jsc-tasks`, on so many files.
pub fn task_reader(bench: &Bench, files: usize) -> Runner {
    for number in 0..files {
        let (state, day) = (["pending", "done", "paused"][number % 3], 1 + number % 28);
        let fails = if number % 50 == 0 { 3 } else { 0 };
        let text = format!(
            "id=task-{number}\nkind=check\ntitle=每日備份 number {number}\naction=./backup --all\n\
             trigger=time\nrecur=daily\nrepo=acme/site\ndue=\nstate={state}\n\
             last_run=2026-11-{day:02} 09:00\nnext_run=2026-12-{day:02} 09:00\nfail_count={fails}\norigin=user\n"
        );
        bench.write(&format!("jsc/assistant/tasks/task-{number}"), &text);
    }
    Runner { command: bench.tool("jsc-tasks", &[]), mark: "\"problem\":null", times: files }
}

fn schedule(bench: &Bench) -> Result<Race, String> {
    let script = path_in("JSC_REFERENCE")
        .ok_or("JSC_REFERENCE does not name the node scheduler's reader")?;
    if !script.is_file() {
        return Err(format!("{} is not there", script.display()));
    }
    let node = bench.program("node", &[&script.to_string_lossy(), "schedule", "."])?;
    // Once with the user's own environment, in case it has packages to install.
    let mut first = Command::new(node.get_program());
    first.args(node.get_args()).current_dir(node.get_current_dir().unwrap()).output().unwrap();
    let ours = skill_reader(bench, SKILLS);
    Ok(Race { theirs: Runner { command: node, ..ours }, ours })
}

/// `jsc-schedule`, on so many skills.
pub fn skill_reader(bench: &Bench, skills: usize) -> Runner {
    let body = "Read the code around each finding, and say what you changed.\n".repeat(330);
    for number in 0..skills {
        let schedule = match number % 10 {
            0 => "schedule:\n  every: 6h\n  when: gh issue list --json number\n  agents: 2\n",
            _ => "",
        };
        let text = format!(
            "---\nname: skill-{number}\ndescription: Sorts the open issues of area {number} by urgency. \
             Use when someone asks what to work on next.\nallowed-tools: [Read, Grep, Bash]\n{schedule}---\n\n{body}"
        );
        bench.write(&format!(".claude/skills/skill-{number}/SKILL.md"), &text);
    }
    Runner { command: bench.tool("jsc-schedule", &["."]), mark: "\"cap\":2", times: skills / 10 }
}
