//! Which of the user's git settings a checkout gets, and how.

use crate::program::GitSettings;

use jsc_base::secrets::{holds_secret, without_login};
use jsc_base::show;
use jsc_git::config::Setting;
use jsc_git::{Config, Repo};
use std::path::{Component, Path};

/// Keys, or their beginnings, that describe the user's own repository and not how they work.
#[rustfmt::skip]
const NOT_COPIED: [&str; 15] = [
    "core.bare", "core.worktree", "core.repositoryformatversion", "core.fsmonitor", "core.hookspath",
    "core.splitindex", "core.excludesfile", "core.attributesfile",  "core.sharedrepository", "extensions.", "include.", "includeif.", "maintenance.",
    "lfs.storage", "safe.",
];

/// The sections that are copied. Any other may be some tool's place for its token.
#[rustfmt::skip]
const COPIED_SECTIONS: [&str; 33] = [
    "add", "advice", "am", "apply", "attr", "author", "blame", "branch", "checkout", "commit", "committer", "diff",
    "feature", "fetch", "filter", "git-crypt", "hook", "hooks", "i18n", "index", "init", "lfs", "log", "merge",
    "protocol", "pull", "push", "rebase", "remote", "status", "submodule", "url", "user",
];
/// The same for single keys.
#[rustfmt::skip]
const COPIED_KEYS: [&str; 22] = [
    "core.abbrev", "core.autocrlf", "core.bigfilethreshold", "core.checkstat", "core.commentchar", "core.eol",
    "core.filemode", "core.ignorecase", "core.precomposeunicode", "core.protecthfs", "core.protectntfs",
    "core.quotepath", "core.safecrlf", "core.sparsecheckout", "core.sparsecheckoutcone", "core.symlinks",
    "core.trustctime", "core.whitespace", "http.sslcainfo", "http.sslcapath", "secrets.patterns", "secrets.allowed",
];
/// What a checkout always has. A background `git gc` would be ended halfway with the run. Commits are
/// signed when they are brought out, where the key is within reach.
const FIXED: [(&str, &str); 6] = [
    ("core.logallrefupdates", "true"),
    ("core.fsmonitor", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("commit.gpgsign", "false"),
    ("tag.gpgsign", "false"),
];

fn is_remote_url(key: &str) -> bool {
    key.starts_with("remote.") && (key.ends_with(".url") || key.ends_with(".pushurl"))
}

/// Whether a setting is kept out of a checkout's files. Transcrypt's password is let in, because it
/// opens only the files that the checkout has in the clear anyway.
fn is_private(Setting { key, value, .. }: &Setting) -> bool {
    let (section, name) =
        (key.split('.').next().unwrap_or_default(), key.rsplit('.').next().unwrap_or_default());
    let is_listed = COPIED_SECTIONS.contains(&section) || COPIED_KEYS.contains(&&**key);
    section != "transcrypt"
        && (!is_listed || holds_secret(name, value) || without_login(key).is_some())
}

/// Whether a setting is about the user's own repository, and means nothing in another.
fn is_local(Setting { scope, key, .. }: &Setting) -> bool {
    scope == "system"
        || key.ends_with(".mirror")
        || NOT_COPIED.iter().any(|start| key.starts_with(start))
}

/// A path that is relative to the user's folder has to be made absolute for another folder.
fn anchored(root: &Path, path: &str) -> String {
    if path.starts_with('.') { show(&root.join(path)) } else { path.into() }
}

/// A `core.hooksPath` that leads to the same files from any checkout, once those are there.
pub(super) fn hooks_in_tree(config: &Config) -> Option<&str> {
    let is_inside = |part: Component<'_>| match part {
        Component::Normal(name) => name != ".git",
        other => other == Component::CurDir,
    };
    let path =
        config.get("core.hookspath").filter(|it| !it.is_empty() && !it.starts_with(['~', '%']));
    path.filter(|path| Path::new(path).components().all(is_inside))
}

/// Returns the text of a checkout's `config` file. It has the user's global settings too, with their
/// conditions already decided for the user's own folder, which is `root`.
pub(super) fn config_file(config: &Config, root: &Path, more: &[(&str, String)]) -> String {
    let copied = config.0.iter().filter_map(|setting| {
        let Setting { key, value, .. } = setting;
        if is_local(setting) {
            None
        } else if is_remote_url(key) {
            Some((&**key, without_login(value).unwrap_or_else(|| anchored(root, value))))
        } else {
            (!is_private(setting)).then(|| (&**key, value.clone()))
        }
    });
    let own =
        FIXED.map(|(key, value)| (key, value.to_owned())).into_iter().chain(more.iter().cloned());
    let quote = |text: &str| text.replace('\\', r"\\").replace('"', "\\\"").replace('\n', r"\n");
    let entry = |(key, value): (&str, String)| {
        let (place, name) = key.rsplit_once('.')?;
        let header = place
            .split_once('.')
            .map_or(place.into(), |(section, sub)| format!("{section} \"{}\"", quote(sub)));
        Some(format!("[{header}]\n\t{name} = \"{}\"\n", quote(&value)))
    };
    // Files are written on every core, unless the user's own settings, which come later, say otherwise.
    let default = [("checkout.workers", "0".to_owned())];
    default.into_iter().chain(copied).chain(own).filter_map(entry).collect()
}

/// Whether the user has a filter other than those of LFS, git-crypt and transcrypt. It may be a script
/// among the checkout's files, or load code from there.
pub(super) fn has_untrusted_filters(config: &Config) -> bool {
    let known = ["filter.lfs.", "filter.git-crypt", "filter.crypt."];
    config.0.iter().any(|Setting { key, .. }| {
        key.starts_with("filter.")
            && [".clean", ".smudge", ".process"].iter().any(|name| key.ends_with(name))
            && !known.iter().any(|start| key.starts_with(start))
    })
}

fn parameters(settings: impl IntoIterator<Item = String>) -> String {
    let quoted =
        settings.into_iter().map(|setting| format!("'{}'", setting.replace('\'', r"'\''")));
    quoted.collect::<Vec<_>>().join(" ")
}

/// The settings that [`config_file`] leaves out because they may hold a credential, for git outside
/// the sandbox.
pub(super) fn private(config: &Config) -> String {
    let mut settings = Vec::new();
    for setting @ Setting { scope, key, value } in &config.0 {
        // A header that git reads from the global file as well would be sent twice.
        let is_repeated = scope == "global" && key.ends_with("extraheader");
        let is_fixed = FIXED.iter().any(|(fixed, _)| fixed == key);
        if !is_private(setting) || is_local(setting) || is_repeated || is_fixed {
            continue;
        }
        settings.push(match without_login(value).filter(|_| is_remote_url(key)) {
            Some(plain) => format!("url.{value}.insteadOf={plain}"),
            None => format!("{key}={value}"),
        });
    }
    parameters(settings)
}

/// The settings for the git commands of a checkout's commands.
pub(super) fn for_programs(repo: &Repo<'_>, is_the_users: bool) -> GitSettings {
    let config = repo.config();
    // A push is sent to a transport that does not exist. Only `insteadOf` applies to a `pushurl`,
    // and it must not catch the address for fetching.
    let urls = |key: &str| -> Vec<_> {
        let all = config.0.iter().filter(|it| is_remote_url(&it.key) && it.key.ends_with(key));
        let forms = |url: &str| {
            [url.into(), without_login(url).unwrap_or_else(|| anchored(repo.git.dir, url))]
        };
        all.flat_map(|it| forms(&it.value)).collect()
    };
    let (nowhere, fetch_urls) = ("url.only-verified-work-is-pushed://", urls(".url"));
    let push_urls = urls(".pushurl")
        .into_iter()
        .filter(|push| !fetch_urls.iter().any(|url| url.starts_with(push)));
    let guard = (fetch_urls.iter().map(|url| format!("{nowhere}.pushInsteadOf={url}")))
        .chain(push_urls.map(|url| format!("{nowhere}.insteadOf={url}")));
    let no_gc = ["gc.auto=0", "maintenance.auto=false"].map(String::from);
    let signing = ["commit.gpgsign", "tag.gpgsign"].into_iter().filter(|key| config.is_true(key));
    GitSettings {
        private: if is_the_users { parameters(no_gc) } else { private(config) },
        publishing: parameters(signing.map(|key| format!("{key}=true"))),
        guard: parameters(guard),
    }
}

#[test]
fn no_credential_is_written_to_a_checkout() {
    let setting = |(key, value): (&str, &str)| Setting {
        scope: "local".into(),
        key: key.into(),
        value: value.into(),
    };
    let config = Config(
        [
            ("user.name", "A \"B\""),
            ("remote.origin.url", "https://me:hush@forge.invalid/r"),
            ("remote.near.url", "../near"),
            ("remote.far.url", "ssh://git@forge.invalid/r"),
            ("http.https://forge.invalid/.extraheader", "hush"),
            ("url.https://hush@forge.invalid/.insteadof", "f:"),
            ("github.token", "hush"),
            ("tool.session", "hush"),
            ("core.sshcommand", "sshpass -p hush ssh"),
            ("core.worktree", "/elsewhere"),
        ]
        .map(setting)
        .into(),
    );
    let file = config_file(&config, Path::new("/p"), &[]);
    assert!(!file.contains("hush") && !file.contains("elsewhere"), "{file}");
    for kept in
        [r#""A \"B\"""#, "https://forge.invalid/r", "/p/../near", "ssh://git@forge.invalid/r"]
    {
        assert!(file.contains(kept), "{kept}");
    }
    assert_eq!(private(&config).matches("hush").count(), 6);
}
