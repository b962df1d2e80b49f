//! The files that differ from a checkout's commit through no doing of the agent.
//!
//! A new checkout can look changed, as when a file is stored with CRLF against `.gitattributes`. The
//! setup command leaves files too, and in their own folder so does the user. They do not count as work
//! until they change again.

use super::Checkout;
use crate::store::file;
use crate::store::{Stored, Version};
use jsc_base::{Result, digest, show};
use jsc_git::status::{self, Entry};
use jsc_git::{CommitId, Git, GitResult};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::{os::unix::fs::MetadataExt, path::Path};

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Baseline {
    version: Version<{ Baseline::FORMAT }>,
    /// Each path, with its [`fingerprint`].
    files: BTreeMap<String, String>,
    /// The ignored files and folders that the setup command made.
    installed: BTreeSet<String>,
    /// While a command of the user's runs, only these paths are the agent's work.
    only: Option<BTreeSet<String>>,
    /// The repositories among what the setup command made, each with its [`repository_fingerprint`].
    repositories: BTreeMap<String, String>,
    /// The commit that was checked out when the agent was last called.
    round_start: Option<CommitId>,
}

impl Stored for Baseline {
    const FORMAT: u64 = 3;
}

impl Baseline {
    fn is_work(&self, git: &Git<'_>, entry: &Entry) -> bool {
        match (&self.only, self.files.get(&show(&entry.path))) {
            (Some(only), _) => only.contains(&show(&entry.path)),
            (None, known) => known.is_none() || known != fingerprint(git, entry).as_ref(),
        }
    }

    /// The baseline in which none of these entries is the agent's work, apart from `work`.
    fn with_files(self, git: &Git<'_>, entries: &[Entry], work: &BTreeSet<String>) -> Baseline {
        let others = entries.iter().filter(|it| !work.contains(&show(&it.path)));
        let files = others.filter_map(|it| Some((show(&it.path), fingerprint(git, it)?))).collect();
        Baseline { files, only: None, ..self }
    }
}

/// A text that changes whenever the file does, or is staged. Git lists a folder for a submodule or
/// another repository, whose fingerprint covers its commit and its own uncommitted files.
fn fingerprint(git: &Git<'_>, entry: &Entry) -> Option<String> {
    let file = git.dir.join(&entry.path);
    let print = match file.symlink_metadata() {
        Ok(found) if found.is_dir() => repository_fingerprint(git, &entry.path)?,
        Ok(it) => format!("{} {} {}.{}", it.ino(), it.size(), it.mtime(), it.mtime_nsec()),
        Err(_) => "absent".into(),
    };
    Some(print + if entry.is_staged() { " staged" } else { "" })
}

fn repository_fingerprint(git: &Git<'_>, path: &Path) -> Option<String> {
    let inside = Git { dir: &git.dir.join(path), ..*git };
    if super::aside::is_bare(inside.dir) {
        return Some(digest::short(json!(inside.bare_tips().ok()?).to_string()));
    }
    if !inside.dir.join(".git").exists() {
        return None;
    }
    let mut prints = Vec::new();
    for file in status::uncommitted(&inside).ok()? {
        prints.push([show(&file.path), fingerprint(&inside, &file)?]);
    }
    Some(digest::short(json!([inside.resolve("HEAD"), prints]).to_string()))
}

impl Checkout<'_> {
    /// If the file cannot be read, every uncommitted file counts as work.
    fn baseline(&self) -> Baseline {
        file::load(&self.own_file("baseline"), "").ok().flatten().unwrap_or_default()
    }

    /// The file exists for as long as the checkout does, which is how checkouts are found again.
    fn save_baseline(&self, baseline: &Baseline) -> Result<()> {
        file::save(&self.own_file("baseline"), baseline)
    }

    /// Notes the commit that the agent is about to find, to tell later whether it has made one.
    pub(crate) fn begin_round(&self) -> Result<()> {
        let baseline = self.baseline();
        let round_start = self.git().resolve("HEAD");
        if baseline.round_start == round_start {
            return Ok(());
        }
        self.save_baseline(&Baseline { round_start, ..baseline })
    }

    pub(super) fn round_start(&self) -> Option<CommitId> {
        self.baseline().round_start
    }

    /// Records that whatever differs from the commit now, apart from `work`, is not the agent's work.
    pub(crate) fn take_baseline(&self, work: &BTreeSet<String>) -> Result<()> {
        let git = self.git();
        self.save_baseline(&self.baseline().with_files(&git, &status::uncommitted(&git)?, work))
    }

    /// The paths that differed from the commit through no doing of the agent, when that was last noted.
    pub(super) fn not_the_agents(&self) -> Vec<String> {
        self.baseline().files.into_keys().collect()
    }

    /// Whether a new checkout is given files that its commit lacks.
    fn gets_untracked_files(&self) -> bool {
        self.repo.git.dir.join(".worktreeinclude").exists()
            || self.repo.config().get("core.hookspath").is_some()
    }

    /// Looking at every file of a large checkout is slow, and a new one differs from its commit only
    /// if something converts or renames files on their way out of git.
    pub(super) fn take_first_baseline(&self) -> Result<()> {
        let config = self.repo.config();
        let converts = config.get("core.autocrlf").is_some_and(|it| it != "false")
            || config.is_true("core.ignorecase")
            || self.gets_untracked_files()
            || ["info/attributes", "info/global-attributes"]
                .iter()
                .any(|it| self.git_dir().join(it).exists())
            || self.git().has_attributes()?;
        if converts {
            self.take_baseline(&BTreeSet::new())
        } else {
            self.save_baseline(&Baseline::default())
        }
    }

    /// The uncommitted files that are the agent's work.
    pub(crate) fn uncommitted(&self) -> GitResult<Vec<Entry>> {
        let (git, baseline) = (self.git(), self.baseline());
        let mut entries = status::uncommitted(&git)?;
        entries.retain(|entry| baseline.is_work(&git, entry));
        Ok(entries)
    }

    /// Runs a command of the user's. However it ends, the files that it leaves are not the agent's work.
    /// `is_new` says that nothing has run in the checkout yet.
    pub(crate) fn not_counting<T>(&self, is_new: bool, line: impl FnOnce() -> T) -> Result<T> {
        let (git, mut baseline) = (self.git(), self.baseline());
        let is_bare = is_new && !self.gets_untracked_files();
        let (entries, ignored_before) =
            if is_bare { Default::default() } else { status::with_ignored(&git)? };
        let work = entries.iter().filter(|it| baseline.is_work(&git, it));
        let work: BTreeSet<_> = work.map(|it| show(&it.path)).collect();
        baseline.only = Some(work.clone());
        self.save_baseline(&baseline)?;
        let outcome = line();
        let (entries, ignored) = status::with_ignored(&git)?;
        if !self.is_the_users() {
            baseline.installed.extend(ignored.difference(&ignored_before).cloned());
            let new =
                entries.iter().map(|entry| show(&entry.path)).filter(|path| !work.contains(path));
            for top in ignored.difference(&ignored_before).cloned().chain(new) {
                for folder in
                    super::aside::repositories_in(&self.folder.join(top.trim_end_matches('/')))
                {
                    let path = folder.strip_prefix(&self.folder).unwrap_or(&folder);
                    baseline.repositories.extend(
                        repository_fingerprint(&git, path).map(|print| (show(path), print)),
                    );
                }
            }
        }
        self.save_baseline(&baseline.with_files(&git, &entries, &work)).map(|()| outcome)
    }

    /// The ignored files and folders that the setup command has made.
    pub(super) fn installed(&self) -> BTreeSet<String> {
        self.baseline().installed
    }

    /// Whether the setup command has made this repository, and nobody has changed it since.
    pub(super) fn is_as_installed(&self, path: &Path) -> bool {
        let known = self.baseline().repositories.remove(&show(path));
        known.is_some() && known == repository_fingerprint(&self.git(), path)
    }
}
