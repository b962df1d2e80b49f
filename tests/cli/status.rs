use crate::support::{Checks, HOUR, Project, Sandbox};

const SOURCES: &str = "jsc-heartbeat; jsc-tasks; jsc-heartbeat --scheduler; \
                       jsc-schedule | jsc-plan --no-checks; jsc-runs -n 0 --state running,suspended";

#[track_caller]
fn matches_the_pipeline(sandbox: &Sandbox) {
    for flags in
        ["", "--lang en", "--color always", "--line", "--line --name odin --bound 80", "--json"]
    {
        let long = format!("{{ {SOURCES}; }} | jsc-report {flags}");
        let short = format!("jsc-status {flags}");
        for (long, short) in [
            (sandbox.sh(&long), sandbox.sh(&short)),
            (sandbox.on_terminal(60, &long), sandbox.on_terminal(60, &short)),
        ] {
            assert_ne!(long.text(), "");
            short.code(long.get_output().status.code().unwrap()).stdout(long.text());
        }
    }
}

#[test]
fn gives_the_pipelines_bytes_and_exit_in_every_state() {
    let sandbox = Sandbox::new();
    matches_the_pipeline(&sandbox);
    matches_the_pipeline(sandbox.mkdir("jsc/assistant"));
    matches_the_pipeline(sandbox.heartbeat(12));
    matches_the_pipeline(
        sandbox.task("backup", format!("title={}\nfail_count=03", "每日備份".repeat(20))),
    );
    matches_the_pipeline(sandbox.task("binary", [0xff, 0]).task("odd", "state=pending\ndue=soon"));
    matches_the_pipeline(sandbox.heartbeat(300));
    sandbox.sh("rm -r jsc/assistant/tasks; touch jsc/assistant/tasks").success();
    matches_the_pipeline(&sandbox);
}

#[test]
fn the_line_does_not_know_what_it_did_not_read() {
    let sandbox = Sandbox::new();
    sandbox.heartbeat(12).task("backup", "title=backup\nfail_count=3");
    let line =
        "jsc · daemon up · sessions ? · tasks 1 (1 failing) · agents ? · failing backup ×3\n";
    sandbox.sh("jsc-status --line").code(1).stdout(line);
}

#[test]
fn runs_no_check_and_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.skill("watch", "{when: touch ran}").sh("git init -q").success();
    let before = sandbox.snapshot();
    sandbox.sh("jsc-status").success().prints(&["watch"]);
    assert_eq!(before, sandbox.snapshot());
}

#[test]
fn in_a_project_it_adds_the_pulse_the_jobs_and_the_runs_in_flight() {
    let mut project = Project::new();
    project.on("tidy", "{every: 1d}").on("watch", "{when: exit 9, waits-for: rain}");
    project.skill("typo", "{evry: 1d}").sh("jsc-status").prints(&["no tick has run"]);
    matches_the_pipeline(&project);
    project.hold().tick();
    let run = project.await_start(1);
    matches_the_pipeline(&project);
    project.sh("jsc-status").prints(&["fresh", &run, "running", "2026-12-26 09:00:00", "rain"]);

    // The run's end is in no ledger yet, and a reader must not put it there.
    let before = project.release().snapshot();
    matches_the_pipeline(project.at(HOUR));
    project.sh("jsc-status").prints(&["stale", "ok", "check-failed 1h ago"]);
    assert_eq!(before, project.snapshot());
}

#[test]
fn no_assistant_is_no_fault_but_one_that_cannot_be_read_is_named() {
    let sandbox = Sandbox::unprivileged();
    let shown = sandbox.sh("jsc-status --color always").success();
    let shown = shown.prints(&["no assistant is set up", "jsc/assistant", "JSC_HOME"]).text();
    assert!(!shown.contains("cannot") && !shown.contains("31m"), "{shown}");
    sandbox.mkdir("jsc/assistant").chmod("jsc/assistant", 0);
    sandbox.sh("jsc-status").prints(&["cannot list", "Permission denied"]);
}

#[test]
fn in_a_removed_folder_it_shows_what_needs_no_project() {
    let sandbox = Sandbox::new();
    let adrift = |line| sandbox.sh(&format!("mkdir gone; cd gone; rm -r ../gone; {line}"));
    let piped = format!("{{ {SOURCES}; }} | jsc-report");
    sandbox.heartbeat(12).task("backup", "title=backup");
    let shown = adrift("jsc-status").success().prints(&["fresh", "backup"]);
    shown.says(&["has been removed"]).stdout(adrift(&piped).text());
    adrift("jsc-set --off").code(3).says(&["has been removed"]);
}

#[test]
fn an_assistant_that_was_never_set_up_is_left_out_beside_jobs() {
    let project = Project::new();
    project.skill("tidy", "{every: 1d}");
    let status = || project.sh("jsc-status").success().text();
    assert!(status().contains("tidy") && !status().contains("assistant"), "{}", status());
    project.sh("mkdir -p \"$JSC_HOME/assistant\"").success();
    assert!(status().starts_with("助理未運行"), "{}", status());
}
