//! Windows, `--retries`, `--max-open` and the verbs of `jsc-review`, over any history on one machine or
//! on two that share the schedule. The clock only moves forward here.

mod model;
mod team;

use super::super::cases::for_all;
use super::window::{self, Window};
use crate::support::{DAY, HOUR, MINUTE};
use proptest::prelude::*;
use proptest::sample::select;
use team::Team;

const PACE: i64 = 2 * HOUR;
const ITEMS: [&str; 6] = ["a", "b", "c", "d", "e", "f"];

/// A job with its settings, which are the same on each machine.
#[derive(Clone, Copy, Debug)]
struct Row {
    /// It has a run for each of [`ITEMS`]. Otherwise it runs at [`PACE`].
    each: bool,
    cap: usize,
    window: Option<Window>,
    retries: u32,
    max_open: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Ending {
    Success,
    Failure,
    Lost,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Verb {
    Merge,
    Drop,
    Retry,
}

/// A machine or a run is set by its index, modulo how many there are.
#[derive(Clone, Debug)]
enum Step {
    Tick(usize),
    /// Every machine ticks at once.
    Race,
    Wait(i64),
    End {
        run: usize,
        ending: Ending,
        commits: bool,
    },
    /// The run counts back from the newest, and may be in flight or decided already.
    Review(Verb, usize),
}

fn row(each: bool) -> impl Strategy<Value = Row> {
    let cap = if each { 1..=3_usize } else { 1..=1 };
    (cap, window::any_or_none(), 0..=2_u32, prop::option::of(1..=3_usize)).prop_map(
        move |(cap, window, retries, max_open)| Row { each, cap, window, retries, max_open },
    )
}

fn step() -> impl Strategy<Value = Step> {
    let seconds = select(vec![1, MINUTE, HOUR, PACE - 1, PACE, PACE, 11 * HOUR, DAY]);
    let ending = select(vec![Ending::Success, Ending::Failure, Ending::Lost]);
    let verb = select(vec![Verb::Merge, Verb::Drop, Verb::Retry]);
    prop_oneof![
        5 => (0..2_usize).prop_map(Step::Tick),
        1 => Just(Step::Race),
        2 => seconds.prop_map(Step::Wait),
        6 => (0..6_usize, ending, prop::bool::weighted(0.6))
            .prop_map(|(run, ending, commits)| Step::End { run, ending, commits }),
        5 => (verb, 0..6_usize).prop_map(|(verb, run)| Step::Review(verb, run)),
    ]
}

fn play(machines: usize) {
    for_all(2, ([false, true].map(row), prop::collection::vec(step(), 0..70)), |(rows, steps)| {
        let mut team = Team::new(machines, rows);
        let last_ticks = [Step::Tick(0), Step::Tick(1), Step::Tick(0)];
        steps.iter().chain(&last_ticks).for_each(|step| team.take(step));
        team.assert_reviews_and_work();
    });
}

#[test]
fn exactly_the_runs_start_that_windows_retries_and_reviews_allow() {
    play(1);
}

#[test]
fn two_machines_start_no_more_between_them_and_leave_nothing_waiting() {
    play(2);
}
