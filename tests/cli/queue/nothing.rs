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

#[test]
fn a_task_that_makes_the_same_change_as_another_is_listed_and_named_by_its_id() {
    let project = project("--verify true");
    project.on("tidy", "{every: 1d}").run_now("tidy", "");
    project.job(&turns(0, 1));
    (0..2).for_each(|_| _ = queue(&project, "", "Turn it."));
    night(&project);
    assert_eq!(states(&project), ["q1 review", "q2 review"]);
    project.sh("jsc-review drop q2").success().prints(&["dropped q2"]);
    project
        .sh("jsc-review undo q1")
        .code(1)
        .says(&["q1 has not been merged: `jsc-review drop q1`"]);
}

#[test]
fn outside_git_a_task_that_succeeds_frees_the_next() {
    let project = project("");
    project.sh("rm -rf .git && jsc-set --sandbox off --runner 'sh'").success();
    for (flags, task) in
        [("", "echo 1 >code"), ("--after q1", "cp code copy; false"), ("--after q2", "true")]
    {
        queue(&project, flags, task);
    }
    night(&project);
    assert_eq!(project.read("copy"), "1\n");
    assert_eq!(states(&project), ["q1 review", "q2 review", "q3 blocked"]);
}
