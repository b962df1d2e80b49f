//! The brakes on spending: backoff, no progress and the usage limit.

mod budgets;
mod pin;
mod stranger;

use super::{explains, has, mentions, watching};
use crate::support::{Checks, DAY, HOUR, MINUTE, NOW, Project, Value, json};

/// The job is held with `code` and all of `words`, wherever a person may look. `until` is in
/// UTC, such as `25 09:01` for that day of December.
#[track_caller]
fn shows(project: &Project, name: &str, code: &str, until: Option<&str>, words: &[&str]) {
    let decision = project.decision(&format!("--only {name}"));
    let next = until.map(|until| format!("2026-12-{}:00Z", until.replace(' ', "T")));
    has(&decision, json!({"outcome": "held", "code": code, "next": next}));
    let end = format!("Held until {}", until.map(|at| format!("2026-12-{at}")).unwrap_or_default());
    let words = [words, &[&end]].concat();
    explains(&decision, &words);
    project.sh("jsc-status").prints(&[code]).prints(&words);
    let why = project.sh(&format!("jsc-runs --why {name}")).success().text();
    let (journal, now) = why.trim_end().rsplit_once("now  held").expect(&why);
    mentions(journal, &[&format!("held ({code})")]);
    mentions(now, &words);
}

/// Ticks once in each of the first so many minutes, and returns those in which a run started.
fn minutes_with_a_start(project: &Project, minutes: i64) -> Vec<i64> {
    let times: Vec<_> = (0..minutes).map(|minute| (NOW + minute * MINUTE).to_string()).collect();
    for times in times.chunks(60) {
        project.sh(&format!("for JSC_NOW in {}; do jsc-tick --wait; done", times.join(" ")));
    }
    let minute = |at: &String| {
        let number = |digits: &str| digits.parse::<i64>().unwrap();
        (number(&at[11..13]) - 9) * 60 + number(&at[14..16])
    };
    project.runs("started_at").iter().map(minute).collect()
}

fn list(project: &Project, items: Value) -> &Project {
    project.write("../check", format!("echo '{items}'"));
    project
}

/// Puts a stand-in for Claude Code in the runner's place. It prints the events of [`answer`].
fn on_claude(project: &Project) -> &Project {
    project.script("claude", r#"cat >/dev/null; cat "$DESK/events""#);
    project.set("--runner default")
}

fn answer(project: &Project, events: &[Value]) {
    let init = json!({"type": "system", "subtype": "init", "session_id": "s"});
    let events = [init, json!({"type": "assistant"})].into_iter().chain(events.iter().cloned());
    project.write("../events", events.map(|event| format!("{event}\n")).collect::<String>());
}

/// The last event of a success, with what the whole conversation has cost.
fn costing(usd: f64) -> [Value; 1] {
    [json!({"type": "result", "subtype": "success", "is_error": false, "total_cost_usd": usd})]
}

fn usage_limit(reset: Option<i64>) -> [Value; 2] {
    let info = json!({"status": "rejected", "resetsAt": reset});
    [
        json!({"type": "rate_limit_event", "rate_limit_info": info}),
        json!({"type": "result", "is_error": true, "api_error": "usage_limit_reached",
               "result": "You've hit your limit"}),
    ]
}

#[test]
fn a_run_that_always_fails_starts_nine_times_in_eight_hours_and_one_success_clears_it() {
    let mut project = watching("", "echo work");
    project.set("--checkout here").job("echo 'no luck' >&2; exit 1");
    assert_eq!(minutes_with_a_start(&project, 480), [0, 1, 3, 7, 15, 31, 63, 127, 255]);
    project.at(480 * MINUTE).sh("jsc-status").prints(&["已連續失敗 9 次"]);
    shows(&project, "watch", "backoff", Some("25 17:31"), &["last 9 runs failed", "no luck"]);

    assert_eq!(project.at(511 * MINUTE).job("").tick(), ["started"]);
    has(&project.decision(""), json!({"outcome": "start", "fail_count": 0}));
    assert!(!project.sh("jsc-status").text().contains("已連續失敗"));
    project.job("exit 1").tick();
    has(&project.decision(""), json!({"code": "backoff", "next": "2026-12-25T17:32:00Z"}));
}

#[test]
fn a_lost_run_backs_off_from_its_start_and_no_check_runs_meanwhile() {
    let mut project = watching("", "echo . >>../checks; echo work");
    project.hold().tick();
    let (agent, supervisor) = project.pids(&project.await_start(1));
    project.kill(&[&supervisor, &agent]);
    assert_eq!(project.at(MINUTE - 1).release().tick(), ["held backoff"]);
    shows(&project, "watch", "backoff", Some("25 09:01"), &["was lost"]);
    assert_eq!(project.read("../checks"), ".\n");
    assert_eq!(project.at(MINUTE).tick(), ["started"]);
}

#[test]
fn a_clock_that_is_set_back_does_not_stretch_a_backoff() {
    let mut project = watching("", "echo work");
    project.at(365 * DAY).job("exit 1").tick();
    assert_eq!(project.at(0).tick(), ["held backoff"]);
    assert_eq!(project.at(MINUTE).tick(), ["started"]);
}

#[test]
fn runs_without_progress_climb_the_ladder_and_other_output_starts_one_at_once() {
    let mut project = watching("", "echo same");
    assert_eq!(minutes_with_a_start(&project, 12), [0, 1, 2, 3, 5, 9]);
    project.at(12 * MINUTE);
    shows(&project, "watch", "no-progress", Some("25 09:17"), &["6 runs", "no commit"]);
    project.sh("jsc-set watch --on").prints(&["first run: not while it is held", "no commit"]);
    project.write("../check", "echo other");
    for want in ["started", "started", "started", "held no-progress"] {
        assert_eq!(project.tick(), [want]);
    }
    project.write("../check", "");
    assert_eq!(project.tick(), ["no-work"]);
    assert!(!project.sh("jsc-status").text().contains("no-progress"));
}

#[test]
fn a_commit_is_progress_in_either_kind_of_checkout() {
    for checkout in ["fresh", "here"] {
        let project = watching("", "echo same");
        project.set(&format!("--checkout {checkout}"));
        for job in ["", "", "git commit -q --allow-empty -m work", "", "", ""] {
            assert_eq!(project.job(job).tick(), ["started"], "{checkout}");
        }
        assert_eq!(project.tick(), ["held no-progress"], "{checkout}");
    }
}

#[test]
fn a_run_that_is_resumed_without_progress_is_held_alone() {
    let mut project = watching("each: true", "");
    list(&project, json!([{"for": "a", "text": "begin"}])).tick();
    let again = json!({"run": project.await_start(1), "text": "again"});
    list(&project, json!([again]));
    for second in 1..=3 {
        assert_eq!(project.at(HOUR + second).tick(), ["resumed"]);
    }
    list(&project, json!([again, {"for": "b", "text": "begin"}]));
    assert_eq!(project.at(HOUR + 4).tick(), ["held no-progress", "started"]);
}

#[test]
fn no_brake_lifts_both_ladders_but_no_budget() {
    for (job, held) in [("exit 1", "held backoff"), ("", "held no-progress")] {
        let project = watching("", "echo same");
        project.set("--no-brake --checkout here").job(job);
        (0..4).for_each(|_| assert_eq!(project.tick(), ["started"]));
        assert_eq!(project.set("watch --brake").tick(), [held]);
        assert_eq!(project.set("watch --no-brake --runs-per-day 4").tick(), ["held budget"]);
    }
}

#[test]
fn a_person_can_start_a_held_job() {
    let project = watching("", "echo work");
    project.set("watch --runs-per-day 1").job("exit 1").tick();
    assert_eq!(project.tick(), ["held backoff"]);
    assert_eq!(project.job("").outcomes("jsc-start --now watch --wait"), ["started"]);
    has(&project.decision(""), json!({"code": "budget", "fail_count": 0}));
}

#[test]
fn a_usage_limit_gives_back_the_schedule_and_last_run_and_holds_only_its_agent() {
    let mut project = watching("every: 1d", r#"echo "$LAST_RUN" >../since; echo work"#);
    // The model never answers.
    on_claude(&project)
        .write("../events", usage_limit(Some(NOW + 5 * HOUR)).map(|it| format!("{it}\n")).concat());
    project.at(HOUR).tick();
    assert_eq!(project.runs("state"), ["limited"]);
    assert_eq!(project.set("--no-brake").tick(), ["held usage-limit"]);
    shows(&project, "watch", "usage-limit", Some("25 14:00"), &["claude-code met its usage limit"]);
    has(&project.set("--runner true").decision(""), json!({"outcome": "start", "fail_count": 0}));

    answer(project.set("--runner default"), &costing(0.1));
    assert_eq!(project.at(5 * HOUR).tick(), ["started"]);
    assert_eq!(project.read("../since"), "2026-12-25T09:00:00Z\n");
    assert_eq!(project.runs("state"), ["limited", "ok"]);
}

#[test]
fn a_run_that_meets_the_limit_halfway_goes_on_in_place_of_a_new_one() {
    let mut project = watching("", "echo work");
    answer(on_claude(&project), &usage_limit(Some(NOW + 5 * HOUR)));
    project.tick();
    answer(&project, &costing(0.1));
    assert_eq!(project.at(4 * HOUR).tick(), ["held usage-limit"]);
    assert_eq!(project.at(5 * HOUR).tick(), ["cap-reached"]);
    assert_eq!(project.runs("state"), ["ok"]);
    has(&project.last_run(), json!({"attempts": 2}));
}

#[test]
fn a_usage_limit_without_a_reset_lasts_an_hour_and_its_damaged_file_holds_too() {
    let mut project = watching("", "echo work");
    answer(on_claude(&project), &usage_limit(None));
    project.tick();
    has(&project.decision(""), json!({"code": "usage-limit", "next": "2026-12-25T10:00:00Z"}));
    project.at(HOUR).write("../jsc/limits/claude-code.json", "{");
    has(&project.decision(""), json!({"code": "damaged-state"}));
    project.sh("jsc-status").prints(&["limits/claude-code.json", "remove it"]);
}
