//! The versions of a job's files that `--on` has seen.

use super::pin::{Files, in_commit, on_disk, paths_of};
use jsc_base::digest;
use jsc_filters::wire::Job;
use jsc_git::{CommitId, Repo};
use serde::{Deserialize, Serialize};

const VERSIONS_MAX: usize = 20;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Accepted {
    /// The `base` of the row, as `--on` last saw it.
    pub base: Option<String>,
    /// A digest of each version, newest first.
    versions: Vec<String>,
    /// The commits that were checked out, newest first. The check may run their code.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub commits: Vec<CommitId>,
}

/// Digests of the files as they are in the working copy, and as `HEAD` has them.
fn present_versions(repo: &Repo<'_>, paths: &[String]) -> impl Iterator<Item = String> + use<> {
    let digest = |files: Files| {
        digest::hex(files.iter().map(|(path, id)| format!("{path}\0{id}\0")).collect::<String>())
    };
    [on_disk(repo.git.dir, paths), in_commit(repo, "HEAD", paths)].into_iter().flatten().map(digest)
}

impl Accepted {
    /// Adds the version that is checked out.
    pub(crate) fn add(&mut self, repo: &Repo<'_>, job: &Job) {
        self.base.clone_from(&job.base);
        for version in present_versions(repo, &paths_of(job, repo.git.dir)) {
            self.versions.retain(|earlier| *earlier != version);
            self.versions.insert(0, version);
        }
        self.versions.truncate(VERSIONS_MAX);
        if let Some(head) = repo.git.resolve("HEAD") {
            self.commits.retain(|earlier| *earlier != head);
            self.commits.insert(0, head);
            self.commits.truncate(VERSIONS_MAX);
        }
    }

    /// Whether the version of these paths that is checked out has been seen.
    pub(crate) fn covers(&self, repo: &Repo<'_>, paths: &[String]) -> bool {
        present_versions(repo, paths).any(|version| self.versions.contains(&version))
    }
}
