//! The setup command, `.worktreeinclude`, and their rehearsal.

use super::{COMMIT, message, project};
use crate::support::*;

#[test]
fn what_setup_leaves_is_not_the_agents_work() {
    let project =
        project("--setup 'echo built >built; echo changed >>.gitignore' --verify 'test -f built'");
    has(
        &project.run_now("tidy", "test -f built"),
        json!({"state": "ok", "result": "no-change", "checkout": null, "verify": null}),
    );
    let run = project.run_now("tidy", "echo x >>code");
    has(
        &run,
        json!({"state": "ok", "checkout": null, "changes": {"commits": 1, "files": 1, "uncommitted": 0}}),
    );
}

#[test]
fn an_agent_that_commits_everything_leaves_out_what_its_tools_have_made() {
    let project = project("--setup 'mkdir .venv; touch .venv/python uv.lock' --verify true");
    project.write("pyproject.toml", "").write("app.py", "").push();
    let work = "mkdir __pycache__; touch __pycache__/app.pyc .venv/new notes own.lock";
    let run = project.run_now("tidy", &format!("{work}; git add -A; git commit -qm Work"));
    has(&run, json!({"state": "ok", "marks": [], "changes": {"uncommitted": 0}}));
    let branch = run["branch"].as_str().unwrap();
    project.sh(&format!("git diff --name-only main {branch}")).stdout("notes\nown.lock\n");
}

#[test]
fn a_failed_setup_starts_no_agent_and_gives_the_item_back() {
    let mut project = project("--setup 'touch litter; no-such-program'");
    project
        .set("tidy --off")
        .on("items", r#"{each: true, when: 'echo "[{\"for\":\"1\",\"text\":\"x\"}]"'}"#)
        .tick();
    let run = project.last_run();
    has(&run, json!({"state": "failed", "step": "setup", "checkout": null}));
    mentions(message(&run), &["the setup command exited 127", "no-such-program"]);
    assert!(project.starts().is_empty());
    assert_eq!(project.at(HOUR).set("--setup true").tick(), ["started", "off"]);
    assert_eq!(project.starts().len(), 1);
}

#[test]
fn a_setup_that_hangs_ends_at_the_deadline() {
    let run = project("--setup 'touch litter; sleep 600' --max-runtime 2s").run_now("tidy", "");
    has(&run, json!({"state": "timed-out", "step": "setup", "checkout": null}));
}

#[test]
fn a_server_from_setup_lives_until_the_run_ends() {
    let server = r#"while :; do echo serving; sleep 0.01; done & echo $! >"$DESK/server""#;
    let project = project(&format!(
        r#"--setup '{server}' --verify 'kill -0 $(cat "$DESK/server") && {{ sleep 600 & echo $! >"$DESK/left"; }}'"#
    ));
    has(&project.run_now("tidy", COMMIT), json!({"state": "ok", "verify": {"outcome": "passed"}}));
    assert!(!is_alive(&project.read("../server")) && !is_alive(&project.read("../left")));
}

#[test]
fn only_ignored_regular_files_that_match_are_copied() {
    let project = project("--publish commit");
    project.write(".gitignore", ".env\nnode_modules/\n*.key\ncache/\n").push();
    project.write(".worktreeinclude", "\u{feff}# secrets\r\n.env\r\n*.key\r\nplain\r\ncache/\r\n");
    for file in [
        ".env",
        "app/.env",
        "node_modules/x/.env",
        "node_modules/y/index.js",
        "plain",
        "cache/a/b",
        "-odd name.key",
    ] {
        project.write(file, "x");
    }
    project.link("link.key", "/etc/passwd").sh("mkfifo pipe.key").success();
    let list = "for f in .env app/.env node_modules plain cache/a/b ./*.key; do test ! -e \"$f\" || echo \"$f\"; done";
    let run = project.run_now("tidy", list);
    has(
        &run,
        json!({"answer": ".env\napp/.env\ncache/a/b\n./-odd name.key", "result": "no-change", "checkout": null}),
    );
    project.sh("jsc-runs --log last").prints(&["not copied", "link.key"]);
}

#[test]
fn a_pattern_keeps_only_an_escaped_space_at_its_end() {
    let project = project("--publish commit");
    project.write(".gitignore", "*key*\n").push();
    project.write("a.key", "x").write("b.key ", "x").write("b.key", "x");
    project.write(".worktreeinclude", "a.key  \nb.key\\  \n");
    has(&project.run_now("tidy", "printf '[%s]' *key*"), json!({"answer": "[a.key][b.key ]"}));
}

#[test]
fn a_worktreeinclude_that_cannot_be_read_fails_the_checkout_by_name() {
    let project = project("--publish commit");
    for (make, cause) in [("mkfifo", "not a regular file"), (r"printf '.env\0' >", "NUL")] {
        project.sh(&format!("rm -f .worktreeinclude; {make} .worktreeinclude")).success();
        let run = project.run_now("tidy", "");
        has(&run, json!({"state": "failed", "step": "checkout", "checkout": null}));
        mentions(message(&run), &[".worktreeinclude", cause]);
    }
}

#[test]
fn a_copy_never_follows_a_link_out_of_the_worktree() {
    let project = project("--publish commit");
    project.mkdir("../outside").link("conf", project.path("../outside").to_str().unwrap());
    project.push();
    project.sh("git rm -q conf").success();
    project.write("conf/.env", "x").write(".worktreeinclude", ".env\n");
    has(&project.run_now("tidy", ""), json!({"state": "ok"}));
    assert!(!project.path("../outside/.env").exists());
}

#[test]
fn the_rehearsal_runs_both_lines_on_a_throwaway_checkout() {
    let project = project("--setup 'touch built' --verify 'test -f built'");
    project
        .sh("jsc-tick --rehearse")
        .success()
        .prints(&["the setup and verify commands pass on origin/main"]);
    project
        .set("--verify 'echo 2 tests failed; exit 1'")
        .sh("jsc-tick --rehearse")
        .code(1)
        .prints(&["the verify command exited 1: 2 tests failed"]);
    project
        .set("--setup 'exit 4'")
        .sh("jsc-tick --rehearse")
        .code(1)
        .prints(&["the setup command exited 4"]);
    assert_eq!(project.checkouts(), 0);
    assert!(!project.path("built").exists() && project.starts().is_empty());
}

#[test]
fn a_rows_commands_rank_between_the_jobs_and_the_projects() {
    let project = project("--verify 'echo project' --protect a");
    project.on("shared", "{every: 1d, verify: echo row, setup: echo ready, protect: [b, c]}");
    project.sh("jsc-set shared --on").prints(&[
        "echo row",
        "echo ready",
        "protected paths: a, b, c",
    ]);
    let edit_skill = "sed -i.old s/row/edited/ .claude/skills/shared/SKILL.md";
    has(&project.run_now("shared", edit_skill), json!({"verify": {"line": "echo row"}}));
    has(
        &project.set("shared --verify 'echo own'").run_now("shared", COMMIT),
        json!({"verify": {"line": "echo own"}}),
    );
}
