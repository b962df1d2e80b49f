//! Every setting, one row each. `define.rs` says how to read a row.

use super::define::settings;
use super::ranks::{Ranked, Ranks};
use super::slot::{Adopt, Set, WITHDRAW};
use super::{
    AgentChoice, Budget, CheckoutKind, Permissions, Publish, RecurrenceSetting, SandboxMode, parse,
};
use crate::store::{Accepted, EventKind, Pin, file::is_default};
use jsc_base::branch_name;
use jsc_base::{Args, Flag, Result, Span};
use jsc_filters::sources::Window;
use jsc_filters::wire::Agent;
use std::collections::BTreeMap;

settings! {
    /// This is `None` until the job is first switched on, which distinguishes a new job
    /// from one whose history is lost.
    on: Option<bool> {}
    #[serde(rename = "pace")]
    recurrence: Option<RecurrenceSetting> {}
    agents: Option<u32> {
        flag "agents" "N" = parse::cap,
            "How many runs of a job may be in flight, from 1 to 99.";
    }
    agent: Option<Agent> {
        flag "agent" "AGENT" ["claude-code", "codex"] = parse::agent,
            "The agent to run: claude-code, or claude for short, or codex.";
        run agent: Agent = |it| it.ranks.agent(), refresh: never;
    }
    models: BTreeMap<Agent, String> {
        beside MODEL;
        run model: Option<String> = |it| it.ranks.model(), refresh: never;
    }
    fallback: Option<AgentChoice> {
        flag "fallback" "AGENT[:MODEL]" ["claude-code", "codex"] = str::parse,
            "Start new runs with this other agent while the usual one is at its usage limit.";
    }
    publish: Option<Publish> {
        flag "publish" "LEVEL" ["nothing", "commit", "branch", "pr", "merge"] = str::parse,
            "How far a run's work is taken: nothing, commit, branch, pr or merge. The default is commit.";
        run publish: Publish = |it| it.first().unwrap_or(Publish::Commit), refresh: never;
    }
    permissions: Option<Permissions> {
        flag "permissions" "LEVEL" ["edit", "full"] = str::parse,
            "What the agent may do: edit, the default, or full.";
        run permissions: Permissions = |it| it.first().unwrap_or(Permissions::Edit),
            refresh: always;
    }
    allow: Vec<String> {
        flag "allow" "COMMAND" = parse::filled,
            "Also allow this shell command, or this tool of the agent. Earlier rules stay.";
        beside DISALLOW;
        run allow: Vec<String> = |it| it.joined(), refresh: always;
    }
    sandbox: Option<SandboxMode> {
        flag "sandbox" "MODE" ["on", "all", "off"] = str::parse,
            "What runs in the sandbox: on, the default, for whatever an agent has written; all for a runner too; or off.";
    }
    expose: Vec<String> {
        flag "expose" "WHAT" = parse::exposed,
            "Let a PATH, a PATH:rw or a VARIABLE into the sandbox. Earlier ones stay.";
    }
    reach: Vec<String> {
        flag "reach" "HOST" ["all"] = parse::reach,
            "Let the sandbox reach a HOST, a HOST:PORT, or all of the network. Earlier ones stay.";
    }
    checkout: Option<CheckoutKind> {
        flag "checkout" "WHERE" ["fresh", "here"] = str::parse,
            "Where runs work: in a fresh checkout, the default, or here in the project's own folder.";
    }
    runner: Option<String> {
        flag "runner" "COMMAND" = parse::filled,
            "Run this shell command instead of an agent. It reads the run's text, and its exit status is the result.";
        run runner: Option<String> = |it| it.first(),
            refresh: |run, now| run.runner.is_some() && now.runner.is_some();
    }
    max_runtime: Option<Span> {
        flag "max-runtime" "SPAN" = str::parse,
            "How long a run may take. The default is the row's max-runtime, or 2h.";
        run max_runtime_seconds: i64 = max_runtime, refresh: always;
    }
    base: Option<String> {
        flag "base" "BRANCH" = branch_name::parse,
            "Start runs from this branch instead of the default branch, and merge their results into it.";
        run base: Option<String> = |it| it.with_row(|row| row.base.clone()), refresh: never;
    }
    setup: Option<String> {
        flag "setup" "COMMAND" = parse::filled,
            "Prepare each new checkout with this shell command, such as npm ci.";
        run setup: Option<String> = |it| it.with_row(|row| row.setup.clone()), refresh: never;
    }
    teardown: Option<String> {
        flag "teardown" "COMMAND" = parse::filled,
            "Run this shell command before a checkout that had its setup is removed, such as docker compose down.";
        run teardown: Option<String> = |it| it.with_row(|row| row.teardown.clone()), refresh: never;
    }
    verify: Option<String> {
        flag "verify" "COMMAND" = parse::filled,
            "Check each run's work with this shell command, and publish only work that passes.";
        run verify: Option<String> = |it| it.with_row(|row| row.verify.clone()), refresh: never;
    }
    fix_rounds: Option<u32> {
        flag "fix-rounds" "N" = parse::up_to(20),
            "How often a failed verify goes back to the agent, from 0 to 20. The default is 2.";
        run #[serde(default)] fix_rounds: u32 = |it| it.first().unwrap_or(2), refresh: never;
    }
    reviewer: Option<AgentChoice> {
        flag "reviewer" "AGENT[:MODEL]" ["claude-code", "codex"] = str::parse,
            "Have this agent give a second opinion on work that has passed, in a new conversation.";
        run reviewer: Option<AgentChoice> = reviewer, refresh: never;
    }
    protect: Vec<String> {
        flag "protect" "PATTERN" = parse::pathspec,
            "Fail the verification of work that changes these paths, given as a git pathspec. Earlier patterns stay.";
        run #[serde(default)] protect: Vec<String> =
            |it| [it.joined(), it.ranks.row.protect.clone()].concat(), refresh: never;
    }
    tests: Vec<String> {
        flag "tests" "PATTERN" = parse::pathspec,
            "Which paths are tests, as a git pathspec. Earlier patterns stay. The default is every path with the word test or spec in it.";
        run #[serde(default)] tests: Vec<String> = |it| it.first_filled(), refresh: never;
    }
    pr_with: Option<String> {
        flag "pr-with" "COMMAND" = parse::filled,
            "Open pull requests with this shell command instead of gh.";
        run pr_with: Option<String> = |it| it.first(), refresh: always;
    }
    /// This applies as a budget does.
    max_open: Option<u32> {
        flag "max-open" "N" = parse::count,
            "Start nothing more while N results are open or in flight.";
    }
    notify: Option<String> {
        flag "notify" "COMMAND" = parse::filled,
            "Run this shell command for each event. It gets the event as JSON, and $JSC_EVENT and $JSC_MESSAGE.";
    }
    notify_on: Option<Vec<EventKind>> {
        flag "notify-on" "EVENTS" = parse::events,
            "Send only these events: result, question, failed, recovered or held. Separate them with commas.";
    }
    window: Option<Window> {
        flag "window" "HOURS" = str::parse,
            "Start runs only in these hours of local time, such as 22:00-07:00.";
    }
    reserve: Option<u32> {
        flag "reserve" "PERCENT" = parse::percent,
            "Start runs only while more than this much of the agent's plan is left, and its week is not being used up early.";
    }
    usd_per_run: Option<f64> {
        flag "usd-per-run" "N" = |text| parse::dollars(text).map(|usd| usd.max(0.0001)),
            "Have the agent stop once a run has cost N dollars, over all its rounds. Only Claude Code can.";
        run usd_per_run: Option<f64> = |it| it.first(), refresh: always;
    }
    effort: Option<String> {
        flag "effort" "LEVEL" ["low", "medium", "high", "xhigh", "max"] = parse::effort,
            "How hard the model thinks, in the agent's own word.";
        run effort: Option<String> = |it| it.first(), refresh: |run, now| run.agent == now.agent;
    }
    retries: Option<u32> {
        flag "retries" "N" = parse::up_to(99),
            "Try the work of a run that failed, timed out or was lost again, up to N times in a row. The default is 0.";
    }
    /// A job's budget limits that job. The project's limits all jobs together.
    budget: Budget {}
    /// Whether the job waits after failures, and after runs that made no commit.
    brake: Option<bool> {}
    follow: Option<bool> {}
    pin: Option<Pin> {}
    accepted: Option<Accepted> {}
    /// The names that the job has adopted. The `for` keys used under them stay used.
    former_names: Vec<String> {}
}

pub(crate) const MODEL: Flag = Flag::value(
    "model",
    "MODEL",
    "The model to use. It applies only to the agent that is selected when you set it.",
);
pub(crate) const DISALLOW: Flag =
    Flag::value("disallow", "RULE", "Remove one rule that --allow added.");

fn always(_: &RunConfig, _: &RunConfig) -> bool {
    true
}

fn never(_: &RunConfig, _: &RunConfig) -> bool {
    false
}

/// Without a model of its own, the reviewer has the one that is set for its agent.
fn reviewer(chosen: Ranked<'_, Option<AgentChoice>>) -> Option<AgentChoice> {
    let AgentChoice { agent, model } = chosen.first()?;
    Some(AgentChoice { agent, model: model.or_else(|| chosen.ranks.model_of(agent)) })
}

/// The row's limit ranks as in `with_row`, but is held in seconds.
fn max_runtime(it: Ranked<'_, Option<Span>>) -> i64 {
    let own = it.own.and_then(|own| own.map(Span::seconds));
    own.or(it.ranks.row.max_runtime_seconds).or(it.first().map(Span::seconds)).unwrap_or(2 * 3600)
}
