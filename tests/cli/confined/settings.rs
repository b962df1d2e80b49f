//! `--sandbox` and `--expose`, and the hold where there is no sandbox.

use super::*;

#[test]
fn each_mode_confines_its_own_lines() {
    let Some(project) = project() else { return };
    let lines = ["setup", "verify", "teardown", "runner"];
    project.write("runner", format!("{COMMIT}; {}", leaves("runner"))).push();
    project.set("--runner 'sh runner'");
    for name in &lines[..3] {
        project.set(&format!("--{name} '{}'", leaves(name)));
    }
    for (mode, left) in [("all", &[][..]), ("on", &["runner"]), ("off", &lines)] {
        let log = run(project.set(&format!("--sandbox {mode}")));
        for name in lines {
            mentions(&log, &[&format!("ran-{name}")]);
            assert_eq!(was_left(&project, name), left.contains(&name), "{name} with {mode}");
        }
    }
}

#[test]
fn expose_lets_in_what_it_names_and_no_more() {
    let Some(mut project) = project() else { return };
    project.env("ONE_TOKEN", Some("dummy-one")).env("OTHER_TOKEN", Some("dummy-other"));
    project.write("../home/data/set", "").write("../home/private", "").mkdir("../written");
    let line = r#"set -ex
        cat "$DESK/outside/file" ~/data/set
        touch "$DESK/written/new"
        test -n "$ONE_TOKEN"
        test -z "$OTHER_TOKEN"
        if touch "$DESK/outside/new" || cat "$DESK/home/private"; then exit 1; fi"#;
    project.write("check", line).push().set("--verify 'sh check'");
    project.set("--expose ../outside --expose '~/data'");
    run(project.set(r#"tidy --expose "$DESK/written:rw" --expose ONE_TOKEN"#));
    has(&project.set("--expose default").run_now("tidy", COMMIT), json!({"state": "failed"}));
}

#[test]
fn exposing_dockers_socket_earns_a_warning() {
    let project = Project::new();
    project.sh(r#"jsc-set --expose "$DESK/docker.sock""#).success().says(&["socket"]);
}

#[test]
fn without_landlock_the_command_is_held_until_the_sandbox_is_off() {
    for abi in ["0", "1"] {
        let mut project = project_in(Sandbox::new());
        project.env("JSC_LANDLOCK_ABI", Some(abi));
        assert_eq!(project.tick(), ["held no-sandbox"]);
        assert!(project.starts().is_empty());
        let ways_out = ["no Landlock", "Linux 5.19", "`jsc-set tidy --sandbox off`"];
        project.sh("jsc-tick --json").prints(&ways_out);
        project.sh("jsc-status").prints(&["held", "does not work"]);
        project.sh("jsc-tick --rehearse").code(1).prints(&["--sandbox off"]);
        assert_eq!(project.set("tidy --sandbox off").tick(), ["started"]);
    }
}

#[test]
fn the_hold_ends_once_the_sandbox_works() {
    let Some(mut project) = project() else { return };
    project.env("JSC_LANDLOCK_ABI", Some("0"));
    assert_eq!(project.tick(), ["held no-sandbox"]);
    project.env("JSC_LANDLOCK_ABI", None);
    assert_eq!(project.tick(), ["started"]);
    assert!(!project.state("no-sandbox.json").exists());
}
