//! `jsc-review update`, and `--follow`.

use super::*;

const RESOLVES: &str = "git checkout -q --ours code && git commit -qam Resolve";

#[test]
fn an_update_calls_the_agent_only_for_a_conflict_or_a_failure() {
    let project = project("--fix-rounds 0 --verify '! [ -f a -a -f bad ]'");
    result(&project, &edits("3", "three"));
    result(&project, &adds("a"));
    project.sh(&format!("{} && jsc-review update 1 2 --wait", adds("b"))).success();
    has(&project.last_run(), json!({"changes": {"files": 1}, "verify": {"outcome": "passed"}}));
    assert_eq!(project.starts().len(), 2);

    project.sh(&format!("{} && {}", edits("3", "drei"), adds("bad"))).success();
    project.job(RESOLVES).sh("jsc-review update 1 --wait").success();
    mentions(&project.told(&project.starts()[2]), &["conflicts"]);
    project.job("git rm -q bad").sh("jsc-review update 2 --wait").success();
    mentions(&project.told(&project.starts()[3]), &["did not pass"]);
    project.sh("jsc-review merge 1 2").success();
    assert!(project.read("code").contains("three") && !project.path("bad").exists());
}

#[test]
fn an_update_pushes_none_of_the_users_own_commits() {
    let project = project("--publish branch --verify true");
    let branch = result(&project, &adds("a"));
    on_origin(&project, &adds("theirs"));
    project.sh(&format!("{} && jsc-review update 1 --wait", adds("private"))).success();
    assert_eq!(
        project.git(&format!("-C ../origin.git ls-tree --name-only {branch}")),
        ".claude\na\ncode\ntheirs"
    );
}

#[test]
fn follow_hands_a_conflict_back_three_times_at_most() {
    let project = project("--verify true");
    result(&project, &edits("3", "three"));
    project.job(RESOLVES).sh(&edits("3", "v0")).success();
    project.tick();
    assert_eq!(project.starts().len(), 1);
    project.set("--follow");
    for round in 0..4 {
        project.tick();
        project.tick();
        assert_eq!(project.starts().len(), (round + 2).min(4));
        project.sh(&edits(&format!("v{round}"), &format!("v{}", round + 1))).success();
    }
}
