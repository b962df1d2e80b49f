//! `$JSC_HOME` on a small tmpfs that runs out of space or inodes, or turns read-only, and is then
//! mended. Mounting needs the namespace that `make test-faults` makes.

use super::stage::{Stage, Work};
use crate::support::{Checks, HOUR, json, mentions, wait_until};
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

const PAGE: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    /// With so many pages to spare.
    Full(u64),
    /// With so many to spare.
    NoInodes(u64),
    ReadOnly,
}

const FAULTS: [Fault; 3] = [Fault::Full(0), Fault::NoInodes(0), Fault::ReadOnly];

struct Disk(PathBuf);

impl Disk {
    /// Moves a stage's `$JSC_HOME` onto a disk of its own.
    fn under(stage: &Stage) -> Disk {
        let own = fs::read_link("/proc/self/ns/mnt").unwrap();
        let outside = std::env::var_os("JSC_TEST_OUTSIDE");
        assert!(outside.is_some_and(|outside| own != outside), "use `make test-faults`");
        stage.sh("mv ../jsc ../moved && mkdir ../jsc").success();
        let disk = Disk(stage.path("../jsc").canonicalize().unwrap());
        disk.call("mount", &["-t", "tmpfs", "-o", "size=1m,nr_inodes=400", "none"]);
        stage.sh("cp -a ../moved/. ../jsc").success();
        disk
    }

    fn call(&self, program: &str, args: &[impl AsRef<OsStr>]) {
        assert!(Command::new(program).args(args).arg(&self.0).status().unwrap().success());
    }

    fn suffer(&self, fault: Fault) {
        let ballast = self.0.join("ballast");
        match fault {
            Fault::Full(pages) => {
                let mut file = File::create(ballast).unwrap();
                let error = file.write_all(&vec![0; 2 << 20]).unwrap_err();
                assert_eq!(error.kind(), ErrorKind::StorageFull);
                file.set_len(file.metadata().unwrap().len() - pages * PAGE).unwrap();
            }
            Fault::NoInodes(spare) => {
                fs::create_dir(&ballast).unwrap();
                let file = |number: u64| ballast.join(number.to_string());
                let error = (0..).find_map(|number| File::create(file(number)).err()).unwrap();
                assert_eq!(error.kind(), ErrorKind::StorageFull);
                (0..spare).for_each(|number| fs::remove_file(file(number)).unwrap());
            }
            // The kernel refuses a plain remount while a file is open for writing, as a run's log is.
            Fault::ReadOnly => {
                self.call("mount", &[Path::new("--bind"), &self.0]);
                self.call("mount", &["-o", "remount,bind,ro"]);
            }
        }
    }

    fn mend(&self, fault: Fault) {
        match fault {
            Fault::Full(_) => fs::remove_file(self.0.join("ballast")).unwrap(),
            Fault::NoInodes(_) => fs::remove_dir_all(self.0.join("ballast")).unwrap(),
            Fault::ReadOnly => self.call("umount", &["--lazy"]),
        }
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        let _ = Command::new("umount").arg("--lazy").arg(&self.0).status();
    }
}

/// The line fails, and names a file and the cause.
#[track_caller]
fn refused(stage: &Stage, line: &str, fault: Fault) {
    let cause = if fault == Fault::ReadOnly { "ead-only file system" } else { "o space left" };
    stage.sh(line).code(74).says(&["/jsc/", cause]);
}

#[test]
#[ignore = "mounts: make test-faults"]
fn runs_in_flight_keep_their_success_and_never_start_again() {
    for fault in FAULTS {
        let mut stage = Stage::new(Work::Items);
        let disk = Disk::under(&stage);
        stage.set_to_work().job(r#"echo >>"$DESK/done""#);
        disk.suffer(fault);
        refused(stage.later(HOUR), "jsc-tick", fault);
        stage.sh("jsc-runs").json_has(json!({"runs": vec![json!({"state": "running"}); 2]}));
        fs::remove_file(stage.path("../hold")).unwrap();
        wait_until("the work is done", || stage.read("../done").len() == 2);
        // Where no end can be written, the supervisors keep it, and their slots, until one can.
        if fault != Fault::ReadOnly {
            assert_eq!(stage.settle().runs("state"), ["ok"; 2], "{fault:?}");
        }
        stage.sh("jsc-tick");
        stage.assert_sound();
        disk.mend(fault);
        stage.assert_recovers();
        assert_eq!(stage.runs("state"), ["ok"; 3], "{fault:?}");
    }
}

#[test]
#[ignore = "mounts: make test-faults"]
fn a_log_that_the_disk_cut_short_is_said_to_be() {
    let stage = Stage::new(Work::Paced);
    let disk = Disk::under(&stage);
    stage.write("../flood", "a line of the log\n".repeat(1000));
    stage.job(r#"cat "$DESK/flood""#);
    stage.hold().sh("jsc-tick").success();
    wait_until("it starts", || stage.diary().len() == 1);
    disk.suffer(Fault::Full(0));
    assert_eq!(stage.release().runs("state"), ["ok"]);
    mentions(&stage.runs("message")[0], &["log", "o space left"]);
}

/// With one more page, or inode, each time, every write of a start is once the first to fail.
fn a_start_is_whole_or_put_off(work: Work, fault: fn(u64) -> Fault) {
    for spare in 0.. {
        let mut stage = Stage::new(work);
        let disk = Disk::under(&stage);
        disk.suffer(fault(spare));
        let tick = stage.hold().sh("jsc-tick").get_output().clone();
        stage.release();
        stage.assert_sound();
        let is_done = tick.status.success() && stage.diary().len() == stage.due.len();
        assert!(!is_done || spare > 0);
        let is_told = !tick.stderr.is_empty() || stage.runs("state").contains(&"failed".into());
        assert!(is_done || is_told, "nothing says why, at {:?}", fault(spare));
        disk.mend(fault(spare));
        stage.assert_recovers();
        assert!(!stage.runs("state").contains(&"lost".into()), "{:?}", fault(spare));
        if is_done {
            return;
        }
    }
}

#[test]
#[ignore = "mounts: make test-faults"]
fn a_start_is_whole_or_put_off_however_little_space_there_is() {
    a_start_is_whole_or_put_off(Work::FollowUp, Fault::Full);
}

#[test]
#[ignore = "mounts: make test-faults"]
fn a_start_is_whole_or_put_off_however_few_inodes_there_are() {
    a_start_is_whole_or_put_off(Work::FollowUp, Fault::NoInodes);
}

#[test]
#[ignore = "mounts: make test-faults"]
fn a_start_a_setting_or_a_wait_that_cannot_be_recorded_is_refused_and_changes_nothing() {
    for fault in FAULTS {
        let mut stage = Stage::new(Work::Paced);
        let disk = Disk::under(&stage);
        let settings = stage.sh("jsc-set").text();
        disk.suffer(fault);
        for line in [
            "jsc-tick",
            "jsc-start --now job",
            "jsc-set spare --on",
            "jsc-set job --off",
            "jsc-ctl resume-at 1d",
        ] {
            refused(&stage, line, fault);
        }
        stage.sh("jsc-set").success().stdout(settings);
        assert!(stage.runs("id").is_empty());
        disk.mend(fault);
        stage.assert_recovers();
        assert_eq!(stage.runs("state"), ["ok"; 2], "{fault:?}");
    }
}

#[test]
#[ignore = "mounts: make test-faults"]
fn a_full_disk_lets_a_run_be_stopped_but_not_without_its_checkpoint_or_brief() {
    let mut stage = Stage::new(Work::Items);
    let disk = Disk::under(&stage);
    stage.set_to_work();
    disk.suffer(Fault::Full(0));
    for line in ["jsc-ctl resume-at 1h", "jsc-ctl handoff 2"] {
        refused(&stage, line, Fault::Full(0));
    }
    stage.sh("jsc-ctl stop 2").success();
    assert_eq!(stage.runs("state"), ["running", "stopped"]);
    disk.mend(Fault::Full(0));
    stage.assert_recovers();
}

#[test]
#[ignore = "mounts: make test-faults"]
fn a_full_disk_does_not_stop_a_pause() {
    for (fault, has_run) in
        [(Fault::Full(0), false), (Fault::Full(0), true), (Fault::NoInodes(0), true)]
    {
        let mut stage = Stage::new(Work::Paced);
        let disk = Disk::under(&stage);
        if has_run {
            stage.sh("jsc-tick --wait").success();
        }
        let runs = stage.runs("id");
        disk.suffer(fault);
        stage.sh("jsc-ctl pause && jsc-ctl pause").success();
        stage.sh("jsc-status --line").prints(&["paused since 2026-12-25 "]);
        disk.mend(fault);
        stage.later(24 * HOUR).sh("jsc-tick --wait").success();
        assert_eq!(stage.runs("id"), runs, "{fault:?}");
        stage.sh("jsc-ctl resume && jsc-tick --wait").success();
        assert_eq!(stage.runs("id").len(), runs.len() + 1, "{fault:?}");
    }
}

#[test]
#[ignore = "mounts: make test-faults"]
fn a_read_only_disk_refuses_a_pause() {
    let stage = Stage::new(Work::Paced);
    let disk = Disk::under(&stage);
    disk.suffer(Fault::ReadOnly);
    refused(&stage, "jsc-ctl pause", Fault::ReadOnly);
    disk.mend(Fault::ReadOnly);
}

#[test]
#[ignore = "mounts: make test-faults"]
fn suspended_runs_wait_for_the_disk() {
    let scarce = (0..12).step_by(2).map(Fault::Full).chain((0..6).map(Fault::NoInodes));
    for fault in scarce.chain([Fault::ReadOnly]) {
        let mut stage = Stage::new(Work::Items);
        let disk = Disk::under(&stage);
        stage.set_to_work().due.extend(["a1".into(), "b1".into()]);
        stage.sh("jsc-ctl resume-at 1h").success();
        disk.suffer(fault);
        stage.later(HOUR).sh("jsc-tick");
        stage.release();
        stage.assert_sound();
        disk.mend(fault);
        stage.assert_recovers();
        assert_eq!(stage.runs("state"), ["ok"; 3], "{fault:?}");
    }
}

#[test]
#[ignore = "mounts: make test-faults"]
fn a_line_that_did_not_fit_leaves_the_journal_whole() {
    let mut stage = Stage::new(Work::Paced);
    let disk = Disk::under(&stage);
    stage.sh("jsc-tick --wait && jsc-tick").success();
    stage.later(HOUR).sh("jsc-tick").success();
    let gaps = stage.state("gaps.jsonl");
    let line = fs::read_to_string(&gaps).unwrap();
    fs::write(&gaps, line.repeat(PAGE as usize / line.len())).unwrap();
    disk.suffer(Fault::Full(0));
    refused(stage.later(HOUR), "jsc-tick", Fault::Full(0));
    disk.mend(Fault::Full(0));
    stage.sh("jsc-tick && jsc-runs --why job").success().stderr("");
}
