//! Opens, edits, merges and closes a run's pull request. Each of these can be repeated after a crash.

use super::{Action, Checked, Door};
use crate::program::{Host, Role, Site, Wait};
use crate::store::{Publish, PullRequest, Record, opinion::Ruling};
use jsc_base::{Error, Limit, Result, atomic, child::Status, escape, read_regular, show, text};
use jsc_git::{CommitId, Forge, PrState, PrStatus, forge::url_in};
use std::path::Path;

/// What a pull request is made of.
pub(crate) struct Proposal {
    head: CommitId,
    branch: String,
    base: String,
    title: String,
    body: String,
}

fn body(record: &Record) -> String {
    let answer = record.result.answer.as_ref().map(|answer| format!("{answer}\n\n---\n"));
    let mut body = answer.unwrap_or_default();
    body += &match record.task() {
        Some(task) => format!("Task {task} "),
        None => format!("Run {} of `{}` ", record.id, record.job),
    };
    body += &match &record.config.verify {
        Some(line) => {
            format!("passed this verify command:\n\n    {}\n", line.replace('\n', "\n    "))
        }
        None => "made this. It has no verify command.\n".into(),
    };
    if record.result.verify.as_ref().is_some_and(|verify| verify.proved == Some(true)) {
        body += "\nIt is `proved`: its tests fail without its change to the code.\n";
    }
    // Any other ruling is among the marks.
    if let (Some(Ruling::Approved), Some(reviewer)) = (record.ruling(None), &record.config.reviewer)
    {
        body += &format!("\nThe second opinion, by `{reviewer}`: APPROVED\n");
    }
    let marks = crate::results::marks::of(record, None);
    if !marks.is_empty() {
        body += "\n**It needs a person's eyes:**\n";
    }
    marks.iter().fold(body, |body, mark| format!("{body}- {mark}\n"))
}

/// The two lines between which jsc writes. The rest of a pull request's text is a person's.
const SECTION: [&str; 2] = ["<!-- jsc -->", "<!-- /jsc -->"];

fn with_section(old: &str, text: &str) -> String {
    let [open, close] = SECTION;
    let parts = old
        .split_once(open)
        .and_then(|(before, rest)| Some((before.into(), rest.split_once(close)?.1)));
    let (before, after) = parts.unwrap_or((format!("{old}\n\n").trim_start().to_owned(), "\n"));
    format!("{before}{open}\n{}\n{close}{after}", text.trim_end())
}

impl Door<'_> {
    pub(crate) fn proposal(&self, head: &CommitId, branch: &str) -> Result<Proposal> {
        let (record, picked) = (self.record, self.record.config.base.as_deref());
        let unknown = || {
            Error::input(format!(
                "{} is not on the remote, so no pull request can go there",
                picked.unwrap_or("the default branch")
            ))
        };
        let (base, _) = self.repo.remote_base(picked).ok_or_else(unknown)?;
        let fit =
            |text: &str| crate::results::secrets::fit_to_publish(self.repo.git.env, record, text);
        let title =
            escape::line(&fit(&record.result.title().unwrap_or_else(|| record.job.clone()))).into();
        // A comment could end the section. It becomes text first, so that the names in it are found.
        let body = fit(&body(record).replace("<!--", "&lt;!--")) + "\n";
        Ok(Proposal { head: head.clone(), branch: branch.into(), base, title, body })
    }

    /// The forge is asked first, because an earlier try may have opened the pull request and then died.
    pub(crate) fn open_with_gh(&self, proposal: &Proposal) -> Result<PullRequest> {
        let (record, forge) = (self.record, Forge::of(&self.repo));
        let Proposal { head, branch, base, title, body } = proposal;
        let known =
            record.result.pr.as_ref().filter(|pr| pr.is_ours).and_then(|pr| pr.url.as_ref());
        let is_ours = |pr: &PrStatus| record.item_branch().is_none() || known == Some(&pr.url);
        let listed = forge.list(branch)?;
        let open = listed.iter().find(|pr| pr.state == PrState::Open);
        // Work that follows a merged pull request gets a new one.
        let is_outgrown = |pr: &&PrStatus| {
            pr.state == PrState::Merged
                && pr.head_ref_oid.as_deref().is_some_and(|it| it != &**head)
        };
        let Some(pr) = open.or(listed.iter().find(|pr| is_ours(pr)).filter(|pr| !is_outgrown(pr)))
        else {
            self.ask(Action::Propose, head, true)?;
            return Ok(PullRequest::new(
                forge.create(branch, base, title, &with_section("", body))?,
                true,
                PrState::Open,
            ));
        };
        // Somebody else's pull request gets the commits, and keeps its own text. Any keeps its title.
        if pr.state == PrState::Open && self.ask(Action::Propose, head, is_ours(pr)).is_ok() {
            forge.edit(&pr.url, &with_section(pr.body.as_deref().unwrap_or_default(), body))?;
        }
        let mut found = PullRequest::new(Some(pr.url.clone()), is_ours(pr), pr.state);
        found.seen.wants_changes = record
            .result
            .pr
            .as_ref()
            .is_some_and(|it| it.url == found.url && it.seen.wants_changes);
        Ok(found)
    }

    /// The command cannot be asked whether it has opened a pull request. So it prints into `file`, which
    /// exists from just before it starts until it is known to have failed.
    pub(crate) fn open_with_line(
        &self,
        line: &str,
        proposal: Proposal,
        file: &Path,
        site: &Site<'_>,
        host: &Host<'_>,
    ) -> Result<PullRequest> {
        if let Some(pr) = &self.record.result.pr {
            return Ok(pr.clone());
        }
        let printed_url = || url_in(&text::lossy(&read_regular(file, Limit::mib(1)).ok()?));
        let opened = |url| PullRequest::new(url, true, PrState::Open);
        if file.exists() {
            return printed_url().map(|url| opened(Some(url))).ok_or_else(|| {
                let why = "the --pr-with command was cut off, and may have opened a pull request";
                Error::input(format!(
                    "{why}. If it has not, remove {} and a later tick runs it again",
                    file.display()
                ))
            });
        }
        let Proposal { head, branch, base, title, body } = proposal;
        self.ask(Action::Propose, &head, true)?;
        let may_merge = self.ask(Action::MergeOnForge, &head, true).is_ok();
        let level = if may_merge { Publish::Merge } else { Publish::Pr };
        let words =
            ["/bin/sh", "-c", r#"exec "$0" -c -- "$1" >"$2""#, "/bin/sh", line, &show(file)];
        let variables = [
            ("JSC_BRANCH", branch),
            ("JSC_BASE", base),
            ("JSC_TITLE", title),
            ("JSC_PUBLISH", level.to_string()),
        ];
        let finished =
            site.program(Role::Forge, words).with(variables).reading(body).run(Wait::Logged(host));
        match finished.status {
            Status::Exited(0) => return Ok(opened(printed_url())),
            Status::Exited(_) => atomic::remove(file)?,
            _ => {}
        }
        Err(Error::input(format!("the --pr-with command {}", finished.account())))
    }

    pub(crate) fn merge_on_forge(&self, checked: &Checked, url: &str) -> Result<()> {
        Forge::of(&self.repo).merge(url, checked.head())
    }

    pub(crate) fn close(&self, _: &Checked, url: &str) -> Result<()> {
        Forge::of(&self.repo).close(url)
    }
}
