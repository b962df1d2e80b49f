use jsc_shared::{Error, Flag, Operands, PROJECT, Tool, add::Automation};
use std::process::ExitCode;

const PROMPT: Flag = Flag::value("prompt", "TEXT", "The prompt that each run is given.");
const EVERY: Flag = Flag::value(
    "every",
    "INTERVAL",
    "The minimum time between starts, such as 15m, 6h, 1d, 2w or 1mo.",
);
const WHEN: Flag =
    Flag::value("when", "LINE", "A shell line that prints something when there is work.");
const WAITS_FOR: Flag =
    Flag::value("waits-for", "TEXT", "What the check waits for, in one line for people.");
const SHARED: Flag = Flag::switch(
    "shared",
    "Write a skill that you can commit, instead of an automation that stays on this machine.",
);
const REPLACE: Flag = Flag::switch("replace", "Overwrite the editable automation of this name.");
const REMOVE: Flag =
    Flag::switch("remove", "Remove the editable automation of this name, and its picks.");

static TOOL: Tool = Tool {
    name: "jsc-add",
    about: "Write an automation: a prompt and when to run it. It is off until jsc-set switches it on.",
    usage: "NAME --prompt TEXT [--every INTERVAL] [--when LINE] [OPTIONS]",
    operands: Operands::Name,
    flags: &[&[PROMPT, EVERY, WHEN, WAITS_FOR, SHARED, REPLACE, REMOVE, PROJECT]],
};

fn main() -> ExitCode {
    TOOL.run(|args| {
        [PROMPT, EVERY, WHEN, WAITS_FOR, REPLACE]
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
        };
        match (args.has(&REMOVE), args.has(&REPLACE)) {
            (true, _) => automation.remove(),
            (_, true) => automation.replace(),
            _ => automation.add(),
        }
    })
}
