//! The environment of checks, git and agents: ours, with the tokens in `$JSC_HOME/env`.

use super::key_value;
use crate::base::exit::Result;
use crate::base::input::{Limit, read_regular};
use crate::base::places::{jsc_home, show, sibling, var};
use crate::base::{output, text};
use crate::wire::problem::{Code, Problem};
use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Variables that would point a child at the repository of a git hook that called jsc, or make it
/// part of a run that did.
#[rustfmt::skip]
const NOT_INHERITED: [&str; 10] = [
    "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX",
    "GIT_NAMESPACE", "JSC_RUN", "JSC_RESUME", "CLAUDECODE",
];
const FILE: &str = "env";
/// A shorter value is a setting, and hiding it would garble logs.
const SHORTEST_SECRET: usize = 8;

#[derive(Clone, Debug)]
pub(crate) struct Environment {
    inherits: bool,
    set: BTreeMap<String, String>,
    secrets: Vec<String>,
}

fn read(path: &Path) -> std::result::Result<Option<Vec<u8>>, Problem> {
    match read_regular(path, Limit::mib(1)) {
        Err(error) if error.is_missing() => Ok(None),
        read => read.map(Some).map_err(|error| {
            let message = format!("it cannot be read: {error}; mend it, or remove it");
            Problem::new(Code::DamagedState, message, show(path))
        }),
    }
}

impl Environment {
    /// Returns the problem with `$JSC_HOME/env`, if the file cannot be used.
    pub(crate) fn damage() -> Result<Option<Problem>> {
        Ok(read(&jsc_home()?.join(FILE)).err())
    }

    pub(crate) fn inherited() -> Result<Environment> {
        Environment { inherits: true, set: BTreeMap::new(), secrets: Vec::new() }.completed()
    }

    /// Returns an environment that inherits nothing and starts from these variables, as cron's
    /// does.
    pub(crate) fn only(set: BTreeMap<String, String>) -> Result<Environment> {
        Environment { inherits: false, set, secrets: Vec::new() }.completed()
    }

    #[cfg(any(test, fuzzing))]
    pub(crate) fn empty() -> Environment {
        Environment { inherits: false, set: BTreeMap::new(), secrets: Vec::new() }
    }

    fn completed(mut self) -> Result<Environment> {
        let home = jsc_home()?;
        self.add_file(&home.join(FILE))?;
        self.set.insert("JSC_HOME".into(), show(&home));
        let path = self.get("PATH").unwrap_or_else(|| "/usr/bin:/bin".into());
        let tools = sibling("")?.components().collect::<PathBuf>();
        let has_tools = std::env::split_paths(&path).any(|dir| dir == tools);
        self.set.insert(
            "PATH".into(),
            if has_tools { path } else { format!("{path}:{}", tools.display()) },
        );
        Ok(self)
    }

    fn add_file(&mut self, path: &Path) -> Result<()> {
        let Some(bytes) = read(path)? else { return Ok(()) };
        if path.metadata().is_ok_and(|found| found.permissions().mode() & 0o077 != 0) {
            output::warn(format_args!(
                "others can read the tokens in {0}: chmod 600 {0}",
                path.display()
            ));
        }
        let file = text::decode(&bytes);
        let usable = |(key, value): &(&str, &str)| !key.contains('\0') && !value.contains('\0');
        for (key, value) in key_value::variables(&file.text).filter(usable) {
            if value.len() >= SHORTEST_SECRET && !value.starts_with('/') {
                self.secrets.push(value.into());
            }
            self.set.insert(key.into(), value.into());
        }
        Ok(())
    }

    pub(crate) fn get(&self, name: &str) -> Option<String> {
        self.set.get(name).cloned().or_else(|| var(name).filter(|_| self.inherits))
    }

    pub(crate) fn apply(&self, mut command: Command) -> Command {
        if !self.inherits {
            command.env_clear();
        }
        for name in NOT_INHERITED {
            command.env_remove(name);
        }
        command.envs(&self.set);
        command
    }

    /// Finds a program on this environment's `PATH`. The error is a message for the user.
    pub(crate) fn find(&self, program: &str) -> std::result::Result<PathBuf, String> {
        let path = self.get("PATH").unwrap_or_default();
        let runs = |file: &PathBuf| {
            file.metadata()
                .is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
        };
        let found = std::env::split_paths(&path)
            .filter(|dir| dir.is_absolute())
            .map(|dir| dir.join(program))
            .find(runs);
        found.ok_or_else(|| format!("{program} is not on the PATH ({path}): install it, and repeat `jsc-tick --install` from a shell that finds it"))
    }

    /// Returns `text` with every secret replaced by `[hidden]`.
    pub(crate) fn redact(&self, text: &str) -> String {
        self.secrets.iter().fold(text.into(), |text, secret| text.replace(secret, "[hidden]"))
    }
}
