//! The part of `jsc-status` that concerns projects.

use super::{plan, runs, scope::Scope};
use crate::plan::{Snapshot, missed};
use crate::review::list;
use jsc_base::{Document, Result};
use jsc_filters::wire::{Outcome, RunState};
use serde_json::json;

/// Returns the documents of each project's schedule, runs in flight and waiting results. For the whole
/// machine, each job's name follows its project's.
pub fn documents(scope: &Scope) -> Result<Vec<Document>> {
    let (mut documents, mut problems) = (Vec::new(), Vec::new());
    for context in scope.contexts(&mut problems)? {
        let root = &context.project.root;
        let query = plan::Query { no_checks: true, ..Default::default() };
        let schedule = context.project.schedule();
        let (mut plan, snapshot) = (query.plan(&context, &schedule)?, Snapshot::read(&context)?);
        plan.problems.extend(missed::windows(&context, schedule.jobs(), &snapshot));
        plan.decisions.retain(|it| {
            it.outcome != Outcome::Done
                || !list::is_decided_one_off(&context, &schedule.job_named(&it.job), &snapshot)
        });
        if matches!(scope, Scope::All) {
            let project = root.file_name().unwrap_or_default().display();
            plan.decisions.iter_mut().for_each(|it| it.job = format!("{project}/{}", it.job));
        }
        documents.push(Document::of(&plan)?);
        let states = vec![RunState::Running, RunState::Suspended];
        let scope = Scope::One(Some(root.clone()));
        documents.extend(runs::list::Query { scope, states, ..Default::default() }.document()?);
        documents.push(Document::of(&list::counts(&context))?);
    }
    if !problems.is_empty() {
        documents.push(Document::of(&json!({ "problems": problems }))?);
    }
    Ok(documents)
}
