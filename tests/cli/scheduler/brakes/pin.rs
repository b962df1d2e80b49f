//! `--pin`: a job runs only the files that a person has agreed to.

use super::{explains, has, list, shows, watching};
use crate::support::fixtures::scheduled;
use crate::support::{Checks, HOUR, Project, json};

const SKILL: &str = ".claude/skills/tidy/SKILL.md";

fn pinned() -> Project {
    let project = Project::new();
    project.on("tidy", "{when: echo work}").set("tidy --on --pin");
    project
}

/// Somebody else does this in a clone of their own, and pushes it.
fn elsewhere(project: &Project, line: &str) {
    let other = project.another_machine();
    other.sh(line).success();
    other.push();
}

#[test]
fn a_check_that_a_pull_brings_never_runs_until_the_next_on() {
    let project = pinned();
    elsewhere(&project, &format!("echo '{}' >{SKILL}", scheduled("{when: touch ../ran}")));
    project.git("pull -q");
    assert_eq!(project.tick(), ["held changed"]);
    let words = [SKILL, "`when` is now", "touch ../ran", "`jsc-set tidy --on`"];
    shows(&project, "tidy", "changed", None, &words);
    assert_eq!(project.set("tidy --no-brake").tick(), ["held changed"]);
    assert!(!project.path("../ran").exists());

    project.sh("jsc-set tidy --on").success().prints(&["pinned", "touch ../ran"]);
    assert_eq!(project.tick(), ["no-work"]);
    assert!(project.path("../ran").exists());
}

#[test]
fn any_file_of_the_folder_counts_and_no_other() {
    let project = pinned();
    project.write(".claude/skills/tidy/bin/old.sh", "");
    project.push().set("tidy --on");
    project.write("README", "news").skill("lint", "{every: 1d}");
    has(&project.decision("--only tidy"), json!({"outcome": "start"}));
    project.sh("cd .claude/skills/tidy/bin && mv old.sh new.sh").success();
    project.write(".agents/skills/tidy/notes", "");
    let changes = ["old.sh was removed", "new.sh was added", ".agents/skills/tidy/notes was added"];
    explains(&project.decision("--only tidy"), &changes);
}

#[test]
fn a_change_that_a_tick_has_seen_holds_even_when_undone_and_no_pin_lifts_it() {
    let project = pinned();
    project.write(".claude/skills/tidy/extra", "");
    project.tick();
    project.git("clean -qf");
    assert_eq!(project.tick(), ["held changed"]);
    has(&project.decision("--only tidy --force"), json!({"outcome": "start"}));
    assert_eq!(project.set("tidy --no-pin").tick(), ["started"]);
    project.sh("jsc-set tidy --pin").code(64).says(&["--on"]);
    project.sh("jsc-set --no-pin").code(64).says(&["JOB"]);
}

#[test]
fn a_change_on_origin_holds_it_without_a_pull_unless_runs_work_here() {
    let project = pinned();
    elsewhere(&project, "echo news >README");
    assert_eq!(project.tick(), ["started"]);
    elsewhere(&project, &format!("echo 'Do more.' >>{SKILL}"));
    assert_eq!(project.set("--checkout here").tick(), ["started"]);
    assert_eq!(project.set("--checkout fresh").tick(), ["held changed"]);
    shows(&project, "tidy", "changed", None, &["in origin/", SKILL]);
    assert_eq!(project.starts().len(), 2);
    project.git("pull -q");
    assert_eq!(project.set("tidy --on").tick(), ["started"]);
}

#[test]
fn pushing_what_was_pinned_is_no_change() {
    let project = pinned();
    project.skill("tidy", "{when: echo other work}");
    assert_eq!(project.set("tidy --on").push().tick(), ["started"]);
}

#[test]
fn a_pin_looks_through_links_here_and_on_origin() {
    let edit = "echo 'Do more.' >>lib/tidy/SKILL.md";
    let redirect = "cp -R lib new && echo 'Do more.' >>new/tidy/SKILL.md && \
                    rm .claude/skills && ln -s ../new .claude/skills";
    for (link, target, change) in [
        (".claude/skills/tidy", "../../lib/tidy", edit),
        (".claude/skills", "../lib", edit),
        (".claude/skills", "../lib", redirect),
        (SKILL, "../../../lib/tidy/SKILL.md", edit),
    ] {
        let project = Project::new();
        project.write("lib/tidy/SKILL.md", scheduled("{when: echo work}")).link(link, target);
        project.push().set("tidy --on --pin");
        elsewhere(&project, "echo news >lib/README");
        assert_eq!(project.tick(), ["started"], "{link}");
        elsewhere(&project, change);
        assert_eq!(project.tick(), ["held changed"], "{link}: {change}");
        project.set("tidy --on").git("pull -q");
        has(&project.decision("--no-checks"), json!({"code": "changed"}));
    }
}

#[test]
fn an_automation_is_pinned_by_its_file() {
    let project = Project::new();
    project.sh("jsc-add sweep --every 1h --prompt Sweep.").success();
    has(&project.set("sweep --on --pin").decision(""), json!({"outcome": "start"}));
    project.sh("jsc-add sweep --replace --every 1h --prompt Mop.").success();
    explains(&project.decision(""), &[".scheduler/automations/sweep.md changed"]);
}

#[test]
fn an_item_whose_branch_changes_or_lacks_the_skill_is_skipped() {
    let mut project = watching("each: true", "");
    project.set("watch --on --pin").git("branch same");
    project.git("branch old HEAD~");
    let edit = "git checkout -qb edited && echo 'Do more.' >>.claude/skills/watch/SKILL.md";
    elsewhere(&project, &format!("{edit} && git config push.default current"));
    let items = ["edited", "old", "same"].map(|it| json!({"for": it, "branch": it, "text": "Go."}));
    explains(&list(&project, json!(items)).decision(""), &["pinned", "in its branch"]);
    assert_eq!(project.at(HOUR).tick(), ["skipped", "skipped", "started"]);
}

#[test]
fn a_resume_is_skipped_once_others_have_changed_the_skill_on_its_branch() {
    let mut project = watching("each: true", "");
    let skill = ".claude/skills/watch/SKILL.md";
    project
        .set("watch --on --pin")
        .job("git commit -q --allow-empty -m x && git push -q origin HEAD");
    assert_eq!(list(&project, json!([{"for": "a", "text": "Go."}])).tick(), ["started"]);
    let (run, branch) = (project.runs("id").remove(0), project.runs("branch").remove(0));

    // The run's branch keeps the skill as it was first pinned.
    project.sh(&format!("echo 'Do better.' >>{skill}")).success();
    project.push().set("watch --on");
    list(&project, json!([{"run": run, "text": "More."}]));
    assert_eq!(project.at(HOUR).tick(), ["resumed"]);

    elsewhere(&project, &format!("git checkout -q {branch} && echo 'Do worse.' >>{skill}"));
    list(&project, json!([{"run": run, "text": "Yet more."}]));
    explains(&project.at(2 * HOUR).decision(""), &["pinned", "in its branch", skill]);
    assert_eq!(project.tick(), ["skipped"]);
}

#[test]
fn a_rehearsal_does_not_run_a_changed_check_during_a_pause_either() {
    let project = pinned();
    project.skill("tidy", "{when: touch ../ran}");
    project.sh("jsc-ctl pause").success();
    project.sh("jsc-tick --rehearse").code(1).prints(&["since it was pinned"]);
    assert!(!project.path("../ran").exists());
}
