//! The second opinion, with a runner as the author and stand-ins as reviewers.

use super::{COMMIT, message};
use crate::support::*;

/// Claude Code's stand-in reviews for a quarter of a dollar. Its nth call runs `$DESK/review-N`, and
/// answers with what that prints.
const CLAUDE: &str = r#"[ "$1" != agents ] || { echo []; exit; }
echo "$@" | tr -d '\n' >>"$DESK/reviews"; echo >>"$DESK/reviews"; cat >"$DESK/asked"
echo '{"type":"system","subtype":"init","session_id":"reviewer"}'
said=$(. "$DESK/review-$(grep -c '' "$DESK/reviews")") || exit
printf '{"type":"result","total_cost_usd":0.25,"result":"%s"}\n' "$said""#;

const APPROVE: &str = "echo APPROVED";
const OBJECT: &str = "echo 'OBJECTION: It has no test.'";

fn project(settings: &str, reviews: &[&str]) -> Project {
    let project =
        super::project(&format!("--reviewer claude --verify '! grep bad code' {settings}"));
    project.script("claude", CLAUDE);
    for (index, lines) in reviews.iter().enumerate() {
        project.write(&format!("../review-{}", index + 1), lines);
    }
    project
}

/// A job that commits a change, and runs these lines in any later round.
fn then(lines: &str) -> String {
    format!("if [ -z \"$JSC_RESUME\" ] && ! grep -q $JSC_RUN code; then {COMMIT}; else {lines}; fi")
}

#[track_caller]
fn objection(run: &Value) -> &str {
    has(run, json!({"verify": {"outcome": "passed"}, "marks": [{"mark": "objection"}]}));
    run["marks"][0]["reason"].as_str().unwrap()
}

#[test]
fn an_approval_is_shown_and_published_and_the_reviewer_changes_nothing() {
    let meddle = "echo bad >code; git commit -qam Meddle; echo APPROVED";
    let project = project("--publish pr --allow 'gh issue'", &[meddle]).with_forge();
    let run = project.run_now("tidy", &format!("{COMMIT}; echo 'Trust me.'"));
    has(&run, json!({"state": "ok", "marks": [], "cost_usd": 0.25, "conversation": null}));
    has(&run, json!({"answer": "Trust me.", "changes": {"commits": 1}}));
    let asked = project.read("../asked");
    mentions(&asked, &["/tidy", "The skill tidy", &format!("+{}", project.starts()[0])]);
    assert!(!asked.contains("Trust me.") && !project.read("../reviews").contains("gh issue"));
    project.sh(&format!("jsc-review show {}", run["id"])).prints(&["second opinion\n    APPROVED"]);
    mentions(&project.read("../pr-body"), &["second opinion", "APPROVED"]);
    assert_eq!(project.checkouts(), 0);
}

#[test]
fn an_objection_goes_back_once() {
    let project = project("", &[OBJECT, APPROVE, OBJECT, "echo 'OBJECTION: Still none.'", OBJECT]);
    let met = project.run_now("tidy", COMMIT);
    has(&met, json!({"state": "ok", "marks": [], "cost_usd": 0.5, "changes": {"commits": 2}}));
    mentions(&project.told(&project.starts()[0]), &["a reviewer objects", "It has no test."]);

    let unmet = project.run_now("tidy", COMMIT);
    assert_eq!((objection(&unmet), project.starts().len()), ("Still none.", 4));

    let unsent = project.set("--fix-rounds 0").run_now("tidy", COMMIT);
    assert_eq!((objection(&unsent), project.starts().len()), ("It has no test.", 5));
}

#[test]
fn a_revision_that_fails_leaves_the_work_that_passed() {
    for (revision, cause) in [
        ("echo bad >>code; git commit -qam Break", "the verify command exited 1"),
        ("echo half >>code; touch new; exit 3", "exited 3"),
        ("git reset -q --hard HEAD~", "took all of the work back"),
        ("echo 'QUESTION: Which test?'", "Which test?"),
        ("true", "changed nothing"),
    ] {
        let project = project("--publish branch", &[OBJECT]);
        let run = project.run_now("tidy", &then(revision));
        has(&run, json!({"state": "ok", "question": null, "changes": {"commits": 1}}));
        has(&run, json!({"verify": {"outcome": "passed"}}));
        has(&run["marks"][0], json!({"mark": "objection", "reason": "It has no test."}));
        mentions(message(&run), &["the objection was not met", cause]);
        mentions(&project.git("ls-remote origin"), &[run["changes"]["head"].as_str().unwrap()]);
        assert_eq!(project.lines("reviews").len(), 1, "{revision}");
    }
}

#[test]
fn no_verdict_is_no_approval() {
    let reviews = ["true", "exit 9", r"printf '%s' 'APPROVED\nOr not.'"];
    let project = project("", &reviews);
    for cause in ["silence", "exited 9", "last line is no verdict"] {
        let run = project.run_now("tidy", COMMIT);
        has(&run, json!({"state": "ok", "exit": 0}));
        mentions(objection(&run), &["no verdict could be had", cause]);
    }
    assert_eq!(project.starts().len(), reviews.len());

    let approval = json!({"type": "agent_message", "text": "APPROVED"});
    let events = [approval, json!({"type": "command_execution"})]
        .map(|item| format!("echo '{}'", json!({"type": "item.completed", "item": item})));
    project.script("codex", &events.join("\n"));
    mentions(objection(&project.set("--reviewer codex").run_now("tidy", COMMIT)), &["silence"]);
}

#[test]
fn a_deadline_in_the_review_or_the_revision_takes_no_pass_away() {
    let project = project("--max-runtime 5s", &["sleep 60", OBJECT]);
    let run = project.run_now("tidy", COMMIT);
    has(&run, json!({"state": "ok"}));
    mentions(objection(&run), &["time was up"]);

    let run = project.run_now("tidy", &then("echo bad >>code; sleep 60"));
    has(&run, json!({"state": "ok", "changes": {"commits": 1, "uncommitted": 0}}));
    assert_eq!(objection(&run), "It has no test.");
}

#[test]
fn the_reviewer_spends_the_runs_money() {
    let project = project("--usd-per-run 0.4", &[OBJECT, APPROVE, OBJECT]);
    project.run_now("tidy", COMMIT);
    mentions(&project.lines("reviews")[1], &["--max-budget-usd 0.15"]);
    let spent = project.set("--usd-per-run 0.25").run_now("tidy", COMMIT);
    assert_eq!((objection(&spent), project.starts().len()), ("It has no test.", 3));
    project.set("--usd-per-day 0.7").sh("jsc-queue More.").success();
    assert!(project.tick().contains(&"held budget".into()));
}

#[test]
fn a_run_that_is_stopped_before_the_verdict_or_in_its_revision_is_not_approved() {
    let wait = r#"touch "$DESK/waits"; sleep 60"#;
    for (review, reason) in [(wait, "has not finished"), (OBJECT, "It has no test.")] {
        let project = project("", &[review]);
        project.job(&then(&format!("echo bad >>code; git commit -qam Half; {wait}")));
        project.sh("jsc-start --now tidy").success();
        wait_until("it waits", || project.path("../waits").exists());
        project.sh(&format!("jsc-ctl stop {}", project.starts()[0])).success();
        let run = project.settle().last_run();
        has(&run, json!({"state": "stopped", "changes": {"commits": 1}}));
        mentions(objection(&run), &[reason]);
    }
}

#[test]
fn a_verdict_outlasts_an_update_but_not_a_change() {
    let project = project("", &[APPROVE, OBJECT]);
    let run = project.set("--fix-rounds 0").run_now("tidy", COMMIT);
    let update = format!("jsc-review update {} --wait", run["id"]);
    project.write("other", "").push().sh(&update).success();
    has(&project.last_run(), json!({"attempts": 2, "marks": [], "cost_usd": 0.25}));

    let edit = "echo more >>code && git commit -qam More && git switch -q main";
    project.sh(&format!("git switch -q {} && {edit}", run["branch"])).success();
    let show = format!("jsc-review show {}", run["id"]);
    project.sh(&show).prints(&["objection: ", "has changed since its review"]);
    project.sh(&update).success();
    assert_eq!(objection(&project.last_run()), "It has no test.");
}

#[test]
fn a_revision_that_is_lost_goes_back_too() {
    let project = project("", &[OBJECT]);
    project.job(&then(r#"echo bad >>code; git commit -qam Half; touch "$DESK/waits"; sleep 60"#));
    project.sh("jsc-start --now tidy").success();
    wait_until("it waits", || project.path("../waits").exists());
    let (agent, supervisor) = project.pids(&project.starts()[0]);
    project.kill(&[&supervisor, &agent]);
    project.set("tidy --off").tick();
    let run = project.settle().last_run();
    has(&run, json!({"state": "lost", "changes": {"commits": 1}}));
    assert_eq!(objection(&run), "It has no test.");
}

#[test]
fn work_whose_review_met_the_deadline_is_published_later_and_not_merged() {
    let mut project = project("--max-runtime 5s --publish merge", &["sleep 60"]).with_forge();
    has(&project.run_now("tidy", COMMIT), json!({"state": "timed-out", "step": "publish"}));
    for minutes in [1, 30] {
        project.at(minutes * MINUTE).tick();
    }
    has(&project.last_run(), json!({"state": "ok", "pr": PR_URL}));
    mentions(&project.read("../pr-body"), &["no verdict could be had"]);
    assert_eq!((project.lines("reviews").len(), project.gh_calls("pr merge")), (1, 0));
}

#[test]
fn a_revision_that_fails_both_fitted_and_alone_leaves_the_work_that_passed() {
    let project = project("", &[APPROVE, OBJECT]);
    project.set("tidy --off").job(COMMIT).sh("jsc-queue One.").success();
    project.tick();
    project.job(
        r#"if [ ! -f second ]; then touch second; else echo bad >code; fi
        git add -A; git commit -qm Two || true"#,
    );
    project.sh("jsc-queue Two.").success();
    project.tick();
    let run = project.last_run();
    has(&run, json!({"for": "q2", "state": "ok", "changes": {"commits": 1, "files": 1}}));
    assert_eq!(objection(&run), "It has no test.");
    project
        .sh(&format!("jsc-runs --log {}", run["id"]))
        .prints(&["conflicts with what comes before"]);
}

#[test]
fn a_reviewer_is_not_asked_within_the_reserve_or_at_its_limit_and_an_update_asks_again() {
    let window = json!({"five_hour": {"utilization": 0.8, "resetsAt": NOW + HOUR}});
    let usage = json!({"type": "rate_limit_event", "rate_limit_info": {"unifiedWindows": window}});
    let limit = crate::scheduler::going_on::error("usage_limit_reached");
    for (event, cause) in [(usage, "--reserve of 30%"), (limit, "claude-code is held until")] {
        let mut project = project("--reserve 30", &[APPROVE]);
        project.script("claude", &format!("cat >/dev/null; echo '{event}'"));
        project.run_now("tidy", COMMIT);
        project.script("claude", CLAUDE);
        let run = project.run_now("tidy", COMMIT);
        mentions(objection(&run), &["no verdict could be had", cause]);
        assert!(project.lines("reviews").is_empty());

        project.at(2 * HOUR).sh(&format!("jsc-review update {} --wait", run["id"])).success();
        has(&project.last_run(), json!({"state": "ok", "marks": []}));
    }
}
