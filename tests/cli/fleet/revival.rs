//! The tick continues suspended runs: each once, and one at a time.

use super::{MANIFEST, at_work, checkout_of, crash, ctl, lift, states, with_claude};
use crate::support::{Checks, DAY, HOUR, MINUTE, Project, mentions, wait_until};

/// As Claude Code gets it: a block of its own.
const TASK: &str = r#""/tidy""#;

#[test]
fn the_first_tick_at_the_time_continues_the_same_conversation_among_its_files() {
    let mut project = with_claude();
    let [run] = at_work(project.job(r#"cat draft >"$DESK/found""#), ["tidy"]);
    project.write(&format!("{}/draft", checkout_of(&project, &run)), "half");
    ctl(&project, "resume-at 1h", 0);
    assert_eq!(project.at(HOUR - 1).release().tick(), ["held paused"]);
    assert_eq!(project.runs("state"), ["suspended"]);
    project.at(HOUR).sh("cd / && jsc-tick --all --wait").success().silent();
    assert_eq!(
        (project.runs("state"), project.read("../found")),
        (vec!["ok".into()], "half".into())
    );
    mentions(&project.read("../calls"), &[&format!("--resume talk-{run}")]);
    assert!(!project.told(&run).contains(TASK));
    assert!(!project.path(MANIFEST).exists());
    assert_eq!(project.tick(), ["not-yet"]);
    assert_eq!(project.starts().len(), 2);
}

#[test]
fn where_the_conversation_is_gone_a_fresh_one_gets_the_task_and_the_checkpoint() {
    let mut project = with_claude();
    let [run] = at_work(&project, ["tidy"]);
    let checkout = checkout_of(&project, &run);
    project.write(&format!("{checkout}/draft"), "").write("../forgotten", "");
    ctl(&project, "resume-at 1h", 0);
    project.at(HOUR).release().tick();
    assert_eq!(project.runs("state"), ["ok"]);
    mentions(&project.told(&run), &[TASK, &checkout, "draft"]);
}

#[test]
fn each_waits_until_the_one_before_has_accepted_its_prompt_however_ticks_overlap() {
    let mut project = with_claude();
    let runs = at_work(&project, ["a", "b", "c"]);
    ctl(&project, "resume-at 1h", 0);
    let mut first = project.at(HOUR).write("../mute", "").shell("jsc-tick").spawn().unwrap();
    wait_until("one is called", || project.read("../calls").lines().count() > 3);
    project.sh("for n in 1 2 3 4; do jsc-tick & done; wait").silent();
    assert_eq!(project.runs("state"), ["running", "suspended", "suspended"]);
    lift(&project, "mute");
    assert!(first.wait().unwrap().success());
    assert_eq!(project.release().runs("state"), ["ok"; 3]);
    let calls = project.read("../calls");
    let called: Vec<_> = calls.lines().skip(3).filter_map(|call| call.split(' ').next()).collect();
    assert_eq!(called, runs);
}

#[test]
fn ticks_and_resumes_in_a_race_continue_each_run_once() {
    let mut project = Project::new();
    at_work(&project, ["a", "b"]);
    ctl(&project, "resume-at 1h", 0);
    let race = "for n in 1 2 3; do jsc-tick & jsc-ctl resume & done; wait";
    project.at(HOUR).release().sh(race).stderr("");
    assert_eq!(project.settle().runs("state"), ["ok"; 2]);
    assert_eq!(project.starts().len(), 4);
}

#[test]
fn a_pause_in_the_middle_of_a_revival_keeps_the_rest_suspended() {
    let mut project = with_claude();
    at_work(&project, ["a", "b"]);
    ctl(&project, "resume-at 1h", 0);
    let mut tick = project.at(HOUR).write("../mute", "").shell("jsc-tick").spawn().unwrap();
    wait_until("one is called", || project.read("../calls").lines().count() > 2);
    assert_eq!(ctl(&project, "pause --wait 0", 1), ["unconfirmed", "paused"]);
    lift(&project, "mute");
    assert!(tick.wait().unwrap().success());
    assert_eq!(project.release().runs("state"), ["ok", "suspended"]);
    assert_eq!(ctl(&project, "resume", 0), ["resumed"]);
    assert_eq!(project.settle().runs("state"), ["ok"; 2]);
}

#[test]
fn a_lost_run_is_a_finding_and_never_relaunched() {
    let mut project = Project::new();
    let [lost, _] = at_work(&project, ["a", "b"]);
    crash(&project, &lost);
    let mut verdicts = ctl(&project, "resume-at 1h", 0);
    verdicts.sort();
    assert_eq!(verdicts, ["absent", "suspended"]);
    project.at(HOUR).release().tick();
    ctl(&project, "resume", 0);
    assert_eq!(project.runs("state"), ["lost", "ok"]);
    assert_eq!((states(&project, ""), project.starts().len()), (vec!["absent".into()], 3));
}

#[test]
fn a_suspended_run_keeps_its_slot_from_the_next_that_is_due() {
    let mut project = Project::new();
    let [run] = at_work(&project, ["tidy"]);
    ctl(&project, "resume-at 1h", 0);
    assert_eq!(project.at(2 * DAY).release().tick(), ["cap-reached"]);
    assert_eq!(project.starts(), [&*run; 2]);
}

#[test]
fn a_revival_moves_neither_the_schedule_nor_last_run() {
    let mut project = Project::new();
    project.on("watch", "{every: 2h, when: 'echo $LAST_RUN >../last; echo work'}");
    project.hold().tick();
    project.await_start(1);
    ctl(project.at(MINUTE), "resume-at 1h", 0);
    project.at(90 * MINUTE).release().tick();
    assert_eq!(project.runs("state"), ["ok"]);
    assert_eq!(project.at(2 * HOUR).tick(), ["started"]);
    assert_eq!(project.read("../last"), "2026-12-25T09:00:00Z\n");
}

#[test]
fn a_run_can_be_suspended_again_and_is_still_told_its_task_once() {
    let mut project = Project::new();
    let [run] = at_work(&project, ["tidy"]);
    for round in 1..3 {
        assert_eq!(ctl(&project, "resume-at 1h", 0), ["suspended"]);
        project.at(round * HOUR).tick();
        project.await_start(1 + round as usize);
    }
    assert_eq!(project.release().runs("state"), ["ok"]);
    assert_eq!(project.told(&run).matches("Checkout:").count(), 1);
    assert!(project.told(&run).starts_with("/tidy\n"));
}

#[test]
fn a_tick_that_cannot_find_the_agent_leaves_the_run_for_one_that_can() {
    let mut project = with_claude();
    at_work(&project, ["tidy"]);
    ctl(&project, "resume-at 1h", 0);
    let hidden = r#"mv "$PATH/claude" "$PATH/away"; jsc-tick; mv "$PATH/away" "$PATH/claude""#;
    project.at(HOUR).release().sh(hidden).says(&["claude is not on the PATH"]);
    assert_eq!(project.runs("state"), ["suspended"]);
    project.tick();
    assert_eq!(project.runs("state"), ["ok"]);
}
