//! A remote in trouble holds shared jobs, says why, and needs nobody once it is well again.

use super::server::Server;
use super::{before, claims, machines, status_says};
use crate::support::{Checks, MINUTE, Project};

const HELD: [&str; 1] = ["held remote-unreachable"];

#[track_caller]
fn is_held(machine: &Project, why: &str) {
    assert_eq!(machine.tick(), HELD);
    assert_eq!(machine.outcomes("jsc-start --now job"), HELD);
    assert!(machine.runs("id").is_empty());
    status_says(machine, &[why]);
}

#[track_caller]
fn recovers(machine: &mut Project) {
    machine.env("JSC_GIT_TIMEOUT", None);
    assert_eq!(machine.at(MINUTE).tick(), ["started"]);
    assert!(claims(machine).is_empty());
    assert!(!machine.sh("jsc-status").text().contains("unreachable"));
}

fn use_the_folder_again(machine: &Project) {
    machine.git(r#"remote set-url origin "$DESK/origin.git""#);
}

#[test]
fn a_remote_that_is_gone() {
    let [mut a] = machines("{every: 15m}");
    a.sh("mv ../origin.git ../away").success();
    is_held(&a, "does not appear to be a git repository");
    a.sh("mv ../away ../origin.git").success();
    recovers(&mut a);
}

#[test]
fn a_remote_that_hangs() {
    let [mut a] = machines("{every: 15m}");
    let server = Server::silent();
    server.serve(&a, "git");
    a.env("JSC_GIT_TIMEOUT", Some("1"));
    is_held(&a, "timed out");
    use_the_folder_again(&a);
    recovers(&mut a);
}

#[test]
fn a_remote_that_refuses_the_push() {
    let [mut a] = machines("{every: 15m}");
    a.script("refuse", "exit 1").sh("mkdir -p ../origin.git/hooks").success();
    a.sh("cp ../../bin/refuse ../origin.git/hooks/pre-receive").success();
    is_held(&a, "hook declined");
    a.sh("rm ../origin.git/hooks/pre-receive").success();
    recovers(&mut a);
}

#[test]
fn a_remote_that_wants_a_password() {
    let [mut a] = machines("{every: 15m}");
    let server = Server::wanting_a_password();
    server.serve(&a, "http");
    a.script("ask", r#"touch "$DESK/asked""#);
    a.git("config core.askPass ask");
    a.env("GIT_ASKPASS", Some("ask")).env("SSH_ASKPASS", Some("ask"));
    is_held(&a, "git fetch: fatal: ");
    assert!(
        !a.on_terminal(200, "jsc-tick").text().lines().any(|line| line.starts_with("Username"))
    );
    assert!(!a.path("../asked").exists());
    use_the_folder_again(&a);
    recovers(&mut a);
}

#[test]
fn a_push_that_lands_and_then_times_out_is_one_start() {
    let [mut a, b] = machines("{every: 15m}");
    before(&a, "push", r#"real-git "$@"; : >"$DESK/before-push"; exec sleep 600"#);
    a.env("JSC_GIT_TIMEOUT", Some("5"));
    assert_eq!(a.tick(), ["started"]);
    assert_eq!(b.tick(), ["not-yet"]);
    assert_eq!(a.starts().len(), 1);
}

#[test]
fn a_push_that_lands_as_the_line_goes_dead_is_taken_back() {
    let [mut a] = machines("{every: 15m}");
    before(&a, "push", r#"real-git "$@"; echo 'exit 1' >"$DESK/before-fetch"; exit 1"#);
    assert_eq!(a.tick(), HELD);
    assert_eq!((claims(&a).len(), a.starts().len()), (1, 0));
    before(&a, "push", "");
    before(&a, "fetch", "");
    recovers(&mut a);
}

#[test]
fn a_push_that_lands_after_it_was_given_up_is_taken_back() {
    let [mut a] = machines("{every: 15m}");
    before(
        &a,
        "push",
        r#"printf '%s\0' "$@" >"$DESK/late"; cp -R "$GIT_OBJECT_DIRECTORY" "$DESK/sent"; exec sleep 600"#,
    );
    a.env("JSC_GIT_TIMEOUT", Some("5"));
    assert_eq!(a.tick(), HELD);
    before(&a, "push", "");
    a.sh(r#"GIT_OBJECT_DIRECTORY="$DESK/sent" xargs -0 real-git <../late"#).success();
    assert_eq!(claims(&a).len(), 1);
    recovers(&mut a);
}

#[test]
fn an_end_that_could_not_be_pushed_is_pushed_later() {
    let [mut a, mut b] = machines("{every: 15m}");
    assert_eq!(a.job(r#"mv "$DESK/origin.git" "$DESK/away""#).tick(), ["started"]);
    assert_eq!(a.runs("state"), ["ok"]);
    a.sh("mv ../away ../origin.git").success();
    assert_eq!(claims(&a).len(), 1);
    assert_eq!(a.at(MINUTE).tick(), ["not-yet"]);
    assert_eq!(b.at(15 * MINUTE).tick(), ["started"]);
}

#[test]
fn a_branch_that_cannot_be_fetched_does_not_hold_the_schedule() {
    let [mut a, b] = machines("{every: 15m}");
    a.git("push -q origin main:fix");
    b.sh("git push -q origin :fix && git push -q origin main:fix/typo").success();
    a.sh("git fetch -q").failure();
    recovers(&mut a);
}
