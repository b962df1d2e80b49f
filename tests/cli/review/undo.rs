//! `jsc-review undo`, and reverts by hand.

use super::*;

#[test]
fn undo_reverts_one_result_and_later_runs_hear_why() {
    let project = project("--verify true");
    let job = format!("{}; {}", adds("a"), adds("b"));
    result(&project, &job);
    result(&project, &adds("c"));
    project.sh("jsc-review undo 1").code(1).says(&["has not been merged"]);
    project.sh("jsc-review merge 2 1 && jsc-review undo 1 --reason 'Too bold.' --push").success();
    assert_eq!(project.git("ls-tree --name-only origin/main"), ".claude\nc\ncode");
    result(&project, &format!(r#"cp "$JSC_CONTEXT" "$DESK/context"; {job}"#));
    assert_eq!(reviews(&project), ["dropped", "merged", "dropped"]);
    mentions(&project.read("../context"), &["Too bold."]);
}

#[test]
fn a_revert_by_hand_counts_until_it_is_reverted_in_turn() {
    let project = project("");
    result(&project, &adds("a"));
    project
        .sh("jsc-review merge 1 --squash && git -c revert.reference=true revert --no-edit HEAD")
        .success();
    assert_eq!(reviews(&project), ["dropped"]);
    project.git("revert --no-edit HEAD");
    assert_eq!(reviews(&project), ["merged"]);
}

#[test]
fn an_undo_that_would_fail_the_verify_command_moves_nothing() {
    let project = project("--verify 'test -f a'");
    result(&project, &adds("a"));
    project
        .sh("jsc-review merge 1 && jsc-review undo 1")
        .code(1)
        .says(&["was not undone", "--no-verify"]);
    assert_eq!((reviews(&project), project.read("a")), (vec!["merged".into()], "a\n".into()));
}
