//! Format 1, from before runs had steps.

use super::unpack;
use crate::support::{Checks, HOUR, MINUTE, Project, Value, has, json};
use std::fs;

const SHARE: &str = "blob=$(git hash-object -w ../runs.json) && \
    tree=$(printf '100644 blob %s\\truns.json\\n' $blob | git mktree) && \
    git push -q origin $(git commit-tree -m shared $tree):refs/jsc/runs";

/// A shared project twenty minutes into its day, in a wait of an hour.
pub fn format_1() -> Project {
    let mut project = unpack("format-1");
    project.at(20 * MINUTE).push().sh(SHARE).success();
    project
}

#[test]
fn the_settings_are_all_there() {
    format_1().sh("jsc-set").success().json_has(json!({"picks": [
        {"publish": "branch", "allow": ["gh issue comment"], "runs_per_day": 50,
         "usd_per_day": 20.0, "max_running": 9, "share": "refs/jsc/runs"},
        {"command": "answer", "on": true, "agents": 2, "models": {"claude-code": "opus"},
         "permissions": "full"},
        {"command": "lint", "every": "2d", "runner": "exit 3", "brake": false, "pin": true},
        {"command": "poll", "on": false, "every": "work", "checkout": "here"},
        {"command": "tidy", "max_runtime": "3h"},
        {"command": "write", "cron": "0 8 * * 1-5"},
    ]}));
}

#[test]
fn the_runs_logs_and_journals_are_all_there() {
    let project = format_1();
    project.sh("jsc-runs").success().json_has(json!({"problems": [], "runs": [
        {"command": "tidy", "state": "suspended"},
        {"command": "write", "state": "stopped", "message": "handed off"},
        {"state": "limited", "for": "issue 8"},
        {"state": "ok"},
        {"state": "ok"},
        {"state": "ok", "for": "issue 7", "attempts": 2, "cost_usd": 0.25, "model": "opus",
         "denied": ["WebFetch"], "host": "laptop", "ended_at": "2026-12-25T09:01:00Z"},
        {"command": "lint", "state": "failed", "exit": 3},
        {"state": "ok"},
    ]}));
    project.sh("jsc-runs --log 3").success().prints(&["resumed", "Answered."]);
    project.sh("jsc-runs --why answer").stderr("").prints(&["resumed:", "gap: no tick for 18m"]);
    project.sh("jsc-heartbeat --scheduler -q").success();
}

#[test]
fn the_wait_the_holds_and_the_schedules_still_count() {
    let mut project = format_1();
    let plan = "jsc-schedule | jsc-plan --no-checks";
    project.sh(plan).json_has(json!({"pause": {"until": "2026-12-25T10:20:00Z"}}));
    project.at(2 * HOUR).sh(plan).json_has(json!({"pause": false, "decisions": [
        {"command": "answer", "code": "usage-limit", "next": "2026-12-25T15:00:00Z"},
        {"command": "lint", "outcome": "not-yet", "next": "2026-12-27T09:00:00Z", "fail_count": 1},
        {"command": "poll", "outcome": "off", "last_check": {"outcome": "work"}},
        {"command": "tidy", "outcome": "cap-reached"},
        {"command": "write", "outcome": "off"},
    ]}));
    project.write(".claude/skills/lint/extra", "");
    has(&project.decision("--only lint"), json!({"code": "changed"}));
}

#[test]
fn a_used_item_stays_used_here_and_on_another_machine() {
    let mut project = format_1();
    let other = project.another_machine();
    other.set("--share").set("answer --on");
    project.at(7 * HOUR).set("--no-share");
    for machine in [&project, &other] {
        machine.write("../items", r#"[{"for":"issue 7","text":"Again."}]"#);
        let decision = machine.decision("--only answer");
        has(&decision, json!({"outcome": "skipped", "run": "3-45bb36d4cb97"}));
    }
}

#[test]
fn the_suspended_run_goes_on_and_the_brief_starts_one() {
    let project = format_1();
    project.write("../go", "").sh("jsc-ctl resume").success().prints(&["resumed", "tidy"]);
    let brief = project.state("briefs/7-c87bc69f18a0.0.md");
    let outcomes = project.outcomes(&format!("jsc-start --wait --from '{}'", brief.display()));
    assert_eq!(outcomes, ["started"]);
    assert_eq!(project.settle().runs("state")[7..], ["ok", "ok"]);
}

#[test]
fn reading_rewrites_nothing() {
    let project = format_1();
    let before = project.snapshot();
    project.sh("jsc-status; jsc-set; jsc-runs; jsc-runs --log 3; jsc-runs --why answer; jsc-sessions --own");
    project.sh("jsc-schedule | jsc-plan --no-checks").success();
    assert_eq!(project.snapshot(), before);
}

#[test]
fn a_supervisor_of_format_1_can_go_on_writing_its_record() {
    let mut project = format_1();
    let run = project.state("runs/8-193054534bed");
    let (path, lock) = (run.join("record.json"), fs::File::create(run.join("0.lock")).unwrap());
    let mut record: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let mut end = record["latest"]["end"].take();
    fs::write(&path, record.to_string()).unwrap();
    lock.lock().unwrap();
    project.sh("jsc-ctl resume").success();
    assert_eq!(project.at(2 * HOUR).decision("--only tidy")["outcome"], "cap-reached");
    project.sh("jsc-set tidy --off && jsc-tick").success();
    assert_eq!(project.runs("state")[7], "running");
    assert_eq!(fs::read_to_string(&path).unwrap(), record.to_string());

    (end["cause"], end["exit"], end["message"]) = (json!("exit"), json!(4), json!("out of cheese"));
    record["latest"]["end"] = end;
    fs::write(&path, record.to_string()).unwrap();
    lock.unlock().unwrap();
    project.sh("jsc-tick").success();
    assert_eq!(project.runs("message")[7], "out of cheese");
    has(&project.decision("--only tidy"), json!({"last_result": "failed", "fail_count": 1}));
}

/// The first release refuses a shared ref with another version, or with a key that it does not know.
#[test]
fn the_shared_ref_keeps_the_keys_of_format_1() {
    fn keys(value: &Value) -> Vec<&String> {
        value.as_object().unwrap().keys().collect()
    }
    let project = format_1();
    project.sh("jsc-ctl resume").success();
    assert_eq!(project.outcomes("jsc-start --wait --now lint"), ["started"]);
    let old = project.sh("cat ../runs.json").json();
    let new = project.sh("git -C ../origin.git cat-file blob refs/jsc/runs:runs.json").json();
    has(&new, json!({"version": 1, "commands": {"lint": {"starts": 2}}}));
    for pointer in ["", "/commands/lint", "/commands/lint/recent/0"] {
        assert_eq!(keys(new.pointer(pointer).unwrap()), keys(old.pointer(pointer).unwrap()));
    }
}
