//! The keys that say what a run did.

use super::{COMMIT, project};
use crate::support::*;

#[test]
fn runs_that_all_exit_0_can_be_told_apart() {
    let project = project("--publish commit");
    let base = project.git("rev-parse HEAD");
    let run = project.run_now("tidy", &format!("{COMMIT}; echo 'Changed it.'"));
    let head = project.git(&format!("rev-parse {}", run["branch"].as_str().unwrap()));
    has(
        &run,
        json!({"state": "ok", "step": null, "result": "changes", "answer": "Changed it.", "question": null,
        "title": "Change the code", "verify": null, "pr": null, "conversation": null,
        "changes": {"base": base, "head": head, "commits": 1, "files": 1, "added": 1, "removed": 0, "uncommitted": 0}}),
    );
    has(
        &project.run_now("tidy", "echo 'Nothing to do.'; echo More."),
        json!({"result": "no-change", "title": "Nothing to do.", "changes": {"commits": 0, "uncommitted": 0}}),
    );
    has(
        &project.run_now("tidy", "echo x >new"),
        json!({"result": "changes", "answer": null, "changes": {"commits": 0, "uncommitted": 1}}),
    );
    has(
        &project.run_now("tidy", "echo Hm.; echo 'QUESTION: Which name?'"),
        json!({"state": "ok", "result": "question", "question": "Which name?"}),
    );
    has(&project.run_now("tidy", "exit 2"), json!({"state": "failed", "step": "agent"}));
}

#[test]
fn an_answer_is_bounded_and_holds_no_token() {
    let project = project("--publish commit");
    project.write("../jsc/env", "MY_TOKEN=very-secret-value\n").chmod("../jsc/env", 0o600);
    let run = project
        .run_now("tidy", "head -c 90000 /dev/zero | tr '\\0' x; echo; echo the token is $MY_TOKEN");
    let answer = run["answer"].as_str().unwrap();
    assert!(answer.starts_with('…') && answer.ends_with("the token is [hidden]"), "{answer}");
    assert_eq!(answer.chars().count(), 4000);
}

#[test]
fn a_run_in_flight_shows_its_step_and_no_result() {
    let project = project("--publish commit");
    project.hold().tick();
    project.await_start(1);
    has(
        &project.last_run(),
        json!({"state": "running", "step": "agent", "result": null, "changes": null}),
    );
}

#[test]
fn commits_taken_from_the_default_branch_are_not_the_runs() {
    let project = project("--verify true --protect other");
    let upstream = r#"(cd "$JSC_PROJECT"; echo new >other; git add other; git commit -qm other; git update-ref refs/remotes/origin/main HEAD)"#;
    let run = project.run_now("tidy", &format!("{COMMIT}; {upstream}; git rebase -q origin/main"));
    has(&run, json!({"state": "ok", "changes": {"commits": 1, "files": 1}}));
}

#[test]
fn a_runner_finds_its_briefing_in_a_file() {
    let project = project("--verify 'test -f code' --protect api --publish pr");
    project.on("items", r#"{each: true, when: 'echo "[{\"for\":\"issue 7\",\"text\":\"x\"}]"'}"#);
    let run = project.run_now("items", r#"cat "$JSC_CONTEXT"; echo "$JSC_FOR, $JSC_PUBLISH""#);
    mentions(
        run["answer"].as_str().unwrap(),
        &[
            "nobody is watching",
            "QUESTION:",
            "test -f code",
            "api",
            "\"issue 7\"",
            "do not push",
            "issue 7, commit",
        ],
    );
    has(&run, json!({"question": null}));
}

#[test]
fn in_the_projects_folder_the_users_files_are_not_the_runs() {
    let project = project("--checkout here --setup false --verify 'touch report'");
    project.write("mine", "draft");
    let run = project.run_now("tidy", "echo x >new");
    has(
        &run,
        json!({"state": "ok", "changes": {"commits": 0, "uncommitted": 1}, "verify": {"outcome": "passed"}}),
    );
    assert_eq!(project.git("status --porcelain"), "?? mine\n?? new\n?? report");
}
