//! `each` rows: a run for each item, and resumes.

use super::{explains, has, mentions, watching};
use crate::support::{Checks, DAY, HOUR, Project, Value, json};

fn listing(keys: &str, items: Value) -> Project {
    let project = watching(&format!("each: true, {keys}"), "cat ../items");
    list(&project, items);
    project
}

fn list(project: &Project, items: Value) -> &Project {
    project.write("../items", items.to_string());
    project
}

/// A project whose item `a` has had its run, which is returned too.
fn with_a_run(job: &str) -> (Project, String) {
    let project = listing("", json!([{"for": "a", "text": "first words"}]));
    assert_eq!(project.job(job).tick(), ["started"]);
    let run = project.await_start(1);
    (project, run)
}

#[test]
fn three_items_since_last_run_all_run_in_turn_under_a_cap_of_one() {
    let check = r#"[ "$LAST_RUN" != "$SWITCHED_ON" ] ||
        echo '[{"for":"a","text":"A"},{"for":"b","text":"B"},{"for":"c","text":"C"}]'"#;
    let mut project = watching("each: true", check);
    project.hold();
    assert_eq!(project.at(HOUR).tick(), ["started", "cap-reached", "cap-reached"]);
    assert_eq!(project.at(2 * HOUR).tick(), ["cap-reached"]);
    project.release().hold();
    assert_eq!(project.at(3 * HOUR).tick(), ["skipped", "started", "cap-reached"]);
    project.release();
    assert_eq!(project.at(4 * HOUR).tick(), ["skipped", "skipped", "started"]);
    assert_eq!(project.at(5 * HOUR).tick(), ["no-work"]);
    assert_eq!(project.runs("for"), ["a", "b", "c"]);
}

#[test]
fn the_items_of_one_check_share_a_schedule_and_each_gets_its_own_text() {
    let items = json!([{"for": "a", "text": "apples"}, {"for": "b", "text": "bananas"}]);
    let project = listing("every: 1d, agents: 2", items);
    assert_eq!(project.tick(), ["started", "started"]);
    let told = project.told(&project.runs("id")[1]);
    assert!(told.starts_with("/watch\n\n") && told.contains("bananas") && !told.contains("apples"));
    assert_eq!(project.tick(), ["not-yet"]);
}

#[test]
fn a_key_gets_one_run_even_after_its_record_is_gone() {
    let (mut project, run) = with_a_run("");
    let decision = project.at(DAY).decision("--only watch --force");
    has(&decision, json!({"outcome": "skipped", "for": "a", "run": run}));
    explains(&decision, &[&run]);
    project.sh("jsc-runs --for a").json_has(json!({"runs": [{"id": run}]}));
    project.tick();
    std::fs::remove_dir_all(project.state("runs")).unwrap();
    assert_eq!(project.tick(), ["skipped"]);
}

#[test]
fn only_force_retries_an_item_that_failed() {
    let (mut project, _) = with_a_run("exit 1");
    assert_eq!(project.at(DAY).job("").tick(), ["skipped"]);
    assert_eq!(project.outcomes("jsc-start --wait --now watch"), ["started"]);
    assert_eq!(project.outcomes("jsc-start --wait --now watch"), ["skipped"]);
}

#[test]
fn an_item_that_no_agent_accepted_is_tried_again() {
    let mut project = listing("", json!([{"for": "a", "text": "A"}]));
    assert_eq!(project.set("--runner default").tick(), ["start-failed"]);
    assert_eq!(project.at(DAY).set("--runner true").tick(), ["started"]);
}

#[test]
fn a_resume_comes_first_and_keeps_its_records_model_and_branch() {
    let (mut project, run) = with_a_run("git commit -q --allow-empty -m earlier");
    list(&project, json!([{"for": "b", "text": "B"}, {"run": run, "text": "more words"}]));
    project.job(r#"echo "$JSC_RESUME:$JSC_MODEL:$(git log -1 --format=%s)" >"$DESK/seen""#);
    assert_eq!(project.at(HOUR).set("--model other").tick(), ["resumed", "cap-reached"]);
    assert_eq!(project.read("../seen"), "1::earlier\n");
    mentions(&project.told(&run), &["more words"]);
    assert_eq!(project.runs("state"), ["ok"]);
    // `b` waited, so `$LAST_RUN` stood still, and the check finds the same words again.
    assert_eq!(project.at(2 * HOUR).tick(), ["skipped", "started"]);
    assert!(project.read("../seen").starts_with(":other:"));
}

#[test]
fn a_resume_finds_the_files_that_were_left_uncommitted() {
    let (mut project, run) = with_a_run("echo draft >notes");
    list(&project, json!([{"run": run, "text": "go on"}])).job("grep -q draft notes");
    assert_eq!(project.at(HOUR).tick(), ["resumed"]);
    assert_eq!(project.runs("state"), ["ok"]);
}

#[test]
fn a_follow_up_waits_for_its_run_to_end_and_is_not_lost() {
    let mut project = listing("agents: 2", json!([{"for": "a", "text": "A"}]));
    project.hold().tick();
    let run = project.await_start(1);
    list(&project, json!([{"run": run, "text": "more"}, {"for": "b", "text": "B"}]));
    project.write("../check", "echo $LAST_RUN >../since; cat ../items");
    assert_eq!(project.at(HOUR).tick(), ["skipped", "started"]);
    project.release();
    assert_eq!(project.at(2 * HOUR).tick(), ["resumed", "skipped"]);
    assert_eq!(project.read("../since"), "2026-12-25T09:00:00Z\n");
}

#[test]
fn an_item_runs_on_its_branch_unless_that_is_checked_out_elsewhere() {
    let project = listing("", json!([{"for": "pr 1", "text": "review", "branch": "topic"}]));
    project.git("checkout -qb topic");
    let decision = project.decision("");
    has(&decision, json!({"outcome": "skipped", "branch": "topic"}));
    explains(&decision, &["checked out"]);
    project.git("checkout -q main");
    assert_eq!(project.job("git commit -q --allow-empty -m fixed").tick(), ["started"]);
    assert_eq!(project.git("log -1 --format=%s topic"), "fixed");
}

#[test]
fn a_branch_that_only_origin_has_is_fetched_and_left_there() {
    let project = listing("", json!([{"for": "pr 1", "text": "review", "branch": "theirs"}]));
    project.another_machine().git("push -q origin main:theirs");
    project.job(r#"git branch --show-current >"$DESK/seen""#).tick();
    assert_eq!(project.read("../seen"), "theirs\n");
    assert_eq!(project.git("branch --list theirs"), "");
}

#[test]
fn an_item_whose_branch_could_not_be_fetched_is_found_again() {
    let items = json!([{"for": "a", "text": "A", "branch": "theirs"}, {"for": "b", "text": "B"}]);
    let mut project = listing("agents: 2", items);
    project.write("../check", r#"[ "$LAST_RUN" != "$SWITCHED_ON" ] || cat ../items"#);
    project.another_machine().git("push -q origin main:theirs");
    project.sh("mv ../origin.git ../away").success();
    assert_eq!(project.at(HOUR).tick(), ["skipped", "started"]);
    project.sh("mv ../away ../origin.git").success();
    assert_eq!(project.at(2 * HOUR).tick(), ["started", "skipped"]);
}

#[test]
fn ids_and_branch_names_are_only_data() {
    let (project, run) = with_a_run("");
    let runs = ["../..".into(), format!("../runs/{run}"), "last".into(), "1".into(), "9-a".into()];
    let resumes = runs.map(|run: String| json!({"run": run, "text": "x"}));
    let starts = ["missing", "--detach", "HEAD", "main~1", "@{-1}", "../main", "origin/main", "m*"]
        .map(|branch| json!({"for": branch, "text": "x", "branch": branch}));
    list(&project, json!([&resumes[..], &starts].concat()));
    assert_eq!(project.tick(), ["skipped"; 13]);
    list(&project, json!([{"for": "../../a b/\u{5099}", "text": "x"}]));
    assert_eq!(project.tick(), ["started"]);
    assert_eq!(project.tick(), ["skipped"]);
}

#[test]
fn output_that_is_no_list_is_a_failed_check() {
    let project = watching("each: true", "echo three new issues");
    assert_eq!(project.tick(), ["check-failed"]);
}

#[test]
fn resuming_another_jobs_run_counts_under_the_job_that_asked() {
    let mut project = listing("", json!([]));
    project.on("other", "{every: 1d}").tick();
    let run = project.await_start(1);
    let items = json!([{"run": run, "text": "a review came"}]);
    project.write("../check", format!(r#"[ "$LAST_RUN" != "$SWITCHED_ON" ] || echo '{items}'"#));
    project.job(r#"echo "$JSC_COMMAND" >"$DESK/seen""#);
    assert_eq!(project.at(HOUR).tick(), ["not-yet", "resumed"]);
    assert_ne!(project.read("../seen"), "other\n");
    assert_eq!(project.runs("command"), ["other"]);
    assert_eq!(project.at(DAY).tick(), ["started", "no-work"]);
}
