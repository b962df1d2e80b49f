//! The rules that all the tools share.

use crate::support::fixtures::MIB;
use crate::support::{Checks, Sandbox, json, tools};
use std::io::{Read, Write};
use std::os::unix::process::ExitStatusExt;

/// Each filter, and a path in [`stocked`] that makes it print.
const FILTERS: [(&str, &str); 6] = [
    ("jsc-heartbeat", "jsc/assistant/heartbeat"),
    ("jsc-tasks", "jsc/assistant/tasks/backup"),
    ("jsc-schedule", ".claude/skills/tidy/SKILL.md"),
    ("jsc-due", "items.json"),
    ("jsc-each", "items.json"),
    ("jsc-report", "tasks.json"),
];

fn stocked() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.heartbeat(12).task("backup", "title=備份\n").skill("tidy", "{when: echo 備份}");
    sandbox.write("items.json", r#"[{"for":"a","text":"備份"}]"#);
    sandbox.write("tasks.json", r#"{"tasks":[{"title":"備份"}]}"#).mkdir(".git");
    sandbox
}

/// A line for each filter and for `jsc-status`.
fn lines() -> impl Iterator<Item = String> {
    FILTERS.iter().map(|(tool, path)| format!("{tool} {path}")).chain(["jsc-status".into()])
}

#[test]
fn help_and_version_go_to_stdout() {
    let sandbox = Sandbox::new();
    for tool in tools() {
        sandbox.sh(&format!("{tool} --help")).success().prints(&[&tool, "--help"]).stderr("");
        sandbox
            .sh(&format!("{tool} --version"))
            .success()
            .prints(&[&tool, env!("CARGO_PKG_VERSION")]);
    }
}

#[test]
fn an_unknown_flag_names_the_nearest() {
    let sandbox = Sandbox::new();
    for tool in tools() {
        sandbox.sh(&format!("{tool} --versoin")).code(64).stdout("").says(&[&tool, "--version"]);
    }
}

#[test]
fn a_bad_argument_is_a_usage_error() {
    let sandbox = stocked();
    for (line, named) in [
        ("jsc-heartbeat --max-age", "--max-age"),
        ("jsc-heartbeat --max-age soon", "soon"),
        ("jsc-tasks --since yesteryear", "yesteryear"),
        ("jsc-tasks --since 03/04/2026", "03/04/2026"),
        ("jsc-schedule --match", "--match"),
        ("jsc-due items.json tasks.json", "tasks.json"),
        ("jsc-report --line --bound wide", "wide"),
        ("jsc-report --lang klingon", "klingon"),
    ] {
        sandbox.sh(line).code(64).stdout("").says(&[named]);
    }
}

#[test]
fn a_named_path_must_exist() {
    let sandbox = Sandbox::new();
    for (tool, _) in &FILTERS[1..] {
        sandbox.sh(&format!("{tool} nowhere")).code(3).says(&[tool, "nowhere"]);
    }
    let absent = json!({"heartbeat": {"state": "absent", "problem": {"code": "no-file"}}});
    sandbox.sh("jsc-heartbeat nowhere").success().json_has(absent);
}

#[test]
fn a_terminal_on_stdin_gets_the_usage() {
    let sandbox = Sandbox::new();
    for line in ["jsc-due", "jsc-each", "jsc-report"] {
        let screen = sandbox.on_terminal(80, line).code(64).prints(&[line]).text();
        assert!(screen.to_lowercase().contains("usage"), "{screen}");
    }
}

#[test]
fn json_is_one_line_in_a_pipe_and_indented_on_a_terminal() {
    let sandbox = stocked();
    for line in
        ["jsc-heartbeat", "jsc-tasks", "jsc-schedule", "jsc-each items.json", "jsc-status --json"]
    {
        let (piped, shown) = (sandbox.sh(line), sandbox.on_terminal(80, line));
        assert_eq!(piped.text().find('\n'), Some(piped.text().len() - 1), "{line}");
        assert!(shown.text().starts_with("{\n  \""), "{shown}");
        assert_eq!(piped.json(), shown.json(), "{line}");
    }
}

#[test]
fn a_fifo_named_as_the_argument_is_read() {
    let sandbox = stocked();
    sandbox.sh("mkfifo fifo").success();
    for (tool, path) in FILTERS {
        let mark = if tool == "jsc-heartbeat" { "4242" } else { "備份" };
        sandbox.sh(&format!("cat {path} >fifo & {tool} fifo")).success().prints(&[mark]);
    }
}

#[test]
fn the_environment_may_be_empty_and_the_locale_anything() {
    let sandbox = stocked();
    for (tool, path) in &FILTERS[1..] {
        let want = sandbox.sh(&format!("{tool} {path}")).success().text();
        for env in ["", "LC_ALL=C", "LC_ALL=zh_TW.Big5"] {
            let line = format!("env -i {env} \"$PATH/{tool}\" {path}");
            sandbox.sh(&line).success().stdout(want.clone()).stderr("");
        }
    }
    sandbox
        .sh(r#"env -i "$PATH/jsc-heartbeat" jsc/assistant/heartbeat"#)
        .success()
        .prints(&["4242"]);
    sandbox.sh(r#"env -i JSC_HOME=jsc "$PATH/jsc-status""#).success().prints(&["備份"]);
}

#[test]
fn nothing_is_written_to_disk() {
    let sandbox = stocked();
    let before = sandbox.snapshot();
    for line in lines() {
        sandbox.sh(&line).success();
    }
    assert_eq!(before, sandbox.snapshot());
}

#[test]
fn a_closed_pipe_ends_a_tool_silently() {
    let sandbox = stocked();
    for line in lines() {
        // The tool starts only once its reader is gone.
        let mut child = sandbox.shell(&format!("read go; exec {line}")).spawn().unwrap();
        drop(child.stdout.take());
        child.stdin.take().unwrap().write_all(b"\n").unwrap();
        let mut said = String::new();
        child.stderr.take().unwrap().read_to_string(&mut said).unwrap();
        let status = child.wait().unwrap();
        assert_eq!(said, "", "{line}");
        assert!(status.success() || status.signal() == Some(13), "{line}: {status}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_reported() {
    let sandbox = stocked();
    for line in lines().chain(["jsc-status --line".into(), "jsc-due --help".into()]) {
        sandbox.sh(&format!("{line} >/dev/full")).code(74).says(&["jsc-", "space"]);
    }
}

#[test]
fn too_much_input_is_refused_by_the_limits_name() {
    let sandbox = Sandbox::new();
    for (tool, mib) in [("jsc-due", 64), ("jsc-each", 64), ("jsc-report", 512)] {
        let sparse = std::fs::File::create(sandbox.path("big")).unwrap();
        sparse.set_len((mib * MIB + 1) as u64).unwrap();
        sandbox.sh(&format!("{tool} big")).code(3).says(&["too-large", &format!("{mib} MiB")]);
    }
    for line in ["jsc-due </dev/zero", "jsc-each /dev/zero"] {
        sandbox.sh(line).code(3).stdout("").says(&["too-large", "64 MiB"]);
    }
}

#[test]
fn the_clock_can_be_replaced() {
    let sandbox = stocked();
    for now in ["1798189260", "2026-12-25T09:01:00Z", "2026-12-25T17:01:00+08:00"] {
        sandbox
            .sh(&format!("JSC_NOW={now} jsc-heartbeat"))
            .json_has(json!({"heartbeat": {"age": 72}}));
    }
    sandbox.sh("JSC_NOW=noon jsc-heartbeat").failure().stdout("").says(&["JSC_NOW", "noon"]);
}

#[test]
fn the_home_defaults_to_dot_jsc_and_is_printed_absolute() {
    let sandbox = Sandbox::new();
    for (setting, path) in [
        ("unset JSC_HOME;", "home/.jsc/assistant/heartbeat"),
        ("JSC_HOME=", "home/.jsc/assistant/heartbeat"),
        ("JSC_HOME=./other/", "other/assistant/heartbeat"),
    ] {
        let want = json!({"heartbeat": {"path": sandbox.path(path)}});
        sandbox.sh(&format!("{setting} jsc-heartbeat")).json_has(want);
    }
}
