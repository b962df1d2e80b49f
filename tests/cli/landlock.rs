//! Tells the tests of the sandbox whether this kernel can have one.

use crate::support::{Checks, Project};

/// Asks a project that has a job with the sandbox on. Where `CI` is set, a missing Landlock fails
/// the test, since the suite would otherwise pass without having tried the sandbox.
#[track_caller]
pub fn is_missing(project: &Project) -> bool {
    let is_missing = project.sh("jsc-tick --rehearse").text().contains("has no Landlock");
    let is_required = std::env::var_os("CI").is_some_and(|value| !value.is_empty());
    assert!(!(is_missing && is_required), "CI is set, and this kernel has no Landlock");
    is_missing
}
