//! The part of `jsc-status` that concerns projects.

use super::{plan, runs, scope::Scope};
use crate::base::{Document, Result};
use crate::review::list;
use crate::sources::read_schedule;
use crate::wire::RunState;
use serde_json::json;

/// Returns the documents of each project's schedule, runs in flight and waiting results. For the whole
/// machine, each command's name follows its project's.
pub fn documents(scope: &Scope) -> Result<Vec<Document>> {
    let (mut documents, mut problems) = (Vec::new(), Vec::new());
    for context in scope.contexts(&mut problems)? {
        let root = &context.project.root;
        let query = plan::Query { no_checks: true, ..Default::default() };
        let mut plan = query.plan(&context, &read_schedule(root))?;
        if matches!(scope, Scope::All) {
            let project = root.file_name().unwrap_or_default().display();
            plan.decisions
                .iter_mut()
                .for_each(|it| it.command = format!("{project}/{}", it.command));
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
