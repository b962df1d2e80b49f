//! `jsc-sandbox`.

use super::*;

fn has_no_checkout(project: &Project) {
    assert_eq!(project.sh(r#"find "$JSC_WORK" -name 'scratch-*'"#).text(), "");
}

#[test]
fn a_program_runs_after_the_setup_command_and_its_status_is_passed_on() {
    let Some(project) = project() else { return };
    project
        .write("code", "the user's edit\n")
        .set("--setup 'echo ready >built; cat built' --teardown 'echo gone'");
    let line =
        r#"echo typed | jsc-sandbox sh -c 'cat code built -; echo $CI >&2; rm code; exit 7'"#;
    let ran = project.sh(line);
    ran.code(7).says(&["ready", "true", "gone"]).stdout("first\nready\ntyped\n");
    assert_eq!(project.sh("cat code").text(), "the user's edit\n");
    has_no_checkout(&project);
}

#[test]
fn a_program_shares_the_setup_commands_tmp() {
    let Some(project) = project().filter(temporary::has_namespaces) else { return };
    project.set("--setup 'echo ready >/tmp/left-by-setup'");
    assert_eq!(project.sh("jsc-sandbox cat /tmp/left-by-setup").text(), "ready\n");
}

#[test]
fn flags_after_the_program_are_its_own() {
    let Some(project) = project() else { return };
    assert_eq!(
        project.sh(r#"jsc-sandbox -C . sh -c 'echo "$@"' sh --run -C --help"#).text(),
        "--run -C --help\n"
    );
}

#[test]
fn with_no_program_it_is_a_shell_and_confined_whatever_the_settings_say() {
    let Some(project) = project() else { return };
    let ran =
        project.set("--sandbox off").sh(r#"echo 'cat code "$DESK/outside/file"' | jsc-sandbox"#);
    ran.code(1).stdout("first\n");
}

#[test]
fn a_runs_work_is_checked_out() {
    let Some(project) = project() else { return };
    run(&project);
    assert_eq!(project.sh("jsc-sandbox --run last cat code").text(), "first\nmore\n");
    project.sh("jsc-sandbox --run 9 true").code(125).says(&["9"]);
}

#[test]
fn a_failed_setup_command_starts_nothing() {
    let Some(project) = project() else { return };
    let ran = project.set("--setup 'exit 3'").sh("jsc-sandbox echo started");
    ran.code(125).says(&["the setup command exited 3"]).stdout("");
    has_no_checkout(&project);
}

#[test]
fn a_signal_ends_the_program_and_the_checkout_goes() {
    let Some(project) = project() else { return };
    let line = r#" jsc-sandbox sh -c 'echo up; exec sleep 600' >../said &
        until [ -s ../said ]; do sleep 0.05; done; kill $!; wait $!"#;
    project.sh(line).code(143);
    has_no_checkout(&project);
}
