//! What others have found on a pull request: its failed checks, and what its reviewers wrote.

use super::{Checks, Forge, PrStatus, forge::PrUrl};
use jsc_base::{Error, Result, Time, text};
use serde_json::{Value, json};

/// The most characters that are passed on of a comment, or of the end of a log.
const TEXT_MAX: usize = 4000;

const REVIEWERS: &str = "query($owner: String!, $name: String!, $number: Int!) { \
    repository(owner: $owner, name: $name) { pullRequest(number: $number) { \
    reviews(last: 100) { nodes { author { login } authorCanPushToRepository } } } } }";

#[derive(Debug, PartialEq)]
pub struct Comment {
    pub id: String,
    pub author: String,
    pub at: Option<Time>,
    pub text: String,
    pub path: Option<String>,
}

impl Forge<'_> {
    /// Asks the REST API of the host that has a pull request.
    fn api(&self, pr: &PrUrl<'_>, path: &str, options: &[&str]) -> Result<String> {
        self.gh(&[&["api", path, "--hostname", pr.host], options].concat(), "")
    }

    /// The comments, the reviews that are no approval, and the comments on lines, whoever wrote them.
    pub fn comments(&self, url: &str) -> Result<Vec<Comment>> {
        let pr = PrUrl::parse(url)?;
        let mut all = Vec::new();
        for (kind, list) in [("issues", "comments"), ("pulls", "reviews"), ("pulls", "comments")] {
            let path = pr.path(&format!("{kind}/{}/{list}?per_page=100", pr.number));
            let pages = self.api(&pr, &path, &["--paginate"])?;
            for page in serde_json::Deserializer::from_str(&pages).into_iter::<Vec<Value>>() {
                let page = page.map_err(|error| {
                    Error::input(format!("gh api did not print a list: {error}"))
                })?;
                all.extend(page.iter().filter_map(|it| comment(&format!("{kind} {list}"), it)));
            }
        }
        Ok(all)
    }

    /// Whether somebody can push to the repository, or owns the fork that has the pull request's branch.
    /// Being a member of the organisation is not enough.
    pub fn can_write(&self, url: &str, branch: &str, login: &str) -> bool {
        let is_plain = !login.is_empty()
            && login.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        let (true, Ok(pr)) = (is_plain, PrUrl::parse(url)) else { return false };
        if self.fork_owner_for(branch).is_some_and(|owner| owner.eq_ignore_ascii_case(login)) {
            return true;
        }
        let path = pr.path(&format!("collaborators/{}/permission", login.to_lowercase()));
        match self.api(&pr, &path, &[]) {
            Ok(printed) => {
                let answer: Value = serde_json::from_str(&printed).unwrap_or_default();
                matches!(answer["permission"].as_str(), Some("admin" | "maintain" | "write"))
            }
            // GitHub tells that only to those who can push themselves, as a contributor cannot.
            Err(_) => {
                pr.owner.eq_ignore_ascii_case(login) || self.has_reviewed_as_writer(&pr, login)
            }
        }
    }

    /// A review tells every reader whether its author can push.
    fn has_reviewed_as_writer(&self, pr: &PrUrl<'_>, login: &str) -> bool {
        let number = text::digits::<u64>(pr.number);
        let variables = json!({ "owner": pr.owner, "name": pr.name, "number": number });
        let Ok(data) = self.graphql(pr.host, REVIEWERS, variables) else { return false };
        let reviews = data["repository"]["pullRequest"]["reviews"]["nodes"].as_array();
        reviews.into_iter().flatten().any(|review| {
            review["author"]["login"] == login && review["authorCanPushToRepository"] == true
        })
    }

    /// The name under which `gh` is logged in.
    pub fn login(&self, url: &str) -> Option<String> {
        let printed = self.api(&PrUrl::parse(url).ok()?, "user", &[]).ok()?;
        let user: Value = serde_json::from_str(&printed).ok()?;
        user["login"].as_str().map(String::from)
    }

    /// The log of a job of GitHub Actions, without its colours.
    fn job_log(&self, url: &str, job: u64) -> Result<String> {
        let pr = PrUrl::parse(url)?;
        let path = pr.path(&format!("actions/jobs/{job}/logs"));
        // A newer gh refuses a log that has colours unless it gets this flag, which an older one lacks.
        let log = self
            .api(&pr, &path, &["--allow-escape-sequences"])
            .or_else(|_| self.api(&pr, &path, &[]))?;
        Ok(jsc_base::escape::without_colour(&log))
    }

    /// The end of a failed check's log, or else what the forge says of the check.
    pub fn log_of(&self, url: &str, check: &Value) -> String {
        let link = ["detailsUrl", "targetUrl"]
            .iter()
            .find_map(|key| check[key].as_str())
            .unwrap_or_default();
        let job = link
            .rsplit_once("/job/")
            .or(link.rsplit_once("/jobs/"))
            .and_then(|(_, id)| text::digits::<u64>(id));
        let log = job.and_then(|job| self.job_log(url, job).ok());
        let Some(log) = log else {
            return format!(
                "Its log could not be read. {} {link}",
                check["description"].as_str().unwrap_or_default()
            );
        };
        // What follows the last error is the runner's clearing up.
        let end = log.rfind("##[error]").and_then(|at| Some(at + log[at..].find('\n')?));
        text::clip_start(&log[..end.unwrap_or(log.len())], TEXT_MAX).into()
    }
}

impl PrStatus {
    /// The checks that have failed on this commit, by name.
    pub fn failed_checks(&self, commit: &str) -> Vec<(String, &Value)> {
        let checks = self
            .newest_checks()
            .into_iter()
            .filter(|_| self.head_ref_oid.as_deref().is_none_or(|it| it == commit));
        checks
            .filter(|(_, (state, _))| *state == Checks::Failed)
            .map(|(name, (_, check))| (name, check))
            .collect()
    }
}

fn comment(kind: &str, fields: &Value) -> Option<Comment> {
    let is_to_act_on =
        !["APPROVED", "PENDING", "DISMISSED"].iter().any(|state| fields["state"] == *state);
    let body =
        fields["body"].as_str().map(str::trim).filter(|it| is_to_act_on && !it.is_empty())?;
    Some(Comment {
        id: format!("{kind} {}", fields["id"]),
        author: fields["user"]["login"].as_str()?.into(),
        at: ["created_at", "submitted_at"]
            .iter()
            .find_map(|key| fields[key].as_str()?.parse().ok()),
        text: text::clip(body, TEXT_MAX).into(),
        path: fields["path"].as_str().map(|path| {
            fields["line"].as_u64().map_or(path.into(), |line| format!("{path}:{line}"))
        }),
    })
}
