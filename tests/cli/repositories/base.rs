//! The commit that a run starts from.

use super::{after, doing, offer_topic};
use crate::support::{Checks, DAY, Project, mentions};

const LOOK: &str = r#"git log -1 --format=%s >"$DESK/commit""#;
const NEWER: &str = "$(git commit-tree -p main -m newer main:)";

fn shallow_clone(project: &mut Project) {
    project
        .sh(r#"cd .. && rm -rf repo jsc && git clone -q --depth 1 "file://$DESK/origin.git" repo"#)
        .success();
    project.set(r#"--runner '. "$DESK/runner"'"#);
}

#[test]
fn the_remote_is_asked_for_its_default_branch() {
    for (is_shallow, change) in [
        (false, "symbolic-ref HEAD refs/heads/trunk"),
        (false, "symbolic-ref HEAD refs/heads/trunk && git -C ../origin.git branch -qD main"),
        (true, "symbolic-ref HEAD refs/heads/trunk && git -C ../origin.git branch -qD main"),
    ] {
        let mut project = Project::new();
        if is_shallow {
            shallow_clone(&mut project);
        }
        project.git(&format!("-C ../origin.git branch trunk $(cd ../origin.git; echo {NEWER})"));
        project.git(&format!("-C ../origin.git {change}"));
        assert_eq!(after(project, LOOK).read("../commit"), "newer\n", "{change}");
    }
}

#[test]
fn a_remote_with_another_name_is_used_for_the_base_and_for_sharing() {
    let project = Project::new();
    project.sh("git remote rename origin upstream && git switch -qc wip").success();
    project.git("commit -q --allow-empty -m unpushed");
    project.set("--share");
    assert_eq!(after(project, LOOK).read("../commit"), "first\n");
}

#[test]
fn a_failed_fetch_shows_in_the_run_the_status_and_the_rehearsal_until_one_works() {
    let project = Project::new();
    project.git("remote set-url origin ssh://git.example.invalid/p");
    project.git(r#"config core.sshCommand 'echo "Permission denied (publickey)." >&2; false'"#);
    let mut project = after(project, "");
    mentions(&project.runs("message")[0], &["fetch failed", "Permission denied"]);
    project.sh("jsc-status").prints(&["Permission denied"]);
    project.sh("jsc-tick --rehearse").code(1).prints(&["FAIL", "Permission denied"]);
    project.git(r#"remote set-url origin "$DESK/origin.git""#);
    project.at(DAY).tick();
    assert!(!project.sh("jsc-status").text().contains("denied"));
}

#[test]
fn an_items_branch_is_fetched_into_a_shallow_clone() {
    let mut project = Project::new();
    project.git(&format!("push -q origin {NEWER}:refs/heads/topic"));
    shallow_clone(&mut project);
    offer_topic(project.job(&format!("{LOOK}; git commit -q --allow-empty -m fix && git push -q")));
    assert_eq!(project.tick(), ["started"]);
    assert_eq!(project.read("../commit"), "newer\n");
    assert_eq!(project.git("-C ../origin.git log -1 --format=%s topic"), "fix");
}

#[test]
fn an_items_branch_that_the_remote_has_deleted_is_gone() {
    let project = Project::new();
    project.sh("git push -q origin main:topic && git -C ../origin.git branch -qD topic").success();
    offer_topic(&project);
    assert_eq!(project.tick(), ["skipped"]);
}

#[test]
fn an_items_branch_that_was_replaced_on_the_remote_is_taken_as_it_is_now() {
    let project = Project::new();
    project
        .sh("git branch topic $(git commit-tree -p main -m old main:) && git push -q origin topic")
        .success();
    project.another_machine().git(&format!("push -qf origin {NEWER}:topic"));
    offer_topic(project.job(LOOK));
    assert_eq!(project.tick(), ["started"]);
    assert_eq!(project.read("../commit"), "newer\n");
}

#[test]
fn a_mirrors_refspec_never_moves_the_users_branches() {
    let project = doing(Project::new(), LOOK);
    project.sh("git branch mine && git config remote.origin.fetch '+refs/*:refs/*'").success();
    project.another_machine().git(&format!("push -q origin {NEWER}:main {NEWER}:refs/heads/mine"));
    project.tick();
    assert_eq!(project.read("../commit"), "newer\n");
    assert_eq!(project.git("log --format=%s main mine"), "first");
}

#[test]
fn items_that_wait_cost_no_git_process_each() {
    let count_for = |items: usize| {
        let project = Project::new();
        project.on("follow", "{when: cat ../items, each: true}").set("follow --on --pin");
        let creations: String =
            (0..items).map(|n| format!("create refs/heads/b{n} HEAD\n")).collect();
        project.feed("git update-ref --stdin", creations).success();
        let item = |n| format!(r#"{{"for":"pr {n}","text":"x","branch":"b{n}"}}"#);
        project
            .write("../items", format!("[{}]", (0..items).map(item).collect::<Vec<_>>().join(",")));
        project.sh("mv ../../bin/git ../../bin/real-git").success();
        project.script("git", r#"echo >>"$DESK/gits"; exec real-git "$@""#);
        assert_eq!(project.tick()[..2], ["started", "cap-reached"]);
        project.read("../gits").len()
    };
    assert_eq!(count_for(3), count_for(200));
}

#[test]
fn branches_that_the_clone_excludes_are_fetched_only_for_an_item() {
    let project = Project::new();
    for name in ["huge/assets", "main-assets", "topic", "wanted"] {
        project.git(&format!("-C ../origin.git branch {name} main"));
    }
    for pattern in ["huge/*", "*-assets", "topic"] {
        project.git(&format!("config --add remote.origin.fetch '^refs/heads/{pattern}'"));
    }
    let fetched = |it: &Project| it.git("for-each-ref '--format=%(refname:lstrip=3)' refs/remotes");
    let project = after(project, "");
    assert_eq!(fetched(&project), "HEAD\nmain\nwanted");
    offer_topic(&project);
    project.tick();
    assert_eq!(fetched(&project), "HEAD\nmain\ntopic\nwanted");
}
