//! The verify command, its fix rounds, and the comparisons with the base and the old tests.

use super::{COMMIT, message, project};
use crate::support::*;

const FIXED: &str =
    r#"--verify 'test ! -f broken || { echo "expected 1, got \$(touch owned)" >&2; exit 3; }'"#;

#[test]
fn a_failure_goes_back_to_the_agent_as_text() {
    let project = project(FIXED);
    let run = project.run_now(
        "tidy",
        r#"if [ "$JSC_RESUME" ]; then rm broken; echo x >>code; else touch broken; fi; echo Done."#,
    );
    has(
        &run,
        json!({"state": "ok", "attempts": 1, "title": "Done.", "changes": {"commits": 2, "files": 1},
        "verify": {"outcome": "passed", "rounds": 2, "exit": 0, "old_tests": null}}),
    );
    mentions(
        &project.told(run["id"].as_str().unwrap()),
        &["/tidy", "exited 3", "expected 1, got $(touch owned)"],
    );
}

#[test]
fn when_the_rounds_are_used_up_the_branch_stays_and_nothing_is_pushed() {
    let project = project(&format!("{FIXED} --publish branch"));
    let run = project.run_now("tidy", "echo x >>broken");
    has(
        &run,
        json!({"state": "failed", "step": "verify", "changes": {"commits": 3}, "verify": {"outcome": "failed", "rounds": 3, "exit": 3}}),
    );
    assert_eq!(
        message(&run),
        "the verify command exited 3: expected 1, got $(touch owned) (round 3)"
    );
    assert_eq!(
        (project.starts().len(), project.git("ls-remote origin 'jsc/*'")),
        (3, String::new())
    );
    assert_eq!(project.checkouts(), 0);
}

#[test]
fn a_round_that_changes_nothing_ends_the_loop_and_a_broken_base_is_named() {
    let project = project("--verify false --fix-rounds 9");
    let run = project.run_now("tidy", "echo same >code");
    has(&run, json!({"state": "failed", "verify": {"rounds": 1}}));
    mentions(message(&run), &["also fails on the run's base"]);
    assert_eq!(project.starts().len(), 2);
}

#[test]
fn a_question_ends_the_run_before_the_line() {
    let run = project("--verify false").run_now("tidy", "echo x >>code; echo 'QUESTION: Go on?'");
    has(
        &run,
        json!({"state": "ok", "result": "question", "verify": null, "changes": {"commits": 1}}),
    );
}

#[test]
fn a_protected_path_fails_without_the_line() {
    let project =
        project(r#"--verify 'touch "$DESK/ran"' --protect 'api/*' --protect code --fix-rounds 0"#);
    for job in ["git mv code moved", "mkdir api; echo x >api/new"] {
        let run = project.run_now("tidy", job);
        has(
            &run,
            json!({"state": "failed", "step": "verify", "verify": {"outcome": "failed", "exit": null}}),
        );
        mentions(
            message(&run),
            &["protected paths", if job.contains("api") { "api/new" } else { "code" }],
        );
    }
    assert!(!project.path("../ran").exists());
}

#[test]
fn a_hooks_refusal_is_a_failed_verify_and_the_files_stay() {
    let project = project("--verify true");
    project
        .write(
            ".git/hooks/pre-commit",
            "#!/bin/sh\n! grep -q TODO code || { echo no TODO please; exit 1; }\n",
        )
        .chmod(".git/hooks/pre-commit", 0o755);
    let run = project
        .run_now("tidy", r#"if [ "$JSC_RESUME" ]; then echo done >code; else echo TODO >code; fi"#);
    has(&run, json!({"state": "ok", "verify": {"rounds": 2}}));
    mentions(&project.told(run["id"].as_str().unwrap()), &["no TODO please"]);
    let run = project.run_now("tidy", "echo TODO >code");
    has(&run, json!({"state": "failed", "step": "verify", "changes": {"uncommitted": 1}}));
    assert_eq!(project.in_snapshot("code"), "TODO");
}

#[test]
fn weakened_tests_are_found_out() {
    let project = project("--verify 'sh Tests/check'");
    project.write("Tests/check", "grep -q first code\n").push();
    let old_tests = |job| project.run_now("tidy", job)["verify"]["old_tests"].take();
    assert_eq!(old_tests("echo true >Tests/new"), Value::Null);
    assert_eq!(old_tests("echo true >>Tests/check"), "passed");
    assert_eq!(old_tests("echo true >Tests/check; echo other >code"), "failed");
    has(
        &project.last_run(),
        json!({"state": "ok", "message": "the work passes only with its edited tests"}),
    );
    project.set("--tests elsewhere");
    assert_eq!(old_tests("echo true >Tests/check; echo another >code"), Value::Null);
}

#[test]
fn what_the_line_does_to_its_checkout_is_no_part_of_the_work() {
    let project = project("--verify 'echo formatted >>code; touch report; test -f second'");
    let run = project.run_now(
        "tidy",
        r#"if [ "$JSC_RESUME" ]; then touch second; else touch first; fi; git add -A"#,
    );
    has(&run, json!({"state": "ok", "checkout": null, "changes": {"files": 2, "uncommitted": 0}}));
    assert_eq!(project.git(&format!("show {}:code", run["branch"])), "first");
}

#[test]
fn a_line_that_floods_or_hangs_ends_with_the_work_kept() {
    let project =
        project("--verify 'head -c 30000000 /dev/zero; echo; echo the end; exit 1' --fix-rounds 0");
    mentions(message(&project.run_now("tidy", COMMIT)), &["exited 1: the end"]);
    let run = project.set("--verify 'sleep 600' --max-runtime 3s").run_now("tidy", "echo x >>code");
    has(&run, json!({"state": "timed-out", "step": "verify", "changes": {"commits": 1}}));
}

#[test]
fn at_the_level_nothing_the_files_are_verified_and_stay_uncommitted() {
    let project = project("--verify 'touch report; test -f new' --publish nothing");
    let run = project.run_now("tidy", "touch new");
    has(
        &run,
        json!({"state": "ok", "changes": {"commits": 0, "uncommitted": 1}, "verify": {"outcome": "passed"}}),
    );
    assert_eq!(
        project.git(&format!("diff --name-only main refs/jsc/snapshots/{}", run["id"])),
        "new"
    );
}

#[test]
fn work_on_another_branch_is_verified_on_the_runs_own() {
    let project = project("--verify true");
    let run = project.run_now("tidy", &format!("git switch -qc topic; {COMMIT}; echo more >>code"));
    has(&run, json!({"state": "ok", "changes": {"commits": 2}, "verify": {"outcome": "passed"}}));
    assert_eq!(
        project.git(&format!("rev-parse {}", run["branch"].as_str().unwrap())),
        run["changes"]["head"]
    );
}

#[test]
fn a_run_suspended_in_verify_goes_on_without_the_agent() {
    let project = project(r#"--verify 'touch "$DESK/verifying"; test -f "$DESK/go" || sleep 600'"#);
    project.job(COMMIT).sh("jsc-tick").success();
    wait_until("the line runs", || project.path("../verifying").exists());
    project.sh("jsc-ctl resume-at 1h").success();
    has(&project.last_run(), json!({"state": "suspended", "step": "verify"}));
    project.write("../go", "").sh("jsc-ctl resume").success();
    has(
        &project.settle().last_run(),
        json!({"state": "ok", "attempts": 2, "verify": {"outcome": "passed"}}),
    );
    assert_eq!(project.starts().len(), 1);
}

#[test]
fn a_supervisor_killed_in_verify_loses_no_commit_and_publishes_nothing() {
    let project = project(r#"--publish branch --verify 'echo $$ >"$DESK/verifying"; sleep 600'"#);
    project.job("echo x >>code").sh("jsc-tick").success();
    wait_until("the line runs", || !project.read("../verifying").is_empty());
    project.kill(&[&project.pids(&project.await_start(1)).1]);
    wait_until("a tick clears up", || {
        project.tick();
        project.last_run()["checkout"].is_null()
    });
    has(
        &project.last_run(),
        json!({"state": "lost", "step": "verify", "result": "changes", "changes": {"commits": 1}}),
    );
    assert!(
        !is_alive(&project.read("../verifying"))
            && project.git("ls-remote origin 'jsc/*'").is_empty()
    );
}
