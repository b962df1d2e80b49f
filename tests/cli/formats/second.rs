//! Format 2, with results, events, usage figures and the machine's settings.

use super::unpack;
use crate::support::{Checks, DAY, HOUR, MINUTE, Project, has, json, wait_until};

/// Importing the history gives each commit the id that the records know it by.
const IMPORT: &str = "git fast-import --quiet --force <../repo.fast-export && git reset -q --hard && \
    git push -qf origin 'refs/remotes/origin/jsc/*:refs/heads/jsc/*' main && cp ../jsc-id .git";

/// A project a minute after six runs. Its notifier and its forge fail until `~/online` exists.
fn format_2() -> Project {
    let mut project = unpack("format-2");
    project.at(MINUTE).sh(IMPORT).success();
    project
}

#[test]
fn the_settings_are_all_there() {
    let project = format_2();
    project.sh("jsc-set").success().json_has(json!({"picks": [
        {"setup": "true", "verify": "test ! -e broken", "fix_rounds": 1, "protect": ["docs/*"],
         "tests": ["t/*"], "max_open": 9, "retries": 1},
        {"command": "ask", "reserve": 20, "usd_per_run": 2.0, "effort": "high"},
        {"command": "ship", "publish": "pr"},
        {"command": "tidy", "window": "Mon-Fri 22:00-07:00"},
    ]}));
    let global = json!({"picks": [{"usd_per_day": 30.0, "notify_on": ["question"]}]});
    project.sh("jsc-set --global").success().json_has(global);
}

#[test]
fn the_results_are_all_there() {
    let project = format_2();
    project.sh("jsc-runs").success().json_has(json!({"problems": [], "runs": [
        {"state": "failed", "step": "publish", "review": "open", "verify": {"outcome": "passed"}},
        {"result": "question", "question": "Keep the old name?", "cost_usd": 0.25},
        {"step": "verify", "review": "open", "verify": {"outcome": "failed", "exit": 1}},
        {"state": "ok", "review": "open", "answer": "Add c", "changes": {"commits": 1, "added": 1}},
        {"review": "dropped"},
        {"review": "merged"},
    ]}));
    project.sh("jsc-review show 2").success().prints(&["Not b."]);
    project.sh("jsc-review merge 3 && test -e c").success();
}

#[test]
fn the_usage_figures_still_hold_a_job() {
    let project = format_2();
    let held = json!({"code": "quota", "next": "2026-12-25T13:00:00Z"});
    has(&project.set("ask --every 1m").decision("--only ask"), held);
}

#[test]
fn the_waiting_event_is_sent_and_the_publish_step_is_repeated() {
    let mut project = format_2();
    project.at(HOUR).write("../home/online", "").tick();
    assert!(project.read("../home/sent").contains(r#""event":"question""#));
    has(&project.settle().last_run(), json!({"state": "ok", "pr": "https://forge.example/pull/1"}));
}

#[test]
fn the_dropped_work_is_kept_for_its_thirty_days() {
    let mut project = format_2();
    for (days, kept) in [(29, 1), (31, 0)] {
        project.at(days * DAY).sh("jsc-start --now tidy --wait");
        project.settle();
        wait_until("old drops are pruned", || {
            project.git("for-each-ref 'refs/jsc/dropped/2-*'").lines().count() == kept
        });
    }
}
