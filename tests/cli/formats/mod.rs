//! What each version of the state format stored still opens, whole. The fixtures never change.

mod first;
mod second;

pub use first::format_1;

use crate::support::Project;
use std::{fs, path::Path};

/// Where each fixture's project had its state.
const STATE: &str = "jsc/projects/repo.ca7b839074153cf7";

/// A new project, with the fixture's files in its `$DESK`.
fn unpack(fixture: &str) -> Project {
    let top = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(fixture);
    let project = Project::new();
    copy(&top, &top, &project);
    project
}

fn copy(top: &Path, path: &Path, project: &Project) {
    if path.is_dir() {
        return path.read_dir().unwrap().for_each(|it| copy(top, &it.unwrap().path(), project));
    }
    let (desk, state) = (project.path("..").canonicalize().unwrap(), project.state(""));
    let state = state.strip_prefix(&desk).unwrap().to_str().unwrap().trim_end_matches('/');
    let moved = |text: &str| text.replace(STATE, state).replace("/desk", desk.to_str().unwrap());
    let name = moved(path.strip_prefix(top).unwrap().to_str().unwrap());
    project.write(&format!("../{name}"), moved(&fs::read_to_string(path).unwrap()));
}
