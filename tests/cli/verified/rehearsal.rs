//! What a rehearsal says beside its findings.

use super::project;
use crate::support::*;

#[test]
fn each_step_is_named_on_stderr_before_it_begins_and_after_it_ends() {
    let project = project(
        r#"--setup true --verify 'cp "$JSC_PROJECT/../said" "$JSC_PROJECT/../early"' --teardown true"#,
    );
    let findings = project.sh("jsc-tick --rehearse 2>../said").success().text();
    assert!(!findings.contains("took") && !findings.contains("running"), "{findings}");
    let early = project.read("../early");
    mentions(&early, &["fetching from origin: took", "setup command of tidy: took"]);
    assert!(early.trim_end().ends_with("running the verify command of tidy"), "{early}");
    let said = project.read("../said");
    mentions(&said, &["verify command of tidy: took", "teardown command of tidy: took"]);
}

#[test]
fn what_a_failed_command_printed_is_shown_on_stderr() {
    let project = project("--verify 'echo the cause; echo goodbye; exit 1'");
    project.sh("jsc-tick --rehearse").code(1).says(&["the cause"]).prints(&["exited 1: goodbye"]);
}

#[test]
fn the_commands_get_the_shells_toolchain_and_registry_but_no_login() {
    let project =
        project(r#"--verify '[ "$RUSTUP_HOME $GOPROXY $PIP_INDEX_URL" = "/rust off " ]'"#);
    let shell = "RUSTUP_HOME=/rust GOPROXY=off PIP_INDEX_URL=https://me:dummy@pip.invalid";
    let rehearsal = project.sh(&format!("{shell} jsc-tick --rehearse"));
    rehearsal.success().prints(&["will not have this shell's PIP_INDEX_URL:"]);
}

#[test]
fn a_terminal_shows_the_time_while_a_step_goes_on() {
    let project = project(r#"--verify 'until [ -e "$JSC_PROJECT/../seen" ]; do sleep 0.05; done'"#);
    // The command ends only once the time has appeared and the answer has been typed.
    let shell = project.shell("jsc-tick --rehearse & read -r _; touch ../seen; wait");
    let screen = terminal::run(shell, 80, &[("verify command of tidy: ", "\n")]).stdout;
    mentions(&String::from_utf8(screen).unwrap(), &["s so far", "the verify command passes"]);
}

#[test]
fn commits_that_runs_will_not_see_are_mentioned_only_while_that_is_so() {
    let project = project("--publish commit");
    let warns = || {
        let warning = "runs start from origin/main, so they will not see 1 commit on your main";
        ["jsc-queue 'A task' 2>&1", "jsc-tick --rehearse"]
            .map(|line| project.sh(line).text().contains(warning))
    };
    project.git("switch -qc topic");
    project.git("commit -q --allow-empty -m Local");
    assert_eq!(warns(), [false; 2]);
    project.git("branch -f main topic");
    assert_eq!(warns(), [true; 2]);
    project.set("--checkout here");
    assert_eq!(warns(), [false; 2]);
    project.set("--checkout default --base topic");
    assert_eq!(warns(), [false; 2]);
    project.set("--base default").git("push -q origin main");
    assert_eq!(warns(), [false; 2]);
}

#[test]
fn a_package_managers_file_that_cannot_be_copied_is_named_with_the_cause() {
    let project = project("--sandbox on");
    project.write("../home/.config/uv/uv.toml", "offline = false\nindex-url = dummy\n");
    project.sh("jsc-tick --rehearse").prints(&["note: ", "uv.toml: line 2 is not valid TOML"]);
    assert!(!project.set("--sandbox off").sh("jsc-tick --rehearse").text().contains("uv.toml"));
}
