//! Chooses the checkout from which the clock reads a project's schedule.

use crate::store::{Project, SettingsFile};
use jsc_base::{Error, Result};

/// Returns the checkout to read once `name` is on. It must schedule that job, and every other
/// one that the clock starts now. The main checkout is preferred, since linked worktrees come and go.
pub(super) fn choose(here: &Project, settings: &SettingsFile, name: &str) -> Result<Project> {
    let main = here.main_checkout().and_then(|root| Project::at(root).ok());
    let main = main.filter(|main| main.state == here.state);
    let current =
        if settings.any_on() { Project::of_state(&here.state, settings).ok() } else { None };
    let schedules = |project: &Project, wanted: &[&str]| {
        let schedule = project.schedule();
        let has = |name: &&str| schedule.jobs().iter().any(|job| job.name == *name);
        wanted.iter().copied().filter(has).map(String::from).collect::<Vec<_>>()
    };
    let on: Vec<_> = settings.on().map(String::as_str).collect();
    let started_now = current.as_ref().map(|current| schedules(current, &on)).unwrap_or_default();
    let wanted: Vec<_> = started_now.iter().map(String::as_str).chain([name]).collect();

    let mut candidates = vec![current.as_ref(), main.as_ref()];
    if main.as_ref().is_some_and(|main| here.is_at(&main.root)) {
        candidates.insert(0, Some(here));
    } else {
        candidates.push(Some(here));
    }
    let mut candidates = candidates.into_iter().flatten();
    let chosen = candidates.find(|project| schedules(project, &wanted).len() == wanted.len());
    chosen.cloned().ok_or_else(|| {
        let read = current.as_ref().or(main.as_ref()).unwrap_or(here).root.display();
        Error::input(format!(
            "the clock reads this project's schedule in {read}, which lacks `{name}`: merge or add the job there first"
        ))
    })
}
