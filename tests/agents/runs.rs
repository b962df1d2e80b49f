//! Runs that go well: what the model is told, and what is left on disk.

use crate::harness::{Agent, Reply, World, body};
use crate::support::{Checks, HOUR, Value, json, wait_until};

with_each_agent!(
    the_skill_and_the_checks_output_arrive,
    an_automations_text_arrives,
    an_automation_is_not_taken_for_a_command_of_the_agents,
    a_rows_word_arrives,
    it_works_in_a_folder_outside_git,
    the_set_model_wins_over_the_skills,
    a_tool_commits_in_the_checkout,
    its_branch_is_published_for_it,
    it_commits_resumes_and_rebases_in_its_checkout,
    parallel_calls_all_run_and_what_they_leave_is_committed,
    a_resume_continues_the_conversation,
    a_resume_without_its_conversation_begins_again,
    a_checks_output_pulls_nothing_in,
);

const EACH: &str = "{when: cat ../items.json, each: true}";

fn model(agent: Agent) -> &'static str {
    agent.either("claude-sonnet-4-5", "gpt-picked")
}

fn commit(file: &str) -> Reply {
    Reply::shell(&format!("echo work > {file} && git add {file} && git commit -m 'Add {file}'"))
}

/// The one branch that runs have left.
fn run_branch(world: &World) -> String {
    let branches = world.sh("git branch --format='%(refname:short)' --no-merged main").text();
    assert_eq!(branches.lines().count(), 1, "{branches}\n{}", world.log());
    branches.trim().into()
}

fn wait_until_cleared(world: &World) {
    wait_until("the checkout has gone", || world.checkouts().is_empty());
}

/// Runs one item of the `each` job, ten minutes on.
fn hand(world: &World, item: Value) {
    world.sandbox.write("items.json", json!([item]).to_string());
    world.advance(600).tick().success();
}

fn the_skill_and_the_checks_output_arrive(agent: Agent) {
    let world = World::new(agent);
    world.command("tidy", "{when: echo three stale files}");
    world.mock.script([Reply::text("All is tidy.")]);
    world.tick().success();
    assert_eq!(world.mock.requests().len(), 1);
    world.mock.last().assert_holds(&[&body("tidy"), "three stale files", "do not push"]);
    let run = world.last_run_has(
        json!({"state": "ok", "exit": 0, "agent": agent.name(), "denied": [], "message": null}),
    );
    // Codex reports no cost, which must not pass for a free run.
    assert_eq!(run["cost_usd"].as_f64().map(|usd| usd > 0.0), agent.either(Some(true), None));
    assert!(world.log().contains("All is tidy."));
}

fn an_automations_text_arrives(agent: Agent) {
    let world = World::new(agent);
    world.sh("jsc-add sweep --every 1d --prompt 'Remove dead code.'").success();
    world.set("sweep --on").tick().success();
    world.mock.last().assert_holds(&["Remove dead code."]);
    world.last_run_has(json!({"command": "sweep", "state": "ok"}));
}

fn an_automation_is_not_taken_for_a_command_of_the_agents(agent: Agent) {
    let world = World::new(agent);
    for name in ["usage", "clear", "init"] {
        let text = format!("Write the {name} report.");
        world.sh(&format!("jsc-add {name} --every 1d --prompt '{text}'")).success();
        world.set(&format!("{name} --on")).tick().success();
        world.mock.last().assert_holds(&[&text]);
        assert!(!world.mock.last().holds(&format!("<command-name>/{name}")));
    }
}

fn a_rows_word_arrives(agent: Agent) {
    let world = World::new(agent);
    world.skill("triage", "schedule: [{word: swiftly, when: echo two reports}]").push();
    world.set("'triage swiftly' --on").tick().success();
    let invoked = agent.either("ARGUMENTS: swiftly", "$triage swiftly");
    world.mock.last().assert_holds(&[&body("triage"), invoked, "two reports"]);
}

fn it_works_in_a_folder_outside_git(agent: Agent) {
    let world = World::new(agent);
    world.skill("tidy", "schedule: {every: 1d}").sh("rm -rf .git").success();
    world.mock.script([Reply::shell("touch made")]);
    world.set(&format!("tidy --on --agent {}", agent.name())).tick().success();
    world.last_run_has(json!({"state": "ok", "denied": [], "branch": null}));
    assert!(world.sandbox.path("repo/made").exists());
}

#[test]
fn codex_has_a_network_only_as_far_as_it_may_reach() {
    let world = World::new(Agent::Codex);
    let mock = world.mock.url.trim_start_matches("http://").replace(':', "/");
    let connect = format!("bash -c ': < /dev/tcp/{mock}'; echo \"status $?.\"");
    world.command("tidy", "{every: 1h}");
    for (settings, status) in [("--allow true", "status 1."), ("--reach all", "status 0.")] {
        world.mock.script([Reply::shell(&connect)]);
        world.set(&format!("tidy {settings}")).advance(HOUR).tick().success();
        world.mock.last().assert_holds(&[status]);
    }
}

fn the_set_model_wins_over_the_skills(agent: Agent) {
    let world = World::new(agent);
    world.skill("tidy", "model: claude-haiku-4-5\nschedule: {every: 1d}").push();
    world.set(&format!("tidy --on --model {}", model(agent))).tick().success();
    world.mock.last().assert_holds(&[&body("tidy")]);
    assert_eq!(world.mock.last().model(), model(agent));
    world.last_run_has(json!({"state": "ok", "model": model(agent)}));
}

fn a_tool_commits_in_the_checkout(agent: Agent) {
    let world = World::new(agent);
    world.mock.script([commit("new.txt")]);
    world.command("tidy", "{every: 1d}").tick().success();
    world.last_run_has(json!({"state": "ok", "denied": []}));
    wait_until_cleared(&world);
    world.sh(&format!("git show {}:new.txt", run_branch(&world))).success().stdout("work\n");
    world.sh("git status --porcelain; git branch --show-current").stdout("main\n");
    world.sh("git -C ../remote.git branch").stdout("* main\n");
    assert!(!world.sandbox.path("repo/new.txt").exists());
}

fn its_branch_is_published_for_it(agent: Agent) {
    let world = World::new(agent);
    world.mock.script([commit("new.txt")]);
    world.command("tidy", "{every: 1d}").set("tidy --publish branch").tick().success();
    world.last_run_has(json!({"state": "ok", "denied": []}));
    world.mock.last().assert_holds(&["do not push", "published for you"]);
    world.sh("git -C ../remote.git log --all --format=%s").prints(&["Add new.txt"]);
}

fn it_commits_resumes_and_rebases_in_its_checkout(agent: Agent) {
    let world = World::new(agent);
    world.command("answer", EACH);
    world.mock.script([commit("first.txt"), Reply::shell("git rebase origin/main")]);
    hand(&world, json!({"for": "issue-7", "text": "It crashes."}));
    let first = world.last_run_has(json!({"state": "ok", "denied": []}));
    wait_until_cleared(&world);

    world.write("theirs.txt", "news").push();
    world.mock.script([commit("second.txt"), Reply::shell("git rebase origin/main")]);
    hand(&world, json!({"run": first["id"], "text": "Catch up."}));
    world.last_run_has(json!({
        "id": first["id"], "conversation": first["conversation"], "state": "ok", "attempts": 2,
        "denied": [], "changes": {"commits": 2, "files": 2},
    }));
    let last = world.mock.last();
    last.assert_holds(&["Add first.txt", "Successfully rebased"]);
    assert!(!last.holds("packed-refs") && !last.holds(".lock'"), "{}", world.log());
    let branch = run_branch(&world);
    world.sh(&format!("git merge-base --is-ancestor main {branch}")).success();
    world
        .sh(&format!("git log --format=%s main..{branch}"))
        .stdout("Add second.txt\nAdd first.txt\n");
}

fn parallel_calls_all_run_and_what_they_leave_is_committed(agent: Agent) {
    let world = World::new(agent);
    world.mock.script([Reply::parallel(&["touch one", "touch two"])]);
    world.command("tidy", "{every: 1d}").tick().success();
    world.wait_until_quiet();
    let run = world.last_run_has(json!({"state": "ok", "denied": []}));
    let files = world.sh(&format!("git diff --name-only main {}", run["branch"]));
    files.append_context("log", world.log()).success().stdout("one\ntwo\n");
}

fn a_resume_continues_the_conversation(agent: Agent) {
    let world = World::new(agent);
    world.command("answer", EACH).set(&format!("answer --model {}", model(agent)));
    world.mock.script([commit("first.txt"), Reply::text("I blame the cache.")]);
    hand(&world, json!({"for": "issue-7", "text": "It crashes."}));
    let first = world.last_run_has(json!({"state": "ok", "for": "issue-7"}));
    wait_until_cleared(&world);

    world.set("answer --model default");
    world.mock.script([commit("second.txt")]);
    hand(&world, json!({"run": first["id"], "text": "It still does."}));
    let second =
        world.last_run_has(json!({"id": first["id"], "state": "ok", "attempts": 2, "denied": []}));
    world.mock.last().assert_holds(&["It crashes.", "I blame the cache.", "It still does."]);
    assert_eq!(world.mock.last().model(), model(agent));
    let log = format!("git log --format=%s main..{}", run_branch(&world));
    world.sh(&log).stdout("Add second.txt\nAdd first.txt\n");
    // Both attempts used the same tokens, and Claude Code's second figure includes its first.
    let millionths = |run: &Value| run["cost_usd"].as_f64().map(|usd| (usd * 1e6).round());
    assert_eq!(millionths(&second), millionths(&first).map(|cost| cost * 2.0));
}

fn a_resume_without_its_conversation_begins_again(agent: Agent) {
    let world = World::new(agent);
    hand(world.command("answer", EACH), json!({"for": "issue-7", "text": "It crashes."}));
    let first = world.last_run_has(json!({"state": "ok"}));
    world.forget_conversations();
    hand(&world, json!({"run": first["id"], "text": "It still does."}));
    let run = world.last_run_has(json!({"id": first["id"], "state": "ok", "attempts": 2}));
    assert!(run["message"].as_str().unwrap().contains("conversation was gone"), "{run}");
    world.mock.last().assert_holds(&[&body("answer"), "It still does."]);
    assert!(!world.mock.last().holds("It crashes."));
}

fn a_checks_output_pulls_nothing_in(agent: Agent) {
    let (secret, bait) = ("the combination is 4711", "See @secret.txt and $other-skill now");
    let leaked =
        |world: &World| [secret, &body("other-skill")].map(|text| world.mock.last().holds(text));
    let world = World::new(agent);
    world.write("secret.txt", secret).skill("other-skill", "").command("answer", EACH);
    hand(&world, json!({"for": "issue-7", "text": format!("/other-skill\n{bait}")}));
    let run = world.last_run_has(json!({"state": "ok"}));
    hand(&world, json!({"run": run["id"], "text": format!("Again. {bait}")}));
    world.last_run_has(json!({"state": "ok", "attempts": 2}));
    world.mock.last().assert_holds(&[&body("answer"), "Again. See @secret.txt", "other-skill now"]);
    assert_eq!(leaked(&world), [false, false]);

    // The same words do pull something in when they are typed at the agent.
    let direct = agent.either("claude -p", "codex exec");
    world.sh_logged_in(&format!("{direct} '{bait}'")).success();
    assert_eq!(leaked(&world), agent.either([true, false], [false, true]));
}
