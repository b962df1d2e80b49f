//! A verb that is killed halfway can be run again.

use super::{at_work, ctl, lift, with_claude};
use crate::support::{HOUR, Project, mentions, wait_until};

/// Runs a line, and kills it once `halfway` holds.
fn interrupt(project: &Project, line: &str, halfway: impl FnMut() -> bool) {
    let mut verb = project.shell(&format!("exec {line}")).spawn().unwrap();
    wait_until("it is halfway", halfway);
    verb.kill().unwrap();
    assert_eq!(verb.wait().unwrap().code(), None, "it had finished");
}

#[test]
fn while_it_reads_the_roster() {
    for (verb, code, verdict) in
        [("pause --wait 0", 4, "unreachable"), ("resume-at 1h", 0, "suspended")]
    {
        let project = Project::new();
        at_work(&project, ["tidy"]);
        let slow = "touch ../asked; while [ -e ../slow ]; do sleep 0.05; done; echo []";
        project.script("claude", slow).write("../slow", "");
        interrupt(&project, &format!("jsc-ctl {verb}"), || project.path("../asked").exists());
        lift(&project, "slow");
        assert_eq!(project.tick(), ["held paused"]);
        assert_eq!(ctl(&project, verb, code), [verdict]);
        ctl(&project, "resume", 0);
        assert_eq!(project.release().runs("state"), ["ok"]);
    }
}

#[test]
fn while_the_run_is_ending() {
    for (verb, verdict) in
        [("stop last", "stopped"), ("handoff last", "handed-off"), ("resume-at 1h", "suspended")]
    {
        let project = Project::new();
        let job = r#"trap 'touch "$DESK/asked"' TERM; touch "$DESK/slow"
                     while [ -e "$DESK/slow" ]; do sleep 0.05; done"#;
        project.on("tidy", "{every: 1d}").job(job).sh("jsc-tick").success();
        wait_until("it is at work", || project.path("../slow").exists());
        interrupt(&project, &format!("jsc-ctl {verb}"), || project.path("../asked").exists());
        lift(&project, "slow");
        assert_eq!(ctl(&project, verb, 0), [verdict]);
        assert_eq!(project.starts().len(), 1);
    }
}

#[test]
fn between_two_revivals() {
    for line in ["jsc-ctl resume", "jsc-tick"] {
        let mut project = with_claude();
        at_work(&project, ["a", "b"]);
        ctl(&project, "resume-at 1h", 0);
        project.at(HOUR).write("../mute", "");
        interrupt(&project, line, || project.read("../calls").lines().count() > 2);
        lift(&project, "mute");
        project.sh(line).success();
        assert_eq!(project.release().runs("state"), ["ok"; 2]);
        assert_eq!(project.starts().len(), 4);
    }
}

#[test]
fn by_the_very_run_that_it_ends() {
    let project = Project::new();
    let job = r#"echo "Mind the gap." | jsc-ctl handoff "$JSC_RUN" --note -"#;
    project.on("tidy", "{every: 1d}").job(job).sh("jsc-tick --wait");
    assert_eq!(ctl(&project, "handoff last", 0), ["handed-off"]);
    let brief = project.state(format!("briefs/{}.0.md", project.runs("id")[0]));
    mentions(&std::fs::read_to_string(brief).unwrap(), &["Mind the gap."]);
}
