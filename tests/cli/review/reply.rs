//! `jsc-review reply`.

use super::*;

const ASKS: &str = "echo 'QUESTION: Which name?'";

#[test]
fn a_reply_goes_through_verify_and_publish_again_without_shifting_the_schedule() {
    let mut project = project("--verify 'test -f a' --publish pr").with_forge();
    project.job(ASKS).tick();
    project.at(HOUR).job(&adds("a")).sh("jsc-review reply 1 --wait 'Keep $(it).'").success();
    mentions(&project.told(&project.await_start(2)), &["Keep $(it)."]);
    project.job(&adds("b")).feed("jsc-review reply last --wait -", "From\nstdin.\n").success();
    mentions(&project.told(&project.await_start(3)), &["From\nstdin."]);
    let run = project.last_run();
    has(&run, json!({"attempts": 3, "question": null, "review": "open", "pr": PR_URL}));
    has(&run, json!({"verify": {"outcome": "passed"}, "changes": {"commits": 2}}));
    let pushed = project.git(&format!("-C ../origin.git rev-parse {}", run["branch"]));
    assert_eq!((json!(pushed), project.gh_calls("pr create")), (run["changes"]["head"].clone(), 1));
    has(&project.decision(""), json!({"next": "2026-12-26T09:00:00Z"}));
}

#[test]
fn an_answered_question_that_changes_nothing_leaves_the_list() {
    let project = project("");
    project.run_now("tidy", ASKS);
    assert_eq!(reviews(&project), ["open"]);
    project.sh("jsc-review merge 1").code(1).says(&["`jsc-review reply 1 'YOUR ANSWER'`"]);
    project.job("echo Fine.").sh("jsc-review reply 1 --wait Neither.").success();
    assert_eq!(reviews(&project), [""]);
}

#[test]
fn it_ignores_the_brakes_and_its_wait_reports_a_failure() {
    let project = project("tidy --runs-per-day 1 --max-open 1");
    project.job(&format!("{}; exit 1", adds("a"))).tick();
    project.sh("jsc-review reply 1 --wait Again.").code(1).prints(&["has failed"]);
    project.job("").set("tidy --off").sh("jsc-review reply 1 --wait Again.").success();
    has(&project.last_run(), json!({"state": "ok", "attempts": 3, "changes": {"commits": 1}}));
}

#[test]
fn it_obeys_a_pause_and_the_cap() {
    let project = project("");
    project.run_now("tidy", ASKS);
    project.sh("jsc-ctl pause").success();
    project.sh("jsc-review reply 1 Yes.").code(1).says(&["paused"]);
    project.sh("jsc-ctl resume").success();
    project.hold().sh("jsc-start --now tidy").success();
    project.sh("jsc-review reply 1 Yes.").code(1).says(&["cap-reached"]);
    project
        .release()
        .sh("jsc-runs")
        .json_has(json!({"runs": [{}, {"attempts": 1, "review": "open"}]}));
}

#[test]
fn every_verb_refuses_a_run_in_flight() {
    let project = project("");
    result(&project, &adds("a"));
    project.hold().job("").sh("jsc-review reply 1 More.").success();
    for verb in ["show 1", "merge 1", "drop 1", "retry 1", "reply 1 More.", "open 1 --print"] {
        project.sh(&format!("jsc-review {verb}")).code(1).says(&["in flight"]);
    }
    assert_eq!(reviews(&project), [""]);
    project.sh("jsc-review clean && jsc-ctl stop 1").success();
    assert_eq!(reviews(project.release()), ["open"]);
}

#[test]
fn a_branch_that_the_person_has_checked_out_is_not_taken_from_them() {
    let project = project("");
    project.git(&format!("checkout -q {}", result(&project, &adds("a"))));
    project.sh("jsc-review reply 1 More.").code(1).says(&["checked out"]);
    has(&project.last_run(), json!({"state": "ok", "attempts": 1}));
}
