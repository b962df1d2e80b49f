//! The report's line, at and around each length at which it changes.

use super::cases::for_all;
use crate::support::{Checks, Sandbox, Value, json};
use proptest::prelude::*;
use proptest::sample::{Index, select};

/// Most urgent first.
const STATES: [&str; 8] =
    ["absent", "blocked", "failing", "broken", "held", "paused", "live", "idle"];

#[derive(Clone, Debug)]
struct Record {
    /// `None` for a healthy task, which is no detail.
    state: Option<&'static str>,
    label: String,
    failures: u32,
}

impl Record {
    /// The document's key that it goes under, and its JSON.
    fn written(&self, number: usize) -> (&'static str, Value) {
        let Record { state, label, failures } = self;
        match *state {
            None => ("tasks", json!({"title": label, "fail_count": 0})),
            Some("failing") => ("tasks", json!({"title": label, "fail_count": failures})),
            Some("broken") => ("unreadable", json!({"skill": label})),
            Some("held") => ("decisions", json!({"command": label, "outcome": "held"})),
            Some(state) => ("sessions", json!({"name": label, "id": number, "state": state})),
        }
    }

    fn detail(&self) -> String {
        let label = match self.label.chars().count() {
            ..=40 => self.label.clone(),
            _ => self.label.chars().take(39).chain(['…']).collect(),
        };
        match self.state.unwrap() {
            "failing" => format!(" · failing {label} ×{}", self.failures),
            state => format!(" · {state} {label}"),
        }
    }
}

/// Records in any order, with a label each.
fn records() -> impl Strategy<Value = Vec<Record>> {
    let state = prop::option::weighted(0.9, select(STATES.to_vec()));
    let label = prop_oneof![3 => "[a-z備🚀\u{301}]{0,3}", 1 => "[a-z 備🚀]{35,45}"];
    prop::collection::vec((state, label, 1..200_u32), 0..25).prop_map(|records| {
        let record = |((state, label, failures), mark)| {
            let label = format!("{mark}{label}");
            Record { state, label, failures }
        };
        records.into_iter().zip('A'..).map(record).collect()
    })
}

/// The counts, as the manual words them.
fn counts(records: &[Record]) -> String {
    let count = |state| records.iter().filter(|record| record.state == state).count();
    let mut sessions = ["live", "idle", "blocked", "absent", "paused"].map(Some).to_vec();
    sessions.pop_if(|paused| count(*paused) == 0);
    let mut line = match sessions.iter().map(|state| count(*state)).sum() {
        0 => "jsc · daemon up · sessions 0".into(),
        total @ 1_usize.. => {
            let parts =
                sessions.iter().map(|state| format!("{} {}", count(*state), state.unwrap()));
            format!("jsc · daemon up · sessions {total} ({})", Vec::from_iter(parts).join(", "))
        }
    };
    line += &match count(Some("failing")) {
        0 => format!(" · tasks {}", count(None)),
        failing => format!(" · tasks {} ({failing} failing)", failing + count(None)),
    };
    line += " · agents ? · 部署 2";
    match count(Some("held")) {
        0 => line,
        held => format!("{line} · commands {held}"),
    }
}

#[test]
fn the_line_is_its_counts_and_the_most_urgent_details_that_fit() {
    let sandbox = Sandbox::new();
    for_all(60, (records(), any::<Index>(), 0..400_usize), |(records, edge, anywhere)| {
        let mut input = json!({"daemon": "up", "sessions": [], "tasks": [], "部署": 2}).to_string();
        for (number, record) in records.iter().enumerate() {
            let (key, value) = record.written(number);
            input += &json!({key: [value]}).to_string();
        }
        sandbox.write("input", input);

        let in_state = |state| records.iter().filter(move |record| record.state == Some(state));
        let details: Vec<_> = STATES.into_iter().flat_map(in_state).map(Record::detail).collect();
        let showing = |shown: usize| match details.len() - shown {
            0 => counts(&records) + &details.concat(),
            more => format!("{}{} (+{more} more)", counts(&records), details[..shown].concat()),
        };
        let lines: Vec<_> = (0..=details.len()).map(showing).collect();
        let length = |line: &String| line.chars().count();
        let edges = [&lines[0], edge.get(&lines), &lines[details.len()]].map(length);
        let finding = ["absent", "failing", "broken"].into_iter().flat_map(in_state).count() > 0;

        for bound in edges.into_iter().flat_map(|edge| [edge - 1, edge]).chain([anywhere]) {
            let (want, exit) = match lines.iter().rfind(|line| length(line) <= bound) {
                Some(line) => (line, finding.into()),
                None => (&lines[0], 5),
            };
            let report = sandbox.sh(&format!("exec jsc-report --line --bound {bound} input"));
            assert_eq!(report.code::<i32, _>(exit).text(), format!("{want}\n"), "within {bound}");
        }
    });
}
