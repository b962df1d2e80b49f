//! The verify step: one round of committing the work, bringing it out, and judging it.

use super::Run;
use super::commit;
use crate::checkout::Checkout;
use crate::checkout::trial::{self, Failure, Hanging};
use crate::program::{Refused, Role};
use crate::results::{earlier, kinds::Kinds, work::Work};
use crate::run::{control::Stop, log::Log, monitor::Fact};
use crate::store::{
    DropKind, Dropped, Publish, StepKind, Verdict, Verification, VerifyFailure, paths,
};
use jsc_base::{atomic, child::Status, show, text};
use jsc_filters::wire::schedule::QUEUE;
use jsc_git::{CommitId, Repo, patch, status};

/// Why a round failed.
pub(super) struct Rejection {
    pub failure: VerifyFailure,
    /// The end of what was printed.
    output: String,
    refused: Option<Refused>,
}

impl From<VerifyFailure> for Rejection {
    fn from(failure: VerifyFailure) -> Rejection {
        Rejection { failure, output: String::new(), refused: None }
    }
}

impl Rejection {
    /// Git, or a hook, would not commit.
    pub(super) fn of_commit(output: String, refused: Option<Refused>) -> Rejection {
        Rejection { failure: VerifyFailure::CommitRefused, output, refused }
    }
}

pub(super) fn run(run: &Run<'_>) -> Result<StepKind, Stop> {
    let file = paths::verify_output(&run.monitor.dir.0);
    atomic::remove(&file)?;
    run.monitor.verify_output.replace(Some(Log::open(&file, run.env)));
    let outcome = judge(run);
    run.monitor.verify_output.take();
    if !matches!(outcome, Ok(StepKind::Verify { verdict: Some(Verdict::Failed) })) {
        let _ = atomic::remove(&file);
    }
    outcome
}

fn judge(run: &Run<'_>) -> Result<StepKind, Stop> {
    run.monitor.save_progress();
    let has_commit = |it: &Checkout<'_>| !it.is_the_users() || it.git().resolve("HEAD").is_some();
    let verdict = match run.checkout().filter(has_commit) {
        Some(checkout) => in_git(run, &checkout)?,
        None if run.record.result.question.is_some() => Verdict::NotDue,
        // Outside git there is no telling what has changed, so the command is due in every round.
        None => conclude(
            run,
            None,
            Verification::default(),
            in_place(run, &run.site()?).err().map(rejection),
        )?,
    };
    Ok(StepKind::Verify { verdict: Some(verdict) })
}

/// Finds what must never leave.
fn inspect(run: &Run<'_>, repo: &Repo<'_>, work: &Work) -> Result<Option<Rejection>, Stop> {
    Ok(work.inspect(&repo.git, &run.record.config.protect)?.map(Rejection::from))
}

/// Commits, signs and brings out the work. Returns it with the commit that is to be judged, which
/// has the uncommitted files that belong to it, and with any rejection so far.
pub(super) fn gather(
    run: &Run<'_>,
    checkout: &Checkout<'_>,
) -> Result<(Work, CommitId, Option<Rejection>), Stop> {
    let (record, repo) = (run.record, &checkout.repo);
    let commits = record.config.publish >= Publish::Commit && !checkout.is_the_users();
    let mut imported = run.import(checkout)?;
    let unmerged = imported.uncommitted.iter().filter(|file| file.is_unmerged());
    let unmerged: Vec<_> = unmerged.map(|file| show(&file.path)).collect();

    // The files are inspected first, so that jsc never commits what it would then refuse.
    let mut work = Work::of_run(repo, record, &imported.work)?;
    let mut rejected = if unmerged.is_empty() {
        inspect(run, repo, &work)?
    } else {
        Some(VerifyFailure::Unmerged(text::first_few(unmerged, 10)).into())
    };
    if commits && rejected.is_none() && !imported.files.work.is_empty() {
        rejected = commit::commit(run, checkout, &imported)?;
        imported = run.import(checkout)?;
        if rejected.is_none() {
            // A hook may have changed the files, or made commits of its own.
            work = Work::of_run(repo, record, &imported.work)?;
            rejected = inspect(run, repo, &work)?;
        }
    }
    if work.head != imported.head {
        work = Work::of_run(repo, record, &imported.head)?;
    }
    if rejected.is_none() && crate::checkout::bring::finish_replay(checkout, record, &work)? {
        imported = run.import(checkout)?;
        work = Work::of_run(repo, record, &imported.head)?;
    }
    if checkout.sign(&work.ids(), &work.head)? {
        imported = run.import(checkout)?;
        work = Work::of_run(repo, record, &imported.head)?;
    }
    Ok((work, imported.work, rejected))
}

fn in_git(run: &Run<'_>, checkout: &Checkout<'_>) -> Result<Verdict, Stop> {
    let (record, repo) = (run.record, &checkout.repo);
    let (work, judged, mut rejected) = gather(run, checkout)?;
    if record.result.question.is_some() || (judged == work.base && rejected.is_none()) {
        return Ok(Verdict::NotDue);
    }
    let is_same = |last: &&Verification| {
        last.commit.as_ref() == Some(&work.head)
            && last.work.as_ref().is_some_and(|it| repo.git.have_same_files(it, &judged))
    };
    let unchanged = record
        .result
        .verify
        .as_ref()
        .filter(|_| record.failed_rounds() > 0 || record.result.objected.is_some())
        .filter(is_same);
    if let Some(last) = unchanged {
        run.log("[the fix round changed nothing]");
        if !last.failure.as_ref().is_some_and(VerifyFailure::is_of_a_command) {
            return Ok(Verdict::Unchanged);
        }
    }
    let mut found = Verification {
        commit: Some(work.head.clone()),
        work: Some(judged.clone()),
        is_flaky: unchanged.is_some(),
        ..Verification::default()
    };
    if rejected.is_none() && record.config.verify.is_some() && checkout.is_the_users() {
        let site = run.site()?;
        rejected = checkout.not_counting(false, || in_place(run, &site))?.err().map(rejection);
    } else if rejected.is_none() && record.config.verify.is_some() {
        let scratch = run.measure_during(repo, || run.scratch(repo, &judged))?;
        found.commands = Some(record.config.commands());
        rejected = run.setup_and_verify(&scratch).err().map(rejection);
        if rejected.is_some() {
            let (_, ignored) = status::with_ignored(&checkout.git())?;
            found.ignored = text::first_few(
                ignored.into_iter().filter(|it| !scratch.folder.join(it).exists()).collect(),
                30,
            );
        }
    }
    if unchanged.is_some() && rejected.is_some() {
        return Ok(Verdict::Unchanged);
    }
    conclude(run, Some([&work.base, &judged]), found, rejected)
}

/// Runs the verify command in the project's own folder, which needs no setup.
fn in_place(run: &Run<'_>, site: &crate::program::Site<'_>) -> Result<(), Failure> {
    let state = &run.context.project.state;
    trial::verify(site, run.host, state, &run.record.config, Hanging::IsEnded)
}

fn rejection(Failure { role, status, output, refused }: Failure) -> Rejection {
    let failure = match (role, status) {
        (Role::Setup, status) => VerifyFailure::Setup(status.to_string()),
        (_, Status::Exited(code)) => VerifyFailure::Exited(code),
        (_, Status::Signalled(signal)) => VerifyFailure::Killed(signal),
        (_, Status::Exhausted(resource)) => VerifyFailure::Exhausted(resource),
        (_, Status::TimedOut(limit)) => VerifyFailure::Hung(limit.as_secs() as i64),
        (_, status) => VerifyFailure::Other(format!("the verify command {status}")),
    };
    Rejection { failure, output, refused: refused.map(|it| *it) }
}

fn conclude(
    run: &Run<'_>,
    range: Option<[&CommitId; 2]>,
    mut found: Verification,
    rejected: Option<Rejection>,
) -> Result<Verdict, Stop> {
    run.monitor.control.poll()?;
    let config = &run.record.config;
    let mut failure = None;
    if let Some(rejection) = rejected {
        failure = Some(rejection.failure);
        (found.output, found.refused) = (rejection.output, rejection.refused);
    }
    if failure.is_some() || config.verify.is_some() {
        run.log(
            &failure
                .as_ref()
                .map_or("[verify passed]".into(), |it| format!("[verify failed: {it}]")),
        );
    }
    let mut verdict = if failure.is_some() { Verdict::Failed } else { Verdict::Passed };
    if let (None, Some(range), Some(repo)) = (&failure, range, run.repo) {
        found.edited_tests =
            text::first_few(Kinds::of(&repo.git, config, range)?.edited_tests(), 20);
        if drop_if_duplicate(run, range, true) {
            verdict = Verdict::Duplicate;
        } else if config.verify.is_some() && !found.edited_tests.is_empty() {
            verdict = Verdict::PassedWithEditedTests;
        }
    }
    let rounds = run.record.failed_rounds() + 1;
    run.monitor.report(Fact::Verified(Verification { rounds, failure, ..found }));
    Ok(verdict)
}

/// Drops the run if an earlier one has offered the same patch, and says whether it did. A queued task,
/// and work that is for an item's branch or is already published, is never dropped.
pub(super) fn drop_if_duplicate(
    run: &Run<'_>,
    [base, work]: [&CommitId; 2],
    has_passed: bool,
) -> bool {
    let record = run.record;
    if record.checkout.as_ref().is_none_or(|own| own.item.is_some())
        || record.result.pushed.is_some()
        || record.job == QUEUE
    {
        return false;
    }
    let patch = || patch::digest(&run.repo?, base, work);
    let Some(of) = earlier::with_patch(run.context, record, has_passed, patch) else {
        return false;
    };
    run.log(&format!("[run {of} has made the same change, so this one is dropped]"));
    run.monitor.report(Fact::Dropped(Dropped {
        kind: DropKind::Duplicate { of },
        reason: None,
        had_work: true,
    }));
    true
}
