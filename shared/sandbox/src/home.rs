//! Furnishes a private home, so that toolchains and package managers find what they need in it.

use crate::{Access, settings, toolchains, variables};
use jsc_base::{Environment, Error, Result, show};
use std::path::{Path, PathBuf};
use std::{fs, io, os::unix::fs::symlink};

/// The folders that outlast a sandbox.
#[rustfmt::skip]
const CACHES: [&str; 14] = [
    ".cache", ".npm", ".cargo/registry", ".cargo/git", "go/pkg", ".m2/repository", ".m2/wrapper", ".gradle/caches",
    ".gradle/wrapper", ".yarn/berry", ".local/share/pnpm/store", ".bun/install", ".nuget/packages", "Library/Caches",
];

/// Something to put in a new home.
enum Entry {
    File(String),
    Link(PathBuf),
    /// A link to a folder that is made if it is missing.
    Cache(PathBuf),
}

impl Entry {
    fn make(&self, path: &Path) -> io::Result<()> {
        if let Some(folder) = path.parent() {
            fs::create_dir_all(folder)?;
        }
        match self {
            Entry::File(text) => fs::write(path, text),
            Entry::Link(target) => symlink(target, path),
            Entry::Cache(folder) => {
                // Programs inside can put a file in a cache's place, which must not stop later runs.
                let _ = fs::create_dir_all(folder);
                symlink(folder, path)
            }
        }
    }
}

/// Fills a new home, and returns the user's own files that may be read too.
pub(crate) fn furnish(
    env: &Environment,
    real_home: &Path,
    home: &Path,
    access: &Access,
    exposed: &[String],
) -> Result<Vec<PathBuf>> {
    let mut entries = vec![(PathBuf::from(".gitconfig"), Entry::File(access.git_config.clone()))];
    for (name, folder) in toolchains::managers(env, real_home) {
        let links = toolchains::links(name, &folder);
        entries.extend(links.into_iter().map(|(place, target)| (place, Entry::Link(target))));
    }
    if let Some(caches) = &access.caches {
        for name in CACHES {
            entries.push((name.into(), Entry::Cache(caches.join(name.replace('/', "-")))));
        }
    }
    // With `--checkout here`, the real home may lie above the work. Cargo and Yarn look for settings in
    // every folder above, and stop at a file that they cannot read.
    let works_in_home = access.write.iter().any(|folder| folder.starts_with(real_home));
    let mut readable = Vec::new();
    for copy in settings::copies(env, real_home, exposed) {
        readable.extend(copy.certificates.into_iter().filter(|file| file.is_file()));
        readable.extend(copy.harmless_original.filter(|_| works_in_home));
        if !copy.text.is_empty() {
            entries.push((copy.place.into(), Entry::File(copy.text)));
        }
    }

    // Programs that have had a home may have left links in it, and a write would follow those out of
    // the sandbox. So only a new home is written to.
    if !home.exists() {
        for (name, entry) in entries {
            let path = home.join(name);
            entry.make(&path).map_err(|error| Error::writing(&path, &error))?;
        }
    }
    Ok(readable)
}

/// Makes `~/NAME` lead to an exposed path in the private home too, if nothing is in the way.
pub(crate) fn link(real_home: &Path, home: &Path, exposed: &Path) {
    let Ok(name) = exposed.strip_prefix(real_home) else { return };
    let place = home.join(name);
    // A link on the way could lead out of the private home.
    let mut folders = place.ancestors().skip(1).take_while(|folder| *folder != home);
    if folders.any(Path::is_symlink) {
        return;
    }
    let _ = fs::remove_file(&place);
    let _ = Entry::Link(exposed.into()).make(&place);
}

/// The variables that lead programs to the private home and the private `$TMPDIR`.
pub(crate) fn variables(env: &Environment, home: &Path, tmp: &Path) -> Vec<(String, String)> {
    let mut all = [variables::cleaned(env), toolchains::variables(env, home)].concat();
    let home = show(home);
    let tmp = show(tmp);
    // Java takes its home from the system's list of users, so it has to be told.
    let users_options = variables::java_options(env, "JAVA_TOOL_OPTIONS");
    let java = format!(
        "{users_options} '-Duser.home={home}' -Djava.io.tmpdir={tmp} -Djdk.net.unixdomain.tmpdir={tmp}"
    );
    all.extend([
        // As root, Yarn 1 would take `/usr/local/share` for its home, and look for its cache there.
        ("XDG_CACHE_HOME".into(), format!("{home}/.cache")),
        ("HOME".into(), home),
        ("TMPDIR".into(), tmp.clone()),
        ("TMP".into(), tmp.clone()),
        ("TEMP".into(), tmp),
        ("JAVA_TOOL_OPTIONS".into(), java.trim().into()),
    ]);
    all
}
