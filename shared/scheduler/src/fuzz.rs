//! Each parser that we wrote, with what must hold of it for any bytes at all. `fuzz/` drives these;
//! the tests here run them on every cut of their samples.

use crate::agent::{answer, fixture};
use crate::plan::{Check, Origin, Snapshot, check::Work, decide::decide};
use crate::results::entry::{Entry, Recorded};
use crate::results::{describe::describe, index};
use crate::store::ledger::EndEffects;
use crate::store::pause::RevivalList;
use crate::store::result::TEXT_MAX;
use crate::store::{ObservedRun, Record, Share, SharedState, Usage, event::Event, file};
use jsc_base::{DAY, Time, escape, text, zone};
use jsc_filters::sources::schedule::skill::{Dialect, Place};
use jsc_filters::sources::schedule::{automation, skill};
use jsc_filters::sources::{
    Window, due, each, heartbeat, roster, schedule::automation::Layout, task,
};
use jsc_filters::wire::{Agent, Job, RunState};
use jsc_git::{Checks, PrStatus, diff::DiffStat, forge, patch, status};

/// Panics if something does not hold for these bytes.
pub type Target = fn(&[u8]);

/// The targets, each under the name of its sample.
pub const TARGETS: [(&str, Target); 15] = [
    ("key-value", key_value),
    ("front-matter", front_matter),
    ("check-output", check_output),
    ("report", report),
    ("state", state),
    ("shared-ref", shared_ref),
    ("agent-output", agent_output),
    ("window", window),
    ("time", time),
    ("answer", agent_answer),
    ("usage", usage),
    ("forge", forge_output),
    ("results", results),
    ("git-output", git_output),
    ("todo", todo),
];

fn now() -> Time {
    Time::from(jiff::Timestamp::UNIX_EPOCH).plus(1_798_189_200)
}

fn key_value(bytes: &[u8]) {
    let beat = heartbeat::judge(bytes, "-".into(), now(), 300);
    assert!(beat.ts.is_some() || beat.problem.is_some());
    let decoded = text::decode(bytes);
    let file = jsc_base::env_file::parse(&decoded.text, |_| None);
    for (name, value) in &file.variables {
        assert!(!name.contains(['=', '\0']) && !value.contains('\0'));
    }
    let task = task::parse("file", &decoded, now(), String::new);
    let mut written = Vec::new();
    task::write_json(&task, &mut written);
    assert_eq!(serde_json::from_slice(&written).ok(), serde_json::to_value(&task).ok());
    let _ =
        task::Selection { failing: true, since: Some(now()), ..Default::default() }.judge(&task);
}

fn todo(bytes: &[u8]) {
    let items = jsc_filters::sources::todo::parse(&text::decode(bytes).text).items;
    assert!(
        items.iter().enumerate().all(|(at, item)| item.parent.is_none_or(|parent| parent < at))
    );
}

fn front_matter(bytes: &[u8]) {
    let place =
        Place { skill: "s", file: String::new(), path: String::new(), dir: "", dirs: Vec::new() };
    let file = text::decode(bytes);
    let ours = skill::parse(&file, &place, Dialect::Ours).map(|read| read.jobs).ok();
    if let Ok(portable) = skill::parse(&file, &place, Dialect::Portable) {
        assert_eq!(Some(portable.jobs), ours);
    }
    // Whatever check and words a schedule can hold, `jsc-add` can write.
    for job in ours.iter().flatten().filter(|job| job.when.is_some()) {
        let layout = Layout { name: "s", ..Layout::of(job, "Do it.") };
        let read =
            automation::parse(&text::decode(layout.render().as_bytes()), &place, Dialect::Ours);
        let read = read.map(|read| read.jobs).unwrap_or_default();
        assert_eq!(read.first().map(|job| Layout::of(job, "Do it.")), Some(layout));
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
    let (tables, (line, fits)) = jsc_filters::report::every_form(&text::decode(bytes).text, bound);
    assert_eq!(fits, line.chars().count() <= bound);
    assert!(!line.contains(escape::is_unsafe));
    assert!(!tables.concat().replace('\n', "").contains(escape::is_unsafe));
}

/// A project in which the job `s` has just been switched on.
fn switched_on() -> Snapshot {
    let mut snapshot = Snapshot::empty(now());
    snapshot.settings.jobs.entry("s".into()).or_default().on = Some(true);
    snapshot.live.ledger.history("s").switched_on = Some(now());
    snapshot
}

fn decide_by(snapshot: &Snapshot) {
    let mut job = Job { when: Some("check".into()), cap: 2, ..Job::unscheduled("s") };
    let found = Check::Found(vec![Work { found: Some("cd".into()), ..Work::default() }]);
    for every in [None, "1h".parse().ok()] {
        job.every = every;
        for check in [&Check::SKIPPED, &found] {
            assert_eq!(decide(&job, snapshot, check, Origin::Schedule).len(), 1);
        }
    }
}

/// The first line that reads as this kind of file.
fn first<T: file::Stored>(bytes: &[u8]) -> Option<T> {
    bytes.split(|b| *b == b'\n').find_map(|line| file::parse(line, "").ok())
}

fn state(bytes: &[u8]) {
    let mut snapshot = Snapshot::empty(now());
    snapshot.settings = first(bytes).unwrap_or_default();
    snapshot.live.ledger = first(bytes).unwrap_or_default();
    snapshot.seen = bytes.split(|b| *b == b'\n').skip(3).find_map(first).unwrap_or_default();
    decide_by(&snapshot);
    let (record, ledger) = (first::<Record>(bytes), &mut snapshot.live.ledger);
    for open in ledger.open.clone() {
        let end = record.as_ref().and_then(|record| record.latest.end.as_ref());
        ledger.close(&open, record.as_ref(), end.map_or(RunState::Lost, |end| end.state()));
        ledger.enter(open);
    }
    ledger.jobs.values_mut().for_each(|it| it.clamp_future_times(it.last_start, now()));
    decide_by(&snapshot);
    for value in bytes.split(|b| *b == b'\n').filter_map(|line| serde_json::from_slice(line).ok()) {
        let _ = RevivalList::from_value(&value).map(|revival_list| file::bytes(&revival_list));
    }
}

fn shared_ref(bytes: &[u8]) {
    let Ok(mut shared_state) = file::parse::<SharedState>(bytes, "") else { return };
    let mut snapshot = switched_on();
    snapshot.settings.shared_ref = Some(String::new());
    snapshot.share.insert(Share::default()).view.shared_state = shared_state.clone();
    decide_by(&snapshot);
    let open = crate::store::ledger::OpenRun::of(&Record::example(Agent::Codex));
    shared_state.job(&open.job).enter(&open, "here", now().plus(60), now());
    assert!(shared_state.has_claim(&open));
    shared_state.job(&open.job).close(&open, EndEffects::UNUSED);
    assert!(!shared_state.has_claim(&open));
}

fn agent_output(bytes: &[u8]) {
    let printed = text::lossy(bytes);
    let lines: Vec<_> = printed.lines().collect();
    for agent in Agent::ALL {
        // A record has only so much room set aside for its end.
        assert!(fixture::report_of(agent, &lines).denied.concat().len() < 8192);
    }
    fixture::transcript_usage(&lines);
    for row in lines.iter().flat_map(|line| roster::parse(line).unwrap_or_default()) {
        assert!(row.is_over(now()) || !row.socket().unwrap_or_default().contains('/'));
        row.judge(None);
    }
}

/// Each line is a window.
fn window(bytes: &[u8]) {
    // Its clocks change by half an hour.
    let zone = zone::named("Australia/Lord_Howe").unwrap_or(jiff::tz::TimeZone::UTC);
    for window in text::lossy(bytes).lines().take(8).filter_map(|it| it.parse::<Window>().ok()) {
        let stored = Window::try_from(window.to_string());
        assert_eq!(stored.as_ref().map(Window::to_string), Ok(window.to_string()));
        for time in (0..8).map(|step| now().plus(96 * DAY + step * 80_000)) {
            let opens = window.next_open(time, &zone);
            assert!((0..=7 * DAY + 1800).contains(&opens.since(time)));
            assert_eq!(window.next_open(opens, &zone), opens);
            assert_eq!(stored.as_ref().map(|stored| stored.next_open(time, &zone)), Ok(opens));
        }
    }
}

/// Each line is a time, as `--at`, `--since` and the row key `at` take it.
fn time(bytes: &[u8]) {
    for typed in text::lossy(bytes).lines().take(8) {
        let ahead = Time::ahead(typed, now());
        assert!(ahead.iter().all(|time| *time > now()));
        for time in [ahead, Time::or_ago(typed, now())].into_iter().flatten() {
            assert_eq!(time.to_string().parse(), Ok(time));
            assert_eq!(Time::try_from(time.to_string()).ok(), Some(time));
            assert!(!time.local().is_empty());
            let job = Job { at: Some(time), ..Job::unscheduled("s") };
            let mut snapshot = switched_on();
            snapshot.settings.project.window = "22-7".parse().ok();
            assert_eq!(decide(&job, &snapshot, &Check::SKIPPED, Origin::Schedule).len(), 1);
        }
    }
}

fn agent_answer(bytes: &[u8]) {
    // The fuzzer's inputs are shorter than the limits, so the length picks a number of copies.
    let printed = text::lossy(bytes).repeat(1 + bytes.len() % 12);
    let mut tail = crate::program::Tail::default();
    printed.lines().for_each(|line| tail.push(line));
    let question = answer::question_in(&printed);
    assert!(question.iter().all(|it| !it.is_empty() && printed.contains("QUESTION:")));
    for kept in [tail.text(), answer::shorten(&printed), question.unwrap_or_default()] {
        assert!(kept.chars().count() <= TEXT_MAX);
    }
    // Once it has been cut short, a long answer still ends as it did.
    assert_eq!(tail.text().chars().last(), printed.trim_end().chars().last());
}

fn usage(bytes: &[u8]) {
    let printed = text::lossy(bytes);
    let lines: Vec<_> = printed.lines().collect();
    let report = fixture::report_of(Agent::ClaudeCode, &lines);
    let reported = [report.usage, fixture::transcript_usage(&lines)]
        .map(|windows| Usage::new(now(), windows, report.paid_until));
    for usage in reported.into_iter().chain(first(bytes)) {
        // Figures that could not be read back would hold every job as damaged state.
        assert!(first::<Usage>(&file::bytes(&usage).unwrap_or_default()).is_some());
        let until = |reserve| usage.held_until(reserve).map(|(until, _)| until);
        assert!(until(0) <= until(30) && until(30) <= until(100));
        let mut snapshot = switched_on();
        snapshot.settings.project.reserve = Some(30);
        snapshot.usage.insert(Agent::ClaudeCode, Ok(usage));
        decide_by(&snapshot);
    }
}

/// Each line is what one call of `gh` or of a `--pr-with` command printed.
fn forge_output(bytes: &[u8]) {
    for printed in text::lossy(bytes).lines() {
        let listed: Vec<PrStatus> = serde_json::from_str(printed).unwrap_or_default();
        let texts = listed.iter().map(|pr| &*pr.url).chain([printed]);
        for url in texts.filter_map(forge::url_in) {
            // It becomes an argument of `gh`.
            assert!(!url.starts_with('-') && !url.contains('\0'));
            assert_eq!(forge::url_in(&url).as_ref(), Some(&url));
        }
        let checks = serde_json::from_str::<PrStatus>(printed).ok().and_then(|it| it.checks());
        let may_pass = ["SUCCESS", "NEUTRAL", "SKIPPED", "\\u"].map(|it| printed.contains(it));
        assert!(checks != Some(Checks::Passed) || may_pass.contains(&true));
    }
}

/// The three lines of an index, then an event and a record.
fn results(bytes: &[u8]) {
    let reviews = |entries: &[Entry]| {
        let review = |it: &Entry| format!("{} {:?} {}", it.run.id, it.review(), it.is_question());
        entries.iter().map(review).collect::<std::collections::BTreeSet<_>>()
    };
    let (entries, saved) = index::reread(bytes).unwrap_or_default();
    assert_eq!(reviews(&index::reread(&saved).unwrap_or_default().0), reviews(&entries));
    if let Some(event) = first::<Event>(bytes) {
        let made = Event::new(event.kind, &event.id, &event.job, &event.message, event.at);
        assert!(!made.message.contains(escape::is_unsafe) && made.message.chars().count() <= 400);
        assert!(first::<Event>(&file::bytes(&made).unwrap_or_default()).is_some());
    }
    if let Some(record) = first::<Record>(bytes) {
        let state = record.latest.end.as_ref().map_or(RunState::Lost, |end| end.state());
        let run = ObservedRun { record, state, orphaned: false };
        let entry =
            Entry { run: Recorded::of(&run), ..entries.first().cloned().unwrap_or_default() };
        assert_eq!(describe(run, Some(&entry)).review, entry.review());
    }
}

fn git_output(bytes: &[u8]) {
    let printed = text::lossy(bytes);
    let stat = DiffStat::parse(&printed);
    let listed = status::parse(bytes).into_iter().map(|entry| entry.path.display().to_string());
    assert!(listed.chain(stat.paths).all(|path| !path.contains('\0')));
    let requests = ["a1 b2".into(), "c3".into()];
    let patches = patch::parse_many(&printed, &requests);
    assert!(patches.len() <= requests.len());
    // An edit is the same wherever in its file it is made.
    let moved = patch::parse_many(&printed.replace("\n@@ -", "\n@@ -1"), &requests);
    assert!(patches.iter().map(|it| &it.edits).eq(moved.iter().map(|it| &it.edits)));
}

#[cfg(test)]
mod tests {
    use super::TARGETS;
    use std::{fs, path::Path};

    #[test]
    fn every_cut_of_every_sample_and_every_finding_holds() {
        let fuzz = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../fuzz");
        for (name, target) in TARGETS {
            let sample = fs::read(fuzz.join("samples").join(name)).unwrap();
            (0..=sample.len()).for_each(|end| target(&sample[..end]));
            for finding in fs::read_dir(fuzz.join("findings").join(name)).into_iter().flatten() {
                target(&fs::read(finding.unwrap().path()).unwrap());
            }
        }
    }
}
