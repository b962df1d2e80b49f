//! What an attempt leaves that is in none of its commits.

use super::{after, doing, worktrees};
use crate::support::*;

const COMMIT: &str = "echo work >work; git add work; git commit -qm Work";

fn project(settings: &str) -> Project {
    let project = doing(Project::new(), "");
    project.write("code", "first\n").write(".gitignore", "ignored/\n").push().set(settings);
    project
}

#[test]
fn one_rule_says_which_files_are_work_however_the_attempt_ends() {
    for ending in ["true", "exit 1", "sleep 600", "kill -s KILL $PPID"] {
        for (commit, merged) in [(COMMIT, "code\nwork"), ("true", "code\nnew")] {
            let limit = if ending == "sleep 600" { "3s" } else { "1h" };
            let project = project(&format!("--verify true --max-runtime {limit}"));
            let before = project.git("rev-parse main");
            project
                .run_now("tidy", &format!("{commit}; echo more >>code; touch new .env; {ending}"));
            project.settle().sh("jsc-review merge 1").success().prints(&["leaves out .env"]);
            assert_eq!(project.git(&format!("diff --name-only {before} main")), merged, "{ending}");
            project.git(&format!("show refs/jsc/dropped/{}:.env", project.runs("id")[0]));
            assert_eq!(worktrees(&project), 1);
        }
    }
}

#[test]
fn a_reply_finds_the_work_and_the_leftovers_uncommitted() {
    let project = project("--publish nothing");
    let job = "rm code; touch new .env \"$(printf 'caf\\351')\"; mkdir ignored; touch ignored/kept; git add -f ignored/kept";
    project.run_now("tidy", job);
    project.job("git status --short").sh("jsc-review reply 1 --wait Again.").success();
    let expected = " D code\nA  ignored/kept\n?? .env\n?? \"caf\\351\"\n?? new";
    assert_eq!(project.last_run()["answer"], expected);
    has(
        &project.last_run(),
        json!({"changes": {"uncommitted": 5}, "marks": [{"mark": "leftovers", "paths": [".env"]}]}),
    );
}

#[test]
fn a_merge_that_was_left_in_conflict_is_no_work_and_is_begun_again() {
    let project = project("--verify true --fix-rounds 0");
    project.run_now("tidy", "echo ours >code; git commit -qam Ours");
    project.write("code", "theirs\n").write("other", "").push();
    project
        .job("git merge origin/main; echo thinking >>code; exit 1")
        .sh("jsc-review reply 1 --wait Merge.")
        .code(1);
    let shown = project.sh("jsc-review show 1 -p").success().text();
    assert!(!shown.contains("+theirs"), "{shown}");
    project.job("git status --short; tail -n 1 code; echo both >code; git add code");
    project.sh("jsc-review reply 1 --wait Again.").success();
    assert_eq!(project.last_run()["answer"], "UU code\nA  other\nthinking");
    project.sh("jsc-review merge 1").success();
    assert_eq!((project.read("code"), project.path("other").exists()), ("both\n".into(), true));
}

#[test]
fn a_repository_with_work_is_set_aside_until_thirty_days_after_the_decision() {
    let mut project =
        project("--setup 'git init -q ignored/dependency; touch ignored/dependency/patch'");
    let repositories =
        "git clone -q . ignored/clean; git init -q ignored/own; echo idea >ignored/own/file";
    let run = project.run_now("tidy", &format!("{repositories}; {COMMIT}"));
    mentions(run["message"].as_str().unwrap(), &["set aside under", "/aside/"]);
    project
        .sh("cd ../jsc/projects/*/aside/*/1/ignored && ls -A *")
        .success()
        .stdout(".git.aside\nfile\n");
    project.at(40 * DAY).sh("jsc-review clean && jsc-review merge 1").success();
    for (day, kept) in [(69, "idea\n"), (71, "")] {
        project.at(day * DAY).sh("jsc-review clean").success();
        assert_eq!(project.set_aside("ignored/own/file"), kept);
    }
}

#[test]
fn a_huge_file_is_set_aside_and_the_rest_is_committed() {
    let project = project("--verify true");
    let run =
        project.run_now("tidy", "touch small; dd of=huge bs=1 seek=100000001 count=0 </dev/null");
    has(
        &run,
        json!({"state": "ok", "changes": {"files": 1}, "marks": [{"mark": "leftovers", "paths": ["huge"]}]}),
    );
    project.sh("wc -c ../jsc/projects/*/aside/*/1/huge").success().prints(&["100000001"]);
    assert!(!project.git("rev-list --all --objects").contains("huge"));
}

#[test]
fn a_checkout_that_cannot_be_imported_is_set_aside_whole() {
    for damage in ["rm -rf .git", "echo nonsense >.git/HEAD", "echo nonsense >.git/index"] {
        let project = project("--publish commit");
        let run = project.run_now("tidy", &format!("{COMMIT}; echo idea >draft; {damage}"));
        mentions(
            run["message"].as_str().unwrap(),
            &["could not be brought out", "set aside under"],
        );
        assert_eq!((project.set_aside("*/draft"), worktrees(&project)), ("idea\n".into(), 1));
        assert_eq!(project.runs("review"), ["open"]);
        project.sh("test ! -e ../jsc/projects/*/aside/*/1/*/.git").success();
    }
}

#[test]
fn leftovers_with_no_result_beside_them_are_kept_for_thirty_days() {
    let mut project = after(Project::new(), "echo dummy >.env");
    project.sh("jsc-review clean").success();
    project.at(29 * DAY).sh("jsc-review clean").success();
    assert_eq!(project.in_snapshot(".env"), "dummy");
    project.at(31 * DAY).sh("jsc-review clean").success();
    assert_eq!(project.git("for-each-ref refs/jsc"), "");
}

#[test]
fn a_bare_repository_is_set_aside_if_it_is_ignored_and_has_commits_of_its_own() {
    let fills = |folder: &str| {
        format!(
            "git init -q --bare {folder}; \
             git push -q {folder} $(git commit-tree -m {folder} HEAD^{{tree}}):refs/heads/idea"
        )
    };
    let project =
        super::real::confined(project(&format!("--setup '{}'", fills("ignored/installed.git"))));
    project.sh(&format!("{}; touch fixture.git/refs/keep", fills("fixture.git"))).success();
    let idle = "git init -q --bare ignored/empty.git; git clone -q --bare . ignored/copy.git";
    let run =
        project.push().run_now("tidy", &format!("{idle}; {}; {COMMIT}", fills("ignored/own")));
    mentions(run["message"].as_str().unwrap(), &["set aside under", "ignored/own"]);
    let aside = "cd ../jsc/projects/*/aside/*/1";
    project.sh(&format!("{aside} && echo * */*")).stdout("ignored ignored/own\n");
    let log = "git --git-dir=. log --format=%s idea";
    project
        .sh(&format!("{aside}/ignored/own && ! {log} && mv HEAD.aside HEAD && {log}"))
        .stdout("ignored/own\n");
}
