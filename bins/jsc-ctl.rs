use jsc_base::{Error, Flag, Operands, Tool};
use jsc_scheduler::{cli::ctl::Verb, fleet::gate};
use std::process::ExitCode;

const VERBS: &[&str] = &["pause", "resume", "resume-at", "handoff", "stop", "gate", "hook"];

const WAIT: Flag = Flag::value(
    "wait",
    "SECONDS",
    "With pause, how long to wait for each session to stop at its gate; 10 by default.",
);
const NOTE: Flag = Flag::path(
    "note",
    "FILE",
    "With handoff, a file of your own notes to add to the brief. A FILE of - is standard input.",
);
const TIMEOUT: Flag = Flag::value(
    "timeout",
    "SECONDS",
    "With gate and hook, the hook's time-out; 600 by default. The gate ends the agent's turn shortly before the time-out.",
);
const JSON: Flag = Flag::switch("json", "Print the verdicts and the cost as JSON.");

static TOOL: Tool = Tool {
    name: "jsc-ctl",
    about: "Pause, resume, suspend until a time, hand off or stop the agents on this machine, and say what is lost by doing so.",
    usage: "[OPTIONS] pause | resume | resume-at WHEN | handoff [RUN] | stop RUN | gate | hook",
    operands: Operands::Verb(VERBS),
    flags: &[&[WAIT, NOTE, TIMEOUT, JSON]],
};

fn main() -> ExitCode {
    TOOL.run(|args| {
        let (verb, argument) = args.verb(VERBS)?;
        let owners = [(WAIT, &["pause"][..]), (NOTE, &["handoff"]), (TIMEOUT, &["gate", "hook"])];
        if let Some((flag, _)) =
            owners.iter().find(|(flag, verbs)| args.has(flag) && !verbs.contains(&verb))
        {
            return Err(Error::usage(format!("{verb} takes no {flag}")));
        }
        let verb = match (verb, argument) {
            ("gate", None) => return gate::gate(args.get(&TIMEOUT)?),
            ("hook", None) => return gate::print_hook(args.get(&TIMEOUT)?),
            ("pause", None) => Verb::Pause(args.get(&WAIT)?),
            ("resume", None) => Verb::Resume,
            ("resume-at", Some(when)) => Verb::ResumeAt(when),
            ("handoff", run) => Verb::Handoff(run, args.input_of(&NOTE)?),
            ("stop", Some(run)) => Verb::Stop(run),
            (verb, None) => return Err(Error::usage(format!("{verb} needs an argument"))),
            (verb, Some(_)) => return Err(Error::usage(format!("{verb} takes no argument"))),
        };
        verb.run(args.has(&JSON))
    })
}
