//! Kills that fall in a fit, in its going back, in the project's turn and in the night's last verify.
//! `$JSC_TEST_KILLS` counts the rounds of each series.

use super::processes::Family;
use super::seed::{chance, setting};
use super::stage::locks_in;
use crate::queue::fit::{KEEPS_BOTH, LOGS, logged, project};
use crate::queue::queue;
use crate::support::{Checks, HOUR, Project, wait_until};
use std::fs;

/// Kills the tool that runs the line, once. The line itself lives on.
const KILLS: &str =
    r#"! mkdir "$DESK/crashed" 2>/dev/null || { kill -s KILL $PPID; exec sleep 600; }"#;
const FAILS: &str = "git commit -qam Half; exit 1";

/// Counts the calls of git by the process with this argument, from when `$DESK/armed` exists, and
/// kills it in the call with this number.
fn kill_in_call(project: &Project, argument: &str, number: usize) {
    project.write("../calls", "").sh("mv ../../bin/git ../../bin/real-git").success();
    let desk = project.path("..").display().to_string();
    let git = format!(
        r#"if [ -e {desk}/armed ] && grep -qe {argument} /proc/$PPID/cmdline; then
               echo call >>{desk}/calls
               if [ $(grep -c . {desk}/calls) = {number} ] && mkdir {desk}/crashed; then
                   kill -s KILL $PPID 0
               fi
           fi
           exec real-git "$@""#
    );
    project.script("git", &git);
}

/// Plays once without a kill to count the calls, and then with a kill in some of them.
fn series(name: &str, play: impl Fn(usize) -> usize) {
    let calls = play(0);
    assert!(calls > 0);
    let kills = setting("JSC_TEST_KILLS", 2);
    for round in 0..kills {
        let fraction = (round as f64 + chance((name, round))) / kills as f64;
        play(1 + (fraction * calls as f64) as usize);
    }
}

fn tick_later(project: &mut Project, hours: i64) {
    project.settle().sh("rm -f ../armed").success();
    project.at(hours * HOUR).sh("jsc-tick --wait").success();
    project.settle();
}

/// The first task has passed, and the second is about to conflict with it.
fn before_a_fit(later: &str) -> Project {
    let project = project();
    queue(project.write("../later", later), "", LOGS);
    project.sh("jsc-tick --wait").success();
    let notes_its_commit = r#"git rev-parse HEAD >"$DESK/made"; : >"$DESK/armed""#;
    queue(project.settle(), "", &format!("{LOGS}; {notes_its_commit}"));
    project
}

/// The next task passes, and the work of the one that was killed lands without that of the first.
fn assert_recovers_from_fit(project: &mut Project, moment: &str) {
    project.sh("jsc-tick --wait");
    project.settle().sh("rm ../armed").success();
    queue(project.write("../later", KEEPS_BOTH), "", "echo >third");
    tick_later(project, 1);
    assert_eq!(project.runs("for"), ["q1", "q2", "q3"], "{moment}");
    assert_eq!(project.last_run()["verify"]["outcome"], "passed", "{moment}");
    assert!(project.lines("rounds").len() <= 1, "{moment}");
    assert!(project.git("rev-list --all").contains(&project.lines("made")[0]), "{moment}");

    let line = "exec 2>&1; jsc-review drop q1; jsc-review update q2 --wait; jsc-review merge q2 q3; \
                jsc-runs --log q2";
    let said = project.sh(line).text();
    assert_eq!(logged(project), ["q2"], "{moment}: {said}");
    assert_eq!(project.git("ls-files"), "log\nthird", "{moment}: {said}");
    assert!(locks_in(project.path(".git")).is_empty(), "{moment}");
    Family::of(project).outlast(&[]);
}

fn series_of_fits(later: &str) {
    series(later, |number| {
        let mut project = before_a_fit(later);
        kill_in_call(&project, "--supervise", number);
        assert_recovers_from_fit(&mut project, &format!("in call {number}"));
        project.lines("calls").len()
    });
}

#[test]
fn a_kill_in_a_fit_loses_no_work_and_blocks_nobody() {
    series_of_fits(KEEPS_BOTH);
}

#[test]
fn a_kill_in_a_fit_that_goes_back_loses_no_work_and_blocks_nobody() {
    series_of_fits(FAILS);
}

#[test]
fn a_run_that_is_stopped_while_suspended_in_a_fit_goes_back() {
    let mut project = before_a_fit("git commit -qam Half; sleep 600");
    project.sh("jsc-tick").success();
    wait_until("the agent resolves", || project.lines("rounds") == ["q2"]);
    project.sh("jsc-ctl resume-at 1h && jsc-ctl stop 2 && jsc-ctl resume").success();
    assert_recovers_from_fit(&mut project, "after the stop");
}

#[test]
fn a_kill_while_the_agent_resolves_loses_no_work_and_blocks_nobody() {
    let kills = "kill -s KILL $PPID";
    for later in [kills.into(), format!("{KEEPS_BOTH}; {kills}")] {
        let mut project = before_a_fit(&later);
        assert_recovers_from_fit(&mut project, &later);
        assert_eq!(project.lines("rounds")[0], "q2");
    }
}

/// The verify command of q1 goes on for as long as `$DESK/busy` exists.
fn hold_the_turn(project: &Project) -> String {
    let check = r#"[ -e first ] || exit 0; : >"$DESK/testing"
        while [ -e "$DESK/busy" ]; do sleep 0.05; done"#;
    project.write("../busy", "").write("../check", check).set("--agents 3");
    queue(project, "", "echo >first");
    project.sh("jsc-tick").success();
    wait_until("it is being verified", || project.path("../testing").exists());
    project.await_start(1)
}

fn wait_for_the_turn(project: &Project) {
    queue(project, "", "echo >second");
    project.sh("jsc-tick").success();
    wait_until("it waits for the turn", || {
        project.sh("jsc-runs --log q2").text().contains("waiting for another run's tests")
    });
}

#[test]
fn a_killed_holder_of_the_turn_blocks_nobody() {
    let project = project();
    let holder = hold_the_turn(&project);
    wait_for_the_turn(&project);
    project.kill(&[&project.pids(&holder).1]);
    wait_until("the other has passed", || project.runs("state")[1] == "ok");
    project.sh("rm ../busy && jsc-tick --wait").success();
    assert_eq!(project.settle().runs("state"), ["lost", "ok"]);
    assert_eq!(project.starts().len(), 2);
}

#[test]
fn waiting_for_the_turn_counts_toward_no_deadline() {
    let project = project();
    hold_the_turn(&project);
    wait_for_the_turn(project.set("--max-runtime 10s"));
    // This one starts later with the same deadline, so it shows when that of the other would be past.
    queue(&project, "", "sleep 600");
    project.sh("jsc-tick").success();
    wait_until("the third has timed out", || project.last_run()["state"] == "timed-out");
    fs::remove_file(project.path("../busy")).unwrap();
    assert_eq!(project.settle().runs("state"), ["ok", "ok", "timed-out"]);
}

/// Two tasks have passed, and fail together.
fn before_the_last_verify() -> Project {
    let project = project();
    project.write("../later", "git mv dog puppy");
    for task in ["echo 1 >cat", "echo 2 >dog"] {
        queue(&project, "", task);
        project.sh("jsc-start --now queue --wait").success();
        project.settle();
    }
    project
}

fn assert_recovers_from_last_verify(project: &mut Project, moment: &str) {
    project.write("../armed", "").sh("jsc-tick --wait");
    tick_later(project, 1);
    let verifies = project.lines("verifies").len();
    project.sh("jsc-review merge --passed").success();
    // An attempt whose starter dies before it has a supervisor is lost, and then waits for a person.
    if project.runs("state")[1] == "lost" {
        assert!(project.lines("rounds").is_empty(), "{moment}");
        project.sh("jsc-review update q2 --wait && jsc-review merge q2").success();
    } else {
        assert_eq!(project.lines("verifies").len(), verifies, "{moment}");
    }
    assert_eq!(project.lines("rounds"), ["q2"], "{moment}");
    assert_eq!(project.git("ls-files"), "cat\nlog\npuppy", "{moment}");
    tick_later(project, 26);
    assert_eq!(project.checkouts(), 0, "{moment}");
    Family::of(project).outlast(&[]);
}

#[test]
fn the_nights_last_verify_is_taken_up_again_after_a_kill() {
    series("last verify", |number| {
        let mut project = before_the_last_verify();
        kill_in_call(&project, "--try-merge", number);
        assert_recovers_from_last_verify(&mut project, &format!("in call {number}"));
        project.lines("calls").len()
    });
}

#[test]
fn a_verify_command_does_not_outlive_the_nights_last_verify_for_long() {
    let mut project = before_the_last_verify();
    project.write("../check", format!("{KILLS}\n{}", project.read("../check")));
    assert_recovers_from_last_verify(&mut project, "in the verify command");
    assert!(project.path("../crashed").exists());
}
