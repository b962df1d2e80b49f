//! `handoff`, and `jsc-start --from`.

use super::{at_work, checkout_of, ctl, with_claude};
use crate::support::{Checks, Project, mentions};

const PARTS: [&str; 6] = ["Task", "Context", "Open questions", "Skills", "What may be", "Standing"];

/// Hands off with a note, and returns the brief's path.
#[track_caller]
fn hand_off(project: &Project, run: &str, note: &str) -> String {
    let answer = project.feed(&format!("jsc-ctl handoff {run} --note - --json"), note).success();
    answer.json()["brief"].as_str().unwrap().into()
}

#[track_caller]
fn parts(project: &Project, brief: &str) -> [String; 6] {
    let parts: Vec<String> = project.read(brief).split("\n## ").skip(1).map(Into::into).collect();
    assert!(parts.iter().zip(PARTS).all(|(part, title)| part.starts_with(title)), "{parts:?}");
    parts.try_into().unwrap()
}

/// Starts from a brief, and returns the folder that the run worked in.
#[track_caller]
fn take_over(project: &Project, brief: &str) -> String {
    project.job(r#"pwd >"$DESK/folder"; ls >"$DESK/files""#);
    assert_eq!(project.outcomes(&format!("cd / && jsc-start --wait --from {brief}")), ["started"]);
    project.read("../folder").trim_end().into()
}

#[test]
fn the_record_supplies_what_it_can_and_a_missing_part_says_so() {
    let project = Project::new();
    let [run] = at_work(&project, ["tidy"]);
    let checkout = checkout_of(&project, &run);
    project
        .sh(&format!("cd {checkout} && git commit -q --allow-empty -m 'Sweep up' && touch draft"));
    let printed = project.sh(&format!("jsc-ctl handoff {run}")).success().prints(&["Cost:"]).text();
    let brief = printed.lines().find(|line| line.ends_with(".md")).unwrap();
    assert!(brief.starts_with(project.state("").to_str().unwrap()));
    let [task, context, next, skills, scope, rules] = parts(&project, brief);
    mentions(&task, &[&run, "/tidy"]);
    mentions(&context, &[&project.runs("branch")[0], "Sweep up", "draft"]);
    mentions(&next, &["Nobody supplied"]);
    mentions(&skills, &["tidy/SKILL.md"]);
    mentions(&scope, &[&checkout]);
    mentions(&rules, &["do not"]);
    assert_eq!(project.runs("state"), ["stopped"]);
}

#[test]
fn a_notes_headings_sort_it_and_none_of_its_words_is_lost() {
    let project = Project::new();
    let note = "Ask Ops.\n#42 is the task after this.\n```\n# rules.sh\n```\n\
                ## Standing rules\nNo force.\n## Never edit vendor/\n## Skills\n";
    let [_, _, next, skills, scope, rules] = parts(&project, &hand_off(&project, "", note));
    assert!(!next.contains("Nobody supplied"));
    mentions(&next, &["Ask Ops.", "#42 is the task after this.", "# rules.sh"]);
    mentions(&rules, &["No force."]);
    mentions(&scope, &["Never edit vendor/"]);
    mentions(&skills, &["Nobody supplied"]);
}

#[test]
fn repeating_it_loses_nothing_that_the_brief_held() {
    let project = Project::new();
    let [run] = at_work(&project, ["tidy"]);
    let checkout = checkout_of(&project, &run);
    project.sh(&format!("cd {checkout} && git commit -q --allow-empty -m 'Sweep up'")).success();
    let brief = hand_off(&project, &run, "First thought.");
    let written = project.read(&brief);
    for note in ["", "First thought."] {
        assert_eq!(project.read(&hand_off(&project, &run, note)), written);
    }
    assert_eq!(hand_off(&project, &run, "Second thought."), brief);
    mentions(&project.read(&brief), &["Sweep up", "First thought.", "Second thought."]);
}

#[test]
fn without_a_brief_nothing_is_stopped() {
    let project = Project::new();
    let [run] = at_work(&project, ["tidy"]);
    project.sh("jsc-ctl handoff last --note nowhere").code(3).says(&["nowhere"]);
    std::fs::write(project.state("briefs"), "in the way").unwrap();
    project.sh("jsc-ctl handoff last").code(74).stdout("").says(&["briefs"]);
    std::fs::remove_file(project.state("briefs")).unwrap();
    std::fs::create_dir_all(project.state(format!("briefs/{run}.0.md"))).unwrap();
    project.sh("jsc-ctl handoff last").code(74).stdout("").says(&["briefs"]);
    assert_eq!(project.release().runs("state"), ["ok"]);
}

#[test]
fn a_fresh_conversation_gets_the_brief_on_the_same_checkout_once_and_during_a_pause_too() {
    let project = with_claude();
    let [run] = at_work(&project, ["tidy"]);
    let checkout = checkout_of(&project, &run);
    project.write(&format!("{checkout}/draft"), "");
    let brief = hand_off(&project, &run, "Mind the gap.");
    ctl(project.release(), "pause", 0);
    assert_eq!(
        (take_over(&project, &brief), project.read("../files")),
        (checkout, "draft\n".into())
    );
    mentions(&project.told(&project.await_start(2)), &["Mind the gap.", "/tidy"]);
    assert!(!project.read("../calls").contains("--resume"));
    assert_eq!(project.outcomes(&format!("jsc-start --from {brief}")), ["skipped"]);
    assert_eq!(project.runs("state"), ["stopped", "ok"]);
}

#[test]
fn a_checkout_that_was_clean_comes_back_with_its_commits() {
    for (work, files) in [("true", ""), ("touch a && git add a && git commit -qm a", "a\n")] {
        let project = Project::new();
        let [run] = at_work(&project, ["tidy"]);
        let checkout = checkout_of(&project, &run);
        project.sh(&format!("cd {checkout} && {work}")).success();
        let brief = hand_off(&project, &run, "");
        assert_eq!(take_over(project.release(), &brief), checkout);
        assert_eq!(project.read("../files"), files);
    }
}

#[test]
fn a_brief_starts_one_run_in_a_race() {
    let project = Project::new();
    let brief = hand_off(&project, "", "");
    project
        .sh(&format!("for n in 1 2 3 4; do jsc-start --wait --from {brief} & done; wait"))
        .stderr("jsc-start: run 1 of handoff: ok, no-change\n");
    assert_eq!(project.starts().len(), 1);
}

#[test]
fn a_session_hands_off_the_checkout_that_it_is_in() {
    for folder in ["repo", "side"] {
        let mut project = Project::new();
        project.git("worktree add -q ../side");
        project.cd(&format!("../{folder}")).write("draft", "");
        let brief = hand_off(&project, "", "");
        let here = project.path("").canonicalize().unwrap().display().to_string();
        mentions(&parts(&project, &brief)[1], &[&here, "draft"]);
        assert_eq!(take_over(&project, &brief), here);
    }
}

#[test]
fn what_is_no_brief_starts_nothing() {
    let project = Project::new();
    project
        .write("../notes.md", "# Notes\n")
        .sh("jsc-start --from ../notes.md")
        .code(3)
        .says(&["no brief"]);
    project.sh("jsc-start --from nowhere").code(3).says(&["nowhere"]);
    assert!(project.runs("id").is_empty());
}
