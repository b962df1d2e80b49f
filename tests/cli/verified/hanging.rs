//! A verify command that hangs.

use super::{message, project};
use crate::support::*;

const HANGS: &str = "echo 'echo test 7; sleep 600' >check";

/// A project whose line has passed once, and whose limit is then cut from ten minutes to a second.
fn impatient() -> Project {
    let project = project("--verify '. ./check'");
    project.write("check", "true\n").push();
    has(&project.run_now("tidy", "echo : >check"), json!({"state": "ok"}));
    project.sh("cat ../jsc/projects/*/patience/*").stdout("600\n");
    project.sh("for file in ../jsc/projects/*/patience/*; do echo 1 >$file; done").success();
    project
}

#[test]
fn it_is_ended_and_goes_back_to_the_agent() {
    let project = impatient();
    let job = format!(r#"if [ "$JSC_RESUME" ]; then echo ': fixed' >check; else {HANGS}; fi"#);
    let run = project.run_now("tidy", &job);
    has(&run, json!({"state": "ok", "verify": {"rounds": 2}}));
    mentions(&project.told(run["id"].as_str().unwrap()), &["the verify command hung", "test 7"]);
}

#[test]
fn a_base_that_hangs_too_is_named() {
    let project = impatient();
    project.sh(HANGS).success();
    let run = project.push().set("--fix-rounds 0").run_now("tidy", "touch new");
    has(&run, json!({"state": "failed"}));
    mentions(message(&run), &["hung", "also fails on the run's base"]);
}

#[test]
fn a_rehearsal_waits_for_a_line_that_has_become_slow_and_raises_its_limit() {
    let project = impatient();
    project.write("check", "sleep 2\n").push();
    project.sh("jsc-tick --rehearse").prints(&["the verify command passes"]);
    project.sh("cat ../jsc/projects/*/patience/*").stdout("600\n");
}

#[test]
fn a_deadline_names_the_step_that_it_cut_off() {
    for (settings, job, step) in [
        ("--setup 'sleep 600'", "", "setup"),
        ("", "sleep 600", "agent"),
        ("--verify 'sleep 600'", "touch new", "verify"),
    ] {
        let run = project(&format!("--max-runtime 4s {settings}")).run_now("tidy", job);
        has(&run, json!({"state": "timed-out"}));
        mentions(message(&run), &[&format!("the {step} step was cut off"), "--max-runtime"]);
    }
}
