//! Work that came to nothing, or was never begun, is still told of.

use super::*;

#[test]
fn a_task_or_a_one_off_that_changes_nothing_waits_for_a_person() {
    let project = Project::new();
    project.job("echo 'I could not.'").on("daily", "{every: 1d}");
    project.sh("jsc-queue 'A task' && jsc-add once --prompt 'Do it.' --at now --on").success();
    project.tick();
    let listed = project.sh("jsc-review").prints(&["q1", "once", "nothing", "I could not."]).text();
    assert!(!listed.contains("daily"), "{listed}");
    project.sh("jsc-add once --prompt 'Again.' --at now").failure();
    project.sh("jsc-review drop $(jsc-review --numbers)").success();
    project.sh("jsc-review").success().silent();
    assert!(!project.sh("jsc-status").text().contains("once"));
    project.sh("jsc-add once --prompt 'Again.' --at now --on").success();
    assert!(project.tick().contains(&"started".into()));
}

#[test]
fn what_a_limit_holds_is_named() {
    let project = project("--max-open 1");
    queue(&project, "", "touch a");
    queue(&project, "", "touch b");
    project.tick();
    project.sh("jsc-review").prints(&["queued: q2", "--max-open is 1"]);
}

#[test]
fn windows_without_a_tick_are_counted_until_one_has_a_tick() {
    let mut project = Project::new();
    project.on("tidy", "{every: 1d}").set("--window 22:00-07:00");
    for day in 0..4 {
        project.at(day * DAY).tick();
    }
    for tool in ["jsc-status", "jsc-review"] {
        project.sh(tool).prints(&["no tick came in the last 3 windows"]);
    }
    project.at(3 * DAY + 14 * HOUR).tick();
    project.at(4 * DAY).sh("jsc-review").success().silent();
}
