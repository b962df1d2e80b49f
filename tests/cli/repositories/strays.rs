//! Work is kept and named, wherever the agent put it.

use super::{after, offer_topic, worktrees};
use crate::support::{HOUR, Project, mentions};

const COMMIT: &str = "git commit -q --allow-empty -m precious";

#[test]
fn a_commit_on_another_branch_is_named_and_the_runs_branch_holds_it() {
    let project = after(Project::new(), &format!("git switch -qc fix/typo && {COMMIT}"));
    mentions(&project.runs("message")[0], &["fix/typo"]);
    for branch in ["fix/typo", &project.runs("branch")[0]] {
        assert_eq!(project.git(&format!("log -1 --format=%s {branch}")), "precious");
    }
}

#[test]
fn a_commit_that_the_agent_left_behind_is_kept_and_named() {
    for (job, named) in [
        ("git switch -q --detach && COMMIT && git switch -q -", "jsc/rescued-"),
        ("git switch -qc side && COMMIT && git switch -q -", "side"),
        ("git switch -qc side && COMMIT && git switch -q - && git branch -qD side", "jsc/rescued-"),
        (r#"git worktree add -q -b own "$DESK/own" && cd "$DESK/own" && COMMIT"#, "/own "),
    ] {
        let project = after(Project::new(), &job.replace("COMMIT", COMMIT));
        mentions(&project.git("log --branches --format=%s"), &["precious"]);
        mentions(&project.runs("message")[0], &[named]);
    }
}

#[test]
fn an_amended_commit_and_a_look_at_an_old_one_are_not_stray_work() {
    let job = format!(
        "{COMMIT} && git commit -q --amend --allow-empty -m better && git switch -q --detach HEAD~ && git switch -q -"
    );
    assert_eq!(after(Project::new(), &job).runs("message"), [""]);
}

#[test]
fn a_stash_of_the_run_is_named_and_the_users_is_not() {
    let project = Project::new();
    project.sh("touch mine && git add mine && git stash -q").success();
    let project = after(project, "touch theirs && git add theirs && git stash -q");
    let [theirs, mine] = [0, 1].map(|n| project.git(&format!("rev-parse --short stash@{{{n}}}")));
    let message = &project.runs("message")[0];
    assert!(message.contains(&theirs) && !message.contains(&mine), "{message}");
}

#[test]
fn an_ignored_worktree_inside_the_runs_keeps_it_only_if_it_holds_work() {
    for (more, expected) in [("true", 1), ("touch inner/draft", 3)] {
        let project = Project::new();
        project.write(".gitignore", "inner\n");
        project.push();
        let project = after(project, &format!("git worktree add -q -b own inner && {more}"));
        assert_eq!(worktrees(&project), expected, "{more}");
    }
}

#[test]
fn a_kept_worktree_gives_up_the_users_branch_and_takes_it_back_for_a_resume() {
    let mut project = Project::new();
    project.git("branch topic");
    offer_topic(project.job("touch draft"));
    project.tick();
    project.git("switch -q topic");
    project
        .write("../items", format!(r#"[{{"run":"{}","text":"More."}}]"#, project.await_start(1)));
    assert_eq!(project.at(HOUR).tick(), ["skipped"]);
    project.git("switch -q main");
    assert_eq!(project.job("git add draft && git commit -qm draft").tick(), ["resumed"]);
    assert_eq!(project.git("log -1 --format=%s topic"), "draft");
}
