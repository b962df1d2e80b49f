//! The table, as it goes into a pipe.

use crate::support::{Checks, Project, Sandbox};

const TABLE: &str = "{ jsc-heartbeat; jsc-tasks; } | jsc-report";

#[track_caller]
pub(super) fn row<'a>(table: &'a str, text: &str) -> &'a str {
    table
        .lines()
        .find(|line| line.contains(text))
        .unwrap_or_else(|| panic!("no {text} in\n{table}"))
}

#[test]
fn the_heartbeat_block_is_in_local_time() {
    let sandbox = Sandbox::new();
    sandbox.heartbeat(60);
    for (zone, time) in
        [("CST-8", "2026-12-25 16:59:00 +08:00"), ("NST3:30", "2026-12-25 05:29:00 -03:30")]
    {
        let run = sandbox.sh(&format!("export TZ={zone}; {TABLE}"));
        run.success().prints(&["新鮮", "fresh", time, "claude", "s1", "4242"]);
    }
}

#[test]
fn a_row_shows_what_is_missing_wrong_or_failing() {
    let sandbox = Sandbox::new();
    sandbox.heartbeat(0).task("a", "title=bare").task("b", "title=odd\nfail_count=many");
    sandbox
        .task("c", "title=failing-one\nfail_count=03")
        .task("d", "title=recovered\nfail_count=0");
    let table = sandbox.sh(TABLE).success().text();
    assert_eq!(row(&table, "bare").split_whitespace().collect::<Vec<_>>(), ["-", "bare", "-", "-"]);
    assert!(row(&table, "odd").contains("whole number"), "{table}");
    assert!(row(&table, "failing-one").contains("已連續失敗 03 次"), "{table}");
    assert_eq!(table.matches("已連續失敗").count(), 1, "{table}");
}

#[test]
fn columns_align_by_display_width() {
    let sandbox = Sandbox::new();
    // Each title, and the cells that it takes on a screen.
    let titles = [
        ("plain", 5),
        ("每日備份", 8),
        ("go 🚀", 5),
        ("cafe\u{301}", 4),
        ("👩‍💻 ❤️", 5),
        ("ﾊﾝｶｸ", 4),
    ];
    for (number, (title, _)) in titles.iter().enumerate() {
        sandbox
            .task(&number.to_string(), format!("state=done\ntitle={title}\nnext_run=2027-01-01"));
    }
    let table = sandbox.sh("jsc-tasks | jsc-report").success().text();
    let columns = titles.map(|(title, cells)| {
        row(&table, title).replace(title, &"x".repeat(cells)).find("2027-01-01").unwrap()
    });
    assert_eq!(columns, [columns[0]; 6], "{table}");
}

#[test]
fn english_stands_alone_when_asked_for() {
    let sandbox = Sandbox::new();
    sandbox.task("backup", "fail_count=3");
    let flagged =
        sandbox.sh(&format!("{TABLE} --lang en")).success().prints(&["absent", "3"]).text();
    assert!(!flagged.chars().any(|c| ('一'..='鿿').contains(&c)), "{flagged}");
    sandbox.sh(&format!("export JSC_LANG=en; {TABLE}")).stdout(flagged);
    sandbox.sh(TABLE).prints(&["助理未運行", "不存在", "absent", "已連續失敗 3 次"]);
}

#[test]
fn a_book_that_cannot_be_listed_counts_as_unknown() {
    let sandbox = Sandbox::new();
    let table = sandbox.heartbeat(0).write("jsc/assistant/tasks", "").sh(TABLE).success().text();
    assert!(table.contains('?') && table.contains("jsc/assistant/tasks"), "{table}");
}

#[test]
fn a_schedule_is_a_table_too() {
    let sandbox = Sandbox::new();
    sandbox.sh("jsc-schedule . | jsc-report").success().stderr("");
    sandbox.skill("sweep", "{every: 6h}").skill("digest", "'0 8 * * 1-5'");
    sandbox.skill("triage", "{when: gh issue list}").skill("tidy", "\n  evry: 1h");
    let table = sandbox
        .sh("jsc-schedule . | jsc-report")
        .success()
        .prints(&["tidy/SKILL.md:3", "evry"])
        .text();
    for (name, trigger) in [("sweep", "6h"), ("digest", "0 8 * * 1-5"), ("triage", "gh issue list")]
    {
        assert!(row(&table, name).contains(trigger), "{table}");
    }
    assert!(!table.contains("助理"), "{table}");
}

/// Renders one document as a table.
fn table_of(document: &str) -> String {
    Sandbox::new().sh(&format!("echo '{document}' | jsc-report")).success().text()
}

#[test]
fn a_small_cost_is_not_shown_as_nothing() {
    for (cost, shown) in [("0.004", " <$0.01"), ("0", " $0.00"), ("0.256", " $0.26")] {
        let table = table_of(&format!(r#"{{"runs":[{{"id":"r1","cost_usd":{cost}}}]}}"#));
        assert!(row(&table, "r1").ends_with(shown), "{table}");
    }
}

#[test]
fn each_item_of_a_plan_is_named() {
    let table = table_of(r#"{"decisions":[{"command":"fix","for":"issue 41","message":"due"}]}"#);
    assert!(row(&table, "fix").ends_with("for issue 41; due"), "{table}");
}

#[test]
fn a_shortened_list_is_said_to_be_but_is_no_problem() {
    let table = table_of(r#"{"problems":[{"code":"cut","message":"only 2","path":"-"}]}"#);
    assert_eq!(table, "…  only 2\n");
}

#[test]
fn settings_are_listed_and_anything_else_under_their_key_is_counted() {
    let project = Project::new();
    project.sh("jsc-add tidy --every 1d --prompt Tidy. && jsc-set --usd-per-day 5").success();
    project.sh("jsc-set tidy --on --runner cat --model opus --allow make --allow lint").success();
    let table = project.sh("jsc-set | jsc-report").success().stderr("").text();
    assert!(row(&table, "(project)").ends_with("usd-per-day 5.0"), "{table}");
    for setting in [" on ", "allow make, lint", "models opus for claude-code", "runner cat"] {
        assert!(row(&table, "tidy").contains(setting), "{table}");
    }
    assert_eq!(table.lines().count(), 3, "{table}");
    assert_eq!(table_of(r#"{"picks":["a","b"]}"#), "picks  2\n");
}
