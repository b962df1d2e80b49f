//! `jsc-queue --edit`, and the lines that it suggests.

use super::*;

#[test]
fn a_task_gets_a_new_text_place_and_parent() {
    let project = project("");
    for task in ["One", "Two", "Three"] {
        queue(&project, "", task);
    }
    project
        .sh("jsc-queue --edit q1 'One more' --after q2 && jsc-queue --edit q3 --first")
        .success();
    project.sh("jsc-queue --edit q2 --after q1").code(3).says(&["after itself"]);
    project.sh("jsc-queue --edit q2 ' '").code(3).says(&["is empty"]);
    project.sh("jsc-queue --json").json_has(json!({"items": [
        {"id": "q3", "text": "Three"},
        {"id": "q1", "text": "One more", "after": ["q2"]},
        {"id": "q2", "text": "Two", "after": []}, ]}));
    project.sh("jsc-queue --edit q1 --after default").success();
    assert_eq!(states(&project), ["q3 queued", "q1 queued", "q2 queued"]);
}

#[test]
fn an_edit_wins_whole_or_is_refused_and_loses_nothing() {
    let project = project("");
    queue(&project, "", "echo one");
    let edit =
        |editor: &str| project.script("editor", editor).sh("EDITOR=editor jsc-queue --edit q1");
    edit("exit 1").code(1);
    edit(": >\"$1\"").code(3);
    project.sh("jsc-schedule | jsc-plan >../plan").success();
    edit("echo 'echo two' >\"$1\"").success();
    assert_eq!(project.outcomes("jsc-start ../plan"), ["stale-plan"]);

    let refused = edit("echo Late >\"$1\"; jsc-tick --wait").code(1).says(&["has started"]);
    let said = String::from_utf8_lossy(&refused.get_output().stderr).into_owned();
    assert_eq!(std::fs::read_to_string(said.trim().rsplit(' ').next().unwrap()).unwrap(), "Late\n");
    assert_eq!(project.told(&project.starts()[0]).trim(), "echo two");
}

#[test]
fn the_suggested_command_can_be_pasted() {
    let project = project("");
    project.write("Makefile", "test:\n").push().script("make", "true");
    let advice = "jsc-set --verify 'make test'";
    project.sh("jsc-queue 'A task'").says(&[advice]);
    project.sh("jsc-tick --rehearse").prints(&[advice]);
    project.sh(advice).success();
    project.sh("jsc-tick --rehearse").prints(&["the verify command passes"]);
}

#[test]
fn an_edit_that_races_with_a_start_wins_whole_or_is_refused() {
    let project = project("");
    project.job(r#"echo "$JSC_FOR $(sed 1q "$DESK/$JSC_RUN.told") $JSC_EFFORT" >>"$DESK/did""#);
    for number in 1..=8 {
        let id = queue(&project, "--effort low", "old");
        // Each status read gives the tick a longer head start.
        let head_start = "jsc-queue >/dev/null; ".repeat(number - 1);
        let race = format!(
            "jsc-tick --wait & {head_start} jsc-queue --edit {id} --effort max new; echo $?; wait"
        );
        let want = if project.sh(&race).text().ends_with("0\n") { "new max" } else { "old low" };
        night(&project);
        assert_eq!(project.lines("did")[number - 1..], [format!("{id} {want}")]);
    }
}
