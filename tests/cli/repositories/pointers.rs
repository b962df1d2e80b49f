//! The commit that a submodule is at is part of the work, whether or not that has been committed.

use super::{doing, real::confined, worktrees::with_submodule};
use crate::support::*;

const COMMIT: &str = "echo work >work; git add work; git commit -qm Work";
const MOVE: &str = "echo better >lib/code; git -C lib commit -qam Better";

fn project() -> Project {
    doing(with_submodule("lib", "echo 1 >code"), "")
}

#[test]
fn an_uncommitted_pointer_outlasts_a_reply_an_update_and_an_open() {
    for later in [
        "jsc-review reply 1 --wait Again.",
        "jsc-review update 1 --wait",
        "SHELL=true jsc-review open 1",
        // This setup command does what `git submodule update` would.
        "jsc-set --setup 'git -C lib checkout -q $(git rev-parse :lib)' && jsc-review reply 1 --wait Again.",
    ] {
        let project = project();
        project.set("--publish nothing").run_now("tidy", &format!("{COMMIT}; {MOVE}"));
        project.write("other", "").push().job("cat lib/code").sh(later).success();
        if later.contains("reply") {
            assert_eq!(project.last_run()["answer"], "better", "{later}");
        }
        project.sh("jsc-review merge 1").success();
        let pointer = project.git("rev-parse main:lib");
        assert_eq!(project.git(&format!("-C lib show {pointer}:code")), "better", "{later}");
    }
}

#[test]
fn a_pointer_is_put_back_in_the_sandbox_too() {
    let project = confined(with_submodule("lib", "echo 1 >code"));
    project.set("--publish nothing").run_now("tidy", MOVE);
    project.job("cat lib/code").sh("jsc-review reply 1 --wait Again.").success();
    assert_eq!(project.last_run()["answer"], "better");
}

#[test]
fn an_uncommitted_pointer_of_a_submodule_that_is_not_checked_out_outlasts_a_reply() {
    let project = project();
    project
        .sh("git -C ../lib commit -q --allow-empty -m Next && rm -rf lib && mkdir lib")
        .success();
    let next = project.git("-C ../lib rev-parse HEAD");
    let job = format!("git update-index --cacheinfo 160000,{next},lib");
    project.set("--publish nothing").run_now("tidy", &job);
    project.job("git rev-parse :lib").sh("jsc-review reply 1 --wait Again.").success();
    assert_eq!(project.last_run()["answer"], next);
}

#[test]
fn the_uncommitted_removal_of_a_submodule_outlasts_a_reply() {
    for (job, left) in
        [("rm -rf lib", ""), ("git rm -q --cached lib; rm -rf lib/.git; git add lib", "lib/code")]
    {
        let project = project();
        project.set("--publish nothing").run_now("tidy", job);
        project.job("true").sh("jsc-review reply 1 --wait Again.").success();
        let snapshot = format!("refs/jsc/snapshots/{}", project.runs("id")[0]);
        assert_eq!(project.git(&format!("ls-tree -r --name-only {snapshot} lib")), left, "{job}");
    }
}

#[test]
fn an_update_does_not_take_back_a_pointer_that_the_base_has_moved() {
    let project = project();
    project.set("--verify true").run_now("tidy", COMMIT);
    project.sh(MOVE).success();
    let moved = project.push().git("rev-parse main:lib");
    project.sh("jsc-review update 1 --wait && jsc-review merge 1").success();
    assert_eq!(project.git("rev-parse main:lib"), moved);
}

#[test]
fn a_failed_update_takes_back_the_pointer_that_its_agent_has_moved() {
    let project = project();
    let before = project.git("rev-parse main:lib");
    project.set("--verify true").run_now("tidy", COMMIT);
    project.write("work", "other\n").push().job(&format!("{MOVE}; exit 1"));
    project.sh("jsc-review update 1 --wait").code(1);
    project.sh("git rm -q work && git commit -qm Undo && jsc-review merge 1").success();
    assert_eq!(project.git("rev-parse main:lib"), before);
}
