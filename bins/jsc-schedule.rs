use jsc_base::{Flag, Operands, Tool};
use jsc_filters::sources::schedule::Query;
use std::process::ExitCode;

const STRICT: Flag = Flag::switch(
    "strict",
    "Exit 1 if anything is unreadable. Each fault goes to standard error as file:line: message.",
);
const PORTABLE: Flag =
    Flag::switch("portable", "Refuse whatever the node scheduler would not read.");
const MATCH: Flag = Flag::value("match", "PROMPT", "Select the job that this prompt would invoke.");
const NAME: Flag = Flag::value(
    "name",
    "NAME",
    "The name to give a skill that is read from FILE or standard input. On standard input the default is skill.",
);

static TOOL: Tool = Tool {
    name: "jsc-schedule",
    about: "List the jobs that a project's skills and automations schedule, and name those that cannot be read.",
    usage: "[OPTIONS] [REPO|FILE|-]",
    operands: Operands::Path,
    flags: &[&[STRICT, PORTABLE, MATCH, NAME]],
};

fn main() -> ExitCode {
    TOOL.run(|args| {
        let query = Query {
            input: args.input()?,
            name: args.text(&NAME)?,
            portable: args.has(&PORTABLE),
            strict: args.has(&STRICT),
            prompt: args.text(&MATCH)?,
        };
        jsc_scheduler::cli::schedule::run(&query)
    })
}
