//! One schedule on several machines: real git, a home and a clone for each, and one bare remote.

mod clone;
mod content;
mod cost;
mod hanging;
mod history;
mod outage;
mod privacy;
mod race;
mod server;
mod slots;

use crate::support::{Checks, Project, Value, mentions};

const REF: &str = "refs/jsc/runs";

/// Machines `m0`, `m1`… that share one job, `job`. Its check, if it names one, is `../check`.
fn machines<const COUNT: usize>(schedule: &str) -> [Project; COUNT] {
    let first = Project::new();
    first.skill("job", schedule);
    first.push();
    let others: Vec<_> = (1..COUNT).map(|_| first.another_machine()).collect();
    let mut all = std::iter::once(first).chain(others);
    std::array::from_fn(|number| {
        let mut machine = all.next().unwrap();
        machine.env("JSC_HOST", Some(&format!("m{number}"))).write("../check", "");
        machine.set("--share").set("job --on");
        spy_on_git(&machine);
        machine
    })
}

/// Machines whose `job` runs for each item given to [`offer`].
fn item_machines<const COUNT: usize>(keys: &str) -> [Project; COUNT] {
    machines(&format!("{{when: . ../check, each: true, {keys}}}"))
}

fn offer(machine: &Project, items: Value) -> &Project {
    machine.write("../check", format!("echo '{items}'"));
    machine
}

/// Puts a wrapper in git's place, which notes each fetch and push and then does as [`before`] says.
fn spy_on_git(machine: &Project) {
    machine.sh("mv ../../bin/git ../../bin/real-git").success();
    machine.write("../before-fetch", "").write("../before-push", "").script(
        "git",
        r#"for word; do
            case "$word $*" in
            fetch\ *refs/heads/*) echo branches >>"$DESK/calls"; . "$DESK/before-fetch" ;;
            fetch\ * | push\ *) echo $word >>"$DESK/calls"; . "$DESK/before-$word" ;;
            esac
        done
        exec real-git "$@""#,
    );
}

/// Shell commands that run ahead of each `fetch` or `push`. `real-git "$@"` makes the call itself.
fn before(machine: &Project, verb: &str, lines: &str) {
    machine.write(&format!("../before-{verb}"), lines);
}

/// The calls since this was last asked: a `fetch` or `push` of the ref, or a fetch of `branches`.
fn calls(machine: &Project) -> Vec<String> {
    let calls = machine.read("../calls").lines().map(String::from).collect();
    machine.write("../calls", "");
    calls
}

/// Git's output in the bare remote, which is on the first machine's desk.
#[track_caller]
fn on_remote(first: &Project, words: &str) -> String {
    first.git(&format!("-C ../origin.git {words}"))
}

/// What the shared ref holds.
#[track_caller]
fn board(first: &Project) -> Value {
    first.sh(&format!("git -C ../origin.git cat-file blob {REF}:runs.json")).success().json()
}

#[track_caller]
fn claims(first: &Project) -> Vec<Value> {
    board(first)["commands"]["job"]["claims"].as_array().unwrap().clone()
}

#[track_caller]
fn status_says(machine: &Project, words: &[&str]) {
    mentions(&machine.sh("jsc-status").text(), words);
}
