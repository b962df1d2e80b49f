//! `jsc-review merge` and `clean`.

use super::*;

fn subjects(project: &Project) -> String {
    project.git("log --first-parent --format=%s origin/main..main")
}

#[test]
fn results_are_merged_in_order_and_leave_nothing_behind() {
    let project = project("--verify true");
    for name in ["a", "b"] {
        result(&project, &adds(name));
    }
    project.sh("jsc-review merge 2 1").success().prints(&["runs start from origin"]);
    assert_eq!(subjects(&project), "Merge run 1 of tidy: Add a\nAdd b");
    assert_eq!(reviews(&project), ["merged", "merged"]);
    assert_eq!((own_branches(&project), worktrees(&project)), (String::new(), 1));
    assert_eq!((project.read("a"), project.git("status --short")), ("a\n".into(), String::new()));
    let tip = project.git("rev-parse main");
    project.sh("jsc-review merge 1 2 --push").success().prints(&["merged already", "pushed"]);
    assert_eq!(project.git("-C ../origin.git rev-parse main"), tip);
    for verb in ["drop 1", "retry 1", "reply 1 More.", "open 1"] {
        project.sh(&format!("jsc-review {verb}")).code(1).says(&["merged already"]);
    }
}

#[test]
fn a_squash_is_one_commit_and_leaves_origins_commits_whole() {
    let project = project("");
    on_origin(&project, &adds("theirs"));
    result(&project, &format!("{}; {}", adds("a"), adds("b")));
    project.sh("jsc-review merge 1 --squash && jsc-review merge 1 --squash").success();
    assert_eq!(subjects(&project), "Add a");
    assert_eq!(project.git("show --format= --name-only main"), "a\nb");
    assert_eq!((reviews(&project), own_branches(&project)), (vec!["merged".into()], String::new()));
}

#[test]
fn two_results_that_pass_alone_and_fail_together_are_caught() {
    let project = project("--verify 'if [ -f a ] && [ -f b ]; then echo clash; exit 1; fi'");
    for name in ["a", "b", "c"] {
        result(&project, &adds(name));
    }
    let dry = project.sh("jsc-review merge --passed --dry-run").code(1).says(&["run 2", "clash"]);
    dry.prints(&["would merge run 1", "would merge run 3"]);
    assert_eq!((subjects(&project), reviews(&project)), (String::new(), vec!["open".into(); 3]));
    project.sh("jsc-review merge 1 2 3").code(1).says(&["run 2 was not merged", "clash"]);
    assert_eq!(reviews(&project), ["merged", "open", "merged"]);
    assert_eq!((project.path("b").exists(), worktrees(&project)), (false, 1));
    project.sh("jsc-review merge 2 --no-verify").success();
    assert_eq!(project.read("b"), "b\n");
}

#[test]
fn a_conflict_changes_nothing_and_is_marked_in_the_list() {
    let project = project("");
    for job in [edits("3", "three"), edits("3", "drei"), adds("a")] {
        result(&project, &job);
    }
    project.sh("jsc-review merge 1 2 3").code(1).says(&["run 2", "conflicts with main in code"]);
    assert_eq!(reviews(&project), ["merged", "open", "merged"]);
    assert_eq!(project.git("status --short"), "");
    project.sh("jsc-review").prints(&["[conflicts] Write drei"]);
}

#[test]
fn passed_takes_only_what_is_proven() {
    let project = project("--verify 'sh spec' --fix-rounds 0");
    project.write("spec", "test ! -f bad").push();
    project.sh("jsc-review merge --passed").success().prints(&["no open result"]);
    result(&project, &adds("bad"));
    result(&project, &format!("echo true >spec; git add spec; {}", adds("bad")));
    result(&project, &format!("{}; echo 'QUESTION: Right?'", adds("asks")));
    let moved = result(&project, &adds("moved"));
    project.sh(&format!("git checkout -q {moved}; {}; git checkout -q main", adds("x"))).success();
    result(&project, &adds("good"));
    project.sh("jsc-review merge --passed").success();
    assert_eq!(reviews(&project), ["open", "open", "open", "open", "merged"]);
}

#[test]
fn the_users_uncommitted_files_are_never_touched() {
    let project = project("");
    result(&project, &edits("3", "three"));
    result(&project, &adds("a"));
    result(&project, &adds("b"));
    project.git("config merge.autoStash true");
    project.sh("echo mine >>code; echo mine >a; echo mine >staged; git add staged").success();
    let before = project.git("status --short");
    project.sh("jsc-review merge 1 2 3").code(1).says(&["not committed", ": code.", ": a."]);
    assert_eq!(reviews(&project), ["open", "open", "merged"]);
    assert_eq!((project.git("status --short"), project.read("a")), (before, "mine\n".into()));
}

#[test]
fn a_checkout_that_is_elsewhere_stays_where_it_is() {
    for place in [
        "git checkout -q --detach",
        "git checkout -q -b other",
        "git checkout -q -b other && git branch -D main",
        "git checkout -q -b other && git worktree add -q ../second main",
        "git checkout -q -b other && ! git rebase -q --exec false HEAD~",
    ] {
        let project = project("");
        result(&project, &adds("a"));
        project.sh(place).success();
        let before = project.git("status");
        project.sh("jsc-review merge 1").success();
        assert_eq!((project.git("status"), project.path("a").exists()), (before, false), "{place}");
        assert_eq!(project.git("show main:a"), "a");
        assert_eq!(project.path("../second").exists(), project.path("../second/a").exists());
    }
}

#[test]
fn a_default_branch_in_the_middle_of_a_rebase_is_refused() {
    let project = project("");
    result(&project, &adds("a"));
    project.sh("git rebase -q --exec false HEAD~").failure();
    project.sh("jsc-review merge 1").code(1).says(&["not merged", "middle of a rebase"]);
    project.sh("git rebase --continue && jsc-review merge 1").success();
}

#[test]
fn a_commit_made_during_the_verify_is_not_lost() {
    let project = project("");
    result(&project, &adds("a"));
    project.set(r#"--verify 'git -C "$DESK/repo" commit -q --allow-empty -m Meanwhile'"#);
    project.sh("jsc-review merge 1").code(1).says(&["moved while"]);
    assert_eq!((subjects(&project), reviews(&project)), ("Meanwhile".into(), vec!["open".into()]));
}

#[test]
fn a_push_that_is_refused_leaves_the_merge_and_says_so() {
    let project = project("");
    result(&project, &adds("a"));
    on_origin(&project, &adds("theirs"));
    project.sh("jsc-review merge 1 --push").code(1).says(&["could not be pushed"]);
    assert_eq!(reviews(&project), ["merged"]);
}

#[test]
fn clean_removes_only_what_is_merged_and_is_all_the_runs() {
    let project = project("");
    let [merged, extended, open] = ["a", "b", "c"].map(|name| result(&project, &adds(name)));
    project.git(&format!("merge -q --no-edit {merged} {extended}"));
    project
        .sh(&format!("git checkout -q {extended}; {}; git checkout -q main", adds("x")))
        .success();
    for _ in 0..2 {
        project.sh("jsc-review clean").success().prints(&["did not make"]);
        assert_eq!(own_branches(&project), format!("{extended}\n{open}"));
        assert_eq!(reviews(&project), ["merged", "merged", "open"]);
    }
}

#[test]
fn a_reader_that_has_gone_does_not_cut_a_decision_short() {
    let project = project("--verify true");
    for name in ["a", "b"] {
        result(&project, &adds(name));
    }
    for verb in ["merge 1", "drop 2"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let status = project.shell(&format!("jsc-review {verb}")).stdout(writer).status();
        assert_eq!(status.unwrap().code(), Some(0));
    }
    assert_eq!(reviews(&project), ["merged", "dropped"]);
    assert_eq!(own_branches(&project), "");
}

#[test]
fn a_merge_that_is_reset_away_is_open_again() {
    let project = project("");
    result(&project, &adds("a"));
    project.sh("jsc-review merge 1 && git reset -q --hard origin/main").success();
    assert_eq!(reviews(&project), ["open"]);
    project.sh("jsc-review merge 1").success();
    assert_eq!(project.read("a"), "a\n");
}
