//! While the remote hangs, only what needs the remote waits for it.

use super::{before, claims, machines};
use crate::support::{HOUR, MINUTE, Project, wait_until};

const HANG: &str = r#"touch "$DESK/hanging"; until [ -e "$DESK/go" ]; do sleep 0.05; done"#;

/// Runs `meanwhile` while a tick is stuck in a push, and returns that tick's outcomes.
fn while_a_push_hangs(machine: &mut Project, meanwhile: impl FnOnce(&Project)) -> Vec<String> {
    machine.env("JSC_GIT_TIMEOUT", Some("600"));
    before(machine, "push", HANG);
    let machine = &*machine;
    std::thread::scope(|scope| {
        let tick = scope.spawn(|| machine.tick());
        wait_until("the push hangs", || machine.path("../hanging").exists());
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| meanwhile(machine)));
        machine.write("../go", "");
        outcome.unwrap();
        tick.join().unwrap()
    })
}

#[test]
fn a_setting_is_made_at_once_and_the_start_that_was_being_claimed_obeys_it() {
    let [mut a] = machines("{every: 15m}");
    assert_eq!(while_a_push_hangs(&mut a, |a| _ = a.set("job --off")), ["off"]);
    a.at(MINUTE).tick();
    assert!(a.starts().is_empty() && claims(&a).is_empty());
}

#[test]
fn another_tick_gives_up_on_the_shared_job_and_starts_the_private_one() {
    let [mut a] = machines("{every: 15m}");
    let first = while_a_push_hangs(&mut a, |a| {
        a.sh("jsc-add own --every 1d --prompt Go. && jsc-set own --on").success();
        let outcomes = a.outcomes("JSC_GIT_TIMEOUT=2 jsc-tick --json --wait");
        assert_eq!(outcomes, ["held remote-unreachable", "started"]);
    });
    assert_eq!(first, ["started"]);
    let numbers: Vec<_> = a.runs("id").iter().map(|id| id[..2].to_owned()).collect();
    assert_eq!(numbers, ["1-", "2-"]);
}

#[test]
fn one_projects_hanging_check_delays_no_others_revival() {
    let mut project = Project::new();
    project.on("tidy", "{every: 1d}").hold().tick();
    project.await_start(1);
    let slow = r#"mkdir ../slow && cd ../slow && jsc-add slow --prompt Go. --when 'until [ -e ../go ]; do sleep 0.05; done' && jsc-set slow --on"#;
    project.sh(slow).success();
    project.sh("jsc-ctl resume-at 1h").success();
    let mut tick = project.at(HOUR).shell("jsc-tick --all --check-timeout 600").spawn().unwrap();
    project.await_start(2);
    project.write("../go", "");
    assert!(tick.wait().unwrap().success());
}
