//! A Node project from rehearsal to push, with the real `npm ci` and `npm test` and no network.

use crate::harness::{Agent, Reply, World, provide};
use crate::support::{Checks, json};

with_each_agent!(a_project_is_set_up_fixed_and_published);

const TEST: &str = r#"const assert = require("assert");
const name = require("fs").readFileSync(".env", "utf8").trim().split("=")[1];
assert.strictEqual(require("./greet")(name), "HELLO ADA");
console.log("the greeting is right");
"#;

/// The source of `greet.js`, which passes the test if this word is `hello`.
fn greet(word: &str) -> String {
    format!(r#"module.exports = (name) => require("shout")("{word} " + name);"#)
}

/// A project whose test needs a dependency from a tarball, and a `.env` that git ignores.
fn world(agent: Agent) -> World {
    let world = World::new(agent);
    provide(&world.sandbox, &["npm"]);
    let sandbox = &world.sandbox;
    sandbox.write("home/.npmrc", "offline=true\naudit=false\nfund=false\nupdate-notifier=false\n");
    sandbox.write("shout/package.json", r#"{"name": "shout", "version": "1.0.0"}"#);
    sandbox.write("shout/index.js", "module.exports = (text) => text.toUpperCase();\n");
    let package = json!({
        "name": "greeter", "version": "1.0.0", "scripts": {"test": "node test.js"},
        "dependencies": {"shout": "file:shout-1.0.0.tgz"},
    });
    world.write("package.json", package.to_string()).write("test.js", TEST);
    world.write("greet.js", greet("HELLO")).write(".gitignore", ".env\nnode_modules/\n");
    world.write(".env", "NAME=ada\n");
    world.sh("npm pack ../shout && npm install --package-lock-only").success();
    world.any_command("tidy", "{every: 1d}").set("--verify 'npm test' --publish branch");
    world
}

fn a_project_is_set_up_fixed_and_published(agent: Agent) {
    let world = world(agent);
    let rehearse = || world.sh("jsc-tick --rehearse");
    world.set("--setup 'npm ci'");
    rehearse().code(1).prints(&["the verify command exited 1"]);
    world.write(".worktreeinclude", ".env\n").push();
    rehearse().success().prints(&["the setup and verify commands pass on origin/main"]);
    assert!(world.mock.requests().is_empty());

    let edit = |word| Reply::shell(&format!("echo '{}' > greet.js", greet(word)));
    world.mock.script([edit("helo"), Reply::text("Lower the greeting's case")]);
    world.mock.script([edit("hello"), Reply::shell("npm test"), Reply::text("I fixed my typo.")]);
    world.tick().success();
    world.mock.last().assert_holds(&["HELO ADA", "the greeting is right"]);
    let run = world.last_run_has(json!({
        "state": "ok", "denied": [], "answer": "I fixed my typo.",
        "changes": {"commits": 2, "files": 1, "uncommitted": 0},
        "verify": {"outcome": "passed", "line": "npm test", "rounds": 2, "old_tests": null},
    }));
    world.sh("jsc-runs --log last").prints(&["added 1 package"]);

    let (origin, branch) = ("git -C ../remote.git", &run["branch"]);
    world.sh(&format!("{origin} diff --name-only main {branch}")).stdout("greet.js\n");
    world.sh(&format!("{origin} show {branch}:greet.js")).stdout(greet("hello") + "\n");
    world.wait_until_quiet();
    assert_eq!(world.checkouts(), "");
    assert!(!world.sandbox.path("repo/node_modules").exists());
}
