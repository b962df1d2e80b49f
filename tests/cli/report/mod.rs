mod line;
mod table;
mod terminal;

use crate::support::{Checks, Sandbox, json};

const FORMS: [&str; 3] = ["jsc-report", "jsc-report --line", "jsc-report --json"];

#[test]
fn what_came_before_bad_input_is_still_rendered() {
    let sandbox = Sandbox::new();
    for form in FORMS {
        for rest in ["{\"tasks\": [", "oops", "[1]"] {
            let input = format!(r#"{{"tasks": [{{"title": "backup", "fail_count": 1}}]}} {rest}"#);
            sandbox.feed(form, input).code(3).prints(&["backup"]).says(&["jsc-report"]);
        }
    }
}

#[test]
fn a_stage_that_died_is_no_quiet_one() {
    let sandbox = Sandbox::new();
    for form in FORMS {
        let line = format!("{form} --expect tasks,deploys");
        sandbox.feed(&line, r#"{"tasks": []}"#).code(3).says(&["deploys"]);
        sandbox.feed(&line, r#"{"tasks": []} {"deploys": 0}"#).success().stderr("");
    }
}

#[test]
fn a_record_may_lack_keys() {
    let sandbox = Sandbox::new();
    for key in
        ["tasks", "sessions", "agents", "commands", "unreadable", "decisions", "runs", "problems"]
    {
        sandbox.feed("jsc-report", json!({key: [{}]}).to_string()).success().stderr("");
    }
    sandbox.feed("jsc-report", r#"{"heartbeat": {}, "scheduler": {}}"#).success().stderr("");
}

#[test]
fn no_value_can_steer_the_terminal() {
    let sandbox = Sandbox::new();
    let hostile = "a\x1b[2J\r\x07\u{9b}\u{202e}\u{2066}\nz";
    let input = json!({
        "heartbeat": {"state": "fresh", "cli": hostile, "session": hostile, "pid": hostile},
        "tasks": [{"title": hostile, "state": hostile, "next_run": hostile, "fail_count": 1}],
        "commands": [{"name": hostile, "when": hostile}],
        "unreadable": [{"skill": hostile, "file": hostile, "message": hostile}],
        "problems": [{"code": "unreadable", "message": hostile, "path": hostile}],
        hostile: 1,
    });
    sandbox.task(hostile, "fail_count=many");
    for line in ["jsc-report", "jsc-report --line", "jsc-tasks --failing 2>&1"] {
        let shown = sandbox.feed(line, input.to_string()).text();
        assert!(shown.contains("[2J"), "{line}: {shown}");
        assert!(
            !shown.contains(['\x1b', '\r', '\x07', '\u{9b}', '\u{202e}', '\u{2066}']),
            "{line}: {shown:?}"
        );
        assert!(!shown.contains("\nz"), "{line}: {shown}");
    }
}
