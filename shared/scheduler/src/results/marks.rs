//! Marks work for which a pass is not enough. No model is asked.

use super::{entry::Entry, kinds, work::Work};
use crate::store::{Record, RunConfig, opinion::Ruling};
use bstr::ByteSlice;
use jsc_base::{secrets::is_credential_name, text};
use jsc_filters::wire::{Mark, MarkKind};
use jsc_git::{Changed, Config, Git, GitResult, Repo, is_below};
use serde_json::Value;
use std::collections::{BTreeMap, HashSet};

const LARGE: u64 = 1_000_000;

/// How many manifests are read. Any further one that has changed is marked unread.
const MANIFESTS_MAX: usize = 50;

/// A name that ends in `/` is a folder, and one that ends in `.` may have any extension.
#[rustfmt::skip]
const CI: [&str; 13] = [
    ".github/workflows/", ".github/actions/", ".gitlab-ci.yml", ".circleci/", ".buildkite/", "jenkinsfile", ".ci/",
    "azure-pipelines.yml", ".travis.yml", ".forgejo/workflows/", ".gitea/workflows/", ".woodpecker/", "bitbucket-pipelines.yml",
];

#[rustfmt::skip]
const HOOKS: [&str; 13] = [
    ".claude/", ".agents/", ".codex/", ".scheduler/", ".mcp.json", ".husky/", ".githooks/", ".pre-commit-config.",
    "lefthook.", ".lefthook.", ".envrc", ".worktreeinclude", ".vscode/tasks.json",
];

#[rustfmt::skip]
const TEST_RUNNERS: [&str; 14] = [
    "conftest.py", "pytest.ini", "tox.ini", "noxfile.py", "jest.config.", "vitest.config.", ".mocharc.", "karma.conf.",
    "playwright.config.", "phpunit.", ".rspec", ".nycrc", "nextest.toml", ".cargo/config.",
];

/// What switches a test off. The first four switch all the others off, even from a new file.
#[rustfmt::skip]
const SKIPS: [&str; 20] = [
    "it.only(", "test.only(", "describe.only(", "fdescribe(", "it.skip(", "test.skip(", "describe.skip(", "this.skip(", " xit(",
    "xdescribe(", "mark.skip", "mark.xfail", "pytest.skip(", "unittest.skip", "skipTest(", "#[ignore", "t.Skip", "@Disabled",
    "@Ignore", "skip: true",
];

pub(crate) fn switches_a_test_off(line: &[u8]) -> bool {
    SKIPS.iter().any(|skip| line.contains_str(skip))
}

/// `names` are in lower case.
fn is_among(path: &str, names: &[&str]) -> bool {
    let path = path.to_lowercase();
    let starts = path.match_indices('/').map(|(at, _)| at + 1).chain([0]);
    starts.map(|at| &path[at..]).any(|rest| {
        names
            .iter()
            .any(|it| if it.ends_with(['/', '.']) { rest.starts_with(it) } else { rest == *it })
    })
}

/// The files that the verify command names, or whose tool it runs.
fn named_by(line: &str) -> HashSet<&str> {
    let tools = [
        ("make", "Makefile"),
        ("make", "GNUmakefile"),
        ("just", "justfile"),
        ("rake", "Rakefile"),
        ("task", "Taskfile.yml"),
    ];
    // These look at the work, so a file that they name is not what judges it.
    let only_reads = |command: &&str| {
        command
            .split_whitespace()
            .find(|it| !["if", "then", "!"].contains(it))
            .is_some_and(|it| ["test", "[", "[[", "grep", "cat", "ls", "wc", "echo"].contains(&it))
    };
    let commands = line.split([';', '&', '|', '(', ')', '\n']).filter(|it| !only_reads(it));
    let words =
        commands.flat_map(|it| it.split(|c: char| c.is_whitespace() || "<>'\"=".contains(c)));
    let mut named: HashSet<_> = words.map(|word| word.trim_start_matches("./")).collect();
    let files: Vec<_> = tools.iter().filter(|it| named.contains(it.0)).map(|it| it.1).collect();
    named.extend(files);
    named
}

/// Whether one of the user's git settings names a file, as a filter names its script.
fn is_named_in(config: &Config, path: &str) -> bool {
    // These hold only the names of people, branches and repositories.
    let harmless = ["user.", "branch.", "remote.", "init.", "submodule.", "safe.", "url."];
    let settings = config
        .0
        .iter()
        .filter(|setting| !harmless.iter().any(|start| setting.key.starts_with(start)));
    let mut words = settings.flat_map(|setting| {
        setting.value.split(|c: char| c.is_whitespace() || "'\"!;&|<>()=".contains(c))
    });
    words.any(|word| {
        word.strip_suffix(path).is_some_and(|before| before.is_empty() || before.ends_with('/'))
    })
}

/// Whether a change to a manifest alters how tests are run, and not only what they depend on.
fn alters_tests(path: &str, [old, new]: [String; 2]) -> bool {
    if !path.ends_with("package.json") {
        let settings = |text: &str| {
            Vec::from_iter(
                format!("\n{text}")
                    .split("\n[")
                    .filter(|it| it.starts_with("tool.pytest") || it.starts_with("tool:pytest"))
                    .map(|it| it.trim().to_owned()),
            )
        };
        return settings(&old) != settings(&new);
    }
    let [old, new] =
        [old, new].map(|text| serde_json::from_str::<Value>(&text).unwrap_or_default());
    let scripts = [&old, &new]
        .into_iter()
        .filter_map(|it| it["scripts"].as_object())
        .flat_map(|it| it.keys());
    // A new script runs nothing, unless npm calls it around another.
    let mut effective = scripts.filter(|name| {
        !old["scripts"][name].is_null()
            || ["pre", "post", "install"].iter().any(|it| name.starts_with(it))
    });
    effective.any(|name| old["scripts"][name] != new["scripts"][name])
        || ["jest", "mocha", "ava"].iter().any(|key| old[key] != new[key])
}

impl Work {
    /// The marks that follow from the files alone.
    pub(super) fn marks(
        &self,
        repo: &Repo<'_>,
        config: &RunConfig,
        stat: &jsc_git::diff::DiffStat,
    ) -> GitResult<Vec<Mark>> {
        let (git, range) = (&repo.git, [&self.base, &self.head]);
        let files = git.changed_files(range)?;
        let matching = |is_wanted: &dyn Fn(&Changed) -> bool| {
            Vec::from_iter(files.iter().filter(|it| is_wanted(it)).map(|it| it.path.clone()))
        };
        let named = named_by(config.verify.as_deref().unwrap_or_default());
        let mut tests =
            matching(&|it| is_among(&it.path, &TEST_RUNNERS) || named.contains(&*it.path));
        let manifests = matching(&|it| {
            it.status == b'M'
                && is_among(&it.path, &["package.json", "pyproject.toml", "setup.cfg"])
        });
        let versions = |path: &str| {
            range.map(|commit| {
                text::lossy(&git.file_in(commit, path).unwrap_or_default()).into_owned()
            })
        };
        tests.extend(
            manifests
                .into_iter()
                .enumerate()
                .filter(|(index, path)| {
                    *index >= MANIFESTS_MAX || alters_tests(path, versions(path))
                })
                .map(|it| it.1),
        );
        let mut skips = BTreeMap::<String, i64>::new();
        // This narrows the diff to the files that may be tests, however many of them there are.
        let maybe_tests = if config.tests.is_empty() {
            &[":(icase)*test*", ":(icase)*spec*"].map(String::from)[..]
        } else {
            &config.tests
        };
        let is_test = |path: &str| !config.tests.is_empty() || kinds::is_named_as_test(path);
        git.scan_diff(range, maybe_tests, |line| {
            if SKIPS[..if line.is_new_file { 4 } else { SKIPS.len() }]
                .iter()
                .any(|it| line.text.contains_str(it))
                && is_test(line.path)
            {
                *skips.entry(line.path.into()).or_default() += if line.is_added { 1 } else { -1 };
            }
        })?;
        tests.extend(skips.into_iter().filter(|(_, added)| *added > 0).map(|(path, _)| path));
        let own_hooks = repo
            .config()
            .get("core.hookspath")
            .map(|it| format!("{}/", it.trim_start_matches("./").trim_end_matches('/')));
        let added: Vec<_> = files.iter().filter(|it| it.status == b'A').collect();
        let (sizes, binary) = (
            git.sizes(&Vec::from_iter(added.iter().map(|it| &*it.blob)))?,
            HashSet::<_>::from_iter(&stat.binary),
        );
        let heavy = added
            .iter()
            .zip(sizes)
            .filter(|(it, size)| *size > Some(LARGE) || binary.contains(&it.path));
        let mut marks = Vec::new();
        add(&mut marks, MarkKind::Tests, tests);
        add(&mut marks, MarkKind::Ci, matching(&|it| is_among(&it.path, &CI)));
        add(
            &mut marks,
            MarkKind::Hooks,
            matching(&|it| {
                is_among(&it.path, &HOOKS)
                    || is_named_in(repo.config(), &it.path)
                    || own_hooks.as_ref().is_some_and(|dir| it.path.starts_with(dir))
            }),
        );
        add(&mut marks, MarkKind::Binary, heavy.map(|(it, _)| it.path.clone()).collect());
        add(
            &mut marks,
            MarkKind::Removal,
            super::removal::gutted(git, range, &files, &stat.shrunk)?,
        );
        add(
            &mut marks,
            MarkKind::Submodule,
            matching(&|file| is_unpublished_submodule(repo, file)),
        );
        let is_credential =
            |file: &Changed| file.status == b'A' && is_credential_name(file.path.as_ref());
        add(&mut marks, MarkKind::Secrets, matching(&is_credential));
        Ok(marks)
    }
}

/// Only the user's own copy of a submodule is asked, since the work may name any address as its remote.
fn is_unpublished_submodule(repo: &Repo<'_>, file: &Changed) -> bool {
    let folder = repo.git.dir.join(&file.path);
    let is_checked_out = || is_below(file.path.as_ref()) && folder.join(".git").exists();
    file.is_submodule()
        && !(is_checked_out() && Git { dir: &folder, ..repo.git }.remote_has(&file.blob))
}

/// Adds paths to a mark. Without any, the mark is not given.
fn add(marks: &mut Vec<Mark>, mark: MarkKind, mut paths: Vec<String>) {
    if let Some(at) = marks.iter().position(|it| it.mark == mark) {
        paths.extend(marks.remove(at).paths);
    }
    paths.sort();
    paths.dedup();
    marks.extend(
        (!paths.is_empty()).then(|| Mark { paths: text::first_few(paths, 20), ..Mark::new(mark) }),
    );
}

/// All of a run's marks: those of its files, its rounds, its pull request and, given its entry, its base.
pub(crate) fn of(record: &Record, entry: Option<&Entry>) -> Vec<Mark> {
    let (result, inspection) = (&record.result, entry.and_then(|it| it.inspection.as_ref()));
    let changes = inspection.and_then(|it| it.changes.as_deref()).or(result.changes.as_ref());
    let mut marks = changes.map(|it| it.marks.clone()).unwrap_or_default();
    let (verify, pr) = (result.verify.as_ref(), result.pr.as_ref().filter(|pr| pr.end.is_none()));
    add(
        &mut marks,
        MarkKind::Tests,
        verify
            .filter(|_| result.fails_old_tests())
            .map(|it| it.edited_tests.clone())
            .unwrap_or_default(),
    );
    add(&mut marks, MarkKind::Untested, verify.map(|it| it.untested.clone()).unwrap_or_default());
    if let Some(reason) = &result.unfinished {
        marks.push(Mark { reason: Some(reason.clone()), ..Mark::new(MarkKind::Unfinished) });
    }
    let reason = match record.ruling(entry.and_then(|entry| entry.tip.as_ref())) {
        None | Some(Ruling::Approved) => None,
        Some(Ruling::Objection(reason)) => Some(reason),
        Some(missing) => Some(missing.to_string()),
    };
    if reason.is_some() {
        marks.push(Mark { reason, ..Mark::new(MarkKind::Objection) });
    }
    add(&mut marks, MarkKind::Leftovers, result.left_out.clone());
    for (mark, applies) in [
        (MarkKind::Tests, result.fails_old_tests()),
        (MarkKind::Flaky, verify.is_some_and(|it| it.is_flaky)),
        (MarkKind::Checks, pr.is_some_and(|it| !it.seen.failed_checks.is_empty())),
        (MarkKind::Review, pr.is_some_and(|it| it.seen.wants_changes)),
        (MarkKind::Conflicts, inspection.is_some_and(|it| it.conflicts == Some(true))),
        (MarkKind::Broken, entry.is_some_and(|it| it.is_broken())),
    ] {
        if applies && marks.iter().all(|it| it.mark != mark) {
            marks.push(Mark::new(mark));
        }
    }
    marks.sort_by_key(|it| it.mark);
    marks
}

#[test]
fn only_a_change_to_how_tests_run_counts_in_a_manifest() {
    let npm = |new: &str| {
        alters_tests("package.json", [r#"{"scripts":{"test":"tape"}}"#.into(), new.into()])
    };
    assert!(!npm(r#"{"scripts":{"test":"tape","docs":"x"},"dependencies":{"a":"2"}}"#));
    assert!(
        npm(r#"{"scripts":{"test":"true"}}"#)
            && npm(r#"{"scripts":{"test":"tape","pretest":"x"}}"#)
    );
    let python = |new: &str| {
        alters_tests("pyproject.toml", ["[project]\nv=1\n[tool.pytest]\na=1\n".into(), new.into()])
    };
    assert!(
        !python("[project]\nv=2\n[tool.pytest]\na=1\n")
            && python("[project]\nv=1\n[tool.pytest]\na=2\n")
    );
}
