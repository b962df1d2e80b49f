//! The skill, as `make install-skill` leaves it, in a person's own session.

use crate::harness::{Agent, Reply, World, provide};
use crate::support::{Checks, json};

const HEADING: &str = "# The fleet";
const STATUS: &str = "jsc-status --fleet --line";

fn installed(agent: Agent) -> World {
    let world = World::new(agent);
    provide(&world.sandbox, &["make", "install", "uname", "find"]);
    let folder = agent.either("", "SKILLDIR=$HOME/.agents/skills");
    world.sh(&format!("make -C '{}' install-skill {folder}", env!("CARGO_MANIFEST_DIR"))).success();
    world
}

/// The command in each row of the skill's table.
fn commands() -> Vec<String> {
    let rows =
        include_str!("../../skill/jsc/SKILL.md").lines().filter(|line| line.starts_with('|'));
    rows.filter_map(|row| Some(row.split('`').nth(1)?.replace("FILE", "note.md"))).collect()
}

/// Has a session with the gate take these turns. No permission is given beyond the skill's own.
fn session(world: &World, prompt: &str, replies: impl IntoIterator<Item = Reply>) {
    world.sh("jsc-ctl hook > ~/.claude/settings.json").success();
    world.mock.script(replies);
    let line = format!("claude -p --output-format json --permission-mode manual {prompt}");
    let ended = world.sh_logged_in(&line).success();
    ended.json_has(json!({"result": "Done.", "permission_denials": []}));
}

#[test]
fn every_command_in_it_runs_unasked_but_the_one_that_queues() {
    let world = installed(Agent::Claude);
    world.write("note.md", "## Standing rules\nMind the cache.\n");
    // Queueing a task needs the person's approval.
    let free: Vec<_> = commands().into_iter().filter(|line| !line.contains("TASK")).collect();
    session(&world, "/jsc", free.iter().map(|line| Reply::shell(line)));
    world.mock.last().assert_holds(&[
        HEADING,
        "sessions 1 (1 live",
        "Nothing new starts until",
        "No pause is in force.",
        "Nothing starts before",
        "jsc-start --from BRIEF` begins",
    ]);
    world.sh("grep -rh 'Mind the cache' ../jsc").stdout("Mind the cache.\n");
}

#[test]
fn it_tells_what_the_agents_did_last_night_and_decides_on_nothing_unasked() {
    let world = installed(Agent::Claude);
    let commit = "touch note && git add note && git commit -m 'Add a note'";
    world.mock.script([Reply::shell(commit), Reply::text("The note was missing.")]);
    world.command("tidy", "{every: 1d}").set("--verify 'test -f note'").tick().success();

    let looks = [&*commands()[0], "jsc-review --all show 1 -p"].map(Reply::shell);
    session(&world, "'/jsc what did the agents do last night?'", looks);
    let said = ["passed", "Add a note", "The note was missing.", "diff --git a/note b/note"];
    world.mock.last().assert_holds(&said);

    world.mock.script([Reply::shell("jsc-review --all merge 1")]);
    let ended = world.sh_logged_in("claude -p --output-format json --permission-mode manual /jsc");
    ended.json_has(json!({"permission_denials": [{"tool_name": "Bash"}]}));
    world.last_run_has(json!({"review": "open"}));
}

#[test]
fn the_model_can_load_it_and_resume_during_a_pause() {
    let world = installed(Agent::Claude);
    world.sh("jsc-ctl pause").success();
    let load = Reply::tool("Skill", json!({"skill": "jsc"}));
    let replies = [load, Reply::shell(STATUS), Reply::shell("jsc-ctl resume")];
    // A person is asked before the model may load a skill that grants tools.
    session(&world, "'carry on' '--allowedTools=Skill(jsc)'", replies);
    world.mock.requests()[0].assert_holds(&["Report on or control all the agents"]);
    world.mock.last().assert_holds(&[HEADING, "sessions 1", "No pause is in force."]);
    assert!(!world.sandbox.path("jsc/fleet/pause.json").exists());
}

#[test]
fn codex_loads_it_and_gets_a_status_and_the_nights_results() {
    let world = installed(Agent::Codex);
    world.mock.script([Reply::shell("touch note && git add note && git commit -m 'Add a note'")]);
    world.command("tidy", "{every: 1d}").tick().success();
    // Codex uses a login shell, whose PATH is the system's.
    world.sh("echo \"PATH=$PATH\" > ~/.bash_profile").success();
    let looks = [STATUS, "jsc-review --all", "jsc-review --all show 1 -p"];
    world.mock.script(looks.map(Reply::shell));
    world.sh_logged_in("codex exec '$jsc status'").success();
    world.mock.last().assert_holds(&[
        HEADING,
        "sessions 0",
        "repo     1    tidy",
        "diff --git a/note b/note",
    ]);
}
