//! SIGKILL at seeded moments, scene after scene, until `$JSC_TEST_KILLS` have hit a live process.
//! `$JSC_TEST_SEED` chooses the moments, as fractions of how long each scene's victim lives.

use super::blow::{Blow, Outcome, Victim};
use super::processes::Family;
use super::scenes::{SCENES, Scene};
use super::seed::{chance, setting};
use super::stage::{Stage, locks_in};
use crate::support::{Checks, Value};
use std::collections::BTreeMap;
use std::io::Write;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;
use std::time::Duration;

/// Much of a round is waiting.
const AT_ONCE: usize = 8;
/// Longer than any victim lives, so the first round of a scene measures it.
const UNMEASURED: Duration = Duration::from_secs(60);
/// The calls of git that make a checkout and bring its work out, by words that only they have.
const CALLS: [(&str, &str); 6] = [
    ("pack-objects", "a copy of objects into the store or out of a checkout"),
    ("write-tree", "a snapshot"),
    ("reset --quiet --hard", "the checkout of the files"),
    ("unpack-objects", "the storing of objects"),
    ("update-ref -m", "the move of a ref"),
    ("update-ref -d", "the removal of a ref"),
];

#[derive(Default)]
struct Tally {
    lifetimes: [Option<Duration>; SCENES.len()],
    counts: BTreeMap<String, u64>,
    failed: Vec<String>,
}

impl Tally {
    fn count(&mut self, what: &str) {
        *self.counts.entry(what.into()).or_default() += 1;
    }
}

fn settings(stage: &Stage) -> Value {
    stage.sh("jsc-set").success().json()["picks"].take()
}

/// Git leaves its locks when it is killed. Those of the whole repository are not for jsc to take
/// away, since it cannot tell whose they are: git's message asks a person to.
fn unlock_repository(stage: &Stage) -> bool {
    let ours = [".git/refs/jsc", ".git/refs/heads"].map(|folder| stage.path(folder));
    let mut locks = locks_in(stage.path(".git"));
    locks.retain(|lock| !ours.iter().any(|folder| lock.starts_with(folder)));
    for lock in &locks {
        let _ = std::fs::remove_file(lock);
    }
    !locks.is_empty()
}

fn round(scene: &Scene, blow: Blow, tally: &Mutex<Tally>) -> Outcome {
    let mut stage = Stage::new(scene.work);
    (scene.prepare)(&mut stage);
    let (before, in_doubt) = (settings(&stage), stage.in_doubt());
    let outcome = blow.strike(&mut stage, scene.line);
    if let Outcome::Missed(_) = outcome {
        Family::of(&stage).wipe_out();
        return outcome;
    }
    let mut beside = std::fs::read_dir(stage.state("worktrees")).into_iter().flatten().flatten();
    if beside.any(|file| file.path().extension().is_some_and(|end| end == "unfinished")) {
        tally.lock().unwrap().count("fell while a checkout was made or removed");
    }
    if blow.sweeping && unlock_repository(&stage) {
        tally.lock().unwrap().count("left a lock on the repository");
    }
    stage.assert_sound();
    let halfway = settings(&stage);
    // At the same instant by the clock, when a second start would be likeliest.
    stage.sh("jsc-tick").success().stderr("");
    stage.sh(scene.again).success();
    let after = settings(&stage);
    assert!(halfway == before || halfway == after, "the settings were {halfway}");
    assert_eq!(after != before, scene.line.starts_with("jsc-set"), "the settings are {after}");
    if !blow.sweeping {
        let bereaved = usize::from(blow.victim != Victim::Tool);
        assert!(stage.in_doubt() <= in_doubt + bereaved, "it took another run along");
    }
    stage.assert_recovers();
    assert!(!stage.runs("state").contains(&"failed".into()), "{:?}", stage.runs("message"));
    outcome
}

/// Plays a scene until a blow hits.
fn kill(number: u64, tally: &Mutex<Tally>) {
    let index = (number + setting("JSC_TEST_SEED", 1) - 1) as usize % SCENES.len();
    let scene = &SCENES[index];
    for attempt in 0.. {
        let lifetime = tally.lock().unwrap().lifetimes[index];
        let delay = lifetime.map_or(UNMEASURED, |it| it.mul_f64(chance((number, attempt))));
        let blow = Blow { victim: scene.victim, delay, sweeping: chance(number) < 0.4 };
        let played = panic::catch_unwind(AssertUnwindSafe(|| round(scene, blow, tally)));
        let mut tally = tally.lock().unwrap();
        match played {
            Ok(Outcome::Hit(children)) => {
                for (words, call) in CALLS {
                    if children.iter().any(|line| line.contains(words)) {
                        tally.count(&format!("fell during {call}"));
                    }
                }
                // A hit says only that it lives longer, so the guess grows until there is a miss.
                tally.lifetimes[index] = lifetime.map(|it| it.mul_f64(1.04));
                let tool = scene.line.split(' ').next().unwrap();
                tally.count(if scene.victim == Victim::Tool { tool } else { "supervisor" });
                return tally.count(if blow.sweeping {
                    "hit, with all others"
                } else {
                    "hit alone"
                });
            }
            Ok(Outcome::Missed(lasted)) => {
                tally.lifetimes[index] = Some((lasted + lifetime.unwrap_or(lasted)) / 2);
                tally.count("missed");
            }
            Err(_) => {
                let failure = format!("kill {number}, scene {index}, `{}`: {blow:?}", scene.line);
                let _ = writeln!(std::io::stderr(), "that was {failure}");
                return tally.failed.push(failure);
            }
        }
    }
}

#[test]
fn whatever_is_killed_nothing_starts_twice_or_is_lost_and_ticks_recover() {
    let (kills, next) = (setting("JSC_TEST_KILLS", 5), AtomicU64::new(0));
    let tally = Mutex::<Tally>::default();
    thread::scope(|threads| {
        for _ in 0..AT_ONCE {
            threads.spawn(|| {
                let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
                numbers.take_while(|number| *number < kills).for_each(|number| kill(number, &tally))
            });
        }
    });
    let Tally { counts, failed, .. } = tally.into_inner().unwrap();
    assert!(failed.is_empty(), "{} of {kills} failed: {failed:#?}", failed.len());
    #[allow(clippy::print_stdout)]
    {
        println!("{kills} kills: {counts:#?}");
    }
}
