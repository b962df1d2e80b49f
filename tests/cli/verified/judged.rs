//! What `passed` is true of, what never leaves, and the marks.

use super::{COMMIT, message, project};
use crate::support::*;

fn marks(run: &Value) -> Vec<&str> {
    run["marks"].as_array().unwrap().iter().map(|it| it["mark"].as_str().unwrap()).collect()
}

#[test]
fn only_the_commit_is_judged_and_by_the_whole_pipeline() {
    for (line, job) in
        [("test -f local", "echo local >.gitignore; touch local"), ("false | cat", COMMIT)]
    {
        let run = project(&format!("--fix-rounds 0 --verify '{line}'")).run_now("tidy", job);
        has(&run, json!({"state": "failed", "verify": {"outcome": "failed"}}));
    }
}

#[test]
fn a_secret_or_a_conflict_in_any_commit_goes_nowhere() {
    let project = project("--publish branch --verify true --fix-rounds 0");
    project.write("../jsc/env", "API_TOKEN=dummy-0123456789abcdef\n").chmod("../jsc/env", 0o600);
    for (job, said) in [
        (
            r#"echo "$API_TOKEN" >>code; git commit -qam one; echo clean >code; git commit -qam two"#,
            "a secret",
        ),
        (r#"echo x >>code; git commit -qam "Use $API_TOKEN""#, "a commit's message"),
        (r"printf '<<<<<<< a\n=======\n>>>>>>> b\n' >>code", "unresolved conflict"),
    ] {
        let run = project.run_now("tidy", job);
        mentions(message(&run), &[said]);
        project.sh("jsc-review merge last").code(1).says(&[said]);
        assert!(!run.to_string().contains("0123456789abcdef"));
    }
    assert_eq!(project.git("ls-remote origin 'jsc/*'"), "");
}

#[test]
fn work_that_alters_its_judge_is_marked_and_left_for_a_person() {
    let project = project("--verify 'sh check.sh && test -f code'");
    project.write("check.sh", "true\n").push();
    for (job, expected) in [
        ("echo 'exit 0' >check.sh", &["tests"][..]),
        ("mkdir -p .github/workflows; echo x >.github/workflows/ci.yml", &["ci"]),
        ("echo x >.envrc; git add .envrc; git commit -qm env", &["hooks"]),
        (r"printf '\0\1' >blob", &["binary"]),
        ("echo y >>code; git commit -qam y; touch notes", &["leftovers"]),
        (COMMIT, &[]),
    ] {
        assert_eq!(marks(&project.run_now("tidy", job)), expected, "{job}");
    }
    project.sh("jsc-review show 2").prints(&["ci: ", ".github/workflows/ci.yml"]);
    project
        .sh("jsc-review merge --passed")
        .success()
        .prints(&["left run 1 for you", "merged run 6"]);
    assert_eq!(project.runs("review").iter().filter(|it| *it == "merged").count(), 1);
}

#[test]
fn a_merge_that_would_overwrite_the_users_file_names_it_and_changes_nothing() {
    let project = project("--verify true");
    project.run_now("tidy", "echo theirs >new; echo more >>code");
    project
        .write("new", "mine\n")
        .sh("jsc-review merge 1")
        .code(1)
        .says(&["not committed", ": new."]);
    assert_eq!(
        (project.read("new"), project.git("status --short")),
        ("mine\n".into(), "?? new".into())
    );
}
