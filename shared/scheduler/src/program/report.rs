//! Picks from a line's output what says why it failed: the lines that report a failure, wherever they
//! stand, and then the end.

use super::Tail;
use jsc_base::{escape::without_colour, text};

/// How test runners begin the line that names a failed test.
#[rustfmt::skip]
const TEST_STARTS: [&str; 14] = [
    "not ok", "FAIL ", "FAIL:", "FAIL\t", "FAILED ", "--- FAIL", "ERROR: test", "E   ", "● ", "✕ ", "× ", "✖ ", "✗ ",
    "rspec ./",
];
/// What they, and compilers, say further on in such a line.
#[rustfmt::skip]
const TEST_PARTS: [&str; 9] = [
    " ... FAILED", " panicked at ", " <<< FAILURE", " <<< ERROR", ": error:", ": error TS", ": fatal error:", " - error TS",
    ": undefined reference to ",
];
/// These report errors too, but a test that passes may print them.
#[rustfmt::skip]
const ERROR_STARTS: [&str; 10] = [
    "error:", "error[", "ERROR ", "[ERROR]", "panic:", "Traceback (", "AssertionError", "SyntaxError", "TypeError",
    "ReferenceError",
];
/// How test runners begin and end a line about another test, which says no more of the failure.
const OTHER_STARTS: [&str; 7] = ["ok ", "# Subtest: ", "=== RUN ", "--- PASS", "PASS ", "✓ ", "✔ "];
const OTHER_END: &str = " ... ok";
/// How many lines after one are kept with it.
const FOLLOWING: usize = 12;
const LINE_MAX: usize = 200;
/// How many characters are kept of the failed tests, of the other errors, and of the end.
const ROOMS: [usize; 2] = [2000, 800];
const END_MAX: usize = 1000;

/// Whether a line reports a failed test (0) or another error (1).
fn rank(line: &str) -> Option<usize> {
    let line = line.trim_start();
    let is_expected = line.starts_with("not ok") && line.to_uppercase().contains("# TODO");
    let is_heading = (line.starts_with("___") || line.starts_with("_ "))
        && line.ends_with('_')
        && line.contains(' ');
    let is_go_compilers = line.split_once(".go:").is_some_and(|(file, rest)| {
        !file.contains(' ')
            && rest.split(':').take(2).all(|number| text::digits::<u32>(number).is_some())
    });
    if is_expected || line.starts_with("● Console") {
        None
    } else if is_heading
        || is_go_compilers
        || TEST_STARTS.iter().any(|start| line.starts_with(start))
        || TEST_PARTS.iter().any(|part| line.contains(part))
    {
        Some(0)
    } else {
        ERROR_STARTS.iter().any(|start| line.starts_with(start)).then_some(1)
    }
}

fn is_of_another_test(line: &str) -> bool {
    line.ends_with(OTHER_END)
        || OTHER_STARTS.iter().any(|start| line.trim_start().starts_with(start))
}

#[derive(Default)]
pub(super) struct Report {
    tail: Tail,
    /// The lines that have been picked, by their rank.
    picked: [String; 2],
    /// The rank of the last line that was picked, and how many more are to follow it.
    following: (usize, usize),
    left_out: usize,
    /// What the present Go test has logged. With `-v`, that comes before the line that says it failed.
    go_log: Vec<String>,
}

impl Report {
    pub(super) fn push(&mut self, line: &str) {
        let line = without_colour(line.trim_end_matches('\r'));
        self.tail.push(&line);
        self.keep_if_telling(&line);
        if line.starts_with("--- FAIL") {
            for logged in std::mem::take(&mut self.go_log) {
                self.keep_if_telling(&logged);
            }
        } else if line.starts_with("--- ") {
            self.go_log.clear();
        } else if self.following.1 == 0 && line.starts_with(' ') && line.contains("_test.go:") {
            if self.go_log.len() == FOLLOWING {
                self.go_log.remove(0);
            }
            self.go_log.push(line);
        }
    }

    fn keep_if_telling(&mut self, line: &str) {
        let own_rank = rank(line);
        let (rank, left) = match (own_rank, self.following) {
            (Some(1), (0, 1..)) => (0, FOLLOWING),
            (Some(rank), _) => (rank, FOLLOWING),
            (None, _) if is_of_another_test(line) => return self.following = (0, 0),
            // The second half of the room is for the names of further failures.
            (None, (rank, left @ 1..)) if self.picked[rank].len() < ROOMS[rank] / 2 => {
                (rank, left - 1)
            }
            (None, _) => return self.following = (0, 0),
        };
        self.following = (rank, left);
        let kept = text::clip(line.trim_end(), LINE_MAX);
        if self.picked[rank].len() + kept.len() >= ROOMS[rank] {
            self.left_out += usize::from(own_rank.is_some());
        } else if !kept.is_empty() {
            self.picked[rank].extend([&kept, "\n"]);
        }
    }

    /// The whole output if that is short.
    pub(super) fn text(&self) -> String {
        let end = self.tail.text();
        if self.picked.iter().all(String::is_empty) || end.chars().count() < 2 * END_MAX {
            return end;
        }
        let more = match self.left_out {
            0 => String::new(),
            count => format!("{} of failures, and ", text::counted(count, "more line")),
        };
        let end = text::clip_start(&end, END_MAX);
        format!("{}[cut: {more}the other lines before the end]\n{end}", self.picked.concat())
    }
}

#[test]
fn the_failure_is_quoted_however_much_follows_it() {
    for (failure, detail) in [
        ("not ok 16 - keeps the prototype", "  expected: 1"),
        ("________ test_sum ________", "    assert 1 == 2"),
        ("FAILED tests/test_a.py::test_sum - assert 1 == 2", ""),
        ("  \x1b[1m● \x1b[22msums › adds", "    Expected: 3"),
        (" FAIL  a.test.js > adds", "AssertionError: expected 2 to be 3"),
        ("--- FAIL: TestSum (0.00s)", "    a_test.go:9: got 2"),
        ("./a.go:4:2: undefined: x", ""),
        ("test tests::adds ... FAILED", ""),
        ("error[E0308]: mismatched types", " --> src/lib.rs:2:5"),
        ("a.c:3:5: error: expected ';'", "    3 | int x"),
    ] {
        let mut report = Report::default();
        let noise = |report: &mut Report, line| (0..900).for_each(|_| report.push(line));
        noise(&mut report, "ok 1 handles an error: FAIL");
        report.push(failure);
        report.push(detail);
        noise(&mut report, "ERROR a passing test logs this");
        report.push("the end");
        let text = report.text();
        assert!(text.starts_with(&format!("{}\n{detail}", without_colour(failure))), "{text}");
        assert!(text.ends_with("the end") && text.chars().count() <= 4000, "{text}");
    }
}

#[test]
fn the_name_and_the_cause_are_quoted_from_what_each_tool_really_prints() {
    let tap = "not ok 1 - adds\n  ---\n  duration_ms: 3.065804\n  location: '/p/n.js:1:53'\n  \
        failureType: 'testCodeFailure'\n  error: '2 == 3'\n  code: 'ERR_ASSERTION'\n  \
        name: 'AssertionError'\n  expected: 3\n  actual: 2\n  operator: '=='";
    let pytest = "_ test_with_a_name_that_fills_the_heading _\n\n    def test_with_a_name():\n\
        >       raise ValueError(\"no\")\nE       ValueError: no\n\ntest_a.py:7: ValueError";
    let jest = "FAIL ./j.test.js\n  ✕ adds (3 ms)\n\n  ● adds\n\n    \
        expect(received).toBe(expected) // Object.is equality\n\n    Expected: 3\n    Received: 2";
    let vitest = " \x1b[31m×\x1b[39m v.test.mjs\x1b[2m > \x1b[22madds\n\
        \x1b[31m   → expected 2 to be 3 // Object.is equality\x1b[39m";
    let go = "=== RUN   TestOk\n    a_test.go:2: hush\n--- PASS: TestOk (0.00s)\n\
        === RUN   TestSum\n    a_test.go:3: got 2, want 3\n--- FAIL: TestSum (0.00s)";
    let passes = "test tests::one_of_the_many_that_pass ... ok\n".repeat(20);
    let cargo = format!("test adds ... FAILED\n{passes}").repeat(4)
        + "thread 'adds' (5741) panicked at r.rs:1:19:\nassertion `left == right` failed\n  left: 2";
    let linker =
        "l.c:(.text+0x5): undefined reference to `f'\ncollect2: error: ld returned 1 exit status";
    let tsc = "a.ts(1,5): error TS2322: Type 'string' is not assignable to type 'number'.";
    for (output, wanted) in [
        (tap, ["1 - adds", "actual: 2"]),
        (pytest, ["fills_the_heading", "raise ValueError"]),
        (jest, ["● adds", "Received: 2"]),
        (vitest, ["v.test.mjs > adds", "expected 2 to be 3"]),
        (go, ["FAIL: TestSum", "got 2, want 3"]),
        (&cargo, ["adds ... FAILED", "left: 2"]),
        (linker, ["reference to `f'", "ld returned"]),
        (tsc, ["a.ts(1,5)", "not assignable"]),
    ] {
        let mut report = Report::default();
        for line in output.lines().chain(["much more output"; 900]) {
            report.push(line);
        }
        let text = report.text();
        assert!(wanted.iter().all(|part| text.contains(part)) && !text.contains("hush"), "{text}");
    }
}
