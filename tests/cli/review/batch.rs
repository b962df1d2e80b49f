//! How often `merge` runs the lines.

use super::*;

/// A project with so many results, whose lines note each of their runs. A file `bad` fails beside `new`.
fn with_results(count: usize, bad: usize) -> Project {
    let project = project(
        r#"--setup 'echo setup >>"$DESK/lines"' --verify 'echo verify >>"$DESK/lines"; ! [ -f bad -a -f new ]'"#,
    );
    for number in 1..=count {
        result(&project, &adds(&if number == bad { "bad".into() } else { format!("f{number}") }));
    }
    project.write("../lines", "");
    project
}

#[test]
fn results_that_pass_together_cost_one_setup_and_one_verify_and_a_known_tree_none() {
    let project = with_results(4, 0);
    project.sh("jsc-review merge 1 --squash").success();
    assert_eq!(project.lines("lines"), [""; 0]);
    project
        .sh("jsc-review merge --passed")
        .success()
        .prints(&["verifying run 2, run 3, run 4 on main"]);
    assert_eq!(project.lines("lines"), ["setup", "verify"]);
    assert_eq!(reviews(&project), ["merged"; 4]);
}

#[test]
fn one_culprit_among_sixteen_is_found_by_halving_and_marked() {
    let project = with_results(16, 6);
    project.sh(&adds("new")).success();
    project.sh("jsc-review merge --passed").code(1).says(&["run 6 was not merged", "update 6"]);
    assert_eq!(project.lines("lines").iter().filter(|it| *it == "verify").count(), 6);
    assert_eq!(listed(&project), ["6"]);
    assert!(!project.sh("jsc-review").prints(&["[broken]"]).text().contains("merge 6"));
    project.sh("jsc-review show 6").prints(&["the failed merge"]);
}

#[test]
fn a_base_that_fails_by_itself_blames_no_result() {
    let project = with_results(2, 0);
    project.sh(&format!("{}; {}", adds("new"), adds("bad"))).success();
    project.sh("jsc-review merge 1 2").code(1).says(&["on main alone"]);
    assert!(!project.sh("jsc-review").text().contains("broken"));
}

#[test]
fn the_hook_of_a_push_runs_in_a_checkout_of_its_own_and_can_refuse() {
    let project = with_results(1, 0);
    let hook = "#!/bin/sh\ntouch hooked; test -f f1 && test -f \"$DESK/allowed\"\n";
    project.write(".git/hooks/pre-push", hook).chmod(".git/hooks/pre-push", 0o755);
    project.sh("jsc-review merge 1 --push").code(1).says(&["could not be pushed", "pre-push hook"]);
    project
        .write("../allowed", "")
        .sh("jsc-review merge 1 --push")
        .success()
        .prints(&["pushed main"]);
    assert!(!project.path("hooked").exists());
}
