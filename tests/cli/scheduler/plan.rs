//! `jsc-plan`'s document and flags.

use super::{explains, has, watching};
use crate::support::{Checks, Project, json};

#[test]
fn a_plan_has_every_key_and_records_nothing() {
    let project = Project::new();
    project.on("tidy", "{every: 6h, when: echo dust, waits-for: dirt}");
    let before = project.snapshot();
    let plan = project.sh("jsc-schedule | jsc-plan").success().json();
    has(
        &plan,
        json!({"root": project.path(""), "pause": false, "unreadable": [], "problems": [], "decisions": [{
            "command": "tidy", "outcome": "start", "code": null, "next": null, "fail_count": 0,
            "on": true, "pace": "6h", "waits_for": "dirt", "last_result": null, "forced": false,
            "last_check": {"at": "2026-12-25T09:00:00Z"}, "checked_at": "2026-12-25T09:00:00Z",
            "run": null, "for": null, "branch": null, "agent": "claude-code", "model": null,
        }]}),
    );
    let text = plan["decisions"][0]["text"].as_str().unwrap();
    assert!(text.starts_with("/tidy\n\n") && text.contains("dust"), "{text}");
    assert_eq!(before, project.snapshot());
}

#[test]
fn no_check_runs_unless_its_job_could_start() {
    let project = watching("every: 1d", "echo >>../checks; echo work");
    has(&project.decision("--no-checks"), json!({"outcome": "unchecked"}));
    assert_eq!(project.set("watch --off").tick(), ["off"]);
    assert_eq!(project.set("watch --on --agent codex").tick(), ["wrong-agent"]);
    explains(&project.decision(""), &[".agents/skills"]);
    assert_eq!(project.set("watch --agent default").hold().tick(), ["started"]);
    assert_eq!(project.tick(), ["not-yet"]);
    assert_eq!(project.set("watch --every work").tick(), ["cap-reached"]);
    assert_eq!(project.read("../checks"), "\n");
}

#[test]
fn force_ignores_the_switch_and_the_schedule_but_not_the_cap() {
    let project = Project::new();
    project.skill("triage", "[{word: quick, every: 6h, agents: 2}, {word: deep, every: 7d}]");
    project.push().hold();
    for outcome in ["started", "started", "cap-reached"] {
        assert_eq!(project.outcomes("jsc-start --now 'triage quick'"), [outcome]);
    }
    assert_eq!(project.told(&project.await_start(2)).trim_end(), "/triage quick");
    assert_eq!(project.tick(), ["off", "off"]);
}

#[test]
fn what_is_not_the_stage_befores_document_is_refused() {
    let project = Project::new();
    project.on("tidy", "{every: 1d}");
    for (line, code, said) in [
        ("jsc-plan", 3, "empty"),
        ("jsc-start", 3, "empty"),
        ("jsc-tasks | jsc-plan", 3, "jsc-schedule"),
        ("jsc-schedule | jsc-start", 3, "jsc-plan"),
        ("jsc-schedule | jsc-plan | head -c 200 | jsc-start", 3, "jsc-plan"),
        ("jsc-schedule | jsc-plan | jsc-start -C ..", 3, "-C"),
        ("jsc-schedule | jsc-plan --only tidi", 3, "tidy"),
        ("jsc-schedule | jsc-plan --force", 64, "--only"),
        ("jsc-start --now tidi", 3, "tidy"),
        ("jsc-tick -C nowhere", 3, "nowhere"),
    ] {
        project.sh(line).code(code).stdout("").says(&[said]);
    }
    assert!(project.runs("id").is_empty());
}

#[test]
fn a_job_that_is_on_and_no_longer_readable_or_there_is_named() {
    let project = Project::new();
    project.on("gone", "{every: 1d}").on("typo", "{every: 1d}").skill("typo", "{evry: 1d}");
    project.sh("rm -r .claude/skills/gone; jsc-schedule | jsc-plan").json_has(
        json!({"decisions": [], "unreadable": [{"skill": "typo"}], "problems": [{"code": "no-command"}]}),
    );
    project.sh("jsc-status").prints(&["gone", "typo"]);
    project.set("gone --off").set("typo --off");
}
