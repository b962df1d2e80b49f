//! `jsc-set`: this machine's picks, from flags.

use super::switch;
use crate::base::exit::{Error, Exit, Result};
use crate::base::flags::{Args, Flag};
use crate::base::json::Document;
use crate::base::output;
use crate::base::places::show;
use crate::base::span::Span;
use crate::base::text::is_blank;
use crate::plan::planner::{Planner, named, uncounted_cost};
use crate::plan::query::read_schedule;
use crate::plan::settings::Settings;
use crate::sources::cron::Cron;
use crate::sources::schedule::row::MOST_AGENTS;
use crate::store::picks::{PacePick, Picks, PicksFile};
use crate::store::project::Project;
use crate::store::share::DEFAULT_REF;
use crate::wire::schedule::{Agent, Command};
use serde_json::{Value, json};
use std::path::Path;

const ON: Flag = Flag::switch("on", "Switch the command on, and show what will run unattended.");
const OFF: Flag = Flag::switch(
    "off",
    "Switch the command off; without COMMAND, all of them. Runs in flight go on.",
);
const EVERY: Flag = Flag::value(
    "every",
    "INTERVAL",
    "A pace in place of the skill's. The value work leaves it to the check.",
);
const CRON: Flag = Flag::value("cron", "EXPR", "Five cron fields in place of the skill's pace.");
const AGENTS: Flag =
    Flag::value("agents", "N", "How many runs of a command may be in flight, from 1 to 99.");
const AGENT: Flag = Flag::value("agent", "AGENT", "The agent: claude-code or codex.").offering(&[
    "claude-code",
    "codex",
    "default",
]);
const MODEL: Flag =
    Flag::value("model", "MODEL", "The model. It belongs to the agent in force when it is picked.");
const PUBLISH: Flag = Flag::value("publish", "LEVEL", "How far the agent is told to take its work: nothing, commit, branch, pr or merge. The default is commit.")
    .offering(&["nothing", "commit", "branch", "pr", "merge", "default"]);
const PERMISSIONS: Flag =
    Flag::value("permissions", "LEVEL", "What the agent may do: edit, the default, or full.")
        .offering(&["edit", "full", "default"]);
const ALLOW: Flag = Flag::value(
    "allow",
    "COMMAND",
    "Also allow this shell command, or this tool of the agent. It adds to earlier ones.",
);
const CHECKOUT: Flag = Flag::value(
    "checkout",
    "WHERE",
    "Where runs work: in a fresh worktree, the default, or here in the project's own folder.",
)
.offering(&["fresh", "here", "default"]);
const RUNNER: Flag = Flag::value(
    "runner",
    "LINE",
    "A shell line in place of the agent. It reads the run's text, and its exit status is the result.",
);
const MAX_RUNTIME: Flag = Flag::value(
    "max-runtime",
    "SPAN",
    "How long a run may take; 2h unless its row says otherwise.",
);

const PIN: Flag = Flag::switch(
    "pin",
    "With --on, hold the command once its skill's folder changes, until the next --on.",
);
const NO_PIN: Flag = Flag::switch("no-pin", "Withdraw --pin.");
const RUNS_PER_DAY: Flag = Flag::value(
    "runs-per-day",
    "N",
    "The most attempts in 24 hours. A row with no pace has 100 by default.",
);
const USD_PER_DAY: Flag = Flag::value(
    "usd-per-day",
    "N",
    "Start nothing more once the attempts of the last 24 hours have cost N dollars.",
);
const MAX_RUNNING: Flag =
    Flag::value("max-running", "N", "The most runs in flight on this machine.");
const NO_BRAKE: Flag =
    Flag::switch("no-brake", "Do not wait after failures, or after runs that made no progress.");
const BRAKE: Flag = Flag::switch("brake", "Wait after them again.");
const SHARE: Flag = Flag::switch(
    "share",
    "Share the project's pace, caps and items with every clone that does the same, through a ref on origin.",
);
const SHARE_REF: Flag =
    Flag::value("share-ref", "REF", "With --share, that ref; refs/jsc/runs by default.");
const NO_SHARE: Flag =
    Flag::switch("no-share", "Stop sharing. This machine's claims lapse at their deadlines.");

/// The picks.
pub const FLAGS: &[Flag] = &[
    ON,
    OFF,
    EVERY,
    CRON,
    AGENTS,
    AGENT,
    MODEL,
    PUBLISH,
    PERMISSIONS,
    ALLOW,
    CHECKOUT,
    RUNNER,
    MAX_RUNTIME,
    PIN,
    NO_PIN,
    RUNS_PER_DAY,
    USD_PER_DAY,
    MAX_RUNNING,
    NO_BRAKE,
    BRAKE,
    SHARE,
    SHARE_REF,
    NO_SHARE,
];

const WITHDRAW: &str = "default";

/// Makes the picks that `args` hold, or prints those that there are.
pub fn run(project: Option<&Path>, args: &Args) -> Result<Exit> {
    let opposites = [[ON, OFF], [EVERY, CRON], [PIN, NO_PIN], [BRAKE, NO_BRAKE], [SHARE, NO_SHARE]];
    opposites.iter().try_for_each(|pair| args.at_most_one(pair))?;
    args.needs(&PIN, &ON)?;
    args.needs(&SHARE_REF, &SHARE)?;
    let name = args.name();
    if name.is_some() && (args.has(&SHARE) || args.has(&NO_SHARE)) {
        return Err(Error::usage("sharing is the whole project's: leave COMMAND out"));
    }
    if name.is_none() && args.has(&ON) {
        return Err(Error::usage("--on needs a COMMAND: each is switched on by itself"));
    }
    // Bad values are refused before anything is read or made.
    apply(args, &mut Picks::default(), |_| Agent::ClaudeCode)?;
    let planner = Planner::new(Project::find(project)?, None);
    let (project, schedule) = (&planner.project, read_schedule(&planner.project.root));
    let known = PicksFile::load(&project.state)?;
    let command = match name.as_deref().map(|name| (name, named(&schedule, name))) {
        // What is no longer scheduled can still be looked at, and switched off.
        Some((name, Err(_))) if known.commands.contains_key(name) && !args.has(&ON) => None,
        found => found.map(|(_, command)| command).transpose()?,
    };
    let name = command.map(|command| command.name.clone()).or(name);
    if !FLAGS.iter().any(|flag| args.has(flag)) {
        return document(project, &known, name.as_deref())?.print().map(|()| Exit::DONE);
    }
    let locked = project.lock()?;
    let mut file = PicksFile::load(&project.state)?;
    change(args, &mut file, name.as_deref(), command, schedule.commands())?;
    if args.has(&SHARE) || args.has(&NO_SHARE) {
        file.shared_ref = args
            .has(&SHARE)
            .then(|| shared_ref(&planner, args.text(&SHARE_REF)?.or(file.shared_ref.take())))
            .transpose()?;
    }
    let switched = command.filter(|_| args.has(&ON));
    if let Some(command) = switched {
        switch::on(&planner, &locked, &mut file, command, args.has(&PIN))?;
    }
    if switched.is_some() || file.roots.is_empty() {
        file.read_from(project);
    }
    file.save(project, &locked)?;
    drop(locked);
    let concerned = schedule
        .commands()
        .iter()
        .filter(|each| name.as_ref().is_none_or(|name| *name == each.name));
    concerned
        .filter_map(|command| uncounted_cost(command, &file))
        .for_each(|problem| output::warn(problem.message));
    switched
        .map_or(Ok(()), |command| switch::explain(&planner, &schedule, command))
        .map(|()| Exit::DONE)
}

fn shared_ref(planner: &Planner, name: Option<String>) -> Result<String> {
    let repo = planner.repo()?.filter(|repo| repo.has_remote());
    let repo = repo.ok_or_else(|| {
        Error::input("sharing goes through a git remote named origin, and this project has none")
    })?;
    let name = name.unwrap_or_else(|| DEFAULT_REF.into());
    if !name.starts_with("refs/") || repo.git.ask(&["check-ref-format", &name]).is_err() {
        return Err(Error::usage(format!("--share-ref takes a full name, such as {DEFAULT_REF}")));
    }
    Ok(name)
}

fn change(
    args: &Args,
    file: &mut PicksFile,
    name: Option<&str>,
    command: Option<&Command>,
    all: &[Command],
) -> Result<()> {
    let mut without_own = file.clone();
    without_own.commands.clear();
    let inherited = match command {
        Some(command) => Settings::of(command, &without_own).terms.agent,
        None => all.iter().map(|each| each.home_agent).min().unwrap_or(Agent::ClaudeCode),
    };
    let picks =
        name.map_or(&mut file.project, |name| file.commands.entry(name.into()).or_default());
    apply(args, picks, |picks| picks.agent.unwrap_or(inherited))?;
    if let Some(command) = command.filter(|command| {
        command.when.is_none() && args.has(&EVERY) && picks.pace == Some(PacePick::Work)
    }) {
        return Err(Error::usage(format!(
            "--every work leaves it to the check, and `{}` has no `when`",
            command.name
        )));
    }
    for (_, picks) in file
        .commands
        .iter_mut()
        .filter(|(each, _)| args.has(&OFF) && name.is_none_or(|name| name == *each))
    {
        picks.on = picks.on.map(|_| false);
    }
    Ok(())
}

/// Sets `slot` from the flag, if it was given.
fn pick<T>(
    args: &Args,
    flag: &Flag,
    slot: &mut Option<T>,
    parse: impl Fn(&str) -> std::result::Result<T, String>,
) -> Result<()> {
    if let Some(value) =
        args.get_with(flag, |text| (text != WITHDRAW).then(|| parse(text)).transpose())?
    {
        *slot = value;
    }
    Ok(())
}

fn filled(text: &str) -> std::result::Result<String, String> {
    Some(text.trim())
        .filter(|text| !text.is_empty())
        .map(String::from)
        .ok_or_else(|| "it is blank".into())
}

fn apply(args: &Args, picks: &mut Picks, agent_in_force: impl Fn(&Picks) -> Agent) -> Result<()> {
    pick(args, &EVERY, &mut picks.pace, |text| match text {
        "work" => Ok(PacePick::Work),
        _ => Span::interval(text).map(PacePick::Every),
    })?;
    pick(args, &CRON, &mut picks.pace, |text| {
        text.parse::<Cron>().map(|_| PacePick::Cron(text.trim().into()))
    })?;
    pick(args, &AGENTS, &mut picks.agents, |text| {
        text.parse()
            .ok()
            .filter(|cap| (1..=MOST_AGENTS).contains(cap))
            .ok_or_else(|| "it must be from 1 to 99".into())
    })?;
    pick(args, &AGENT, &mut picks.agent, str::parse)?;
    pick(args, &PUBLISH, &mut picks.publish, str::parse)?;
    pick(args, &PERMISSIONS, &mut picks.permissions, str::parse)?;
    pick(args, &CHECKOUT, &mut picks.checkout, str::parse)?;
    pick(args, &RUNNER, &mut picks.runner, filled)?;
    pick(args, &MAX_RUNTIME, &mut picks.max_runtime, str::parse)?;
    let count = |text: &str| {
        text.parse()
            .ok()
            .filter(|count| *count > 0)
            .ok_or_else(|| "it must be a whole number above 0".into())
    };
    pick(args, &RUNS_PER_DAY, &mut picks.budget.runs_per_day, count)?;
    pick(args, &MAX_RUNNING, &mut picks.budget.max_running, count)?;
    pick(args, &USD_PER_DAY, &mut picks.budget.usd_per_day, |text| {
        text.parse()
            .ok()
            .filter(|usd: &f64| usd.is_finite() && *usd > 0.0)
            .ok_or_else(|| "it must be a number above 0".into())
    })?;
    if args.has(&BRAKE) || args.has(&NO_BRAKE) {
        picks.brake = Some(args.has(&BRAKE));
    }
    picks.pin.take_if(|_| args.has(&NO_PIN));
    let agent = agent_in_force(picks);
    let mut model = picks.models.remove(&agent);
    pick(args, &MODEL, &mut model, |text| {
        match text.starts_with('-') || text.contains(is_blank) {
            true => Err("a model's id is one word".into()),
            false => filled(text),
        }
    })?;
    picks.models.extend(model.map(|model| (agent, model)));
    for allow in args.texts(&ALLOW)? {
        let allow = filled(&allow).map_err(|why| Error::usage(format!("--allow: {why}")))?;
        picks.allow.retain(|earlier| allow != WITHDRAW && *earlier != allow);
        picks.allow.extend(Some(allow).filter(|allow| allow != WITHDRAW));
    }
    Ok(())
}

fn document(project: &Project, file: &PicksFile, only: Option<&str>) -> Result<Document> {
    let shown = |name: Option<&str>, picks: &Picks| -> Value {
        let (every, cron) = match &picks.pace {
            Some(PacePick::Every(span)) => (Some(span.to_string()), None),
            Some(PacePick::Work) => (Some("work".into()), None),
            Some(PacePick::Cron(text)) => (None, Some(text)),
            None => (None, None),
        };
        json!({
            "command": name, "on": name.map(|_| picks.on == Some(true)), "every": every, "cron": cron,
            "agents": picks.agents, "agent": picks.agent, "models": picks.models, "publish": picks.publish,
            "permissions": picks.permissions, "allow": picks.allow, "checkout": picks.checkout,
            "runner": picks.runner, "max_runtime": picks.max_runtime,
            "runs_per_day": picks.budget.runs_per_day, "usd_per_day": picks.budget.usd_per_day,
            "max_running": picks.budget.max_running, "brake": picks.brake, "pin": name.map(|_| picks.pin.is_some()),
            "share": file.shared_ref.as_ref().filter(|_| name.is_none()),
        })
    };
    let picks: Vec<_> = match only {
        Some(name) => vec![shown(only, &file.commands.get(name).cloned().unwrap_or_default())],
        None => [shown(None, &file.project)]
            .into_iter()
            .chain(file.commands.iter().map(|(name, picks)| shown(Some(name), picks)))
            .collect(),
    };
    Document::of(&json!({ "root": show(&project.root), "picks": picks }))
}
