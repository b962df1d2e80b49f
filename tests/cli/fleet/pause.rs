//! `pause` and `resume`: asked is not paused.

use super::{TOOL_CALL, at_work, await_states, crash, ctl, lift, states, with_claude};
use crate::support::{Checks, DAY, Project, Sandbox, json, mentions, wait_until};

#[test]
fn nothing_starts_during_a_pause_not_even_from_an_earlier_plan() {
    let mut project = Project::new();
    project.on("tidy", "{every: 1d}").sh("jsc-schedule | jsc-plan >../plan").success();
    project.sh("jsc-ctl pause").success().prints(&[
        "jsc-ctl resume",
        "Cost:",
        "on disk",
        "context",
    ]);
    assert_eq!(project.outcomes("jsc-start ../plan"), ["held paused"]);
    assert_eq!(project.at(9 * DAY).tick(), ["held paused"]);
    for _ in 0..2 {
        assert!(ctl(&project, "resume", 0).is_empty());
    }
    assert_eq!(project.tick(), ["started"]);
}

#[test]
fn a_run_is_paused_only_once_its_gate_holds_and_its_call_happens_once_after_resume() {
    let project = with_claude();
    at_work(project.job(TOOL_CALL), ["tidy"]);
    mentions(&project.read("../calls"), &["PreToolUse", " gate "]);
    assert_eq!(ctl(&project, "pause --wait 0", 1), ["unconfirmed"]);
    assert_eq!(states(&project, ""), ["live"]);
    lift(&project, "hold");
    assert_eq!(ctl(&project, "pause --wait 50", 0), ["paused"]);
    assert_eq!(states(&project, ""), ["paused"]);
    assert_eq!(project.read("../tools"), "");
    assert_eq!(ctl(&project, "resume", 0), ["resumed"]);
    assert_eq!(project.settle().runs("state"), ["ok"]);
    assert_eq!((project.read("../tools").lines().count(), project.starts().len()), (1, 1));
}

#[test]
fn a_pause_that_outlasts_the_hook_suspends_the_run_and_resume_continues_it() {
    let mut project = with_claude();
    project.env("JSC_GATE_TIMEOUT", Some("2"));
    let [run] = at_work(project.job(TOOL_CALL), ["tidy"]);
    ctl(&project, "pause --wait 0", 1);
    project.release();
    assert_eq!(ctl(&project, "pause", 0), ["paused"]);
    assert_eq!(project.at(DAY).tick(), ["held paused"]);
    assert_eq!(
        (project.runs("state"), project.read("../tools")),
        (vec!["suspended".into()], "".into())
    );
    assert_eq!(ctl(&project, "resume", 0), ["resumed"]);
    assert_eq!(project.settle().runs("state"), ["ok"]);
    assert_eq!(project.read("../tools"), format!("{run}\n"));
}

#[test]
fn a_run_without_a_gate_is_unreachable_and_works_on() {
    let project = Project::new();
    let [run] = at_work(&project, ["tidy"]);
    project.sh("jsc-ctl pause").code(4).prints(&["unreachable", &format!("jsc-ctl stop {run}")]);
    assert_eq!(project.release().runs("state"), ["ok"]);
}

#[test]
fn a_run_that_is_gone_is_absent_and_unreachable_outranks_that() {
    let project = with_claude();
    let [run] = at_work(&project, ["tidy"]);
    crash(&project, &run);
    assert_eq!(ctl(&project, "pause", 1), ["absent"]);
    project.write("../roster", r#"[{"sessionId":"theirs"}]"#);
    assert_eq!(ctl(&project, "pause", 4), ["absent", "unreachable"]);
}

#[test]
fn a_session_has_a_gate_if_the_users_settings_or_its_projects_name_it() {
    for folder in ["home/.claude", "site/.claude"] {
        let sandbox = Sandbox::new();
        let roster = json!([{"sessionId": "theirs", "cwd": sandbox.path("site")}]);
        sandbox.write("roster", roster.to_string()).script("claude", "cat roster");
        sandbox.sh("jsc-ctl pause").code(4).prints(&["unreachable", "jsc-ctl hook"]);
        sandbox.mkdir(folder).sh(&format!("jsc-ctl hook >{folder}/settings.json")).success();
        assert_eq!(ctl(&sandbox, "pause --wait 0", 1), ["unconfirmed"]);
    }
}

#[test]
fn a_roster_of_another_shape_is_no_proof_that_all_are_paused() {
    let project = with_claude();
    project.on("tidy", "{every: 1d}").write("../roster", "{}");
    project.sh("jsc-ctl pause").code(1).says(&["roster", "not a list of sessions"]);
    assert_eq!(project.tick(), ["held paused"]);
    ctl(&project, "resume", 0);
    assert_eq!(project.tick(), ["started"]);
}

#[test]
fn a_gate_that_was_killed_holds_nothing() {
    let project = with_claude();
    let job = r#"jsc-ctl gate </dev/null & echo $! >"$DESK/gate"; sleep 600"#;
    let [run] = at_work(project.job(job), ["tidy"]);
    ctl(&project, "pause --wait 0", 1);
    lift(&project, "hold");
    await_states(&project, &["paused"]);
    wait_until("its pid is known", || project.read("../gate").ends_with('\n'));
    project.kill(&[&project.read("../gate")]);
    let verdicts = ctl(&project, "pause --wait 0", 1);
    ctl(&project, &format!("stop {run}"), 0);
    assert_eq!(verdicts, ["unconfirmed"]);
}

#[test]
fn time_held_does_not_count_toward_the_deadline() {
    let project = Project::new();
    project.job(&format!(r#"[ "$JSC_COMMAND" = held ] || sleep 600; {TOOL_CALL}"#));
    project.on("held", "{every: 1d}").set("held --max-runtime 6s");
    project.on("unheld", "{every: 1d}").set("unheld --max-runtime 8s").hold().tick();
    ctl(&project, "pause --wait 0", 4);
    lift(&project, "hold");
    wait_until("the longer deadline passes", || {
        project.runs("state").contains(&"timed-out".into())
    });
    ctl(&project, "resume", 0);
    project.settle().sh("jsc-runs --state ok").json_has(json!({"runs": [{"command": "held"}]}));
}

#[test]
fn a_verb_that_makes_no_sense_pauses_nothing() {
    let sandbox = Sandbox::new();
    for words in ["", "paws", "pause now", "pause --wait soon", "stop", "resume-at", "resume 1h"] {
        sandbox.sh(&format!("jsc-ctl {words}")).code(64).stdout("").says(&["jsc-ctl"]);
    }
    assert!(!sandbox.path("jsc").exists());
    assert!(ctl(&sandbox, &format!("pause --wait {}", u64::MAX), 0).is_empty());
}
