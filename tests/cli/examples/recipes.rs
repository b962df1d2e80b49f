//! The recipes in docs/recipes and docs/recipes.md, run as they are shipped.

use super::examples;
use crate::support::{Checks, DAY, HOUR, MINUTE, NOW, PR_URL, Project, Value, has, json, mentions};

const RECIPES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/recipes");

/// It answers with the file `gh-says`, as if that had been through `--jq`; without one it fails.
const GH: &str = r#"echo "$*" >"$DESK/gh-asked"
cat "$DESK/gh-says" 2>/dev/null || { echo 'please run: gh auth login' >&2; exit 4; }"#;

/// What docs/recipes.md has after the first `start`, up to `end`.
fn between(start: &str, end: &str) -> &'static str {
    let page = include_str!("../../../docs/recipes.md");
    page.split_once(start).unwrap().1.split_once(end).unwrap().0
}

/// A project with one recipe pushed, and switched on by the line in docs/recipes.md.
fn with_recipe(skill: &str) -> Project {
    let switches: [_; 8] = examples("docs/recipes.md");
    let switch = switches.iter().find(|line| line.starts_with(&format!("jsc-set {skill} --on")));
    let mut project = Project::new();
    project.env("RECIPES", Some(RECIPES)).script("gh", GH).mkdir(".claude/skills");
    project.sh(&format!(r#"cp -R "$RECIPES/{skill}" .claude/skills"#)).success();
    project.sh("jsc-schedule --strict").success().json_has(json!({"problems": []}));
    project.push().sh(switch.unwrap()).success();
    project
}

#[test]
fn label_starts_only_for_unlabelled_issues() {
    let mut project = with_recipe("label");
    assert_eq!(project.tick(), ["check-failed"]);
    project.sh("jsc-status").prints(&["check-failed", "gh auth login"]);

    project.write("../gh-says", "[]\n");
    assert_eq!(project.at(MINUTE).tick(), ["no-work"]);

    project.write("../gh-says", r#"[{"number":7,"title":"It crashes"}]"#);
    assert_eq!(project.at(2 * MINUTE).tick(), ["started"]);
    let told = project.told(&project.starts()[0]);
    assert!(told.starts_with("/label\n") && told.contains("It crashes"), "{told}");
    assert_eq!(project.at(3 * MINUTE).tick(), ["not-yet"]);
    assert_eq!(project.at(2 * MINUTE + HOUR).tick(), ["started"]);
}

#[test]
fn fix_issue_runs_once_for_each_issue_and_resumes_on_follow_ups() {
    let mut project = with_recipe("fix-issue");
    assert_eq!(project.tick(), ["check-failed"]);
    project.write("../gh-says", "");
    assert_eq!(project.tick(), ["no-work"]);

    project.write("../gh-says", "7 \n8 \n9 \n");
    assert_eq!(project.at(MINUTE).tick(), ["started", "started", "cap-reached"]);
    assert_eq!(project.at(2 * MINUTE).tick(), ["skipped", "skipped", "started"]);
    assert!(project.told(&project.runs("id")[1]).contains("Issue 8."));

    project.write(
        "../gh-says",
        concat!("7 \n8 ", r#""On issue 8: /agent add a \"test\"\nfor $HOME""#, "\n"),
    );
    assert_eq!(project.at(3 * MINUTE).tick(), ["resumed", "skipped"]);
    let told = project.told(&project.runs("id")[1]);
    assert!(told.contains("add a \"test\"\nfor $HOME"), "{told}");

    project.write("../gh-says", "7 \n8 \n");
    assert_eq!(project.at(4 * MINUTE).tick(), ["skipped", "skipped"]);
    project.sh("cat ../gh-asked").prints(&[r#".createdAt >= "2026-12-25T09:03:00Z""#]);
    project.sh("jsc-runs").json_has(json!({"runs": [
        {"for": "issue 9", "state": "ok", "attempts": 1},
        {"for": "issue 8", "state": "ok", "attempts": 2},
        {"for": "issue 7", "state": "ok", "attempts": 1},
    ]}));
}

#[test]
fn backlog_starts_an_issue_from_the_work_of_its_blocker() {
    let project = with_recipe("backlog");
    if !project.lend("jq") {
        return;
    }
    project.script("gh", r#"jq -c "${10}" "$DESK/listed""#).script("make", "true");
    let issue = |number, body| json!({"number": number, "title": "It crashes", "body": body});
    let issues = json!([issue(8, ""), issue(7, "Blocked by #8, and blocked by #3.")]);
    project.write("../listed", issues.to_string()).job(r#"echo "$JSC_FOR" >>done"#);
    assert_eq!(project.tick(), ["skipped blocked", "started"]);
    project.tick();
    assert_eq!(project.settle().runs("for"), ["issue 8", "issue 7"]);
    assert_eq!(
        project.git(&format!("show {}:done", project.runs("branch")[1])),
        "issue 8\nissue 7"
    );
}

#[test]
fn update_deps_opens_one_pull_request_at_a_time() {
    let mut project = with_recipe("update-deps").with_forge();
    project.script("npm", r#"[ "$1" != outdated ] || { cat "$DESK/outdated"; exit 1; }"#);
    assert_eq!(project.write("../outdated", "").tick(), ["no-work"]);
    project.write("../outdated", "left-pad@1.3.0").job("echo 1.3.0 >package.json");
    assert_eq!(project.tick(), ["started"]);
    has(&project.last_run(), json!({"pr": PR_URL, "verify": {"outcome": "passed"}}));
    assert_eq!(project.at(7 * DAY).tick(), ["held review"]);
}

#[test]
fn flaky_test_is_handed_the_repeated_runs_and_verifies_ten_times() {
    let mut project = with_recipe("flaky-test");
    if !project.lend("jq") {
        return;
    }
    project
        .script("gh", r#"jq -c "$4" "$DESK/listed""#)
        .script("npm", r#"echo "$1" >>"$DESK/npm""#);
    let run = |id, attempt, day| json!({"id": id, "name": "CI", "run_attempt": attempt, "updated_at": format!("2026-12-{day}T12:00:00Z")});
    project.write(
        "../listed",
        json!({"workflow_runs": [run(1, 1, 25), run(2, 2, 24), run(3, 2, 25)]}).to_string(),
    );
    project.at(DAY).job("touch fix").tick();
    mentions(&project.told(&project.starts()[0]), &[r#"[{"id":3,"name":"CI"}]"#]);
    assert_eq!(project.lines("npm"), [&["ci"; 2][..], &["test"; 10]].concat());
}

#[test]
fn overdue_hands_over_the_late_to_dos_alone() {
    let mut project = with_recipe("overdue");
    for (name, kind, due) in
        [("notes", "todo", "10:00"), ("taxes", "todo", "23:00"), ("backup", "check", "08:00")]
    {
        let task = format!("kind={kind}\nstate=pending\ndue=2026-12-25 {due}\n");
        project.write(&format!("../jsc/assistant/tasks/{name}"), task);
    }
    assert_eq!(project.tick(), ["no-work"]);
    assert_eq!(project.at(HOUR).tick(), ["started"]);
    let told = project.told(&project.starts()[0]);
    let handed = |name| told.contains(&format!(r#""file":"{name}""#));
    assert_eq!(["notes", "taxes", "backup"].map(handed), [true, false, false], "{told}");
    assert_eq!(project.at(2 * HOUR).tick(), ["not-yet"]);
}

/// Every host is the home folder, where the tools are not on the `PATH`. As with ssh, a shell reads
/// the words again, and it has a terminal only with `-t`.
const SSH: &str = r#"cd; PATH=~/system
[ "$1" = -t ] && shift 2 && exec sh -c "$*"
shift; sh -c "$*" | cat"#;

#[test]
fn a_task_is_queued_and_merged_from_a_laptop() {
    let recipe = format!("app={}", between("```sh\napp=", "```"));
    let (evening, morning) = recipe.split_at(recipe.find("ssh -t").unwrap());
    let mut server = Project::new();
    server.set("--verify 'test -f greet'").job("touch greet; git add greet; git commit -qm Greet");
    server.env("GIT_SSH_VARIANT", Some("simple")).script("ssh", SSH);
    let install = r#"bin=$(command -v ssh) && bin=${bin%/*} && mkdir ~/.local ~/system &&
        ln -s "$bin" ~/.local/bin && ln -s "$PWD" ~/app && cd ~/system &&
        ln -s "$bin/sh" "$bin/cat" "$(git --exec-path)/git-upload-pack" ."#;
    server.sh(install).success();
    server.git("clone -q ../origin.git ../laptop");

    server.sh(&format!("set -e; cd ../laptop\n{evening}")).success().stdout("q1\n");
    assert_eq!(server.tick(), ["started"]);
    mentions(&server.told(&server.starts()[0]), &[r#"Don't print "$HOME" in `greet`."#]);

    let app = evening.lines().next().unwrap();
    let morning = format!("set -e; cd ../laptop; export NO_COLOR=1\n{app}\n{morning}");
    server.typing(80, &morning, &[("[q]uit [?] ", "m")]).success().prints(&["merged q1"]);
    for clone in ["laptop", "origin.git"] {
        assert_eq!(server.git(&format!("-C ../{clone} ls-tree --name-only main")), "greet");
    }
}

#[test]
fn the_prompt_hook_counts_a_typed_command_and_nothing_else() {
    let mut project = with_recipe("label");
    let typed = |project: &Project, prompt: &str| {
        let event = json!({"hook_event_name": "UserPromptSubmit", "prompt": prompt});
        let hook = r#"sh "$RECIPES/record-prompt.sh""#;
        project.feed(hook, event.to_string()).success().silent();
    };
    project.write("../gh-says", "[]");
    for prompt in ["", "--help", "what does /label do?", r#"quote "prompt":"/label""#] {
        typed(&project, prompt);
    }
    assert_eq!(project.at(MINUTE).tick(), ["no-work"]);
    typed(&project, "/label the \"new\" ones\nplease");
    assert_eq!(project.at(2 * MINUTE).tick(), ["not-yet"]);
}

/// Sets the assistant's last beat, in seconds from the start of the test.
fn beat(project: &Project, seconds: i64) {
    project.write("../jsc/assistant/heartbeat", format!("ts={}\n", NOW + seconds));
}

#[test]
fn the_tmux_line_names_the_panes_project_and_carries_no_markup() {
    let mut project = Project::new();
    project.on("tidy", "{every: 1d}");
    project.write("../jsc/assistant/tasks/a", "title=#[bg=red]\nstate=pending\nfail_count=3\n");
    // What tmux does to the command before its shell sees it.
    let line = between("status-right '#(", ")'\n").replace("#{q:pane_current_path}", "repo");
    let shown = project.cd("..").sh(&line.replace("##", "#"));
    shown.prints(&["commands 1", "failing ##[bg=red]"]);
}

#[test]
fn claude_codes_status_line_succeeds_with_bad_news() {
    let settings = format!("{{\"statusLine\"{}", between("{\"statusLine\"", "```"));
    let settings: Value = serde_json::from_str(&settings).unwrap();
    let project = Project::new();
    beat(&project, -HOUR);
    let line = settings["statusLine"]["command"].as_str().unwrap();
    project.feed(line, r#"{"session_id":"s"}"#).success().prints(&["daemon down"]);
}

#[test]
fn the_crontab_line_prints_once_for_each_outage() {
    let line = between("\n* * * * * ", "\n");
    assert!(!line.contains('%'), "cron would end the command there");
    let mut project = Project::new();
    beat(&project, 0);
    project.at(4 * MINUTE).sh(line).success().silent();
    project.at(5 * MINUTE).sh(line).success().prints(&["stale", "5m"]);
    project.at(6 * MINUTE).sh(line).success().silent();

    beat(&project, HOUR);
    project.at(HOUR).sh(line).success().silent();
    project.sh("rm ../jsc/assistant/heartbeat").success();
    project.sh(line).success().prints(&["absent"]);
    project.sh(line).success().silent();
}
