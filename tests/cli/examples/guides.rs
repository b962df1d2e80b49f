//! The README, and the pages in docs/ other than the recipes.

use super::desk::{Reader, desk, desk_with_tidy};
use super::{examples, excuse, read};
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
    let [build, first_run, filters, daily, bounds, install, remove] = examples("README.md");
    let builds = "each needs a release build: .ci/run and tests/install.sh run them";
    assert_eq!(excuse(&(build + &install), &["make", "cargo"], builds), "");

    let mut desk = desk_with_npm();
    desk.script("make", r#"echo "$*" >>"$JSC_PROJECT/../make""#);
    desk.job("echo done >$JSC_RUN");
    desk.follow_with_notes(&first_run).prints(&["q1\nq2\nq3\n"]);
    let crontab = desk.read("../crontab");
    let tick = crontab.strip_prefix("* * * * * ").unwrap();
    desk.at(13 * HOUR).follow(tick).silent();
    wait_until("the three tasks are done", || desk.runs("state") == ["ok"; 3]);
    assert_eq!(desk.lines("make")[..3], ["test"; 3]);
    desk.follow("jsc-review merge --passed").prints(&["merged q1", "merged q3"]);

    desk.own_script("check", r#"echo '[{"for":"a","text":"One"},{"for":"b","text":"Two"}]'"#);
    desk.own_script("handle", r#"echo "got $1""#);
    desk.follow(&filters).prints(&["Back up", "queue", r#"got {"for":"a""#, r#"got {"for":"b""#]);

    let shown = desk.follow(&daily);
    shown.prints(&[
        "first run: at the next tick",
        "On it.",
        "started: it was asked",
        "is logged in",
    ]);
    assert_eq!(desk.settle().runs("state"), ["ok"; 4]);

    desk.follow(&bounds);
    has(&desk.settings(""), json!({"usd_per_day": 20.0, "runs_per_day": 50}));
    has(&desk.settings("tidy"), json!({"on": true, "publish": "pr", "max_open": 3}));

    desk.follow(&excuse(&remove, &["make"], builds));
    assert_eq!(desk.read("../crontab"), "");
    desk.follow("ls -A ~").stdout(".gitconfig\n");
}

#[test]
fn the_readmes_when_line_and_cron_line_are_those_that_the_man_pages_test() {
    let readme = read("README.md");
    let line = |start: &str| readme.lines().map(str::trim).find(|line| line.starts_with(start));
    let [.., when] = examples::<3>("man/jsc-tasks.1");
    let [_, cron, _] = examples("man/jsc-heartbeat.1");
    assert_eq!(line("when: "), Some(when.trim()));
    assert_eq!(line("*/5 "), Some(cron.trim()));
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
    assert_eq!(desk.settings("")["expose"].as_array().unwrap().len(), 2);
    has(&desk.settings("tidy"), json!({"expose": ["NPM_TOKEN"]}));
    desk.follow(less);
    has(&desk.settings(""), json!({"expose": []}));
    desk.follow(&reach);
    has(&desk.settings(""), json!({"reach": ["cdn.example.com", "*.example.org"]}));
    has(&desk.settings("tidy"), json!({"reach": ["localhost:5432", "all"]}));
}

#[test]
fn the_portability_check_fails_on_our_own_keys() {
    let [portable] = examples("docs/node-scheduler.md");
    let desk = desk_with_tidy();
    desk.follow(&portable).silent();
    desk.skill("nightly", "{cron: 0 3 * * *}").sh(&portable).code(1).says(&["nightly", "cron"]);
}
