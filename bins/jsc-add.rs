use jsc_base::{Error, Flag, Operands, PROJECT, Tool};
use jsc_scheduler::cli::add::Automation;
use std::process::ExitCode;

const PROMPT: Flag = Flag::value(
    "prompt",
    "TEXT",
    "The prompt that each run is given. With -, it is read from standard input.",
);
const EVERY: Flag = Flag::value(
    "every",
    "INTERVAL",
    "The minimum time between starts, such as 15m, 6h, 1d, 2w or 1mo.",
);
const CRON: Flag =
    Flag::value("cron", "EXPR", "Run at the times of this five-field cron expression.");
const AT: Flag =
    Flag::value("at", "TIME", "Run once, from this time on: 02:00, 3h, now, or a full time.");
const EACH: Flag =
    Flag::switch("each", "The check prints a list of items, and each gets a run of its own.");
const VERIFY: Flag =
    Flag::value("verify", "COMMAND", "A shell command that decides whether a run's work is good.");
const ON: Flag = Flag::switch("on", "Switch the automation on, as jsc-set NAME --on does.");
const WHEN: Flag =
    Flag::value("when", "COMMAND", "A shell command that prints something when there is work.");
const WAITS_FOR: Flag =
    Flag::value("waits-for", "TEXT", "What the check waits for, in one line for people.");
const SHARED: Flag = Flag::switch(
    "shared",
    "Write a skill that you can commit, instead of an automation that stays on this machine.",
);
const REPLACE: Flag = Flag::switch(
    "replace",
    "Change the editable automation of this name. What is not given stays, and an empty --when or --verify is removed.",
);
const REMOVE: Flag =
    Flag::switch("remove", "Remove the editable automation of this name, and its settings.");

static TOOL: Tool = Tool {
    name: "jsc-add",
    about: "Write an automation: a prompt and when to run it. It is off until --on or jsc-set switches it on.",
    usage: "NAME --prompt TEXT [--every INTERVAL | --cron EXPR | --at TIME] [--when COMMAND] [OPTIONS]",
    operands: Operands::Name,
    flags: &[&[
        PROMPT, EVERY, CRON, AT, WHEN, WAITS_FOR, EACH, VERIFY, ON, SHARED, REPLACE, REMOVE,
        PROJECT,
    ]],
};

fn main() -> ExitCode {
    TOOL.run(|args| {
        args.at_most_one(&[EVERY, CRON, AT])?;
        if !args.has(&REPLACE) {
            args.needs(&EACH, &WHEN)?;
        }
        [PROMPT, EVERY, CRON, AT, WHEN, WAITS_FOR, VERIFY, ON, REPLACE]
            .into_iter()
            .try_for_each(|flag| args.at_most_one(&[REMOVE, flag]))?;
        let automation = Automation {
            project: args.path(&PROJECT),
            name: args.name().ok_or_else(|| Error::usage("it needs a NAME"))?,
            prompt: args.text(&PROMPT)?,
            every: args.text(&EVERY)?,
            when: args.text(&WHEN)?,
            waits_for: args.text(&WAITS_FOR)?,
            shared: args.has(&SHARED),
            cron: args.text(&CRON)?,
            at: args.text(&AT)?,
            each: args.has(&EACH),
            verify: args.text(&VERIFY)?,
            on: args.has(&ON),
        };
        match (args.has(&REMOVE), args.has(&REPLACE)) {
            (true, _) => automation.remove(),
            (_, true) => automation.replace(),
            _ => automation.add(),
        }
    })
}
