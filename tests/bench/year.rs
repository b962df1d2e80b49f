//! A year of nightly runs in many projects: what it leaves on disk, and what an idle tick then costs.
//!
//! One project really lives through the year, and the others are copies of it.

use crate::row::{Bench, Runner};

pub const NIGHTS: u32 = 365;
pub const PROJECTS: usize = 100;
pub const ROUNDS: usize = 200;
/// The targets: for a project's state folder, and for a tick against one after the first night.
pub const UNDER_MEGABYTES: f64 = 10.0;
pub const AT_MOST: f64 = 1.5;

const FIRST_NIGHT: u32 = 1_798_164_000;
const DAY: u32 = 86_400;
const AGENT: &str = "seq 2000; echo $JSC_RUN >>notes; echo Add a note";

/// A project whose one job runs every night, with a notifier.
pub struct Project {
    bench: Bench,
    nights: u32,
}

impl Project {
    pub fn new() -> Result<Project, String> {
        let project = Project { bench: Bench::new(), nights: 0 };
        project.bench.program("git", &[])?;
        project.bench.write_git_identity();
        let skill = "---\nschedule:\n  every: 1d\n---\nWork.\n";
        project.bench.write("repo/.claude/skills/work/SKILL.md", skill);
        project.bench.shell("cd repo && git init -qb main && git add . && git commit -qm Begin");
        let lines = ["--runner", AGENT, "--verify", "true", "--notify", "true"];
        project.run("jsc-set", &[&["work", "--on"][..], &lines].concat());
        Ok(project)
    }

    fn now(&self) -> String {
        (FIRST_NIGHT + self.nights * DAY).to_string()
    }

    fn run(&self, tool: &str, args: &[&str]) {
        let mut command = self.bench.tool(tool, args);
        let output =
            command.current_dir(self.bench.path("repo")).env("JSC_NOW", self.now()).output();
        assert!(output.as_ref().unwrap().status.success(), "{command:?}: {output:?}");
    }

    /// Each morning merges the night's result, apart from every third, which it drops.
    pub fn live_until(&mut self, nights: u32) {
        while self.nights < nights {
            self.nights += 1;
            self.run("jsc-tick", &["--wait"]);
            let verb = if self.nights.is_multiple_of(3) { "drop" } else { "merge" };
            self.run("jsc-review", &[verb, &self.nights.to_string()]);
        }
    }

    /// The space that its state folder takes on disk.
    pub fn megabytes(&self) -> f64 {
        let kibibytes = self.bench.shell("du -sk jsc/projects | cut -f1");
        kibibytes.trim().parse::<f64>().unwrap() * 1024.0 / 1e6
    }

    /// An idle tick, as the clock calls it, over so many copies of the project as it is now.
    pub fn tick_of_copies(&self, copies: usize) -> Runner {
        let (bench, home) = (&self.bench, format!("{copies}-after-{}", self.nights));
        let state = bench.state("jsc");
        for number in 0..copies {
            let (repo, state) = (format!("{home}.{number}"), state.display());
            // The copy first stands for a project that has moved, so that jsc rewrites its paths.
            bench.shell(&format!(
                "mkdir -p {home}/projects && cp -a '{state}' {home}/projects && \
                 cp -a repo {repo} && mv repo away"
            ));
            let old = bench.path("repo");
            bench.run(&home, "jsc-set", &["-C", &repo, "--adopt", old.to_str().unwrap()]);
            bench.shell("mv away repo");
        }
        let tick = |args| {
            let mut command = bench.tool_in(&home, "jsc-tick", args);
            command.env("JSC_NOW", self.now());
            command
        };
        let plan = String::from_utf8(tick(&["--all", "--json"]).output().unwrap().stdout).unwrap();
        assert_eq!(plan.matches(r#""outcome":"not-yet""#).count(), copies, "{plan}");
        Runner { command: tick(&["--all", "--for", "58s"]), mark: "\n", times: 0 }
    }
}
