//! What a row may hold beyond the node scheduler's grammar.

use super::{listed, refused};
use crate::support::fixtures::scheduled;
use crate::support::{Checks, Sandbox, json};

const READ: &str = "jsc-schedule --name tidy -";

#[test]
fn lenient_rows_are_read_but_are_not_portable() {
    let sandbox = Sandbox::new();
    for (schedule, command) in [
        ("{every: 1H}", json!({"every": "1h", "every_seconds": 3600})),
        ("{every: 15 m}", json!({"every": "15m"})),
        ("{every: 15min}", json!({"every": "15m"})),
        ("{every: 15 Minutes}", json!({"every": "15m"})),
        ("{every: 3hrs}", json!({"every": "3h"})),
        ("{every: 2 hours}", json!({"every": "2h"})),
        ("{every: 1 day}", json!({"every": "1d"})),
        ("{every: 2 weeks}", json!({"every": "2w", "every_seconds": 1_209_600})),
        ("{every: 1 month}", json!({"every": "1mo", "every_seconds": 2_592_000})),
        ("{every: 1h, max-runtime: 30m}", json!({"max_runtime_seconds": 1800})),
        ("{every: 1h, base: release/2}", json!({"base": "release/2"})),
        ("{every: 1h, teardown: make clean}", json!({"teardown": "make clean"})),
        (
            "{every: 1h, setup: make, verify: 'true', protect: a b}",
            json!({"setup": "make", "verify": "true", "protect": ["a b"]}),
        ),
        (
            "{every: 1h, protect: ['*.lock', ':(glob,icase)ci/**']}",
            json!({"protect": ["*.lock", ":(glob,icase)ci/**"]}),
        ),
        ("'0 8 * * *'", json!({"cron": "0 8 * * *", "every": null})),
        (
            "{cron: '*/15 8-18,22 1 jan-Jun MON-fri'}",
            json!({"cron": "*/15 8-18,22 1 jan-Jun MON-fri"}),
        ),
        ("{cron: '0 8 * * 1-5', timezone: Asia/Taipei}", json!({"timezone": "Asia/Taipei"})),
        ("{cron: '0 8 * * 1-5', timezone: local}", json!({"cron": "0 8 * * 1-5"})),
    ] {
        sandbox.feed(READ, scheduled(schedule)).success().json_has(listed(command));
        let run = sandbox.feed(&format!("{READ} --portable"), scheduled(schedule));
        run.success().json_has(refused(json!({"code": "not-portable"})));
    }
}

#[test]
fn a_bad_value_names_its_key_and_line() {
    let sandbox = Sandbox::new();
    for (key, value) in [
        ("every", "15 M"),
        ("every", "10000m"),
        ("every", "30s"),
        ("every", "1h30m"),
        ("every", "hourly"),
        ("cron", "'0 0 8 * * *'"),
        ("cron", "'61 8 * * *'"),
        ("cron", "'0 8 L * *'"),
        ("cron", "'@daily'"),
        ("timezone", "Asia/Taipei"),
        ("max-runtime", "long"),
        ("base", "2.0"),
        ("base", "--force"),
        ("base", "a..b"),
        ("base", "refs/heads/main"),
        ("setup", "[a, b]"),
        ("verify", "true"),
        ("verify", r#""make\0""#),
        ("protect", "/src"),
        ("protect", "[a, ../b]"),
        ("protect", "[2024]"),
        ("protect", "Makefile, ci"),
        ("protect", "'*.{yml,yaml}'"),
        ("protect", "|\n    Makefile\n    ci"),
    ] {
        let run = sandbox.feed(READ, scheduled(&format!("\n  when: ls\n  {key}: {value}")));
        run.success()
            .json_has(refused(json!({"code": "bad-value", "key": key, "row": null, "line": 4})));
    }
}

#[test]
fn each_fault_has_its_code() {
    let sandbox = Sandbox::new();
    for (schedule, entry) in [
        ("{every: 1h, cron: '0 8 * * *'}", json!({"code": "bad-value"})),
        (
            "{cron: '0 8 * * *', timezone: Mars/Olympus}",
            json!({"code": "bad-value", "key": "timezone"}),
        ),
        ("every morning", json!({"code": "row-not-map", "key": null})),
        ("{max-runtime: 30m}", json!({"code": "no-trigger", "key": null})),
        ("{every: 1h, each: true}", json!({"code": "needs-when", "key": "each", "line": 2})),
        ("[{every: 1h}, {every: 2h}]", json!({"code": "duplicate-name"})),
        ("\n  when: ! test -f x", json!({"code": "bad-value", "key": "when", "line": 3})),
    ] {
        sandbox.feed(READ, scheduled(schedule)).success().json_has(refused(entry));
    }
}

#[test]
fn a_quoted_negation_is_kept() {
    let run =
        Sandbox::new().feed(&format!("{READ} --portable"), scheduled("\n  when: '! test -f x'"));
    run.json_has(listed(json!({"when": "! test -f x"})));
}

#[test]
fn lines_count_from_the_files_first() {
    let run = Sandbox::new().feed(READ, format!("\n\n{}", scheduled("\n  evry: 1h")));
    run.json_has(refused(json!({"code": "unknown-key", "line": 5})));
}
