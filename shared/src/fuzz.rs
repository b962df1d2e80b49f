//! Each parser that we wrote, with what must hold of it for any bytes at all. `fuzz/` drives these;
//! the tests here run them on every cut of their samples.

use crate::agent::fixture;
use crate::base::clock::Time;
use crate::base::{escape, text};
use crate::plan::check::{Check, Work};
use crate::plan::decide::{Origin, decide};
use crate::plan::snapshot::Snapshot;
use crate::sources::schedule::automation::{self, Layout};
use crate::sources::schedule::skill::{self, Dialect, Place};
use crate::sources::{due, each, heartbeat, roster, task};
use crate::store::file;
use crate::store::ledger::EndEffects;
use crate::store::pause::RevivalList;
use crate::store::record::Record;
use crate::store::share::Share;
use crate::store::shared_state::SharedState;
use crate::wire::runs::RunState;
use crate::wire::schedule::{Agent, Command};

/// Panics if something does not hold for these bytes.
pub type Target = fn(&[u8]);

/// The targets, each under the name of its sample.
pub const TARGETS: [(&str, Target); 7] = [
    ("key-value", key_value),
    ("front-matter", front_matter),
    ("check-output", check_output),
    ("report", report),
    ("state", state),
    ("shared-ref", shared_ref),
    ("agent-output", agent_output),
];

fn now() -> Time {
    Time::from(jiff::Timestamp::UNIX_EPOCH).plus(1_798_189_200)
}

fn key_value(bytes: &[u8]) {
    let beat = heartbeat::judge(bytes, "-".into(), now(), 300);
    assert!(beat.ts.is_some() || beat.problem.is_some());
    let decoded = text::decode(bytes);
    let file = crate::sources::env_file::parse(&decoded.text, |_| None);
    assert!(
        file.variables
            .iter()
            .all(|(name, value)| !name.contains(['=', '\0']) && !value.contains('\0'))
    );
    let task = task::parse("file", &decoded, now(), String::new);
    let mut written = Vec::new();
    task::write_json(&task, &mut written);
    assert_eq!(serde_json::from_slice(&written).ok(), serde_json::to_value(&task).ok());
    let _ =
        task::Selection { failing: true, since: Some(now()), ..Default::default() }.judge(&task);
}

fn front_matter(bytes: &[u8]) {
    let place =
        Place { skill: "s", file: String::new(), path: String::new(), dir: "", dirs: Vec::new() };
    let file = text::decode(bytes);
    let ours = skill::parse(&file, &place, Dialect::Ours).map(|read| read.commands).ok();
    if let Ok(portable) = skill::parse(&file, &place, Dialect::Portable) {
        assert_eq!(Some(portable.commands), ours);
    }
    // Whatever check and words a schedule can hold, `jsc-add` can write.
    for command in ours.iter().flatten().filter(|command| command.when.is_some()) {
        let layout = Layout { name: "s", ..Layout::of(command, "Do it.") };
        let read =
            automation::parse(&text::decode(layout.render().as_bytes()), &place, Dialect::Ours);
        let read = read.map(|read| read.commands).unwrap_or_default();
        assert_eq!(read.first().map(|command| Layout::of(command, "Do it.")), Some(layout));
    }
}

fn check_output(bytes: &[u8]) {
    let printed = text::lossy(bytes);
    assert!(!due::found(&printed, "").contains('\0'));
    if let Ok(items) = each::parse(&printed) {
        assert_eq!(items.listed().is_empty(), !due::is_due(&printed));
        assert_eq!(each::parse(&format!("[{}]", items.listed().join(","))), Ok(items));
    }
}

fn report(bytes: &[u8]) {
    let bound = bytes.len() % 400;
    let (tables, (line, fits)) = crate::report::every_form(&text::decode(bytes).text, bound);
    assert_eq!(fits, line.chars().count() <= bound);
    assert!(!line.contains(escape::is_unsafe));
    assert!(!tables.concat().replace('\n', "").contains(escape::is_unsafe));
}

fn decide_by(snapshot: &Snapshot) {
    let mut command = Command { when: Some("check".into()), cap: 2, ..Command::unscheduled("s") };
    let found = Check::Found(vec![Work { found: Some("cd".into()), ..Work::default() }]);
    for every in [None, "1h".parse().ok()] {
        command.every = every;
        for check in [&Check::SKIPPED, &found] {
            assert_eq!(decide(&command, snapshot, check, Origin::Schedule).len(), 1);
        }
    }
}

/// The first line that reads as this kind of file.
fn first<T: file::Stored>(bytes: &[u8]) -> Option<T> {
    bytes.split(|b| *b == b'\n').find_map(|line| file::parse(line, "").ok())
}

fn state(bytes: &[u8]) {
    let mut snapshot = Snapshot::empty(now());
    snapshot.picks = first(bytes).unwrap_or_default();
    snapshot.live.ledger = first(bytes).unwrap_or_default();
    snapshot.seen = bytes.split(|b| *b == b'\n').skip(3).find_map(first).unwrap_or_default();
    decide_by(&snapshot);
    let (record, ledger) = (first::<Record>(bytes), &mut snapshot.live.ledger);
    for open in ledger.open.clone() {
        let end = record.as_ref().and_then(|record| record.latest.end.as_ref());
        ledger.close(&open, record.as_ref(), end.map_or(RunState::Lost, |end| end.state()));
        ledger.enter(open);
    }
    ledger
        .commands
        .values_mut()
        .for_each(|history| history.clamp_future_times(history.last_start, now()));
    decide_by(&snapshot);
    for value in bytes.split(|b| *b == b'\n').filter_map(|line| serde_json::from_slice(line).ok()) {
        let _ = RevivalList::from_value(&value).map(|revival_list| file::bytes(&revival_list));
    }
}

fn shared_ref(bytes: &[u8]) {
    let Ok(mut shared_state) = file::parse::<SharedState>(bytes, "") else { return };
    let mut snapshot = Snapshot::empty(now());
    snapshot.picks.shared_ref = Some(String::new());
    snapshot.picks.commands.entry("s".into()).or_default().on = Some(true);
    snapshot.live.ledger.history("s").switched_on = Some(now());
    snapshot.share.insert(Share::default()).view.shared_state = shared_state.clone();
    decide_by(&snapshot);
    let open = crate::store::ledger::OpenRun::of(&Record::example(Agent::Codex));
    shared_state.command(&open.command).enter(&open, "here", now().plus(60), now());
    assert!(shared_state.has_claim(&open));
    shared_state.command(&open.command).close(&open, EndEffects::UNUSED);
    assert!(!shared_state.has_claim(&open));
}

fn agent_output(bytes: &[u8]) {
    let printed = text::lossy(bytes);
    let lines: Vec<_> = printed.lines().collect();
    for agent in Agent::ALL {
        // A record has only so much room set aside for its end.
        assert!(fixture::report_of(agent, &lines).denied.concat().len() < 8192);
    }
    fixture::transcript_is_limited(&lines);
    for row in lines.iter().flat_map(|line| roster::parse(line).unwrap_or_default()) {
        assert!(row.is_over(now()) || !row.socket().unwrap_or_default().contains('/'));
        row.judge(None);
    }
}

#[cfg(test)]
mod tests {
    use super::TARGETS;
    use std::{fs, path::Path};

    #[test]
    fn every_cut_of_every_sample_and_every_finding_holds() {
        let fuzz = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fuzz");
        for (name, target) in TARGETS {
            let sample = fs::read(fuzz.join("samples").join(name)).unwrap();
            (0..=sample.len()).for_each(|end| target(&sample[..end]));
            for finding in fs::read_dir(fuzz.join("findings").join(name)).into_iter().flatten() {
                target(&fs::read(finding.unwrap().path()).unwrap());
            }
        }
    }
}
