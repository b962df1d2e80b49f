//! Which runs wait for a person, and how they are named.

use super::*;

/// Copies the newest run's record under higher numbers, as a long history would have them.
fn add_history(project: &Project, numbers: impl IntoIterator<Item = u64>) {
    let id = project.last_run()["id"].as_str().unwrap().to_owned();
    let record = fs::read_to_string(project.state(format!("runs/{id}/record.json"))).unwrap();
    for number in numbers {
        let copy = format!("{number}-{number:012x}");
        let folder = project.state(format!("runs/{copy}"));
        fs::create_dir(&folder).unwrap();
        fs::write(folder.join("record.json"), record.replace(&id, &copy)).unwrap();
    }
}

#[test]
fn questions_come_first_then_results_then_failures() {
    let project = project("");
    for job in [&adds("a"), "echo 'QUESTION: Which?'", &adds("b"), "exit 1"] {
        project.run_now("tidy", job);
    }
    assert_eq!(listed(&project), ["2", "1", "3", "4"]);
    project.sh("jsc-review --json").json_has(json!({"problems": [], "runs": [
        {"question": "Which?"}, {"title": "Add a"}, {"title": "Add b"}, {"state": "failed"},
    ]}));
    project.sh("jsc-status").prints(&["results    2", "questions  1"]);
    project.sh("jsc-status --line").prints(&["results 2", "questions 1"]);
    project.sh("jsc-review drop 1").success();
    project.sh("jsc-runs --review dropped").json_has(json!({"runs": [{"title": "Add a"}]}));
    project.sh("jsc-runs --review open").json_has(json!({"runs": [{"title": "Add b"}, {}]}));
    project.sh("jsc-runs --review merged").success().silent();
}

#[test]
fn a_failure_stays_until_a_later_run_for_the_same_item_has_ended() {
    let mut project = with_items(json!([{"for": "a", "text": "A"}, {"for": "b", "text": "B"}]));
    project.job(r#"[ "$JSC_FOR" = b ]"#).tick();
    project.sh("jsc-review drop 2").success();
    project.sh("jsc-review").prints(&["for a: "]);
    project.at(HOUR).hold().job("").sh("jsc-start --now each").success();
    assert_eq!(listed(&project), ["1"]);
    assert_eq!(listed(project.release()), ["3"]);
}

#[test]
fn a_failure_that_ends_after_a_later_run_is_judged_the_same_without_the_index() {
    let project = project("");
    for job in ["echo 'QUESTION: Which?'", ""] {
        project.run_now("tidy", job);
    }
    assert_eq!(listed(&project), ["1"]);
    project.job("exit 1").sh("jsc-review reply 1 --wait This.").code(1);
    let remembered = listed(&project);
    fs::remove_file(project.state("results.jsonl")).unwrap();
    assert_eq!(listed(&project), remembered);
}

#[test]
fn all_covers_every_project_from_any_folder() {
    let mut project = project("");
    result(&project, &adds("a"));
    project.git("clone -q ../origin.git ../second");
    project.cd("../second");
    project.set(r#"tidy --on --runner '. "$DESK/runner"'"#);
    result(&project, &adds("b"));
    project.sh("cd /; jsc-status --all").success().prints(&[
        "repo/tidy",
        "second/tidy",
        "results  2",
    ]);
    let table = project.sh("cd /; jsc-review --all").prints(&["\nrepo ", "\nsecond "]).text();
    let next = table.lines().find_map(|line| line.strip_prefix("next")).unwrap();
    project.sh(&format!("cd /; {next}")).success().prints(&["Add "]);
    project.sh("cd /; jsc-review --all drop 1").failure().says(&["could be"]);
    project.sh("jsc-review --all --numbers | xargs jsc-review --all merge").success();
    assert_eq!((project.read("../repo/a"), project.read("b")), ("a\n".into(), "b\n".into()));
}

#[test]
fn the_commands_that_are_offered_in_another_project_still_name_the_same_run() {
    let mut project = project("");
    result(&project, &adds("a"));
    project.git("clone -q ../origin.git ../second");
    project.cd("../second");
    project.set(r#"tidy --on --runner '. "$DESK/runner"'"#);
    result(&project, &adds("b"));
    let offered = |line: &str, words: &str| {
        let text = project.sh(line).success().text();
        let found = text.lines().find(|line| line.contains("jsc-review") && line.contains(words));
        found.unwrap().trim_start_matches("next").to_owned()
    };
    let show = offered("jsc-review -C ../repo", " show ");
    project.sh(&offered(&show, " merge ")).success();
    assert_eq!(project.read("../repo/a"), "a\n");
    assert_eq!(reviews(&project), ["open"]);
}

#[test]
fn a_number_never_stands_for_a_longer_one() {
    let project = project("");
    project.run_now("tidy", "echo first; exit 1");
    add_history(&project, [10, 20]);
    project.sh("jsc-runs --log 1").success().prints(&["first"]);
    project.sh("jsc-review show 1").success().prints(&[&project.runs("id")[0]]);
    project.sh("jsc-review drop 2").failure().says(&["no run"]);
    assert_eq!(listed(&project), ["20"]);
}

#[test]
fn pruning_spares_an_open_result_and_its_log() {
    let project = project("");
    result(&project, &format!("echo precious; {}", adds("a")));
    let idle = project.run_now("tidy", "")["id"].as_str().unwrap().to_owned();
    add_history(&project, 3..1010);
    project.run_now("tidy", "");
    wait_until("the old run is pruned", || !project.state(format!("runs/{idle}")).exists());
    assert_eq!(listed(&project), ["1"]);
    project.sh("jsc-runs --log 1").success().prints(&["precious"]);
}

#[test]
fn a_wrong_call_changes_nothing() {
    let project = project("");
    result(&project, &adds("a"));
    for words in [
        "take 1",
        "merge",
        "show",
        "open 1 1",
        "clean 1",
        "reply 1",
        "reply 1 ' '",
        "reply 1 -",
        "drop 1 --squash",
        "merge 1 --reason x",
        "merge 1 --passed",
        "merge 1 --push --dry-run",
        "--wait",
        "show 1 --json",
    ] {
        project.sh(&format!("jsc-review {words}")).code(64).stdout("");
    }
    for words in ["drop 1 7", "drop ''", "merge ../1"] {
        project.sh(&format!("jsc-review {words}")).failure().stdout("");
    }
    assert_eq!(reviews(&project), ["open"]);
}
