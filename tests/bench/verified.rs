//! What jsc adds to a verified run, beside a script that only runs the lines and clears up. Like jsc,
//! it makes one checkout for the agent and a fresh one for the verify line.

use crate::row::{Bench, Race, Runner};

pub const FILES: usize = 1000;
pub const ROUNDS: usize = 20;
pub const UNDER_MILLISECONDS: f64 = 150.0;

/// What jsc has to do beside the fetch and the setup and verify steps.
pub struct Work {
    agent: &'static str,
    publish: &'static str,
    logged: &'static [&'static str],
}

/// The default picks, and an agent that commits as it is told to.
pub const USUAL: Work = Work {
    agent: "echo $$ >>src/0/0.txt; git commit -qam Add",
    publish: "commit",
    logged: &["[setup", "[verify passed", "[ok"],
};

/// The commit and a push are jsc's too.
pub const PUSHED: Work = Work {
    agent: "echo $$ >>src/0/0.txt",
    publish: "branch",
    logged: &["[setup", "[committing", "[verify passed", "[pushing", "[ok"],
};

/// The origin is on the same disk.
pub fn prepare(bench: &Bench, files: usize, work: &Work) -> Result<Race, String> {
    let Work { agent, publish, logged } = *work;
    for number in 0..files {
        let text = format!("This is a line of file {number}.\n").repeat(60);
        bench.write(&format!("repo/src/{}/{number}.txt", number % 50), &text);
    }
    bench.write("repo/.claude/skills/work/SKILL.md", "---\nschedule:\n  every: 1d\n---\nWork.\n");
    bench.write_git_identity();
    let repository = "git init -q --bare -b main origin && cd repo && git init -q -b main && \
                      git add . && git commit -qm Begin && git remote add origin ~/origin && \
                      git push -qu origin main";
    bench.program("git", &[])?;
    bench.shell(repository);
    let lines = ["--setup", "true", "--runner", agent, "--verify", "true", "--publish", publish];
    bench.run("jsc", "jsc-set", &[&["-C", "repo", "work", "--on"][..], &lines].concat());

    let start = ["-C", "repo", "--now", "work", "--wait"];
    bench.run("jsc", "jsc-start", &start);
    let log = bench.run("jsc", "jsc-runs", &["-C", "repo", "--log", "last"]);
    for step in logged {
        assert!(log.contains(step), "{log}");
    }
    let by_hand = format!(
        "git -C repo worktree add -q --detach ../by-hand && cd by-hand && \
         sh -c true && sh -c '{agent}' && \
         git worktree add -q --detach ../fresh && cd ../fresh && sh -c true && sh -c true && \
         cd ../repo && git worktree remove --force ../fresh && git worktree remove --force ../by-hand"
    );
    let mut command = bench.tool("jsc-start", &start);
    command.stderr(std::process::Stdio::null());
    Ok(Race {
        ours: Runner { command, mark: r#""outcome":"started""#, times: 1 },
        theirs: Runner { command: bench.program("sh", &["-c", &by_hand])?, mark: "\n", times: 0 },
    })
}
