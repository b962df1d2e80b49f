mod editable;
mod files;
mod rows;

use crate::support::fixtures::scheduled;
use crate::support::{Checks, Sandbox, Value, json};

/// A document with this one job, and nothing unreadable.
fn listed(command: Value) -> Value {
    json!({"commands": [command], "unreadable": []})
}

/// A document with this one refusal, and no job.
fn refused(entry: Value) -> Value {
    json!({"commands": [], "unreadable": [entry]})
}

#[test]
fn the_document_has_every_key() {
    let sandbox = Sandbox::new();
    sandbox
        .skill("triage", "{word: quick, every: 6h}")
        .skill("tidy", "\n- every: 1h\n- word: b\n  evry: 2h");
    sandbox.sh("jsc-schedule .").success().json_has(json!({
        "root": sandbox.path(""),
        "commands": [{
            "name": "triage quick", "skill": "triage", "description": null,
            "file": ".claude/skills/triage/SKILL.md", "dir": ".claude/skills", "dirs": [".claude/skills"],
            "every": "6h", "every_seconds": 21600, "cron": null, "timezone": null, "when": null,
            "waits_for": null, "check_every_seconds": null, "each": false, "cap": 1,
            "max_runtime_seconds": null, "agent": null, "model": null, "able_agents": ["claude-code"],
            "home_agent": "claude-code", "prompt": "/triage quick", "text": null, "editable": false,
        }],
        "unreadable": [{
            "skill": "tidy", "own": false, "file": ".claude/skills/tidy/SKILL.md", "code": "unknown-key",
            "key": "evry", "row": 2, "line": 5,
        }],
        "clashes": [], "problems": [],
    }));
}

#[test]
fn the_root_is_the_nearest_repository_unless_one_is_named() {
    let sandbox = Sandbox::new();
    sandbox
        .mkdir(".git")
        .mkdir("src/deep")
        .write("linked/.git", "gitdir: elsewhere")
        .mkdir("linked/src");
    for (line, root) in [
        ("cd src/deep; jsc-schedule", ""),
        ("cd linked/src; jsc-schedule", "linked"),
        ("jsc-schedule src/", "src"),
    ] {
        sandbox.sh(line).success().json_has(json!({"root": sandbox.path(root)}));
    }
}

#[test]
fn one_skill_is_named_by_where_it_lies() {
    let sandbox = Sandbox::new();
    for (path, argument, name, dir) in [
        ("drafts/tidy/SKILL.md", "", "tidy", ".claude/skills"),
        ("drafts/sweep.md", "", "sweep", ".claude/skills"),
        (".agents/skills/lint/SKILL.md", "", "lint", ".agents/skills"),
        ("any.md", "--name piped - <", "piped", ".claude/skills"),
    ] {
        let run = sandbox
            .write(path, scheduled("{every: 1h}"))
            .sh(&format!("jsc-schedule {argument} {path}"));
        run.success().json_has(json!({"root": null, "commands": [{"name": name, "dir": dir}]}));
    }
    sandbox.sh("cd drafts/tidy; jsc-schedule SKILL.md").json_has(listed(json!({"name": "tidy"})));
    sandbox.sh("jsc-schedule --name x - <any.md").json_has(listed(json!({"file": "-"})));
}

#[test]
fn strict_speaks_like_a_compiler() {
    let sandbox = Sandbox::new();
    sandbox.skill("good", "{every: 1h}").sh("jsc-schedule . --strict").success().stderr("");
    sandbox.skill("typo", "\n  evry: 1h").sh("jsc-schedule .").success();
    sandbox.sh("jsc-schedule . --strict").code(1).says(&[
        ".claude/skills/typo/SKILL.md:3: ",
        "evry",
        "every",
    ]);
}

#[test]
fn match_selects_one_job_or_prints_nothing() {
    let sandbox = Sandbox::new();
    sandbox.skill("triage", "[{every: 1d}, {word: quick, every: 1h}]");
    for (prompt, name) in [("/triage quick", "triage quick"), ("/triage quick now", "triage")] {
        sandbox
            .sh(&format!("jsc-schedule . --match '{prompt}'"))
            .json_has(listed(json!({"name": name})));
    }
    sandbox.sh("jsc-schedule . --match /other").success().silent();
}

#[test]
fn a_source_without_a_selecting_flag_is_always_due() {
    let sandbox = Sandbox::new();
    for (when, always) in [
        ("jsc-tasks", true),
        ("jsc-heartbeat --max-age 60", true),
        ("/usr/local/bin/jsc-schedule", true),
        ("jsc-tasks --failing", false),
        ("jsc-tasks --state=paused", false),
        ("jsc-heartbeat --stale", false),
        ("jsc-tasks | grep backup", false),
        ("echo jsc-tasks", false),
    ] {
        let problems = if always { json!([{"code": "always-due"}]) } else { json!([]) };
        let run = sandbox.skill("watch", &format!("\n  when: {when}")).sh("jsc-schedule .");
        run.success().json_has(json!({"commands": [{"when": when}], "problems": problems}));
    }
}
