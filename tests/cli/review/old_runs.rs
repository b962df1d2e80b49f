//! Runs of format 1, whose records do not list their commits.

use super::*;
use crate::formats::format_1;

const BRANCH: &str = "jsc/answer-3-45bb36d4cb97";

/// The fixture, in which run 3 has committed the file `a`.
fn with_old_work() -> Project {
    let project = format_1();
    let base = project.git("rev-parse HEAD");
    project
        .sh(&format!("git checkout -q -b {BRANCH}; {}; git checkout -q main", adds("a")))
        .success();
    let run = project.state("runs/3-45bb36d4cb97");
    let mut record: Value =
        serde_json::from_slice(&fs::read(run.join("record.json")).unwrap()).unwrap();
    record["worktree"]["made_at"] = json!(base);
    record["latest"]["end"]["committed"] = json!(true);
    fs::write(run.join("record.json"), record.to_string()).unwrap();
    project.sh(&format!("touch {}/log", run.display())).success();
    project
}

#[test]
fn they_are_listed_and_shown() {
    let project = with_old_work();
    assert_eq!(listed(&project), ["3", "2"]);
    project.sh("jsc-review").success().prints(&["+1 -0", "$0.25", "Add a"]);
    project.sh("jsc-review show 3 -p").success().prints(&["issue 7", " Add a\n", "\n+a\n"]);
    for number in 1..=7 {
        project.sh(&format!("jsc-review show {number}")).success();
    }
}

#[test]
fn they_are_merged_and_dropped() {
    for (line, review) in [
        ("jsc-review merge 3".into(), "merged"),
        ("jsc-review merge 3 --squash".into(), "merged"),
        (format!("git merge -q {BRANCH} && jsc-review clean"), "merged"),
        ("jsc-review drop 3".into(), "dropped"),
    ] {
        let project = with_old_work();
        project.sh(&format!("{line} && jsc-review drop 2")).success();
        assert_eq!(reviews(&project)[2], review, "{line}");
        assert_eq!((listed(&project), own_branches(&project)), (vec![], String::new()));
        let holder = if review == "merged" { "main" } else { "refs/jsc/dropped/3-45bb36d4cb97" };
        assert_eq!(project.git(&format!("log -1 --format=%s {holder} -- a")), "Add a", "{line}");
    }
}

#[test]
fn open_continues_the_agents_own_conversation() {
    let project = with_old_work();
    project.script("claude", r#"echo "$* in $(git branch --show-current)""#);
    let words = "--resume 0b7c1f0e-5d52-4a39-9c57-3f1d2e8a6b40 --system-prompt-snapshot off --setting-sources user --strict-mcp-config --model opus";
    project.sh("jsc-review open 3").success().stdout(format!("{words} in {BRANCH}\n"));
    project.sh("jsc-review open 3 --print").success().prints(&[&format!("&& claude {words}\n")]);
}
