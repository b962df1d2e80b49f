use jsc_shared::{Operands, PROJECT, Tool, set};
use std::process::ExitCode;

static TOOL: Tool = Tool {
    name: "jsc-set",
    about: "Make this machine's picks for a command, or without COMMAND for the project. Without picks, print them. The value default withdraws a pick.",
    usage: "[COMMAND] [PICKS]",
    operands: Operands::Name,
    flags: &[set::FLAGS, &[PROJECT]],
};

fn main() -> ExitCode {
    TOOL.run(|args| set::run(args.path(&PROJECT).as_deref(), args))
}
