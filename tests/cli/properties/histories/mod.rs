//! Cap, schedule, window and `for` over any history of ticks, crashes and jumps of the clock. The tools are the
//! real ones, and are judged by what their agents saw, never by their own state.

mod results;
mod window;
mod world;

use super::cases::for_all;
use crate::support::{Checks, DAY, HOUR, MINUTE, Project, is_alive, wait_until};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};
use window::Window;
use world::World;

#[derive(Clone, Copy, Debug)]
enum Pace {
    Work,
    Every { minutes: i64 },
    Cron { minutes: i64 },
}

impl Pace {
    /// Whether a start is allowed at `now`, counting from a start or the switch at `from`.
    fn allows(self, from: i64, has_started: bool, now: i64) -> bool {
        match self {
            Pace::Work => true,
            Pace::Every { minutes } => !has_started || now - from >= minutes * MINUTE,
            Pace::Cron { minutes } => {
                now.div_euclid(minutes * MINUTE) > from.div_euclid(minutes * MINUTE)
            }
        }
    }
}

#[derive(Clone, Copy, Debug)]
struct Row {
    pace: Pace,
    cap: usize,
    each: bool,
    window: Option<Window>,
}

#[derive(Clone, Copy, Debug)]
enum Ending {
    Success,
    Failure,
    AgentKilled,
    SupervisorKilled,
    BothKilled,
}

#[derive(Clone, Debug)]
enum Step {
    Tick,
    /// Two ticks and a pipeline, all at once.
    Race,
    /// A tick that is killed while it runs a check.
    KilledTick,
    /// Makes a plan and keeps it; perhaps starts it too.
    Plan {
        start: bool,
    },
    /// Starts the plan that was kept, however old or used it is.
    Start,
    /// Moves the clock by so many seconds.
    Jump(i64),
    /// The `for` keys that checks print from now on.
    Offer(Vec<u8>),
    /// Ends some of the runs in flight, which are paired with these in order.
    End([Option<Ending>; 12]),
}

fn row(each: bool) -> impl Strategy<Value = Row> {
    let pace = prop_oneof![
        1 => Just(Pace::Work),
        2 => select(vec![5, 15]).prop_map(|minutes| Pace::Every { minutes }),
        2 => select(vec![5, 15]).prop_map(|minutes| Pace::Cron { minutes }),
    ];
    (pace, 1..=3_usize, window::any_or_none()).prop_map(move |(pace, cap, window)| Row {
        pace,
        cap,
        each,
        window,
    })
}

fn step() -> impl Strategy<Value = Step> {
    use Ending::*;
    let seconds = prop_oneof![
        6 => (1..=3_i64).prop_map(|steps| steps * 5 * MINUTE),
        2 => select(vec![-1, 1, 5 * MINUTE - 1]),
        2 => -20 * MINUTE..0,
        1 => select(vec![HOUR, -HOUR, 3 * DAY, -3 * DAY, 400 * DAY, -400 * DAY]),
    ];
    let endings = select(vec![Success, Failure, AgentKilled, SupervisorKilled, BothKilled]);
    prop_oneof![
        6 => Just(Step::Tick),
        2 => Just(Step::Race),
        1 => Just(Step::KilledTick),
        3 => any::<bool>().prop_map(|start| Step::Plan { start }),
        2 => Just(Step::Start),
        7 => seconds.prop_map(Step::Jump),
        2 => subsequence(Vec::from_iter(0..12), 0..10).prop_shuffle().prop_map(Step::Offer),
        4 => prop::array::uniform(prop::option::of(endings)).prop_map(Step::End),
    ]
}

/// Ends every run that waits at its FIFO, even one that a failure kept from being entered.
fn end_all_runs(project: &Project) {
    project.job("");
    wait_until("the runs end", || {
        // Opened for reading too, a FIFO takes its line whether or not anybody waits for it.
        let line = r#"for end in ../*.end; do echo 0 1<>"$end"; done; jsc-runs --state running"#;
        project.sh(line).text().is_empty()
    });
    for (_, supervisor) in project.starts().iter().map(|run| project.pids(run)) {
        wait_until("the supervisor ends", || !is_alive(&supervisor));
    }
}

#[test]
fn nothing_starts_twice_early_or_past_its_cap_and_nothing_due_is_left_waiting() {
    let inputs = ([false, true, false, true].map(row), prop::collection::vec(step(), 0..80));
    for_all(5, inputs, |(rows, steps)| {
        let mut world = World::new(&rows);
        steps.iter().chain([&Step::Tick]).for_each(|step| world.take(step));
    });
}
