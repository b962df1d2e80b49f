//! The runs that need a person, and their counts.

use crate::plan::{Decider, Origin, Snapshot};
use crate::results::{Need, Reader, Results, describe::describe};
use crate::start::sweep::sweep;
use crate::store::{Context, Project, RunDir, SettingsFile, project::all_states};
use jsc_base::{Result, show};
use jsc_filters::wire::{Code, Job, Mark, Problem, Run};
use serde_json::{Value, json};

/// Every project on the machine. One that has a job on and cannot be found becomes a problem.
pub(crate) fn all_projects(problems: &mut Vec<Problem>) -> Result<Vec<Project>> {
    let mut projects = Vec::new();
    for state in all_states()? {
        match SettingsFile::load(&state) {
            Ok(settings) => match Project::of_state(&state, &settings) {
                Ok(project) => projects.push(project),
                Err(error) if settings.any_on() => {
                    problems.push(Problem::new(Code::Moved, error.message, show(&state)))
                }
                Err(_) => {}
            },
            Err(problem) => problems.push(problem),
        }
    }
    Ok(projects)
}

/// Adds a project's questions, open results and standing failures to `runs`.
pub(crate) fn add_waiting(
    context: &Context,
    runs: &mut Vec<Run>,
    problems: &mut Vec<Problem>,
) -> Result<()> {
    sweep(context);
    let results = Results::read(context, Need::Inspected, Reader::Acts)?;
    let mut waiting =
        Vec::from_iter(results.entries.iter().filter(|entry| entry.needs_attention()));
    results.sort(&mut waiting, |entry| &entry.run.id);
    for entry in waiting {
        match RunDir::of(&context.project.state, &entry.run.id).map(|dir| dir.observe()) {
            Some(Ok(Some(run))) => runs.push(describe(run, Some(entry))),
            Some(Err(problem)) => problems.push(problem),
            _ => {}
        }
    }
    problems.extend(results.problems);
    Ok(())
}

/// Puts the questions first, then the open results, and then the failures.
pub(crate) fn sort(runs: &mut [Run]) {
    runs.sort_by_key(|run| {
        (
            run.review.is_none(),
            run.question.is_none(),
            run.state.is_failure() && run.review.is_none(),
        )
    });
}

/// The document that says how many results and questions wait. It has no key for a count of 0.
pub(crate) fn counts(context: &Context) -> Value {
    let Ok(results) = Results::read(context, Need::Waiting, Reader::Reports) else {
        return json!({ "results": null, "questions": null });
    };
    let questions = results.open().filter(|entry| entry.is_question()).count();
    let counts = [
        (
            "results",
            results
                .entries
                .iter()
                .filter(|it| it.is_open() || (it.needs_attention() && !it.run.failed))
                .count()
                - questions,
        ),
        ("questions", questions),
    ];
    counts.into_iter().filter(|(_, count)| *count > 0).collect()
}

/// Whether a job was to run once, has done so, and has left nothing for a person to decide.
pub(crate) fn is_decided_one_off(context: &Context, job: &Job, snapshot: &Snapshot) -> bool {
    let has_nothing = |results: Results| {
        !results.entries.iter().any(|it| it.run.job == job.name && it.needs_attention())
    };
    Decider::new(job, snapshot, Origin::Schedule).is_done()
        && snapshot.in_flight(&job.name) == 0
        && Results::read_with(context, &snapshot.live, Need::Waiting, Reader::Reports)
            .is_ok_and(has_nothing)
}

/// The open results that have passed and have no mark, oldest first. It names those that it leaves.
pub(crate) fn passed(context: &Context) -> Result<Vec<RunDir>> {
    sweep(context);
    let mut taken = Vec::new();
    let mut left = Vec::new();
    let mut reasons = Vec::new();
    let results = Results::read(context, Need::Inspected, Reader::Acts)?;
    for (dir, marks) in results.passed(&context.project.state)? {
        if marks.is_empty() {
            taken.push(dir);
        } else {
            left.push(dir);
            reasons.push(Mark::words(&marks));
        }
    }
    for (name, marks) in super::advice::Advice::of_each(&left).iter().zip(reasons) {
        super::say(format_args!(
            "left {name} for you, since it is marked {marks}: `{}`",
            name.review("show")
        ))?;
    }
    Ok(taken)
}
