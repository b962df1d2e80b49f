//! What entering the sandbox adds to one command.

use crate::row::{Bench, Race, Runner};

pub const ROUNDS: usize = 200;
pub const UNDER_MILLISECONDS: f64 = 5.0;

/// Uses the policy of a real run's checkout, which is kept because it has an uncommitted file.
pub fn prepare(bench: &Bench) -> Result<Race, String> {
    bench.write("repo/.claude/skills/work/SKILL.md", "---\nschedule:\n  every: 1d\n---\nWork.\n");
    bench.write_git_identity();
    bench.program("git", &[])?;
    bench.shell("cd repo && git init -q -b main && git add . && git commit -qm Begin");
    bench.run("jsc", "jsc-set", &["-C", "repo", "work", "--on", "--runner", "touch draft"]);
    bench.run("jsc", "jsc-start", &["-C", "repo", "--now", "work", "--wait"]);
    let policies = bench.shell("ls jsc/projects/*/sandboxes/*/public/policy-*.json");
    let policy = policies.lines().next().unwrap();
    let runner = |command| Runner { command, mark: "ran", times: 1 };
    Ok(Race {
        ours: runner(bench.tool("jsc-start", &["--confine", policy, "/bin/echo", "ran"])),
        theirs: runner(bench.program("/bin/echo", &["ran"])?),
    })
}
