//! Odd files and folders, and the limits on them.

use super::{listed, refused};
use crate::support::fixtures::{MIB, as_people_save, padded, scheduled};
use crate::support::{Checks, Sandbox, json};

const SKILL: &str = ".claude/skills/tidy/SKILL.md";
const AUTOMATION: &str = ".scheduler/automations/mine.md";
const HOURLY: &str = "{every: 1h}";

#[test]
fn every_way_of_saving_reads_the_same() {
    let sandbox = Sandbox::new();
    let text = "---\ndescription: 整理 🚀\nschedule:\n  when: |\n    one\n    two\n---\n";
    let want = listed(json!({"description": "整理 🚀", "when": "one\ntwo"}));
    let clean = sandbox.write(SKILL, text).sh("jsc-schedule .").json_has(want).text();
    for saved in as_people_save(text) {
        sandbox.write(SKILL, saved).sh("jsc-schedule .").stdout(clean.clone());
    }
    let run = sandbox.write(SKILL, text.replace('\n', "\r")).sh("jsc-schedule . --portable");
    run.json_has(refused(json!({"code": "not-portable"})));
}

#[test]
fn a_flaw_outside_the_schedule_is_only_a_problem() {
    let sandbox = Sandbox::new();
    for (description, code) in [(&b"Use when: asked"[..], "loose-yaml"), (b"caf\xe9", "not-utf8")] {
        sandbox.write(
            SKILL,
            [b"---\ndescription: ", description, b"\nschedule: {every: 1h}\n---\n"].concat(),
        );
        let want = json!({"commands": [{"every": "1h"}], "problems": [{"code": code, "path": sandbox.path(SKILL)}]});
        sandbox.sh("jsc-schedule .").success().json_has(want);
    }
}

#[test]
fn front_matter_with_a_schedule_is_limited_to_64_kib() {
    let sandbox = Sandbox::new();
    let front = |text, size| format!("---\n{}\n---\n", padded(text, size));
    let run = |text: String| sandbox.write(SKILL, text).sh("jsc-schedule .").success();
    run(front("schedule: {every: 1h}", 65_000)).json_has(listed(json!({})));
    run(front("schedule: {every: 1h}", 66_000))
        .json_has(refused(json!({"code": "too-large"})))
        .prints(&["64 KiB"]);
    run(format!("---\n{}\nschedule: {HOURLY}\n---\n", padded("", 200_000)))
        .json_has(refused(json!({"code": "too-large"})));
    run(front("name: unscheduled", 200_000)).json_has(json!({"commands": [], "unreadable": []}));
    run(padded(&scheduled(HOURLY), 3 * MIB)).json_has(listed(json!({})));
}

#[test]
fn front_matter_with_a_schedule_is_limited_to_100_aliases() {
    let sandbox = Sandbox::new();
    let run = |aliases| {
        let text = format!(
            "---\na: &a x\nb: [{}]\nschedule: {HOURLY}\n---\n",
            vec!["*a"; aliases].join(", ")
        );
        sandbox.write(SKILL, text).sh("jsc-schedule .").success()
    };
    run(100).json_has(listed(json!({})));
    run(101).json_has(refused(json!({"code": "too-large"}))).prints(&["100 aliases"]);
}

#[test]
fn deep_nesting_is_refused() {
    let run = Sandbox::new().skill("deep", &"[".repeat(60_000)).sh("jsc-schedule .");
    run.success().json_has(refused(json!({"skill": "deep"})));
}

#[test]
fn an_automation_is_limited_to_one_mebibyte_and_32000_code_points() {
    let sandbox = Sandbox::new();
    let run = |text: String| {
        sandbox
            .write(AUTOMATION, format!("---\nschedule: {HOURLY}\n---\n{text}"))
            .sh("jsc-schedule .")
    };
    run("🚀".repeat(32_000))
        .json_has(listed(json!({"prompt": "mine", "able_agents": ["claude-code", "codex"]})));
    run("🚀".repeat(32_001)).json_has(refused(json!({"code": "text-too-long", "own": true})));
    run("a".repeat(MIB))
        .json_has(refused(json!({"code": "too-large", "own": true})))
        .prints(&["1 MiB"]);
}

#[test]
fn no_schedule_is_lost_in_silence_and_none_hides_another() {
    for (damage, code) in [
        ("mkdir bad; mkfifo bad/SKILL.md", "unreadable"),
        ("mkdir bad; ln -s /dev/zero bad/SKILL.md", "unreadable"),
        ("mkdir bad; ln -s SKILL.md bad/SKILL.md", "unreadable"),
        ("ln -s bad bad", "unreadable"),
        ("ln -s nowhere bad", "unreadable"),
        ("mkdir bad; cp good/SKILL.md bad/skill.md", "bad-name"),
        ("mkdir 'Bad One'; cp good/SKILL.md 'Bad One'", "bad-name"),
        ("mkdir bad; head -n 2 good/SKILL.md >bad/SKILL.md", "unclosed"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.skill("good", HOURLY).sh(&format!("cd .claude/skills; {damage}")).success();
        let want = json!({"commands": [{"name": "good"}], "unreadable": [{"code": code}]});
        sandbox.sh("jsc-schedule .").append_context("damage", damage).success().json_has(want);
    }
}

#[test]
fn what_holds_no_schedule_is_no_finding() {
    let sandbox = Sandbox::new();
    sandbox.write(".claude/skills/My_Skill/SKILL.md", "---\nname: mine\n---\n");
    sandbox
        .write(".claude/skills/readme", "notes")
        .write(SKILL, "---\ndescription: Use when: asked\n---\n");
    let run = sandbox.sh("mkfifo .claude/skills/fifo; jsc-schedule . --strict");
    run.success().json_has(json!({"commands": [], "unreadable": [], "problems": []}));
}

#[test]
fn a_fifo_among_the_automations_is_not_opened() {
    let run = Sandbox::new()
        .mkdir(".scheduler/automations")
        .sh(&format!("mkfifo {AUTOMATION}; jsc-schedule ."));
    run.success().json_has(refused(json!({"code": "unreadable", "own": true})));
}

#[test]
fn a_folder_that_cannot_be_listed_is_unknown_not_empty() {
    let sandbox = Sandbox::unprivileged();
    sandbox.skill("tidy", HOURLY).chmod(".claude/skills", 0o000);
    let want = json!({"problems": [{"path": sandbox.path(".claude/skills")}]});
    sandbox.sh("jsc-schedule .").success().json_has(want);
    sandbox.sh("jsc-schedule . | jsc-report --line").prints(&["commands ?"]);
    sandbox.sh("jsc-schedule . --match /tidy").code(3).stdout("");
    sandbox.sh("jsc-schedule . --strict").code(1).says(&[".claude/skills"]);
}
