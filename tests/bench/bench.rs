//! Times each tool beside the program that people would otherwise use. `make bench` runs it.
//!
//! - `$JSC_BENCH_BIN`: the folder of release tools; without it, those that cargo built.
//! - `$JSC_REFERENCE`: a node script that answers `schedule REPO` with the node scheduler's reader.
//! - Arguments: keep only the rows whose name holds one of them.
//!
//! Exits 1 if a row misses its target.

// A benchmark that cannot be set up has nothing better to do than stop.
#![allow(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout)]

mod filters;
mod fleet;
mod measure;
mod row;
mod scheduler;
mod sharing;

use row::{Bench, Row};
use std::process::ExitCode;

const GROUPS: &[&[Row]] = &[filters::ROWS, scheduler::ROWS, fleet::ROWS];
const SUPERVISOR: &str = "supervisor";
const SUPERVISOR_MEGABYTES: f64 = 5.0;

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().skip(1).collect();
    if args.first().is_some_and(|first| first == measure::PEAK_MODE) {
        measure::print_peak(&args[1..]);
        return ExitCode::SUCCESS;
    }
    // `cargo bench` passes this. `cargo test --all-targets` does not, and has built nothing worth timing.
    if !args.iter().any(|arg| arg == "--bench") {
        return ExitCode::SUCCESS;
    }
    let wanted: Vec<_> = args.iter().filter(|arg| !arg.starts_with('-')).collect();
    let is_wanted =
        |name: &str| wanted.is_empty() || wanted.iter().any(|word| name.contains(*word));
    let rows: Vec<_> = GROUPS.iter().copied().flatten().filter(|row| is_wanted(row.name)).collect();
    if rows.is_empty() && !is_wanted(SUPERVISOR) && !is_wanted(sharing::NAME) {
        println!("no row's name holds any of {wanted:?}");
        return ExitCode::FAILURE;
    }
    let missed = rows.iter().filter(|row| !run(row)).count();
    if is_wanted(sharing::NAME) {
        sharing::report();
    }
    let too_large = is_wanted(SUPERVISOR) && !weigh_supervisor();
    ExitCode::from(u8::from(missed > 0 || too_large))
}

/// The one row that has no time and no baseline.
fn weigh_supervisor() -> bool {
    println!("{SUPERVISOR}: a run that prints 20 MB");
    match scheduler::supervisor_megabytes(&Bench::new()) {
        Ok(peak) => memory_verdict(peak, SUPERVISOR_MEGABYTES),
        Err(why) => {
            println!("  skipped: {why}");
            true
        }
    }
}

fn memory_verdict(peak: f64, limit: f64) -> bool {
    verdict("peak memory", format!("{peak:.1} MB"), format!("under {limit}"), peak < limit)
}

/// Prints a row, and says whether it is within its targets. A skipped one misses none.
fn run(row: &Row) -> bool {
    println!("{}: {}", row.name, row.work);
    let bench = Bench::new();
    let mut race = match (row.prepare)(&bench) {
        Ok(race) => race,
        Err(why) => {
            println!("  skipped: {why}\n");
            return true;
        }
    };
    let [ours, theirs] = measure::side_by_side(&mut race, row.rounds);
    for (name, times) in [("jsc", &ours), (row.baseline, &theirs)] {
        let (least, median) = (times.least * 1e3, times.median * 1e3);
        println!("  {name:<12}{least:>9.3} ms   least of {}; median {median:.3} ms", row.rounds);
    }
    let ratio = ours.least / theirs.least;
    let mut met = verdict(
        "ratio",
        format!("{ratio:.3} × "),
        format!("at most {}", row.at_most),
        ratio <= row.at_most,
    );
    if let Some(limit) = row.under_megabytes {
        met &= memory_verdict(measure::peak_megabytes(&race.ours.command), limit);
    }
    println!();
    met
}

fn verdict(what: &str, figure: String, target: String, met: bool) -> bool {
    println!("  {what:<12}{figure:>12}   {target}: {}", if met { "met" } else { "MISSED" });
    met
}
