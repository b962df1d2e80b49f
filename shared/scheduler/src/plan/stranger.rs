//! Finds the jobs whose files are as only another branch than the base has committed them.
//! It also finds the checks that would run among somebody else's commits, since a check may call any
//! file. Without this, checking out a pull request would run its author's code.

use super::switch::{is_switching, wait_out_switch};
use super::{JobSettings, Snapshot};
use crate::store::pin::{difference, in_commit, is_among, paths_of};
use crate::store::{Accepted, Context, SettingsFile, project::git_dirs};
use jsc_base::{Limit, Result, read_regular, text};
use jsc_filters::wire::Job;
use jsc_git::{Base, Branches, CommitId, Repo, refs};
use std::{collections::HashMap, path::Path};

/// Why what is checked out keeps a job from running.
#[derive(Clone, Debug)]
pub(crate) enum Stranger {
    /// The job's own files differ from the base's in this way.
    Job(String),
    /// The job is the user's, but its check could run somebody else's code, for this reason.
    Code(String),
}

/// The queue has no files. A pin is the stricter rule for a job's own, but not for what its check
/// may call.
fn is_followed(job: &Job, settings: &SettingsFile) -> bool {
    let is_covered = settings.pin(&job.name).is_some() && job.when.is_none();
    !job.is_queue() && settings.is_on(&job.name) && !is_covered
}

/// Like [`preview_strangers`], for a caller that is about to run a command. It waits out a switch of branches.
pub(crate) fn note_strangers<'a>(
    context: &Context,
    jobs: impl IntoIterator<Item = &'a Job>,
    snapshot: &mut Snapshot,
) -> Result<()> {
    let mut jobs = Vec::from_iter(jobs);
    jobs.retain(|job| is_followed(job, &snapshot.settings));
    // The jobs may have been read from either branch, so both are looked at.
    if !jobs.is_empty() && is_switching(&context.project) {
        preview_strangers(context, jobs.iter().copied(), snapshot)?;
        wait_out_switch(&context.project);
    }
    preview_strangers(context, jobs, snapshot)
}

/// The same for a caller that holds the project's lock. In place of waiting, it sets
/// [`Snapshot::is_mid_switch`], and the caller has to wait and read the job again.
pub(crate) fn note_stranger_at_once(
    context: &Context,
    job: &Job,
    snapshot: &mut Snapshot,
) -> Result<()> {
    snapshot.is_mid_switch = is_followed(job, &snapshot.settings) && is_switching(&context.project);
    preview_strangers(context, [job], snapshot)
}

/// Fills in [`Snapshot::strangers`] for these jobs. It runs no git while the base is checked out.
pub(crate) fn preview_strangers<'a>(
    context: &Context,
    jobs: impl IntoIterator<Item = &'a Job>,
    snapshot: &mut Snapshot,
) -> Result<()> {
    // Without its environment git cannot be run, and every job is held for that.
    if snapshot.env_damage.is_some() {
        return Ok(());
    }
    let settings = &snapshot.settings;
    let mut departures = HashMap::new();
    for job in jobs.into_iter().filter(|job| is_followed(job, settings)) {
        let Some(repo) = context.repo()? else { break };
        let accepted = settings.jobs.get(&job.name).and_then(|own| own.accepted.as_ref());
        // The row may be the stranger's, and could name the stranger's own branch as the base.
        let is_base_accepted = accepted.is_some_and(|accepted| accepted.base == job.base);
        let base = if is_base_accepted { job.base.clone() } else { None };
        let base = JobSettings::of(&Job { base, ..job.clone() }, settings).config.base;
        let departure =
            departures.entry(base).or_insert_with_key(|base| Departure::of(&repo, base.as_deref()));
        let Some(departure) = departure else { continue };
        if settings.pin(&job.name).is_none()
            && let Some(changes) = departure.changes(&repo, job, accepted)
        {
            snapshot.strangers.insert(job.name.clone(), Stranger::Job(changes));
        } else if job.when.is_some()
            && let Some(why) = departure.foreign_code(&repo, accepted)
        {
            snapshot.strangers.insert(job.name.clone(), Stranger::Code(why));
        }
    }
    Ok(())
}

/// How the commit that is checked out stands to the base.
struct Departure {
    head: Option<CommitId>,
    /// The base's newest commit that `HEAD` has too, and then the base's tips.
    trusted: Vec<CommitId>,
    /// The paths that have changed since `HEAD` left the base, if git can tell.
    touched: Option<Vec<String>>,
}

impl Departure {
    /// Returns `None` if the base is checked out, or a branch that has no commit yet.
    fn of(repo: &Repo<'_>, picked: Option<&str>) -> Option<Departure> {
        if is_on_base(repo, picked) {
            return None;
        }
        let head = repo.git.resolve("HEAD");
        if head.is_none() && repo.git.current_branch().is_some() {
            return None;
        }
        let base = Branches::read(repo).ok().and_then(|all| Base::find(repo, &all, picked));
        let tips = base.map(|base| base.tips()).unwrap_or_default();
        let fork = head.as_ref().and_then(|head| repo.git.merge_base(head, &tips));
        let since = |(fork, head)| repo.git.changed_paths([fork, head], "ADMT", &["."]).ok();
        let touched = fork.as_ref().zip(head.as_ref()).and_then(since);
        Some(Departure { head, trusted: fork.into_iter().chain(tips).collect(), touched })
    }

    /// Says why the files may hold code that is neither the base's nor the user's, if they may.
    fn foreign_code(&self, repo: &Repo<'_>, accepted: Option<&Accepted>) -> Option<String> {
        let Some(head) = &self.head else {
            return Some("git cannot tell what is checked out".into());
        };
        let seen = Vec::from_iter(accepted.iter().flat_map(|accepted| &accepted.commits));
        // Git may have pruned a commit that `--on` once saw.
        let seen = repo.git.present(&seen).unwrap_or_default();
        let known = Vec::from_iter(self.trusted.iter().chain(seen).cloned());
        match repo.git.foreign_commit(head, &known) {
            Ok(None) => None,
            Ok(Some(commit)) => Some(format!(
                "{} is not in the base and was not made in this clone",
                commit.short()
            )),
            Err(why) => Some(format!("git cannot tell where its commits were made ({why})")),
        }
    }

    /// Describes how the job's committed files differ from the base's, unless they may be run.
    fn changes(&self, repo: &Repo<'_>, job: &Job, accepted: Option<&Accepted>) -> Option<String> {
        let paths = paths_of(job, repo.git.dir);
        let is_untouched = |touched: &Vec<String>| !touched.iter().any(|it| is_among(it, &paths));
        if self.touched.as_ref().is_some_and(is_untouched)
            || accepted.is_some_and(|it| it.covers(repo, &paths))
        {
            return None;
        }
        let now = match in_commit(repo, "HEAD", &paths) {
            Ok(now) => now,
            Err(why) => return Some(format!("its files cannot be compared ({why})")),
        };
        let known: Vec<_> =
            self.trusted.iter().flat_map(|it| in_commit(repo, it, &paths)).collect();
        let changes = difference(known.first().unwrap_or(&Default::default()), &now);
        changes.filter(|_| !known.contains(&now))
    }
}

/// Whether git's files show that the base is checked out. Where they do not, git has to be asked.
fn is_on_base(repo: &Repo<'_>, picked: Option<&str>) -> bool {
    let read =
        |file: &Path| Some(text::lossy(&read_regular(file, Limit::mib(64)).ok()?).to_string());
    let target =
        |file: &Path, prefix: &str| Some(read(file)?.strip_prefix(prefix)?.trim_end().to_owned());
    let own_dir = git_dirs(repo.git.dir).map(|(own, _)| own);
    let Some(branch) = own_dir.and_then(|dir| target(&dir.join("HEAD"), "ref: refs/heads/")) else {
        return false;
    };
    let recorded =
        || target(&repo.git_dir.join("refs/remotes/origin/HEAD"), "ref: refs/remotes/origin/");
    if let Some(base) =
        picked.map(String::from).or_else(|| repo.known_default_branch()).or_else(recorded)
    {
        return branch == base;
    }
    let has_main = || {
        let packed = read(&repo.git_dir.join("packed-refs")).unwrap_or_default();
        let exists = |name: &String| {
            repo.git_dir.join(name).exists() || packed.contains(&format!(" {name}\n"))
        };
        [refs::head("main"), "refs/remotes/origin/main".into()].iter().any(exists)
    };
    branch == "main" || (branch == "master" && !has_main())
}
