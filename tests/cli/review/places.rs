//! Results that are not commits on a branch of the run's own.

use super::*;

#[test]
fn a_run_that_left_nothing_has_no_review() {
    let project = project("");
    project.run_now("tidy", "echo Nothing to do.");
    assert_eq!(reviews(&project), [""]);
    project.sh("jsc-review merge 1").code(1).says(&["no commits"]);
    project.sh("jsc-review show 1").success().prints(&["Nothing to do."]);
}

#[test]
fn uncommitted_files_are_a_result_that_can_be_shown_and_merged() {
    let project = project("--publish nothing");
    project.run_now("tidy", "echo fresh >new; rm code");
    assert_eq!(reviews(&project), ["open"]);
    project.sh("jsc-review").prints(&["2 files", "[uncommitted]"]);
    project.sh("jsc-review show 1 -p").success().prints(&["+fresh", "-9"]);
    project.sh("jsc-review merge 1").success();
    assert_eq!((project.read("new"), project.path("code").exists()), ("fresh\n".into(), false));
    assert_eq!((reviews(&project), worktrees(&project)), (vec!["merged".into()], 1));
}

#[test]
fn files_that_the_person_throws_away_are_no_longer_a_result() {
    for settings in ["--checkout fresh", "--checkout here"] {
        let project = project(settings);
        project.run_now("tidy", "echo more >>code; mkdir -p a/b; echo new >a/b/c");
        for (step, review) in [("true", "open"), ("git checkout -q code", "open"), ("rm a/b/c", "")]
        {
            project.sh("jsc-review; jsc-review").success();
            project.feed("jsc-review open 1 && jsc-review", step).success();
            assert_eq!(reviews(&project), [review], "{settings}: {step}");
        }
    }
}

#[test]
fn files_that_the_person_commits_and_merges_are_merged() {
    let project = project("");
    let run = project.run_now("tidy", "echo more >>code");
    project.feed("jsc-review open 1", "git commit -qam Theirs").success();
    project.sh("jsc-review").success();
    assert_eq!(reviews(&project), ["open"]);
    project.git(&format!("merge -q {}", run["branch"]));
    assert_eq!(reviews(&project), ["merged"]);
}

#[test]
fn a_run_in_the_projects_folder_is_never_undone() {
    let project = project("--checkout here");
    project.run_now("tidy", &adds("a"));
    project.git("checkout -q -b feature");
    project.run_now("tidy", &adds("b"));
    project.run_now("tidy", "echo more >>code");
    assert_eq!(reviews(&project), ["merged", "open", "open"]);
    project.sh("jsc-review merge 3").code(1).says(&["commit them"]);
    project.sh("jsc-review drop 2 3 && jsc-review clean").success().prints(&["stay as they are"]);
    assert_eq!(reviews(&project), ["merged", "dropped", "dropped"]);
    assert_eq!(project.git("status --short --branch"), "## feature\n M code");
    assert_eq!(project.read("b"), "b\n");
}

#[test]
fn an_items_branch_is_merged_only_by_hand_and_never_deleted() {
    for (decision, review) in [
        ("jsc-review drop 1", "dropped"),
        ("git merge -q theirs~ && jsc-review merge 1", "merged"),
        ("git merge -q --squash theirs && git commit -qm all", "merged"),
    ] {
        let project = with_items(json!([{"for": "a", "text": "A", "branch": "theirs"}]));
        let start = format!("git checkout -q -b theirs; {}; git checkout -q main", adds("their"));
        project.sh(&start).success();
        project.job("echo more >>their; git commit -qam More").tick();
        assert_eq!(reviews(&project), ["open"]);
        project.sh("jsc-review merge 1").code(1).says(&["commits of theirs", "with git"]);
        let tip =
            project.git(if review == "dropped" { "rev-parse theirs~" } else { "rev-parse theirs" });
        project.sh(&format!("{decision} && jsc-review clean")).success();
        assert_eq!(
            (reviews(&project), project.git("rev-parse theirs")),
            (vec![review.into()], tip)
        );
    }
}

#[test]
fn without_a_remote_the_local_branch_decides() {
    let project = project("");
    project.sh("git remote remove origin && git branch -m main trunk").success();
    result(&project, &adds("a"));
    assert_eq!(reviews(&project), ["open"]);
    project.sh("jsc-review --fetch merge 1").success().stdout("merged run 1 into trunk: Add a\n");
    assert_eq!(reviews(&project), ["merged"]);
    project.sh("jsc-review merge 1 --push").code(1).says(&["no remote"]);
}

#[test]
fn outside_git_there_are_questions_and_failures() {
    let mut project = Project::new();
    project.mkdir("../plain");
    project.cd("../plain").sh("jsc-add tidy --every 1d --prompt Tidy.").success();
    project.set(r#"tidy --on --runner '. "$DESK/runner"'"#);
    project.run_now("tidy", "echo 'QUESTION: Which one?'");
    project.run_now("tidy", "exit 1");
    assert_eq!(listed(&project), ["1", "2"]);
    project.sh("jsc-review --fetch show 1 -p").success().prints(&["Which one?"]);
    project.sh("jsc-review merge 1").code(1).says(&["not a git repository"]);
    project.job("").sh("jsc-review reply 1 --wait That one.").success();
    project.sh("jsc-review drop 2 && jsc-review clean").success();
    assert_eq!(listed(&project), [""; 0]);
}

#[test]
fn work_that_was_handed_on_belongs_to_the_later_run_alone() {
    let project = project("");
    project.hold().tick();
    project.await_start(1);
    let brief = project.sh("jsc-ctl handoff 1 --json").success().json()["brief"].take();
    project.release().job("echo draft >notes");
    project.sh(&format!("jsc-start --wait --from {brief}")).success();
    for verb in ["drop 1", "retry 1", "merge 1", "open 1", "reply 1 More."] {
        project.sh(&format!("jsc-review {verb}")).code(1).says(&["to run 2"]);
    }
    assert_eq!((reviews(&project), worktrees(&project)), (vec![String::new(), "open".into()], 1));
}
