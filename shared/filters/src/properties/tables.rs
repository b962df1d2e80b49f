//! Whatever a source puts in a record, the report shows as text.

use super::cases::{controls, for_all, text};
use crate::report::every_form;
use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Map, Value, json};

const LISTS: &str = "tasks sessions agents jobs decisions runs unreadable problems";
const SINGLE: &str = "heartbeat scheduler daemon pause";
const FIELDS: &str = "name title job skill id file state message code path line ts age pid cli \
    session next_run fail_count fail_count_text detail verified cwd started_at ended_at cost_usd \
    denied every cron timezone when waits_for each cap home_agent outcome on schedule next last_result \
    at run for ahead since until problem last_check";

/// The values that decide what else of a record is shown.
fn telling() -> impl Strategy<Value = (&'static str, Value)> {
    let states = ["fresh", "stale", "absent", "live", "running", "failed", "lost"];
    let outcomes = ["off", "held", "not-yet", "check-failed", "start", "started", "skipped"];
    prop_oneof![
        select(states.to_vec()).prop_map(|state| ("state", state.into())),
        select(outcomes.to_vec()).prop_map(|outcome| ("outcome", outcome.into())),
        Just(("fail_count", 3.into())),
        Just(("on", true.into())),
    ]
}

/// `text` in every field but the `absent` ones, within nested values too.
fn record(text: &str, absent: &[&str], telling: &[(&str, Value)]) -> Value {
    let value = |field| match field {
        "problem" => json!({"code": text, "message": text, "path": text}),
        "last_check" => json!({"outcome": "check-failed", "at": text, "message": text}),
        "denied" | "ahead" => json!([text]),
        _ => json!(text),
    };
    let fields = FIELDS.split(' ').filter(|field| !absent.contains(field));
    let fields = fields.map(|field| (field, value(field))).chain(telling.iter().cloned());
    Value::from_iter(fields)
}

#[test]
fn a_control_character_is_never_printed_and_never_adds_a_row() {
    let controls = controls().concat();
    let inputs = (
        (text(), select(controls.clone())).prop_map(|(text, control)| format!("<{text}{control}>")),
        prop::collection::vec(select(Vec::from_iter(FIELDS.split(' '))), 0..60),
        prop::collection::vec(telling(), 0..4),
        0..1000_usize,
    );
    for_all(100, inputs, |(text, absent, telling, bound)| {
        let render = |text: &str| {
            let record = record(text, &absent, &telling);
            let lists = LISTS.split(' ').chain([text]).map(|key| (key.into(), json!([record])));
            let single = SINGLE.split(' ').map(|key| (key.into(), record.clone()));
            every_form(&Value::from(Map::from_iter(lists.chain(single))).to_string(), bound)
        };
        let ([narrow, piped], (line, _)) = render(&text);
        for shown in narrow.split('\n').chain(piped.split('\n')).chain([&*line]) {
            assert!(!shown.contains(&controls[..]), "{shown:?}");
        }
        let ([_, harmless], _) = render("<>");
        assert_eq!(piped.lines().count(), harmless.lines().count(), "{piped}");
    });
}
