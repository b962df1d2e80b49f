//! The ref is written by others.

use super::{REF, item_machines, machines, offer, on_remote, status_says};
use crate::support::{Checks, DAY, HOUR, Project, Value, json};

/// Points the ref at a commit of one file, and returns that commit.
fn plant(first: &Project, file: &str, text: &str) -> String {
    let line = format!(
        r"cd ../origin.git && blob=$(git hash-object -w --stdin) &&
        tree=$(printf '100644 blob %s\t{file}\n' $blob | git mktree) &&
        git update-ref {REF} $(git commit-tree -m planted $tree)"
    );
    first.feed(&line, text).success();
    tip(first)
}

fn tip(first: &Project) -> String {
    on_remote(first, &format!("rev-parse {REF}"))
}

/// Plants a well-formed ref in which `job` has these fields.
fn plant_job(first: &Project, fields: Value) {
    let mut job = json!({"starts": 1, "claims": [], "for": {}, "recent": []});
    job.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    plant(first, "runs.json", &json!({"version": 1, "commands": {"job": job}}).to_string());
}

#[test]
fn a_damaged_or_newer_ref_is_named_and_left_as_it_is() {
    let [a] = machines("{every: 15m}");
    for (file, text, why) in [
        ("runs.json", "", "damaged"),
        ("runs.json", r#"{"version":1,"commands":{"job":"#, "damaged"),
        ("runs.json", r#"{"version":1,"commands":{},"more":1}"#, "damaged"),
        ("runs.json", &"[".repeat(100_000), "damaged"),
        ("runs.json", r#"{"version":2,"commands":{}}"#, "upgrade jsc"),
        ("README", "somebody else's", "not jsc's"),
    ] {
        let planted = plant(&a, file, text);
        assert_eq!(a.tick(), ["held damaged-state"]);
        assert_eq!(a.outcomes("jsc-start --now job"), ["held damaged-state"]);
        status_says(&a, &[REF, why]);
        assert_eq!(tip(&a), planted);
    }
    a.git(&format!("push -q origin :{REF}"));
    assert_eq!(a.tick(), ["started"]);
}

#[test]
fn neither_a_renewal_nor_an_end_overwrites_a_newer_ref() {
    let [mut a] = machines("{every: 15m}");
    assert_eq!(a.hold().tick(), ["started"]);
    let planted = plant(&a, "runs.json", r#"{"version":2}"#);
    a.at(2 * HOUR).tick();
    assert_eq!(a.release().tick(), ["held damaged-state"]);
    assert_eq!((tip(&a), a.runs("state")), (planted, vec!["ok".into()]));
}

#[test]
fn its_strings_are_never_run_followed_or_sent_raw_to_a_terminal() {
    let [a] = item_machines("agents: 2");
    assert_eq!(offer(&a, json!([{"for": "x", "text": "X"}])).tick(), ["started"]);
    let job = super::board(&a)["commands"]["job"].take();
    let hash = job["for"].as_object().unwrap().keys().next().unwrap();
    let b = a.another_machine();
    offer(b.set("--share").set("job --on"), json!([{"for": "x", "text": "X"}]));
    // Whoever opened this would wait for ever.
    b.sh("mkdir ../trap && mkfifo ../trap/record.json").success();
    let trap = b.path("../trap").display().to_string();
    for text in [&*trap, "../../../../trap", "$(touch ran); `touch ran`", "--help", "\x1b]0;x\x07"]
    {
        let claim =
            json!({"run": text, "attempt": 0, "host": text, "expires_at": "2027-01-01T00:00:00Z"});
        let whose = json!({"run": text, "host": text});
        plant_job(&a, json!({"claims": [claim], "for": {hash: whose}, "recent": [whose]}));
        assert_eq!(b.tick(), ["skipped"]);
        for line in ["jsc-tick -v", "jsc-status", "jsc-runs --why job"] {
            assert!(!b.sh(line).text().contains(['\x1b', '\x07']), "{line}");
        }
    }
    assert!(!b.path("ran").exists() && b.starts().is_empty());
}

#[test]
fn extreme_counts_and_times_delay_a_job_by_one_interval_at_most() {
    for time in ["0001-01-01T00:00:00Z", "9999-12-30T00:00:00Z"] {
        let [mut a] = machines("{every: 1h}");
        let marks =
            json!({"starts": u64::MAX, "last_start": time, "last_run": time, "last_success": time});
        plant_job(&a, marks);
        for _ in 0..2 {
            a.sh("jsc-tick --wait").success();
        }
        assert_eq!(a.at(HOUR).tick(), ["started"], "{time}");
        assert_eq!(a.at(DAY).tick(), ["started"], "{time}");
    }
}

#[test]
fn a_ref_of_a_similar_name_is_not_taken_for_it() {
    let [mut a] = machines("{every: 15m}");
    a.git(&format!("push -q origin main:{REF}-old main:{REF}/below"));
    assert_eq!(a.tick(), ["held remote-unreachable"]);
    a.git(&format!("push -q origin :{REF}/below"));
    assert_eq!(a.tick(), ["started"]);
    assert_eq!(a.at(HOUR).tick(), ["started"]);
}
