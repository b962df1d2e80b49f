//! `jsc-report --by`.

use super::*;

fn runs() -> String {
    let run = |command, at, state, review: Value, cost: Value| {
        json!({"command": command, "project": "/repo", "started_at": at, "state": state,
               "review": review, "cost_usd": cost})
    };
    let (early, late) = ("2026-12-24T01:00:00Z", "2026-12-24T23:00:00Z");
    json!({"runs": [
        run("tidy", early, "ok", json!("merged"), json!(0.1)),
        run("tidy", early, "ok", json!("merged"), json!(0.2)),
        run("tidy", late, "timed-out", json!("dropped"), json!(0.3)),
        run("docs", late, "ok", json!("open"), json!(1.5)),
        run("docs", late, "lost", Value::Null, Value::Null),
    ]})
    .to_string()
}

#[test]
fn runs_are_summed_by_job_project_or_local_day() {
    let sandbox = Sandbox::new();
    let sum = |line: &str| sandbox.feed(line, runs()).success();
    sum("jsc-report --by command --json").json_has(json!({"groups": [
        {"key": "docs", "runs": 2, "failed": 1, "open": 1, "merged": 0, "dropped": 0,
         "cost_usd": 1.5, "cost_unknown": 1, "usd_per_merged": null},
        {"key": "tidy", "runs": 3, "failed": 1, "open": 0, "merged": 2, "dropped": 1,
         "cost_usd": 0.6, "cost_unknown": 0, "usd_per_merged": 0.3},
    ]}));
    sum("jsc-report --by project").prints(&["/repo", "$2.10 + ?", "$1.05 + ?"]);
    sum("TZ=XXX-2 jsc-report --by day --json").json_has(json!({"groups": [
        {"key": "2026-12-24", "runs": 2}, {"key": "2026-12-25", "runs": 3},
    ]}));
}

#[test]
fn what_is_unknown_is_not_counted_as_nothing() {
    let sandbox = Sandbox::new();
    for (input, groups) in [
        ("", json!([])),
        (r#"{"runs":null}"#, Value::Null),
        (r#"{"runs":[{"command":"old"}]}"#, json!([{"runs": 1, "open": null, "cost_usd": null}])),
    ] {
        sandbox.feed("jsc-report --by command --json", input).json_has(json!({"groups": groups}));
    }
    sandbox.sh("jsc-report --by colour").code(64);
}
