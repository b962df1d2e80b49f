//! Pull requests, through `gh`.

use super::{Address, CommitId, Git, PrState, PrStatus, Repo};
use jsc_base::{Bounds, Error, Limit, Result, child, text};

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use std::{process::Command, time::Duration};

/// How long one call of `gh` may take.
const TIMEOUT: Duration = Duration::from_secs(60);

/// What GitHub says of a field that the token may not read.
const FORBIDDEN: &str = "not accessible";

/// `gh` joins a merge queue by asking for auto-merge. This is GitHub's refusal where that is off.
const NO_AUTO_MERGE: &str = "auto merge is not allowed";

/// Words in GitHub's refusals of one method of merging.
const ABOUT_METHOD: [&str; 4] = ["not allowed", "method", "linear history", "merge commits"];

const ENQUEUE: &str = "mutation($id: ID!, $head: GitObjectID!) { \
    enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId } }";

pub struct Forge<'a> {
    git: Git<'a>,
    repo: Option<Repo<'a>>,
}

/// The parts of a pull request's URL.
pub(super) struct PrUrl<'a> {
    pub host: &'a str,
    pub owner: &'a str,
    pub name: &'a str,
    pub number: &'a str,
}

impl<'a> PrUrl<'a> {
    pub(super) fn parse(url: &'a str) -> Result<PrUrl<'a>> {
        match url.split('/').collect::<Vec<_>>()[..] {
            [_, "", host, owner, name, "pull", number] => Ok(PrUrl { host, owner, name, number }),
            _ => Err(Error::input(format!("{url} is not the address of a pull request"))),
        }
    }

    /// The path of something in its repository, for the REST API.
    pub(super) fn path(&self, rest: &str) -> String {
        format!("repos/{}/{}/{rest}", self.owner, self.name)
    }
}

/// The last URL in what a program printed. It has no leading dash and no control character, so it
/// is safe as an argument.
pub fn url_in(printed: &str) -> Option<String> {
    let is_url = |word: &&str| {
        word.starts_with(|c: char| c.is_ascii_alphabetic())
            && word.contains("://")
            && word.len() <= 500
    };
    printed.split(|c: char| c.is_whitespace() || c.is_control()).rfind(is_url).map(String::from)
}

/// The token with which `gh` logs in to a host, wherever the user keeps it.
pub fn token(env: &jsc_base::Environment, host: &str) -> Result<String> {
    let forge = Forge { git: Git::new(std::path::Path::new("/"), env), repo: None };
    forge.gh(&["auth", "token", "--hostname", host], "").map(|token| token.trim().into())
}

impl<'a> Forge<'a> {
    pub fn of(repo: &Repo<'a>) -> Forge<'a> {
        Forge { git: repo.git, repo: Some(*repo) }
    }

    /// `HOST/OWNER/NAME`. Left to itself, `gh` would prefer a remote named `upstream`.
    fn repository(&self) -> Option<String> {
        self.repo?.address().map(Address::to_string)
    }

    pub(super) fn fork_owner_for(&self, branch: &str) -> Option<String> {
        self.repo?.fork_owner(branch)
    }

    pub(super) fn gh(&self, args: &[&str], stdin: &str) -> Result<String> {
        let Git { dir, env, interrupt, .. } = self.git;
        let mut gh = env.apply(Command::new(env.find("gh").map_err(Error::input)?));
        gh.args(args).current_dir(dir).envs([
            ("GH_PROMPT_DISABLED", "1"),
            ("GH_NO_UPDATE_NOTIFIER", "1"),
            ("NO_COLOR", "1"),
        ]);
        gh.envs(self.repository().map(|name| ("GH_REPO", name)));
        gh.env_remove("CLICOLOR_FORCE").env_remove("GH_FORCE_TTY");
        let bounds = Bounds {
            timeout: TIMEOUT,
            limit: Limit::mib(4),
            keeps_end: args.iter().any(|it| it.ends_with("/logs")),
            interrupt,
        };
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

    /// Sends a GraphQL request, and returns the data in its answer.
    pub(super) fn graphql(&self, host: &str, query: &str, variables: Value) -> Result<Value> {
        let request = json!({ "query": query, "variables": variables }).to_string();
        let printed = self.gh(&["api", "graphql", "--hostname", host, "--input", "-"], &request)?;
        let mut answer: Value = serde_json::from_str(&printed).map_err(|error| {
            Error::input(format!("gh api graphql did not print what was expected: {error}"))
        })?;
        Ok(answer.get_mut("data").map(Value::take).unwrap_or_default())
    }

    /// The branch's pull requests in any state, newest first. A fork may have a branch of the same name.
    pub fn list(&self, branch: &str) -> Result<Vec<PrStatus>> {
        let fork = self.fork_owner_for(branch);
        let fork = fork.as_deref();
        let fields = &format!(
            "url,state,headRefOid,isCrossRepository,body{}",
            fork.map_or("", |_| ",headRepositoryOwner")
        );
        let mut listed: Vec<PrStatus> =
            self.json(&["pr", "list", "--head", branch, "--state", "all", "--json", fields])?;
        let is_from_here = |pr: &PrStatus| match (fork, pr.head_repository_owner["login"].as_str())
        {
            (Some(fork), owner) => owner.is_some_and(|owner| owner.eq_ignore_ascii_case(fork)),
            (None, _) => !pr.is_cross_repository,
        };
        listed.retain(|pr| url_in(&pr.url).as_ref() == Some(&pr.url) && is_from_here(pr));
        Ok(listed)
    }

    /// Whether the login is refused the checks of the newest pull request.
    pub fn hides_checks(&self) -> bool {
        let args = ["pr", "list", "--state", "all", "--limit", "1", "--json", "statusCheckRollup"];
        self.gh(&args, "").is_err_and(|error| error.message.contains(FORBIDDEN))
    }

    /// Opens a pull request, and returns its URL.
    pub fn create(
        &self,
        branch: &str,
        base: &str,
        title: &str,
        body: &str,
    ) -> Result<Option<String>> {
        let head =
            self.fork_owner_for(branch).map_or(branch.into(), |owner| format!("{owner}:{branch}"));
        let args =
            ["pr", "create", "--head", &head, "--base", base, "--title", title, "--body-file", "-"];
        self.gh(&args, body).map(|printed| url_in(&printed))
    }

    /// Before 2.82.1, `gh pr edit` asks GitHub for a field that it no longer serves. Debian and
    /// Ubuntu ship such versions, so the REST API is used when GraphQL refuses.
    pub fn edit(&self, url: &str, body: &str) -> Result<()> {
        let edited = self.gh(&["pr", "edit", url, "--body-file", "-"], body);
        match (&edited, PrUrl::parse(url)) {
            (Err(error), Ok(pr)) if error.message.contains("GraphQL") => {
                let path = pr.path(&format!("pulls/{}", pr.number));
                let args =
                    ["api", &path, "--hostname", pr.host, "--method", "PATCH", "--input", "-"];
                self.gh(&args, &json!({ "body": body }).to_string()).map(drop)
            }
            _ => edited.map(drop),
        }
    }

    pub fn status(&self, url: &str) -> Result<PrStatus> {
        let fields = "state,headRefOid,baseRefName,isDraft,mergeStateStatus,reviewDecision,reviews";
        let view = |fields: &str| self.json::<PrStatus>(&["pr", "view", url, "--json", fields]);
        match view(&format!("{fields},statusCheckRollup")) {
            Err(error) if error.message.contains(FORBIDDEN) => {
                view(fields).map(|it| PrStatus { hides_checks: true, ..it })
            }
            other => other,
        }
    }

    pub fn state(&self, url: &str) -> Result<PrState> {
        self.json::<PrStatus>(&["pr", "view", url, "--json", "state"]).map(|status| status.state)
    }

    pub fn close(&self, url: &str) -> Result<()> {
        self.gh(&["pr", "close", url], "").map(drop)
    }

    /// Merges the pull request if its head is still this commit, by squash where that is allowed. A rule
    /// of the branch may refuse a method that the repository allows, and then the next one is tried.
    pub fn merge(&self, url: &str, commit: &CommitId) -> Result<()> {
        let repository = self.repository();
        let mut view = vec!["repo", "view"];
        view.extend(repository.as_deref());
        view.extend(["--json", "squashMergeAllowed,mergeCommitAllowed"]);
        let allowed: Value = self.json(&view)?;
        let methods = [
            ("--squash", "squashMergeAllowed"),
            ("--merge", "mergeCommitAllowed"),
            ("--rebase", ""),
        ];
        let mut outcome = Ok(());
        for (method, _) in methods.into_iter().filter(|(_, key)| allowed[key] != false) {
            outcome =
                self.gh(&["pr", "merge", url, method, "--match-head-commit", commit], "").map(drop);
            let Err(error) = &outcome else { break };
            let said = error.message.to_lowercase();
            if said.contains(NO_AUTO_MERGE) {
                return self.enqueue(url, commit);
            }
            if !ABOUT_METHOD.iter().any(|words| said.contains(words)) {
                break;
            }
        }
        outcome
    }

    /// Adds the pull request to its base's merge queue, if its head is still this commit.
    fn enqueue(&self, url: &str, commit: &CommitId) -> Result<()> {
        let pr: Value = self.json(&["pr", "view", url, "--json", "id"])?;
        let variables = json!({ "id": pr["id"], "head": &**commit });
        match self.graphql(PrUrl::parse(url)?.host, ENQUEUE, variables) {
            Ok(_) => Ok(()),
            Err(error) => Err(Error::input(format!("it could not join the merge queue: {error}"))),
        }
    }
}
