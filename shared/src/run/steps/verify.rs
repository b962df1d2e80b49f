//! The verify step: one round of committing the work, bringing it out, and judging it.

use super::{Run, commit};
use crate::base::{child::Status, text};
use crate::checkout::trial::{self, Failure};
use crate::checkout::{Checkout, Imported};
use crate::git::{CommitId, Git, GitResult, patch};
use crate::line::Role;
use crate::publish::{Asker, Door};
use crate::results::{earlier, work::Work};
use crate::run::{control::Stop, monitor::Fact};
use crate::store::{
    DropKind, Dropped, Publish, RunConfig, StepKind, Verdict, Verification, VerifyFailure,
};

/// The pathspecs of the tests, unless `--tests` gives others.
const DEFAULT_TESTS: [&str; 2] = [":(icase)*test*", ":(icase)*spec*"];

/// Why a round failed, with the end of what was printed.
pub(super) type Refused = (VerifyFailure, String);

pub(super) fn run(run: &Run<'_>) -> Result<StepKind, Stop> {
    run.monitor.save_progress();
    let verdict = match run.checkout().filter(|it| it.git().resolve("HEAD").is_some()) {
        Some(checkout) => in_git(run, &checkout)?,
        None if run.record.result.question.is_some() => Verdict::NotDue,
        // Outside git there is no telling what has changed, so the line is due in every round.
        None => conclude(run, None, in_place(run, &run.site()?).err().map(refused))?,
    };
    Ok(StepKind::Verify { verdict: Some(verdict) })
}

fn in_git(run: &Run<'_>, checkout: &Checkout<'_>) -> Result<Verdict, Stop> {
    let (record, config, repo) = (run.record, &run.record.config, &checkout.repo);
    let commits = config.publish >= Publish::Commit && !checkout.is_the_users();
    let mut refusal = if commits { commit::leftovers(run, checkout)? } else { None };
    let mut imported = run.import(checkout)?;
    let mut work = Work::of_run(repo, record, &imported.head)?;
    if checkout.sign(&work.ids(), &work.head)? {
        imported = run.import(checkout)?;
        work = Work::of_run(repo, record, &imported.head)?;
    }
    if record.result.question.is_some() || imported.whole == work.base {
        return Ok(Verdict::NotDue);
    }
    let is_same = |last: &Verification| {
        last.commit.as_ref() == Some(&imported.head)
            && last.work.as_ref().is_some_and(|it| repo.git.have_same_files(it, &imported.whole))
    };
    if super::failed_rounds(record) > 0 && record.result.verify.as_ref().is_some_and(is_same) {
        run.log("[the fix round changed nothing]");
        return Ok(Verdict::Unchanged);
    }
    if !config.protect.is_empty() {
        // A push takes along whatever the remote lacks, whoever committed it.
        let judged = match record.checkout.as_ref().filter(|_| config.publish >= Publish::Branch) {
            Some(own) => Door::new(run.context, *repo, record, Asker::Run)?
                .work_to_push(own.public_branch(), &work.head)?,
            None => work.clone(),
        };
        let touched =
            repo.git.changed_paths([&judged.base, &imported.whole], "ADMT", &config.protect)?;
        if !touched.is_empty() {
            refusal = Some((VerifyFailure::Protected(text::first_few(touched, 10)), String::new()));
        }
    }
    if refusal.is_none() && config.verify.is_some() {
        let outcome = match checkout.is_the_users() {
            true => {
                let site = run.site()?;
                checkout.not_counting(|| in_place(run, &site))?
            }
            false => run.try_lines(&run.scratch(repo, &imported.whole)?),
        };
        refusal = outcome.err().map(refused);
    }
    conclude(run, Some((&work, &imported)), refusal)
}

/// Runs the verify line in the project's own folder, which needs no setup.
fn in_place(run: &Run<'_>, site: &crate::line::Site<'_>) -> Result<(), Failure> {
    run.record
        .config
        .verify
        .iter()
        .try_for_each(|line| trial::run_line(site, run.host, Role::Verify, line))
}

fn refused(Failure { role, status, output }: Failure) -> Refused {
    let failure = match (role, status) {
        (Role::Setup, status) => VerifyFailure::Setup(status.to_string()),
        (_, Status::Exited(code)) => VerifyFailure::Exited(code),
        (_, Status::Signalled(signal)) => VerifyFailure::Killed(signal),
        (_, status) => VerifyFailure::Other(format!("the verify line {status}")),
    };
    (failure, output)
}

fn conclude(
    run: &Run<'_>,
    work: Option<(&Work, &Imported)>,
    refusal: Option<Refused>,
) -> Result<Verdict, Stop> {
    run.monitor.control.poll()?;
    let (config, (failure, output)) = (&run.record.config, refusal.unzip());
    if failure.is_some() || config.verify.is_some() {
        run.log(
            &failure
                .as_ref()
                .map_or("[verify passed]".into(), |it| format!("[verify failed: {it}]")),
        );
    }
    let mut verdict = if failure.is_some() { Verdict::Failed } else { Verdict::Passed };
    if let (None, Some((work, imported)), Some(repo)) = (&failure, work, run.repo) {
        let range = [&work.base, &imported.whole];
        if drop_if_duplicate(run, range) {
            verdict = Verdict::Duplicate;
        } else if config.verify.is_some() && !edited_tests(&repo.git, config, range)?.is_empty() {
            verdict = Verdict::PassedWithEditedTests;
        }
    }
    run.monitor.report(Fact::Verified(Verification {
        commit: work.map(|(_, it)| it.head.clone()),
        work: work.map(|(_, it)| it.whole.clone()),
        rounds: super::failed_rounds(run.record) + 1,
        output: output.unwrap_or_default(),
        failure,
        passes_old_tests: None,
    }));
    Ok(verdict)
}

/// Drops the run if an earlier one has offered the same patch, and says whether it did. Work for an
/// item's branch, or that is already published, is never dropped.
pub(super) fn drop_if_duplicate(run: &Run<'_>, [base, work]: [&CommitId; 2]) -> bool {
    let record = run.record;
    if record.checkout.as_ref().is_none_or(|own| own.item.is_some())
        || record.result.pushed.is_some()
    {
        return false;
    }
    let patch = || patch::digest(&run.repo?, base, work);
    let Some(of) = earlier::with_patch(run.context, record, patch) else { return false };
    run.log(&format!("[run {of} has made the same change, so this one is dropped]"));
    run.monitor.report(Fact::Dropped(Dropped {
        kind: DropKind::Duplicate { of },
        reason: None,
        had_work: true,
    }));
    true
}

/// The tests that existed at the base, and that the work has changed or deleted.
pub(super) fn edited_tests(
    git: &Git<'_>,
    config: &RunConfig,
    commits: [&CommitId; 2],
) -> GitResult<Vec<String>> {
    if config.tests.is_empty() {
        git.changed_paths(commits, "DMT", &DEFAULT_TESTS)
    } else {
        git.changed_paths(commits, "DMT", &config.tests)
    }
}
