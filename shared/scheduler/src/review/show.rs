//! `show` prints everything that a person needs in order to decide on one run.

use super::{advice::Advice, card, recovery};

use jsc_base::{Error, Result, Time, escape, places, text};
use jsc_git::{Base, Branches, CommitId, Repo};

use crate::results::entry::{Entry, Place};
use crate::results::{Need, Reader, Results, describe::describe, work::Work};
use crate::run::retention::dropped_ref;
use crate::store::{AttemptKind, Context, Record, RunDir};
use jsc_filters::report;
use jsc_filters::wire::{Review, Run, VerifyOutcome};

/// How many commits and files are listed.
const LISTED_MAX: usize = 50;

/// A run as it stands, with what there is to read of it.
pub(crate) struct Account {
    pub run: Run,
    branch: Option<String>,
    /// The agent and its model, or the runner.
    worker: String,
    /// Each heading with its text. None is empty.
    pub sections: Vec<(&'static str, String)>,
    pub patch: String,
    /// The diff for a card, if the change is small.
    pub small_diff: String,

    recovery: Option<String>,
}

/// Returns the text of `show`, which is safe to print.
pub(crate) fn show(context: &Context, dir: &RunDir, with_patch: bool) -> Result<String> {
    let Account { run, branch, worker, sections, patch, recovery, .. } =
        account(context, dir, with_patch)?;
    let next = ("next", next_commands(&run, &Advice::of(dir), with_patch).join("\n"));
    let indented =
        |(heading, text): (_, String)| format!("{heading}\n    {}", text.replace('\n', "\n    "));
    let mut parts = vec![facts(&run, branch.as_deref(), worker)];
    parts.extend(
        sections
            .into_iter()
            .map(indented)
            .chain(Some(patch).filter(|it| !it.is_empty()))
            .chain(recovery)
            .chain([indented(next)]),
    );
    Ok(escape::block(&(parts.join("\n\n").replace("\r\n", "\n") + "\n")).into())
}

pub(crate) fn account(context: &Context, dir: &RunDir, with_patch: bool) -> Result<Account> {
    crate::start::sweep::sweep(context);
    let (observed, repo) = (dir.require()?, context.repo()?);

    let advice = Advice::of(dir);
    if observed.state.is_in_flight() {
        let log = advice.log();
        return Err(Error::refusal(format!("{advice} is in flight: `{log} -f` follows it")));
    }

    let record = observed.record.clone();
    let mut results = Results::read(context, Need::Inspected, Reader::Acts)?;
    if results.get(&record.id).is_none() {
        results = Results::read(context, Need::All, Reader::Acts)?;
    }
    let entry = results.get(&record.id);
    let run = describe(observed, entry);
    let mut sections = Vec::new();
    let mut add = |heading, text: &str| {
        sections.extend((!text.trim().is_empty()).then(|| (heading, text.trim_end().to_owned())))
    };
    if record.result.is_task {
        add(
            "task",
            &text::clip(&dir.prompts(0).map(|it| it.prompt.instructions).unwrap_or_default(), 2000),
        );
    }
    let answer = run.answer.as_deref().unwrap_or_default();
    add("answer", answer);
    add("question", run.question.as_deref().filter(|it| !answer.contains(it)).unwrap_or_default());
    if record.request_kind() == AttemptKind::Reply && run.state.is_failure() {
        let sent = dir.prompts(record.last_request()).map(|prompts| prompts.prompt.instructions);
        add("your reply", &sent.unwrap_or_default());
    }
    if let Some(ruling) = record.ruling(entry.and_then(|entry| entry.tip.as_ref())) {
        add("second opinion", &ruling.to_string());
    }
    let output = record.result.verify.as_ref().map_or("", |verify| &verify.output);
    add("the failed verify", output);
    add("marks", &run.marks.iter().map(|mark| format!("{mark}\n")).collect::<String>());
    let failed = record.result.trial.as_ref().filter(|_| entry.is_some_and(|it| it.is_broken()));
    add(
        "the failed merge",
        &failed
            .map(|it| format!("{}\n{}", it.failure.as_deref().unwrap_or_default(), it.output))
            .unwrap_or_default(),
    );
    let under = entry.into_iter().flat_map(|entry| results.rested_on(entry));
    let under = Vec::from_iter(under.filter_map(|entry| RunDir::of(dir.state(), &entry.run.id)));
    if !under.is_empty() {
        let names = Advice::of_each(&under).iter().map(Advice::to_string).collect();
        let names = text::first_few(names, LISTED_MAX).join(", ");
        add(
            "rests on",
            &format!(
                "{names}\n`merge` takes only its own change, but merging its branch with git brings that work along."
            ),
        );
    }
    let mut patch = String::new();
    let mut small_diff = String::new();
    if let Some(repo) = &repo
        && let Some((work, whole, uncommitted)) = work_of(repo, &record, entry)?
    {
        let range = [&work.base, &whole];
        let few = |text: String| {
            text::first_few(text.lines().map(|line| line.trim().into()).collect(), LISTED_MAX)
                .join("\n")
        };
        let commits = work.commits.iter().map(|it| format!("{} {}\n", &it.id[..7], it.subject));
        add("the marked lines", &card::marked_lines(&repo.git, &run.marks, range)?);
        add("commits", &few(commits.collect()));
        add("files", &few(repo.git.diff_text(range, true)?));
        add("uncommitted", &few(uncommitted.join("\n")));
        if with_patch {
            patch = repo.git.diff_text(range, false)?;
        } else if run.marks.iter().all(|mark| mark.mark != jsc_filters::wire::MarkKind::Secrets) {
            small_diff = card::small_diff(&repo.git, &run, range).unwrap_or_default();
        }
    }
    let recovery = repo
        .filter(|_| run.review == Some(Review::Dropped))
        .and_then(|repo| recovery(&repo, &run.id));
    let model = run.model.as_ref().map(|it| format!(", {it}")).unwrap_or_default();
    let worker = record
        .config
        .runner
        .as_ref()
        .map_or(format!("{}{model}", run.agent), |_| "a runner".into());
    Ok(Account {
        worker,
        branch: record.branch().map(String::from),
        run,
        sections,
        patch,
        small_diff,
        recovery,
    })
}

/// A run's work as it is now, a commit of that with its uncommitted files, and their names. Returns
/// `None` if there is no work, or git no longer has it.
fn work_of(
    repo: &Repo<'_>,
    record: &Record,
    entry: Option<&Entry>,
) -> Result<Option<(Work, CommitId, Vec<String>)>> {
    let Some(entry) = entry else { return Ok(None) };
    let kept = repo.git.resolve(&dropped_ref(&record.id)).filter(|_| entry.run.dropped.is_some());
    let head = kept.or_else(|| repo.git.resolve(entry.work().or(entry.run.base.as_ref())?));
    let Some(head) = head.filter(|_| entry.run.base.is_some()) else { return Ok(None) };
    let (head, whole, paths) = match (&record.result.snapshot, &entry.run.place) {
        (Some(snapshot), _) => {
            let files = repo.git.changed_files([&snapshot.head, &snapshot.work])?;
            let paths = files.into_iter().map(|file| file.path.into()).collect();
            if snapshot.has_work() {
                (snapshot.head.clone(), snapshot.work.clone(), paths)
            } else {
                (head.clone(), head, paths)
            }
        }
        (None, Place::ProjectFolder(paths)) if entry.is_dirty => {
            let paths: Vec<_> = paths.iter().map(Into::into).collect();
            (head.clone(), repo.git.snapshot(repo.git_dir, &[&head], &paths)?, paths)
        }
        _ => (head.clone(), head, Vec::new()),
    };
    let paths = paths.iter().map(|it| places::show(it)).collect();
    let base = Base::find(repo, &Branches::read(repo)?, record.config.base.as_deref());
    let tips = base.map(|base| base.tips()).unwrap_or_default();
    // The uncommitted files may be those of an unfinished merge, which moves the ground.
    let mut work = Work::of_result(&repo.git, record, &whole, &tips)?;
    work.commits.retain(|commit| commit.id != whole || whole == head);
    Ok(Some((work, whole, paths)))
}

fn facts(run: &Run, branch: Option<&str>, worker: String) -> String {
    let step = run.step.map(|step| format!(" at {step}")).unwrap_or_default();
    let verify = run.verify.as_ref().map(|verify| {
        let note = match (verify.outcome, verify.old_tests) {
            (VerifyOutcome::Outdated, _) => "; it passed before its branch moved",
            (_, Some(VerifyOutcome::Failed)) => "; it passes only with its edited tests",
            (_, Some(_)) => "; it passes with the old tests too",
            _ => "",
        };
        let rounds = text::counted(verify.rounds, "round");
        let proof = match verify.proved {
            Some(true) => "; proved: its tests fail without its code",
            Some(false) => "; its tests pass without its code too",
            None => "",
        };
        format!("{} after {rounds}: {}{note}{proof}", verify.outcome, verify.line)
    });
    let conflict = if run.conflicts == Some(true) { ", and no longer merges cleanly" } else { "" };
    let is_open = run.review == Some(Review::Open);
    let rows = [
        ("task", run.task().map(|task| format!("{task}, in run {}", run.id))),
        ("run", run.task().is_none().then(|| format!("{} of {}", run.id, run.job))),
        ("for", run.key.clone().filter(|_| run.task().is_none())),
        ("agent", Some(worker)),
        ("state", Some(format!("{}{step}", run.state))),
        ("ended", run.ended_at.map(Time::local)),
        ("review", run.review.map(|review| format!("{review}{conflict}"))),
        ("verify", verify),
        ("cost", run.cost_usd.map(report::dollars)),
        (
            "branch",
            branch
                .map(String::from)
                .filter(|_| is_open && run.changes.as_ref().is_none_or(|it| it.commits > 0)),
        ),
        ("pr", run.pr.clone()),
        ("denied", (!run.denied.is_empty()).then(|| run.denied.join(", "))),
        ("message", run.message.clone()),
    ];
    let lines = rows
        .into_iter()
        .filter_map(|(name, value)| Some(format!("{name:10}{}", escape::line(&value?))));
    lines.collect::<Vec<_>>().join("\n")
}

fn next_commands(run: &Run, advice: &Advice, has_patch: bool) -> Vec<String> {
    let is_open = run.review == Some(Review::Open);
    let has_changes =
        is_open && run.changes.as_ref().is_none_or(|it| it.commits + it.uncommitted > 0);
    let has_failed = run.state.is_failure() && run.review != Some(Review::Merged);
    let came_to_nothing =
        run.review.is_none() && run.result == Some(jsc_filters::wire::ResultKind::NoChange);
    let is_stale = is_open
        && run.question.is_none()
        && (run.marks.iter().any(|it| it.mark >= jsc_filters::wire::runs::MarkKind::Conflicts)
            || run.verify.as_ref().is_some_and(|it| it.outcome == VerifyOutcome::Outdated));
    let commands = [
        (!is_open || has_failed, advice.log()),
        (has_changes && !has_patch, advice.review("show") + " -p"),
        (
            has_changes
                && run.question.is_none()
                && !has_failed
                && run
                    .marks
                    .iter()
                    .all(|it| it.mark < jsc_filters::wire::runs::MarkKind::Conflicts),
            advice.review("merge"),
        ),
        (is_stale, advice.review("update")),
        (run.review == Some(Review::Merged), advice.review("undo")),
        (is_open || came_to_nothing, advice.review("reply") + " '…'"),
        (is_open, advice.review("open")),
        (has_failed || came_to_nothing || run.conflicts == Some(true), advice.review("retry")),
        (
            is_open || came_to_nothing || (has_failed && run.review.is_none()),
            advice.review("drop") + " --reason '…'",
        ),
    ];
    commands.into_iter().filter_map(|(applies, command)| applies.then_some(command)).collect()
}
