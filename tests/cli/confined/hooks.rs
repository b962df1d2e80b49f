//! Git hooks that a run has rewritten, when a person merges or opens that run.

use super::*;

const HOOKS: [&str; 6] =
    ["pre-commit", "pre-merge-commit", "commit-msg", "post-checkout", "post-merge", "pre-push"];

/// A project whose hooks are among its files, after a run that has put these lines in each.
fn with_rewritten_hooks(mode: &str, lines: &str) -> Option<Project> {
    let project = project()?;
    for path in HOOKS.map(|name| format!("hooks/{name}")) {
        project.write(&path, "#!/bin/sh\n").chmod(&path, 0o755);
    }
    project.push().git("config core.hooksPath hooks");
    project.write("../lines", format!("{lines}\n"));
    let job = r#"for hook in hooks/*; do cat "$DESK/lines" >>$hook; done
        git -c core.hooksPath=/dev/null commit -qam 'Change the hooks'"#;
    run(project.job(job).set(&format!("--verify true --sandbox {mode}")));
    project.sh("rm -f ../outside/hook").success();
    Some(project)
}

#[test]
fn a_merge_runs_none_itself_and_its_verify_command_runs_them_inside() {
    for (mode, flag) in [("on", "--dry-run"), ("on", ""), ("off", "")] {
        let Some(project) = with_rewritten_hooks(mode, &leaves("hook")) else { return };
        project.write("later", "").push().sh("jsc-review merge 1 --dry-run").success();
        assert!(!was_left(&project, "hook"));
        project.set("--verify 'git commit --allow-empty -m Try 2>&1 | grep ran-hook'");
        project.sh(&format!("jsc-review merge 1 {flag}")).success();
        assert_eq!(was_left(&project, "hook"), mode == "off");
    }
}

#[test]
fn opening_the_run_names_them_and_asks_first_and_runs_none() {
    let Some(project) = with_rewritten_hooks("on", &leaves("hook")) else { return };
    for answer in ["", "n\n"] {
        project
            .feed("jsc-review open 1 --print", answer)
            .code(1)
            .stdout("")
            .says(&["hooks/pre-commit"]);
        assert_eq!(project.checkouts(), 0);
    }
    project.feed("jsc-review open 1", "y\necho inside").success().stdout("inside\n");
    assert!(!was_left(&project, "hook"));
}

#[test]
fn a_script_that_the_users_settings_name_counts_as_one_even_if_it_is_uncommitted() {
    for job in ["git commit -qam Clean", "true"] {
        let Some(project) = project() else { return };
        project
            .write("tools/clean", "cat\n")
            .push()
            .git("config filter.own.clean 'sh ./tools/clean %f'");
        let run = project.run_now("tidy", &format!("echo true >>tools/clean; {job}"));
        has(&run, json!({"marks": [{"mark": "hooks", "paths": ["tools/clean"]}]}));
        project.sh("jsc-review open 1").code(1).says(&["tools/clean"]);
    }
}
