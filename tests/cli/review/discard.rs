//! `jsc-review drop`.

use super::*;

fn kept(project: &Project) -> String {
    project.git("for-each-ref '--format=%(refname)' refs/jsc/dropped/")
}

#[test]
fn the_work_comes_back_as_the_message_says_for_thirty_days() {
    let mut project = project("");
    result(&project, &format!("{}; echo loose >loose", adds("a")));
    let said = project.sh("jsc-review drop 1 --reason 'Not now.'").success().text();
    assert_eq!((own_branches(&project), worktrees(&project)), (String::new(), 1));
    project.sh("jsc-review drop 1").success().stdout(said.clone());
    assert_eq!(reviews(&project), ["dropped"]);
    project.sh("jsc-review show 1 -p").success().prints(&["Not now.", "+loose", "git branch"]);
    for verb in ["merge 1", "reply 1 More.", "open 1"] {
        project.sh(&format!("jsc-review {verb}")).code(1).says(&["dropped", "git branch"]);
    }
    let shown = project.sh(said.split('`').nth(1).unwrap()).success().text();
    project.sh(shown.split('`').find(|part| part.starts_with("git branch")).unwrap()).success();
    assert_eq!(project.git("show restored-1:a restored-1:loose"), "a\nloose");
    project.at(30 * DAY).job("").tick();
    assert_eq!(kept(&project), format!("refs/jsc/dropped/{}", project.runs("id")[0]));
    project.at(31 * DAY).tick();
    wait_until("the ref expires", || kept(&project).is_empty());
    assert_eq!(reviews(&project), ["dropped", "", ""]);
}

#[test]
fn a_failure_is_only_taken_off_the_list() {
    let project = project("");
    project.run_now("tidy", "exit 1");
    project.sh("jsc-review drop 1 1").success().prints(&["off the list"]);
    assert_eq!((listed(&project), kept(&project)), (vec![], String::new()));
    has(&project.last_run(), json!({"state": "failed", "review": null}));
    has(&project.decision(""), json!({"fail_count": 1}));
}

#[test]
fn a_branch_that_the_person_works_on_stays() {
    for (work, why) in [
        (format!("git checkout -q $B; {}; git checkout -q main", adds("mine")), "did not make"),
        ("git checkout -q $B".into(), "checked out"),
        ("! git rebase -q --exec false main $B".into(), "checked out"),
    ] {
        let project = project("");
        let branch = result(&project, &adds("a"));
        project.sh(&format!("B={branch}; {work}")).success();
        project.sh("jsc-review drop 1").success().prints(&[why]);
        assert_eq!((reviews(&project), own_branches(&project)), (vec!["dropped".into()], branch));
    }
}

#[test]
fn what_jsc_published_is_withdrawn_once() {
    let project = project("--verify true --publish pr").with_forge();
    result(&project, &adds("a"));
    project.sh("jsc-review drop 1 && jsc-review drop 1").success().prints(&[PR_URL]);
    assert_eq!(project.gh_calls("pr close"), 1);
    assert_eq!(project.git("ls-remote origin 'jsc/*'"), "");
}

#[test]
fn a_pull_request_that_was_merged_meanwhile_is_not_dropped() {
    for was_offline in [false, true] {
        let project = project("--verify true --publish pr").with_forge();
        result(&project, &adds("a"));
        if was_offline {
            project.script("gh", "exit 1").sh("jsc-review drop 1").says(&["still published"]);
        }
        let project = project.with_forge();
        project.write("../pr-state", "MERGED");
        project.sh("jsc-review drop 1").code(1).says(&["merged already"]);
        assert_eq!(reviews(&project), ["merged"]);
        assert_eq!(project.gh_calls("pr close"), 0);
    }
}

#[test]
fn a_published_branch_with_others_commits_stays() {
    let project = project("--verify true --publish branch");
    let branch = result(&project, &adds("a"));
    on_origin(&project, &format!("git checkout -q {branch} && {} && git push -q", adds("x")));
    project.sh("jsc-review drop 1").success().prints(&["stays on origin"]);
    assert_eq!(project.git(&format!("-C ../origin.git show {branch}:x")), "x");
}

#[test]
fn a_drop_without_the_network_is_finished_by_repeating_it() {
    let project = project("--verify true --publish branch");
    result(&project, &adds("a"));
    project.sh("mv ../origin.git ../away; jsc-review drop 1").code(1).says(&["still published"]);
    assert_eq!(reviews(&project), ["dropped"]);
    project.sh("mv ../away ../origin.git; jsc-review drop 1").success();
    assert_eq!(project.git("ls-remote origin 'jsc/*'"), "");
}

#[test]
fn a_dropped_result_is_neither_published_nor_merged_by_a_later_tick() {
    for is_failing in [true, false] {
        let mut project = project("--verify true --publish merge").with_forge();
        if is_failing {
            project.write("../gh-fails", "");
        }
        result(&project, &adds("a"));
        project.sh("rm -f ../gh-fails; jsc-review drop 1").success();
        project.at(HOUR).tick();
        assert_eq!(project.lines("pr-state"), ["CLOSED"]);
        assert_eq!(project.git("ls-remote origin 'jsc/*'"), "");
        has(&project.last_run(), json!({"attempts": 1, "review": "dropped"}));
    }
}
