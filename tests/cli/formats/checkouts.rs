//! Work that earlier releases left in linked worktrees and on branches, as those releases wrote it.
//!
//! Each run committed a file that is named after its command. All but `finish`, `ask` and `ship` also
//! left `COMMAND.notes` and an edit to `code` uncommitted. In format 2, setup made the file `built`.
//!
//! | Command | Its run |
//! |---|---|
//! | `draft` | ended, and its worktree was kept |
//! | `follow` | did the same on `topic`, the branch of its item |
//! | `finish` | ended cleanly; in format 2 it was verified and pushed |
//! | `ask` | asked a question (format 2) |
//! | `ship` | passed, but its push was refused and is still pending (format 2) |
//! | `wait` | was suspended for an hour |
//! | `crash` | was in flight when its supervisor died |

use super::unpack_with_new_ids;
use crate::support::{Checks, HOUR, MINUTE, Project, Value, has, json, mentions};
use std::fs;
use std::os::unix::fs::MetadataExt;

const IMPORT: &str = r#"git fast-import --quiet --force <../repo.fast-export && git reset -q --hard &&
    git for-each-ref '--format=+%(refname):refs/heads/%(refname:lstrip=3)' refs/remotes |
        grep -v HEAD | xargs git push -q origin &&
    { [ ! -e ../jsc-id ] || cp ../jsc-id .git; } && mv ../git-worktrees .git/worktrees &&
    for entry in "$PWD"/.git/worktrees/*; do
        read -r link <"$entry/gitdir" && echo "gitdir: $entry" >"$link" &&
            git -C "${link%/.git}" read-tree HEAD || exit
    done"#;

const DIRTY: [&str; 3] = ["draft", "follow", "crash"];

/// The project a minute after its runs.
fn upgraded(format: u8) -> Project {
    let mut project = unpack_with_new_ids(&format!("format-{format}-checkouts"));
    project.at(MINUTE).sh(IMPORT).success();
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

/// The commands whose runs have ended with work.
fn ended(format: u8) -> Vec<&'static str> {
    let only_second = ["ask", "ship"].into_iter().filter(|_| format == 2);
    DIRTY.into_iter().chain(["finish"]).chain(only_second).collect()
}

#[track_caller]
fn run_of(project: &Project, command: &str) -> Value {
    let listed = project.sh("jsc-runs").success().json();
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
    if DIRTY.contains(&command) {
        mentions(&found, &[&format!("edited by {command}"), &format!("left by {command}")]);
    }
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
    for format in [1, 2] {
        let project = upgraded(format);
        has(&run_of(&project, "wait"), json!({"state": "suspended"}));
        has(&run_of(&project, "crash"), json!({"state": "lost"}));
        for command in ended(format) {
            has(&run_of(&project, command), json!({"review": "open"}));
            let shown = review(&project, "show", command, "-p");
            mentions(&shown, &[&format!("+committed by {command}")]);
            if DIRTY.contains(&command) {
                mentions(&shown, &[&format!("{command}.notes")]);
            }
            assert!(!shown.contains("made by setup"), "{shown}");
        }
        is_sound(&project);
    }
}

#[test]
fn a_tick_revives_the_suspended_run_with_its_files_and_keeps_the_rest() {
    for format in [1, 2] {
        let project = after_a_tick(format);
        let run = run_of(&project, "wait");
        has(&run, json!({"state": "ok", "attempts": 2, "review": "open"}));
        let work = project.git(&format!("log -p main..{}", run["branch"]));
        mentions(&work, &["+committed by wait", "+edited by wait", "+left by wait"]);
        has(&run_of(&project, "crash"), json!({"state": "lost", "review": "open"}));
        ended(format).into_iter().for_each(|command| nothing_is_lost(&project, command));
        is_sound(&project);
    }
}

#[test]
fn a_tick_makes_the_pending_push() {
    has(&run_of(&upgraded(2), "ship"), json!({"state": "failed", "step": "publish"}));
    let project = after_a_tick(2);
    let run = run_of(&project, "ship");
    has(&run, json!({"state": "ok", "verify": {"outcome": "passed"}}));
    let pushed = project.git(&format!("-C ../origin.git show {}:ship", run["branch"]));
    assert_eq!(pushed, "committed by ship");
}

#[test]
fn each_result_is_merged() {
    for format in [1, 2] {
        // The edits to `code` would conflict, so each of those runs has a project of its own.
        let clean = ended(format).split_off(DIRTY.len());
        for commands in DIRTY.chunks(1).chain([&clean[..]]) {
            let project = upgraded(format);
            for command in commands {
                review(&project, "merge", command, "");
                assert_eq!(project.read(command), format!("committed by {command}\n"));
                has(&run_of(&project, command), json!({"review": "merged"}));
                nothing_is_lost(&project, command);
            }
            is_sound(&project);
        }
    }
}

#[test]
fn each_result_is_dropped_and_its_work_is_set_aside() {
    for format in [1, 2] {
        let project = after_a_tick(format);
        for command in ended(format).into_iter().chain(["wait"]) {
            review(&project, "drop", command, "");
            has(&run_of(&project, command), json!({"review": "dropped", "checkout": null}));
            nothing_is_lost(&project, command);
        }
        assert_eq!(project.git("worktree list").lines().count(), 1);
        assert_eq!(project.git("branch --list 'jsc/*'"), "");
        assert_eq!(project.git("-C ../origin.git show topic:theirs"), "colleague");
        is_sound(&project);
    }
}

#[test]
fn each_run_goes_on_from_its_work_after_a_reply() {
    has(&run_of(&upgraded(2), "ask"), json!({"question": "Which name?"}));
    for format in [1, 2] {
        let project = after_a_tick(format);
        for command in ended(format) {
            let notes =
                if DIRTY.contains(&command) { format!("{command}.notes") } else { String::new() };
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
