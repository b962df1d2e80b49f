//! The recipes in docs/recipes, run as they are shipped.

use crate::support::{Checks, NOW, Sandbox, Value, json};

const RECIPES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/recipes");
const HOUR: i64 = 3600;

/// It answers with the file `gh-says`, as if that had been through `--jq`; without one it fails.
const GH: &str = r#"#!/bin/sh
echo "$*" >"$HOME/gh-asked"
cat "$HOME/gh-says" 2>/dev/null || { echo 'please run: gh auth login' >&2; exit 4; }
"#;

/// A repository with one recipe committed and switched on by the line in docs/recipes.md.
struct Project(Sandbox);

impl Project {
    fn with(skill: &str) -> Project {
        let page = include_str!("../../docs/recipes.md");
        let switch = &page[page.find(&format!("jsc-set {skill} --on")).unwrap()..];
        let switch = switch.split_once("```").unwrap().0;
        let mut sandbox = Sandbox::new();
        sandbox.env("RECIPES", Some(RECIPES)).write("home/gh", GH);
        let setup = format!(
            r#"set -e
            cp home/gh "$PATH/gh"; chmod +x "$PATH/gh"
            git init -q repo; cd repo
            mkdir -p .claude/skills; cp -R "$RECIPES/{skill}" .claude/skills
            git add .; git -c user.name=test -c user.email=test@example.com commit -qm skill
            jsc-schedule --strict
            jsc-set --runner 'echo "resume=$JSC_RESUME"; cat'
            {switch}"#
        );
        sandbox.sh(&setup).success();
        Project(sandbox)
    }

    fn gh_says(&self, text: &str) {
        self.0.write("home/gh-says", text);
    }

    /// Ticks that many seconds after the switch, and returns the outcomes.
    fn tick(&self, later: i64) -> Vec<Value> {
        let tick = format!("JSC_NOW={} jsc-tick -C repo --json --wait", NOW + later);
        let plan = self.0.sh(&tick).success().json();
        assert_eq!(plan["problems"], json!([]));
        plan["decisions"].as_array().unwrap().iter().map(|each| each["outcome"].clone()).collect()
    }

    fn log(&self, run: &str) -> String {
        self.0.sh(&format!("jsc-runs -C repo --log {run}")).success().text()
    }
}

#[test]
fn label_starts_only_for_unlabelled_issues() {
    let project = Project::with("label");
    assert_eq!(project.tick(0), ["check-failed"]);
    project.0.sh("jsc-status -C repo").prints(&["check-failed", "gh auth login"]);

    project.gh_says("[]\n");
    assert_eq!(project.tick(60), ["no-work"]);

    project.gh_says(r#"[{"number":7,"title":"It crashes"}]"#);
    assert_eq!(project.tick(120), ["started"]);
    let log = project.log("last");
    assert!(log.contains("\n/label\n") && log.contains("It crashes"), "{log}");
    assert_eq!(project.tick(180), ["not-yet"]);
    assert_eq!(project.tick(120 + HOUR), ["started"]);
}

#[test]
fn fix_issue_runs_once_for_each_issue_and_resumes_on_follow_ups() {
    let project = Project::with("fix-issue");
    assert_eq!(project.tick(0), ["check-failed"]);
    project.gh_says("");
    assert_eq!(project.tick(0), ["no-work"]);

    project.gh_says("7 \n8 \n9 \n");
    assert_eq!(project.tick(60), ["started", "started", "cap-reached"]);
    assert_eq!(project.tick(120), ["skipped", "skipped", "started"]);

    project.gh_says(concat!("7 \n8 ", r#""On issue 8: /agent add a \"test\"\nfor $HOME""#, "\n"));
    assert_eq!(project.tick(180), ["resumed", "skipped"]);
    let log = project.log("2");
    let (start, resume) = log.split_once("resume=1").unwrap();
    assert!(start.contains("Issue 8."), "{log}");
    assert!(resume.contains("add a \"test\"\nfor $HOME"), "{log}");

    project.gh_says("7 \n8 \n");
    assert_eq!(project.tick(240), ["skipped", "skipped"]);
    project.0.sh("cat home/gh-asked").prints(&[r#".createdAt >= "2026-12-25T09:03:00Z""#]);
    project.0.sh("jsc-runs -C repo").json_has(json!({"runs": [
        {"for": "issue 9", "state": "ok", "attempts": 1},
        {"for": "issue 8", "state": "ok", "attempts": 2},
        {"for": "issue 7", "state": "ok", "attempts": 1},
    ]}));
}

#[test]
fn overdue_hands_over_the_late_to_dos_alone() {
    let project = Project::with("overdue");
    for (name, kind, due) in
        [("notes", "todo", "10:00"), ("taxes", "todo", "23:00"), ("backup", "check", "08:00")]
    {
        let task = format!("kind={kind}\nstate=pending\ndue=2026-12-25 {due}\n");
        project.0.write(&format!("jsc/assistant/tasks/{name}"), task);
    }
    assert_eq!(project.tick(0), ["no-work"]);
    assert_eq!(project.tick(HOUR), ["started"]);
    let log = project.log("last");
    let handed = |name| log.contains(&format!(r#""file":"{name}""#));
    assert_eq!(["notes", "taxes", "backup"].map(handed), [true, false, false], "{log}");
    assert_eq!(project.tick(2 * HOUR), ["not-yet"]);
}

#[test]
fn the_prompt_hook_counts_a_typed_command_and_nothing_else() {
    let project = Project::with("label");
    let typed = |prompt: &str| {
        let event = json!({"hook_event_name": "UserPromptSubmit", "prompt": prompt});
        let hook = r#"cd repo && sh "$RECIPES/record-prompt.sh""#;
        project.0.feed(hook, event.to_string()).success().silent();
    };
    project.gh_says("[]");
    ["", "--help", "what does /label do?", r#"quote "prompt":"/label""#]
        .into_iter()
        .for_each(typed);
    assert_eq!(project.tick(60), ["no-work"]);
    typed("/label the \"new\" ones\nplease");
    assert_eq!(project.tick(120), ["not-yet"]);
}
