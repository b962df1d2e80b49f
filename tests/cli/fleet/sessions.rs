//! `jsc-sessions`: a session's own word is no proof that it is alive.

use super::{at_work, column, crash, states, with_claude};
use crate::support::{Checks, DAY, NOW, Project, Sandbox, Value, has, json};

/// The sessions that a roster of one row gives, where only `up` has a socket.
fn judged(row: Value) -> Value {
    let sandbox = Sandbox::new();
    sandbox.write("sockets/up.sock", "");
    let listed = sandbox.feed("jsc-sessions --sockets sockets -", json!([row]).to_string());
    listed.success().json()["sessions"].take()
}

#[test]
fn a_row_is_shown_whole_and_subagents_are_unknown() {
    let sandbox = Sandbox::new();
    let row = json!({"id": "a2", "pid": 7, "name": "job2", "cwd": "/repo", "startedAt": NOW * 1000,
                     "status": "waiting", "waitingFor": "permission prompt", "new": [1]});
    sandbox.write("roster", json!([row]).to_string()).write("sockets/a2.sock", "");
    let want = json!({"agents": null, "problems": [], "sessions": [{
        "id": "a2", "name": "job2", "state": "blocked", "detail": "permission prompt", "cwd": "/repo",
        "source": "roster", "verified": true, "started_at": "2026-12-25T09:00:00Z"}]});
    let before = sandbox.snapshot();
    for source in ["roster", "- <roster", "--roster 'cat roster'"] {
        let listed = sandbox.sh(&format!("jsc-sessions --sockets sockets {source}")).success();
        assert_eq!(listed.json(), want);
    }
    assert_eq!(sandbox.snapshot(), before);
}

#[test]
fn a_row_with_a_socket_is_taken_at_its_word() {
    for (state, status, want) in [
        ("blocked", "idle", "blocked"),
        ("failed", "waiting", "blocked"),
        ("failed", "idle", "absent"),
        ("working", "idle", "idle"),
        ("done", "busy", "idle"),
        ("working", "busy", "live"),
        ("unheard-of", "unheard-of", "live"),
    ] {
        let row = json!({"id": "up", "pid": 7, "state": state, "status": status});
        has(&judged(row), json!([{"state": want, "verified": true}]));
    }
}

#[test]
fn a_row_without_its_own_socket_is_absent_whatever_it_says() {
    for (id, state) in [("u", "working"), ("u", "blocked"), ("u", "done"), ("./up", "working")] {
        let row = json!({"id": id, "pid": 7, "state": state});
        has(&judged(row), json!([{"state": "absent", "verified": true}]));
    }
}

#[test]
fn a_row_that_is_over_is_left_out_and_a_recent_failure_is_not() {
    let row = |state, age: i64| json!({"id": "x", "state": state, "startedAt": (NOW - age) * 1000});
    for over in [row("stopped", 0), row("done", 0), row("failed", DAY + 1)] {
        assert_eq!(judged(over), json!([]));
    }
    for kept in [row("failed", DAY), row("working", 9 * DAY), json!({"id": "x", "state": "failed"})]
    {
        has(&judged(kept), json!([{"state": "absent"}]));
    }
}

#[test]
fn a_row_with_no_evidence_to_be_had_is_unverified_and_not_absent() {
    let unverified = json!([{"state": "live", "verified": false}]);
    let interactive = json!({"kind": "interactive", "sessionId": "s", "pid": 7, "status": "busy"});
    has(&judged(interactive), unverified.clone());
    // This home has no folder of sockets in the usual place.
    let listed = Sandbox::new().feed("jsc-sessions -", r#"[{"id":"a","pid":7,"state":"working"}]"#);
    listed.success().json_has(json!({"sessions": unverified}));
}

#[test]
fn the_health_check_comes_first_and_its_exit_is_forwarded() {
    let sandbox = Sandbox::new();
    let line = |health| format!("jsc-sessions --health '{health}' --roster 'touch asked; echo []'");
    for (health, code, daemon) in
        [("exit 2", 2, json!("down")), ("exit 1", 1, Value::Null), ("exit 9", 9, Value::Null)]
    {
        sandbox.sh(&line(health)).code(code).json_has(json!({"daemon": daemon, "sessions": null}));
    }
    sandbox.sh(&line("kill $$")).failure().json_has(json!({"daemon": null, "sessions": null}));
    assert!(!sandbox.path("asked").exists());
    sandbox.sh(&line("echo fine")).success().json_has(json!({"daemon": "up", "sessions": []}));
}

#[test]
fn a_roster_that_cannot_be_had_is_unknown_and_never_zero() {
    let sandbox = Sandbox::new();
    let unknown = json!({"sessions": null, "problems": [{"code": "unreadable"}]});
    for roster in ["", " \n", "[", "null", r#"{"agents":[]}"#, "[1]", "[{}]", r#"[{"id":7}]"#] {
        sandbox.feed("jsc-sessions -", roster).code(3).says(&["roster"]).json_has(unknown.clone());
    }
    for source in ["nowhere", "--roster 'echo []; exit 1'", "--roster 'echo []; sleep 600'"] {
        sandbox.sh(&format!("jsc-sessions {source}")).code(3).json_has(unknown.clone());
    }
}

#[test]
fn claude_is_asked_only_if_it_is_there_and_wanted() {
    let sandbox = Sandbox::new();
    assert!(states(&sandbox, "").is_empty());
    sandbox.script("claude", r#"echo "$*" >>asked; echo '[{"pid":7}]'"#);
    assert!(states(&sandbox, "--own").is_empty());
    assert_eq!(states(&sandbox, ""), ["live"]);
    assert_eq!(sandbox.read("asked"), "agents --json --all\n");
}

#[test]
fn flags_that_make_no_sense_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.sh("jsc-sessions --own --roster true").code(64).says(&["--own"]);
    sandbox.sh("jsc-sessions --sockets nowhere").code(3).says(&["nowhere"]);
}

#[test]
fn a_run_that_is_also_on_the_roster_counts_once() {
    let project = with_claude();
    let [first, second] = at_work(&project, ["a", "b"]);
    let pid: u32 = project.pids(&second).0.parse().unwrap();
    let roster =
        json!([{"sessionId": format!("talk-{first}")}, {"pid": pid}, {"sessionId": "other"}]);
    project.write("../roster", roster.to_string());
    let ids = || column(&project.sh("jsc-sessions").json()["sessions"], "id");
    crate::support::wait_until("each counts once", || ids() == [&*first, &*second, "other"]);
}

#[test]
fn runs_are_found_in_every_project_from_anywhere() {
    let project = Project::new();
    at_work(&project, ["tidy"]);
    let other = r#"mkdir ../other && cd ../other && jsc-add note --every 1d --prompt Note. &&
                   jsc-set note --on --runner '. "$DESK/runner"' && jsc-tick"#;
    project.sh(other).success();
    let own = |name| json!({"name": name, "state": "live", "source": "run", "verified": true});
    project.sh("cd / && jsc-sessions").json_has(json!({"sessions": [own("note"), own("tidy")]}));
    assert!(states(project.release(), "").is_empty());
}

#[test]
fn a_lost_run_is_absent_until_its_job_runs_again() {
    let mut project = Project::new();
    let [run] = at_work(&project, ["tidy"]);
    crash(&project, &run);
    assert_eq!(states(&project, ""), ["absent"]);
    project.release().tick();
    assert_eq!(states(&project, ""), ["absent"]);
    assert_eq!(project.at(DAY).tick(), ["started"]);
    assert!(states(&project, "").is_empty());
}

#[test]
fn a_part_of_the_fleet_never_passes_for_the_whole() {
    let project = Project::new();
    project.on("tidy", "{every: 1d}").tick();
    std::fs::write(project.state("ledger.json"), "{").unwrap();
    project.sh("jsc-sessions").code(3).says(&["ledger.json"]).json_has(json!({"sessions": null}));
}
