//! A repository's configuration, read with one git process.

use super::Git;

/// Every key and value, in the order in which git applies them.
#[derive(Debug, Default)]
pub struct Config(pub Vec<Setting>);

#[derive(Clone, Debug)]
pub struct Setting {
    /// Where it is set: `system`, `global`, `local` or `worktree`.
    pub scope: String,
    pub key: String,
    pub value: String,
}

impl Config {
    /// Parses `git config --list --show-scope -z`, which prints `SCOPE\0KEY\nVALUE\0` for each entry.
    /// The `command` scope is left out, because it holds the settings that jsc itself passes.
    pub fn read(git: &Git<'_>) -> Config {
        let args = ["config", "--list", "--show-scope", "-z"];
        let listed = git.read(&args).unwrap_or_default();
        let fields: Vec<_> = listed.split('\0').collect();
        let setting = |entry: &[&str]| {
            let (key, value) = entry[1].split_once('\n').unwrap_or((entry[1], "true"));
            Setting { scope: entry[0].into(), key: key.into(), value: value.into() }
        };
        Config(fields.chunks_exact(2).filter(|entry| entry[0] != "command").map(setting).collect())
    }

    /// Every value of a key, whose section and name are given in lower case.
    pub fn all<'a>(&'a self, key: &str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter(move |it| it.key == key).map(|it| &*it.value)
    }

    /// Every key and value in a section such as `remote.origin`.
    pub(super) fn section(&self, section: &str) -> impl Iterator<Item = (&str, &str)> {
        self.0.iter().filter_map(move |Setting { key, value, .. }| {
            key.rsplit_once('.').filter(|it| it.0 == section).map(|(_, key)| (key, &**value))
        })
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.all(key).last()
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.get(key)
            .is_some_and(|value| ["true", "yes", "on", "1"].contains(&&*value.to_lowercase()))
    }

    /// The names of the remotes, apart from any that git would take for an option.
    pub(super) fn remotes(&self) -> Vec<&str> {
        let keys = self.0.iter().map(|setting| &setting.key);
        let names = keys.filter_map(|key| key.strip_prefix("remote.")?.strip_suffix(".url"));
        names.filter(|name| !name.starts_with('-')).collect()
    }

    /// The remote that runs start from. It is `origin` if there is one, and otherwise the remote
    /// that the configuration prefers, or else the first.
    pub fn remote(&self) -> Option<&str> {
        let remotes = self.remotes();
        let keys = ["checkout.defaultremote", "branch.main.remote", "branch.master.remote"];
        let preferred = keys.into_iter().filter_map(|key| self.get(key));
        let mut candidates =
            ["origin"].into_iter().chain(preferred).chain(remotes.first().copied());
        candidates.find(|name| remotes.contains(name))
    }
}
