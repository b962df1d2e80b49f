//! `jsc-queue`, and items that come after others.

mod chains;
mod cut_fit;
mod edit;
mod failing_base;
pub(crate) mod fit;
mod fitted_graphs;
mod graphs;
mod hundred;
mod lists;
mod names;
mod nothing;
mod own_settings;

use crate::support::*;

/// A project whose stand-in agent runs the first line of its task as a shell command.
fn project(settings: &str) -> Project {
    let project = Project::new();
    project.job(r#"eval "$(sed 1q "$DESK/$JSC_RUN.told")""#).write("code", "0\n").push();
    project.set(&format!("--fix-rounds 0 {settings}"));
    project
}

/// A task that rewrites the one line of `code`, and fails unless it finds `old` there.
fn turns(old: u32, new: u32) -> String {
    format!("grep -qx {old} code && echo {new} >code && git commit -qam {new}")
}

#[track_caller]
pub(crate) fn queue(project: &Project, flags: &str, task: &str) -> String {
    project.feed(&format!("jsc-queue {flags} -"), task).success().text().trim().into()
}

/// Each listed task's id and state, as in `q1 queued`.
#[track_caller]
fn states(project: &Project) -> Vec<String> {
    let listed = project.sh("jsc-queue --json").success().json();
    let state =
        |it: &Value| format!("{} {}", it["id"].as_str().unwrap(), it["state"].as_str().unwrap());
    listed["items"].as_array().unwrap().iter().map(state).collect()
}

/// Ticks, whatever has failed, until no task is running or could start.
#[track_caller]
fn night(project: &Project) {
    wait_until("the queue stands still", || {
        project.sh("jsc-tick --wait; jsc-start --now queue --wait");
        states(project).iter().all(|it| !it.ends_with("running") && !it.ends_with("queued"))
    });
}

#[test]
fn tasks_start_in_order_and_each_starts_the_next() {
    let project = project("--notify cat");
    for (flags, task) in [("", "echo one"), ("", "exit 1"), ("--first", "echo three")] {
        project
            .feed(&format!("jsc-queue {flags} -"), task)
            .success()
            .says(&["no clock is installed"]);
    }
    project.sh("jsc-tick").success();
    project.await_start(3);
    project.settle();
    assert_eq!(project.runs("for"), ["q3", "q1", "q2"]);
    assert_eq!(project.told(&project.starts()[0]).trim(), "echo three");
    project.sh("jsc-review show q2").prints(&["failed", "exit 1"]);
    project.sh("jsc-runs --log q1").prints(&["one"]);
}

#[test]
fn a_queue_that_is_off_stays_off() {
    let project = project("");
    project
        .set("queue --off")
        .sh("jsc-queue 'echo one'")
        .stdout("q1\n")
        .says(&["jsc-set queue --on"]);
    assert_eq!(project.tick(), ["off"]);
    project.sh("jsc-review").success().prints(&["queued: q1"]);
    assert_eq!(
        project.set("queue --on").outcomes("jsc-schedule | jsc-plan | jsc-start --wait"),
        ["started"]
    );
}

#[test]
fn a_mistake_queues_nothing() {
    let project = project("");
    for (line, code, said) in [
        ("jsc-queue ' '", 3, "is empty"),
        ("jsc-queue --after q7 'A task'", 3, "no task `q7`"),
        ("jsc-queue list", 64, "not a task"),
        ("jsc-queue two words", 64, "in quotes"),
        (r"printf -- '- one\n- [ ]\n' | jsc-queue -f -", 3, ":2: the task is empty"),
        ("jsc-queue -f - </dev/zero", 3, "4 MiB"),
    ] {
        project.sh(line).code(code).stdout("").says(&[said]);
    }
    project.sh("jsc-queue").success().silent();
    project.on("queue", "{every: 1d}").sh("jsc-queue 'A task'").code(3).says(&["job of its own"]);
}

#[test]
fn a_removed_task_never_starts_and_its_id_is_not_used_again() {
    let project = project("");
    for flags in ["", "--after q1", "--after q2"] {
        queue(&project, flags, "true");
    }
    project.sh("jsc-queue --remove q2").success().prints(&["q3 came after q2"]);
    project
        .sh("jsc-queue --json")
        .json_has(json!({"items": [{"id": "q1"}, {"id": "q3", "after": ["q1"]}]}));
    project.sh("jsc-schedule | jsc-plan >../plan && jsc-queue --remove q1 q3").success();
    assert_eq!(project.outcomes("jsc-start ../plan"), ["stale-plan"]);
    assert_eq!(queue(&project, "", "true"), "q4");
    night(&project);
    project.sh("jsc-queue --remove q4").code(1).says(&["has started"]);
}

#[test]
fn twelve_callers_at_once_lose_no_task() {
    let project = project("");
    let ids = project
        .sh("for n in 1 2 3 4 5 6 7 8 9 10 11 12; do jsc-queue \"Task $n\" & done; wait")
        .text();
    assert_eq!(ids.lines().collect::<std::collections::HashSet<_>>().len(), 12);
    assert_eq!(states(&project).len(), 12);
}

#[test]
fn a_project_that_moves_takes_its_queue_along() {
    let mut project = project("");
    queue(&project, "", "true");
    project.cd("..").sh("mv repo moved").success();
    project.cd("moved");
    project.set("--adopt ../repo");
    assert_eq!(states(&project), ["q1 queued"]);
}
