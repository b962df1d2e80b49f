use jsc_shared::{Operands, Tool, reviewing};
use std::process::ExitCode;

static TOOL: Tool = Tool {
    name: "jsc-review",
    about: "List the questions, results and failures that wait for you; or show, merge, drop, retry, reply to or open one.",
    usage: "[show|merge|drop|retry|reply|open|clean] [RUN...] [OPTIONS]",
    operands: Operands::Verb(reviewing::VERBS),
    flags: &[reviewing::FLAGS],
};

fn main() -> ExitCode {
    TOOL.run_on_runs(reviewing::run)
}
