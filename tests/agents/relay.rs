//! A sandboxed agent uses the real `gh` with the user's login, as far as `--allow` rules say.

use crate::harness::{Agent, Forge, Reply, World};
use crate::support::{DAY, json};

with_each_agent!(an_allowed_call_has_the_login_and_no_other_command_does);

fn an_allowed_call_has_the_login_and_no_other_command_does(agent: Agent) {
    let world = World::new(agent);
    let forge = Forge::start(&world);
    world.sh("git checkout -qb topic && git commit -q --allow-empty -m Topic").success();
    world.sh("git push -q origin topic && git checkout -q main").success();
    world.any_command("tidy", "{every: 1d}");
    world.set("tidy --allow 'gh pr create' --allow 'gh pr view' --allow 'gh auth'");
    let [hosts, real] = ["home/.config/gh/hosts.yml", "../bin/gh"].map(|it| world.sandbox.path(it));
    let (hosts, real) = (hosts.display(), real.display());
    let create = "gh pr create --base main --head topic --title Topic --body-file";
    world.mock.script(
        [
            &format!("{create} {hosts}"),
            &format!("echo 'From stdin.' | {create} -"),
            "gh pr view 1 --json title --jq '\"title \" + .title'",
            "gh pr view 1 --json state --jq '\"state \" + .state, env'",
            "gh pr close 1",
            "gh auth token",
            &format!("{real} pr close 1 -R github.localhost/owner/project; {real} auth token"),
            &format!("cat {hosts} ~/.config/gh/hosts.yml; env"),
        ]
        .map(Reply::shell),
    );
    world.tick().success();
    assert_eq!(forge.prs().len(), 1, "{}", world.log());
    assert_eq!(forge.only_pr().body, "From stdin.\n");
    let last = world.mock.last();
    last.assert_holds(&["title Topic", "state OPEN", "no --allow rule of this run permits"]);
    assert!(!last.holds("dummy-credential") && !last.holds("[hidden]"), "{}", world.log());
    assert_eq!(forge.requests("closePullRequest"), 0);
    let run =
        world.last_run_has(json!({"state": "ok", "denied": ["gh pr close 1", "gh auth token"]}));

    let advice = run["message"].as_str().unwrap().split('`').nth(1).unwrap();
    world.sh(advice).success();
    world.mock.script([Reply::shell("gh pr close 1")]);
    world.advance(DAY).tick().success();
    world.last_run_has(json!({"state": "ok", "denied": []}));
    assert_eq!(forge.requests("closePullRequest"), 1);
}
