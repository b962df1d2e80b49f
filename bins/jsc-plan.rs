use jsc_base::{CHECK_TIMEOUT, Flag, Operands, PROJECT, Tool};
use jsc_scheduler::cli::plan::Query;
use std::process::ExitCode;

const NO_CHECKS: Flag = Flag::switch("no-checks", "Run no check.");
const ONLY: Flag = Flag::value("only", "NAME", "Plan only this job.");
const FORCE: Flag = Flag::switch(
    "force",
    "With --only, plan a start even if the job is off, not yet due or held by a brake. A pause and the cap still apply.",
);
const AHEAD: Flag =
    Flag::value("ahead", "SPAN", "List the start times within SPAN, such as 7d. No check is run.");

static TOOL: Tool = Tool {
    name: "jsc-plan",
    about: "Read what jsc-schedule prints, run the checks, and say what would start and why the rest would not. It starts and records nothing.",
    usage: "[OPTIONS] [FILE|-]",
    operands: Operands::Path,
    flags: &[&[NO_CHECKS, ONLY, FORCE, AHEAD, CHECK_TIMEOUT, PROJECT]],
};

fn main() -> ExitCode {
    TOOL.run(|args| {
        args.needs(&FORCE, &ONLY)?;
        let query = Query {
            project: args.path(&PROJECT),
            no_checks: args.has(&NO_CHECKS),
            only: args.text(&ONLY)?,
            force: args.has(&FORCE),
            ahead: args.get(&AHEAD)?,
            check_timeout: args.get(&CHECK_TIMEOUT)?,
        };
        query.run(&args.input_or_stdin()?)
    })
}
