//! `jsc-set`.

use super::has;
use crate::support::{Checks, Project, json};
use std::os::unix::fs::PermissionsExt;

#[test]
fn a_job_starts_off_and_its_state_is_private() {
    let project = Project::new();
    project.skill("tidy", "{every: 1d}");
    assert_eq!(project.push().tick(), ["off"]);
    project.set("tidy --on").tick();
    assert_eq!(project.git("status --porcelain --ignored"), "");
    for folder in ["", ".."] {
        assert_eq!(project.state(folder).metadata().unwrap().permissions().mode() & 0o777, 0o700);
    }
    assert!(!project.path("../jsc/assistant").exists());
}

#[test]
fn on_shows_the_check_the_first_run_and_a_missing_clock_and_runs_nothing() {
    let project = Project::new();
    project.skill("tidy", "{cron: 0 12 * * *, when: touch ../ran}");
    let said = ["touch ../ran", "2026-12-25 12:00:00 +00:00", "jsc-tick --install"];
    project.push().sh("jsc-set tidy --on").success().prints(&said);
    assert!(!project.path("../ran").exists());
    project.tick();
    assert!(!project.sh("jsc-set tidy --on").text().contains("--install"));
}

#[test]
fn a_jobs_setting_beats_the_projects_which_beats_the_rows() {
    let project = Project::new();
    project.on("tidy", "{every: 1d, when: echo work}");
    for (settings, pace) in [
        ("--every 2d", json!("2d")),
        ("tidy --cron '0 3 * * *'", json!("0 3 * * *")),
        ("tidy --every work", json!(null)),
        ("tidy --every default", json!("2d")),
        ("--every default", json!("1d")),
    ] {
        assert_eq!(project.set(settings).decision("")["pace"], pace, "after {settings}");
    }
}

#[test]
fn a_model_belongs_to_the_agent_it_was_set_for() {
    let project = Project::new();
    project.link(".agents/skills", "../.claude/skills");
    project.on("tidy", "{every: 1d}");
    for (settings, agent, model) in [
        ("--model haiku", "claude-code", json!("haiku")),
        ("--agent codex", "codex", json!(null)),
        ("--model mini", "codex", json!("mini")),
        ("--agent default", "claude-code", json!("haiku")),
    ] {
        let decision = project.set(&format!("tidy {settings}")).decision("");
        has(&decision, json!({"agent": agent, "model": model}));
    }
}

#[test]
fn a_projects_model_is_for_the_agent_that_its_skills_are_for() {
    let project = Project::new();
    project
        .write(".agents/skills/tidy/SKILL.md", crate::support::fixtures::scheduled("{every: 1d}"));
    has(&project.set("--model mini").decision(""), json!({"agent": "codex", "model": "mini"}));
}

#[test]
fn without_settings_it_prints_them_and_writes_nothing() {
    let project = Project::new();
    project.skill("triage", "[{word: quick, every: 6h}]");
    project.set("triage quick --agents 3 --publish pr --permissions full --max-runtime 30m");
    project
        .set("'triage quick' --allow 'gh issue comment' --allow make")
        .set("triage quick --allow make");
    let before = project.snapshot();
    project.sh("jsc-set triage quick").success().json_has(json!({"picks": [{
        "command": "triage quick", "on": false, "agents": 3, "publish": "pr", "permissions": "full",
        "max_runtime": "30m", "allow": ["gh issue comment", "make"], "runner": null,
    }]}));
    assert_eq!(before, project.snapshot());
    project.set("triage quick --allow default --agents default");
    project
        .sh("jsc-set")
        .json_has(json!({"picks": [{"command": null}, {"allow": [], "agents": null}]}));
}

#[test]
fn a_refused_setting_changes_nothing() {
    let project = Project::new();
    project.skill("tidy", "{every: 1d}");
    let before = project.sh("jsc-set").text();
    for (settings, code, said) in [
        ("tidi --on", 3, "`tidy`"),
        ("--on", 64, "JOB"),
        ("tidy --on --off", 64, "--off"),
        ("tidy --on --every soon", 64, "soon"),
        ("tidy --on --every work", 64, "when"),
        ("tidy --on --every 1d --cron '* * * * *'", 64, "--cron"),
        ("tidy --on --cron '61 * * * *'", 64, "61"),
        ("tidy --on --agents 0", 64, "--agents"),
        ("tidy --on --agent gemini", 64, "gemini"),
        ("tidy --on --publish all", 64, "merge"),
        ("tidy --on --runner ' '", 64, "--runner"),
        ("tidy --on --base main:other", 64, "not a plain branch name"),
        ("tidy --on --max-runtime 0s", 64, "--max-runtime"),
    ] {
        project.sh(&format!("jsc-set {settings}")).code(code).stdout("").says(&[said]);
    }
    project.sh("jsc-set").stdout(before);
}

#[test]
fn off_without_a_job_switches_all_off() {
    let project = Project::new();
    project.on("one", "{every: 1d}").on("two", "{every: 1d}");
    assert_eq!(project.set("--off").tick(), ["off", "off"]);
}

#[test]
fn settings_made_at_once_are_all_kept() {
    let project = Project::new();
    (1..=8).for_each(|number| _ = project.skill(&format!("s{number}"), "{every: 1d}"));
    project.sh("for n in 1 2 3 4 5 6 7 8; do jsc-set s$n --on & done; wait").stderr("");
    assert_eq!(project.outcomes("jsc-schedule | jsc-plan"), ["start"; 8]);
}

#[test]
fn a_switch_in_the_wrong_folder_says_where_it_was() {
    let project = Project::new();
    project.on("tidy", "{every: 1d}").mkdir("../elsewhere");
    let elsewhere = |line| project.sh(&format!("cd ../elsewhere && {line}")).success();
    elsewhere("jsc-set --off").says(&["no job was on in", "elsewhere"]);
    elsewhere("jsc-add sweep --every 1d --prompt Sweep. && jsc-set sweep --on")
        .prints(&["elsewhere is not a git repository"]);
    project.sh("jsc-set --off").success().silent();
}

#[test]
fn disallow_removes_one_rule_and_says_when_there_is_none() {
    let project = Project::new();
    project.on("tidy", "{every: 1d}").set("--allow make").set("tidy --allow a --allow 'b c'");
    let settings = project.set("tidy --disallow 'b c'").sh("jsc-set tidy").json();
    assert_eq!(settings["picks"][0]["allow"], serde_json::json!(["a"]));
    project.sh("jsc-set tidy --disallow 'b c'").code(3).says(&["no --allow 'b c'"]);
    project.sh("jsc-set tidy --disallow make").code(3).says(&["jsc-set --disallow make"]);
}

#[test]
fn claude_is_claude_code() {
    let project = Project::new();
    let shown = project.set("--agent claude").sh("jsc-set");
    shown.json_has(json!({"picks": [{"agent": "claude-code"}]}));
}

#[test]
fn the_help_begins_with_the_everyday_flags() {
    let help = Project::new().sh("jsc-set --help").success().text();
    let places =
        ["\nEveryday:\n", "--verify", "\n\nLimits:\n", "--reserve"].map(|it| help.find(it));
    assert!(places[0].is_some() && places.is_sorted(), "{help}");
}

#[test]
fn at_a_terminal_the_settings_are_a_table() {
    let project = Project::new();
    project.on("tidy", "{every: 1d}").set("tidy --agents 3");
    let shown = project.on_terminal(80, "jsc-set").success().prints(&["tidy", "agents 3"]).text();
    assert!(!shown.contains("null") && !shown.contains('?'), "{shown}");
}
