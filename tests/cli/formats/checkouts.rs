//! Work that earlier releases left in checkouts and on branches, as those releases wrote it. Formats 1
//! and 2 had linked worktrees, and format 3 a repository for each run.
//!
//! Each run committed a file that is named after its job or task. Those in [`dirty`] and `wait` also
//! left `JOB.notes` and an edit to `code` uncommitted. From format 2, setup made the file `built`.
//!
//! | Command | Its run |
//! |---|---|
//! | `draft` | ended, and its worktree was kept |
//! | `follow` | did the same on `topic`, the branch of its item |
//! | `finish` | ended cleanly; from format 2 it was verified and pushed |
//! | `ask` | asked a question (from format 2) |
//! | `ship` | passed, but its push was refused and is still pending (from format 2) |
//! | `wait` | was suspended for an hour |
//! | `crash` | was in flight when its supervisor died |
//! | `sealed` | ended with the sandbox on, so its checkout's filter and hook are wrapped (format 3) |
//! | `nested` | left the repository `inner`, with a commit and an uncommitted file (format 3) |
//! | `opened` | was handed over by `open --print`, and a person added `by-hand` (format 3) |
//! | `queue` | ran `parent` and then `child`; and `squashed`, now squash-merged, and then `heir` (format 3) |

use super::unpack_with_new_ids;
use crate::support::{Checks, HOUR, MINUTE, Project, Value, has, json, mentions};
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

const FORMATS: [u8; 3] = [1, 2, 3];

const IMPORT: &str = r#"git fast-import --quiet --force <../repo.fast-export && git reset -q --hard &&
    git for-each-ref '--format=+%(refname):refs/heads/%(refname:lstrip=3)' refs/remotes |
        grep -v HEAD | xargs git push -q origin &&
    { [ ! -e ../jsc-id ] || cp ../jsc-id .git; }"#;

const LINK_WORKTREES: &str = r#"mv ../git-worktrees .git/worktrees &&
    for entry in "$PWD"/.git/worktrees/*; do
        read -r link <"$entry/gitdir" && echo "gitdir: $entry" >"$link" &&
            git -C "${link%/.git}" read-tree HEAD || exit
    done"#;

/// Git cannot store a `.git`, so the fixture calls it `dot-git`. It has as text the commits that only
/// such a repository had, and leaves out the skills, which no run changed.
const RESTORE_REPOSITORIES: &str = r#"set -e
    git config filter.plain.clean cat
    git config filter.plain.smudge cat
    mkdir ../bin
    ln -s "$(command -v jsc-start)" ../bin
    cd "$JSC_HOME"/projects/repo.*
    chmod +x sandboxes/*/public/read-only sandboxes/*/public/hooks/* worktrees/*/dot-git/hooks/*
    for stored in "$PWD"/worktrees/*/dot-git "$PWD"/worktrees/*/inner/dot-git; do
        cd "${stored%/*}"
        mv dot-git .git
        mkdir -p .git/objects .git/refs
        if [ -e .git/objects.fast-export ]; then
            rm -r .git/refs/heads
            git fast-import --quiet --force <.git/objects.fast-export
            rm .git/objects.fast-export
        fi
        git read-tree HEAD
        git ls-files --deleted | git checkout-index --stdin
    done"#;

/// The jobs whose runs have ended with uncommitted files.
fn dirty(format: u8) -> Vec<&'static str> {
    let mut commands = vec!["draft", "follow", "crash"];
    if format >= 3 {
        commands.extend(["sealed", "nested", "opened"]);
    }
    commands
}

/// The jobs whose runs have ended with all their work committed.
fn clean(format: u8) -> Vec<&'static str> {
    if format >= 2 { vec!["finish", "ask", "ship"] } else { vec!["finish"] }
}

fn is_dirty(command: &str) -> bool {
    dirty(3).contains(&command)
}

/// The project a minute after its runs.
fn upgraded(format: u8) -> Project {
    let mut project = unpack_with_new_ids(&format!("format-{format}-checkouts"));
    project.at(MINUTE).sh(IMPORT).success();
    project.sh(if format >= 3 { RESTORE_REPOSITORIES } else { LINK_WORKTREES }).success();
    // A baseline knows a file by its inode, size and time, which a copy does not keep.
    for entry in project.state("worktrees").read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.is_file() {
            let it = path.with_extension("").join("built").metadata().unwrap();
            let mut baseline: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
            baseline["files"]["built"] =
                json!(format!("{} {} {}.{}", it.ino(), it.size(), it.mtime(), it.mtime_nsec()));
            fs::write(path, baseline.to_string()).unwrap();
        }
    }
    project
}

/// The same once the wait is over, and a tick has done what was left to do.
fn after_a_tick(format: u8) -> Project {
    let mut project = upgraded(format);
    project.job("git add code wait.notes && git commit -qm 'Go on'");
    project.at(2 * HOUR).sh("jsc-tick --wait").success();
    project.settle().job("");
    project
}

/// The jobs whose runs have ended with work.
fn ended(format: u8) -> Vec<&'static str> {
    [dirty(format), clean(format)].concat()
}

#[track_caller]
fn run_of(project: &Project, command: &str) -> Value {
    let listed = project.sh("jsc-runs -n 0").success().json();
    has(&listed, json!({"problems": []}));
    let runs = listed["runs"].as_array().unwrap();
    let own: Vec<_> = runs.iter().filter(|run| run["command"] == command).collect();
    assert_eq!(own.len(), 1, "{command}");
    own[0].clone()
}

#[track_caller]
fn review(project: &Project, verb: &str, command: &str, more: &str) -> String {
    let line = format!("jsc-review {verb} {} {more}", run_of(project, command)["id"]);
    project.sh(&line).success().text()
}

/// Checks that all of a run's work is under some ref, or else still in its checkout.
#[track_caller]
fn nothing_is_lost(project: &Project, command: &str) {
    let mut found = project.git("log --all -p -m");
    if let Some(checkout) = run_of(project, command)["checkout"].as_str() {
        found += &project.sh(&format!("cd '{checkout}' && cat code {command}.notes")).text();
    }
    mentions(&found, &[&format!("+committed by {command}")]);
    if is_dirty(command) {
        mentions(&found, &[&format!("edited by {command}"), &format!("left by {command}")]);
    }
    let in_state = |name| files_named(&project.path("../jsc"), name);
    if command == "opened" {
        found.extend(in_state("by-hand").iter().map(|file| fs::read_to_string(file).unwrap()));
        mentions(&found, &["added by hand"]);
    }
    if command == "nested" {
        // No commit can hold a repository, so it is still there as files, with its history.
        let [inner] = &in_state("inner")[..] else { panic!("there is not just one `inner`") };
        assert_eq!(fs::read_to_string(inner.join("loose")).unwrap(), "left in inner\n");
        let git_dir = files_named(inner, "objects")[0].parent().unwrap().display().to_string();
        assert_eq!(
            project.git(&format!("--git-dir '{git_dir}' show HEAD:kept")),
            "committed in inner"
        );
    }
}

/// The files and folders of this name, at any depth in `folder`.
fn files_named(folder: &Path, name: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in folder.read_dir().unwrap().flatten() {
        if entry.file_name() == name {
            found.push(entry.path());
        } else if entry.file_type().unwrap().is_dir() {
            found.extend(files_named(&entry.path(), name));
        }
    }
    found
}

/// Checks that the repository is whole, and that nothing of setup's has reached a branch.
#[track_caller]
fn is_sound(project: &Project) {
    project.sh("git fsck --no-dangling").success().silent();
    project.sh("git worktree prune --dry-run --verbose").success().silent();
    assert_eq!(project.git("log --branches --remotes --oneline -- built"), "");
    assert_eq!(project.git("status --porcelain"), "");
}

#[test]
fn each_run_is_listed_and_shown() {
    for format in FORMATS {
        let project = upgraded(format);
        has(&run_of(&project, "wait"), json!({"state": "suspended"}));
        has(&run_of(&project, "crash"), json!({"state": "lost"}));
        for command in ended(format) {
            has(&run_of(&project, command), json!({"review": "open"}));
            let shown = review(&project, "show", command, "-p");
            mentions(&shown, &[&format!("+committed by {command}")]);
            if is_dirty(command) {
                mentions(&shown, &[&format!("{command}.notes")]);
            }
            assert!(!shown.contains("made by setup"), "{shown}");
        }
        is_sound(&project);
    }
}

#[test]
fn a_tick_revives_the_suspended_run_with_its_files_and_keeps_the_rest() {
    for format in FORMATS {
        let project = after_a_tick(format);
        let run = run_of(&project, "wait");
        has(&run, json!({"state": "ok", "attempts": 2, "review": "open"}));
        let work = project.git(&format!("log -p main..{}", run["branch"]));
        mentions(&work, &["+committed by wait", "+edited by wait", "+left by wait"]);
        has(&run_of(&project, "crash"), json!({"state": "lost", "review": "open"}));
        for command in ended(format) {
            nothing_is_lost(&project, command);
        }
        is_sound(&project);
    }
}

#[test]
fn a_tick_makes_the_pending_push() {
    for format in [2, 3] {
        has(&run_of(&upgraded(format), "ship"), json!({"state": "failed", "step": "publish"}));
        let project = after_a_tick(format);
        let run = run_of(&project, "ship");
        has(&run, json!({"state": "ok", "verify": {"outcome": "passed"}}));
        let pushed = project.git(&format!("-C ../origin.git show {}:ship", run["branch"]));
        assert_eq!(pushed, "committed by ship");
    }
}

#[test]
fn each_result_is_merged() {
    for format in FORMATS {
        // The edits to `code` would conflict, so each of those runs has a project of its own.
        for commands in dirty(format).chunks(1).chain([&clean(format)[..]]) {
            let project = upgraded(format);
            for command in commands {
                review(&project, "merge", command, "");
                assert_eq!(project.read(command), format!("committed by {command}\n"));
                if is_dirty(command) {
                    mentions(&project.read("code"), &[&format!("edited by {command}")]);
                }
                has(&run_of(&project, command), json!({"review": "merged"}));
                nothing_is_lost(&project, command);
            }
            is_sound(&project);
        }
    }
}

#[test]
fn each_result_is_dropped_and_its_work_is_set_aside() {
    for format in FORMATS {
        let project = after_a_tick(format);
        for command in ended(format).into_iter().chain(["wait"]) {
            review(&project, "drop", command, "");
            has(&run_of(&project, command), json!({"review": "dropped", "checkout": null}));
            nothing_is_lost(&project, command);
        }
        if format >= 3 {
            project.sh("jsc-review drop q2 q1 q4").success();
        }
        assert_eq!(project.git("worktree list").lines().count(), 1);
        assert_eq!(project.git("branch --list 'jsc/*'"), "");
        assert_eq!(project.git("-C ../origin.git show topic:theirs"), "colleague");
        is_sound(&project);
    }
}

#[test]
fn each_run_goes_on_from_its_work_after_a_reply() {
    for format in [2, 3] {
        has(&run_of(&upgraded(format), "ask"), json!({"question": "Which name?"}));
    }
    for format in FORMATS {
        let project = after_a_tick(format);
        for command in ended(format) {
            let notes = if is_dirty(command) { format!("{command}.notes") } else { String::new() };
            project.job(&format!(
                "echo answered >>{command} && git add code {command} {notes} && git commit -qm More"
            ));
            review(&project, "reply", command, "--wait 'Go on.'");
            has(&run_of(&project, command), json!({"state": "ok", "question": null}));
            let shown = review(&project, "show", command, "-p");
            mentions(&shown, &[&format!("+committed by {command}"), "+answered"]);
            nothing_is_lost(&project, command);
        }
        is_sound(&project);
    }
}

/// The names of the files that `show -p` says a task has added.
#[track_caller]
fn shown_files(project: &Project, task: &str) -> Vec<String> {
    let shown = project.sh(&format!("jsc-review show {task} -p")).success().text();
    shown.lines().filter_map(|line| line.strip_prefix("+committed by ")).map(String::from).collect()
}

#[test]
fn each_task_of_a_chain_is_shown_and_merged_as_its_own_change() {
    for flags in ["", "--squash"] {
        let project = upgraded(3);
        for (task, file) in [("q1", "parent"), ("q2", "child"), ("q4", "heir")] {
            assert_eq!(shown_files(&project, task), [file]);
        }
        for task in ["q4", "q1", "q2"] {
            project.sh(&format!("jsc-review merge {task} {flags}")).success();
        }
        for file in ["parent", "child", "squashed", "heir"] {
            assert_eq!(project.read(file), format!("committed by {file}\n"));
        }
        project.sh("jsc-queue --json").success().json_has(json!({"items": []}));
        is_sound(&project);
    }
}

#[test]
fn a_task_of_a_chain_goes_on_after_a_reply() {
    let project = after_a_tick(3);
    for (task, file) in [("q2", "child"), ("q4", "heir")] {
        project.job(&format!("echo answered >>{file} && git commit -qam More"));
        project.sh(&format!("jsc-review reply {task} --wait 'Go on.'")).success();
        assert_eq!(shown_files(&project, task), [file]);
    }
    project.sh("jsc-review merge q1 q2 q4").success();
    assert_eq!(project.read("child"), "committed by child\nanswered\n");
    assert_eq!(project.read("heir"), "committed by heir\nanswered\n");
    is_sound(&project);
}

#[test]
fn a_tick_turns_kept_checkouts_into_snapshots_but_for_the_one_handed_over() {
    for format in FORMATS {
        let project = after_a_tick(format);
        let mut left = Vec::new();
        for entry in project.state("worktrees").read_dir().into_iter().flatten().flatten() {
            if entry.path().is_dir() {
                left.push(entry.path());
            }
        }
        for command in ended(format).into_iter().filter(|command| *command != "opened") {
            has(&run_of(&project, command), json!({"checkout": null}));
        }
        if format < 3 {
            assert_eq!(left, [] as [PathBuf; 0]);
            continue;
        }
        // A person may still be working there, and what they write later is not lost either.
        let [opened] = &left[..] else { panic!("{left:?}") };
        assert_eq!(fs::read_to_string(opened.join("by-hand")).unwrap(), "added by hand\n");
        fs::write(opened.join("code"), "edited later\n").unwrap();
        review(&project, "merge", "opened", "");
        assert_eq!(project.read("code"), "edited later\n");
    }
}
