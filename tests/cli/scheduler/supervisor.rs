//! A run's process: what it is given, how it ends, and its log.

use super::mentions;
use crate::support::{Checks, DAY, Project, is_alive, json, wait_until};

fn doing(job: &str) -> Project {
    let project = Project::new();
    project.on("tidy", "{every: 1d}").job(job);
    project
}

#[test]
fn an_agent_that_is_not_on_the_path_is_a_failed_run_that_says_so() {
    let project = doing("");
    project.set("--runner default").sh("jsc-tick").success().silent();
    assert_eq!(project.runs("state"), ["failed"]);
    let path = project.sh("printf %s \"$PATH\"").text();
    mentions(&project.runs("message")[0], &["claude", "PATH", &path]);
    project.sh("jsc-status").prints(&["failed", "claude is not on the PATH"]);
    project.sh("jsc-status --line").failure().prints(&["failing tidy"]);
    project.sh("jsc-runs --log last").success().prints(&["claude is not on the PATH"]);
}

#[test]
fn a_run_knows_who_it_is() {
    let project = doing(r#"env >"$DESK/env""#);
    project.set("--model haiku").sh("JSC_RESUME=1 jsc-tick --wait").success();
    let env = project.read("../env");
    let run = format!("JSC_RUN={}\n", project.runs("id")[0]);
    let root = format!("JSC_PROJECT={}\n", project.path("").display());
    mentions(
        &env,
        &[&run, &root, "JSC_COMMAND=tidy\n", "JSC_AGENT=claude-code\n", "JSC_MODEL=haiku\n"],
    );
    assert!(!env.contains("JSC_RESUME"));
}

#[test]
fn only_wait_turns_a_failed_run_into_an_exit_status() {
    let project = doing("echo out of cheese >&2; exit 3");
    project.sh("jsc-start --now tidy").success();
    project.settle().sh("jsc-start --now tidy --wait").code(1);
    mentions(&project.runs("message")[1], &["3", "out of cheese"]);
    project.job("").sh("jsc-start --now tidy --wait").success();
}

#[test]
fn three_failures_in_a_row_are_marked_and_a_success_clears_them() {
    let mut project = doing("exit 1");
    (0..3).for_each(|day| _ = project.at(day * DAY).tick());
    project.sh("jsc-status").prints(&["已連續失敗 3 次"]);
    project.at(3 * DAY).job("").tick();
    assert_eq!(project.decision("")["fail_count"], 0);
}

#[test]
fn a_deadline_ends_all_that_the_run_started_even_what_ignores_term() {
    let project = doing(
        r#"trap '' TERM; (env -i "$(command -v sleep)" 600 & echo $! >"$DESK/pid"); sleep 600"#,
    );
    project.set("--max-runtime 2s").sh("jsc-tick --wait").code(1);
    assert_eq!(project.runs("state"), ["timed-out"]);
    assert!(!is_alive(&project.read("../pid")));
}

#[test]
fn a_child_that_keeps_the_pipe_does_not_keep_the_run() {
    let project = doing(r#"sleep 600 & echo $! >"$DESK/pid""#);
    project.sh("jsc-tick --wait").success();
    assert!(!is_alive(&project.read("../pid")));
}

#[test]
fn a_run_outlives_the_process_group_of_its_tick() {
    let project = doing("");
    project.hold().sh("jsc-tick; kill -s KILL 0").failure();
    project.await_start(1);
    assert_eq!(project.release().runs("state"), ["ok"]);
}

#[test]
fn a_supervisor_that_is_told_to_end_stops_its_run() {
    let project = doing("");
    project.hold().tick();
    let (agent, supervisor) = project.pids(&project.await_start(1));
    project.sh(&format!("kill {supervisor}")).success();
    assert_eq!(project.settle().runs("state"), ["stopped"]);
    wait_until("the agent is gone", || !is_alive(&agent));
}

#[test]
fn a_run_that_is_stopped_can_clean_up() {
    let project = doing(
        r#"trap 'sleep 0.3 && touch "$DESK/cleaned"; exit' TERM
           : >"$DESK/ready"; while :; do sleep 0.05; done"#,
    );
    project.sh("jsc-tick").success();
    wait_until("it is at work", || project.path("../ready").exists());
    project.sh("jsc-ctl stop last").success();
    assert!(project.path("../cleaned").exists());
}

#[test]
fn a_runner_need_not_read_a_long_text() {
    let project = Project::new();
    project.write("../long", "word ".repeat(100_000));
    project.on("tidy", "{when: cat ../long}").set("--runner true");
    project.sh("jsc-tick --wait").success();
    project.sh("jsc-runs").json_has(json!({"runs": [{"state": "ok", "exit": 0}]}));
}

#[test]
fn a_log_is_capped_and_says_so_and_keeps_both_ends() {
    let project = doing(r#"echo opening; cat "$DESK/flood"; echo closing"#);
    project.write("../flood", format!("{}\n", "x".repeat(999)).repeat(5000));
    project.tick();
    let log = project.sh("jsc-runs --log last").text();
    assert!(
        log.len() < 3 << 20
            && ["opening", "[cut: ", "closing"].iter().all(|word| log.contains(word))
    );
}

#[test]
fn tokens_reach_checks_and_runs_and_no_file_of_ours() {
    let project = Project::new();
    project
        .write("../jsc/env", "# tokens\nGH_TOKEN = \"made-up-token\"\n")
        .chmod("../jsc/env", 0o600);
    project.on("failing", "{when: echo bad $GH_TOKEN >&2; exit 2}");
    project.on("tidy", "{when: test -n \"$GH_TOKEN\" && echo work}");
    project.job(r#"echo $GH_TOKEN >"$DESK/seen"; echo $GH_TOKEN; echo $GH_TOKEN >&2; exit 1"#);
    assert_eq!(project.tick(), ["check-failed", "started"]);
    assert_eq!(project.read("../seen"), "made-up-token\n");
    project.sh("grep -r made-up-token ../jsc/projects").code(1);
    project.sh("jsc-tick --print cron | grep made-up-token").code(1);
    project.chmod("../jsc/env", 0o644).sh("jsc-start --now failing").says(&["chmod 600"]);
}
