//! `--runs-per-day`, `--usd-per-day` and `--max-running`, for a job and for the project.

use super::{answer, costing, has, list, on_claude, shows, watching};
use crate::support::{Checks, DAY, HOUR, Project, json};

fn with_two_commands() -> Project {
    let project = Project::new();
    project.on("lint", "{every: 1h}").on("tidy", "{every: 1h}");
    project
}

/// Jobs are started side by side, so which of them gets the last place is open.
fn sorted(mut outcomes: Vec<String>) -> Vec<String> {
    outcomes.sort();
    outcomes
}

#[test]
fn a_jobs_runs_are_counted_over_the_last_24_hours() {
    let mut project = with_two_commands();
    project.set("tidy --runs-per-day 2").tick();
    project.at(HOUR).tick();
    assert_eq!(project.at(DAY - 1).tick(), ["started", "held budget"]);
    shows(&project, "tidy", "budget", Some("26 09:00"), &["2 runs", "its --runs-per-day is 2"]);
    assert_eq!(project.at(DAY).tick(), ["not-yet", "started"]);
    has(&project.decision("--only tidy"), json!({"next": "2026-12-26T10:00:00Z"}));
}

#[test]
fn without_a_job_a_budget_bounds_the_projects_total() {
    let mut project = with_two_commands();
    project.set("--runs-per-day 3").set("tidy --runs-per-day 50").tick();
    assert_eq!(sorted(project.at(HOUR).tick()), ["held budget", "started"]);
    assert_eq!(project.at(2 * HOUR).tick(), ["held budget", "held budget"]);
    shows(&project, "tidy", "budget", Some("26 09:00"), &["3 runs", "the project's"]);
    assert_eq!(project.set("--runs-per-day default").tick(), ["started", "started"]);
}

#[test]
fn max_running_holds_until_a_run_ends() {
    let project = with_two_commands();
    project.set("--max-running 1").hold();
    assert_eq!(sorted(project.tick()), ["held budget", "started"]);
    project.tick();
    shows(&project, "tidy", "budget", None, &["1 in flight", "--max-running is 1", "a run ends"]);
    assert_eq!(sorted(project.release().tick()), ["not-yet", "started"]);
}

#[test]
fn items_past_a_budget_wait_and_are_found_again() {
    let check = r#"[ "$LAST_RUN" != "$SWITCHED_ON" ] ||
        echo '[{"for":"a","text":"A"},{"for":"b","text":"B"},{"for":"c","text":"C"}]'"#;
    let mut project = watching("each: true, agents: 3", check);
    project.set("watch --runs-per-day 2");
    assert_eq!(project.at(HOUR).tick(), ["started", "started", "held budget"]);
    assert_eq!(project.at(HOUR + DAY).tick(), ["skipped", "skipped", "started"]);
}

#[test]
fn a_run_that_was_resumed_twice_costs_its_total_once() {
    let mut project = watching("each: true", "");
    answer(on_claude(&project).set("watch --usd-per-day 3.5"), &costing(1.0));
    list(&project, json!([{"for": "a", "text": "begin"}])).tick();
    let run = project.runs("id").remove(0);
    for total in [2, 3] {
        answer(list(&project, json!([{"run": run, "text": "more"}])), &costing(total as f64));
        assert_eq!(project.at(total * HOUR).tick(), ["resumed"]);
    }
    project.sh("jsc-runs").json_has(json!({"runs": [{"cost_usd": 3.0, "attempts": 3}]}));
    has(&project.decision(""), json!({"outcome": "resume"}));
    assert_eq!(project.set("--usd-per-day 3").tick(), ["held budget"]);
    shows(&project, "watch", "budget", Some("26 09:00"), &["$3.00", "--usd-per-day is 3"]);
    has(&project.at(DAY).decision(""), json!({"outcome": "resume"}));
}

#[test]
fn a_dollar_budget_warns_where_no_cost_is_reported() {
    let project = watching("", "echo work");
    project.sh("jsc-set --usd-per-day 5").success().says(&["--runner", "no cost", "`watch`"]);
    project.sh("jsc-schedule | jsc-plan").json_has(json!({"problems": [{"code": "no-cost"}]}));
    project.sh("jsc-status").prints(&["reports no cost"]);
    project.sh("jsc-set --runner default").success().silent();
    project.sh("jsc-set watch --agent codex").success().says(&["codex reports no cost"]);
}

#[test]
fn budgets_are_numbers_above_zero_and_are_printed_as_settings() {
    let project = watching("", "");
    for setting in ["runs-per-day 0", "runs-per-day 1.5", "usd-per-day nan", "max-running 0"] {
        project.sh(&format!("jsc-set watch --{setting}")).code(64).says(&["above 0"]);
    }
    project.set("watch --runs-per-day 7 --usd-per-day 0.5 --max-running 2 --no-brake");
    let want = json!({"runs_per_day": 7, "usd_per_day": 0.5, "max_running": 2, "brake": false});
    project.sh("jsc-set watch").json_has(json!({"picks": [want]}));
}

#[test]
fn a_cost_is_rounded_in_json() {
    let mut project = watching("", "echo work");
    answer(on_claude(&project), &costing(0.1 + 0.2));
    project.at(HOUR).tick();
    project.sh("jsc-runs").prints(&[r#""cost_usd":0.3,"#]);
}
