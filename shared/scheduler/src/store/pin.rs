//! A skill's files as they were when a person agreed to them.

use jsc_base::{Folder, Limit, digest, read_regular, show, text};
use jsc_filters::wire::{Agent, Job};
use jsc_git::Repo;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

const FILES_MAX: usize = 2000;
const FILE_MAX: Limit = Limit::mib(64);
const NAMED_MAX: usize = 5;

/// Each file's path from the root, and a digest of it.
pub(crate) type Files = BTreeMap<String, String>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Pin {
    /// A random id, which distinguishes this `--on` from the next.
    pub id: String,
    pub when: Option<String>,
    paths: Vec<String>,
    files: Files,
    /// The same files in the commit that runs start from, each with its git object id.
    committed: Files,
}

impl Pin {
    /// Records the job's files.
    pub(crate) fn take(
        job: &Job,
        root: &Path,
        repo: Option<&Repo<'_>>,
        base: Option<&str>,
    ) -> Result<Pin, String> {
        let paths = paths_of(job, root);
        let committed = repo
            .and_then(|repo| Some(in_commit(repo, &repo.start_point(base)?.1, &paths)))
            .transpose()?;
        let (id, when) = (digest::random_uuid(), job.when.clone());
        Ok(Pin {
            id,
            when,
            files: on_disk(root, &paths)?,
            committed: committed.unwrap_or_default(),
            paths,
        })
    }

    /// Describes what has changed in the working copy, if anything has.
    pub(crate) fn changes(&self, root: &Path) -> Option<String> {
        on_disk(root, &self.paths).map_or_else(Some, |now| difference(&self.files, &now))
    }

    /// Describes what has changed in a commit. A commit that matches the pinned working copy counts
    /// as unchanged.
    pub(crate) fn changes_in(&self, repo: &Repo<'_>, source: &str, commit: &str) -> Option<String> {
        let now = match in_commit(repo, commit, &self.paths) {
            Ok(now) => now,
            Err(why) => return Some(format!("in {source}, {why}")),
        };
        let changes = difference(&self.committed, &now)?;
        let links = now.keys().chain(self.committed.keys()).filter(|it| leads_to(it, &self.paths));
        let paths: Vec<_> = self.paths.iter().chain(links).cloned().collect();
        let caught_up = repo.git.files_match(commit, &paths);
        (!caught_up).then(|| format!("in {source}, {changes}"))
    }

    /// Whether two commits are known to agree on the pinned files.
    pub(crate) fn is_alike_in(&self, repo: &Repo<'_>, one: &str, other: &str) -> bool {
        let [one, other] = [one, other].map(|commit| in_commit(repo, commit, &self.paths));
        one.is_ok() && one == other
    }
}

/// The paths that hold a job's files. Both agents' folders are included, since a copy that
/// appears in one could replace the other's.
pub(crate) fn paths_of(job: &Job, root: &Path) -> Vec<String> {
    let mut paths = match job.text {
        Some(_) => vec![job.file.clone()],
        None => Agent::ALL.map(|agent| format!("{}/{}", agent.skills_dir(), job.skill)).into(),
    };
    // Git does not look through links, so where they lead counts as well.
    let real = |path: &Path| path.canonicalize().ok();
    let target =
        |path: &String| Some(show(real(&root.join(path))?.strip_prefix(real(root)?).ok()?));
    let files = on_disk(root, &paths).unwrap_or_default().into_keys();
    for path in paths.clone().into_iter().chain([job.file.clone()]).chain(files) {
        let is_new = |target: &String| {
            !target.is_empty() && !paths.iter().any(|path| Path::new(target).starts_with(path))
        };
        let target = target(&path).filter(is_new);
        paths.extend(target);
    }
    paths
}

/// Whether a commit's entry is under one of `paths`, or is a link on the way to one.
pub(crate) fn is_among(entry: &str, paths: &[String]) -> bool {
    paths.iter().any(|path| Path::new(entry).starts_with(path)) || leads_to(entry, paths)
}

fn leads_to(entry: &str, paths: &[String]) -> bool {
    paths.iter().any(|path| Path::new(path).starts_with(entry))
}

/// The files under `paths`, and any link on the way to one of them.
pub(crate) fn in_commit(repo: &Repo<'_>, commit: &str, paths: &[String]) -> Result<Files, String> {
    let tops: Vec<_> = paths.iter().filter_map(|it| Some(it.split('/').next()?.into())).collect();
    let listed = repo.git.files_in(commit, &tops).map_err(|error| error.to_string())?;
    Ok(listed.into_iter().filter(|(entry, _)| is_among(entry, paths)).collect())
}

pub(super) fn on_disk(root: &Path, paths: &[String]) -> Result<Files, String> {
    let (mut files, mut left) = (Files::new(), paths.to_vec());
    // The limit also ends a loop of symbolic links.
    for _ in 0..FILES_MAX {
        let Some(path) = left.pop() else { return Ok(files) };
        if let Ok(folder) = Folder::list(&root.join(&path)) {
            left.extend(
                folder.entries.iter().map(|entry| format!("{path}/{}", entry.name.display())),
            );
            continue;
        }
        match read_regular(&root.join(&path), FILE_MAX) {
            Ok(bytes) => drop(files.insert(path, digest::short(bytes))),
            Err(error) if error.is_missing() => {}
            Err(error) => return Err(format!("{path} cannot be read: {error}")),
        }
    }
    Err(format!("its folder has more than the limit of {FILES_MAX} files"))
}

pub(crate) fn difference(then: &Files, now: &Files) -> Option<String> {
    let paths: BTreeSet<_> = then.keys().chain(now.keys()).collect();
    let changes = paths.into_iter().filter_map(|path| match (then.get(path), now.get(path)) {
        (None, _) => Some(format!("{path} was added")),
        (_, None) => Some(format!("{path} was removed")),
        (then, now) => (then != now).then(|| format!("{path} changed")),
    });
    let changes = text::first_few(changes.collect(), NAMED_MAX);
    (!changes.is_empty()).then(|| changes.join(", "))
}
