//! Claims reach the remote as the user's clone does, and leave nothing in that clone.

use super::{REF, board, machines};
use crate::support::{Checks, DAY, Project};
use std::fs;

/// Every object and ref of the clone.
fn contents(machine: &Project) -> String {
    machine.sh("git cat-file --batch-all-objects --batch-check; git for-each-ref").success().text()
}

/// Lets the two machines take turns, so that each both reads and replaces the other's commit.
#[track_caller]
fn take_turns(a: &mut Project, b: &mut Project) {
    for day in 0..2 {
        assert_eq!(a.at(2 * day * DAY).tick(), ["started"]);
        assert_eq!(b.at(2 * day * DAY).tick(), ["not-yet"]);
        assert_eq!(b.at((2 * day + 1) * DAY).tick(), ["started"]);
    }
    assert_eq!(board(a)["commands"]["job"]["starts"], 4);
}

#[test]
fn claims_pile_up_neither_in_the_clone_nor_in_the_state_folder() {
    let [mut a, mut b] = machines("{every: 15m}");
    a.git("config core.logAllRefUpdates always");
    a.git("config fetch.writeCommitGraph true");
    b.git("config --add remote.origin.fetch '+refs/jsc/*:refs/theirs/*'");
    b.git("config remote.origin.mirror true");
    let before = [contents(&a), contents(&b)];
    take_turns(&mut a, &mut b);
    assert_eq!([contents(&a), contents(&b)], before);
    for machine in [&a, &b] {
        machine.sh("git fsck").success().silent();
        assert_eq!(machine.state("claims").read_dir().unwrap().count(), 0);
    }
}

#[test]
fn a_commit_that_the_user_has_fetched_is_read_too() {
    let [a, b] = machines("{every: 15m}");
    assert_eq!(a.tick(), ["started"]);
    b.git(&format!("fetch -q origin {REF}:refs/mine"));
    assert_eq!(b.tick(), ["not-yet"]);
}

#[test]
fn the_remote_is_reached_by_the_clones_own_settings() {
    const SSH: &str = r#"for last; do :; done; cd "$DESK" && exec sh -c "git ${last#git-}""#;
    for settings in [
        "git remote set-url origin ../origin.git",
        r#"git remote set-url origin desk:origin.git && git config "url.$DESK/.insteadOf" desk:"#,
        r#"git remote set-url origin git@host.invalid:origin.git && git config ssh.variant simple &&
           git config -f ~/work core.sshCommand tunnel &&
           git config --global "includeIf.gitdir:$PWD/.git.path" work"#,
        r#"ln -s origin.git ../door && git config remote.origin.pushurl ../door &&
           git config remote.origin.receivepack 'f() { [ "$1" = ../door ] && git receive-pack "$1"; }; f'"#,
    ] {
        let [a, b] = machines("{every: 15m}");
        a.script("tunnel", SSH).sh(settings).success();
        assert_eq!(a.tick(), ["started"], "{settings}");
        assert_eq!(b.tick(), ["not-yet"], "{settings}");
    }
}

#[test]
fn a_shallow_blobless_clone_shares_like_any_other() {
    let [mut a, mut b] = machines("{every: 15m}");
    a.git("-C ../origin.git config uploadpack.allowFilter true");
    let clone = r#"url=file://$(git remote get-url origin) && cd .. && rm -rf repo &&
                   git clone -q --depth 1 --filter=blob:none "$url" repo"#;
    b.sh(&format!("mv .git/jsc-id .. && {clone} && mv jsc-id repo/.git")).success();
    let before = (contents(&b), b.read(".git/shallow"));
    take_turns(&mut a, &mut b);
    assert_eq!((contents(&b), b.read(".git/shallow")), before);
}

#[test]
fn the_copies_that_an_earlier_release_kept_in_the_clone_are_removed() {
    let [a] = machines("{every: 15m}");
    for name in ["fetched-runs", "fetched-old-runs", "fetched/below-runs", "mine"] {
        a.git(&format!("update-ref refs/jsc/{name} main"));
    }
    fs::write(a.state("claim-commits"), a.git("rev-parse main")).unwrap();
    assert_eq!(a.tick(), ["started"]);
    assert_eq!(a.git("for-each-ref '--format=%(refname)' refs/jsc"), "refs/jsc/mine");
    assert!(!a.state("claim-commits").exists());
}
