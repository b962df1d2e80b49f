//! The man pages of the tools that only read.

use super::desk::{Reader, desk, desk_with_tidy};
use super::examples;
use crate::support::{Checks, MINUTE, NOW, json};

#[test]
fn jsc() {
    let [own_count] = examples("man/jsc.7");
    desk().sh(&own_count).code(1).prints(&["daemon up", "tasks 2 (1 failing)", "deploys 2"]);
}

#[test]
fn jsc_due() {
    let [guard, why, bounded] = examples("man/jsc-due.1");
    let desk = desk();
    desk.own_script("triage", "echo triaged").follow(&guard).stdout("triaged\n");
    desk.write("../listed", "[]").sh(&guard).code(1).silent();

    desk.own_script("check", r#"echo ' {"items":[]}'"#);
    desk.sh(&why).success().stdout("").says(&["jsc-due: due"]);
    desk.follow(&bounded);
    assert_eq!(desk.read("../claude-asked"), "-p Fix: {\"items\":[]}\n");
}

#[test]
fn jsc_each() {
    let [issues, in_parallel] = examples("man/jsc-each.1");
    let desk = desk();
    if let Some(items) = desk.follow_with_jq(&issues) {
        items.json_has(json!({"starts": [{"for": "issue 7", "text": "It crashes"}]}));
    }
    desk.own_script("check", r#"echo '[{"for":"a b","text":"1"},{"for":"c","text":"2"}]'"#);
    let handled = desk.own_script("handle", r#"echo "got $1""#).follow(&in_parallel);
    handled.prints(&[r#"got {"for":"a b","text":"1"}"#, r#"got {"for":"c","text":"2"}"#]);
}

#[test]
fn jsc_heartbeat() {
    let [keep, crontab, remote] = examples("man/jsc-heartbeat.1");
    let mut desk = desk();
    let alarm = crontab.strip_prefix("*/5 * * * * ").unwrap();
    desk.follow(alarm).silent();
    desk.follow(&remote).silent();
    desk.at(5 * MINUTE).follow(alarm).prints(&["stale"]);
    desk.sh(&remote).code(1).silent();
    desk.at(11 * MINUTE).follow(alarm).silent();

    desk.env("JSC_NOW", None);
    desk.follow("rm -r ~/.jsc");
    desk.follow(&format!("sleep() {{ exit; }}\n{keep}"));
    desk.sh("jsc-heartbeat").json_has(json!({"heartbeat": {"state": "fresh", "problem": null}}));
}

#[test]
fn jsc_report() {
    let [together, remote, anything] = examples("man/jsc-report.1");
    let desk = desk_with_tidy();
    desk.follow(&together).prints(&["fresh", "File taxes", "tidy", "every 1d"]);
    desk.sh(&remote).code(1).prints(&["box · daemon up", "tasks 2"]);
    desk.script("ssh", "exit 255").sh(&remote).code(3);
    if let Some(line) = desk.follow_with_jq(&anything) {
        line.prints(&["reviews 1"]);
    }
}

#[test]
fn jsc_schedule() {
    let [list, lint, by_hand] = examples("man/jsc-schedule.1");
    let desk = desk();
    desk.skill("triage", "{word: quick, when: gh issue list}");
    desk.follow(&list).prints(&["triage quick", "gh issue list"]);
    desk.follow(&lint).silent();
    if let Some(found) = desk.follow_with_jq(&format!("exec 2>&1\n{by_hand}")) {
        found.prints(&["It crashes", "jsc-due: due"]);
    }
    desk.skill("tidy", "{evry: 1d}").sh(&lint).code(1).says(&["tidy/SKILL.md:2: "]);
}

#[test]
fn jsc_status() {
    let [fleet, only_trouble] = examples("man/jsc-status.1");
    let desk = desk();

    desk.follow(&only_trouble).prints(&["failing Back up"]);
    desk.follow("rm ~/.jsc/assistant/tasks/backup");
    desk.follow(&only_trouble).silent();
    desk.write("../roster", super::fleet::BLOCKED);
    desk.follow(&fleet).prints(&["sessions 1", "blocked docs"]);
}

#[test]
fn jsc_tasks() {
    let [failing, overdue, check] = examples("man/jsc-tasks.1");
    let mut desk = desk();
    assert!(!desk.follow(&failing).prints(&["Back up"]).text().contains("taxes"));
    if let Some(titles) = desk.follow_with_jq(&overdue) {
        titles.stdout("File taxes\n");
    }
    desk.on("mend", &format!("\n  {check}"));
    assert_eq!(desk.tick(), ["no-work"]);
    desk.write("../home/.jsc/assistant/tasks/new", format!("fail_count=1\nlast_run={}", NOW + 1));
    assert_eq!(desk.at(MINUTE).tick(), ["started"]);
    assert_eq!(desk.at(2 * MINUTE).tick(), ["no-work"]);
}
