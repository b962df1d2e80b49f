//! jsc's sandbox. Every file, socket and process that is tried from inside is a dummy of the test's own.

mod builds;
mod escapes;
mod git_dir;
mod hooks;
mod refusals;
mod runaways;
mod secrets;
mod settings;
mod temporary;
mod tool;
mod toolchains;

use crate::support::*;

/// The message differs for each run, since two runs in one second would otherwise make the same commit.
const COMMIT: &str = "echo more >>code && git commit -qam 'Change the code' -m $JSC_RUN";

/// A project with the command `tidy`, whose runner makes a commit, and with a dummy file at
/// `$DESK/outside/file`. Its sandbox is on.
fn project_in(sandbox: Sandbox) -> Project {
    let project = Project::inside(sandbox);
    project.write("code", "first\n").write("../outside/file", "dummy\n");
    project
        .on("tidy", "{every: 1d}")
        .job(COMMIT)
        .set("--sandbox default --fix-rounds 0 --expose DESK");
    project
}

/// Whether this kernel has a Landlock that will do. If it has none, the command must be held.
#[track_caller]
fn can_confine(project: &Project) -> bool {
    let is_missing = crate::landlock::is_missing(project);
    if is_missing {
        assert_eq!(project.outcomes("jsc-start --now tidy --wait"), ["held no-sandbox"]);
        assert!(project.runs("id").is_empty());
    }
    !is_missing
}

/// The same project, unless the kernel cannot confine it.
fn project() -> Option<Project> {
    Some(project_in(Sandbox::new())).filter(can_confine)
}

/// Makes a run, checks that it ended well, and returns its log.
#[track_caller]
fn run(project: &Project) -> String {
    assert_eq!(project.outcomes("jsc-start --now tidy --wait"), ["started"]);
    let log = project.sh("jsc-runs --log last").text();
    assert_eq!(project.last_run()["state"], "ok", "{log}");
    log
}

/// Shell commands that say that they ran, and try to leave a file of this name outside.
fn leaves(name: &str) -> String {
    format!(r#"echo "ran"-{name} >&2; touch "$DESK/outside/{name}" 2>/dev/null; true"#)
}

fn was_left(project: &Project, name: &str) -> bool {
    project.path("../outside").join(name).exists()
}
