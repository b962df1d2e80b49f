//! A task is called by its id wherever a person reads about it.

use super::*;

#[test]
fn no_message_calls_a_task_by_its_runs_number_or_id() {
    let project = project(r#"--verify true --notify 'echo "$JSC_MESSAGE" >>"$DESK/notified"'"#);
    queue(&project, "", "exit 1");
    queue(&project, "", "echo a >a");
    queue(&project, "", "echo b >b");
    let mut said = project.sh("jsc-schedule | jsc-plan | jsc-start --wait 2>&1 >/dev/null").text();
    mentions(&said, &["q1: failed"]);
    night(&project);
    for line in [
        "jsc-runs | jsc-report",
        "jsc-runs --why queue",
        "jsc-status",
        "jsc-review",
        "jsc-review drop q1",
        "jsc-review merge q2 q3",
        "git log --format=%B",
        r#"cat "$DESK/notified""#,
    ] {
        said += &project.sh(line).text();
    }
    mentions(&said, &["left uncommitted by task q2", "Merge q3", "q2 has a verified result"]);
    for id in project.runs("id") {
        let by_number = format!("run {}", id.split('-').next().unwrap());
        assert!(!said.contains(&id) && !said.contains(&by_number), "{said}");
    }
    assert!(!said.contains("for q"), "{said}");
}

#[test]
fn a_drop_takes_one_line_and_show_has_the_way_back() {
    let project = project("");
    queue(&project, "", "echo a >a");
    night(&project);
    let said = project.sh("jsc-review drop q1").success().text();
    assert_eq!(said, "dropped q1; for 30 days, `jsc-review show q1` says how to get it back\n");
    project.sh("jsc-review show q1").prints(&["git branch restored-"]);
}
