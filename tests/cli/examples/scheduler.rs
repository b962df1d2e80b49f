//! The man pages of the tools that act on a schedule.

use super::desk::{Reader, desk, desk_with_tidy};
use super::examples;
use crate::support::{Checks, DAY, has, json, mentions};

#[test]
fn jsc_add() {
    let [daily, shared] = examples("man/jsc-add.1");
    let desk = desk();
    desk.follow(&daily);
    desk.follow(&shared).prints(&[".claude/skills/label/SKILL.md"]);
    assert_eq!(desk.push().set("label --on").tick(), ["started", "started"]);
    let told: String = desk.starts().iter().map(|run| desk.told(run)).collect();
    mentions(&told, &["Remove dead code.", "/label", "It crashes"]);
}

#[test]
fn jsc_plan() {
    let [now, week, told] = examples("man/jsc-plan.1");
    let desk = desk_with_tidy();
    desk.follow(&now).prints(&["tidy", "its time has come"]);
    desk.follow(&week).prints(&["2026-12-26 09:00", "2026-12-31 09:00"]);
    if let Some(text) = desk.set("tidy --off").follow_with_jq(&told) {
        text.stdout("/tidy\n");
    }
}

#[test]
fn jsc_queue() {
    let [list] = examples("man/jsc-queue.1");
    let desk = desk();
    desk.write("TODO.md", "- [x] Begin\n- [ ] Move it\n  - [ ] Test it\n");
    desk.follow_with_notes(&list).stdout("q1\nq2\nq3\n");
    desk.sh("jsc-queue --json").json_has(json!({"items": [
        {"id": "q3", "text": "Fix the build."},
        {"id": "q1", "text": "Move it"},
        {"id": "q2", "after": ["q1"], "state": "blocked", "run": null},
    ]}));
}

#[test]
fn jsc_sandbox() {
    let [both] = examples("man/jsc-sandbox.1");
    let desk = desk_with_tidy();
    desk.script("make", "echo tested");
    assert_eq!(desk.tick(), ["started"]);
    if !crate::landlock::is_missing(desk.set("--sandbox on")) {
        desk.follow(&both).stdout("tested\ntested\n");
    }
}

#[test]
fn jsc_runs() {
    let [last_ten, questions, cost] = examples("man/jsc-runs.1");
    let mut desk = desk_with_tidy();
    desk.tick();
    desk.at(DAY).tick();
    let runs = desk.runs("id");
    desk.follow(&last_ten).prints(&[&runs[0], &runs[1], "$0.25"]);

    desk.follow(&cost).prints(&["tidy  2", "$0.50"]);
    desk.at(2 * DAY).set("tidy --runner 'echo QUESTION: Which name?'").tick();
    if let Some(asked) = desk.follow_with_jq(&questions) {
        asked.stdout("Which name?\n");
    }
}

#[test]
fn jsc_set() {
    let [verified, nights, dry_run] = examples("man/jsc-set.1");
    let desk = desk_with_tidy();
    let (setting, withdraw) = nights.split_once('\n').unwrap();
    for (line, pace) in [(setting, "0 3 * * 1-5"), (withdraw, "1d")] {
        desk.follow(line);
        has(&desk.decision(""), json!({"pace": pace}));
    }
    desk.follow_with_notes(&dry_run).prints(&["\n/tidy\n", "[ok]"]);
    has(&desk.settings("tidy"), json!({"runner": null}));

    let desk = desk_with_tidy();
    desk.script("npm", r#"echo "$1" >>"$DESK/npm-calls""#);
    desk.follow(&verified);
    let run = desk.run_now("tidy", "echo x >code");
    has(&run, json!({"state": "ok", "verify": {"outcome": "passed"}}));
    assert_eq!(desk.lines("npm-calls"), ["ci", "ci", "test"]);
    mentions(&desk.git("ls-remote origin"), &[run["branch"].as_str().unwrap()]);
    let run = desk.run_now("tidy", "mkdir -p .github; echo x >.github/ci.yml");
    has(&run, json!({"state": "failed", "step": "verify"}));
}

#[test]
fn jsc_start() {
    let [saved_plan] = examples("man/jsc-start.1");
    let desk = desk_with_tidy();
    desk.follow(&saved_plan).prints(&["start  its time has come", "started"]);
    assert_eq!(desk.settle().runs("state"), ["ok"]);
}

#[test]
fn jsc_tick() {
    let [install, in_ci] = examples("man/jsc-tick.1");
    let desk = desk();
    desk.on("tidy", r#"{when: 'test "$GH_TOKEN" = made-up-token && echo work'}"#);
    desk.follow(&install).prints(&["added to your crontab", "found work", "is logged in"]);
    desk.follow(&in_ci).prints(&["started"]);
    desk.job("exit 1").sh(&in_ci).code(1);
}
