//! Wall time and peak memory of whole commands.

use crate::row::{Race, Runner};
use nix::sys::resource::{UsageWho, getrusage};
use std::io;
use std::process::{Command, Stdio};
use std::time::Instant;

/// The argument that turns this program into [`print_peak`].
pub const PEAK_MODE: &str = "--peak-memory-of";

/// Seconds from spawn to exit.
pub struct Times {
    pub least: f64,
    pub median: f64,
}

/// Runs the two in turn, swapping who goes first, so that a busy moment falls on both.
pub fn side_by_side(race: &mut Race, rounds: usize) -> [Times; 2] {
    let mut runners = [&mut race.ours, &mut race.theirs];
    runners.iter_mut().for_each(|runner| prove(runner));
    let mut samples = [Vec::new(), Vec::new()];
    for round in 0..rounds {
        for side in [round % 2, 1 - round % 2] {
            samples[side].push(time(&mut runners[side].command));
        }
    }
    samples.map(|mut seconds| {
        seconds.sort_by(f64::total_cmp);
        Times { least: seconds[0], median: seconds[rounds / 2] }
    })
}

/// Checks the answer, and warms the page cache on the way.
fn prove(Runner { command, mark, times }: &mut Runner) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    let found = String::from_utf8_lossy(&output.stdout).matches(*mark).count();
    assert_eq!(found, *times, "{command:?} printed {mark} the wrong number of times");
}

/// Output goes through a pipe: GNU grep notices `/dev/null`, and stops at the first match.
fn time(command: &mut Command) -> f64 {
    let start = Instant::now();
    let mut child = command.spawn().unwrap();
    io::copy(&mut child.stdout.take().unwrap(), &mut io::sink()).unwrap();
    let status = child.wait().unwrap();
    let seconds = start.elapsed().as_secs_f64();
    assert!(status.success(), "{command:?}: {status}");
    seconds
}

/// The system keeps one peak for all of a process's children, so a fresh copy of this program runs
/// the command as its only child.
pub fn peak_megabytes(command: &Command) -> f64 {
    let mut parent = Command::new(std::env::current_exe().unwrap());
    parent.arg(PEAK_MODE).arg(command.get_program()).args(command.get_args());
    parent.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let output = parent.current_dir(command.get_current_dir().unwrap()).output().unwrap();
    String::from_utf8_lossy(&output.stdout).trim().parse::<f64>().unwrap() / 1e6
}

/// Runs a command, and prints its peak resident size in bytes.
pub fn print_peak(words: &[String]) {
    time(Command::new(&words[0]).args(&words[1..]).stdout(Stdio::piped()));
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    println!("{}", getrusage(UsageWho::RUSAGE_CHILDREN).unwrap().max_rss() * unit);
}
