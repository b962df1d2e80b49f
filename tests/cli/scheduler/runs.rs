//! `jsc-runs`.

use crate::support::{Checks, HOUR, Project, json};
use std::io::{BufRead, BufReader, Read};

/// Runs 1 and 3 are `tidy`'s and succeeded; 2 is `lint`'s and failed. They are an hour apart.
fn three_runs() -> Project {
    let mut project = Project::new();
    project.on("tidy", "{every: 1d}").on("lint", "{every: 1d}");
    project.job(r#"echo "log of $JSC_RUN"; [ "$JSC_COMMAND" = tidy ]"#);
    for (hour, name) in (0..).zip(["tidy", "lint", "tidy"]) {
        project.at(hour * HOUR).sh(&format!("jsc-start --wait --now {name}"));
    }
    project
}

#[test]
fn lists_the_newest_first_with_every_key_and_says_when_it_cuts() {
    let project = three_runs();
    let before = project.snapshot();
    let listed = project.sh("jsc-runs -n 1").success().json_has(json!({
        "runs": [{"command": "tidy", "state": "ok", "started_at": "2026-12-25T11:00:00Z",
            "ended_at": "2026-12-25T11:00:00Z", "exit": 0, "agent": "claude-code", "model": null,
            "for": null, "cost_usd": null, "denied": [], "message": null}],
        "problems": [{"code": "cut"}],
    }));
    assert!(listed.json()["runs"][0]["host"].is_string());
    project.sh("jsc-runs | jsc-report").prints(&["tidy", "lint", "failed"]);
    assert_eq!(before, project.snapshot());
}

#[test]
fn selecting_flags_hold_together_and_no_match_prints_nothing() {
    let project = three_runs();
    let ids = project.runs("id");
    for (flags, runs) in [
        ("--command tidy", &[2, 0][..]),
        ("--failing", &[1]),
        ("--state ok,failed --since 1h", &[2, 1]),
        ("--command tidy --since 2026-12-25T10:00:00Z", &[2]),
        ("--all --failing", &[1]),
    ] {
        let runs: Vec<_> = runs.iter().map(|run| json!({"id": ids[*run]})).collect();
        project.sh(&format!("jsc-runs {flags}")).success().json_has(json!({"runs": runs}));
    }
    for flags in ["--command tidy --failing", "--state running", "--for a"] {
        project.sh(&format!("jsc-runs {flags}")).success().silent();
    }
    project.sh("jsc-runs --state fine").code(64).says(&["fine"]);
}

#[test]
fn a_log_is_found_by_id_prefix_or_last() {
    let project = three_runs();
    let ids = project.runs("id");
    for (asked, run) in [(&*ids[0], 0), (&ids[1][..4], 1), ("2", 1), ("last", 2)] {
        let log = project.sh(&format!("jsc-runs --log {asked}")).success();
        log.prints(&[&format!("log of {}", ids[run])]);
    }
    for asked in ["9", "''", "../runs"] {
        project.sh(&format!("jsc-runs --log {asked}")).code(3).stdout("");
    }
}

#[test]
fn follow_prints_as_the_run_goes_and_ends_with_it() {
    let project = Project::new();
    project.on("tidy", "{every: 1d}").job(r"printf 'all \033[2Jdone\n'").hold().tick();
    let mut follower = project.shell("jsc-runs --log last -f").spawn().unwrap();
    let (mut lines, mut log) = (BufReader::new(follower.stdout.take().unwrap()), String::new());
    lines.read_line(&mut log).unwrap();
    assert!(log.contains("started"), "{log}");
    project.release();
    lines.read_to_string(&mut log).unwrap();
    assert!(log.contains("done") && !log.contains('\x1b'), "{log}");
    assert!(follower.wait().unwrap().success());
}

#[test]
fn why_tells_each_change_of_outcome_once() {
    let mut project = super::watching("", "echo rate limited >&2; exit 4");
    project.sh("jsc-runs --why watch").success().prints(&["jsc-tick --install"]);
    (0..3).for_each(|minute| _ = project.at(minute * 60).tick());
    project.write("../check", "");
    project.at(180).tick();
    let why = project.sh("jsc-runs --why watch").success().text();
    let lines: Vec<_> = why.lines().collect();
    assert_eq!(lines.len(), 3, "{why}");
    super::mentions(lines[0], &["09:00:00", "check-failed", "rate limited"]);
    super::mentions(lines[1], &["09:03:00", "no-work"]);
    project.sh("jsc-runs --why wach").code(3).says(&["`watch`"]);
}

#[test]
fn old_logs_and_records_are_pruned() {
    let project = Project::new();
    project.on("tidy", "{every: 1d}").tick();
    project.tick();
    let first = project.state("runs").join(project.await_start(1));
    for number in 2..=1010 {
        let copy = first.with_file_name(format!("{number}-a"));
        std::fs::create_dir(&copy).unwrap();
        for file in ["record.json", "log"] {
            std::fs::hard_link(first.join(file), copy.join(file)).unwrap();
        }
    }
    let ledger = project.state("ledger.json").display().to_string();
    project.write(&ledger, project.read(&ledger).replace("\"sequence\":1,", "\"sequence\":1010,"));
    project.sh("jsc-start --now tidy --wait").success();
    assert_eq!(project.runs("id").len(), 1000);
    project.sh("jsc-runs --log 911").code(3).says(&["pruned"]);
    project.sh("jsc-runs --log 912").success();
}

#[test]
fn waiting_for_a_start_says_how_the_run_ended() {
    let project = Project::new();
    project.on("tidy", "{every: 1d}");
    for (job, code, said) in [("", 0, "run 1 of tidy: ok"), ("exit 7", 1, "run 2 of tidy: failed")]
    {
        let started = project.job(job).sh("jsc-start --now tidy --wait").code(code).says(&[said]);
        started.json_has(json!({"decisions": [{"outcome": "started"}]}));
    }
}
