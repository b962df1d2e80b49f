//! When a job is due, whatever the calendar does.

use super::{explains, has};
use crate::support::{Checks, DAY, HOUR, MINUTE, Project, json};

/// Berlin's clocks go back at this moment, and forward at the other.
const AUTUMN: i64 = -61 * DAY - 8 * HOUR;
const SPRING: i64 = 93 * DAY - 8 * HOUR;

/// The starts that come of a tick at each of `times`, for a job switched on at the first.
fn starts_in_berlin(schedule: &str, times: impl Iterator<Item = i64>) -> Vec<String> {
    let (mut project, mut times) = (Project::new(), times.peekable());
    project.env("TZ", Some("Europe/Berlin"));
    project.at(*times.peek().unwrap()).set("--checkout here").on("tidy", schedule);
    times.for_each(|time| _ = project.at(time).tick());
    project.runs("started_at")
}

#[test]
fn an_interval_is_elapsed_time_across_the_repeated_hour() {
    let times = (-6..=6).map(|step| AUTUMN + step * 5 * MINUTE);
    let want = ["00:30", "00:45", "01:00", "01:15", "01:30"];
    let want = want.map(|time| format!("2026-10-25T{time}:00Z"));
    assert_eq!(starts_in_berlin("{every: 15m}", times), want);
}

#[test]
fn a_fixed_time_comes_once_a_day_across_both_changes_of_the_clocks() {
    let nights = |change: i64| {
        (-1..=1).flat_map(move |day| (-2..=2).map(move |half| change + day * DAY + half * HOUR / 2))
    };
    assert_eq!(
        starts_in_berlin("{cron: 30 2 * * *}", nights(AUTUMN)),
        ["2026-10-24T00:30:00Z", "2026-10-25T00:30:00Z", "2026-10-26T01:30:00Z"]
    );
    let starts = starts_in_berlin("{cron: 30 2 * * *}", nights(SPRING));
    let days: Vec<_> = starts.iter().map(|start| &start[..10]).collect();
    assert_eq!(days, ["2027-03-27", "2027-03-28", "2027-03-29"]);
}

#[test]
fn six_days_without_a_tick_make_one_run_a_job_and_show_as_a_gap() {
    let mut project = Project::new();
    project.on("hourly", "{cron: 0 * * * *}").on("often", "{every: 15m}");
    assert_eq!(project.tick(), ["not-yet", "started"]);
    project.at(6 * DAY).sh("jsc-runs --why often").success().prints(&["gap", "6d"]);
    assert_eq!(project.tick(), ["started", "started"]);
    assert_eq!(project.tick(), ["not-yet", "not-yet"]);
    for name in ["hourly", "often"] {
        let why = project.sh(&format!("jsc-runs --why {name}")).success();
        why.prints(&["gap", "6d", "2026-12-25 09:00:00 +00:00", "started", "not-yet"]);
    }
}

#[test]
fn a_wait_counts_from_the_last_start_whatever_its_result_and_ends_at_equality() {
    let mut project = Project::new();
    project.on("tidy", "{every: 1h}").job("exit 1").tick();
    let waiting = project.at(HOUR - 1).decision("");
    has(&waiting, json!({"outcome": "not-yet", "next": "2026-12-25T10:00:00Z"}));
    assert_eq!(project.at(HOUR).tick(), ["started"]);
}

#[test]
fn a_last_start_in_the_future_is_named_and_delays_by_one_interval() {
    let mut project = Project::new();
    project.at(365 * DAY).on("tidy", "{every: 1h}").tick();
    assert_eq!(project.at(0).tick(), ["not-yet"]);
    explains(&project.decision(""), &["future", "2027-12-25"]);
    assert_eq!(project.at(HOUR - 1).tick(), ["not-yet"]);
    assert_eq!(project.at(HOUR).tick(), ["started"]);
    assert_eq!(project.at(2 * HOUR).tick(), ["started"]);
}

#[test]
fn a_cron_time_that_passed_while_it_was_off_does_not_run() {
    let mut project = Project::new();
    project.on("report", "{cron: 0 12 * * *, timezone: Asia/Taipei}").set("report --off");
    project.at(3 * DAY).set("report --on");
    has(&project.decision(""), json!({"outcome": "not-yet", "next": "2026-12-29T04:00:00Z"}));
}

#[test]
fn a_run_that_a_person_typed_counts_against_the_schedule() {
    let project = Project::new();
    project.on("tidy", "{every: 1h}");
    project.sh("jsc-start --record 'please /tidy'; JSC_RUN=1-a jsc-start --record /tidy").silent();
    has(&project.decision(""), json!({"outcome": "start"}));
    project.sh("jsc-start --record '/tidy the parser'").success().silent();
    has(&project.decision(""), json!({"outcome": "not-yet", "next": "2026-12-25T10:00:00Z"}));
    assert!(project.runs("id").is_empty());
}

#[test]
fn coming_starts_are_listed_without_running_a_check() {
    let project = Project::new();
    project.on("tidy", "{every: 3d, when: touch ../ran}");
    let days = ["25", "28", "31"].map(|day| format!("2026-12-{day}T09:00:00Z"));
    has(&project.decision("--ahead 7d"), json!({"ahead": days}));
    assert!(!project.path("../ran").exists());
}

#[test]
fn a_check_that_finds_no_work_uses_up_its_cron_time_and_one_that_fails_does_not() {
    let mut project = super::watching("cron: '0 * * * *', each: true", "exit 2");
    let item = |key: &str| format!(r#"echo '[{{"for":"{key}","text":"x"}}]'"#);
    for (minute, check, outcome) in [
        (60, "exit 2".into(), "check-failed"),
        (61, "true".into(), "no-work"),
        (62, item("a"), "not-yet"),
        (120, item("a"), "started"),
        (180, item("a"), "skipped"),
        (181, item("b"), "not-yet"),
        (240, item("b"), "started"),
    ] {
        project.write("../check", check);
        assert_eq!(project.at(minute * 60).tick(), [outcome], "at minute {minute}");
    }
}
