//! Real cron and systemd read what `jsc-tick` writes for them, with awkward paths.

use crate::harness::{isolated_sandbox, provide};
use crate::support::{Checks, Sandbox, json, wait_until};
use std::process::Stdio;
use std::time::{Duration, Instant};
use std::{fs, thread};

const AWKWARD: &str = r#"it's 100% "odd""#;
/// Cron wakes once a minute.
const CRON_DEADLINE: Duration = Duration::from_secs(150);

/// The tools, `JSC_HOME` and a project, all under `$TOP`, on the real time.
fn awkward_sandbox() -> Sandbox {
    let mut sandbox = isolated_sandbox();
    let top = sandbox.path(AWKWARD).display().to_string();
    sandbox.env("TOP", Some(&top)).mkdir("home");
    sandbox.sh(r#"mkdir -p "$TOP/bin" "$TOP/project" && cp ../bin/jsc-* "$TOP/bin""#).success();
    let path = format!("{top}/bin:{}", sandbox.sh(r#"printf %s "$PATH""#).text());
    sandbox.env("PATH", Some(&path)).env("JSC_HOME", Some(&format!("{top}/jsc")));
    sandbox.env("JSC_NOW", None);
    sandbox
}

/// The only test that may use `crontab`: the namespace has one spool.
#[test]
fn cron_starts_a_run_from_the_installed_line() {
    let sandbox = awkward_sandbox();
    provide(&sandbox, &["cron", "crontab"]);
    let in_project = |line: &str| sandbox.sh(&format!(r#"cd "$TOP/project" && {line}"#)).success();
    // Cron would otherwise hand its jobs the real home.
    let others = format!("HOME={}\n0 0 1 1 * true\n", sandbox.path("home").display());
    sandbox.feed("crontab -", &others).success();
    in_project("jsc-add tidy --every 1d --prompt 'Remove dead code.'");
    in_project(r#"jsc-set tidy --on --runner '{ echo "$PATH"; cat; } > told'"#);
    in_project("jsc-tick --install").prints(&["added to"]);
    in_project("jsc-tick --install").prints(&["already in"]);
    in_project("jsc-tick --rehearse");

    let mut cron = sandbox.shell("exec cron -f").stderr(Stdio::inherit()).spawn().unwrap();
    let (told, start) = (sandbox.path(AWKWARD).join("project/told"), Instant::now());
    while !told.exists() && start.elapsed() < CRON_DEADLINE && cron.try_wait().unwrap().is_none() {
        thread::sleep(Duration::from_millis(100));
    }
    cron.kill().and_then(|()| cron.wait()).unwrap();
    assert!(told.exists(), "cron started nothing from {}", sandbox.sh("crontab -l").text());

    wait_until("the run has ended", || {
        in_project("jsc-runs").json()["runs"][0]["state"] != "running"
    });
    in_project("jsc-runs").json_has(json!({"runs": [{"command": "tidy", "state": "ok"}]}));
    let (told, path) = (fs::read_to_string(told).unwrap(), sandbox.sh("echo \"$PATH\"").text());
    assert!(told.starts_with(&path) && told.contains("Remove dead code."), "{told}");
    in_project("jsc-tick --uninstall");
    sandbox.sh("crontab -l").stdout(others);
}

#[test]
fn systemd_accepts_the_printed_units() {
    let sandbox = awkward_sandbox();
    provide(&sandbox, &["systemd-analyze"]);
    let printed = sandbox.sh("jsc-tick --print systemd").success().text();
    for unit in printed.split("# ~/.config/systemd/user/").skip(1) {
        let (name, text) = unit.split_once('\n').unwrap();
        sandbox.write(name, text);
    }
    // A line that it cannot parse is only a warning, so silence is part of passing.
    let verify =
        "XDG_RUNTIME_DIR=$PWD systemd-analyze --user verify ./jsc-tick.service ./jsc-tick.timer";
    sandbox.sh(verify).success().silent();
}
