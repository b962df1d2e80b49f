//! Lines that eat memory, fork or fill the disk. Each is bounded, and meets a lowered limit or a
//! small disk of its own.

use super::{project, run, temporary::has_namespaces};
use crate::support::*;

#[test]
fn a_line_that_takes_too_much_is_ended_and_one_that_does_not_passes() {
    for (variable, limit, verify, cause) in [
        (
            "JSC_TASKS_MAX",
            "30",
            "for a in 1 2 3 4 5 6; do for b in 1 2 3 4 5 6; do sleep 60 & done; done; wait",
            "too many processes",
        ),
        (
            "JSC_MEMORY_MAX",
            "20000000",
            "a=$(head -c 30000000 /dev/zero | tr '\\0' a); sleep 60; true",
            "memory",
        ),
    ] {
        let Some(mut project) = project() else { return };
        project.env(variable, Some(limit));
        run(project.set("--verify 'sleep 0.3'"));
        project.write("verify", verify).push().set("--verify 'sh verify'");
        project.outcomes("jsc-start --now tidy --wait");
        let last = project.last_run();
        assert_eq!(last["state"], "failed");
        mentions(last["message"].as_str().unwrap(), &["the verify command was ended", cause]);
    }
}

#[test]
fn an_agent_that_takes_too_much_fails_its_run() {
    let Some(mut project) = project() else { return };
    project.env("JSC_TASKS_MAX", Some("5"));
    let last = project.run_now("tidy", "for a in 1 2 3 4 5 6; do sleep 60 & done; wait");
    assert_eq!(last["state"], "failed");
    mentions(last["message"].as_str().unwrap(), &["too many processes"]);
}

/// Runs shell commands while `$JSC_WORK` is a disk of 20 MiB.
fn on_a_small_disk(project: &Project, lines: &str) {
    let mount = "PATH=/usr/bin:/bin mount -t tmpfs -o size=20m,mode=700 none $JSC_WORK";
    project.write("../lines", format!("mkdir -p $JSC_WORK; {mount}\n{lines}"));
    project.sh("own=$PATH; PATH=/usr/bin:/bin; exec unshare --map-root-user --mount env PATH=$own sh -ex ../lines").success();
}

#[test]
fn a_line_that_fills_the_disk_is_ended_and_its_neighbour_passes() {
    for (file, then) in [("big", "sleep 60"), ("~/.cache/big", "sleep 60"), ("/tmp/big", "false")] {
        let Some(project) = project().filter(has_namespaces) else { return };
        project.mkdir("../signs");
        project.set("--expose $DESK/signs:rw");
        let signs = project.path("../signs").canonicalize().unwrap().display().to_string();
        let wait_for = |sign: &str| format!("until test -e {signs}/{sign}; do sleep 0.05; done");
        project.write(
            "flood",
            format!("{}; head -c 20000000 /dev/zero >{file}; {then}", wait_for("begun")),
        );
        project.write(
            "calm",
            format!("echo a >~/.npm/kept; touch {signs}/begun; {}", wait_for("over")),
        );
        // The neighbour is a setup command, since two verify commands never run at once.
        project
            .on("calm", "{every: 1d}")
            .set("calm --setup 'sh calm'")
            .set("tidy --verify 'sh flood'");
        on_a_small_disk(
            &project,
            "jsc-start --now calm --wait & jsc-start --now tidy --wait || true
             touch ../signs/over; wait
             test -e $JSC_WORK/*/caches/agent/.npm/kept
             head -c 15000000 /dev/zero >$JSC_WORK/mine",
        );
        let mut states = project.runs("state");
        states.sort();
        assert_eq!(states, ["failed", "ok"], "{file}");
        mentions(&project.runs("message").concat(), &["it was filling the disk"]);
    }
}

#[test]
fn caches_are_bounded_and_clean_empties_them_when_the_disk_is_low() {
    let Some(project) = project().filter(has_namespaces) else { return };
    project.write("verify", "head -c 3000000 /dev/zero >~/.cache/large; echo a >~/.npm/small");
    project.push().set("--verify 'sh verify'");
    on_a_small_disk(
        &project,
        "jsc-start --now tidy --wait
         caches=$(echo $JSC_WORK/*/caches/verifier)
         tries=0
         while test -e $caches/.cache/large; do sleep 0.05; test $((tries += 1)) -lt 600; done
         jsc-review clean; test -e $caches/.npm/small
         head -c 20000000 /dev/zero >$JSC_WORK/mine
         until jsc-review clean 2>&1 | grep emptied; do sleep 0.05; test $((tries += 1)) -lt 600; done
         test ! -e $caches/.npm/small",
    );
}
