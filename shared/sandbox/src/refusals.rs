//! Works out what a sandbox has refused a program, and what would allow it.
//!
//! Hosts are noted where they are refused. The kernel reports no refused path and no missing variable,
//! so those are found in what the program has printed.

use crate::{Exposed, Policy, Sandbox};
use jsc_base::secrets::{is_credential_name, key_body, tokens_in, without_logins};
use jsc_base::{Environment, Limit, places::user_home, read_regular, show, text};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

/// How the C library, Node, Java and Python word a refusal, in lower case.
const DENIALS: [&str; 5] =
    ["permission denied", "eacces", "accessdenied", "operation not permitted", "eperm"];
/// Folders of the system that hold its logins, its services or other people's files.
const SYSTEM: [&str; 8] =
    ["/etc", "/run", "/var/run", "/proc", "/sys", "/dev", "/boot", "/private/etc"];
/// Variables of the shell and the desktop. Scripts mention them, and never need the user's values.
#[rustfmt::skip]
const SESSION: [&str; 18] = [
    "OLDPWD", "EDITOR", "VISUAL", "PAGER", "BROWSER", "DISPLAY", "HOSTNAME", "COLORTERM", "MAIL", "LESS", "LS_COLORS",
    "TERM_", "SSH_", "XDG_", "DBUS_", "JSC_", "GIT_", "TMUX",
];

/// What has been refused.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Refusals {
    /// Values for `--reach`.
    pub hosts: Vec<String>,
    /// Values for `--expose`: paths and variables.
    pub exposable: Vec<String>,
    /// Paths that it would be unsafe to let in.
    pub private: Vec<String>,
}

impl Refusals {
    pub fn is_empty(&self) -> bool {
        *self == Refusals::default()
    }
}

impl Sandbox {
    /// What was refused since the last call, going by a program's output and the command that started it.
    pub fn refusals(&self, env: &Environment, line: &str, output: &str) -> Refusals {
        let mut found = Refusals { hosts: self.take_refused_hosts(), ..Refusals::default() };
        let (Ok(policy), Ok(home)) = (self.policy(), user_home()) else { return found };
        let home = home.canonicalize().unwrap_or(home);
        for path in BTreeSet::from_iter(output.lines().filter_map(denied_path)) {
            match judge(&path, &policy, &home) {
                Some(Ok(exposed)) => found.exposable.push(exposed.to_string()),
                Some(Err(path)) => found.private.push(show(&path)),
                None => {}
            }
        }
        let words: BTreeSet<_> = [line, output].into_iter().flat_map(words).collect();
        let withheld = self.withheld(env).into_iter();
        found.exposable.extend(withheld.filter(|name| words.contains(name.as_str())));
        found.exposable.dedup();
        found
    }

    /// The user's variables that a program inside might miss.
    pub fn withheld(&self, env: &Environment) -> Vec<String> {
        let Ok(policy) = self.policy() else { return Vec::new() };
        let mut names = env.names();
        names.retain(|name| {
            policy.withholds(name, &env.get(name).unwrap_or_default())
                && policy.variables.iter().all(|(replaced, _)| replaced != name)
                && name.starts_with(|first: char| first.is_ascii_uppercase())
                && words(name).next() == Some(name)
                && !SESSION.iter().any(|start| name.starts_with(start))
        });
        names
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_')
}

/// The absolute path that stands nearest to the words of a refusal.
fn denied_path(line: &str) -> Option<PathBuf> {
    let lower = line.to_ascii_lowercase();
    let denial = DENIALS.iter().find_map(|words| lower.find(words))?;
    let mut paths = Vec::new();
    for (at, _) in line.match_indices('/') {
        let rest = &line[at..];
        let path = match line[..at].chars().next_back() {
            Some('\'' | '"' | '`' | '‘') => rest.split(['\'', '"', '`', '’']).next(),
            None | Some(' ' | '\t' | '(' | '=') => rest.split([' ', '\t', ':', ',', ')']).next(),
            Some(_) => None,
        };
        if let Some(path) = path.filter(|path| !path.contains(char::is_control)) {
            let distance =
                if at < denial { denial.saturating_sub(at + path.len()) } else { at - denial };
            paths.push((distance, path));
        }
    }
    paths.into_iter().min().map(|(_, path)| path.into())
}

/// What would let a path in, or the path if nothing should. It is `None` if the sandbox lets it in already.
fn judge(named: &Path, policy: &Policy, home: &Path) -> Option<Result<Exposed, PathBuf>> {
    // What does not exist was to be made, in the nearest folder that does.
    let path = named.ancestors().find_map(|it| it.canonicalize().ok())?;
    let is_under = |granted: &[PathBuf]| {
        granted.iter().filter_map(|it| it.canonicalize().ok()).any(|it| path.starts_with(it))
    };
    if is_under(&policy.write) {
        return None;
    }
    let is_readable = is_under(&policy.read);
    // A write to the system or to a toolchain would run outside later, as the user.
    let is_read_only = is_readable && !is_under(&policy.shown);
    if is_read_only || !is_plain_data(&path, &policy.hidden, home) {
        return Some(Err(named.into()));
    }
    Some(Ok(Exposed::Path { is_writable: is_readable || !named.exists(), path }))
}

/// Whether a path is an ordinary file or folder of data. A program inside chooses what it prints, so it
/// must not be able to make jsc advise any other.
fn is_plain_data(path: &Path, hidden: &[PathBuf], home: &Path) -> bool {
    let is_settings = |part: Component<'_>| {
        part.as_os_str().as_encoded_bytes().starts_with(b".") || part.as_os_str() == "Library"
    };
    let overlaps = |other: &PathBuf| other.starts_with(path) || path.starts_with(other);
    path.components().count() > 2
        && !home.starts_with(path)
        && !path.strip_prefix(home).unwrap_or(path).components().any(is_settings)
        && !SYSTEM.iter().any(|folder| path.starts_with(folder))
        && !hidden.iter().filter_map(|it| it.canonicalize().ok()).any(|it| overlaps(&it))
        && if path.is_dir() {
            !jsc_base::paths_in(path).any(|file| is_credential_name(&file))
        } else {
            path.is_file() && !holds_login(path)
        }
}

fn holds_login(file: &Path) -> bool {
    // A larger file is data, and no file of settings.
    let bytes = read_regular(file, Limit::mib(1)).unwrap_or_default();
    let text = text::lossy(&bytes);
    let is_secret_setting = |line: &str| {
        line.split_once(['=', ':']).is_some_and(|(name, value)| {
            let name = words(name).filter(|word| !word.is_empty()).last().unwrap_or_default();
            jsc_base::secrets::holds_secret(name, value.trim())
        })
    };
    is_credential_name(file)
        || key_body(&bytes).is_some()
        || tokens_in(&bytes).next().is_some()
        || without_logins(&text) != text
        || text.lines().any(is_secret_setting)
}

#[test]
fn the_path_is_found_in_each_programs_words() {
    for (line, path) in [
        ("cat: /srv/data: Permission denied", Some("/srv/data")),
        ("/bin/sh: 1: cannot create /srv/out: Permission denied", Some("/srv/out")),
        ("mkdir: cannot create directory ‘/srv/a b’: Permission denied", Some("/srv/a b")),
        ("PermissionError: [Errno 13] Permission denied: '/srv/data'", Some("/srv/data")),
        ("Error: EACCES: permission denied, open '/srv/data'", Some("/srv/data")),
        ("java.nio.file.AccessDeniedException: /srv/data", Some("/srv/data")),
        ("java.io.FileNotFoundException: /srv/data (Permission denied)", Some("/srv/data")),
        ("/w/a_test.go:9: open /srv/data: permission denied", Some("/srv/data")),
        ("cat: /srv/data: No such file or directory", None),
        ("sh: ./script: Permission denied", None),
        ("https://example.test/a: permission denied", None),
    ] {
        assert_eq!(denied_path(line), path.map(PathBuf::from), "{line}");
    }
}
