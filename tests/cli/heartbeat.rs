use crate::support::fixtures::{MIB, as_people_save, padded};
use crate::support::{Checks, NOW, Sandbox, Value, json, wait_until};

const FILE: &str = "jsc/assistant/heartbeat";

fn verdict(state: &str, code: Option<&str>) -> Value {
    json!({"heartbeat": {"state": state, "problem": code.map(|code| json!({"code": code}))}})
}

#[test]
fn the_document_has_every_key() {
    let sandbox = Sandbox::new();
    sandbox.heartbeat(12).sh("jsc-heartbeat").success().json_has(json!({"heartbeat": {
        "state": "fresh", "ts": NOW - 12, "age": 12, "pid": "4242", "cli": "claude", "session": "s1",
        "path": sandbox.path(FILE), "problem": null,
    }}));
    sandbox.sh("jsc-heartbeat -").success().json_has(json!({"heartbeat": {
        "state": "stale", "ts": null, "age": null, "pid": null, "cli": null, "session": null,
        "path": "-", "problem": {"code": "bad-ts", "path": "-"},
    }}));
}

#[test]
fn a_time_ahead_is_judged_by_how_far() {
    let sandbox = Sandbox::new();
    for (ahead, state, code) in [
        (60, "fresh", None),
        (61, "fresh", Some("future-ts")),
        (299, "fresh", Some("future-ts")),
        (300, "stale", Some("future-ts")),
    ] {
        sandbox.heartbeat(-ahead).sh("jsc-heartbeat").success().json_has(verdict(state, code));
    }
}

#[test]
fn a_problem_names_its_cause() {
    let sandbox = Sandbox::new();
    for (ts, code, cause) in [
        ("1798189200000", "future-ts", "milliseconds"),
        ("1798289200", "future-ts", "clock"),
        ("noon", "bad-ts", "noon"),
        ("99999999999999999999999", "bad-ts", "99999999999999999999999"),
        ("", "bad-ts", "missing"),
    ] {
        let run = sandbox.feed("jsc-heartbeat -", format!("ts={ts}"));
        run.success().json_has(verdict("stale", Some(code))).prints(&[cause]);
    }
}

#[test]
fn max_age_moves_the_boundary() {
    let sandbox = Sandbox::new();
    sandbox.heartbeat(600).sh("jsc-heartbeat -q --max-age 601").success().silent();
    sandbox.sh("jsc-heartbeat -q --max-age 600").code(1).silent();
    sandbox.sh("jsc-heartbeat -q nowhere").code(1).silent();
}

#[test]
fn stale_output_is_steady() {
    let sandbox = Sandbox::new();
    let first = sandbox.heartbeat(600).sh("jsc-heartbeat --stale").success();
    let first = first.json_has(json!({"heartbeat": {"state": "stale", "age": null}})).text();
    sandbox.sh(&format!("JSC_NOW={} jsc-heartbeat --stale", NOW + 999)).stdout(first);
}

#[test]
fn since_skips_one_that_went_stale_earlier() {
    let sandbox = Sandbox::new();
    let line = "jsc-heartbeat --stale --since 5m";
    sandbox.heartbeat(600).sh(line).success().json_has(verdict("stale", None));
    sandbox.heartbeat(601).sh(line).success().silent();
    sandbox.sh(&format!("{line} --max-age 301")).success().json_has(verdict("stale", None));
    sandbox.write(FILE, "ts=?").sh(line).success().json_has(verdict("stale", Some("bad-ts")));
    sandbox.sh(&format!("{line} nowhere")).success().json_has(verdict("absent", Some("no-file")));
}

#[test]
fn the_schedulers_pulse_has_its_own_file_and_key() {
    let sandbox = Sandbox::new();
    sandbox.heartbeat(900).write("jsc/scheduler/heartbeat", format!("ts={NOW}"));
    let run =
        sandbox.sh("jsc-heartbeat --scheduler").json_has(json!({"scheduler": {"state": "fresh"}}));
    assert_eq!(run.json().get("heartbeat"), None);
}

#[test]
fn a_missing_folder_says_whether_the_home_was_set() {
    let sandbox = Sandbox::new();
    let want = verdict("absent", Some("no-directory"));
    sandbox.sh("jsc-heartbeat").json_has(want.clone()).prints(&["JSC_HOME is set"]);
    sandbox
        .sh("JSC_HOME= jsc-heartbeat")
        .json_has(want)
        .prints(&["JSC_HOME is not set", ".jsc/assistant"]);
}

#[test]
fn what_is_denied_is_absent_with_the_systems_error() {
    let sandbox = Sandbox::unprivileged();
    sandbox.heartbeat(0);
    for (path, mode, code) in
        [(FILE, 0o000, "unreadable"), ("jsc/assistant", 0o100, "no-directory")]
    {
        let run = sandbox.chmod(path, mode).sh("jsc-heartbeat --stale");
        run.success().json_has(verdict("absent", Some(code))).prints(&["ermission denied"]);
    }
}

#[test]
fn a_fifo_at_the_default_path_is_not_opened() {
    let run = Sandbox::new().mkdir("jsc/assistant").sh(&format!("mkfifo {FILE}; jsc-heartbeat"));
    run.success().json_has(verdict("absent", Some("unreadable")));
}

#[test]
fn a_file_may_hold_one_mebibyte() {
    let sandbox = Sandbox::new();
    let text = format!("ts={NOW}");
    sandbox.write(FILE, padded(&text, MIB)).sh("jsc-heartbeat").json_has(verdict("fresh", None));
    sandbox.write(FILE, padded(&text, MIB + 1));
    for line in ["jsc-heartbeat", "jsc-heartbeat - </dev/zero"] {
        sandbox
            .sh(line)
            .success()
            .json_has(verdict("absent", Some("too-large")))
            .prints(&["1 MiB"]);
    }
}

#[test]
fn every_way_of_saving_reads_the_same() {
    let sandbox = Sandbox::new();
    let text = format!("ts={NOW}\ncli=claude\nsession=工作 🚀\n");
    let clean = sandbox.feed("jsc-heartbeat -", &text).json_has(verdict("fresh", None)).text();
    for saved in as_people_save(&text) {
        sandbox.feed("jsc-heartbeat -", saved).stdout(clean.clone());
    }
}

#[test]
fn bytes_that_are_not_utf8_are_replaced_and_named() {
    let run = Sandbox::new().feed("jsc-heartbeat -", b"ts=1798189200\ncli=caf\xe9\n");
    run.json_has(verdict("fresh", Some("not-utf8"))).prints(&["caf\u{fffd}"]);
}

#[test]
fn on_the_real_clock_a_heartbeat_goes_stale_by_itself() {
    let mut sandbox = Sandbox::new();
    sandbox.env("JSC_NOW", None).sh("echo ts=$(date +%s) >beat; jsc-heartbeat -q beat").success();
    let stale = || sandbox.sh("jsc-heartbeat -q --max-age 1 beat").try_code(1).is_ok();
    wait_until("the heartbeat is a second old", stale);
}
