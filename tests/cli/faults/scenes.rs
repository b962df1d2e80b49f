//! The pieces of work in which a kill may fall.

use super::blow::Victim::{self, Supervisor, Tool};
use super::processes::Family;
use super::stage::Stage;
use super::stage::Work::{self, Commits, FollowUp, Items, Paced};
use crate::support::HOUR;

pub struct Scene {
    pub work: Work,
    pub prepare: fn(&mut Stage),
    pub line: &'static str,
    pub victim: Victim,
    /// What a person types who sees that the line was cut off. A tick's work needs nobody.
    pub again: &'static str,
}

const TICK: &str = "jsc-tick";
const START: &str = "jsc-start ../plan";
const SET: &str = "jsc-set spare --on --pin --model other --agents 3";
const TAKE_OVER: &str = "jsc-start --from ../jsc/projects/*/briefs/*.md";
const HAND_OVER: &str = "jsc-ctl handoff 2 && jsc-start --from ../jsc/projects/*/briefs/*.md";

const fn scene(
    work: Work,
    prepare: fn(&mut Stage),
    line: &'static str,
    victim: Victim,
    again: &'static str,
) -> Scene {
    Scene { work, prepare, line, victim, again }
}

pub const SCENES: [Scene; 25] = [
    scene(Items, as_it_is, TICK, Tool, ""),
    scene(Commits, as_it_is, TICK, Supervisor(1), ""),
    scene(FollowUp, planned, START, Tool, START),
    scene(Items, as_it_is, TICK, Supervisor(2), ""),
    scene(Paced, with_a_spare, SET, Tool, SET),
    scene(Items, suspended, "jsc-ctl resume", Tool, "jsc-ctl resume"),
    scene(Paced, as_it_is, TICK, Tool, ""),
    scene(FollowUp, as_it_is, TICK, Tool, ""),
    scene(Items, crashed, TICK, Tool, ""),
    scene(Items, waited, TICK, Tool, ""),
    scene(Paced, planned, START, Tool, START),
    scene(Items, planned, START, Tool, START),
    scene(Items, handed_off, TAKE_OVER, Tool, TAKE_OVER),
    scene(Paced, as_it_is, TICK, Supervisor(1), ""),
    scene(FollowUp, as_it_is, TICK, Supervisor(1), ""),
    scene(Items, waited_unheld, TICK, Supervisor(2), ""),
    scene(Items, at_work, "jsc-ctl pause", Tool, "jsc-ctl pause; jsc-ctl resume"),
    scene(Items, to_be_revived, "jsc-ctl resume-at 1h", Tool, "jsc-ctl resume-at 1h"),
    scene(Items, at_work, "jsc-ctl stop 2", Tool, "jsc-ctl stop 2"),
    scene(Items, suspended_one_for_good, "jsc-ctl stop 2", Tool, "jsc-ctl stop 2"),
    scene(Items, to_be_taken_over, "jsc-ctl handoff 2", Tool, HAND_OVER),
    scene(Commits, as_it_is, TICK, Tool, ""),
    scene(Commits, lost_with_commits, TICK, Tool, ""),
    // Bringing work out takes many steps, so these scenes come twice.
    scene(Commits, as_it_is, TICK, Supervisor(1), ""),
    scene(Commits, lost_with_commits, TICK, Tool, ""),
];

fn as_it_is(_: &mut Stage) {}

fn planned(stage: &mut Stage) {
    stage.sh("jsc-schedule | jsc-plan >../plan").success();
}

fn with_a_spare(stage: &mut Stage) {
    stage.due.push("spare".into());
}

fn at_work(stage: &mut Stage) {
    stage.set_to_work();
}

fn crashed(stage: &mut Stage) {
    Family::of(stage.set_to_work()).wipe_out();
    stage.settle();
}

/// The next tick has to bring the work out.
fn lost_with_commits(stage: &mut Stage) {
    let job = stage.read("../job");
    stage.job(&format!("{job}\nkill -s KILL $PPID")).sh("jsc-tick --wait");
    Family::of(stage).wipe_out();
    stage.job(&job).settle();
}

fn to_be_revived(stage: &mut Stage) {
    stage.set_to_work().due.extend(["a1".into(), "b1".into()]);
}

fn suspended(stage: &mut Stage) {
    to_be_revived(stage);
    stage.sh("jsc-ctl resume-at 1h").success();
}

fn suspended_one_for_good(stage: &mut Stage) {
    suspended(stage);
    stage.due.pop();
}

fn waited(stage: &mut Stage) {
    suspended(stage);
    stage.later(HOUR);
}

fn waited_unheld(stage: &mut Stage) {
    waited(stage);
    stage.release();
}

fn to_be_taken_over(stage: &mut Stage) {
    stage.set_to_work().due.push("b1".into());
}

fn handed_off(stage: &mut Stage) {
    to_be_taken_over(stage);
    stage.sh("jsc-ctl handoff 2").success();
}
