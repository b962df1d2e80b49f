use jsc_base::{Operands, Tool};
use jsc_sandbox::Internal;
use jsc_scheduler::cli::sandbox;
use std::process::ExitCode;

static TOOL: Tool = Tool {
    name: "jsc-sandbox",
    about: "Run a program, or a shell, in a fresh checkout and in the sandbox, as a verify command would run.",
    usage: "[--run RUN] [OPTIONS] [PROGRAM [ARGUMENT...]]",
    operands: Operands::Program,
    flags: &[sandbox::FLAGS],
};

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    match Internal::parse(&words) {
        Some(internal) => internal.run(),
        None => TOOL.run(sandbox::run),
    }
}
