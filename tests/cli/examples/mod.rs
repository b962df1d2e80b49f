//! The manual's examples, taken from its pages and run as they stand.
//!
//! A test names every example of its page: `let [first, second] = examples("man/jsc-add.1")`. So a
//! new one fails that test, and one that is named but neither run nor excused is an unused variable.

mod desk;
mod filters;
mod fleet;
mod guides;
mod notifications;
mod recipes;
mod review;
mod scheduler;

use std::fs;
use std::path::Path;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// The pages none of whose examples is run, and why.
const EXCUSED: [(&str, &str); 2] = [
    ("docs/development.md", "they run the tests themselves, or the fuzzer"),
    ("docs/performance.md", "they take minutes, and need a release build"),
];

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

/// The displays in a man page's EXAMPLES, as a reader sees them, or a Markdown page's `sh` blocks.
fn all_examples(page: &str) -> Vec<String> {
    let between = |text: &str, open: &str, close: &str| -> Vec<String> {
        text.split(open).skip(1).map(|rest| rest.split_once(close).unwrap().0.into()).collect()
    };
    let text = read(page);
    if page.ends_with(".md") {
        return between(&text, "```sh\n", "```");
    }
    let section = between(&text, "\n.SH EXAMPLES\n", "\n.SH ").concat();
    between(&section, ".EX\n", ".EE").iter().map(|roff| typeset(roff)).collect()
}

fn typeset(roff: &str) -> String {
    const ESCAPES: [(&str, &str); 5] =
        [("-", "-"), ("(aq", "'"), ("(ti", "~"), ("e", "\\"), ("&", "")];
    assert!(!roff.contains(['\'', '~', '`']), "man may print another character for one in: {roff}");
    let mut parts = roff.split('\\');
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |text, part| {
        let known =
            ESCAPES.iter().find_map(|(name, shown)| Some((shown, part.strip_prefix(name)?)));
        let (shown, rest) = known.unwrap_or_else(|| panic!("an unknown escape: \\{part}"));
        text + shown + rest
    })
}

#[track_caller]
fn examples<const N: usize>(page: &str) -> [String; N] {
    let found = all_examples(page).try_into();
    found.unwrap_or_else(|found| panic!("the test knows {N} examples, but {page} has {found:#?}"))
}

/// Leaves out of an example the lines that begin with one of `starts`, and returns the rest.
#[track_caller]
fn excuse(example: &str, starts: &[&str], why: &str) -> String {
    let begins = |line: &str| starts.iter().any(|start| line.starts_with(start));
    assert!(example.lines().any(begins), "nothing is left to excuse with: {why}");
    example.split_inclusive('\n').filter(|line| !begins(line)).collect()
}

#[test]
fn every_page_with_examples_has_a_test_or_an_excuse() {
    let files = |folder: &'static str| {
        let entries = fs::read_dir(Path::new(ROOT).join(folder)).unwrap();
        entries.map(move |entry| format!("{folder}/{}", entry.unwrap().file_name().display()))
    };
    let tests: String =
        files("tests/cli/examples").filter(|file| !file.ends_with("/mod.rs")).map(read).collect();
    let guides = files("docs").filter(|file| file.ends_with(".md"));
    for page in files("man").chain(guides).chain(["README.md".into()]) {
        let tested = tests.contains(&format!("examples(\"{page}\")"));
        let excused = EXCUSED.iter().any(|(excused, _)| *excused == page);
        assert!(
            tested || excused || all_examples(&page).is_empty(),
            "no test runs those of {page}"
        );
    }
}
