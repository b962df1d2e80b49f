//! Wall time and peak memory of whole commands.

use crate::row::{Race, Runner};
use nix::sys::resource::{UsageWho, getrusage};
use std::io;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

/// The argument that turns this program into [`print_weight`].
pub const WEIGH_MODE: &str = "--weigh";

/// Seconds from spawn to exit.
pub struct Times {
    pub least: f64,
    pub median: f64,
}

impl Times {
    pub fn of(mut seconds: Vec<f64>) -> Times {
        seconds.sort_by(f64::total_cmp);
        Times { least: seconds[0], median: seconds[seconds.len() / 2] }
    }
}

/// Runs the two in turn, swapping who goes first, so that a busy moment falls on both.
pub fn side_by_side(race: &mut Race, rounds: usize) -> [Times; 2] {
    let mut runners = [&mut race.ours, &mut race.theirs];
    let proved = runners.each_mut().map(|runner| prove(runner));
    let mut samples = [Vec::new(), Vec::new()];
    for round in 0..rounds {
        for side in [round % 2, 1 - round % 2] {
            samples[side].push(time(&mut runners[side].command, proved[side]));
        }
    }
    samples.map(Times::of)
}

/// Checks the answer, and warms the page cache on the way. A report may exit 1 for what it shows.
fn prove(Runner { command, mark, times }: &mut Runner) -> ExitStatus {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let answered = output.status.success() || (output.status.code() == Some(1) && *times > 0);
    assert!(answered, "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    let found = String::from_utf8_lossy(&output.stdout).matches(*mark).count();
    assert_eq!(found, *times, "{command:?} printed {mark} the wrong number of times");
    output.status
}

/// Output goes through a pipe: GNU grep notices `/dev/null`, and stops at the first match.
fn time(command: &mut Command, proved: ExitStatus) -> f64 {
    let start = Instant::now();
    let mut child = command.spawn().unwrap();
    io::copy(&mut child.stdout.take().unwrap(), &mut io::sink()).unwrap();
    let status = child.wait().unwrap();
    let seconds = start.elapsed().as_secs_f64();
    assert_eq!(status, proved, "{command:?}");
    seconds
}

/// One run of a command.
pub struct Weighed {
    pub seconds: f64,
    /// Its peak resident size.
    pub megabytes: f64,
    /// Its standard output, then its standard error.
    pub said: String,
}

/// The system keeps one peak for all of a process's children, so a fresh copy of this program runs
/// the command as its only child.
pub fn weigh(command: &Command, stdin: Stdio) -> Weighed {
    let mut parent = Command::new(std::env::current_exe().unwrap());
    parent.arg(WEIGH_MODE).arg(command.get_program()).args(command.get_args()).stdin(stdin);
    parent.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output = parent.current_dir(command.get_current_dir().unwrap()).output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    let mut lines = printed.splitn(3, '\n');
    let mut number = || lines.next().unwrap().parse::<f64>().unwrap();
    Weighed { seconds: number(), megabytes: number() / 1e6, said: lines.collect() }
}

/// Runs a command, and prints its seconds, its peak resident size in bytes, and what it said.
pub fn print_weight(words: &[String]) {
    let start = Instant::now();
    let output =
        Command::new(&words[0]).args(&words[1..]).stdin(Stdio::inherit()).output().unwrap();
    println!("{}", start.elapsed().as_secs_f64());
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    println!("{}", getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss() * unit);
    println!("{}", String::from_utf8_lossy(&[output.stdout, output.stderr].concat()));
}
