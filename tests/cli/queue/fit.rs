//! Results that fit together by the morning.

use super::*;

/// Takes git's markers out of the changelog, and so keeps both sides.
pub(crate) const KEEPS_BOTH: &str = "lines=$(grep -v '^[<=>]' log); : >log; for line in $lines; do \
    grep -qx $line log || echo $line >>log; done; git commit -qam Resolve";

/// A project whose agent runs its task as a shell command, and `$DESK/later` in each later round.
pub(crate) fn project() -> Project {
    let project = Project::new();
    let job = r#"[ -z "$JSC_RESUME" ] || { echo $JSC_FOR >>"$DESK/rounds"; . "$DESK/later"; exit; }
        eval "$(sed 1q "$DESK/$JSC_RUN.told")""#;
    project
        .job(job)
        .write("../later", KEEPS_BOTH)
        .write("../rounds", "")
        .write("log", "top\n")
        .push();
    project.write("../check", r#"echo >>"$DESK/verifies"; [ ! -e cat ] || [ ! -e dog ]"#);
    project.set(r#"--verify '. "$DESK/check"'"#);
    project
}

pub(crate) const LOGS: &str = "echo $JSC_FOR >>log; git commit -qam $JSC_FOR; echo Logged.";

pub(crate) fn logged(project: &Project) -> Vec<String> {
    let mut lines = Vec::from_iter(project.read("log").lines().skip(1).map(String::from));
    lines.sort();
    lines
}

/// Runs the tasks, and then the tick that finds nothing left to start.
pub(crate) fn whole_night(project: &Project) {
    night(project);
    project.sh("jsc-tick --wait").success();
    project.settle();
}

#[test]
fn conflicting_tasks_land_with_one_merge_that_runs_no_test() {
    let project = project();
    for task in [LOGS, LOGS, "echo >alone", LOGS, LOGS] {
        queue(&project, "", task);
    }
    queue(&project, "--after q1 --after q3", LOGS);
    whole_night(project.set("queue --agents 3"));
    assert!(project.lines("rounds").len() < 5, "{:?}", project.lines("rounds"));
    assert!(!project.runs("answer").iter().any(|answer| answer.contains("Resolve")));

    let verifies = project.lines("verifies").len();
    project.sh("jsc-review merge --passed").success();
    assert_eq!(logged(&project), ["q1", "q2", "q4", "q5", "q6"]);
    assert_eq!(project.lines("verifies").len(), verifies);
}

#[test]
fn a_result_that_is_dropped_from_underneath_costs_no_round_and_lands_no_line() {
    let project = project();
    for _ in 0..3 {
        queue(&project, "", LOGS);
    }
    night(&project);
    project.sh("jsc-review show q3").prints(&["rests on", "q1, q2"]);
    project.sh("jsc-review drop q2 && jsc-review merge q3 q1").success();
    assert_eq!(logged(&project), ["q1", "q3"]);
    assert_eq!(project.lines("rounds"), ["q2", "q3"]);
}

#[test]
fn an_item_between_two_that_are_dropped_costs_no_round() {
    let project = project();
    let second = "git checkout -q --theirs log; { sed 2q log; echo - $JSC_FOR; sed 1,2d log; } >new; \
        mv new log; git commit -qam Resolve";
    project.write("../later", second);
    for _ in 0..5 {
        queue(&project, "", "echo - $JSC_FOR >>log; git commit -qam $JSC_FOR");
    }
    night(&project);
    project.sh("jsc-review drop q1 q2 q4 && jsc-review merge --passed").success();
    assert_eq!(logged(&project), ["- q3", "- q5"]);
    assert_eq!(project.lines("rounds").len(), 4);
}

#[test]
fn a_bad_resolution_is_given_up_and_the_work_is_verified_alone() {
    for (later, cause) in [
        ("exit 1", "exited 1"),
        ("git merge --abort", "did not finish"),
        ("git commit -qam Markers", "conflict"),
        ("git checkout -q --ours log; git commit -qam Mine", "undid one side's work in log"),
        ("git checkout -q --theirs log; git commit -qam Theirs", "undid one side's work in log"),
        ("echo 'QUESTION: which?'", "which?"),
        (&format!("touch cat dog; git add cat dog; {KEEPS_BOTH}"), "exited 1"),
        (&format!("touch cat dog; git add cat dog; {KEEPS_BOTH}; true"), "together with them"),
    ] {
        let project = project();
        project.write("../later", later).set("--fix-rounds 1");
        queue(&project, "", LOGS);
        queue(&project, "", LOGS);
        night(&project);
        let run = project.last_run();
        has(
            &run,
            json!({"state": "ok", "answer": "Logged.", "question": null, "verify": {"outcome": "passed"}}),
        );
        mentions(run["message"].as_str().unwrap(), &["not fitted", cause]);
        project.sh("jsc-review merge q2").success();
        assert_eq!(project.git("ls-files"), "log", "{later}");
        assert_eq!(logged(&project), ["q2"], "{later}");
    }
}

#[test]
fn what_is_published_or_has_no_fix_round_stands_alone() {
    for setting in ["--fix-rounds 0", "--publish branch"] {
        let project = project();
        queue(project.set(setting), "", LOGS);
        queue(&project, "", LOGS);
        whole_night(&project);
        assert_eq!(project.runs("state"), ["ok", "ok"]);
        assert!(project.lines("rounds").is_empty());
    }
}

#[test]
fn a_task_that_breaks_the_mornings_merge_is_mended_on_top_of_the_others() {
    let project = project();
    queue(project.write("../later", "git mv dog puppy"), "", "echo 1 >cat");
    queue(&project, "", "echo 2 >dog");
    night(&project);
    project.sh("jsc-ctl pause && jsc-tick --wait; jsc-ctl resume");
    whole_night(&project);
    assert_eq!(project.lines("rounds"), ["q2"]);
    let verifies = project.lines("verifies").len();
    project.sh("jsc-tick --wait && jsc-review merge --passed").success();
    assert_eq!(project.git("ls-files"), "cat\nlog\npuppy");
    assert_eq!(project.lines("verifies").len(), verifies);
}

#[test]
fn a_task_that_cannot_be_mended_goes_back_once_and_keeps_its_pass() {
    let project = project();
    queue(project.write("../later", "echo more >>dog"), "", "echo 1 >cat");
    queue(&project, "", "echo 2 >dog");
    whole_night(&project);
    queue(&project, "", "echo 3 >bird");
    whole_night(&project);
    assert_eq!(project.lines("rounds"), ["q2"]);
    project.sh("jsc-review merge q2").success();
    assert_eq!(project.read("dog"), "2\n");
}

#[test]
fn nothing_is_mended_outside_the_window_or_during_a_pause() {
    for (holds, frees) in [
        ("jsc-set --window 22:00-23:00", "jsc-set --window default"),
        ("jsc-ctl pause", "jsc-ctl resume"),
    ] {
        let project = project();
        queue(project.write("../later", "git mv dog puppy"), "", "echo 1 >cat");
        queue(&project, "", "echo 2 >dog");
        project.sh("jsc-tick --wait").success();
        project.settle().sh(holds).success();
        project.sh("jsc-tick --wait");
        assert!(project.lines("rounds").is_empty(), "{holds}");
        project.sh(&format!("{frees} && jsc-tick --wait")).success();
        assert_eq!(project.lines("rounds"), ["q2"]);
    }
}

#[test]
fn past_a_budget_the_merge_is_verified_once_and_nothing_is_mended() {
    let project = project();
    queue(project.write("../later", "git mv dog puppy"), "", "echo 1 >cat");
    queue(&project, "", "echo 2 >dog");
    whole_night(project.set("queue --runs-per-day 2"));
    let verifies = project.lines("verifies").len();
    assert!(verifies > 2);
    project.sh("jsc-tick --wait").success();
    assert_eq!(project.lines("verifies").len(), verifies);
    assert!(project.lines("rounds").is_empty());
    project.set("queue --runs-per-day 3").sh("jsc-tick --wait").success();
    assert_eq!(project.lines("rounds"), ["q2"]);
}

#[test]
fn one_update_and_one_merge_land_any_list() {
    let project = project();
    project.set("--fix-rounds 0");
    for flags in ["", "", "--after q2", ""] {
        queue(&project, flags, LOGS);
    }
    night(&project);
    project.sh("echo mine >>log && git commit -qam Mine").success();
    project.sh("jsc-review update q4 q3 q2 q1 --wait && jsc-review merge --passed").success();
    assert_eq!(logged(&project), ["mine", "q1", "q2", "q3", "q4"]);
    assert_eq!(project.lines("rounds").len(), 4);
}

#[test]
fn a_failed_update_leaves_the_result_as_it_was() {
    let project = project();
    queue(project.write("../later", "git commit -qam Half; exit 1"), "", LOGS);
    night(&project);
    let before = project.last_run();
    project.sh("echo mine >>log && git commit -qam Mine").success();
    project.sh("jsc-review update q1 --wait").code(1).says(&["as it was", "exited 1"]);
    let after = project.last_run();
    for key in ["state", "changes", "verify", "answer"] {
        assert_eq!(after[key], before[key], "{key}");
    }
    assert!(project.git("log --format=%s --glob=refs/jsc/kept").contains("Half"));
}

#[test]
fn an_update_that_is_lost_before_its_first_step_leaves_the_result_as_it_was() {
    let project = project();
    queue(project.write("../later", "exit 1"), "", LOGS);
    night(&project);
    project.sh("echo mine >>log && git commit -qam Mine").success();
    project.sh("jsc-review update q1 --wait").code(1);
    let id = project.last_run()["id"].as_str().unwrap().to_owned();
    let file = project.state(format!("runs/{id}/record.json"));
    let mut record: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    let update = record["latest"].as_object_mut().unwrap();
    update.retain(|key, _| key == "started_at" || key == "kind");
    std::fs::write(&file, record.to_string()).unwrap();

    let run = project.last_run();
    has(&run, json!({"state": "ok", "verify": {"outcome": "passed"}}));
    mentions(run["message"].as_str().unwrap(), &["as it was", "supervisor died"]);
    project.sh("git reset -q --hard HEAD~ && jsc-review merge --passed").success();
    assert_eq!(logged(&project), ["q1"]);
}

#[test]
fn parents_that_conflict_are_the_agents_to_join() {
    let project = project();
    queue(project.set("--fix-rounds 0"), "", LOGS);
    queue(&project, "", LOGS);
    queue(&project, "--after q1 --after q2", &format!("{KEEPS_BOTH}; {LOGS}"));
    night(&project);
    let run = project.last_run();
    has(&run, json!({"for": "q3", "state": "ok"}));
    mentions(&project.told(run["id"].as_str().unwrap()), &["conflict markers", r#"["log"]"#]);
    project.sh("jsc-review update q1 q2 q3 --wait && jsc-review merge --passed").success();
    assert_eq!(logged(&project), ["q1", "q2", "q3"]);
}

#[test]
fn no_two_verify_commands_run_at_once() {
    let project = project();
    let line = r#"mkdir "$DESK/port" || exit; sleep 1; rm -r "$DESK/port""#;
    project.set(&format!("--verify '{line}' --fix-rounds 0 --agents 4"));
    for _ in 0..4 {
        queue(&project, "", "echo >$JSC_FOR");
    }
    night(&project);
    assert_eq!(project.runs("state"), ["ok"; 4]);
}

#[test]
fn undo_needs_the_merged_tasks_that_came_after() {
    let project = project();
    queue(&project, "", LOGS);
    queue(&project, "--after q1", LOGS);
    night(&project);
    project.sh("jsc-review merge --passed").success();
    project.sh("jsc-review undo q1").code(1).says(&["name q2 too"]);
    project.sh("jsc-review undo q1 q2").success();
    assert!(logged(&project).is_empty());
}

#[test]
fn the_journal_says_why_the_mornings_merge_was_not_verified_or_a_task_not_sent_back() {
    for (damage, said) in [
        ("rm -f review.lock; mkdir review.lock", ["could not be verified", "review.lock"]),
        (
            "for file in runs/2-*/*prompt.json; do echo >$file; done",
            ["q2 could not go back to its agent", "prompt.json"],
        ),
        ("true", ["in a trial of the morning's merge", "q2 was not merged"]),
    ] {
        let project = project();
        queue(&project, "", "echo 1 >cat");
        queue(&project, "", "echo 2 >dog");
        project.hold().set("queue --agents 2").tick();
        project.release().sh(&format!("cd ../jsc/projects/* && {damage}")).success();
        project.sh("jsc-tick --wait");
        project.sh("jsc-runs --why queue").prints(&said);
    }
}
