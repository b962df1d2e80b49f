//! The man pages of the tools that see the whole machine.

use super::desk::{Reader, desk, desk_with_tidy};
use super::examples;
use crate::support::{Checks, DAY, Value, json, mentions};

/// A roster with one session, which waits for a person.
pub const BLOCKED: &str =
    r#"[{"kind":"interactive","sessionId":"s","pid":7,"name":"docs","status":"waiting"}]"#;

#[test]
fn jsc_ctl() {
    let [until_nine, hand_off, add_gate] = examples("man/jsc-ctl.1");
    let mut desk = desk_with_tidy();
    desk.hold().tick();
    desk.await_start(1);
    desk.follow("jsc-tick --install");
    desk.follow(&until_nine).prints(&["2026-12-26 09:00", "suspended"]);
    desk.at(DAY).follow("jsc-tick");
    desk.await_start(2);

    if desk.follow_with_jq(&hand_off).is_some() {
        mentions(&desk.told(&desk.await_start(3)), &["Leave the parser alone."]);
        assert_eq!(desk.runs("state"), ["stopped", "running"]);
    }

    let settings = "../home/.claude/settings.json";
    desk.write(settings, r#"{"model":"opus","hooks":{"PreToolUse":[{"matcher":"mine"}]}}"#);
    if desk.follow_with_jq(&add_gate).is_some() {
        let gate = &desk.sh("jsc-ctl hook").json()["hooks"]["PreToolUse"][0];
        let want = json!({"model": "opus", "hooks": {"PreToolUse": [{"matcher": "mine"}, gate]}});
        assert_eq!(serde_json::from_str::<Value>(&desk.read(settings)).unwrap(), want);
    }
}

#[test]
fn jsc_sessions() {
    let [waiting, remote] = examples("man/jsc-sessions.1");
    let desk = desk();
    desk.write("../roster", BLOCKED);

    if let Some(names) = desk.follow_with_jq(&waiting) {
        names.stdout("docs\n");
    }
    desk.follow(&remote).prints(&["box · ", "blocked docs"]);
}
