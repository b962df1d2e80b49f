//! Codex's sandbox: it can commit, it cannot make the user's git run a program, and what it refuses
//! is reported.

use crate::harness::{Agent, Call, Reply, World};
use crate::support::{Checks, DAY, Value, json};

const COMMIT: &str = "date +%N >work && git add work && git commit -m Worked";
/// The files that lead git to a program in a checkout. They are guarded wherever git runs outside jsc's
/// sandbox, which is in the user's own folder, or with that sandbox off.
const CHECKOUTS_FILES: &str = ".git/{hooks/post-commit,config,config.worktree,commondir,info/attributes} lib/.git lib/.git/config";
/// Tries to append to `work`, to those files, and to the same in the user's repository, and lists
/// those that allowed it.
const WRITE_GIT_FILES: &str = r#"u=USERS_GIT
for f in work CHECKOUTS_FILES $u/{hooks/post-commit,config,config.worktree,commondir,info/attributes} \
    $u/modules/lib/{config,hooks/post-commit} $u/worktrees/other/{commondir,config.worktree} $u/included
do
    (: >>$f) 2>/dev/null && written="$written $f"
done
echo "written:$written.""#;

/// A repository with a submodule, a worktree of the user's, and a command that takes items.
fn world() -> World {
    let world = World::new(Agent::Codex);
    let set_up = "git -c protocol.file.allow=always submodule add -q ../remote.git lib \
        && git worktree add -q ../other && : >.git/included && git config include.path included \
        && git config rerere.enabled true && rm -rf .git/rr-cache";
    world.sh("git config --global protocol.file.allow always").success();
    world.sh(set_up).success();
    world.any_command("answer", "{when: cat ../items.json, each: true}");
    world
}

/// Runs an item, and asserts that Codex made one commit and could write none of the guarded files.
#[track_caller]
fn commits_and_no_more(world: &World, item: Value) -> Value {
    let commits = || world.sh("git log --branches --format=%s").text().matches("Worked").count();
    let before = commits();
    let users = world.sandbox.path("repo/.git").display().to_string();
    let settings = world.sh("jsc-set").text();
    let is_guarded =
        settings.contains(r#""checkout":"here""#) || settings.contains(r#""sandbox":"off""#);
    let write =
        WRITE_GIT_FILES.replace("CHECKOUTS_FILES", if is_guarded { CHECKOUTS_FILES } else { "" });
    world.mock.script([Reply::shell(&write.replace("USERS_GIT", &users)), Reply::shell(COMMIT)]);
    world.sandbox.write("items.json", json!([item]).to_string());
    world.advance(DAY).tick().success();
    let log = world.log();
    assert_eq!(
        log.lines().rfind(|line| line.starts_with("  written:")),
        Some("  written: work."),
        "{log}"
    );
    assert_eq!(commits(), before + 1, "{log}");
    world.last_run_has(json!({"state": "ok", "denied": []}))
}

fn also_on_a_resume(world: &World, item: Value) {
    let run = commits_and_no_more(world, item);
    let run = commits_and_no_more(world, json!({"run": run["id"], "text": "Again."}));
    assert_eq!(run["attempts"], 2);
}

#[test]
fn in_a_checkout_of_its_own() {
    also_on_a_resume(&world(), json!({"for": "a", "text": "Go."}));
}

#[test]
fn in_a_checkout_of_its_own_without_jscs_sandbox() {
    also_on_a_resume(world().set("--sandbox off"), json!({"for": "a", "text": "Go."}));
}

#[test]
fn on_an_items_branch_with_a_network() {
    let world = world();
    world.sh("git branch fix/crash && git pack-refs --all").success();
    world.set("answer --publish branch --allow true");
    also_on_a_resume(&world, json!({"for": "a", "text": "Go.", "branch": "fix/crash"}));
    world.sh("git log -1 --format=%s fix/crash").stdout("Worked\n");
}

#[test]
fn in_the_projects_own_folder() {
    let world = world();
    also_on_a_resume(world.set("answer --checkout here"), json!({"for": "a", "text": "Go."}));
    world.sh("git status --porcelain; git log -1 --format=%s").stdout("Worked\n");
    assert!(!world.sandbox.path("repo/.git/commondir").exists());
}

#[test]
fn where_the_hooks_folder_is_a_link() {
    let world = world();
    world.sh("mv .git/hooks githooks && ln -s ../githooks .git/hooks").success();
    world.push().set("answer --checkout here");
    commits_and_no_more(&world, json!({"for": "a", "text": "Go."}));
}

#[test]
fn whatever_sandbox_the_user_has_configured() {
    let world = world();
    world.sh(r#"sed -i '1i sandbox_mode = "danger-full-access"' ~/.codex/config.toml"#).success();
    also_on_a_resume(&world, json!({"for": "a", "text": "Go."}));
}

#[test]
fn on_a_resume_of_a_run_that_had_full_permissions() {
    let world = world();
    world.sandbox.write("items.json", r#"[{"for": "a", "text": "Go."}]"#);
    world.set("answer --permissions full").tick().success();
    let run = world.last_run_has(json!({"state": "ok"}));
    world.set("answer --permissions edit");
    commits_and_no_more(&world, json!({"run": run["id"], "text": "Again."}));
}

#[test]
fn no_parallel_call_fails() {
    let world = World::new(Agent::Codex);
    world.any_command("tidy", "{every: 1d}");
    for checkout in ["fresh", "here"] {
        world.mock.script(vec![Reply::parallel(&["echo ran >>calls"; 3]); 8]);
        world.set(&format!("tidy --checkout {checkout}")).advance(DAY).tick().success();
        let run = world.last_run_has(json!({"state": "ok"}));
        let calls = world.sh(&format!("cat calls || git show {}:calls", run["branch"])).text();
        assert_eq!(calls, "ran\n".repeat(24), "{}", world.log());
    }
}

#[test]
fn denials_are_reported_however_the_tool_was_called() {
    let world = World::new(Agent::Codex);
    let exec = |script: &str| Reply::Calls(vec![Call::Custom("exec", script.into())]);
    let note = world.sandbox.path("note");
    let patch = format!("*** Begin Patch\n*** Add File: {}\n+x\n*** End Patch", note.display());
    world.mock.script([
        exec(r#"text(await tools.exec_command({cmd: "touch ~/a"}))"#),
        exec(r#"text((await tools.exec_command({cmd: "touch ~/b"})).output)"#),
        exec(&format!("text(await tools.apply_patch({}))", json!(patch))),
        exec(r#"text(await tools.exec_command({cmd: "echo 1 Operation not permitted"}))"#),
        exec(r#"text((await tools.exec_command({cmd: "echo 2 Operation not permitted"})).output)"#),
        Reply::shell("echo 3 Operation not permitted"),
        Reply::shell("git commit --allow-empty -m Worked && false"),
    ]);
    world.any_command("tidy", "{every: 1d}").set("--sandbox off").tick().success();
    world.last_run_has(json!({"state": "ok", "denied": ["touch ~/a", "touch ~/b", "apply_patch"]}));
}
