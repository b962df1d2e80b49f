//! The README, and the pages in docs/ other than the recipes.

use super::desk::{Reader, desk, desk_with_tidy};
use super::{examples, excuse};
use crate::support::{Checks, HOUR, Project, has, json, wait_until};

/// A desk whose agent commits a file, and whose `npm` notes its arguments.
fn desk_with_npm() -> Project {
    let desk = desk();
    desk.script("npm", r#"echo "$*" >>"$JSC_PROJECT/../npm""#);
    desk.job("echo $JSC_RUN >tidied; git add tidied; git commit -qm Tidy");
    desk
}

#[test]
fn the_guide_ends_in_a_merged_result() {
    let [lines, add, try_it, merge, night] = examples("docs/guide.md");
    let desk = desk_with_npm();
    desk.follow_with_notes(&(lines + &add)).prints(&["the setup and verify commands pass"]);
    desk.follow(&try_it).prints(&["passed", "+++ b/tidied"]);
    desk.follow(&merge).prints(&["pushed main"]);
    assert_eq!(desk.git("log -1 --format=%s origin/main"), "Tidy");
    desk.write("TODO.md", "- [ ] Tidy more\n");
    desk.follow_with_notes(&night).prints(&["q2"]).says(&["22:00"]);
}

#[test]
fn the_readme_from_the_first_run_to_removal() {
    let [first_run, recurring, build, daily, bounds, install, remove] = examples("README.md");
    let builds = "each needs a release build: .ci/run and tests/install.sh run them";
    assert_eq!(excuse(&(build + &install), &["make", "cargo"], builds), "");

    let mut desk = desk_with_npm();
    desk.follow_with_notes(&first_run).prints(&["q1\nq2\nq3\n"]);
    let crontab = desk.read("../crontab");
    let tick = crontab.strip_prefix("* * * * * ").unwrap();
    desk.at(13 * HOUR).follow(tick).silent();
    wait_until("the three tasks are done", || desk.runs("state") == ["ok"; 3]);
    assert_eq!(desk.lines("npm"), ["ci", "ci", "test"].repeat(3));
    desk.follow("jsc-review merge q1 q2").prints(&["merged q2"]);

    desk.follow(&recurring).prints(&["first run: at the next tick"]);
    desk.follow(tick).silent();
    desk.await_start(4);
    desk.settle();

    let shown = desk.follow(&daily);
    shown.prints(&["not-yet", "$0.25", "On it.", "started: its time", "is logged in"]);
    assert_eq!(desk.settle().runs("state"), ["ok"; 5]);
    assert_eq!(desk.tick(), ["off", "no-work"]);

    desk.follow(&bounds);
    has(
        &desk.picks(""),
        json!({"usd_per_day": 20.0, "runs_per_day": 50, "base": "develop", "share": "refs/jsc/runs"}),
    );
    has(&desk.picks("tidy"), json!({"on": true, "pin": true, "publish": "pr", "max_open": 3}));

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
fn the_sandbox_is_widened_and_narrowed_again() {
    let [reach, expose] = examples("docs/sandbox.md");
    let (more, less) = expose.trim_end().rsplit_once('\n').unwrap();
    let desk = desk_with_tidy();
    desk.follow(&format!("mkdir ~/datasets ~/.ccache\n{more}"));
    assert_eq!(desk.picks("")["expose"].as_array().unwrap().len(), 2);
    has(&desk.picks("tidy"), json!({"expose": ["NPM_TOKEN"]}));
    desk.follow(less);
    has(&desk.picks(""), json!({"expose": []}));
    desk.follow(&reach);
    has(&desk.picks(""), json!({"reach": ["cdn.example.com", "*.example.org"]}));
    has(&desk.picks("tidy"), json!({"reach": ["localhost:5432", "all"]}));
}

#[test]
fn the_portability_check_fails_on_our_own_keys() {
    let [portable] = examples("docs/node-scheduler.md");
    let desk = desk_with_tidy();
    desk.follow(&portable).silent();
    desk.skill("nightly", "{cron: 0 3 * * *}").sh(&portable).code(1).says(&["nightly", "cron"]);
}
