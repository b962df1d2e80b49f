//! Bases with rules of their own: a branch must be up to date, or must go through a merge queue.

use crate::forge::{at_origin, look_twice, message, published};
use crate::harness::{Check, Fault, Method, PrState, Rule, World};
use crate::support::{HOUR, MINUTE, json, mentions, wait_until};

/// Pushes a commit to the project's base, as a colleague would.
pub fn move_base(world: &World, change: &str) {
    let clone = "rm -rf ../clone && git clone -q ../remote.git ../clone && cd ../clone";
    let push = "git add -A && git commit -qm Theirs && git push -q";
    world.sh(&format!("{clone} && {change} && {push}")).success();
}

/// Ticks until something holds. The work is verified on a moved base in the background.
pub fn tick_until(world: &World, what: &str, holds: impl Fn() -> bool) {
    wait_until(what, || {
        world.tick();
        holds()
    });
}

#[test]
fn a_branch_that_is_behind_is_updated_without_the_agent_once_nothing_else_is_missing() {
    let (world, forge, run) = published("merge");
    forge.set_rules(&[Rule::UpToDate, Rule::Approval]);
    forge.set_checks(1, &[Check::Concluded("SUCCESS")]);
    move_base(&world, "touch theirs");
    look_twice(&world);
    mentions(&message(&world), &["not merged", "waits for an approval"]);

    forge.review(1, "writer", "APPROVED");
    world.set("--window 10:00-11:00");
    tick_until(&world, "the window holds it", || message(&world).contains("the update waits"));
    world.last_run_has(json!({"attempts": 1}));
    world.advance(HOUR);
    tick_until(&world, "it is updated", || world.runs()[0]["attempts"] == 2);
    let updated = world.last_run_has(json!({"state": "ok", "verify": {"outcome": "passed"}}));
    let branch = forge.only_pr().branch;
    assert_eq!(run["changes"]["head"], at_origin(&world, &format!("rev-parse {branch}^")));
    mentions(&forge.only_pr().body, &["I added first."]);

    look_twice(&world);
    let pr = forge.only_pr();
    assert_eq!(pr.state, PrState::Merged(Method::Squash), "{}", message(&world));
    assert_eq!(json!(pr.expected_head), updated["changes"]["head"]);
    assert_eq!(at_origin(&world, "ls-tree --name-only main first theirs"), "first\ntheirs");
    assert_eq!(world.mock.requests().len(), 2);
}

#[test]
fn a_branch_that_is_behind_and_would_need_the_agent_is_left_for_a_person() {
    let (world, forge, _) = published("merge");
    forge.set_rules(&[Rule::UpToDate]);
    move_base(&world, "mkdir first && touch first/theirs");
    look_twice(&world);
    tick_until(&world, "it is marked", || message(&world).contains("needs a person"));
    world.last_run_has(json!({"attempts": 1}));
    assert_eq!(world.mock.requests().len(), 2);
}

#[test]
fn a_branch_that_is_behind_is_updated_even_if_its_checks_cannot_be_read() {
    let (world, forge, _) = published("merge");
    forge.set_rules(&[Rule::UpToDate]);
    forge.hide_checks();
    move_base(&world, "touch theirs");
    look_twice(&world);
    tick_until(&world, "it is updated", || world.runs()[0]["attempts"] == 2);
    world.last_run_has(json!({"state": "ok"}));
    assert_eq!(forge.requests("mergePullRequest"), 0);
}

#[test]
fn a_merge_queue_is_joined_once_whether_or_not_auto_merge_is_on() {
    for (rules, direct) in [(&[Rule::MergeQueue, Rule::AutoMerge][..], 0), (&[Rule::MergeQueue], 2)]
    {
        let (world, forge, run) = published("merge");
        forge.set_rules(rules);
        forge.fail_once("enqueuePullRequest", Fault::Refuses);
        look_twice(&world);
        if direct > 0 {
            mentions(&message(&world), &["could not join the merge queue", "502"]);
        }
        look_twice(&world);
        let pr = forge.only_pr();
        assert!(pr.is_queued, "{rules:?}: {}", message(&world));
        assert_eq!(json!(pr.expected_head), run["changes"]["head"]);
        assert_eq!(forge.requests("enqueuePullRequest"), direct);
        assert_eq!(forge.requests("enablePullRequestAutoMerge"), direct.max(1));

        forge.merge(1, Method::Squash);
        world.advance(MINUTE).tick().success();
        world.last_run_has(json!({"review": "merged", "message": null}));
    }
}
