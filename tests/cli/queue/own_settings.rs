//! A task's own agent, model, effort and deadline.

use super::*;
use crate::scheduler::going_on::{claude_ends, done, error, with_agents};

#[test]
fn a_task_runs_with_its_own_settings_and_the_next_with_the_queues() {
    let project = with_agents("--model sonnet --effort low");
    claude_ends(&project, true, &done());
    queue(&project, "--model opus --effort max", "Port it.");
    queue(&project, "--agent codex", "Review it.");
    queue(&project, "", "Fix a typo.");
    project.sh("jsc-queue").prints(&["claude-code, opus, max effort", "codex"]);
    night(&project);
    assert_eq!(project.runs("agent"), ["claude-code", "codex", "claude-code"]);
    let calls = project.lines("calls");
    mentions(&calls[0], &["--model opus", "--effort max"]);
    assert!(!calls[1].contains("sonnet") && !calls[1].contains("effort"), "{}", calls[1]);
    mentions(&calls[2], &["--model sonnet", "--effort low"]);

    project.set("--effort medium").sh("jsc-review reply q1 --wait More.").success();
    mentions(&project.lines("calls")[3], &["--effort max"]);
}

#[test]
fn a_tasks_own_deadline_ends_it_and_a_reply_too() {
    let project = project("");
    project.job(r#"while [ "$JSC_FOR" = q1 ]; do sleep 0.1; done"#);
    queue(&project, "--max-runtime 1s", "Hang.");
    queue(&project, "", "End.");
    night(&project);
    assert_eq!(project.runs("state"), ["timed-out", "ok"]);
    project.sh("jsc-review reply q1 --wait Again.").prints(&["q1 ran out of time"]);
}

#[test]
fn a_task_waits_only_for_its_own_agents_limit() {
    let mut project = with_agents("--agents 3");
    claude_ends(&project, true, &error("usage_limit_reached"));
    queue(&project, "", "One.");
    project.tick();
    project.at(MINUTE).sh("jsc-queue Two.").success();
    project.sh("jsc-queue --agent codex Three.").success();
    project.sh("jsc-queue").prints(&["met its usage limit", "the next tick starts"]);
    project.tick();
    assert_eq!(project.runs("for"), ["q1", "q3"]);

    project.set("--fallback codex").sh("jsc-queue --model opus Four.").success();
    project.tick();
    assert_eq!(project.runs("for"), ["q1", "q3", "q2"], "a task with a model takes no fallback");
}

#[test]
fn an_edit_changes_only_what_it_names_and_a_model_goes_with_its_agent() {
    let project = with_agents("");
    let has_settings = |flags: &str, want: Value| {
        project.sh(&format!("jsc-queue --edit q1 {flags}")).success();
        project.sh("jsc-queue --json").json_has(json!({"items": [want]}));
    };
    queue(&project, "--model opus --max-runtime 6h", "One.");
    has_settings("--effort high", json!({"text": "One.", "agent": "claude-code", "model": "opus"}));
    has_settings("Two.", json!({"text": "Two.", "effort": "high", "max_runtime": "6h"}));
    has_settings("--agent codex", json!({"model": null, "effort": null, "max_runtime": "6h"}));
    has_settings(
        "--agent default --max-runtime default",
        json!({"agent": null, "max_runtime": null}),
    );

    project.sh("jsc-queue --edit q1 Three. --model ' --help'").code(64);
    project.sh("jsc-queue --effort high").code(64);
    project.sh("jsc-queue --json").json_has(json!({"items": [{"text": "Two."}]}));
}

#[test]
fn a_start_from_an_earlier_plan_has_the_edited_settings() {
    let project = with_agents("");
    queue(&project, "", "One.");
    project.sh("jsc-schedule | jsc-plan >../plan && jsc-queue --edit q1 --agent codex").success();
    project.sh("jsc-start --wait ../plan").json_has(json!({"decisions": [{"agent": "codex"}]}));
    assert_eq!(project.runs("agent"), ["codex"]);
}

#[test]
fn queueing_says_what_is_wrong_with_a_tasks_own_agent() {
    let project = project("");
    project.sh("jsc-queue --agent codex One.").success().says(&["--runner"]);
    project.set("--runner default --usd-per-day 5");
    project.sh("jsc-queue --agent codex Two.").success().says(&["PATH", "codex reports no cost"]);
    project.sh("jsc-tick --rehearse").code(1).prints(&["FAIL queue: for task q1, ", "codex"]);
}
