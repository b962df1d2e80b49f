//! `jsc-add`.

use super::mentions;
use crate::support::{Checks, Project, json};

const OWN: &str = ".scheduler/automations/tidy.md";
const SHARED: &str = ".claude/skills/tidy/SKILL.md";
const ADD: &str = "jsc-add tidy --every 1d --prompt 'Remove dead code.'";

#[test]
fn writes_the_layout_hidden_from_git() {
    let project = Project::new();
    let line =
        "jsc-add tidy --every 15m --waits-for 'a --- b' --when 'echo 1' --prompt 'One.\nTwo.'";
    project.sh(line).success().prints(&[OWN, "jsc-set tidy --on"]);
    assert_eq!(
        project.read(OWN),
        "---\nname: tidy\ndescription: \"One.\"\ndisable-model-invocation: true\nschedule:\n  \
         every: 15m\n  waits-for: \"a --\\u002d b\"\n  when: |-\n    echo 1\n---\n\nOne.\nTwo.\n"
    );
    assert_eq!(project.git("status --porcelain"), "");
    project
        .sh("jsc-add other --every 1d --prompt x; grep -c scheduler .git/info/exclude")
        .prints(&["\n1\n"]);
}

#[test]
fn an_automation_runs_in_a_worktree_that_lacks_it() {
    let project = Project::new();
    project.sh(ADD).success();
    assert_eq!(project.tick(), ["off"]);
    assert_eq!(project.set("tidy --on").tick(), ["started"]);
    mentions(&project.told(&project.await_start(1)), &["Remove dead code."]);
}

#[test]
fn whatever_is_typed_reads_back() {
    let mut project = Project::new();
    let long = "備".repeat(200);
    let texts = [
        "a: b # c",
        "'\"\\",
        "---",
        "a\n---\nb",
        "a\tb",
        "a \n  b\n\nc",
        "!x",
        "null",
        "a\u{2028}b\u{85}c",
        &long,
    ];
    for text in texts {
        project.env("TEXT", Some(&format!(" {text} \n")));
        project.sh(r#"jsc-add tidy --prompt "$TEXT" --when "$TEXT""#).success();
        let want = json!({"commands": [{"text": text, "when": text, "editable": true}]});
        project.sh("jsc-schedule").json_has(want);
        project.sh("jsc-add tidy --remove").success();
    }
}

#[test]
fn a_shared_one_is_a_skill_that_can_be_replaced_and_removed() {
    let project = Project::new();
    project.sh(&format!("{ADD} --shared")).success();
    assert_eq!(project.git("status --porcelain -uall"), format!("?? {SHARED}"));
    project.sh("jsc-add tidy --replace --every 2d --prompt Other.").success();
    mentions(&project.read(SHARED), &["every: 2d", "Other."]);
    project.sh("jsc-add tidy --remove").success();
    assert!(!project.path(".claude/skills/tidy").exists() && !project.path(OWN).exists());
}

#[test]
fn a_name_that_is_used_again_starts_off() {
    let project = Project::new();
    for removal in ["jsc-add tidy --remove".into(), format!("rm {OWN}")] {
        project.sh(&format!("{ADD} && jsc-set tidy --on && {removal} && {ADD}")).success();
        assert_eq!(project.tick(), ["off"]);
        project.sh("jsc-add tidy --remove").success();
    }
}

#[test]
fn what_a_person_has_changed_is_left_alone() {
    for change in [
        format!("sed 's/^schedule:/# mine\\\n&/' {SHARED} >../new; mv ../new {SHARED}"),
        "touch .claude/skills/tidy/helper.sh".into(),
        format!("mv {SHARED} ../real; ln -s \"$DESK/real\" {SHARED}"),
    ] {
        let project = Project::new();
        project.sh(&format!("{ADD} --shared && {change}")).success();
        let before = project.snapshot();
        project.sh(&format!("{ADD} --replace")).code(3).says(&["editable"]);
        project.sh("jsc-add tidy --remove").code(3).says(&["editable"]);
        project.sh(ADD).code(3).says(&["exists"]);
        assert_eq!(before, project.snapshot());
    }
}

#[test]
fn a_bad_one_is_refused_before_anything_is_written() {
    let project = Project::new();
    let before = project.snapshot();
    for (words, code, said) in [
        ("../up --every 1d --prompt x", 64, "name"),
        ("Tidy --every 1d --prompt x", 64, "name"),
        ("tidy --every 1d", 64, "--prompt"),
        ("tidy --prompt x", 64, "--every"),
        ("tidy --every daily --prompt x", 64, "daily"),
        ("tidy --every 1d --waits-for rain --prompt x", 64, "when"),
        ("tidy --every 1d --prompt x --replace", 3, "tidy"),
        ("tidy --remove", 3, "tidy"),
    ] {
        project.sh(&format!("jsc-add {words}")).code(code).says(&[said]);
    }
    assert_eq!(before, project.snapshot());
}

#[test]
fn the_prompt_can_come_from_standard_input() {
    let project = Project::new();
    project.sh("jsc-add tidy --every 1d --prompt - </dev/null").code(64).says(&["--prompt"]);
    project.sh(r"printf 'One.\r\nTwo.\r\n' | jsc-add tidy --every 1d --prompt -").success();
    project.sh("jsc-schedule").json_has(json!({"commands": [{"text": "One.\nTwo."}]}));
}

#[test]
fn a_replacement_keeps_what_is_not_given() {
    for (shared, path) in [("", OWN), ("--shared", SHARED)] {
        let project = Project::new();
        project.sh(&format!("{ADD} --when ls --waits-for files --verify true {shared}")).success();
        for (words, want) in [
            ("--each", json!({"every": "1d", "when": "ls", "each": true, "verify": "true"})),
            ("--cron '0 3 * * *'", json!({"every": null, "cron": "0 3 * * *", "each": true})),
            ("--when ''", json!({"when": null, "each": false, "verify": "true"})),
            ("--verify ''", json!({"cron": "0 3 * * *", "verify": null})),
        ] {
            project.sh(&format!("jsc-add tidy --replace {words}")).success();
            project.sh("jsc-schedule").json_has(json!({"commands": [want]}));
        }
        project.sh("jsc-add tidy --replace --each").code(64).says(&["when"]);
        mentions(&project.read(path), &["\nRemove dead code.\n"]);
    }
}
