//! `jsc-tick --rehearse` asks the real agents whether they are logged in.

use crate::harness::{Agent, World};
use crate::support::{Checks, json};

with_each_agent!(it_tells_logged_in_from_out_and_spends_nothing);

fn it_tells_logged_in_from_out_and_spends_nothing(agent: Agent) {
    let world = World::new(agent);
    world.command("tidy", "{when: echo work}");
    let ready = agent.either("claude is logged in", "CODEX_API_KEY is set");
    world.sh("jsc-tick --rehearse").success().prints(&[ready, "is version", "its skill is in"]);

    // A key in this shell alone is one that the clock will not have.
    let line = "ANTHROPIC_API_KEY=dummy CODEX_API_KEY=dummy jsc-tick --rehearse";
    let login = agent.either("claude auth login", "codex login");
    world.log_out().sh(line).code(1).prints(&["FAIL tidy", "is not logged in", login]);

    assert!(world.mock.requests().is_empty());
    world.sh("jsc-runs").json_has(json!({"runs": []}));
}

#[test]
fn it_refuses_an_agent_that_is_too_old() {
    let world = World::new(Agent::Codex);
    world.command("tidy", "{every: 1d}").set("--sandbox off");
    world.sandbox.script("codex", "echo codex-cli 0.99.0");
    world.sh("jsc-tick --rehearse").code(1).prints(&["is version 0.99.0, but jsc needs 0.177.3"]);
}

#[test]
fn it_finds_the_login_that_codex_stores() {
    let world = World::new(Agent::Codex);
    world.command("tidy", "{every: 1d}").log_out();
    world.sh("echo dummy-credential | codex login --with-api-key").success();
    world.sh("jsc-tick --rehearse").success().prints(&["codex is logged in"]);
    world.tick().success();
    world.last_run_has(json!({"state": "ok"}));
}
