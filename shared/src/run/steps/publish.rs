//! The publish step of a gated run: it pushes the verified commit, and opens one pull request.
//! Every part of it can be repeated after a failure or a crash.

use crate::base::exit::Error;
use crate::base::input::{Limit, read_regular};
use crate::base::places::show;
use crate::base::{atomic, escape, text};
use crate::git::command::{Git, VARIABLES};
use crate::git::error::cause_in;
use crate::git::forge::{Forge, ListedPr, PrState, url_in};
use crate::git::repo::Repo;
use crate::run::control::Stop;
use crate::run::process::{self, Ending, Process};
use crate::run::supervisor::Supervisor;
use crate::run::worktree;
use crate::store::note::Note;
use crate::store::paths;
use crate::store::picks::Publish;
use crate::store::record::{Cause, Record};
use crate::store::result::{PullRequest, PullRequestEnd, Push};

pub(super) fn run(supervisor: &mut Supervisor<'_>) -> Result<(), Stop> {
    let repo = supervisor.context.repo()?.filter(Repo::has_remote);
    let repo = repo.ok_or_else(|| {
        Error::input("there is no git remote to publish to: add one, or pick --publish commit")
    })?;
    let verify = supervisor.record.result.verify.clone().filter(|verify| verify.failure.is_none());
    let Some(commit) =
        verify.and_then(|verify| verify.commit.filter(|it| Some(it) == verify.work.as_ref()))
    else {
        return Err(Error::input(
            "the work passed with uncommitted files, so there is no verified commit to publish",
        )
        .into());
    };
    supervisor.measure(Some(commit.clone()));
    let record = &supervisor.record;
    // A run in the project's own folder may be on the default branch, which it must not push to.
    let own_branch = || worktree::own_branch(&repo, &format!("{}-{}", record.command, record.id));
    let branch = record.worktree.as_ref().map_or_else(own_branch, |it| it.branch.clone());
    if record.result.pushed.as_ref().is_none_or(|pushed| pushed.commit != commit) {
        push(supervisor, &repo, Push { branch: branch.clone(), commit: commit.clone() })?;
    }
    if supervisor.record.config.publish < Publish::Pr {
        return Ok(());
    }

    let record = &supervisor.record;
    let (base, _) = repo
        .default_branch()
        .ok_or_else(|| Error::input("the remote's default branch is unknown"))?;
    let title =
        escape::line(&record.result.title().unwrap_or_else(|| record.command.clone())).into();
    let proposal = Proposal { branch, base, title, body: body(record) };
    let pr = match record.config.pr_with.clone() {
        Some(line) => open_with_line(supervisor, &line, proposal)?,
        None => {
            let opened = open_with_gh(supervisor, &proposal);
            supervisor.control.poll()?;
            opened?
        }
    };
    supervisor.log.line(&format!("[pull request: {}]", pr.url.as_deref().unwrap_or("?")));
    if pr.end.is_some() {
        supervisor.note(Note::PullRequestEnded);
    }
    supervisor.record.result.pr = Some(pr);
    supervisor.save();
    Ok(())
}

/// Pushes without force, and with the user's pre-push hook.
fn push(supervisor: &mut Supervisor<'_>, repo: &Repo<'_>, push: Push) -> Result<(), Stop> {
    let (remote, refspec) =
        (repo.remote_name(), format!("{}:refs/heads/{}", push.commit, push.branch));
    supervisor.log.line(&format!(
        "[pushing {} to {} on {remote}]",
        push.commit.short(),
        push.branch
    ));
    let mut process = Process::shell(r#"exec git push --no-follow-tags "$@""#, &[remote, &refspec]);
    process.variables = VARIABLES
        .iter()
        .filter(|(name, _)| *name != "LC_ALL")
        .map(|(name, value)| (*name, (*value).into()))
        .collect();
    let (finished, output) = process::run_logged(supervisor, process)?;
    if finished.ending != Ending::Exited(0) {
        let cause = cause_in(&output).unwrap_or_else(|| "it printed nothing".into());
        return Err(Error::input(format!("git push failed: {cause}")).into());
    }
    supervisor.record.result.pushed = Some(push);
    supervisor.save();
    Ok(())
}

/// What a pull request is made of.
struct Proposal {
    branch: String,
    base: String,
    title: String,
    body: String,
}

fn body(record: &Record) -> String {
    let line = record.config.verify.as_deref().unwrap_or_default().replace('\n', "\n    ");
    let mut body = record
        .result
        .answer
        .as_ref()
        .map(|answer| format!("{answer}\n\n---\n"))
        .unwrap_or_default();
    body += &format!(
        "Run {} of `{}` passed this verify line:\n\n    {line}\n",
        record.id, record.command
    );
    if record.result.fails_old_tests() {
        body += "\n**It passes only with its edited tests.** With the tests as they were before, it fails.\n";
    }
    body
}

/// The forge is asked first, because an earlier try may have opened the pull request and then died.
fn open_with_gh(supervisor: &Supervisor<'_>, proposal: &Proposal) -> Result<PullRequest, Error> {
    let (record, Proposal { branch, base, title, body }) = (&supervisor.record, proposal);
    let interrupt = || supervisor.control.poll().is_err();
    let forge =
        Forge(Git { interrupt: Some(&interrupt), ..Git::new(record.folder(), supervisor.env) });
    let is_own_branch = record.worktree.as_ref().is_none_or(|worktree| !worktree.named);
    let is_ours = |pr: &ListedPr| {
        is_own_branch
            || record
                .result
                .pr
                .as_ref()
                .is_some_and(|known| known.is_ours && known.url.as_ref() == Some(&pr.url))
    };
    let listed = forge.list(branch)?;
    let open = listed.iter().find(|pr| pr.state == PrState::Open);
    let Some(pr) = open.or(listed.iter().find(|pr| is_ours(pr))) else {
        return Ok(PullRequest {
            url: forge.create(branch, base, title, body)?,
            is_ours: true,
            end: None,
        });
    };
    // Somebody else's pull request gets the commits, and keeps its own title and text.
    if pr.state == PrState::Open && is_ours(pr) {
        forge.edit(&pr.url, title, body)?;
    }
    Ok(PullRequest {
        url: Some(pr.url.clone()),
        is_ours: is_ours(pr),
        end: PullRequestEnd::of(pr.state),
    })
}

/// The line cannot be asked whether it has opened a pull request. So it prints into a file, which
/// exists from just before it starts until it is known to have failed.
fn open_with_line(
    supervisor: &mut Supervisor<'_>,
    line: &str,
    proposal: Proposal,
) -> Result<PullRequest, Stop> {
    if let Some(pr) = &supervisor.record.result.pr {
        return Ok(pr.clone());
    }
    let file = paths::pr_with_output(&supervisor.dir.0);
    let printed_url = || url_in(&text::lossy(&read_regular(&file, Limit::mib(1)).ok()?));
    let opened = |url| PullRequest { url, is_ours: true, end: None };
    if file.exists() {
        return printed_url().map(|url| opened(Some(url))).ok_or_else(|| {
            let why = "the --pr-with line was cut off, and may have opened a pull request";
            Error::input(format!(
                "{why}. If it has not, remove {} and a later tick runs it again",
                file.display()
            ))
            .into()
        });
    }
    let level = if supervisor.record.result.fails_old_tests() {
        Publish::Pr
    } else {
        supervisor.record.config.publish
    };
    let mut process = Process::shell(r#"exec "$0" -c -- "$1" >"$2""#, &[line, &show(&file)]);
    process.stdin = proposal.body;
    process.variables = vec![
        ("JSC_BRANCH", proposal.branch),
        ("JSC_BASE", proposal.base),
        ("JSC_TITLE", proposal.title),
        ("JSC_PUBLISH", level.to_string()),
    ];
    let (finished, _) = process::run_logged(supervisor, process)?;
    let Some(reason) = finished.failure("the --pr-with line") else {
        return Ok(opened(printed_url()));
    };
    if matches!(finished.ending, Ending::Exited(_)) {
        atomic::remove(&file)?;
    }
    Err(Stop::new(Cause::Error, reason))
}

/// Looks up the pull request that the agent of an ungated run was told to open.
pub(in crate::run) fn find_agents_pr(supervisor: &mut Supervisor<'_>) {
    let record = &supervisor.record;
    let has_commits = record.result.changes.as_ref().is_some_and(|changes| changes.commits > 0);
    if record.config.agent_publish() < Publish::Pr || !has_commits {
        return;
    }
    let interrupt = || supervisor.control.poll().is_err();
    let forge =
        Forge(Git { interrupt: Some(&interrupt), ..Git::new(record.folder(), supervisor.env) });
    let newest = record.branch().and_then(|branch| forge.list(branch).ok()?.into_iter().next());
    if let Some(ListedPr { url, state }) = newest {
        supervisor.record.result.pr =
            Some(PullRequest { url: Some(url), is_ours: false, end: PullRequestEnd::of(state) });
    }
}
