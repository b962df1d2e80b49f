//! A night goes on through an outage halfway, and through a usage limit with `--fallback`.

use super::explains;
use crate::support::*;

/// Stand-ins for both agents, which note their arguments and print `$DESK/NAME.events`.
pub(crate) fn with_agents(settings: &str) -> Project {
    let project = Project::new();
    for name in ["claude", "codex"] {
        let lines = format!(
            r#"[ "$1" != agents ] || {{ echo []; exit; }}
            echo {name} "$@" | tr -d '\n' >>"$DESK/calls"; echo >>"$DESK/calls"
            cat >"$DESK/told"; . "$DESK/job"; cat "$DESK/{name}.events""#
        );
        project.script(name, &lines);
    }
    project.write("../codex.events", "{\"type\":\"turn.completed\"}\n");
    project.set(&format!("--runner default {settings}"));
    project
}

/// Has Claude Code's stand-in end with this result, after a first word or without one.
pub(crate) fn claude_ends(project: &Project, has_spoken: bool, result: &Value) {
    let mut events = vec![json!({"type": "system", "subtype": "init", "session_id": "talk"})];
    if has_spoken {
        events.push(json!({"type": "assistant", "message": {"content": []}}));
    }
    events.push(result.clone());
    let lines = Vec::from_iter(events.iter().map(|event| format!("{event}\n")));
    project.write("../claude.events", lines.concat());
}

pub(crate) fn done() -> Value {
    json!({"type": "result", "result": "Done."})
}

pub(crate) fn error(kind: &str) -> Value {
    json!({"type": "result", "is_error": true, "result": "API Error", "api_error": kind})
}

#[test]
fn after_an_outage_halfway_the_same_conversation_goes_on_and_keeps_its_slot() {
    let mut project = with_agents("--retries 2");
    claude_ends(&project, true, &error("connection_failed"));
    project.job("touch first").sh("jsc-queue One. && jsc-queue Two.").success();
    project.tick();
    explains(&project.last_run(), &["API Error", "goes on after 1m"]);
    assert_eq!(project.at(MINUTE - 1).tick(), ["cap-reached"]);
    assert_eq!(project.runs("state"), ["limited"]);

    claude_ends(&project, true, &done());
    project.at(MINUTE).job(r#"ls >>"$DESK/found""#).tick();
    mentions(&project.lines("calls")[1], &["--resume talk"]);
    assert_eq!(project.lines("found")[0], "first");
    project.tick();
    assert_eq!(project.runs("state"), ["ok", "ok"]);
    assert_eq!(project.runs("for"), ["q1", "q2"]);
}

#[test]
fn a_run_goes_on_three_times_and_a_reply_has_three_more() {
    let mut project = with_agents("");
    claude_ends(&project, true, &error("connection_failed"));
    project.sh("jsc-queue One.").success();
    project.tick();
    claude_ends(&project, false, &error("connection_failed"));
    for (minutes, calls) in [(1, 2), (2, 2), (3, 3), (6, 3), (7, 4), (600, 4)] {
        project.at(minutes * MINUTE).tick();
        assert_eq!(project.lines("calls").len(), calls, "after {minutes} minutes");
    }
    assert_eq!(project.runs("state"), ["failed"]);
    explains(&project.last_run(), &["failed 4 times"]);

    project.sh("jsc-review reply q1 --wait 'Try the other door.'");
    assert_eq!(project.runs("state"), ["limited"]);
    claude_ends(&project, true, &done());
    project.at(601 * MINUTE).tick();
    assert_eq!(project.runs("state"), ["ok"]);
    mentions(&project.read("../told"), &["Try the other door."]);
}

#[test]
fn a_pause_and_the_window_hold_a_run_that_is_to_go_on() {
    let mut project = with_agents("--window 9-10");
    claude_ends(&project, true, &error("connection_failed"));
    project.sh("jsc-queue One.").success();
    project.tick();
    claude_ends(&project, true, &done());
    project.at(2 * HOUR).tick();
    project.at(DAY).sh("jsc-ctl pause").success();
    project.tick();
    assert_eq!(project.lines("calls").len(), 1);
    project.sh("jsc-ctl resume").success();
    project.tick();
    assert_eq!(project.runs("state"), ["ok"]);
}

#[test]
fn the_fallback_takes_new_tasks_until_the_reset_and_a_begun_one_waits_for_its_own_agent() {
    let mut project = with_agents("--model opus --effort max --fallback codex:small");
    claude_ends(&project, true, &error("usage_limit_reached"));
    project.sh("jsc-queue One. && jsc-queue Two.").success();
    project.tick();
    project.at(MINUTE).tick();
    assert_eq!(project.runs("state"), ["limited", "ok"]);
    let call = &project.lines("calls")[1];
    mentions(call, &["codex exec", "-m small"]);
    assert!(!call.contains("effort"), "{call}");

    project.sh("jsc-queue Three.").success();
    explains(&project.decision(""), &["codex stands in"]);
    claude_ends(&project, true, &done());
    project.at(HOUR).tick();
    project.tick();
    assert_eq!(project.runs("state"), ["ok"; 3]);
    assert_eq!(project.runs("agent"), ["claude-code", "codex", "claude-code"]);
    assert_eq!(project.runs("model"), ["opus", "small", "opus"]);
}

#[test]
fn with_both_agents_at_their_limits_the_earlier_reset_ends_the_hold() {
    let mut project = with_agents("--fallback codex");
    project.sh("jsc-queue One.").success();
    for (agent, until) in [("claude-code", "12"), ("codex", "10")] {
        let limit =
            json!({"version": 1, "run": "1-a", "until": format!("2026-12-25T{until}:00:00Z")});
        project.write(&format!("../jsc/limits/{agent}.json"), limit.to_string());
    }
    has(&project.decision(""), json!({"code": "usage-limit", "next": "2026-12-25T10:00:00Z"}));
    project.at(HOUR).tick();
    assert_eq!(project.runs("agent"), ["codex"]);
}

#[test]
fn a_fallback_that_cannot_help_says_so() {
    let project = with_agents("--fallback codex");
    claude_ends(&project, false, &error("usage_limit_reached"));
    project.on("tidy", "{every: 1d}").tick();
    let held = project.decision("");
    has(&held, json!({"code": "usage-limit"}));
    explains(&held, &["--fallback", "lacks the skill"]);
    project.sh("jsc-set --usd-per-day 5").says(&["codex, the --fallback, reports no cost"]);
    project.sh("jsc-set --fallback opus").code(64);
    project.set("--fallback claude:haiku");
    has(&project.sh("jsc-set").json()["picks"][0], json!({"fallback": "claude-code:haiku"}));
    assert_eq!(project.tick(), ["held usage-limit"]);
}

/// Two tasks add a line to one file, and the second loses its connection while it is fitted.
fn cut_off_in_a_fit() -> Project {
    let project = with_agents("--verify true");
    claude_ends(&project, true, &error("connection_failed"));
    project.sh("mv ../claude.events ../outage").success();
    claude_ends(&project, true, &done());
    project.write("log", "top\n").push();
    project.job(
        r#"if grep -q '^<' log; then echo half >>log; cp "$DESK/outage" "$DESK/claude.events"
        else echo $JSC_FOR >>log; fi"#,
    );
    project.sh("jsc-queue One. && jsc-queue Two.").success();
    project.tick();
    project.tick();
    assert_eq!(project.runs("state"), ["ok", "limited"]);
    project
}

#[test]
fn a_fit_goes_on_after_an_outage() {
    let mut project = cut_off_in_a_fit();
    claude_ends(&project, true, &done());
    project.at(MINUTE).job(r"printf 'top\nq1\nq2\n' >log; git commit -qam Resolve").tick();
    project.sh("jsc-review merge --passed").success();
    assert_eq!(project.read("log"), "top\nq1\nq2\n");
}

#[test]
fn a_fit_that_meets_one_outage_too_many_leaves_the_work_as_it_was() {
    let mut project = cut_off_in_a_fit();
    for minutes in [1, 3, 7] {
        project.at(minutes * MINUTE).tick();
    }
    let run = project.last_run();
    assert_ne!(run["state"], "limited");
    let branch = run["branch"].as_str().unwrap();
    assert_eq!(project.git(&format!("show {branch}:log")), "top\nq2");
}

#[test]
fn a_reply_or_an_update_does_not_inherit_half_a_fit() {
    for request in ["reply q2 Again.", "update q2"] {
        let mut project = cut_off_in_a_fit();
        claude_ends(&project, true, &done());
        project.at(MINUTE).job("git merge --abort; echo more >other");
        project.sh("jsc-review drop q1").success();
        project.sh(&format!("jsc-review {request} --wait && jsc-review merge q2")).success();
        assert_eq!(project.read("log"), "top\nq2\n", "{request}");
        assert!(project.git("log -p --cc --glob=refs/jsc/kept").contains("half"), "{request}");
    }
}

#[test]
fn a_fallback_to_the_usual_agent_is_said_to_do_nothing() {
    let project = with_agents("");
    project
        .sh("jsc-queue One. && jsc-set --fallback claude:sonnet")
        .says(&["does nothing for `queue`"]);
    project.sh("jsc-set --fallback codex").silent();
}
