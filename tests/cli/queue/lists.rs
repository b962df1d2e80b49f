//! `jsc-queue -f`.

use super::*;

#[test]
fn a_list_is_queued_once_however_it_is_saved() {
    let project = project("");
    project.write("../todo.md", "- [ ] One\n  - [ ] Two\n- [x] Done\n");
    project
        .sh("jsc-queue -f ../todo.md")
        .success()
        .stdout("q1\nq2\n")
        .says(&["left out 1 ticked item"]);
    project
        .write("../todo.md", "\u{feff}# Tonight\r\n\r\n* [X] One\r\n\t1. Two\r\n\t\t+ Three\r\n");
    project
        .sh("jsc-queue -f ../todo.md")
        .success()
        .stdout("q3\n")
        .says(&["1 had been queued before"]);
    let items = json!([{"text": "One", "after": []}, {"text": "Two", "after": ["q1"]}, {"text": "Three", "after": ["q2"]}]);
    project.sh("jsc-queue --json").json_has(json!({ "items": items }));
    project.sh("jsc-queue --remove q3").success();
    project.sh("jsc-queue -f ../todo.md").success().stdout("");
}

#[test]
fn an_item_whose_details_have_changed_updates_its_task() {
    let project = project("");
    project
        .write("../todo", "- Fix it\n  One way.\n- Fix it\n  Elsewhere.\n")
        .sh("jsc-queue -f ../todo")
        .success();
    project.write("../todo", "- Fix it\n  Another way.\n- Fix it\n  Elsewhere.\n- New\n");
    project.sh("jsc-schedule | jsc-plan >../plan").success();
    project.sh("jsc-queue -f ../repo/../todo").stdout("q3\n").says(&["new text to q1"]);
    assert_eq!(project.outcomes("jsc-start ../plan")[0], "stale-plan");
    let texts =
        ["Fix it\nAnother way.", "Fix it\nElsewhere.", "New"].map(|text| json!({"text": text}));
    project.sh("jsc-queue --json").json_has(json!({"items": texts}));
}

/// Writes a list, and queues it.
fn read_list(project: &Project, file: &str, list: &str) -> assert_cmd::assert::Assert {
    project.write(file, list).sh(&format!("jsc-queue -f {file}")).success()
}

#[track_caller]
fn has_texts(project: &Project, texts: &[&str]) {
    let items = Vec::from_iter(texts.iter().map(|text| json!({"text": text})));
    project.sh("jsc-queue --json").json_has(json!({"items": items}));
}

#[test]
fn a_reworded_line_updates_its_task_and_keeps_those_under_it() {
    let project = project("");
    read_list(&project, "../todo", "- Fix teh parser\n  - Test it\n- Close #12\n- Add a flag\n");
    read_list(
        &project,
        "../todo",
        "- Fix the parser\n  - Test it\n- Close #13\n- Write the docs\n",
    )
    .stdout("q5\nq6\n")
    .says(&["new text to q1\n", "jsc-queue --remove q3 q4"]);
    let texts =
        ["Fix the parser", "Test it", "Close #12", "Add a flag", "Close #13", "Write the docs"];
    has_texts(&project, &texts);
    project.sh("jsc-queue -f ../todo").stdout("");
}

#[test]
fn new_work_never_replaces_a_task_that_it_resembles() {
    let project = project("");
    read_list(&project, "../todo", "- Add tests for the parser\n");
    read_list(&project, "../todo", "- Add tests for the lexer\n").stdout("q2\n");
    read_list(&project, "../other", "- Add tests for the lexer\n  In the other crate.\n")
        .stdout("q3\n");
    read_list(&project, "../other", "- [x] Add tests for the lexer\n- Add tests for the linter\n")
        .stdout("q4\n");
    project.sh("jsc-queue").prints(&["parser", "lexer", "linter"]);
    assert_eq!(states(&project).len(), 4);
}

#[test]
fn an_item_that_is_edited_after_its_start_or_removal_is_not_done_again() {
    let project = project("");
    read_list(&project, "../todo", "- echo a >a\n  One way.\n- echo b >b\n");
    project.sh("jsc-queue --remove q2").success();
    night(&project);
    read_list(&project, "../todo", "- echo a >a\n  Another way.\n- echo b >b\n  Or not.\n")
        .stdout("")
        .says(&["q1 has started", "jsc-review retry q1"]);
    project.sh("jsc-review retry q1").success();
    night(&project);
    assert_eq!(project.runs("for"), ["q1", "q1"]);
    mentions(&project.told(&project.starts()[1]), &["Another way."]);
}
