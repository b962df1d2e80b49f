//! `jsc-review retry`.

use super::*;

#[test]
fn the_next_tick_starts_it_once_whatever_the_schedule_and_the_backoff() {
    for schedule in ["{every: 1d}", "{cron: '0 10 * * *'}"] {
        let mut project = Project::new();
        project.on("tidy", schedule).job(&format!("{}; exit 1", adds("a")));
        assert_eq!(project.at(HOUR).tick(), ["started"]);
        project.at(HOUR + 1).sh("jsc-review retry 1 1").success().prints(&["due again"]);
        assert_eq!(project.job(&adds("a")).tick(), ["started"]);
        assert_eq!(reviews(&project), ["dropped", "open"]);
        project.sh("jsc-review retry 1").success().prints(&["has started since"]);
        assert_eq!(project.at(2 * HOUR).tick(), ["not-yet"]);
    }
}

#[test]
fn a_retry_stands_if_its_run_is_lost_before_the_agent_begins() {
    for settings in ["--no-share", "--share"] {
        let mut project = project(settings);
        project.job(&adds("a")).tick();
        project.at(HOUR).sh("jsc-review retry 1").success();
        project.set("--setup 'kill -s KILL $PPID'").sh("jsc-tick --wait");
        project.set("--setup true");
        wait_until("the run is lost", || project.last_run()["state"] == "lost");
        assert_eq!(project.tick(), ["held backoff"]);
        assert_eq!(project.at(HOUR + MINUTE).tick(), ["started"], "{settings}");
        assert_eq!(project.at(2 * HOUR).tick(), ["not-yet"]);
    }
}

#[test]
fn the_check_sees_the_last_run_that_it_saw_before() {
    for settings in ["--no-share", "--share"] {
        let mut project = Project::new();
        project.set(settings).on("tidy", r#"{every: 1d, when: 'echo $LAST_RUN | tee_'}"#);
        project.script("tee_", r#"cat >>"$DESK/seen"; echo work"#);
        for at in [HOUR, DAY + HOUR] {
            assert_eq!(project.at(at).tick(), ["started"]);
        }
        project.at(DAY + 2 * HOUR).sh("jsc-review retry 2").success();
        assert_eq!(project.tick(), ["started"]);
        assert_eq!(project.at(DAY + 3 * HOUR).tick(), ["not-yet"]);
        assert_eq!(project.at(3 * DAY).tick(), ["started"]);
        let times = ["2026-12-25T10:00:00Z", "2026-12-25T10:00:00Z", "2026-12-26T11:00:00Z"];
        assert_eq!(project.lines("seen")[1..], times, "{settings}");
    }
}

#[test]
fn only_its_own_item_runs_again() {
    for settings in ["--no-share", "--share"] {
        let mut project = with_items(json!([{"for": "a", "text": "A"}, {"for": "b", "text": "B"}]));
        project.set(settings).job(r#"[ "$JSC_FOR" = b ]"#);
        assert_eq!(project.tick(), ["started", "started"]);
        project.at(MINUTE).job("").sh("jsc-review retry 1").success();
        assert_eq!(project.tick(), ["started", "skipped"], "{settings}");
        project.sh("jsc-review retry 1").success();
        assert_eq!(project.at(HOUR).tick(), ["skipped", "skipped"], "{settings}");
        assert_eq!(project.runs("for"), ["a", "b", "a"]);
    }
}

#[test]
fn a_job_that_is_off_stays_off() {
    let project = project("");
    result(&project, &adds("a"));
    project.set("tidy --off").sh("jsc-review retry 1").success().prints(&["jsc-start --now tidy"]);
    assert_eq!(project.tick(), ["off"]);
}

#[test]
fn an_item_that_is_given_back_runs_once_more_on_whichever_machine_is_first() {
    let items = json!([{"for": "a", "text": "A"}]);
    let mut project = with_items(items.clone());
    let mut other = project.another_machine();
    other.write("../items", items.to_string()).set("--share").set("each --on");
    assert_eq!(project.set("--share").tick(), ["started"]);
    assert_eq!(other.tick(), ["skipped"]);
    project.at(HOUR).set("each --off").sh("jsc-review retry 1 && jsc-tick").success();
    assert_eq!(other.at(HOUR).tick(), ["started"]);
    assert_eq!(project.at(2 * HOUR).set("each --on").tick(), ["skipped"]);
}
