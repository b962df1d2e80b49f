use jsc_base::{Error, Flag, Operands, Tool};
use jsc_scheduler::fleet::sessions::{Query, Roster};
use std::process::ExitCode;

const OWN: Flag =
    Flag::switch("own", "List only the runs that jsc started, without Claude Code's roster.");
const ROSTER: Flag = Flag::value(
    "roster",
    "COMMAND",
    "A shell command that prints the roster, in place of claude agents --json --all.",
);
const HEALTH: Flag = Flag::value(
    "health",
    "COMMAND",
    "A shell command to run first. Exit status 2 means that the daemon is down. If it fails, its exit status becomes this tool's.",
);
const SOCKETS: Flag = Flag::path(
    "sockets",
    "DIR",
    "Where each background session has its ID.sock. The default is where Claude Code keeps them.",
);

static TOOL: Tool = Tool {
    name: "jsc-sessions",
    about: "List this machine's runs in flight and Claude Code's sessions, and say whether the state of each could be verified.",
    usage: "[OPTIONS] [FILE|-]",
    operands: Operands::Path,
    flags: &[&[OWN, ROSTER, HEALTH, SOCKETS]],
};

fn main() -> ExitCode {
    TOOL.run(|args| {
        let roster = match (args.has(&OWN), args.text(&ROSTER)?, args.input()?) {
            (false, None, None) => Roster::Claude,
            (true, None, None) => Roster::None,
            (false, Some(line), None) => Roster::Command(line),
            (false, None, Some(input)) => Roster::Input(input),
            _ => return Err(Error::usage("give at most one of FILE, --roster and --own")),
        };
        Query { roster, health: args.text(&HEALTH)?, sockets: args.path(&SOCKETS) }.run()
    })
}
