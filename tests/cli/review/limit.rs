//! `--max-open`.

use super::*;

#[test]
fn a_job_is_held_until_one_of_its_results_is_decided() {
    let mut project = project("tidy --max-open 2");
    for (day, name) in [(0, "a"), (1, "b")] {
        assert_eq!(project.at(day * DAY).job(&adds(name)).tick(), ["started"]);
    }
    assert_eq!(project.at(2 * DAY).tick(), ["held review"]);
    project.sh("jsc-status").prints(&["--max-open is 2"]);
    project.sh("jsc-review drop 1").success();
    assert_eq!(project.tick(), ["started"]);
}

#[test]
fn runs_in_flight_and_those_of_the_same_tick_count() {
    let project = with_items(json!(["a", "b", "c"].map(|key| json!({"for": key, "text": key}))));
    project.set("each --max-open 2").hold();
    assert_eq!(project.tick(), ["started", "started", "held review"]);
    assert_eq!(project.tick(), ["held review"]);
    assert_eq!(project.release().tick(), ["skipped", "skipped", "started"]);
}

#[test]
fn without_a_job_it_bounds_the_projects_total() {
    let project = project("--max-open 1");
    project.on("other", "{every: 1d}").job(&adds("a"));
    let mut outcomes = project.tick();
    outcomes.sort();
    assert_eq!(outcomes, ["held review", "started"]);
    assert_eq!(reviews(&project), ["open"]);
}

#[test]
fn a_held_tick_asks_the_forge_every_fifteen_minutes() {
    let mut project = project("tidy --max-open 1 --verify true --publish pr").with_forge();
    project.job(&adds("a")).tick();
    assert_eq!(project.at(DAY).tick(), ["held review"]);
    project.write("../pr-state", "CLOSED").job("");
    assert_eq!(project.at(DAY + 15 * MINUTE - 1).tick(), ["held review"]);
    assert_eq!(project.gh_calls("pr view"), 1);
    assert_eq!(project.at(DAY + 15 * MINUTE).tick(), ["started"]);
}

#[test]
fn a_run_that_is_about_to_start_hears_what_the_forge_knows() {
    let mut project = project("--verify true --publish pr").with_forge();
    project.job(&adds("a")).tick();
    project.write("../pr-state", "CLOSED").job(r#"cp "$JSC_CONTEXT" "$DESK/context""#);
    project.at(DAY).tick();
    mentions(&project.read("../context"), &["Run 1 is dropped"]);
}
