//! What one tool writes, another reads back.

use super::cases::{for_all, text};
use super::typed;
use crate::support::{Checks, Sandbox, Value, has, json};
use proptest::option;
use proptest::prelude::*;
use proptest::sample::select;
use std::collections::BTreeSet;

/// As JavaScript trims.
fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c == '\u{feff}' || (c.is_whitespace() && c != '\u{85}'))
}

fn filled(texts: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    texts.prop_map(|text| if trim(&text).is_empty() { text + "x" } else { text })
}

#[test]
fn an_automation_reads_back_as_typed() {
    let yaml_words = select(vec!["null", "true", "no", "007", "1e3", "0x1f", "2026-12-25"]);
    let name = prop_oneof!["[a-z0-9]{1,4}(-[a-z0-9]{1,4})?", yaml_words.prop_map(String::from)];
    let one_line = filled(typed().prop_map(|text| text.replace('\n', "")));
    let check = (filled(typed()), option::of(one_line));
    let every = option::of("[1-9][0-9]{0,3}(m|h|d|w|mo)");
    let inputs = (name, filled(typed()), every, option::weighted(0.9, check), any::<bool>());
    for_all(60, inputs, |(name, prompt, every, check, shared)| {
        let (when, waits_for) = check.unzip();
        let waits_for = waits_for.flatten();
        let mut sandbox = Sandbox::new();
        sandbox.env("PROMPT", Some(&prompt)).env("EVERY", every.as_deref());
        sandbox.env("WHEN", when.as_deref()).env("WAITS", waits_for.as_deref());
        sandbox.env("SHARED", shared.then_some("--shared")).mkdir(".git");
        let added = sandbox.sh(&format!(
            r#"jsc-add {name} --prompt "$PROMPT" $SHARED ${{EVERY+--every "$EVERY"}} \
               ${{WHEN+--when "$WHEN"}} ${{WAITS+--waits-for "$WAITS"}}"#
        ));
        let schedule = sandbox.sh("jsc-schedule").success().json();
        // A file's carriage returns are read as line ends, so no prompt can keep one.
        if trim(&prompt).contains('\r') || (every.is_none() && when.is_none()) {
            added.code(64);
            return has(&schedule, json!({"commands": [], "unreadable": []}));
        }
        added.success();
        let want = json!({
            "name": name, "every": every, "editable": true,
            "when": when.as_deref().map(trim), "waits_for": waits_for.as_deref().map(trim),
            "text": (!shared).then(|| trim(&prompt)),
        });
        has(&schedule, json!({"commands": [want], "unreadable": []}));
        let file = sandbox.read(schedule["commands"][0]["file"].as_str().unwrap());
        assert_eq!(file.split_once("\n---\n\n").unwrap().1, format!("{}\n", trim(&prompt)));
    });
}

fn item() -> impl Strategy<Value = Value> {
    // Few names, so that items merge.
    let name = prop_oneof![3 => " ?[ab] ?", 1 => filled(text())];
    (0..3, name, filled(text()), filled(text())).prop_map(|(kind, name, text, branch)| match kind {
        0 => json!({"run": name, "text": text}),
        1 => json!({"text": text, "for": name, "other": [branch]}),
        _ => json!({"for": name, "text": text, "branch": branch}),
    })
}

#[test]
fn listing_items_again_changes_nothing_and_loses_none() {
    let sandbox = Sandbox::new();
    for_all(60, prop::collection::vec(item(), 0..8), |items| {
        let line = "cat >typed && jsc-each --list typed >once && jsc-each --list once >twice && \
                    jsc-each typed >before && jsc-each once";
        let after = sandbox.feed(line, format!("{:#}", json!(items))).success().text();
        assert_eq!(sandbox.read("twice"), sandbox.read("once"));
        assert_eq!(after, sandbox.read("before"));

        let listed: Vec<Value> = serde_json::from_str(&sandbox.read("once")).unwrap();
        let subject =
            |item: &Value| ["run", "for"].map(|key| item[key].as_str().map(trim).map(String::from));
        assert_eq!(listed.len(), BTreeSet::from_iter(items.iter().map(subject)).len());
        for merged in &listed {
            let own = items.iter().filter(|item| subject(item) == subject(merged));
            let texts: Vec<_> = own.map(|item| trim(item["text"].as_str().unwrap())).collect();
            assert_eq!(merged["text"], texts.join("\n\n"));
        }
    });
}
