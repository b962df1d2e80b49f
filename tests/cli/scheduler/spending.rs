//! When runs may spend: windows, the reserve, retries, outages, and jobs that run once.

use crate::support::*;

/// A project whose daily job `tidy` is run by a stand-in for Claude Code that prints `$DESK/events`.
fn with_agent(settings: &str) -> Project {
    let project = Project::new();
    project.script(
        "claude",
        r#"printf '%s\n' "$@" >>"$DESK/args"; cat >/dev/null; . "$DESK/job"; cat "$DESK/events""#,
    );
    project.on("tidy", "{every: 1d}").set(&format!("--runner default {settings}"));
    project
}

/// Has the stand-in answer, report these rate limits, and say that its conversation has cost so much.
fn answers(project: &Project, limits: Value, usd: f64) {
    let events = [
        json!({"type": "rate_limit_event", "rate_limit_info": limits}),
        json!({"type": "assistant", "message": {"content": []}}),
        json!({"type": "result", "result": "Done.", "total_cost_usd": usd}),
    ];
    project.write("../events", events.map(|event| format!("{event}\n")).concat());
}

fn used(name: &str, share: f64, resets_in: i64) -> Value {
    json!({"unifiedWindows": {name: {"utilization": share, "resetsAt": NOW + resets_in}}})
}

#[test]
fn outside_its_window_a_due_job_is_held_and_its_check_does_not_run() {
    let mut project = Project::new();
    project
        .set("--window '10PM–7am'")
        .on("tidy", r#"{every: 1h, when: 'echo ran >>"$DESK/checks"; echo work'}"#);
    has(
        &project.decision(""),
        json!({"outcome": "held", "code": "window", "next": "2026-12-25T22:00:00Z"}),
    );
    project
        .sh("jsc-tick; jsc-runs --why tidy; jsc-status")
        .prints(&["held (window)", "its --window is 22:00-07:00"]);
    assert!(project.lines("checks").is_empty());
    assert_eq!(project.at(13 * HOUR).tick(), ["started"]);
    assert_eq!(project.at(22 * HOUR - 1).tick(), ["started"]);
    has(&project.decision(""), json!({"outcome": "not-yet", "next": "2026-12-26T22:00:00Z"}));
    assert_eq!(project.at(24 * HOUR).outcomes("jsc-start --now tidy --wait"), ["started"]);
}

#[test]
fn the_coming_starts_keep_to_the_window() {
    let project = Project::new();
    project.set("--window 'Mon-Fri 22:00-07:00, Sun'").on("tidy", "{every: 12h}");
    has(
        &project.decision("--ahead 4d"),
        json!({"ahead": ["2026-12-25T22:00:00Z", "2026-12-27T00:00:00Z", "2026-12-27T12:00:00Z", "2026-12-28T22:00:00Z"]}),
    );
    project.sh("jsc-set --window 10-7").code(64).says(&["morning or the evening", "22:00-07:00"]);
}

#[test]
fn a_revival_and_a_brief_wait_for_the_window() {
    let mut project = Project::new();
    project.on("tidy", "{every: 1d}").hold().tick();
    let run = project.await_start(1);
    project.set("--window 22-7").sh("jsc-ctl resume-at 1h").success();
    project.release();
    project.at(2 * HOUR).tick();
    has(&project.last_run(), json!({"state": "suspended"}));
    project.at(13 * HOUR).tick();
    has(&project.last_run(), json!({"state": "ok", "attempts": 2}));
    let brief = project.at(DAY).sh(&format!("jsc-ctl handoff {run} --json")).json()["brief"].take();
    assert_eq!(project.outcomes(&format!("jsc-start --from {brief}")), ["held window"]);
}

#[test]
fn whoever_tries_to_switch_a_setting_off_is_told_how_to_remove_it() {
    let project = Project::new();
    for setting in ["--window off", "--reserve None", "--max-open never"] {
        project.sh(&format!("jsc-set {setting}")).code(64).says(&["`default` removes the setting"]);
    }
}

#[test]
fn the_reserve_holds_until_the_window_that_is_short_resets() {
    let mut project = with_agent("--reserve 20% --every 1m");
    mentions(project.decision("")["message"].as_str().unwrap(), &["--reserve has no effect"]);
    answers(&project, used("five_hour", 0.79, 4 * HOUR), 0.0);
    project.tick();
    answers(&project, used("five_hour", 0.8, 4 * HOUR), 0.0);
    assert_eq!(project.at(MINUTE).tick(), ["started"]);
    has(
        &project.at(HOUR + MINUTE).decision(""),
        json!({"code": "quota", "next": "2026-12-25T13:00:00Z"}),
    );
    project.sh("jsc-status").prints(&["80% of 5h used, 1h ago"]);
    assert_eq!(project.decision("--ahead 1d")["ahead"][0], "2026-12-25T13:00:00Z");
    assert_eq!(project.at(4 * HOUR).tick(), ["started"]);
}

#[test]
fn the_weeks_use_may_be_half_a_day_ahead() {
    let mut project = with_agent("--reserve 0 --every 1m");
    // Half of the plan is used after one day, and half is due after three and a half.
    answers(&project, used("seven_day", 0.5, 6 * DAY), 0.0);
    project.tick();
    has(
        &project.at(2 * DAY).decision(""),
        json!({"code": "quota", "next": "2026-12-27T09:00:01Z"}),
    );
    assert_eq!(project.at(2 * DAY + 1).tick(), ["started"]);
}

#[test]
fn any_reserve_holds_after_paid_extra_usage() {
    let mut project = with_agent("--every 1m");
    answers(
        &project,
        json!({"status": "rejected", "isUsingOverage": true, "resetsAt": NOW + 2 * HOUR}),
        0.0,
    );
    project.tick();
    has(&project.at(HOUR).decision(""), json!({"outcome": "start"}));
    has(
        &project.set("--reserve 0").decision(""),
        json!({"code": "quota", "next": "2026-12-25T11:00:00Z"}),
    );
}

#[test]
fn a_runs_budget_is_shared_by_its_rounds() {
    let project = with_agent("--usd-per-run 1 --effort High --verify false --fix-rounds 9");
    answers(&project, json!({}), 0.6);
    let run = project.run_now("tidy", "echo more >>file");
    let args = project.lines("args");
    let after = |flag: &str| {
        args.windows(2).filter(|pair| pair[0] == flag).map(|pair| &*pair[1]).collect::<Vec<_>>()
    };
    assert_eq!((after("--max-budget-usd"), after("--effort")), (vec!["1", "0.4"], vec!["high"; 2]));
    mentions(run["message"].as_str().unwrap(), &["used up its --usd-per-run"]);
    project
        .sh("jsc-set --agent codex")
        .says(&["codex reports no cost, so --usd-per-run does not bound"]);
}

#[test]
fn an_outage_does_not_use_up_the_night() {
    for (error, next) in [
        (json!({"api_error": "connection_failed"}), "started"),
        (json!({"api_error_status": 529}), "started"),
        (json!({"api_error_status": 401}), "held budget"),
    ] {
        let mut project = with_agent("--runs-per-day 1");
        let mut result = json!({"type": "result", "is_error": true, "result": "API Error"});
        result.as_object_mut().unwrap().extend(error.as_object().unwrap().clone());
        project.write("../events", format!("{result}\n")).tick();
        assert_eq!(project.tick(), ["held backoff"]);
        assert_eq!(project.at(MINUTE).tick(), [next], "{error}");
    }
}

#[test]
fn retries_give_the_work_back_so_many_times_in_a_row() {
    let mut project = Project::new();
    project
        .set("--retries 2")
        .on(
            "tidy",
            r#"{every: 1d, each: true, when: 'echo "[{\"for\":\"a\",\"text\":\"$LAST_RUN\"}]"'}"#,
        )
        .job("exit 1");
    for (at, outcome) in [
        (1, "started"),
        (2, "held backoff"),
        (61, "started"),
        (181, "started"),
        (HOUR, "not-yet"),
        (2 * DAY, "skipped"),
    ] {
        assert_eq!(project.at(at).tick(), [outcome], "at {at}");
    }
    let told: Vec<_> = project.starts().iter().map(|run| project.told(run)).collect();
    assert_eq!(told, [&*told[0]; 3]);
}

#[test]
fn a_job_with_a_time_runs_once() {
    let mut project = Project::new();
    project
        .set("--every 1h")
        .sh("jsc-add once --prompt 'Do it.' --at 02:00 --verify true --on")
        .success()
        .prints(&["once is on", "first run: 2026-12-26 02:00:00"]);
    has(
        &project.decision("--ahead 9d"),
        json!({"outcome": "not-yet", "pace": "once", "ahead": ["2026-12-26T02:00:00Z"]}),
    );
    assert_eq!(project.at(3 * DAY).tick(), ["started"]);
    assert_eq!(project.at(9 * DAY).tick(), ["done"]);
    has(&project.decision("--ahead 9d"), json!({"ahead": []}));
    project.at(10 * DAY).sh("jsc-add once --replace --prompt Again. --at now").success();
    assert_eq!(project.tick(), ["started"]);
    project.sh("jsc-add late --prompt x --at 2026-01-01").code(64).says(&["in the past"]);
}

#[test]
fn jsc_add_writes_every_kind_of_row_and_can_edit_it() {
    let project = Project::new();
    project.sh(r#"jsc-add a --prompt x --cron '0 3 * * 1-5' --when 'echo []' --each --verify 'make "it" # ---'"#).success();
    project.sh("jsc-schedule").json_has(json!({"commands": [{"cron": "0 3 * * 1-5", "each": true, "verify": "make \"it\" # ---", "editable": true}]}));
    project.sh("jsc-add b --prompt x --cron 'every night'").code(64);
    project.sh("jsc-add b --prompt x --every 1d --at 3h").code(64);
}
