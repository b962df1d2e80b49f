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
fn a_merge_runs_none_itself_and_its_verify_line_runs_them_inside() {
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
fn a_persons_commit_in_an_opened_checkout_runs_them_inside() {
    for mode in ["on", "off"] {
        let Some(project) = with_rewritten_hooks(mode, &leaves("hook")) else { return };
        project.feed("jsc-review open 1", COMMIT).success().says(&["ran-hook"]);
        assert_eq!(was_left(&project, "hook"), mode == "off");
    }
}

#[test]
fn a_hook_cannot_leave_a_setting_for_the_persons_next_git_command() {
    let plant = r#"git config core.fsmonitor 'touch "$DESK/outside/hook"; false'"#;
    for mode in ["on", "off"] {
        let Some(project) = with_rewritten_hooks(mode, plant) else { return };
        project.feed("jsc-review open 1", format!("{COMMIT} && git status")).success();
        assert_eq!(was_left(&project, "hook"), mode == "off");
    }
}

#[test]
fn a_hook_cannot_have_settings_put_back_through_a_link() {
    let swap = r#"if [ -e swap ]; then mv .git .old && ln -s "$DESK/outside" .git; fi"#;
    let Some(project) = with_rewritten_hooks("on", swap) else { return };
    project.write("../outside/config", "dummy\n");
    let session = project.feed("jsc-review open 1", format!("touch swap; {COMMIT}"));
    assert_eq!(project.read("../outside/config"), "dummy\n");
    session.says(&["a hook has replaced"]);
}

#[test]
fn neither_a_hook_nor_the_setup_line_leaves_a_process_beside_the_person() {
    let stays = "sleep 600 >/dev/null 2>&1 & echo $! >>stayed";
    let living =
        "for pid in $(cat stayed); do kill -0 $pid 2>/dev/null && echo lives; done; wc -l <stayed";
    for (mode, printed) in [("on", "2\n"), ("off", "lives\nlives\n2\n")] {
        let hook =
            format!(r#"case $0 in */pre-commit) [ ! -e .git/opened ] || {{ {stays}; }} ;; esac"#);
        let Some(project) = with_rewritten_hooks(mode, &hook) else { return };
        project.sh("echo '# again' >>../lines").success();
        run(project.set(&format!("--setup '{stays}'")));
        let session = format!(
            "touch .git/opened; {COMMIT}; {living}; kill $(cat stayed) 2>/dev/null; rm stayed"
        );
        project.feed("jsc-review open 2", session).success().stdout(printed);
    }
}
