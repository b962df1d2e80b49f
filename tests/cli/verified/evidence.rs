//! What a pass proves, and the marks that say that it is not enough.

use crate::support::*;

/// A project whose tests are shell commands that read the code, which is shell too, whatever its name.
fn project() -> Project {
    let project = Project::new();
    project.write("lib.py", "one=1\n").write("unread.py", "x=1\n");
    project.write("tests/one", ". ./lib.py; [ $one = 1 ]\n").on("tidy", "{every: 1d}");
    project
        .write("../check", r#"echo >>"$DESK/verifies"; for t in tests/*; do sh $t || exit; done"#);
    project.set(r#"--verify '. "$DESK/check"' --fix-rounds 0"#);
    project
}

fn marks(run: &Value) -> Vec<&str> {
    run["marks"].as_array().unwrap().iter().map(|mark| mark["mark"].as_str().unwrap()).collect()
}

#[test]
fn the_tests_are_tested_at_the_least_cost() {
    let project = project();
    let tests_two = "echo '. ./lib.py; [ \"$two\" = 2 ]' >tests/two";
    for (job, proved, mark, verifies) in [
        ("echo words >README.md", None, None, 1),
        ("rm unread.py", None, None, 1),
        (&*format!("echo two=2 >>lib.py; {tests_two}"), Some(true), None, 2),
        ("echo two=2 >new.py; echo '. ./new.py' >tests/new", Some(true), None, 2),
        ("echo two=2 >>lib.py; echo true >tests/empty", Some(false), None, 3),
        ("echo three=3 >>lib.py", None, None, 2),
        ("echo 'not code (' >>unread.py", None, Some("untested"), 2),
        ("echo x=2 >>unread.py; echo true >tests/empty", Some(false), Some("untested"), 3),
    ] {
        let run = project.write("../verifies", "").run_now("tidy", job);
        has(&run, json!({"state": "ok", "verify": {"outcome": "passed", "proved": proved}}));
        assert_eq!(marks(&run), Vec::from_iter(mark), "{job}");
        assert_eq!(project.lines("verifies").len(), verifies, "{job}");
    }
    project.sh("jsc-review").prints(&["proved", "[untested]"]);
    project.sh("jsc-runs | jsc-report").prints(&["proved"]);
    project.sh("jsc-review merge --passed").prints(&["left run 7 for you"]);
    assert!(!project.path("unread.py").exists());
}

#[test]
fn a_file_is_a_test_only_by_a_whole_word() {
    let project = project();
    project.write("inspect.py", "a=1\n").push();
    let run =
        project.run_now("tidy", "echo b=2 >>inspect.py; echo '. ./inspect.py; [ $b ]' >tests/b");
    has(&run, json!({"marks": [], "verify": {"old_tests": null, "proved": true}}));
}

#[test]
fn most_of_a_long_file_may_be_moved_but_not_removed() {
    let project = project();
    let lines = |count| String::from_iter((0..count).map(|number| format!("line {number}\r\n")));
    project.write("long", lines(100)).write("short", lines(99)).write("a.lock", lines(100)).push();
    for (job, is_marked) in [
        ("sed 49q long >cut; mv cut long", true),
        ("sed 50q long >cut; mv cut long", false),
        ("sed 1,9d long >other; sed 9q long >cut; mv cut long", false),
        ("echo >short; echo >a.lock", false),
    ] {
        assert_eq!(marks(&project.run_now("tidy", job)) == ["removal"], is_marked, "{job}");
    }
}

#[test]
fn a_committed_credential_is_marked_and_its_sample_is_not() {
    let project = project();
    let job = "echo A=1 >.env; echo A= >.env.example; git add -A; git commit -qm Settings";
    has(&project.run_now("tidy", job), json!({"marks": [{"mark": "secrets", "paths": [".env"]}]}));
}

#[test]
fn unfinished_work_shows_its_reason_and_blocks_what_comes_after() {
    let project = project();
    project.set("tidy --off").sh("jsc-queue One && jsc-queue --after q1 Two").success();
    project.job("echo >half; echo '**UNFINISHED:** the parser is missing'").tick();
    project.sh("jsc-review").prints(&["[unfinished] the parser is missing"]);
    project
        .sh("jsc-queue --json")
        .json_has(json!({"items": [{"state": "review"}, {"state": "blocked"}]}));

    project
        .job("true")
        .sh("git commit -q --allow-empty -m Moved; jsc-review update q1 --wait")
        .success();
    assert_eq!(marks(&project.last_run()), ["unfinished"]);
    project
        .set("queue --off")
        .job("echo >rest; echo Done.")
        .sh("jsc-review reply q1 --wait 'Go on.'")
        .success();
    assert!(marks(&project.last_run()).is_empty());
}

#[test]
fn a_submodule_commit_that_others_cannot_fetch_is_never_pushed() {
    let project = project();
    let line = r#"git config --global protocol.file.allow always
        git clone -q --bare ../origin.git ../lib.git && git submodule -q add "$DESK/lib.git" lib"#;
    project.sh(line).success();
    project.push().set("--publish branch");
    let run =
        project.run_now("tidy", "git -C lib commit -q --allow-empty -m Mine; git commit -qam Take");
    assert_eq!(marks(&run), ["submodule"]);
    let pushed = project.git("ls-remote origin");
    assert!(!pushed.contains("jsc/"), "{pushed}");
    project.sh("jsc-review merge 1 --push").code(1);
    assert_eq!(project.git("ls-remote origin"), pushed);

    // A commit that the remote has gained since the user last fetched is no reason for the mark.
    project.git("reset -q --hard origin/main");
    let job = r#"git -C lib commit -q --allow-empty -m Theirs
        git -C "$DESK/lib.git" fetch -q "$PWD/lib" HEAD:main; git commit -qam Bump"#;
    assert!(marks(&project.run_now("tidy", job)).is_empty());
}

#[test]
fn a_failure_is_quoted_wherever_it_stands_and_the_agent_can_read_the_rest() {
    let project = project();
    let check = r#"n=0; while [ $n -lt 900 ]; do n=$((n + 1))
        if [ $n = 16 ] && [ -e work ]; then echo "not ok 16 keeps it"; else echo "ok $n should be equal"; fi
        done; [ ! -e work ]"#;
    project.write("../check", check).set("--fix-rounds 1");
    let job = r#"echo $$ >>work; sed -n 's/^All of the output is in //p' "$DESK/$JSC_RUN.told" |
        while read -r file; do cp "$file" "$DESK/whole"; done"#;
    let run = project.run_now("tidy", job);
    mentions(&project.told(run["id"].as_str().unwrap()), &["not ok 16", "ok 900"]);
    mentions(&project.read("../whole"), &["ok 450 should"]);
    project.sh("jsc-review show 1").prints(&["not ok 16"]);
}

#[test]
fn a_reply_that_fails_is_listed_as_failed_and_keeps_its_text() {
    let project = project();
    project.set(r#"--setup '[ ! -e "$DESK/broken" ]'"#).run_now("tidy", "echo 'QUESTION: Which?'");
    project.write("../broken", "").sh("jsc-review reply 1 --wait 'The old one.'").code(1);
    project.sh("jsc-review").prints(&["failed", "the setup command"]);
    project.sh("jsc-review show 1").prints(&["The old one."]);
}
