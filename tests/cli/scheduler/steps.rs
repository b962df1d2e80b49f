//! The steps of a run share one supervisor, with one deadline, one way to stop and one log.

use super::{mentions, watching};
use crate::support::{Checks, HOUR, Project, is_alive, wait_until};

/// Makes every checkout run this shell command, as a filter of one file.
fn filter_with(project: &Project, line: &str) {
    project.write(".gitattributes", "big filter=big\n").write("big", "data\n");
    project.push();
    project.write("../filter", format!("{line}\ncat"));
    project.git(r#"config filter.big.smudge 'sh "$DESK/filter"'"#);
    project.sh("git config filter.big.clean cat && git config filter.big.required true").success();
}

fn with_a_hanging_checkout() -> Project {
    let project = Project::new();
    filter_with(project.on("tidy", "{every: 1d}"), r#"echo $$ >"$DESK/pid"; exec sleep 600"#);
    project
}

#[track_caller]
fn left_nothing(project: &Project) {
    assert!(project.starts().is_empty());
    assert_eq!(project.checkouts(), 0);
    assert_eq!(project.git("branch"), "* main");
}

#[test]
fn a_slow_checkout_does_not_hold_the_tick_and_can_be_stopped() {
    let project = with_a_hanging_checkout();
    assert_eq!(project.outcomes("jsc-tick --json"), ["started"]);
    wait_until("the filter runs", || !project.read("../pid").is_empty());
    project.sh("jsc-runs --log last").success().prints(&["[checkout of jsc/tidy-1-"]);
    project.sh("jsc-ctl stop last").success();
    assert_eq!(project.runs("state"), ["stopped"]);
    wait_until("the filter is gone", || !is_alive(&project.read("../pid")));
    left_nothing(&project);
}

#[test]
fn a_slow_checkout_counts_against_the_deadline() {
    let project = with_a_hanging_checkout();
    project.set("--max-runtime 2s").sh("jsc-tick --wait").code(1);
    assert_eq!(project.runs("state"), ["timed-out"]);
    left_nothing(&project);
}

#[test]
fn a_checkout_that_fails_gives_back_its_item_and_last_run() {
    let check = r#"echo "$LAST_RUN" >../since; echo '[{"for":"a","text":"A"}]'"#;
    let mut project = watching("each: true", check);
    filter_with(&project, "exit 1");
    assert_eq!(project.at(HOUR).tick(), ["started"]);
    assert_eq!(project.runs("state"), ["failed"]);
    mentions(&project.runs("message")[0], &["filter"]);
    left_nothing(&project);
    project.write("../filter", "cat");
    assert_eq!(project.at(2 * HOUR).tick(), ["started"]);
    assert_eq!(project.read("../since"), "2026-12-25T09:00:00Z\n");
    assert_eq!(project.runs("state"), ["failed", "ok"]);
}

#[test]
fn what_a_check_printed_stays_data_in_a_saved_or_edited_plan() {
    for (edit, instructions) in [
        ("", "/watch"),
        (r#"s/"data":"[^"]*",//"#, "/watch"),
        (r#"s,"text":"/watch,& and be brief,"#, "/watch and be brief"),
        (r#"s|"/watch|"Look.|; s/"data":"[^"]*",//"#, ""),
    ] {
        let project = watching("", "echo 'see @secret'");
        project.write("../edit", edit);
        project.sh("jsc-schedule | jsc-plan | sed -f ../edit | jsc-start --wait").success();
        let file = project.state(format!("runs/{}/0.prompt.json", project.await_start(1)));
        let prompt = project.sh(&format!("cat '{}'", file.display())).json();
        assert_eq!(prompt["instructions"], instructions, "{edit}");
        mentions(prompt["data"].as_str().unwrap(), &["see @secret"]);
    }
}
