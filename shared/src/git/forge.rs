//! Pull requests, through `gh`.

use super::{CommitId, Git};
use crate::base::{Bounds, Error, Limit, Result, child, text};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::{process::Command, time::Duration};

/// How long one call of `gh` may take.
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy)]
pub(crate) struct Forge<'a>(pub Git<'a>);

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub(crate) enum PrState {
    Open,
    Merged,
    Closed,
}

#[derive(Debug, Deserialize)]
pub(crate) struct ListedPr {
    pub url: String,
    pub state: PrState,
}

/// What `gh pr view` says of a pull request.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PrStatus {
    pub state: PrState,
    pub head_ref_oid: Option<String>,
    status_check_rollup: Option<Vec<Value>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Checks {
    Passed,
    Pending,
    Failed,
}

impl PrStatus {
    /// The worst state of the checks, required or not, or `None` if there are none. A check run has a
    /// `conclusion` once it is complete, and a commit status has a `state`.
    pub(crate) fn checks(&self) -> Option<Checks> {
        let judge = |check: &Value| {
            let words = ["conclusion", "state"].map(|key| check[key].as_str().unwrap_or_default());
            match words.into_iter().find(|word| !word.is_empty()) {
                Some("SUCCESS" | "NEUTRAL" | "SKIPPED") => Checks::Passed,
                None | Some("PENDING" | "EXPECTED") => Checks::Pending,
                Some(_) => Checks::Failed,
            }
        };
        self.status_check_rollup.iter().flatten().map(judge).max()
    }
}

/// The last URL in what a program printed. It has no leading dash and no control character, so it
/// is safe as an argument.
pub(crate) fn url_in(printed: &str) -> Option<String> {
    let is_url = |word: &&str| {
        word.starts_with(|c: char| c.is_ascii_alphabetic())
            && word.contains("://")
            && word.len() <= 500
    };
    printed.split(|c: char| c.is_whitespace() || c.is_control()).rfind(is_url).map(String::from)
}

/// The host in an address such as `https://HOST/o/r` or `git@HOST:o/r`.
pub(crate) fn host_of(url: &str) -> Option<String> {
    let place =
        url.split_once("://").map(|(_, place)| place).or(url.contains(':').then_some(url))?;
    let host = place.split('/').next()?.rsplit('@').next()?.split(':').next()?;
    host.contains('.').then(|| host.into())
}

/// The token with which `gh` logs in to a host, wherever the user keeps it.
pub(crate) fn token(env: &crate::sources::Environment, host: &str) -> Result<String> {
    let forge = Forge(Git::new(std::path::Path::new("/"), env));
    forge.gh(&["auth", "token", "--hostname", host], "").map(|token| token.trim().into())
}

impl Forge<'_> {
    fn gh(&self, args: &[&str], stdin: &str) -> Result<String> {
        let Git { dir, env, interrupt, .. } = self.0;
        let mut gh = env.apply(Command::new(env.find("gh").map_err(Error::input)?));
        gh.args(args).current_dir(dir).envs([
            ("GH_PROMPT_DISABLED", "1"),
            ("GH_NO_UPDATE_NOTIFIER", "1"),
            ("NO_COLOR", "1"),
        ]);
        gh.env_remove("CLICOLOR_FORCE").env_remove("GH_FORCE_TTY");
        let bounds = Bounds { timeout: TIMEOUT, limit: Limit::mib(4), keeps_end: false, interrupt };
        let finished = child::run_with_grace(&mut gh, stdin.as_bytes(), bounds, None);
        if !finished.succeeded() {
            let stderr = env.redact(&text::lossy(&finished.stderr));
            let said = stderr.split_whitespace().collect::<Vec<_>>().join(" ");
            let (verb, said) = (args[..2].join(" "), text::clip(&said, 400));
            return Err(Error::input(format!("gh {verb} {}: {said}", finished.status)));
        }
        Ok(text::lossy(&finished.stdout).into())
    }

    fn json<T: DeserializeOwned>(&self, args: &[&str]) -> Result<T> {
        serde_json::from_str(&self.gh(args, "")?).map_err(|error| {
            let verb = args[..2].join(" ");
            Error::input(format!("gh {verb} did not print what was expected: {error}"))
        })
    }

    /// The branch's pull requests in any state, newest first.
    pub(crate) fn list(&self, branch: &str) -> Result<Vec<ListedPr>> {
        let mut listed: Vec<ListedPr> =
            self.json(&["pr", "list", "--head", branch, "--state", "all", "--json", "url,state"])?;
        listed.retain(|pr| url_in(&pr.url).as_ref() == Some(&pr.url));
        Ok(listed)
    }

    /// Opens a pull request, and returns its URL.
    pub(crate) fn create(
        &self,
        branch: &str,
        base: &str,
        title: &str,
        body: &str,
    ) -> Result<Option<String>> {
        let args = [
            "pr",
            "create",
            "--head",
            branch,
            "--base",
            base,
            "--title",
            title,
            "--body-file",
            "-",
        ];
        self.gh(&args, body).map(|printed| url_in(&printed))
    }

    /// Before 2.82.1, `gh pr edit` asks GitHub for a field that it no longer serves. Debian and
    /// Ubuntu ship such versions, so the REST API is used when GraphQL refuses.
    pub(crate) fn edit(&self, url: &str, title: &str, body: &str) -> Result<()> {
        let edited = self.gh(&["pr", "edit", url, "--title", title, "--body-file", "-"], body);
        match (&edited, &url.split('/').collect::<Vec<_>>()[..]) {
            (Err(error), [_, "", host, owner, name, "pull", number])
                if error.message.contains("GraphQL") =>
            {
                let path = format!("repos/{owner}/{name}/pulls/{number}");
                let args = ["api", &path, "--hostname", host, "--method", "PATCH", "--input", "-"];
                self.gh(&args, &json!({"title": title, "body": body}).to_string()).map(drop)
            }
            _ => edited.map(drop),
        }
    }

    pub(crate) fn status(&self, url: &str) -> Result<PrStatus> {
        self.json(&["pr", "view", url, "--json", "state,headRefOid,statusCheckRollup"])
    }

    pub(crate) fn state(&self, url: &str) -> Result<PrState> {
        self.json::<PrStatus>(&["pr", "view", url, "--json", "state"]).map(|status| status.state)
    }

    pub(crate) fn close(&self, url: &str) -> Result<()> {
        self.gh(&["pr", "close", url], "").map(drop)
    }

    /// Merges the pull request if its head is still this commit, by squash where that is allowed.
    pub(crate) fn merge(&self, url: &str, commit: &CommitId) -> Result<()> {
        let allowed: Value =
            self.json(&["repo", "view", "--json", "squashMergeAllowed,mergeCommitAllowed"])?;
        let method = if allowed["squashMergeAllowed"] != false {
            "--squash"
        } else if allowed["mergeCommitAllowed"] != false {
            "--merge"
        } else {
            "--rebase"
        };
        self.gh(&["pr", "merge", url, method, "--match-head-commit", commit], "").map(drop)
    }
}

#[test]
fn the_worst_check_decides() {
    let checks = |rollup: &str| {
        let status = format!(r#"{{"state":"OPEN","statusCheckRollup":{rollup}}}"#);
        serde_json::from_str::<PrStatus>(&status).unwrap().checks()
    };
    assert_eq!(checks("null"), None);
    assert_eq!(checks(r#"[{"conclusion":"SKIPPED"},{"state":"SUCCESS"}]"#), Some(Checks::Passed));
    let queued = r#"[{"status":"QUEUED","conclusion":""},{"state":"SUCCESS"}]"#;
    assert_eq!(checks(queued), Some(Checks::Pending));
    assert_eq!(checks(r#"[{"state":"PENDING"},{"conclusion":"CANCELLED"}]"#), Some(Checks::Failed));
}
