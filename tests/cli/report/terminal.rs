//! The table in front of a person: colour, and titles clipped to fit.

use super::table::row;
use crate::support::{Checks, Sandbox};
use unicode_width::UnicodeWidthStr;

fn crowded() -> (Sandbox, [String; 3]) {
    let sandbox = Sandbox::new();
    let titles = ["long ".repeat(20) + "end", "每日備份".repeat(12), "🚀e\u{301}".repeat(30)];
    for (number, title) in titles.iter().enumerate() {
        let rest = "state=pending\nnext_run=2026-12-26 09:00\nfail_count=12";
        sandbox.heartbeat(0).task(&number.to_string(), format!("title={title}\n{rest}"));
    }
    sandbox.sh("{ jsc-heartbeat; jsc-tasks; } >documents").success();
    (sandbox, titles)
}

#[test]
fn titles_are_clipped_only_to_fit_a_terminal() {
    let (sandbox, titles) = crowded();
    let line = "NO_COLOR=1 jsc-report documents";
    let whole = titles.each_ref().map(String::as_str);
    sandbox.sh(line).prints(&whole);
    sandbox.on_terminal(200, line).prints(&whole);

    let screen = sandbox.on_terminal(80, line).success().text();
    assert!(screen.lines().all(|line| line.width() <= 80), "{screen}");
    let columns = ["long", "每日", "🚀"].map(|start| {
        let (before, _) = row(&screen, start).split_once("2026-12-26").unwrap();
        assert!(before.contains('…'), "{screen}");
        before.width()
    });
    assert_eq!(columns, [columns[0]; 3], "{screen}");
}

#[test]
fn a_failure_marker_is_never_clipped() {
    let (sandbox, _) = crowded();
    for columns in [0, 1, 20, 50, 80] {
        let screen = sandbox.on_terminal(columns, "jsc-report documents").success().text();
        assert_eq!(screen.matches("已連續失敗 12 次").count(), 3, "{screen}");
    }
}

#[test]
fn colour_follows_the_terminal_unless_told() {
    let (sandbox, _) = crowded();
    for (line, on_terminal, in_pipe) in [
        ("jsc-report documents", true, false),
        ("jsc-status", true, false),
        ("NO_COLOR=1 jsc-report documents", false, false),
        ("NO_COLOR= jsc-report documents", true, false),
        ("jsc-report --color never documents", false, false),
        ("NO_COLOR=1 jsc-report --color=always documents", true, true),
    ] {
        assert_eq!(
            sandbox.on_terminal(80, line).success().text().contains("\x1b["),
            on_terminal,
            "{line}"
        );
        assert_eq!(sandbox.sh(line).success().text().contains("\x1b["), in_pipe, "{line}");
    }
}

#[test]
fn colour_moves_no_column() {
    let (sandbox, _) = crowded();
    let screen =
        |when| sandbox.on_terminal(80, &format!("jsc-report --color {when} documents")).text();
    let coloured = format!("m{}", screen("always"));
    let stripped: String =
        coloured.split("\x1b[").map(|part| part.split_once('m').unwrap().1).collect();
    assert_eq!(stripped, screen("never"));
}
