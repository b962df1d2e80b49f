//! Which events there are, and what they hold.

use super::*;

#[test]
fn a_result_and_a_question_are_told_with_their_run() {
    let project = notifying("");
    project.run_now("tidy", "echo Nothing to do.");
    let run = project.run_now("tidy", &adds("a"));
    project.run_now("tidy", r#"printf 'QUESTION: $(touch owned) "or"\n`touch owned`?'"#);
    project.tick();
    let sent = events(&project);
    has(
        &json!(sent),
        json!([
            {"event": "result", "at": "2026-12-25T09:00:00Z", "project": project.path(""),
             "command": "tidy", "message": "tidy (run 2) has a result: Add a", "run": run},
            {"event": "question", "run": {"result": "question", "review": "open"}},
        ]),
    );
    assert_ne!(sent[0]["id"].as_str().unwrap(), sent[1]["id"]);
    let asked = r#"question tidy (run 3) asks: $(touch owned) "or" `touch owned`?"#;
    assert_eq!((&*project.lines("messages")[1], project.path("owned").exists()), (asked, false));
}

#[test]
fn a_run_tells_of_its_end_without_waiting_for_a_tick() {
    let project = notifying("");
    project.job(&adds("a")).sh("jsc-start --now tidy").success();
    wait_until("the event arrives", || kinds(&project) == ["result"]);
}

#[test]
fn the_first_second_fourth_and_eighth_failure_are_told_and_then_the_recovery() {
    let project = notifying("");
    for job in ["exit 1"; 9].into_iter().chain(["", "", "exit 1"]) {
        project.run_now("tidy", job);
    }
    let told = events(&project).into_iter().map(|event| {
        let number = event["run"]["id"].as_str().unwrap().split('-').next().unwrap();
        format!("{} {number}", event["event"].as_str().unwrap())
    });
    let want = ["failed 1", "failed 2", "failed 4", "failed 8", "recovered 10", "failed 12"];
    assert_eq!(told.collect::<Vec<_>>(), want);
}

#[test]
fn a_lost_run_is_told_by_the_next_tick() {
    let project = notifying("");
    project.hold().tick();
    let (agent, supervisor) = project.pids(&project.await_start(1));
    project.kill(&[&supervisor, &agent]);
    wait_until("a tick tells", || !project.tick().is_empty() && !events(&project).is_empty());
    has(&json!(events(&project)), json!([{"event": "failed", "run": {"state": "lost"}}]));
}

#[test]
fn a_run_that_cannot_start_is_a_failure() {
    let project = notifying("--runner default");
    assert_eq!(project.tick(), ["start-failed"]);
    assert_eq!(kinds(&project), ["failed"]);
}

#[test]
fn a_duplicate_is_not_told() {
    let project = notifying("--verify true");
    for _ in 0..2 {
        project.run_now("tidy", &adds("a"));
    }
    assert_eq!(project.lines("messages"), ["result tidy (run 1) has a verified result: Add a"]);
}

#[test]
fn a_check_that_fails_three_times_in_a_row_is_told_once() {
    let mut project = notifying("tidy --off");
    project.on("watch", "{when: . ../check}");
    let (bad, good) = ("echo Broken. >&2; exit 2", "true");
    let steps = [(bad, 0), (bad, 0), (good, 0), (bad, 0), (bad, 0), (bad, 1), (bad, 1), (good, 2)];
    for (hour, (check, told)) in (0..).zip(steps) {
        project.at(hour * HOUR).write("../check", check).tick();
        assert_eq!(events(&project).len(), told, "hour {hour}");
    }
    has(
        &json!(events(&project)),
        json!([{"event": "failed", "run": null}, {"event": "recovered"}]),
    );
    mentions(&project.lines("messages")[0], &["watch", "Broken."]);
}

#[test]
fn a_hold_is_told_when_it_begins() {
    for (settings, cause, code) in [
        ("tidy --max-open 1", "true", "review"),
        ("tidy --runs-per-day 1", "true", "budget"),
        ("tidy --on --pin", "echo more >>.claude/skills/tidy/SKILL.md", "changed"),
        ("", "for file in ../jsc/projects/*/ledger.json; do echo { >$file; done", "damaged-state"),
        ("", "mkdir ../jsc/env", "damaged-state"),
    ] {
        let mut project = notifying(settings);
        project.set("--notify-on held");
        project.set("tidy --every 1h").job(&adds("a")).tick();
        project.sh(cause).success();
        for hour in 2..5 {
            assert_eq!(project.at(hour * HOUR).tick(), [format!("held {code}")]);
        }
        assert_eq!(kinds(&project), ["held"], "{code}: {cause}");
        mentions(&project.lines("messages")[0], &[code]);
    }
}

#[test]
fn a_hold_that_begins_again_is_a_new_event_and_a_pause_is_none() {
    let mut project = notifying("--max-open 1 --notify-on held");
    for day in [0, 2] {
        assert_eq!(project.at(day * DAY).job(&adds("a")).tick(), ["started"]);
        assert_eq!(project.at((day + 1) * DAY).tick(), ["held review"]);
        project.sh("jsc-review drop last").success();
    }
    project.sh("jsc-ctl pause && jsc-tick").success();
    let sent = events(&project);
    assert_eq!(kinds(&project), ["held", "held"]);
    assert_ne!(sent[0]["id"], sent[1]["id"]);
}

#[test]
fn notify_on_settings_some_and_the_rehearsal_sends_its_test_regardless() {
    let project = notifying("--notify-on failed,question");
    for job in [&adds("a"), "exit 1", "echo 'QUESTION: Which?'"] {
        project.run_now("tidy", job);
    }
    // A rehearsal has only cron's environment.
    project.sh(r#"echo "DESK=$DESK" >../jsc/env; chmod 600 ../jsc/env"#).success();
    project.on("other", "{every: 1d}").sh("jsc-tick --rehearse").prints(&["test event"]);
    assert_eq!(kinds(&project), ["failed", "question", "test"]);
    project.write("../notifier", "exit 7").sh("jsc-tick --rehearse").code(1).prints(&["exited 7"]);
    project.sh("jsc-set --notify-on failed,typo").code(64);
}

#[test]
fn a_secret_reaches_no_notifier() {
    let project = notifying("");
    project.write("../jsc/env", "TOKEN=very-secret-value\n").chmod("../jsc/env", 0o600);
    project.run_now("tidy", r#"echo "QUESTION: Is $TOKEN right?""#);
    project.run_now("tidy", r#"echo "$TOKEN" >&2; exit 1"#);
    assert_eq!(kinds(&project), ["question", "failed"]);
    assert!(!(project.read("../events") + &project.read("../messages")).contains("very-secret"));
}

#[test]
fn a_usage_limit_is_told() {
    let mut project = crate::formats::format_1();
    project.write("../notifier", "").set(NOTIFY).set("--notify-on held");
    project.set("tidy --runner true").set("write --runner true");
    for hour in [2, 3] {
        project.at(hour * HOUR).sh("jsc-tick --wait");
    }
    has(&json!(events(&project)), json!([{"event": "held", "command": "answer"}]));
    mentions(&project.lines("messages")[0], &["usage-limit"]);
}
