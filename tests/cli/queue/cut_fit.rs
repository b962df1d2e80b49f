//! What a person can do with a run that has met the usage limit in the middle of its fit.

use super::fit::{KEEPS_BOTH, LOGS, logged};
use super::queue;
use crate::scheduler::going_on::{claude_ends, done, error, with_agents};
use crate::support::*;

/// Two tasks that conflict. The agent of the second has got this far with that when it meets the limit.
fn cut_short(half: &str) -> Project {
    let project = with_agents("--verify true");
    project.write("log", "top\n").push();
    claude_ends(&project, true, &error("usage_limit_reached"));
    project.sh("cp ../claude.events ../limit.events").success();
    claude_ends(&project, true, &done());
    project.job(&format!(
        r#"if [ -e .git/MERGE_HEAD ]; then {{ {half}; }} >&2; cat "$DESK/limit.events"; exit; fi
        {{ {LOGS}; }} >&2"#
    ));
    for _ in 0..2 {
        queue(&project, "", "Log it.");
        project.tick();
    }
    assert_eq!(project.runs("state"), ["ok", "limited"]);
    project
}

/// Opens q2 with a shell that runs these lines.
fn open(project: &Project, lines: &str) -> impl Checks {
    project.script("claude", lines);
    project.sh("jsc-review open q2").success()
}

#[test]
fn an_unresolved_merge_is_left_out_and_kept() {
    let project = cut_short("echo thinking >>log");
    open(&project, "grep -q thinking log && git rev-parse MERGE_HEAD").says(&["cut short"]);
    project.sh("jsc-review merge q2").success().prints(&["leaves out", "unfinished merge"]);
    assert_eq!(logged(&project), ["q2"]);
    let kept = project.git(&format!("show refs/jsc/dropped/{}:log", project.runs("id")[1]));
    mentions(&kept, &["thinking"]);
}

#[test]
fn a_resolution_that_nobody_has_checked_lands_only_if_it_is_sound() {
    for (half, cause) in [
        ("git add log", "conflict"),
        ("git commit -qam Markers", "conflict"),
        ("git checkout -q --ours log; git add log", "undid one side's work"),
        ("git checkout -q --theirs log; git commit -qam Theirs", "undid one side's work"),
        ("git checkout -q --theirs log; git reset -q", "did not finish"),
    ] {
        let project = cut_short(half);
        project.sh("jsc-review merge q1 q2").code(1).says(&["q2 was not merged", cause]);
        open(&project, "true");
        project.sh("jsc-review merge q2").code(1).says(&[cause]);
        assert_eq!(logged(&project), ["q1"], "{half}");
    }
    for (names, expected) in [("q1 q2", &["q1", "q2"][..]), ("q2", &["q2"])] {
        let project = cut_short(KEEPS_BOTH);
        project.sh(&format!("jsc-review merge {names}")).success();
        assert_eq!(logged(&project), expected);
    }
}

#[test]
fn what_a_person_makes_of_it_is_the_work_from_then_on() {
    let alone = "git merge --abort; echo mine >>log; git commit -qam Mine";
    for (lines, names, expected) in
        [(KEEPS_BOTH, "q1 q2", ["q1", "q2"]), (alone, "q2", ["mine", "q2"])]
    {
        for goes_on in [false, true] {
            let mut project = cut_short("true");
            open(&project, lines);
            if goes_on {
                project.script("claude", r#"cat >/dev/null; cat "$DESK/claude.events""#);
                project.at(DAY).tick();
                assert_eq!(project.runs("state"), ["ok", "ok"]);
            }
            project.sh(&format!("jsc-review merge {names}")).success();
            assert_eq!(logged(&project), expected, "{lines}");
        }
    }
}
