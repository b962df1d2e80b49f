//! A file is `editable` only if writing it again would lose nothing that a person put there.

use super::listed;
use crate::support::{Checks, Sandbox, json};

const OWN: &str = ".scheduler/automations/tidy.md";
const SHARED: &str = ".claude/skills/tidy/SKILL.md";
const WRITTEN: &str = r#"---
name: tidy
description: "Remove dead code."
disable-model-invocation: true
schedule:
  every: 15m
  waits-for: "a --\u002d sign"
  when: |-
    git status
---

Remove dead code.
"#;

#[track_caller]
fn expect(sandbox: &Sandbox, editable: bool) {
    sandbox.sh("jsc-schedule .").success().json_has(listed(json!({"editable": editable})));
}

#[test]
fn the_bytes_must_be_those_that_would_be_written() {
    for (from, to, editable) in [
        ("", "", true),
        ("\"Remove dead code.\"", "\"Reworded.\"", true),
        ("  every: 15m\n", "", true),
        ("    git status", "    git fetch &&\n    git status", true),
        ("|-\n    git status", r#""echo --\u002d""#, true),
        ("|-\n    git status", r#""a\tb""#, true),
        ("|-\n    git status", "git status", false),
        ("15m", "015m", false),
        ("15m", "15m # often", false),
        ("15m", "15m\n  agents: 2", false),
        ("name: tidy", "name: other", false),
        ("disable-model-invocation: true\n", "", false),
        ("---\n\n", "---\n", false),
        ("\n", "\r\n", false),
        ("---\nname", "\u{feff}---\nname", false),
    ] {
        for path in [OWN, SHARED] {
            println!("{path}: {from:?} to {to:?}");
            expect(Sandbox::new().write(path, WRITTEN.replace(from, to)), editable);
        }
    }
}

#[test]
fn a_link_is_not_editable() {
    for (link, target) in [
        (OWN, "../../kept/SKILL.md"),
        (SHARED, "../../../kept/SKILL.md"),
        (".claude/skills/tidy", "../../kept"),
    ] {
        expect(Sandbox::new().write("kept/SKILL.md", WRITTEN).link(link, target), false);
    }
}

#[test]
fn a_shared_one_must_be_alone_in_its_folder() {
    expect(Sandbox::new().write(SHARED, WRITTEN).write(".claude/skills/tidy/notes.md", ""), false);
}
