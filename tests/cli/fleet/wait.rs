//! `resume-at`, and its manifest.

use super::{MANIFEST, at_work, checkout_of, column, ctl, manifest, with_claude};
use crate::support::{Checks, DAY, HOUR, Project, has, is_alive, json, wait_until};

#[test]
fn each_run_is_checkpointed_then_stopped_and_nothing_stays_running() {
    let project = Project::new();
    let job = r#"echo half >draft; trap 'cp "$JSC_HOME/fleet/revival.json" "$DESK/seen"; exit' TERM
                 sleep 600 & echo $! >"$DESK/child"; wait"#;
    project.on("tidy", "{every: 1d}").job(job).sh("jsc-tick").success();
    wait_until("it is at work", || project.read("../child").ends_with('\n'));
    let run = project.await_start(1);
    let checkout = checkout_of(&project, &run);
    project.sh("jsc-ctl resume-at 1h").success().prints(&[
        "suspended",
        "10:00",
        "Cost:",
        "in flight",
    ]);
    let checkpoint = json!({"run": run, "command": "tidy", "checkout": checkout,
                            "branch": project.runs("branch")[0], "uncommitted": ["?? draft"]});
    has(&manifest(&project), json!({"runs": [checkpoint]}));
    assert_eq!(project.read("../seen"), project.read(MANIFEST));
    let (agent, supervisor) = project.pids(&run);
    assert!(!is_alive(&agent) && !is_alive(&project.read("../child")));
    wait_until("the supervisor is gone", || !is_alive(&supervisor));
    assert_eq!(project.read(&format!("{checkout}/draft")), "half\n");
}

#[test]
fn the_time_is_a_span_an_hour_of_the_day_or_in_full_and_keeps_its_offset() {
    let mut project = Project::new();
    project.env("TZ", Some("CST-8"));
    for (when, want) in [
        ("20m", "2026-12-25T17:20:00+08:00"),
        ("18:00", "2026-12-25T18:00:00+08:00"),
        ("09:00", "2026-12-26T09:00:00+08:00"),
        ("2026-12-25T12:00:00Z", "2026-12-25T20:00:00+08:00"),
        ("'2027-01-02 03:04'", "2027-01-02T03:04:00+08:00"),
    ] {
        ctl(&project, &format!("resume-at {when}"), 0);
        assert_eq!(manifest(&project)["not_before"], want);
    }
}

#[test]
fn a_time_that_is_past_or_none_stops_nothing() {
    let project = Project::new();
    at_work(&project, ["tidy"]);
    for when in ["2026-12-25T08:59:00Z", "'2020-01-01 00:00'"] {
        project.sh(&format!("jsc-ctl resume-at {when}")).code(64).stdout("").says(&["in the past"]);
    }
    for when in ["0m", "25:00", "soon", "99999999999d"] {
        project.sh(&format!("jsc-ctl resume-at {when}")).code(64).stdout("").says(&[when]);
    }
    project.sh("ls -A ../jsc/fleet").stdout("lock\npause.spare\n");
    assert_eq!(project.release().runs("state"), ["ok"]);
}

#[test]
fn it_warns_when_no_clock_would_end_the_wait() {
    let project = Project::new();
    project.sh("jsc-ctl resume-at 1h").success().says(&["no clock", "jsc-tick --install"]);
    project.sh("jsc-tick; jsc-ctl resume-at 1h").success().stderr("");
}

#[test]
fn repeating_it_moves_the_time_and_keeps_the_runs() {
    let mut project = Project::new();
    let runs = at_work(&project, ["a", "b"]);
    for when in ["1h", "2h"] {
        assert_eq!(ctl(&project, &format!("resume-at {when}"), 0), ["suspended"; 2]);
        assert_eq!(column(&manifest(&project)["runs"], "run"), runs);
    }
    assert_eq!(project.at(HOUR).release().tick(), ["held paused"; 2]);
    project.at(2 * HOUR).tick();
    assert_eq!(project.runs("state"), ["ok"; 2]);
}

#[test]
fn a_pause_on_top_of_a_wait_lasts_until_resume() {
    let mut project = Project::new();
    at_work(&project, ["tidy"]);
    ctl(&project, "resume-at 1h", 0);
    assert_eq!(ctl(&project, "pause", 0), ["paused"]);
    assert_eq!(project.at(DAY).release().tick(), ["held paused"]);
    assert_eq!(ctl(&project, "resume", 0), ["resumed"]);
    assert_eq!(project.settle().runs("state"), ["ok"]);
}

#[test]
fn a_session_that_is_not_ours_is_reported_and_never_stopped() {
    let project = with_claude();
    let mut theirs = project.shell("read -r line").spawn().unwrap();
    project.write("../roster", json!([{"sessionId": "s", "pid": theirs.id()}]).to_string());
    assert_eq!(ctl(&project, "resume-at 1h", 0), ["unreachable"]);
    project.sh("jsc-ctl stop s").code(3);
    assert!(theirs.try_wait().unwrap().is_none());
    assert_eq!(theirs.wait().unwrap().code(), Some(1));
}

#[test]
fn a_manifest_that_stores_a_status_or_is_damaged_is_refused_and_nothing_is_lost() {
    let mut project = Project::new();
    let [run] = at_work(&project, ["tidy"]);
    ctl(&project, "resume-at 1h", 0);
    let good = project.at(2 * HOUR).release().read(MANIFEST);
    for (bad, named) in [
        (good.replacen('{', r#"{"status":"ok","#, 1), "`status`"),
        (good.replace(r#""run":"#, r#""state":null,"run":"#), "`state`"),
        (good.replacen('{', r#"{"a":[[{"b":{"progress":1}}]],"#, 1), "`progress`"),
        (good.replace("+00:00", ""), "damaged"),
        (good.replace(r#""version":1"#, r#""version":2"#), "upgrade"),
        (good[..30].into(), "damaged"),
    ] {
        project.write(MANIFEST, &bad);
        for line in ["jsc-tick", "jsc-ctl resume", "jsc-ctl resume-at 1h", "jsc-ctl stop last"] {
            project.sh(line).code(3).says(&["revival.json", named]);
        }
        project.sh("jsc-status").prints(&["revival.json"]);
        assert_eq!((project.read(MANIFEST), project.starts().len()), (bad, 1));
    }
    project.write(MANIFEST, good);
    project.tick();
    assert_eq!(project.starts(), [&*run; 2]);
}

#[test]
fn a_damaged_manifest_can_be_removed_as_its_error_says() {
    let project = Project::new();
    at_work(&project, ["tidy"]);
    project.write(MANIFEST, "{").sh("jsc-ctl resume-at 1h").code(3).says(&["remove it"]);
    assert_eq!(project.runs("state"), ["running"]);
    project.sh(&format!("rm {MANIFEST} && jsc-ctl resume-at 1h && rm {MANIFEST}")).success();
    assert_eq!(ctl(project.release(), "resume", 0), ["resumed"]);
    assert_eq!(project.settle().runs("state"), ["ok"]);
}
