//! The README, and the pages in docs/ other than the recipes.

use super::desk::{Reader, desk, desk_with_tidy};
use super::{examples, excuse};
use crate::support::{Checks, has, json};

#[test]
fn the_readme_from_the_first_run_to_removal() {
    let [build, first_run, daily, bounds, install, remove] = examples("README.md");
    let builds = "each needs a release build: .ci/run and tests/install.sh run them";
    assert_eq!(excuse(&(build + &install), &["make", "cargo"], builds), "");

    let desk = desk();
    desk.job("echo >tidied; git add tidied; git commit -qm Tidy").follow(&first_run);
    desk.follow(desk.read("../crontab").strip_prefix("* * * * * ").unwrap()).silent();
    let branch = format!("jsc/tidy-{}", desk.await_start(1));
    assert_eq!(desk.settle().git(&format!("log -1 --format=%s {branch}")), "Tidy");

    let shown = desk.follow(&daily);
    shown.prints(&["not-yet", "$0.25", "On it.", "started: its time", "is logged in"]);
    assert_eq!(desk.settle().runs("state"), ["ok", "ok"]);
    assert_eq!(desk.tick(), ["off"]);

    desk.follow(&bounds);
    has(
        &desk.picks(""),
        json!({"usd_per_day": 20.0, "runs_per_day": 50, "share": "refs/jsc/runs"}),
    );
    has(&desk.picks("tidy"), json!({"on": true, "pin": true}));

    desk.follow(&excuse(&remove, &["make"], builds));
    assert_eq!(desk.read("../crontab"), "");
    desk.follow("ls -A ~").stdout(".gitconfig\n");
}

#[test]
fn sharing_shows_what_the_machines_know() {
    let [share] = examples("docs/sharing.md");
    let desk = desk_with_tidy();
    assert_eq!(desk.set("--share").tick(), ["started"]);
    let other = desk.another_machine();
    other.sh(&format!("set -e\n{share}")).success().prints(&[&desk.await_start(1)]);
    assert_eq!(other.tick(), ["not-yet"]);
}

#[test]
fn the_portability_check_fails_on_our_own_keys() {
    let [portable] = examples("docs/node-scheduler.md");
    let desk = desk_with_tidy();
    desk.follow(&portable).silent();
    desk.skill("nightly", "{cron: 0 3 * * *}").sh(&portable).code(1).says(&["nightly", "cron"]);
}
