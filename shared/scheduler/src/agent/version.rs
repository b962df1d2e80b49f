//! Compares an agent's version with the oldest that its adapter supports.

use crate::program::Site;
use jsc_base::Environment;
use jsc_base::text;
use std::path::Path;

/// The numbers of a word such as `0.177.3` or `0.178.0-alpha.1`.
fn numbers(word: &str) -> Option<[u32; 3]> {
    let mut parts = word.split(['.', '-', '+']).map(text::digits);
    Some([parts.next()??, parts.next()??, parts.next()??])
}

/// A wrapper around the agent may print anything, so only a version that is too old is a failure.
fn judge(printed: &str, oldest: &str) -> Result<String, String> {
    match printed.split_whitespace().find(|word| numbers(word).is_some()) {
        Some(found) if numbers(found) < numbers(oldest) => {
            Err(format!("is version {found}, but jsc needs {oldest} or later: update it"))
        }
        Some(found) => Ok(format!("is version {found}, and jsc needs {oldest} or later")),
        None => Ok(format!("does not tell its version, and jsc needs {oldest} or later")),
    }
}

/// Asks the program for its version, and says whether that will do.
pub(crate) fn check(program: &Path, oldest: &str, env: &Environment) -> Result<String, String> {
    let answer = Site::here(env).ask(program, &["--version"]);
    let named = |said| format!("{} {said}", program.display());
    judge(&text::lossy(&answer.stdout), oldest).map(named).map_err(named)
}

#[test]
fn versions_are_compared_by_their_numbers() {
    for (printed, will_do) in [
        ("2.1.358 (Claude Code)", true),
        ("2.1.99 (Claude Code)", false),
        ("codex-cli 2.10.0-alpha.1", true),
        ("codex-cli 0.999.999\n", false),
        ("a wrapper, 1.0", true),
        ("", true),
    ] {
        assert_eq!(judge(printed, "2.1.358").is_ok(), will_do, "{printed}");
    }
}
