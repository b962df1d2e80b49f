//! Proof that the tests are shut in, and the only way to the programs that need it.

use crate::support::Sandbox;
use std::path::{Path, PathBuf};
use std::{env, fs};

const REFUSAL: &str = "these tests run only in the namespaces that `make test-agents` makes";

/// A sandbox, once it is certain that this process has its own network, mounts and pids, and
/// nothing of a user's environment.
pub fn isolated_sandbox() -> Sandbox {
    let outside = env::var("JSC_TEST_OUTSIDE").expect(REFUSAL);
    for kind in ["net", "mnt", "pid"] {
        let own = fs::read_link(format!("/proc/self/ns/{kind}")).expect(REFUSAL);
        let theirs = outside.lines().find(|line| line.starts_with(kind)).expect(REFUSAL);
        assert_ne!(own, Path::new(theirs), "{REFUSAL}");
    }
    let routes = fs::read_to_string("/proc/net/route").expect(REFUSAL);
    assert!(routes.lines().count() <= 1 && env::var_os("HOME").is_none(), "{REFUSAL}");
    Sandbox::new()
}

/// Puts more of the machine's programs on a sandbox's `PATH`.
pub fn provide(sandbox: &Sandbox, programs: &[&str]) {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap()).collect();
    link_from(&folders, sandbox, programs);
}

/// Puts the pinned agents there, and never a copy that the machine has.
pub(super) fn provide_agents(sandbox: &Sandbox) {
    let pinned = env::var_os("JSC_TEST_AGENTS").expect(REFUSAL);
    link_from(&[pinned.into()], sandbox, &["claude", "codex", "opencode", "node"]);
}

fn link_from(folders: &[PathBuf], sandbox: &Sandbox, programs: &[&str]) {
    for program in programs {
        let found = folders.iter().map(|folder| folder.join(program)).find(|file| file.is_file());
        let found = found.unwrap_or_else(|| panic!("the tests need {program} in {folders:?}"));
        let link = format!("../bin/{program}");
        if !sandbox.path(&link).exists() {
            sandbox.link(&link, found.canonicalize().unwrap().to_str().unwrap());
        }
    }
}
