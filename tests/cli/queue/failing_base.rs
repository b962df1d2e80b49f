//! The hold `base-fails`.

use super::{project, queue};
use crate::support::*;

const VERIFY: &str =
    r#"--verify 'echo $JSC_RUN >>"$DESK/tried"; test -e green -o -e "$DESK/green"'"#;

/// A queue of three tasks, of which two have failed on a base that a tick has then tried.
fn held() -> Project {
    let project = project(VERIFY);
    for name in ["a", "b", "c"] {
        queue(&project, "", &format!("touch {name}"));
    }
    project.tick();
    assert_eq!(project.tick(), ["held base-fails"]);
    assert_eq!(project.runs("state"), ["failed", "failed"]);
    assert_eq!(trials(&project), 1);
    project
}

/// How often the line has run outside any run.
fn trials(project: &Project) -> usize {
    project.lines("tried").iter().filter(|name| name.starts_with("scratch-")).count()
}

#[test]
fn the_hold_is_named_everywhere_and_ends_when_the_base_is_fixed() {
    let project = held();
    project.set("--window 22-7");
    project.sh("jsc-review").prints(&["queued: q3", "until its base passes", "on origin/main"]);
    project.sh("jsc-status").prints(&["base-fails"]);
    has(&project.decision(""), json!({"outcome": "held", "code": "base-fails"}));
    project.set("--window default").write("green", "").push().tick();
    project.tick();
    assert_eq!(project.runs("state"), ["failed", "failed", "ok"]);
}

#[test]
fn the_base_is_tried_again_only_hourly_or_after_a_change() {
    let mut project = held();
    project.git("branch other");
    project.at(HOUR - 1).tick();
    assert_eq!(trials(&project), 1);
    project.at(HOUR).tick();
    assert_eq!(trials(&project), 2);
    project.push().tick();
    assert_eq!(trials(&project), 3);
    project.set("--setup true").tick();
    assert_eq!(trials(&project), 4);
    project.set("--expose DATABASE_URL").tick();
    assert_eq!(trials(&project), 5);

    project.at(DAY).sh("jsc-ctl pause && jsc-tick --wait && jsc-ctl resume").success();
    project.set("queue --off").tick();
    assert_eq!(trials(&project), 5);
    project.write("../green", "").set("queue --on").tick();
    assert_eq!(project.tick(), ["started"]);
}

#[test]
fn a_held_tick_runs_no_git() {
    let project = held();
    project.tick();
    project.script("git", r#"echo "$@" >>"$DESK/git-calls"; exit 1"#);
    assert_eq!(project.tick(), ["held base-fails"]);
    assert_eq!(project.read("../git-calls"), "");
}

#[test]
fn a_new_task_may_be_the_fix_but_a_batch_is_not_spent() {
    let project = held();
    queue(&project, "", "touch green");
    project.tick();
    assert_eq!(project.runs("for"), ["q1", "q2", "q4"]);
    assert_eq!(project.last_run()["state"], "ok");
    for name in ["d", "e"] {
        queue(&project, "", &format!("touch {name}"));
    }
    project.tick();
    project.tick();
    assert_eq!(project.runs("for"), ["q1", "q2", "q4", "q5"]);
}

#[test]
fn a_scheduled_job_is_held_too_unless_it_has_no_brake() {
    let mut project = Project::new();
    project
        .on("tidy", "{every: 1h}")
        .set(&format!("--fix-rounds 0 {VERIFY}"))
        .job("touch $JSC_RUN");
    for (hour, outcome) in [(0, "started"), (1, "started"), (2, "held base-fails")] {
        assert_eq!(project.at(hour * HOUR).tick(), [outcome]);
    }
    project.sh("jsc-review").prints(&["tidy: Held until its base passes"]);
    assert_eq!(project.set("--no-brake").tick(), ["started"]);
}

#[test]
fn failures_on_a_base_that_passes_hold_nothing() {
    let project = project("--verify 'test ! -e bad'");
    for task in ["touch bad", "touch bad", "touch good"] {
        queue(&project, "", task);
    }
    project.tick();
    assert_eq!(project.runs("state"), ["failed", "failed", "ok"]);
}
