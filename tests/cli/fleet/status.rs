//! The fleet in `jsc-status`.

use super::{at_work, crash, ctl, with_claude};
use crate::support::{Checks, HOUR, Project, Sandbox, json, mentions};

#[test]
fn the_line_counts_runs_and_roster_together() {
    let project = with_claude();
    let [_, lost] = at_work(&project, ["fine", "crashed"]);
    crash(&project, &lost);
    let roster =
        json!([{"pid": 1, "status": "idle"}, {"pid": 2, "name": "ask", "status": "waiting"}]);
    project.write("../roster", roster.to_string());
    let line = project.sh("jsc-status --fleet --line").text();
    mentions(
        &line,
        &["sessions 4 (1 live, 1 idle, 1 blocked, 1 absent)", "agents ?", "blocked ask"],
    );
    assert!(!project.sh("jsc-status --line").text().contains("blocked ask"));
}

#[test]
fn a_roster_that_fails_is_a_question_mark() {
    let sandbox = Sandbox::new();
    sandbox.script("claude", "exit 1").sh("jsc-status --fleet --line").prints(&["sessions ?"]);
    sandbox.sh("jsc-status --fleet").prints(&["roster"]);
}

#[test]
fn a_long_line_drops_the_well_and_keeps_the_blocked() {
    let sandbox = Sandbox::new();
    let row = |pid| json!({"pid": pid, "status": if pid == 99 { "waiting" } else { "busy" }});
    sandbox.write("roster", json!((1..100).map(row).collect::<Vec<_>>()).to_string());
    let line = sandbox.script("claude", "cat roster").sh("jsc-status --fleet --line").text();
    mentions(
        &line,
        &["sessions 99 (98 live, 0 idle, 1 blocked, 0 absent)", "blocked 99", " more)"],
    );
    assert!(line.trim_end().chars().count() <= 300);
}

#[test]
fn a_pause_is_shown_with_its_beginning_even_outside_a_project() {
    let mut project = Project::new();
    ctl(&project, "pause", 0);
    ctl(project.at(HOUR), "pause", 0);
    for line in ["jsc-status", "jsc-status --line", "cd / && jsc-status"] {
        project.sh(line).prints(&["paused", "since", "09:00"]);
    }
    ctl(&project, "resume", 0);
    assert!(!project.sh("jsc-status").text().contains("paused"));
}

#[test]
fn a_wait_shows_its_end_and_its_runs_and_stores_no_status() {
    let project = Project::new();
    at_work(&project, ["tidy"]);
    ctl(&project, "resume-at 90m", 0);
    let before = project.snapshot();
    project.sh("jsc-status --fleet").prints(&["paused", "until", "10:30", "suspended"]);
    project.sh("jsc-status --fleet --line").prints(&["0 absent, 1 paused)"]);
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_wait_that_follows_one_that_ran_out_is_a_new_one() {
    let mut project = Project::new();
    ctl(&project, "resume-at 1h", 0);
    ctl(project.at(2 * HOUR), "resume-at 1h", 0);
    project.sh("jsc-status").prints(&["11:00", "12:00"]);
}
