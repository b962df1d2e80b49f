//! What it costs to refuse input past each limit of jsc(7).

use crate::measure::{self, Weighed};
use crate::row::Bench;
use std::fs::File;
use std::process::Stdio;

pub const UNDER_SECONDS: f64 = 1.0;
pub const UNDER_MEGABYTES: f64 = (1 << 30) as f64 / 1e6;
const ROUNDS: usize = 3;

pub struct Excess {
    /// The tool, and the arguments that come before its input.
    pub words: &'static [&'static str],
    /// What the refusal must say.
    pub limit: &'static str,
    file: &'static str,
    given: Given,
    text: fn() -> String,
    /// If not 0, zeros follow the text up to one byte more than so many MiB.
    mebibytes: u64,
}

/// How a tool comes by the file.
#[derive(PartialEq)]
enum Given {
    NamedOrPiped,
    Named,
    Found,
}

const fn long(words: &'static [&'static str], limit: &'static str, mebibytes: u64) -> Excess {
    Excess { words, limit, file: "input", given: Given::NamedOrPiped, text: String::new, mebibytes }
}

const fn skill(limit: &'static str, text: fn() -> String) -> Excess {
    Excess { text, ..long(&["jsc-schedule"], limit, 0) }
}

pub const ROWS: &[Excess] = &[
    long(&["jsc-heartbeat"], "1 MiB", 1),
    long(&["jsc-tasks"], "1 MiB", 1),
    long(&["jsc-ctl", "handoff", "--note"], "1 MiB", 1),
    Excess {
        file: ".scheduler/automations/input.md",
        given: Given::Named,
        ..long(&["jsc-schedule"], "1 MiB", 1)
    },
    Excess { file: "jsc/env", given: Given::Found, ..long(&["jsc-status"], "1 MiB", 1) },
    Excess { given: Given::Named, ..long(&["jsc-start", "--from"], "2 MiB", 2) },
    Excess {
        file: "jsc/fleet/pause.json",
        given: Given::Found,
        ..long(&["jsc-status"], "64 MiB", 64)
    },
    skill("64 KiB", || front_matter(&format!("a: {}", "x".repeat(64 << 10)))),
    skill("100 aliases", || front_matter(&format!("a: &a x\nb: [{}]", "*a, ".repeat(101)))),
    skill("16 MiB", || {
        front_matter(&format!("a: &a [{}]\nb: [{}]", "x,".repeat(30_000), "*a, ".repeat(100)))
    }),
    skill("128 levels", || front_matter(&format!("a: {}", "[".repeat(60_000)))),
    Excess { mebibytes: 16, ..skill("16 MiB", || "---\nschedule:\n".into()) },
    long(&["jsc-due"], "64 MiB", 64),
    long(&["jsc-each"], "64 MiB", 64),
    long(&["jsc-sessions"], "64 MiB", 64),
    long(&["jsc-report"], "512 MiB", 512),
    long(&["jsc-plan"], "512 MiB", 512),
    long(&["jsc-start"], "512 MiB", 512),
];

fn front_matter(rest: &str) -> String {
    format!("---\nschedule:\n  every: 1h\n{rest}\n---\n")
}

impl Excess {
    /// The quickest refusal of a file, and of a pipe where the tool can take this input from one.
    pub fn refusals(&self, bench: &Bench) -> Vec<(&'static str, Weighed)> {
        bench.write(self.file, &(self.text)());
        if self.mebibytes > 0 {
            let file = File::options().write(true).open(bench.path(self.file)).unwrap();
            file.set_len((self.mebibytes << 20) + 1).unwrap();
        }
        let mut refusals =
            vec![("file", quickest(|| self.refuse(bench, self.file, Stdio::null())))];
        if self.given == Given::NamedOrPiped {
            refusals.push(("pipe", quickest(|| self.refuse_piped(bench))));
        }
        refusals
    }

    fn refuse_piped(&self, bench: &Bench) -> Weighed {
        let mut cat = bench.program("cat", &[self.file]).unwrap().spawn().unwrap();
        let refusal = self.refuse(bench, "-", cat.stdout.take().unwrap().into());
        cat.wait().unwrap();
        refusal
    }

    fn refuse(&self, bench: &Bench, operand: &str, stdin: Stdio) -> Weighed {
        let mut command = bench.tool(self.words[0], &self.words[1..]);
        let run =
            measure::weigh(command.args((self.given != Given::Found).then_some(operand)), stdin);
        assert!(run.said.contains(self.limit), "{command:?} names no limit: {}", run.said);
        run
    }
}

fn quickest(refuse: impl Fn() -> Weighed) -> Weighed {
    (0..ROUNDS).map(|_| refuse()).min_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap()
}
