//! Text from files, checks, agents and the command line cannot drive a terminal.

use super::cases::{controls, for_all};
use super::typed;
use crate::support::{Checks, Project, json, tools};
use proptest::prelude::*;
use proptest::sample::select;

/// Begins each planted text, to show that a tool printed it in some form.
const MARK: &str = "zq";

/// Every control that an argument can hold. One of each kind comes first, where no clipping hides it.
fn planted() -> impl Strategy<Value = String> {
    let first = controls().map(select).prop_map(Vec::from).prop_shuffle();
    (first, typed(), Just(controls().concat()).prop_shuffle()).prop_map(|(first, text, all)| {
        let [first, all] = [first, all].map(String::from_iter);
        format!("{MARK}{first}{text}{all}.").replace('\0', "\x1b")
    })
}

/// `$TEXT` is the text, `$LINE` that with no line ends, and `$UNSEEN` that with no C0 or C1 either.
fn project_with(text: &str) -> Project {
    let mut project = Project::new();
    project.env("NO_COLOR", Some("1")).env("TEXT", Some(text));
    project.env("LINE", Some(&text.replace(['\n', '\r'], "")));
    project.env("UNSEEN", Some(&text.replace(char::is_control, "")));
    project
}

/// Each line prints the planted text, and no control but those that lay text out.
#[track_caller]
fn show_harmlessly(project: &Project, lines: &[&str], layout: &[char]) {
    let controls = controls().concat();
    for line in lines {
        let screen = project.on_terminal(200, line).text();
        let raw = screen.chars().find(|c| controls.contains(c) && !layout.contains(c));
        assert_eq!(raw, None, "{line}: {screen:?}");
        assert!(screen.contains(MARK), "{line} does not show the text: {screen}");
    }
}

#[test]
fn what_the_filters_read() {
    for_all(1, planted(), |text| {
        let (project, line) = (project_with(&text), text.replace(['\n', '\r'], ""));
        let task = format!("title={line}\nstate={line}\nnext_run={line}\nfail_count={line}");
        let name: String = text.replace('/', "").chars().take(80).collect();
        project.write(&format!("../jsc/assistant/tasks/{name}"), task);
        project.write("../jsc/assistant/heartbeat", format!("ts={line}\ncli={line}"));
        project.skill("key", &json!({&text: 1}).to_string()).skill(&name, "{every: 1d}");
        project.skill("value", &json!({"every": text}).to_string());
        project.write("items", json!([{"for": text, "text": text}]).to_string());
        project.write("roster", json!([{"id": text, "name": text, "cwd": text}]).to_string());
        project.write("keys", json!({&text: 1, "tasks": text, &line: {}}).to_string());
        project.write("text", &text).write("string", json!(text).to_string());
        let lines = [
            "jsc-heartbeat",
            "jsc-tasks",
            "jsc-tasks --failing",
            "jsc-schedule",
            "jsc-schedule --strict",
            "jsc-schedule | jsc-report",
            "jsc-each items",
            "jsc-each --list items",
            "jsc-each text",
            "jsc-sessions roster",
            "jsc-sessions roster | jsc-report",
            "jsc-sessions --roster 'printf %s \"$LINE\" >&2; exit 1'",
            "jsc-report keys",
            "jsc-report string",
            r#"jsc-report --line --name "$TEXT" keys"#,
            r#"jsc-report --json --expect "$TEXT" keys"#,
            "jsc-status",
            "jsc-status --line --bound 9999",
            "jsc-status --json",
        ];
        show_harmlessly(&project, &lines, &['\n']);
        show_harmlessly(&project, &["jsc-due text", "jsc-due --found text"], &['\n', '\t']);
        show_harmlessly(&project, &["jsc-each -0 items"], &['\0']);
    });
}

#[test]
fn what_checks_and_runs_print() {
    for_all(1, planted(), |text| {
        let project = project_with(&text);
        project.write("../items", json!([{"for": text, "text": text}]).to_string());
        project.job(r#"printf '%s\n' "$TEXT"; printf '%s\n' "$LINE" >&2; exit 1"#);
        project.skill("items", "{each: true, when: cat ../items}");
        project.set("--checkout here").set("items --on");
        let add = r#"jsc-add broken --prompt x --waits-for "$LINE" \
                     --when "printf %s \"\$LINE\" >&2; exit 2 # $LINE""#;
        project.sh(add).success();
        let lines = [
            "jsc-set broken --on",
            r#"jsc-set broken --on --runner "$TEXT""#,
            "jsc-set broken",
            "jsc-schedule | jsc-plan",
            "jsc-tick --wait",
            "jsc-schedule | jsc-plan | jsc-start",
            "jsc-runs",
            "jsc-runs | jsc-report",
            "jsc-runs --why items",
            "jsc-runs --why broken",
            "jsc-status",
            r#"JSC_HOME="/$TEXT" jsc-tick --print cron"#,
            r#"JSC_HOME="/$UNSEEN" jsc-tick --print cron"#,
            r#"JSC_HOME="/$UNSEEN" jsc-tick --print systemd"#,
            r#"JSC_HOME="/$UNSEEN" jsc-tick --print launchd"#,
            r#"mkdir "$UNSEEN"; jsc-add -C "$UNSEEN" new --every 1d --prompt x"#,
        ];
        show_harmlessly(&project, &lines, &['\n']);
        show_harmlessly(&project, &["jsc-runs --log last"], &['\n', '\t']);
    });
}

#[test]
fn what_a_refusal_quotes() {
    for_all(1, planted(), |text| {
        let project = project_with(&text);
        for tool in tools() {
            let lines = [r#""--$TEXT""#, r#""$TEXT""#];
            // jsc-queue takes any text as a task, and shows it in its list.
            let then = if tool == "jsc-queue" { "; jsc-queue" } else { "" };
            let lines = lines.map(|words| format!("{tool} {words}{then}"));
            show_harmlessly(&project, &lines.each_ref().map(String::as_str), &['\n']);
        }
        let lines = [
            r#"jsc-set --cron "$TEXT""#,
            r#"jsc-runs --log "$TEXT""#,
            r#"jsc-runs --why "$TEXT""#,
            r#"jsc-runs --since "$TEXT""#,
            r#"jsc-start --now "$TEXT""#,
            r#"jsc-ctl resume-at "$TEXT""#,
            r#"jsc-status -C "$TEXT""#,
            r#"JSC_NOW="$TEXT" jsc-status"#,
        ];
        show_harmlessly(&project, &lines, &['\n']);
    });
}
