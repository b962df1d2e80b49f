//! `--line`, and `--json`, which says the same.

use crate::support::{Checks, Sandbox, Value, json};

const UNKNOWN: &str = "jsc · daemon ? · sessions ? · tasks ? · agents ?";

fn pulse(key: &str, state: &str) -> String {
    let (state, problem) = match state {
        "no-directory" => ("absent", json!({"code": state})),
        _ => (state, Value::Null),
    };
    json!({key: {"state": state, "problem": problem}}).to_string()
}

#[test]
fn counts_come_from_any_key() {
    let sandbox = Sandbox::new();
    for (input, counts, exit) in [
        (r#"{"z": 1, "a": [7, 8]} {"m": 0}"#, " · z 1 · a 2 · m 0", 0),
        (r#"{"a": 1} {"a": 2} {"a": [{}]}"#, " · a 4", 0),
        (r#"{"a": 1, "a": 2}"#, " · a 3", 0),
        (r#"{"a": 1} {"a": null} {"a": 2}"#, " · a ?", 1),
        (r#"{"root": null, "clashes": ["x"], "problems": [], "commands": [], "runs": []}"#, "", 0),
        (r#"{"commands": [{"name": "a"}, {"name": "b"}]}"#, " · commands 2", 0),
        (r#"{"decisions": [{"command": "a", "outcome": "off"}]}"#, " · commands 1", 0),
        (r#"{"runs": [{"id": "a", "state": "ok"}]}"#, "", 0),
        (r#"{"agents": null}"#, "", 0),
        (r#"{"tasks": []} {"tasks": null}"#, "", 1),
    ] {
        sandbox.feed("jsc-report --line", input).code(exit).stdout(format!("{UNKNOWN}{counts}\n"));
    }
    let run = sandbox.feed(
        "jsc-report --line --name odin",
        r#"{"tasks": 3, "sessions": 0, "agents": 2} {"tasks": [{}]}"#,
    );
    run.success().stdout("odin · daemon ? · sessions 0 · tasks 4 · agents 2\n");
}

#[test]
fn the_daemon_is_up_when_every_pulse_that_exists_is_fresh() {
    let sandbox = Sandbox::new();
    for (heartbeat, scheduler, daemon, exit) in [
        ("fresh", "fresh", "up", 0),
        ("fresh", "no-directory", "up", 0),
        ("no-directory", "fresh", "up", 0),
        ("fresh", "stale", "down", 2),
        ("absent", "fresh", "down", 2),
        ("no-directory", "no-directory", "down", 2),
    ] {
        let input = pulse("heartbeat", heartbeat) + &pulse("scheduler", scheduler);
        let want = UNKNOWN.replace("daemon ?", &format!("daemon {daemon}")) + "\n";
        sandbox.feed("jsc-report --line", input).code(exit).stdout(want);
    }
    let overruled = pulse("heartbeat", "stale") + r#"{"daemon": "up"}"#;
    sandbox.feed("jsc-report --line", overruled).success().prints(&["daemon up"]);
}

#[test]
fn details_come_worst_first() {
    let input = json!({
        "sessions": [
            {"name": "i", "state": "idle"}, {"name": "l", "state": "live"},
            {"name": "b", "state": "blocked"}, {"name": "a", "state": "absent"},
        ],
        "decisions": [{"command": "h", "outcome": "held", "code": "backoff"}],
        "tasks": [
            {"file": "odd", "problem": {"code": "no-keys"}}, {"title": "healthy", "fail_count": 0},
            {"title": "t", "id": "unused", "fail_count": 3}, {"id": "id", "file": "unused", "fail_count": 2},
        ],
        "unreadable": [{"skill": "typo", "file": "unused"}],
    });
    Sandbox::new().feed("jsc-report --line", input.to_string()).code(1).stdout(
        "jsc · daemon ? · sessions 4 (1 live, 1 idle, 1 blocked, 1 absent) · tasks 4 (2 failing) · agents ? \
         · commands 1 · absent a · blocked b · failing t ×3 · failing id ×2 · broken odd · broken typo \
         · held h · live l · idle i\n",
    );
}

#[test]
fn a_label_is_clipped_to_40_code_points() {
    let sandbox = Sandbox::new();
    for (length, label) in [(40, "字".repeat(40)), (41, "字".repeat(39) + "…")] {
        let input = json!({"sessions": [{"name": "字".repeat(length), "state": "live"}]});
        sandbox
            .feed("jsc-report --line", input.to_string())
            .prints(&[&format!(" · live {label}\n")]);
    }
}

#[test]
fn every_bound_keeps_as_many_details_as_fit() {
    let sandbox = Sandbox::new();
    let details: Vec<_> = (0..12).map(|number| format!(" · live 工{number}")).collect();
    let sessions: Value =
        (0..12).map(|number| json!({"name": format!("工{number}"), "state": "live"})).collect();
    let input = json!({"sessions": sessions}).to_string();
    let whole = sandbox.feed("jsc-report --line", &input).text();
    let counts = whole.trim_end().strip_suffix(&details.concat()).unwrap();
    let keeping = |kept: usize| match details.len() - kept {
        0 => format!("{counts}{}", details.concat()),
        more => format!("{counts}{} (+{more} more)", details[..kept].concat()),
    };
    for bound in counts.chars().count() - 1..=whole.chars().count() {
        let best =
            (0..=details.len()).rev().map(keeping).find(|line| line.chars().count() <= bound);
        let run = sandbox.feed(&format!("jsc-report --line --bound {bound}"), &input);
        match best {
            Some(line) => run.success().stdout(line + "\n"),
            None => run.code(5).prints(&[counts]),
        };
    }
}

#[test]
fn the_exit_is_that_of_the_gravest_fact() {
    let sandbox = Sandbox::new();
    for (input, exit) in [
        (r#"{"daemon": "down"} oops"#, 3),
        (r#"{"daemon": "down", "sessions": null}"#, 2),
        (r#"{"sessions": null, "tasks": [{"fail_count": 1}]}"#, 3),
        (r#"{"sessions": [{"state": "absent"}]}"#, 1),
        (r#"{"unreadable": [{"skill": "typo"}]}"#, 1),
        (r#"{"decisions": [{"command": "a", "outcome": "check-failed"}]}"#, 1),
        (r#"{"sessions": [{"state": "blocked"}]}"#, 0),
    ] {
        sandbox.feed("jsc-report --line", input).code(exit);
        sandbox.feed("jsc-report --json", input).code(exit);
        sandbox.feed("jsc-report --line --bound 10", input).code(5);
    }
}

#[test]
fn json_has_the_lines_facts() {
    let input = r#"{"daemon": "up", "tasks": [{"title": "t", "problem": {}}], "deploys": 2}"#;
    Sandbox::new().feed("jsc-report --json --name odin", input).code(1).json_has(json!({
        "name": "odin", "daemon": "up",
        "counts": {"sessions": null, "tasks": 1, "agents": null, "deploys": 2},
        "details": [{"state": "broken", "label": "t"}],
    }));
}
