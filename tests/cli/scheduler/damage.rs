//! State that is cut short, from a later version, gone, or cannot be written.

use super::{explains, has, mentions};
use crate::support::{Checks, DAY, HOUR, Project, Sandbox, json};
use std::fs;
use std::path::Path;

fn ran_once(project: Project) -> Project {
    project.on("tidy", "{every: 1h}").tick();
    project
}

fn cut_short(path: &Path) -> Vec<u8> {
    let whole = fs::read(path).unwrap();
    fs::write(path, &whole[..whole.len() / 2]).unwrap();
    whole
}

#[test]
fn a_damaged_or_newer_file_is_named_and_kept_and_nothing_starts() {
    let mut project = ran_once(Project::new());
    let record = format!("runs/{}/record.json", project.await_start(1));
    project.at(DAY);
    for file in [&record, "picks.json", "ledger.json"] {
        let path = project.state(file);
        let whole = fs::read_to_string(&path).unwrap();
        let newer = whole.replacen("\"version\":", "\"version\":9", 1);
        for text in [&whole[..whole.len() / 2], "", &newer] {
            fs::write(&path, text).unwrap();
            project.sh("jsc-tick").code(3).says(&[file]);
            project.sh("jsc-status").prints(&[file, "damaged-state"]);
            assert_eq!(project.outcomes("jsc-start --now tidy"), ["held damaged-state"]);
            project.sh("jsc-set tidy --on");
            assert_eq!(fs::read_to_string(&path).unwrap(), text);
        }
        fs::write(&path, whole).unwrap();
    }
    assert_eq!(project.starts().len(), 1);
    assert_eq!(project.tick(), ["started"]);
}

#[test]
fn lost_history_makes_nothing_due_and_on_restarts_the_schedule() {
    let mut project = ran_once(Project::new());
    cut_short(&project.state("ledger.json"));
    let decision = project.at(DAY).decision("");
    has(&decision, json!({"outcome": "held", "fail_count": null}));
    explains(&decision, &["remove", "--on"]);
    fs::remove_file(project.state("ledger.json")).unwrap();
    assert_eq!(project.tick(), ["held damaged-state"]);
    assert_eq!(project.set("tidy --on").tick(), ["not-yet"]);
    assert_eq!(project.at(DAY + HOUR).tick(), ["started"]);
    assert!(project.runs("id")[1].starts_with("2-"));
}

#[test]
fn a_run_in_flight_keeps_its_slot_when_the_ledger_is_lost() {
    let mut project = Project::new();
    project.on("tidy", "{every: 1h}").hold().tick();
    fs::remove_file(project.state("ledger.json")).unwrap();
    project.set("tidy --on");
    assert_eq!(project.at(DAY).tick(), ["cap-reached"]);
}

#[test]
fn a_record_that_cannot_be_read_never_passes_for_no_run() {
    let project = ran_once(Project::new());
    cut_short(&project.state(format!("runs/{}/record.json", project.await_start(1))));
    project.sh("jsc-runs").json_has(json!({"problems": [{"code": "damaged-state"}]}));
    for flags in ["--failing", "--for a", "--state running", "--command tidy"] {
        project.sh(&format!("jsc-runs {flags}")).code(3).says(&["record.json"]);
    }
}

#[test]
fn a_damaged_journal_stops_nothing() {
    let mut project = ran_once(Project::new());
    for file in ["seen.json", "journal/tidy.jsonl", "ticked"] {
        cut_short(&project.state(file));
    }
    assert_eq!(project.at(DAY).tick(), ["started"]);
    mentions(&project.sh("jsc-status").text(), &["seen.json"]);
    project.sh("jsc-runs --why tidy").says(&["tidy.jsonl"]).prints(&["not-yet"]);
}

#[test]
fn nothing_starts_on_a_full_disk_and_the_schedule_stays() {
    let mut project = ran_once(Project::new());
    project.at(DAY);
    // No byte at all; then room for every file but the one that is set aside for the run's end.
    for blocks in [0, 8] {
        let line = format!("trap '' XFSZ; ulimit -f {blocks}; jsc-tick --wait");
        project.sh(&line).code(74).says(&["jsc/projects/"]);
        assert_eq!(project.runs("state"), ["ok"]);
    }
    assert_eq!(project.tick(), ["started"]);
    assert_eq!(project.starts().len(), 2);
}

#[test]
fn a_start_that_cannot_enter_the_ledger_does_not_happen() {
    let mut project = ran_once(Project::inside(Sandbox::unprivileged()));
    let state = project.state("").display().to_string();
    project.tick();
    project.at(DAY).chmod(&state, 0o500).sh("jsc-tick --wait").code(74).says(&["ledger.json"]);
    assert_eq!(project.runs("state"), ["ok"]);
    project.chmod(&state, 0o700);
    assert_eq!(project.tick(), ["started"]);
}

#[test]
fn a_disk_that_fills_during_a_run_does_not_turn_its_success_into_a_rerun() {
    let mut project = Project::inside(Sandbox::unprivileged());
    project.on("tidy", "{every: 1d}").hold().tick();
    project.await_start(1);
    let state = project.state("").display().to_string();
    project.chmod(&state, 0o500);
    assert_eq!(project.release().runs("state"), ["ok"]);
    project.at(HOUR).sh("jsc-tick").code(74);
    project.chmod(&state, 0o700);
    assert_eq!(project.tick(), ["not-yet"]);
}

#[test]
fn on_restarts_the_schedule_even_when_the_settings_were_lost_too() {
    let mut project = ran_once(Project::new());
    for file in ["ledger.json", "picks.json"] {
        fs::remove_file(project.state(file)).unwrap();
    }
    assert_eq!(project.at(DAY).set("tidy --on --runner true").tick(), ["not-yet"]);
    assert_eq!(project.at(DAY + HOUR).tick(), ["started"]);
}

#[test]
fn tokens_that_cannot_be_read_hold_every_job_and_the_status_says_so() {
    let project = Project::inside(Sandbox::unprivileged());
    project.on("tidy", "{every: 1h}").write("../jsc/env", "TOKEN=1").chmod("../jsc/env", 0);
    project.sh("jsc-tick").code(3).says(&["jsc/env", "Permission denied"]);
    for line in ["jsc-status", "jsc-runs --why tidy"] {
        project.sh(line).prints(&["held", "damaged-state", "jsc/env", "Permission denied"]);
    }
    project.sh("jsc-status --line").code(1).prints(&["broken"]);
    project.chmod("../jsc/env", 0o600);
    assert_eq!(project.tick(), ["started"]);
}

#[test]
fn the_damage_is_named_when_every_file_is_cut_short() {
    let project = ran_once(Project::new());
    project.git("remote remove origin");
    for file in ["repository", "picks.json", "ledger.json", "seen.json"] {
        fs::File::options().write(true).open(project.state(file)).unwrap().set_len(7).unwrap();
    }
    project.sh("jsc-status").prints(&["picks.json", "ledger.json", "damaged-state"]);
}
