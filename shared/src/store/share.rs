//! This machine's side of a shared schedule: the ref as last seen, and the claims that are ours.

use super::file::{self, Loaded, Stored, Version};
use super::ledger::OpenRun;
use super::paths;
use super::project::Locked;
use super::shared_state::SharedState;
use crate::base::clock::Time;
use crate::base::digest;
use crate::base::exit::Result;
use crate::git::error::GitResult;
use crate::git::litter::SHARED_FILE;
use crate::git::repo::Repo;
use crate::wire::problem::{Code, Problem};
use serde::{Deserialize, Serialize};
use std::path::Path;

pub(crate) const DEFAULT_REF: &str = "refs/jsc/runs";

/// The shared ref at one moment.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct View {
    /// `None` while the remote has no such ref.
    pub commit: Option<String>,
    #[serde(rename = "board")]
    pub shared_state: SharedState,
    /// Why the last attempt to read or write it failed. The rest is then from before.
    pub trouble: Option<Problem>,
}

/// A claim that this machine has made, or was about to. It is on disk before the push.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Intent {
    pub open: OpenRun,
    pub cap: u32,
    pub max_runtime_seconds: i64,
    pub at: Time,
    /// The commit that the push was to replace. Once the ref has left it, the push cannot land.
    pub over: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Share {
    version: Version<{ Share::NEWEST }>,
    pub view: View,
    pub intents: Vec<Intent>,
}

impl Stored for Share {
    const NEWEST: u64 = 1;
}

impl Share {
    pub(crate) fn load(state: &Path) -> Loaded<Share> {
        file::load(
            &paths::share(state),
            "remove it; this machine's claims then lapse at their deadlines",
        )
        .map(Option::unwrap_or_default)
    }

    pub(crate) fn save(&self, state: &Path, _: &Locked) -> Result<()> {
        file::save(&paths::share(state), self)
    }

    pub(crate) fn is_ours(&self, run: &str) -> bool {
        self.intents.iter().any(|intent| intent.open.run == run)
    }
}

fn trouble(code: Code, message: String, repo: &Repo<'_>, name: &str) -> Option<Problem> {
    Some(Problem::new(code, message, format!("{name} on {}", repo.remote_name())))
}

impl View {
    /// The view after a fetch, whose result is the ref's commit, or is empty if there is no such ref.
    pub(crate) fn after_fetch(self, repo: &Repo<'_>, name: &str, fetched: &GitResult) -> View {
        let commit = match fetched {
            Err(why) => {
                return View {
                    trouble: trouble(Code::RemoteUnreachable, why.to_string(), repo, name),
                    ..self
                };
            }
            Ok(commit) if commit.is_empty() => return View::default(),
            Ok(commit) if self.commit.as_ref() == Some(commit) => {
                return View { trouble: None, ..self };
            }
            Ok(commit) => commit.clone(),
        };
        let fix = format!(
            "`git push {} :{name}` removes it, and with it what the machines knew of each other",
            repo.remote_name()
        );
        let blob = repo.git.read(&["cat-file", "blob", &format!("{commit}:{SHARED_FILE}")]);
        let blob = blob.map_err(|why| format!("it is damaged, or not jsc's ({why}): {fix}"));
        match blob.and_then(|blob| file::parse(blob.as_bytes(), &fix)) {
            Ok(shared_state) => View { commit: Some(commit), shared_state, trouble: None },
            Err(why) => View { trouble: trouble(Code::DamagedState, why, repo, name), ..self },
        }
    }

    pub(crate) fn refused(self, repo: &Repo<'_>, name: &str, why: String) -> View {
        View { trouble: trouble(Code::RemoteUnreachable, why, repo, name), ..self }
    }

    /// Replaces the ref with `board`, only if it still is what this view saw. The commit has no
    /// parent, so the ref never grows, and a random message, so no two machines make the same one.
    pub(crate) fn swap(
        &self,
        repo: &Repo<'_>,
        name: &str,
        shared_state: &SharedState,
    ) -> GitResult<View> {
        let git = repo.git;
        let bytes = file::bytes(shared_state).unwrap_or_default();
        let blob = git.read_with_stdin(&["hash-object", "-w", "--stdin"], &bytes)?;
        let tree = git.read_with_stdin(
            &["mktree"],
            format!("100644 blob {blob}\t{SHARED_FILE}\n").as_bytes(),
        )?;
        // The commit is written by hand, since `commit-tree` would take the user's name from config or environment.
        let who = format!("jsc <jsc@invalid> {} +0000", Time::now().map_or(0, Time::epoch));
        let text =
            format!("tree {tree}\nauthor {who}\ncommitter {who}\n\n{}\n", digest::random_uuid());
        let commit = git
            .read_with_stdin(&["hash-object", "-w", "-t", "commit", "--stdin"], text.as_bytes())?;
        repo.note_claim_commit(&commit);
        let lease =
            format!("--force-with-lease={name}:{}", self.commit.as_deref().unwrap_or_default());
        let plain = [
            "--quiet",
            "--no-verify",
            "--no-follow-tags",
            "--no-signed",
            "--recurse-submodules=no",
        ];
        git.remote(
            &[&["push"][..], &plain, &[&lease, repo.remote_name(), &format!("{commit}:{name}")]]
                .concat(),
        )?;
        Ok(View { commit: Some(commit), shared_state: shared_state.clone(), trouble: None })
    }
}
