//! `jsc-review open`.

use super::*;
use std::io::Write;

/// A project whose item has had its run, and whose check now asks for that run to be resumed.
fn with_a_resume_due() -> Project {
    let mut project = with_items(json!([{"for": "a", "text": "A"}]));
    project.job(&adds("a")).tick();
    let resume = json!([{"run": project.runs("id")[0], "text": "More."}]);
    project.at(HOUR).job("").write("../items", resume.to_string());
    project
}

#[test]
fn a_runner_gets_a_shell_in_a_worktree_that_is_set_up_again() {
    let project = project("--setup 'echo ready >prepared' --verify true");
    result(&project, &adds("a"));
    project.feed("jsc-review open 1", "cat a prepared").success().stdout("a\nready\n");
    assert_eq!(worktrees(&project), 1);
    project.feed("jsc-review open 1", format!("{}; echo c >c; exit 3", adds("b"))).code(1);
    project.sh("jsc-review --json").json_has(json!({"runs": [
        {"verify": {"outcome": "outdated"}, "changes": {"commits": 2, "uncommitted": 1}},
    ]}));
    project.sh("jsc-review merge 1").success();
    assert_eq!(project.git("ls-files"), ".claude/skills/tidy/SKILL.md\na\nb\nc\ncode");
}

#[test]
fn nothing_else_takes_the_run_while_the_session_lasts() {
    let project = with_a_resume_due();
    let mut session = project.shell("jsc-review open 1").spawn().unwrap();
    session.stdin.as_mut().unwrap().write_all(b"touch \"$DESK/inside\"\n").unwrap();
    wait_until("the shell runs", || project.path("../inside").exists());
    project.tick();
    project.sh("jsc-review drop 1").code(1).says(&["another terminal"]);
    assert_eq!(project.starts().len(), 1);
    assert!(session.wait().unwrap().success());
    assert_eq!(project.tick(), ["resumed"]);
}

#[test]
fn a_printed_command_works_and_keeps_ticks_away_until_a_reply() {
    let project = with_a_resume_due();
    let line = project.sh("jsc-review open 1 --print").success().text();
    project.sh("jsc-review open 1 --print").success().stdout(line.clone());
    project.feed(&line, "cat a; touch mine").success().stdout("a\n");
    project.tick();
    assert_eq!(project.starts().len(), 1);
    project.sh("jsc-review reply 1 --wait Yours.").success();
    assert_eq!(project.tick(), ["resumed"]);
}

#[test]
fn a_question_without_commits_can_be_opened_after_the_default_branch_has_moved() {
    let project = project("");
    project.run_now("tidy", "echo 'QUESTION: Which?'");
    project.write("later", "").push().sh("jsc-review open 1 --print").success();
    assert_eq!(reviews(&project), ["open"]);
    project.sh("jsc-review drop 1").success();
    assert_eq!((own_branches(&project), worktrees(&project)), (String::new(), 1));
}
