//! What a shared schedule costs as machines are added. It has no baseline and no target.

use crate::row::Bench;
use std::fs;
use std::process::Command;
use std::time::Instant;

pub const NAME: &str = "sharing";
const MACHINES: [usize; 3] = [2, 10, 50];
const ROUNDS: u32 = 5;
const START: u32 = 1_798_189_200;
const PACE: u32 = 900;

const SETUP: &str = "git init -q --bare -b main origin.git && git -C seed init -q -b main && \
    git -C seed add . && git -C seed -c user.name=b -c user.email=b@invalid commit -qm first && \
    git -C seed push -q ../origin.git main && \
    for machine; do git clone -q origin.git $machine; done";

/// Prints the mean cost of a round, for machines that tick in turn and for those that tick at once.
pub fn report() {
    println!("{NAME}: every machine ticks when one job is due; mean of {ROUNDS} rounds");
    println!("  machines  ticking   fetches   pushes   wall time");
    for count in MACHINES {
        let mut team = Team::new(count);
        for (ticking, at_once) in [("in turn", 1), ("at once", count)] {
            let seconds: f64 = (0..ROUNDS).map(|_| team.round(at_once)).sum();
            let [fetches, pushes] = team.take_calls();
            let [fetches, pushes, seconds] =
                [fetches, pushes, seconds].map(|total| total / f64::from(ROUNDS));
            println!("  {count:>8}  {ticking}{fetches:>10.1}{pushes:>9.1}{seconds:>10.2} s");
        }
    }
    println!();
}

/// Clones of one bare remote, each with a `$JSC_HOME` of its own.
struct Team {
    bench: Bench,
    machines: Vec<String>,
    now: u32,
}

impl Team {
    fn new(count: usize) -> Self {
        let machines = (0..count).map(|number| format!("m{number}")).collect();
        let team = Self { bench: Bench::new(), machines, now: START };
        let skill = "---\nschedule: {every: 15m}\n---\nTidy.\n";
        team.bench.write("seed/.claude/skills/job/SKILL.md", skill);
        let mut setup = team.bench.program("sh", &["-ec", SETUP, "sh"]).unwrap();
        assert!(setup.args(&team.machines).status().unwrap().success());
        for machine in &team.machines {
            for settings in [&["--share"][..], &["job", "--on", "--runner", "true"]] {
                assert!(team.tool(machine, "jsc-set", settings).output().unwrap().status.success());
            }
        }
        team
    }

    fn tool(&self, machine: &str, name: &str, args: &[&str]) -> Command {
        let mut command = self.bench.tool_in(&format!("{machine}.jsc"), name, args);
        command.current_dir(self.bench.path(machine)).env("JSC_NOW", self.now.to_string());
        command.env("GIT_TRACE", self.bench.path("trace"));
        command
    }

    /// Seconds until every tick, and the one run, is over.
    fn round(&mut self, at_once: usize) -> f64 {
        self.now += PACE;
        let (start, mut plans) = (Instant::now(), String::new());
        for group in self.machines.chunks(at_once) {
            let tick = |machine: &String| {
                self.tool(machine, "jsc-tick", &["--json", "--wait"]).spawn().unwrap()
            };
            for tick in group.iter().map(tick).collect::<Vec<_>>() {
                plans += &String::from_utf8_lossy(&tick.wait_with_output().unwrap().stdout);
            }
        }
        assert_eq!(plans.matches(r#""outcome":"started""#).count(), 1, "{plans}");
        start.elapsed().as_secs_f64()
    }

    /// The fetches and pushes that git has traced since this was last asked.
    fn take_calls(&self) -> [f64; 2] {
        let trace = fs::read_to_string(self.bench.path("trace")).unwrap();
        self.bench.write("trace", "");
        ["built-in: git fetch ", "built-in: git push "]
            .map(|call| trace.matches(call).count() as f64)
    }
}
