//! The flags of `jsc-set`, and how each one changes a set of picks.

use crate::base::exit::{Error, Result};
use crate::base::flags::{Args, Flag};
use crate::base::span::Span;
use crate::base::text::is_blank;
use crate::sources::branch;
use crate::sources::cron::Cron;
use crate::sources::schedule::row::{MOST_AGENTS, check_pathspec};
use crate::store::picks::{PacePick, Picks};
use crate::wire::schedule::Agent;

pub(crate) const ON: Flag =
    Flag::switch("on", "Switch the command on, and show what will run unattended.");
pub(crate) const OFF: Flag = Flag::switch(
    "off",
    "Switch the command off, or every command if there is no COMMAND. Runs in flight continue.",
);
pub(crate) const EVERY: Flag = Flag::value(
    "every",
    "INTERVAL",
    "Run at this interval instead of the skill's pace. With the value work, run whenever the check finds work.",
);
pub(crate) const CRON: Flag = Flag::value(
    "cron",
    "EXPR",
    "Run at the times of this five-field cron expression instead of the skill's pace.",
);
const AGENTS: Flag =
    Flag::value("agents", "N", "How many runs of a command may be in flight, from 1 to 99.");
const AGENT: Flag = Flag::value("agent", "AGENT", "The agent to run: claude-code or codex.")
    .offering(&["claude-code", "codex", "default"]);
const MODEL: Flag = Flag::value(
    "model",
    "MODEL",
    "The model to use. It applies only to the agent that is selected when you pick it.",
);
const PUBLISH: Flag = Flag::value(
    "publish",
    "LEVEL",
    "How far a run's work is taken: nothing, commit, branch, pr or merge. The default is commit.",
)
.offering(&["nothing", "commit", "branch", "pr", "merge", "default"]);
const PERMISSIONS: Flag =
    Flag::value("permissions", "LEVEL", "What the agent may do: edit, the default, or full.")
        .offering(&["edit", "full", "default"]);
const ALLOW: Flag = Flag::value(
    "allow",
    "COMMAND",
    "Also allow this shell command, or this tool of the agent. Earlier rules stay.",
);
pub(crate) const DISALLOW: Flag =
    Flag::value("disallow", "RULE", "Remove one rule that --allow added.");
pub(crate) const ADOPT: Flag = Flag::value(
    "adopt",
    "OLD",
    "Take over the picks and history of the project that was at the path OLD, or with COMMAND, of the command that was named OLD.",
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
    "Run this shell line instead of an agent. It reads the run's text, and its exit status is the result.",
);
const MAX_RUNTIME: Flag = Flag::value(
    "max-runtime",
    "SPAN",
    "How long a run may take. The default is the row's max-runtime, or 2h.",
);
const BASE: Flag = Flag::value(
    "base",
    "BRANCH",
    "Start runs from this branch instead of the default branch, and merge their results into it.",
);
const SETUP: Flag =
    Flag::value("setup", "LINE", "Prepare each new worktree with this shell line, such as npm ci.");
const VERIFY: Flag = Flag::value(
    "verify",
    "LINE",
    "Check each run's work with this shell line, and publish only work that passes.",
);
const FIX_ROUNDS: Flag = Flag::value(
    "fix-rounds",
    "N",
    "How often a failed verify goes back to the agent, from 0 to 20. The default is 2.",
);
const PROTECT: Flag = Flag::value(
    "protect",
    "PATTERN",
    "Fail the verification of work that changes these paths, given as a git pathspec. Earlier patterns stay.",
);
const TESTS: Flag = Flag::value(
    "tests",
    "PATTERN",
    "Which paths are tests, as a git pathspec. Earlier patterns stay. The default is every path with test or spec in it.",
);
const PR_WITH: Flag =
    Flag::value("pr-with", "LINE", "Open pull requests with this shell line instead of gh.");
const WINDOW: Flag = Flag::value(
    "window",
    "HOURS",
    "Start runs only in these hours of local time, such as 22:00-07:00.",
);
const RESERVE: Flag = Flag::value(
    "reserve",
    "PERCENT",
    "Start runs only while more than this much of the agent's plan is left, and its week is not being used up early.",
);
const USD_PER_RUN: Flag = Flag::value(
    "usd-per-run",
    "N",
    "Have the agent stop once a run has cost N dollars, over all its rounds. Only Claude Code can.",
);
const EFFORT: Flag =
    Flag::value("effort", "LEVEL", "How hard the model thinks, in the agent's own word.")
        .offering(&["low", "medium", "high", "xhigh", "max", "default"]);
const RETRIES: Flag = Flag::value(
    "retries",
    "N",
    "Try the work of a run that failed, timed out or was lost again, up to N times in a row. The default is 0.",
);
const MAX_OPEN: Flag =
    Flag::value("max-open", "N", "Start nothing more while N results are open or in flight.");
const NOTIFY: Flag = Flag::value(
    "notify",
    "LINE",
    "Run this shell line for each event. It gets the event as JSON, and $JSC_EVENT and $JSC_MESSAGE.",
);
const NOTIFY_ON: Flag = Flag::value(
    "notify-on",
    "EVENTS",
    "Send only these events: result, question, failed, recovered or held. Separate them with commas.",
);
pub(crate) const GLOBAL: Flag = Flag::switch(
    "global",
    "Make the picks the defaults of every project on this machine. Budgets then limit the machine's total.",
);
pub(crate) const PIN: Flag = Flag::switch(
    "pin",
    "With --on, hold the command once its skill's folder changes, until the next --on.",
);
pub(crate) const NO_PIN: Flag = Flag::switch("no-pin", "Remove the command's pin.");
const RUNS_PER_DAY: Flag = Flag::value(
    "runs-per-day",
    "N",
    "Allow at most N attempts in 24 hours. A row with no pace has 100 by default.",
);
const USD_PER_DAY: Flag = Flag::value(
    "usd-per-day",
    "N",
    "Start nothing more once the attempts of the last 24 hours have cost N dollars.",
);
const MAX_RUNNING: Flag =
    Flag::value("max-running", "N", "Allow at most N runs in flight on this machine.");
pub(crate) const NO_BRAKE: Flag =
    Flag::switch("no-brake", "Do not wait after failures, or after runs that made no progress.");
pub(crate) const BRAKE: Flag = Flag::switch("brake", "Undo --no-brake.");
pub(crate) const SHARE: Flag = Flag::switch(
    "share",
    "Share the project's pace, caps and items with every clone that does the same, through a ref on origin.",
);
pub(crate) const SHARE_REF: Flag = Flag::value(
    "share-ref",
    "REF",
    "With --share, the ref to share through. The default is refs/jsc/runs.",
);
pub(crate) const NO_SHARE: Flag =
    Flag::switch("no-share", "Stop sharing. This machine's claims lapse at their deadlines.");

/// The flags of `jsc-set`.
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
    DISALLOW,
    CHECKOUT,
    RUNNER,
    MAX_RUNTIME,
    BASE,
    SETUP,
    VERIFY,
    FIX_ROUNDS,
    PROTECT,
    TESTS,
    PR_WITH,
    PIN,
    NO_PIN,
    RUNS_PER_DAY,
    USD_PER_DAY,
    MAX_RUNNING,
    WINDOW,
    RESERVE,
    USD_PER_RUN,
    EFFORT,
    RETRIES,
    MAX_OPEN,
    NOTIFY,
    NOTIFY_ON,
    NO_BRAKE,
    BRAKE,
    SHARE,
    SHARE_REF,
    NO_SHARE,
    ADOPT,
    GLOBAL,
];

const WITHDRAW: &str = "default";

/// Sets `slot` from the flag, if it was given.
fn pick<T>(
    args: &Args,
    flag: &Flag,
    slot: &mut Option<T>,
    parse: impl Fn(&str) -> std::result::Result<T, String>,
) -> Result<()> {
    let parse_with_hint = |text: &str| {
        parse(text).map_err(|why| match &*text.to_lowercase() {
            "off" | "none" | "no" | "never" | "unset" => {
                format!("`{text}` is not a value: `{WITHDRAW}` removes the pick")
            }
            _ => why,
        })
    };
    if let Some(value) =
        args.get_with(flag, |text| (text != WITHDRAW).then(|| parse_with_hint(text)).transpose())?
    {
        *slot = value;
    }
    Ok(())
}

/// Adds the flag's values to a list. The value `default` empties it.
fn add(
    args: &Args,
    flag: &Flag,
    list: &mut Vec<String>,
    parse: impl Fn(&str) -> std::result::Result<String, String>,
) -> Result<()> {
    for text in args.texts(flag)? {
        let value = parse(&text).map_err(|why| Error::usage(format!("{flag}: {why}")))?;
        list.retain(|earlier| value != WITHDRAW && *earlier != value);
        list.extend((value != WITHDRAW).then_some(value));
    }
    Ok(())
}

fn up_to(most: u32) -> impl Fn(&str) -> std::result::Result<u32, String> {
    move |text| {
        text.parse()
            .ok()
            .filter(|count| *count <= most)
            .ok_or_else(|| format!("it must be a whole number from 0 to {most}"))
    }
}

fn pathspec(text: &str) -> std::result::Result<String, String> {
    filled(text).and_then(|text| check_pathspec(&text).map(|()| text))
}

fn filled(text: &str) -> std::result::Result<String, String> {
    Some(text.trim())
        .filter(|text| !text.is_empty())
        .map(String::from)
        .ok_or_else(|| "it is blank".into())
}

pub(crate) fn apply(
    args: &Args,
    picks: &mut Picks,
    agent_in_force: impl Fn(&Picks) -> Agent,
) -> Result<()> {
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
    let dollars = |text: &str| {
        let usd = text.strip_prefix('$').unwrap_or(text).parse().ok();
        usd.filter(|usd: &f64| usd.is_finite() && *usd > 0.0)
            .ok_or_else(|| "it must be a number above 0".into())
    };
    pick(args, &USD_PER_DAY, &mut picks.budget.usd_per_day, dollars)?;
    pick(args, &USD_PER_RUN, &mut picks.usd_per_run, |text| {
        dollars(text).map(|usd| usd.max(0.0001))
    })?;
    pick(args, &WINDOW, &mut picks.window, str::parse)?;
    pick(args, &RESERVE, &mut picks.reserve, |text| up_to(99)(text.trim_end_matches('%').trim()))?;
    pick(args, &RETRIES, &mut picks.retries, up_to(99))?;
    pick(args, &EFFORT, &mut picks.effort, |text| {
        if !text.bytes().all(|b| b.is_ascii_alphabetic()) {
            return Err("it must be one word, such as low or high".into());
        }
        filled(&text.to_lowercase())
    })?;
    if args.has(&BRAKE) || args.has(&NO_BRAKE) {
        picks.brake = Some(args.has(&BRAKE));
    }
    if args.has(&NO_PIN) {
        picks.pin = None;
    }
    let agent = agent_in_force(picks);
    let mut model = picks.models.remove(&agent);
    pick(args, &MODEL, &mut model, |text| {
        match text.starts_with('-') || text.contains(is_blank) {
            true => Err("a model's id must be one word".into()),
            false => filled(text),
        }
    })?;
    picks.models.extend(model.map(|model| (agent, model)));
    pick(args, &BASE, &mut picks.base, branch::parse)?;
    pick(args, &SETUP, &mut picks.setup, filled)?;
    pick(args, &VERIFY, &mut picks.verify, filled)?;
    pick(args, &FIX_ROUNDS, &mut picks.fix_rounds, up_to(20))?;
    pick(args, &PR_WITH, &mut picks.pr_with, filled)?;
    pick(args, &MAX_OPEN, &mut picks.max_open, count)?;
    pick(args, &NOTIFY, &mut picks.notify, filled)?;
    pick(args, &NOTIFY_ON, &mut picks.notify_on, |text| {
        text.split(',').map(|word| word.trim().to_lowercase().parse()).collect()
    })?;
    add(args, &ALLOW, &mut picks.allow, filled)?;
    add(args, &PROTECT, &mut picks.protect, pathspec)?;
    add(args, &TESTS, &mut picks.tests, pathspec)
}
