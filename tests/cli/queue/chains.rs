//! Tasks and items that build on each other.

use super::*;

fn chain(settings: &str, length: u32) -> Project {
    let project = project(settings);
    for number in 0..length {
        let after = if number > 0 { format!("--after q{number}") } else { String::new() };
        queue(&project, &after, &turns(number, number + 1));
    }
    project
}

#[test]
fn a_chain_of_five_is_done_in_one_night_and_merged_in_order() {
    let project = chain("--verify true", 5);
    project.sh("jsc-tick --wait").success();
    has(
        &project.last_run(),
        json!({"for": "q5", "changes": {"commits": 1, "added": 1}, "verify": {"outcome": "passed"}}),
    );
    mentions(&project.told(&project.starts()[1]), &["comes after", r#""q1""#]);
    project.sh("jsc-review merge q2").code(1).says(&["q1, which has to be merged first"]);
    project.sh("jsc-review merge q2 q1 --squash").success();
    assert!(!project.sh("jsc-review").text().contains("conflicts"));
    project.sh("jsc-review merge q3 --squash && jsc-review merge --passed").success();
    assert_eq!((project.read("code"), states(&project)), ("5\n".into(), vec![]));
    assert!(project.git("log --first-parent --format=%s").ends_with("3\n2\n1\nmore\nfirst"));
}

#[test]
fn a_task_starts_from_all_its_parents_and_from_one_that_is_merged_but_not_pushed() {
    let project = project("--verify true");
    for name in ["a", "b"] {
        queue(&project, "", &crate::review::adds(name));
    }
    night(&project);
    project.sh("jsc-review merge q1 --squash").success();
    queue(&project, "--after q1 --after q2", "cat a b >both");
    night(&project);
    has(&project.last_run(), json!({"state": "ok", "changes": {"files": 1}}));
    project.sh("jsc-review merge q2 q3 --squash").success();
    assert_eq!(project.read("both"), "a\nb\n");
}

#[test]
fn no_commit_of_a_dropped_parent_reaches_the_base() {
    let project = chain("", 2);
    night(&project);
    project.sh("jsc-review drop q1").success();
    for verb in ["merge q2", "merge q2 --squash --no-verify", "update q2"] {
        project.sh(&format!("jsc-review {verb}")).code(1).says(&["q1, which was dropped"]);
    }
    queue(&project, "--after q2", "true");
    project.sh("jsc-review").prints(&["q3 is blocked", "builds on dropped work"]);
    assert_eq!(project.read("code"), "0\n");
}

#[test]
fn a_reply_that_mends_the_parent_frees_its_child() {
    let project = project("");
    queue(&project, "", "echo 'QUESTION: Which number?'");
    queue(&project, "--after q1", &turns(1, 2));
    night(&project);
    project.sh("jsc-review").prints(&["q2 is blocked: it comes after q1, which asks a question"]);
    project
        .feed(
            "jsc-review reply q1 - --wait",
            turns(0, 1) + r#"; cp "$JSC_CONTEXT" "$DESK/context""#,
        )
        .success();
    mentions(
        &project.read("../context"),
        &["The task:\necho", "Your last answer:\nQUESTION: Which"],
    );
    night(&project);
    has(&project.last_run(), json!({"for": "q2", "state": "ok", "result": "changes"}));
}

#[test]
fn a_child_is_published_once_its_parent_is_merged_on_the_remote() {
    let mut project = chain("--publish branch --verify true", 2);
    night(&project);
    let pushed = |project: &Project| project.git("ls-remote origin 'jsc/queue-2*'");
    project.sh("jsc-review merge q1 --squash").success();
    project.tick();
    assert_eq!(pushed(&project), "");
    project.git("push -q");
    project.at(HOUR).tick();
    has(
        &project.last_run(),
        json!({"state": "ok", "attempts": 2, "changes": {"added": 1, "removed": 1}}),
    );
    assert_eq!(
        project.git(&format!("diff --shortstat main...{}", &pushed(&project)[..40])),
        " 1 file changed, 1 insertion(+), 1 deletion(-)"
    );
    assert_eq!(project.starts().len(), 2);
}

#[test]
fn any_item_may_come_after_others_and_a_cycle_is_named() {
    let project = Project::new();
    let item = |key, after: &[&str]| json!({"for": key, "text": "Do it.", "after": after});
    let items =
        json!([item("b", &["a", "closed"]), item("a", &[]), item("x", &["y"]), item("y", &["x"])]);
    project
        .write("../items", items.to_string())
        .on("each", r#"{when: 'cat "$DESK/items"', each: true, agents: 3}"#);
    project.set("--verify true").job(r#"ls >"$JSC_FOR""#);
    assert_eq!(
        project.tick(),
        ["skipped blocked", "started", "skipped blocked", "skipped blocked"]
    );
    assert_eq!(project.tick()[0], "started");
    project.sh("jsc-review").prints(&["each: x is blocked", "in a cycle: x, y"]);
    project.sh("jsc-review merge 1 2").success();
    assert_eq!(project.read("b"), "a\nb\n");
}

#[test]
fn the_run_that_takes_over_after_a_handoff_keeps_the_task_and_its_parent() {
    let project = chain("", 1);
    night(&project);
    queue(&project, "--after q1", "true");
    project.hold().tick();
    project.await_start(2);
    project.sh("jsc-ctl handoff q2").success();
    project
        .job(&turns(1, 2))
        .release()
        .sh("jsc-start --wait --from ../jsc/projects/*/briefs/*.md")
        .success();
    project.sh("jsc-review merge q2").code(1).says(&["has to be merged first"]);
    project.sh("jsc-review merge q1 q2").success();
    assert_eq!(states(&project), [""; 0]);
}

#[test]
fn a_refused_merge_calls_the_parent_by_its_id() {
    let project = project("--verify true");
    for flags in ["", "--first", "--after q2"] {
        queue(&project, flags, "echo >$JSC_FOR");
    }
    night(&project);
    project.sh("jsc-review merge q3").code(1).says(&["builds on q2"]);
}
