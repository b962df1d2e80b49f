use jsc_base::{Operands, PROJECT, Tool};
use jsc_scheduler::cli::set::{self, flags::FLAGS};
use std::process::ExitCode;

static TOOL: Tool = Tool {
    name: "jsc-set",
    about: "Set this machine's settings for a job, or for the project if there is no JOB. If no setting is given, print the current ones: a table at a terminal, and JSON in a pipe. The value default removes a setting.",
    usage: "[JOB] [SETTINGS]",
    operands: Operands::Name,
    flags: FLAGS,
};

fn main() -> ExitCode {
    TOOL.run(|args| set::run(args.path(&PROJECT).as_deref(), args))
}
