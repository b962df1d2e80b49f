//! Pull requests through the real `gh`: opening one, updating it, and watching it until it is merged.

use crate::harness::{Agent, Check, Fault, Forge, Method, PrState, Reply, World, provide};
use crate::support::{Checks, HOUR, MINUTE, Value, json, mentions};

/// A verified command that takes items and publishes at this level.
pub fn world(publish: &str) -> (World, Forge) {
    let world = World::new(Agent::Claude);
    let forge = Forge::start(&world);
    world.command("answer", "{when: cat ../items.json, each: true}");
    world.set(&format!("--verify 'ls | grep -q irst' --publish {publish}"));
    (world, forge)
}

/// Ticks with one item, for which the agent commits this file.
pub fn add(world: &World, file: &str, mut item: Value) {
    let commit = format!("touch {file} && git add {file} && git commit -m 'Add {file}'");
    world.mock.script([Reply::shell(&commit), Reply::text(&format!("I added {file}."))]);
    item["text"] = "Go.".into();
    world.sandbox.write("items.json", json!([item]).to_string());
    world.tick();
    world.sandbox.write("items.json", "[]");
}

/// A run that has opened the first pull request.
pub fn published(publish: &str) -> (World, Forge, Value) {
    let (world, forge) = world(publish);
    add(&world, "first", json!({"for": "a"}));
    let run = world.last_run_has(json!({"state": "ok", "verify": {"outcome": "passed"}}));
    assert_eq!(run["pr"], forge.only_pr().url());
    (world, forge, run)
}

pub fn at_origin(world: &World, git: &str) -> String {
    world.sh(&format!("git -C ../remote.git {git}")).success().text().trim().into()
}

pub fn message(world: &World) -> String {
    world.runs()[0]["message"].as_str().unwrap_or_default().into()
}

/// Ticks as often and as late as a merge needs.
pub fn look_twice(world: &World) {
    world.advance(MINUTE).tick().success();
    world.advance(10 * MINUTE).tick().success();
}

#[test]
fn one_pull_request_is_opened_and_a_resume_updates_it() {
    let (world, forge, run) = published("pr");
    let pr = forge.only_pr();
    assert_eq!(json!([pr.branch, pr.base, pr.title]), json!([run["branch"], "main", "Add first"]));
    mentions(&pr.body, &["I added first.", "ls | grep -q irst"]);
    assert_eq!(run["changes"]["head"], at_origin(&world, &format!("rev-parse {}", pr.branch)));

    add(world.advance(HOUR), "second", json!({"run": run["id"]}));
    let run = world.last_run_has(json!({"state": "ok", "attempts": 2, "pr": pr.url()}));
    let pr = forge.only_pr();
    assert_eq!((&*pr.title, pr.state), ("Add first", PrState::Open));
    mentions(&pr.body, &["I added second.", "ls | grep -q irst"]);
    assert_eq!(run["changes"]["head"], at_origin(&world, &format!("rev-parse {}", pr.branch)));
}

#[test]
fn a_later_tick_repeats_a_failed_publish_without_the_agent() {
    for (fault, opened, creations) in [(Fault::Refuses, 0, 2), (Fault::LosesTheAnswer, 1, 1)] {
        let (world, forge) = world("pr");
        forge.fail_once("createPullRequest", fault);
        add(&world, "first", json!({"for": "a"}));
        world.last_run_has(json!({"state": "failed", "step": "publish", "pr": null}));
        mentions(&message(&world), &["gh pr create exited 1", "HTTP 502"]);
        assert_eq!(forge.prs().len(), opened);

        world.advance(MINUTE).tick();
        let run = world.last_run_has(json!({"state": "ok", "step": null}));
        assert_eq!(run["pr"], forge.only_pr().url());
        mentions(&forge.only_pr().body, &["I added first."]);
        assert_eq!(forge.requests("createPullRequest"), creations);
        assert_eq!(world.mock.requests().len(), 2);
    }
}

#[test]
fn an_agent_with_full_permissions_cannot_push_to_the_forge() {
    for set_up in [":", "git remote set-url --push origin ssh://github.localhost/owner/project"] {
        let (world, _forge) = world("pr");
        world.set("--permissions full --fix-rounds 0").sh(set_up).success();
        let push = "git commit --allow-empty -m Early && git push origin HEAD";
        world.mock.script([Reply::shell(push)]);
        world.sandbox.write("items.json", r#"[{"for": "a", "text": "Go."}]"#);
        world.tick();
        assert_eq!(at_origin(&world, "branch"), "* main", "{set_up}");
        world.mock.last().assert_holds(&["only-verified-work-is-pushed"]);
    }
}

#[test]
fn a_gh_that_is_logged_out_says_so() {
    let (world, forge) = world("pr");
    world.sh("rm ~/.config/gh/hosts.yml").success();
    add(&world, "first", json!({"for": "a"}));
    world.last_run_has(json!({"state": "failed", "step": "publish"}));
    mentions(&message(&world), &["gh auth login"]);
    assert!(forge.prs().is_empty());
}

#[test]
fn the_rehearsal_asks_for_a_gh_that_knows_a_pull_requests_head() {
    let (world, _forge) = world("pr");
    world.sh("jsc-tick --rehearse").prints(&["gh can reach the forge\n"]);
    world.sh(r#"gh=$(command -v gh) && mv "$gh" "$gh-real""#).success();
    for (version, verdict) in [("2.17.0", "needs 2.18.0 or later"), ("2.18.0", "gh can reach")] {
        let older =
            format!(r#"[ "$1" = --version ] || exec gh-real "$@"; echo gh version {version}"#);
        world.sandbox.script("gh", &older);
        world.sh("jsc-tick --rehearse").prints(&[verdict]);
    }
}

#[test]
fn gh_is_sent_to_the_host_that_ssh_would_reach_and_to_no_other() {
    let (world, forge) = world("pr");
    // ssh would look for its configuration in the real home.
    provide(&world.sandbox, &["ssh"]);
    world.sh(r#"ssh=$(command -v ssh) && mv "$ssh" "$ssh-real""#).success();
    world.sandbox.script("ssh", r#"exec ssh-real -F ~/ssh-config "$@""#);
    let aliases = "Host github.personal github.com-work work\nHostName GitHub.localhost\n";
    world.sandbox.write("home/ssh-config", aliases);
    world.sh("git config url.git@work:owner/.insteadOf short:").success();
    let login = "github.company.invalid:\n  user: owner\n  oauth_token: dummy-credential";
    world.sh(&format!("echo '{login}' >>~/.config/gh/hosts.yml")).success();
    for (url, host) in [
        ("git@github.personal:owner/project.git", "api.github.localhost"),
        ("ssh://git@github.com-work/owner/project", "api.github.localhost"),
        ("short:project", "api.github.localhost"),
        ("git@github.company.invalid:owner/project", "github.company.invalid"),
    ] {
        world.sh(&format!("git remote set-url origin {url}")).success();
        world.sh("jsc-tick --rehearse").prints(&["gh can reach the forge"]);
        assert_eq!(forge.take_hosts(), [host], "{url}");
    }
}

#[test]
fn a_pull_request_and_the_commit_that_jsc_makes_mention_nobody() {
    let (world, forge) = world("pr");
    let answer = "Thank @one\n\nAnd <!-- @two -->.\n\n<details>\n@three\n</details>";
    world.mock.script([Reply::shell("touch first"), Reply::text(answer)]);
    world.sandbox.write("items.json", r#"[{"for": "a", "text": "Go."}]"#);
    world.tick();
    let pr = forge.only_pr();
    assert_eq!(pr.title, "Thank `@one`");
    mentions(&pr.body, &["`@one`", "`@two`", "<code>@three</code>"]);
    let commit = at_origin(&world, &format!("log -1 --format=%B {}", pr.branch));
    assert_eq!(commit.matches('@').count(), 1, "{commit}");
    mentions(&commit, &["`@one`"]);
}

#[test]
fn a_failed_check_is_not_hidden_by_a_later_one_of_the_same_name() {
    let (world, forge, _) = published("merge");
    forge.set_checks(1, &[Check::Concluded("SUCCESS"), Check::Superseded("FAILURE")]);
    look_twice(&world);
    mentions(&message(&world), &["not merged", "marked checks"]);
    assert_eq!(forge.requests("mergePullRequest"), 0);
}

#[test]
fn the_verified_commit_is_squashed_once_every_check_has_passed() {
    let (world, forge, run) = published("merge");
    let passed = Check::Concluded("SUCCESS");
    for (other, has_failed) in [
        (Check::Running, false),
        (Check::Concluded("FAILURE"), true),
        (Check::Status("PENDING"), false),
        (Check::Status("ERROR"), true),
    ] {
        forge.set_checks(1, &[passed, other]);
        world.advance(10 * MINUTE).tick().success();
        assert_eq!(forge.only_pr().state, PrState::Open, "{other:?}");
        assert_eq!(message(&world).contains("marked checks"), has_failed, "{other:?}");
    }
    forge.set_checks(1, &[passed, Check::Concluded("SKIPPED"), Check::Status("SUCCESS")]);
    world.advance(MINUTE).tick().success();
    assert_eq!(forge.only_pr().state, PrState::Open, "a new check needs a second look");
    world.advance(MINUTE).tick().success();
    world.last_run_has(json!({"state": "ok", "message": null}));
    let pr = forge.only_pr();
    assert_eq!(pr.state, PrState::Merged(Method::Squash));
    assert_eq!(json!(pr.expected_head), run["changes"]["head"]);
    assert_eq!(at_origin(&world, "log -1 --format=%s main"), "Add first (#1)");
}

#[test]
fn without_checks_it_is_merged_after_ten_minutes_in_a_way_that_is_allowed() {
    for allowed in [&[Method::Merge, Method::Rebase][..], &[Method::Rebase]] {
        let (world, forge, _) = published("merge");
        forge.allow(allowed);
        world.advance(9 * MINUTE).tick().success();
        assert_eq!(forge.only_pr().state, PrState::Open);
        world.advance(2 * MINUTE).tick().success();
        assert_eq!(forge.only_pr().state, PrState::Merged(allowed[0]), "{}", message(&world));
        assert_eq!(at_origin(&world, "ls-tree --name-only main first"), "first");
    }
}

#[test]
fn a_merge_that_fails_is_tried_again() {
    let (world, forge, _) = published("merge");
    forge.set_checks(1, &[Check::Concluded("SUCCESS")]);
    forge.fail_once("mergePullRequest", Fault::Refuses);
    look_twice(&world);
    mentions(&message(&world), &["not merged", "502"]);
    world.advance(MINUTE).tick().success();
    assert_eq!(forge.only_pr().state, PrState::Merged(Method::Squash));
    world.last_run_has(json!({"state": "ok", "message": null}));
}

#[test]
fn a_draft_and_a_request_for_changes_hold_the_merge_and_a_superseded_check_does_not() {
    let (world, forge, _) = published("merge");
    forge.set_checks(1, &[Check::Concluded("SUCCESS"), Check::Superseded("CANCELLED")]);
    forge.set_draft(1, true);
    look_twice(&world);
    mentions(&message(&world), &["not merged", "draft"]);

    forge.set_draft(1, false);
    forge.review(1, "writer", "CHANGES_REQUESTED");
    forge.review(1, "owner", "APPROVED");
    world.advance(MINUTE).tick().success();
    mentions(&message(&world), &["not merged", "marked review"]);
    assert_eq!(forge.requests("mergePullRequest"), 0);

    forge.review(1, "writer", "APPROVED");
    world.advance(MINUTE).tick().success();
    assert_eq!(forge.only_pr().state, PrState::Merged(Method::Squash), "{}", message(&world));
}

#[test]
fn a_token_that_cannot_read_checks_goes_by_the_forges_summary() {
    let (world, forge, _) = published("merge");
    world.sh("jsc-tick --rehearse").prints(&["gh can reach the forge\n"]);
    forge.hide_checks();
    world.sh("jsc-tick --rehearse").prints(&["cannot read checks"]);
    forge.set_checks(1, &[Check::Concluded("FAILURE")]);
    look_twice(&world);
    mentions(&message(&world), &["not merged", "marked checks"]);
    forge.set_checks(1, &[Check::Concluded("SUCCESS")]);
    world.advance(MINUTE).tick().success();
    assert_eq!(forge.only_pr().state, PrState::Merged(Method::Squash), "{}", message(&world));
}

#[test]
fn a_branch_that_has_moved_is_not_merged() {
    let (world, forge, _) = published("merge");
    let branch = forge.only_pr().branch;
    let later = at_origin(&world, &format!("commit-tree -m Later -p {branch} main^{{tree}}"));
    at_origin(&world, &format!("branch -f {branch} {later}"));
    forge.set_checks(1, &[Check::Concluded("SUCCESS")]);
    world.advance(HOUR).tick().success();
    mentions(&message(&world), &["not merged", "has moved from the verified commit"]);
    assert_eq!(forge.requests("mergePullRequest"), 0);
}

#[test]
fn the_watch_ends_when_a_person_ends_the_pull_request() {
    type End = fn(&World, &Forge);
    let ends: [(End, &str); 3] = [
        (|_, forge| forge.merge(1, Method::Merge), "MERGED"),
        (|_, forge| forge.close(1), "CLOSED"),
        (|it, forge| drop(it.sh(&format!("gh pr close {}", forge.only_pr().url()))), "CLOSED"),
    ];
    for (end, state) in ends {
        let (world, forge, run) = published("merge");
        end(&world, &forge);
        let view = world.sh(&format!("gh pr view {} --json state", run["pr"]));
        view.success().json_has(json!({"state": state}));
        world.advance(HOUR).tick().success();
        let looks = forge.requests("statusCheckRollup");
        world.advance(HOUR).tick().success();
        assert_eq!((looks, forge.requests("statusCheckRollup")), (1, 1));
        assert_eq!(forge.requests("mergePullRequest"), 0);
    }
}

#[test]
fn a_fetch_finds_what_a_person_did_on_the_forge() {
    type End = fn(&Forge);
    let ends: [(End, &str); 4] = [
        (|forge| forge.merge(1, Method::Merge), "merged"),
        (|forge| forge.merge(1, Method::Squash), "merged"),
        (|forge| forge.merge(1, Method::Rebase), "merged"),
        (|forge| forge.close(1), "dropped"),
    ];
    for (end, review) in ends {
        let (world, forge, _) = published("pr");
        world.sh("jsc-review --fetch").success().prints(&["Add first"]).stderr("");
        end(&forge);
        world.sh("jsc-review").success().prints(&["Add first"]);
        world.sh("jsc-review --fetch").success().silent();
        world.last_run_has(json!({"review": review}));
    }
}

/// Git cannot recognise this merge, so only the forge knows of it.
#[test]
fn a_pull_request_that_was_changed_and_then_squashed_is_merged() {
    let (world, forge, run) = published("pr");
    let rework = "git mv first other && git commit -qm Rename && git push -q origin HEAD";
    let clone = format!("git clone -q -b {} ../remote.git ../clone", run["branch"]);
    world.sh(&format!("{clone} && cd ../clone && {rework}")).success();
    forge.merge(1, Method::Squash);
    world.sh("git fetch -q && jsc-review").success().prints(&["Add first"]);
    world.sh("jsc-review --fetch").success().silent();
    world.last_run_has(json!({"review": "merged"}));
}

#[test]
fn a_fetch_that_the_forge_refuses_says_so_and_still_lists() {
    let (world, forge, _) = published("pr");
    forge.close(1);
    forge.fail_once("pullRequest(", Fault::Refuses);
    world.sh("jsc-review --fetch").prints(&["Add first"]).says(&["502"]);
    world.sh("jsc-review --fetch").success().silent();
}

#[test]
fn a_drop_closes_the_pull_request_and_deletes_the_pushed_branch() {
    for fault in [None, Some(Fault::Refuses), Some(Fault::LosesTheAnswer)] {
        let (world, forge, run) = published("merge");
        forge.set_checks(1, &[Check::Concluded("SUCCESS")]);
        if let Some(fault) = fault {
            forge.fail_once("closePullRequest", fault);
            world.sh("jsc-review drop 1").code(1).says(&["still published", "502"]);
            world.advance(HOUR).tick().success();
        }
        world.sh("jsc-review drop 1").success().prints(&["closed http", "deleted jsc/"]);
        world.sh("jsc-review drop 1").success();
        assert_eq!(forge.only_pr().state, PrState::Closed, "{fault:?}");
        assert_eq!(at_origin(&world, "branch"), "* main");
        world.last_run_has(json!({"review": "dropped"}));
        let kept = format!("git rev-parse refs/jsc/dropped/{}", run["id"]);
        world.sh(&kept).success().prints(&[run["changes"]["head"].as_str().unwrap()]);
    }
}

#[test]
fn a_drop_of_what_was_merged_on_the_forge_meanwhile_is_refused() {
    let (world, forge, _) = published("pr");
    forge.merge(1, Method::Squash);
    world.sh("jsc-review drop 1").code(1).says(&["merged already"]);
    world.last_run_has(json!({"review": "merged"}));
}
