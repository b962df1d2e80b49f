//! `jsc-ctl handoff` writes a brief from which a fresh conversation can continue the work.

use super::parts::{Parts, add_note, render};
use super::{checkpoint, stop};
use crate::agent::briefing::standing_rules;
use crate::start::brief::Header;
use crate::store::{
    Cause, Context, Fleet, ObservedRun, Permissions, Record, RunDir, Version, paths,
};
use jsc_base::Environment;
use jsc_base::{Exit, Input, Limit, Result, atomic, digest, places::var, show, text};
use jsc_filters::wire::{SessionVerdict, Verdict, Verdicts};
use jsc_git::{CommitId, Git};

const COST: &str = "Anything that the conversation knew and the brief does not say is lost.";
const LOG_LINES: usize = 30;

pub(crate) fn handoff(run: Option<&RunDir>, note: Option<&Input>) -> Result<(Verdicts, Exit)> {
    let note = note.map(|input| input.read(Limit::mib(1))).transpose()?.unwrap_or_default();
    let env = Environment::inherited()?;
    let mut parts = Parts::default();
    let (state, header, name) = match run {
        Some(dir) => {
            Fleet::here()?.revival_list()?;
            let observed = dir.require()?;
            from_record(&mut parts, dir, &observed);
            // The id names the attempt, so handing it off twice gives one brief and one new run.
            let id = format!("{}.{}", dir.id(), observed.record.number());
            let Record { root, job, .. } = observed.record;
            let header = Header { version: Version, id, root, run: Some(dir.id().into()) };
            (dir.state().to_owned(), header, job)
        }
        None => {
            let here = Context::find(None)?;
            let (project, git) = (here.project.clone(), here.repo()?.map(|repo| repo.git));
            parts.context.push(checkpoint::describe(&checkpoint::of_folder(&project.root, git)));
            parts.context.extend(git.and_then(|git| commits(git, None, "HEAD")));
            parts.context.extend(
                var("CLAUDE_CODE_SESSION_ID").map(|id| format!("The session before: {id}")),
            );
            let id = format!("session-{}", &digest::random_uuid()[..8]);
            let header = Header { version: Version, id, root: show(&project.root), run: None };
            (project.state, header, "this session".into())
        }
    };
    let path = paths::briefs(&state).join(format!("{}.md", header.id));
    // An existing brief is extended, because it may hold an earlier note or a person's edits.
    let brief = match std::fs::read(&path) {
        Ok(written) => text::unix_lines(&text::decode(&written).text).to_string(),
        Err(_) => format!("{}\n{}", header.line()?, env.redact(&render(&name, parts))),
    };
    let note = env.redact(&text::unix_lines(&text::decode(&note).text));
    atomic::write(&path, add_note(brief, &note).as_bytes())?;
    let judged = match run {
        Some(dir) => stop::end_for_good(dir, Cause::Handoff)?,
        None => SessionVerdict {
            task: None,
            id: var("CLAUDE_CODE_SESSION_ID").unwrap_or(header.id),
            name,
            verdict: Verdict::HandedOff,
            message: Some("the session is still running, so end it yourself".into()),
        },
    };
    let exit = Exit::yes_if(judged.verdict != Verdict::Unconfirmed);
    let brief = Some(show(&path));
    Ok((Verdicts { brief, ..Verdicts::new(vec![judged], COST) }, exit))
}

fn indented(text: &str) -> String {
    let indent = |line| format!("    {line}").trim_end().to_owned();
    text.lines().map(indent).collect::<Vec<_>>().join("\n")
}

fn from_record(parts: &mut Parts, dir: &RunDir, run: &ObservedRun) {
    let record = &run.record;
    let (id, job, at) = (&record.id, &record.job, record.started_at().local());
    let then = format!("was {} when this was written", run.state);
    parts.task.push(format!("Run {id} of `{job}`, started at {at}, {then}."));
    let asked = record.attempts().enumerate().filter(|(_, attempt)| attempt.kind.is_request());
    let told = asked.filter_map(|(number, _)| Some(dir.prompts(number).ok()?.prompt.text()));
    parts.task.extend(told.map(|text| format!("It was told:\n\n{}", indented(&text))));
    let log = std::fs::read(dir.log()).unwrap_or_default();
    let log = text::lossy(&log);
    let earlier = log.lines().count().saturating_sub(LOG_LINES);
    let last: Vec<_> = log.lines().skip(earlier).map(|line| text::clip(line, 300)).collect();
    if !last.is_empty() {
        parts.task.push(format!("The end of its log:\n\n{}", indented(&last.join("\n"))));
    }
    let start = record.checkout.as_ref().and(record.result.start.as_ref());
    parts.context.push(checkpoint::describe(&checkpoint::of_run(record)));
    let on_branch = || {
        let (context, head) =
            (Context::of_run(record).ok()?, &record.result.changes.as_ref()?.head);
        commits(context.repo().ok()??.git, start, head)
    };
    parts.context.extend(
        checkpoint::ask_git(record, |git| commits(git, start, "HEAD")).unwrap_or_else(on_branch),
    );
    if let Some(skill) = &record.skill {
        parts.skills.push(format!("`{skill}`: read {}.", record.config.agent.skill_file(skill)));
    }
    parts.editable.push(match record.config.permissions {
        Permissions::Edit => format!("The files in {}.", record.folder().display()),
        Permissions::Full => {
            format!("The work is in {}; the run had full permissions.", record.folder().display())
        }
    });
    parts.rules.push(standing_rules(&record.config));
}

/// Lists the commits since `start`, or else the latest.
fn commits(git: Git<'_>, start: Option<&CommitId>, head: &str) -> Option<String> {
    let (heading, range) = start.map_or(("The last commits", head.into()), |start| {
        ("Its commits, newest first, 20 at most", format!("{start}..{head}"))
    });
    Some(match &*git.recent_commits(&range, 20).ok()? {
        "" => "It has made no commit.".into(),
        commits => format!("{heading}:\n\n{}", indented(commits)),
    })
}
