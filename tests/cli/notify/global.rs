//! `jsc-set --global`.

use super::*;

#[test]
fn a_projects_setting_and_a_jobs_come_before_the_machines() {
    let project = project("");
    for (place, name) in [("--global", "machine"), ("", "project"), ("tidy", "command")] {
        project.set(&format!(r#"{place} --notify 'echo {name} >>"$DESK/told"' --model {name}"#));
        has(&project.run_now("tidy", &adds("a")), json!({"model": name}));
    }
    project.set("tidy --notify default").set("--notify default").run_now("tidy", &adds("a"));
    assert_eq!(project.lines("told"), ["machine", "project", "command", "machine"]);
}

#[test]
fn it_works_from_any_folder_and_switches_nothing_on() {
    let sandbox = Sandbox::new();
    sandbox.sh("jsc-set --global --max-open 3").success();
    for words in ["--on", "--share", "tidy --max-open 1"] {
        sandbox.sh(&format!("jsc-set --global {words}")).code(64);
    }
    sandbox.sh("cd /; jsc-set --global").success().json_has(json!({"picks": [{"max_open": 3}]}));
}

#[test]
fn its_budgets_bound_the_machines_total() {
    for budget in ["--runs-per-day 1", "--max-running 1"] {
        let project = project(&format!("--global {budget}"));
        project.git("clone -q ../origin.git ../second");
        project.set(r#"--project ../second tidy --on --runner '. "$DESK/runner"'"#);
        project.set("--runs-per-day 9 --max-running 9").hold();
        project.sh("jsc-tick --all & jsc-tick --all; wait").success();
        project.await_start(1);
        project.sh("jsc-runs --all").json_has(json!({"runs": [{"state": "running"}]}));
        project.sh("jsc-status --all").prints(&["the machine's"]);
    }
}
