//! The forge's repository: its pull requests, and the rules for opening and ending them.

use super::HOST;
use std::path::PathBuf;
use std::process::Command;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    Merge,
    Squash,
    Rebase,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PrState {
    Open,
    Closed,
    Merged(Method),
}

/// A check that is not required, so that it never keeps the forge itself from merging.
#[derive(Clone, Copy, Debug)]
pub enum Check {
    /// A check run that has not completed.
    Running,
    /// A check run with this conclusion, such as `SUCCESS`.
    Concluded(&'static str),
    /// A commit status in this state, such as `PENDING`.
    Status(&'static str),
    /// An earlier run, with this conclusion, of the check that comes first in the list.
    Superseded(&'static str),
}

#[derive(Clone, Debug)]
pub struct PullRequest {
    pub number: usize,
    /// It comes from `contributor/project`.
    pub is_from_fork: bool,
    pub branch: String,
    pub base: String,
    pub title: String,
    pub body: String,
    pub state: PrState,
    /// The commit that the request to merge insisted on.
    pub expected_head: Option<String>,
    /// It waits in the merge queue.
    pub is_queued: bool,
    pub(super) checks: Vec<Check>,
    pub(super) is_draft: bool,
    /// Each review's author and verdict, oldest first.
    pub(super) reviews: Vec<(&'static str, &'static str)>,
    /// Each comment's author and text, oldest first.
    pub(super) comments: Vec<(&'static str, String)>,
    /// The branch's commit when the pull request ended.
    last_head: Option<String>,
}

impl PullRequest {
    pub fn url(&self) -> String {
        format!("http://{HOST}/owner/project/pull/{}", self.number)
    }
}

/// An error is the message that the forge refuses with.
type Outcome<T> = Result<T, String>;

/// A setting of the repository, or a rule of its base.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rule {
    /// A branch must be up to date to be merged.
    UpToDate,
    /// A pull request needs an approval.
    Approval,
    MergeQueue,
    AutoMerge,
    /// `gh` is logged in as somebody who cannot push to the project.
    ReadOnly,
}

pub(super) struct Repository {
    pub rules: Vec<Rule>,
    pub prs: Vec<PullRequest>,
    pub allowed: Vec<Method>,
    pub hides_checks: bool,
    bare: PathBuf,
    home: PathBuf,
}

impl Repository {
    pub fn new(bare: PathBuf, home: PathBuf) -> Repository {
        let allowed = vec![Method::Merge, Method::Squash, Method::Rebase];
        Repository { rules: Vec::new(), prs: Vec::new(), allowed, hides_checks: false, bare, home }
    }

    /// Runs a line of `sh` in the bare repository.
    fn sh(&self, line: &str, args: &[&str]) -> Outcome<String> {
        let mut sh = Command::new("sh");
        sh.args(["-ec", line, "sh"]).args(args).current_dir(&self.bare).env("HOME", &self.home);
        let output = sh.output().unwrap();
        let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
        if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
    }

    /// The commit of a branch. One of the fork's is copied into the project, as GitHub does.
    fn tip(&self, branch: &str, is_from_fork: bool) -> Outcome<String> {
        let of_fork = r#"git fetch -q ../fork.git "+refs/heads/$1:refs/pull/$1"; git rev-parse "refs/pull/$1""#;
        let own = r#"git rev-parse --verify "refs/heads/$1""#;
        self.sh(if is_from_fork { of_fork } else { own }, &[branch])
    }

    pub fn head(&self, pr: &PullRequest) -> Outcome<String> {
        pr.last_head.clone().map_or_else(|| self.tip(&pr.branch, pr.is_from_fork), Ok)
    }

    pub fn is_behind(&self, pr: &PullRequest) -> bool {
        let has_base =
            |head: String| self.sh(r#"git merge-base --is-ancestor "$@""#, &[&pr.base, &head]);
        self.rules.contains(&Rule::UpToDate) && self.head(pr).and_then(has_base).is_err()
    }

    pub fn enqueue(&mut self, number: usize, expected: Option<&str>) -> Outcome<()> {
        self.find_open(number)?;
        let pr = &mut self.prs[number - 1];
        pr.is_queued = true;
        pr.expected_head = expected.map(String::from);
        Ok(())
    }

    pub fn find(&self, number: usize) -> Outcome<&PullRequest> {
        let pr = self.prs.iter().find(|pr| pr.number == number);
        pr.ok_or(format!("there is no pull request {number}"))
    }

    /// Returns the new pull request's number. Like GitHub, it refuses a duplicate only of an open one.
    pub fn open(&mut self, head: &str, base: &str, title: &str, body: &str) -> Outcome<usize> {
        let branch = head.strip_prefix("contributor:").unwrap_or(head);
        let is_from_fork = branch != head;
        let tip = self.tip(branch, is_from_fork)?;
        if self.prs.iter().any(|pr| pr.branch == branch && pr.state == PrState::Open) {
            return Err(format!("a pull request already exists for {branch}"));
        }
        if self.sh(r#"git rev-list "refs/heads/$1..$2" --"#, &[base, &tip])?.is_empty() {
            return Err(format!("there are no commits between {base} and {branch}"));
        }
        self.prs.push(PullRequest {
            number: self.prs.len() + 1,
            is_from_fork,
            is_queued: false,
            branch: branch.into(),
            base: base.into(),
            title: title.into(),
            body: body.into(),
            state: PrState::Open,
            expected_head: None,
            checks: Vec::new(),
            is_draft: false,
            reviews: Vec::new(),
            comments: Vec::new(),
            last_head: None,
        });
        Ok(self.prs.len())
    }

    /// Replaces the parts that are given.
    pub fn edit(&mut self, number: usize, title: Option<&str>, body: Option<&str>) -> Outcome<()> {
        self.find(number)?;
        let pr = &mut self.prs[number - 1];
        pr.title = title.unwrap_or(&pr.title).into();
        pr.body = body.unwrap_or(&pr.body).into();
        Ok(())
    }

    pub fn close(&mut self, number: usize) -> Outcome<()> {
        let last_head = self.head(self.find_open(number)?).ok();
        let pr = &mut self.prs[number - 1];
        (pr.state, pr.last_head) = (PrState::Closed, last_head);
        Ok(())
    }

    /// Moves the base branch. The forge is the committer, so a rebase makes new commits too.
    pub fn merge(&mut self, number: usize, method: Method, expected: Option<&str>) -> Outcome<()> {
        let pr = self.find_open(number)?;
        let head = self.head(pr)?;
        if !self.allowed.contains(&method) {
            return Err(format!("{method:?} is not allowed in this repository"));
        }
        if self.is_behind(pr) {
            return Err("the head branch is not up to date".into());
        }
        if expected.is_some_and(|expected| expected != head) {
            return Err("the head branch was modified".into());
        }
        let combine = match method {
            Method::Merge => r#"git merge --no-ff -m "$3" "$2""#,
            Method::Squash => r#"git merge --squash "$2"; git commit -m "$3""#,
            Method::Rebase => r#"git checkout "$2"; git rebase --force-rebase "$1""#,
        };
        let line = format!(
            r#"export GIT_COMMITTER_NAME=Forge; rm -rf ../merging; git clone -b "$1" . ../merging
            cd ../merging; {combine}; git push origin "HEAD:$1""#
        );
        self.sh(&line, &[&pr.base, &head, &format!("{} (#{number})", pr.title)])?;
        let pr = &mut self.prs[number - 1];
        (pr.state, pr.last_head) = (PrState::Merged(method), Some(head));
        pr.expected_head = expected.map(String::from);
        Ok(())
    }

    fn find_open(&self, number: usize) -> Outcome<&PullRequest> {
        let pr = Some(self.find(number)?).filter(|pr| pr.state == PrState::Open);
        pr.ok_or(format!("pull request {number} is not open"))
    }
}
