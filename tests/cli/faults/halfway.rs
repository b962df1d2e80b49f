//! The moments at which a kill leaves most behind, each brought about on purpose.

use super::stage::{Stage, Work};
use crate::support::{Checks, HOUR, is_alive, mentions};
use std::fs;

/// The first call of git with these words does `instead`, and dies together with its caller.
fn crash_at(stage: &Stage, words: &str, instead: &str) {
    stage.sh("mv ../../bin/git ../../bin/real-git").success();
    let git = format!(
        r#"case "$*" in *"{words}"*) if mkdir "$DESK/crashed" 2>/dev/null; then
               for folder; do case $folder in */worktrees/*) break; esac; done
               entry=$DESK/repo/.git/worktrees/${{folder##*/}}
               {instead}
               kill -s KILL $PPID 0
           fi; esac
           exec real-git "$@""#
    );
    stage.script("git", &git);
}

fn crash_and_recover(mut stage: Stage) -> Stage {
    stage.sh("jsc-tick --wait");
    assert!(stage.path("../crashed").exists());
    stage.assert_recovers();
    stage
}

#[test]
fn a_worktree_that_is_half_made_is_never_worked_in_and_blocks_nothing() {
    let half_made = r#"real-git "$@"; rm -r "$folder/src/0"; echo initializing >"$entry/locked""#;
    // Git refuses most commands in a repository that has an empty `commondir`.
    let barely_begun = r#"real-git "$@"; rm -r "$folder/src"; : >"$entry/commondir"
                          : >"$DESK/repo/.git/refs/heads/topic.lock""#;
    for (work, words, instead) in [
        (Work::FollowUp, "worktree add", half_made),
        (Work::Items, "worktree add\"*\"topic", barely_begun),
    ] {
        let stage = Stage::new(work);
        crash_at(&stage, words, instead);
        crash_and_recover(stage);
    }
}

#[test]
fn a_worktree_that_is_half_removed_is_not_taken_for_somebodys_work() {
    for gone in [".git", "src/0"] {
        let stage = Stage::new(Work::Paced);
        crash_at(&stage, "worktree remove", &format!(r#"rm -r "$folder/{gone}""#));
        assert_eq!(crash_and_recover(stage).runs("state"), ["ok"; 2]);
    }
}

#[test]
fn a_tick_clears_up_for_a_supervisor_that_died_after_writing_the_end() {
    for words in ["log --walk-reflogs", "branch --quiet -D"] {
        let stage = Stage::new(Work::Paced);
        crash_at(&stage, words, "");
        assert_eq!(crash_and_recover(stage).runs("state"), ["ok"; 2]);
    }
}

#[test]
fn nothing_is_cleared_away_under_a_git_that_has_outlived_its_tick() {
    let mut stage = Stage::new(Work::Paced);
    let lingers = r#"echo $$ >"$DESK/git"; trap '' TERM; kill -s KILL $PPID; sleep 600"#;
    crash_at(&stage, "worktree add", lingers);
    stage.sh("jsc-tick --wait; jsc-tick").success();
    assert!(!is_alive(&stage.read("../git")));
    stage.assert_recovers();
}

#[test]
fn a_branch_catches_up_with_origin_before_it_is_checked_out_unless_it_has_diverged() {
    for (ours, seen) in
        [("main", "theirs\n"), ("$(git commit-tree -p main -m ours main:)", "ours\n")]
    {
        let stage = Stage::new(Work::Items);
        stage.git(&format!("branch topic {ours}"));
        stage.git("push -q origin $(git commit-tree -p main -m theirs main:):topic");
        stage.job(r#"[ "$word" = a1 ] || git log -1 --format=%s >"$DESK/seen""#).tick();
        assert_eq!(stage.read("../seen"), seen);
    }
}

#[test]
fn a_worktree_that_was_said_to_stay_does_so_even_once_it_is_clean() {
    let stage = Stage::new(Work::Paced);
    stage.job("touch draft").sh("jsc-tick --wait").success();
    let (folder, message) = (stage.runs("checkout"), stage.runs("message"));
    mentions(&message[0], &["stays"]);
    stage.sh(&format!("rm '{}/draft' && jsc-tick", folder[0])).success();
    assert_eq!((stage.runs("checkout"), stage.runs("message")), (folder, message));
}

#[test]
fn a_revival_that_never_reached_its_agent_leaves_the_run_suspended() {
    let mut stage = Stage::new(Work::Items);
    stage.set_to_work().due.extend(["a1".into(), "b1".into()]);
    stage.sh("jsc-ctl resume-at 1h").success();
    // So that there is a call of git between the attempt's record and its supervisor.
    fs::remove_dir_all(&stage.runs("checkout")[1]).unwrap();
    crash_at(&stage, "fetch", "");
    stage.later(HOUR).sh("jsc-tick").failure();
    assert_eq!(stage.runs("state"), ["running", "suspended"]);
    stage.assert_recovers();
    assert_eq!(stage.runs("state"), ["ok"; 3]);
}

#[test]
fn a_run_that_never_reached_the_ledger_keeps_its_number_to_itself() {
    let stage = Stage::new(Work::Paced);
    let ledger = fs::read(stage.state("ledger.json")).unwrap();
    crash_at(&stage, "fetch", "");
    stage.sh("jsc-tick").failure();
    fs::write(stage.state("ledger.json"), ledger).unwrap();
    stage.sh("jsc-tick --wait && jsc-runs --log 2").success().prints(&["[ok]"]);
    assert_eq!(stage.runs("state"), ["lost", "ok"]);
}
