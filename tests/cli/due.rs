use crate::support::{Checks, Sandbox};

#[test]
fn work_is_copied_byte_for_byte() {
    let sandbox = Sandbox::new();
    for input in [&b" [1]\r\n\n"[..], b"no newline", b"a\0b\xff"] {
        sandbox.feed("jsc-due", input).success().stdout(input).stderr("");
        sandbox.write("out", input).sh("jsc-due out").success().stdout(input);
    }
}

#[test]
fn quiet_only_exits() {
    let sandbox = Sandbox::new();
    sandbox.feed("jsc-due -q", "[1]").success().silent();
    sandbox.feed("jsc-due -q", "[]").code(1).silent();
    sandbox.feed("jsc-due -q", "\u{feff}[]\r\n").code(1).silent();
}

#[test]
fn why_names_the_rule() {
    let sandbox = Sandbox::new();
    for (input, exit, rule) in [
        (" \n", 1, "blank"),
        ("[ ]", 1, "list"),
        ("{}", 1, "object"),
        ("-0", 1, "zero"),
        ("[0]", 0, "JSON"),
        ("[] []", 0, "text"),
    ] {
        sandbox.feed("jsc-due -q --why", input).code(exit).stdout("").says(&[rule]);
    }
}

#[test]
fn depth_is_no_limit() {
    let deep = "[".repeat(200_000) + &"]".repeat(200_000);
    Sandbox::new().feed("jsc-due -q --why", deep).success();
}

#[test]
fn found_counts_code_points() {
    let sandbox = Sandbox::new();
    let fits = "🚀".repeat(8000);
    sandbox.feed("jsc-due --found", format!("\n{fits}\n\n")).success().stdout(format!("{fits}\n"));
    sandbox.feed("jsc-due --found", "[]").code(1).silent();
}

#[test]
fn a_cut_gives_both_lengths_and_the_last_run() {
    let sandbox = Sandbox::new();
    let (whole, part) = ("字".repeat(8000), "字".repeat(7000));
    for (input, kept, lengths) in [
        (format!("{whole}字"), &whole, ["8000", "8001"]),
        (format!("{whole}\nab"), &whole, ["8000", "8003"]),
        (format!("{part}\n{part}"), &part, ["7000", "14001"]),
    ] {
        let found =
            sandbox.feed("LAST_RUN=2026-12-24T01:02:03Z jsc-due --found", input).success().text();
        let (shown, notice) = found.strip_suffix('\n').unwrap().rsplit_once('\n').unwrap();
        assert_eq!(shown, kept);
        for fact in lengths.into_iter().chain(["2026-12-24T01:02:03Z"]) {
            assert!(notice.contains(fact), "{notice} lacks {fact}");
        }
    }
}

#[test]
fn a_selecting_source_is_due_only_with_a_match() {
    let sandbox = Sandbox::new();
    let line = "jsc-tasks --failing | jsc-due -q";
    sandbox.task("backup", "fail_count=0").sh(line).code(1).silent();
    sandbox.task("backup", "fail_count=1").sh(line).success().silent();
}
