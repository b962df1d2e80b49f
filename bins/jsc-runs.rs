use jsc_base::{Flag, Operands, PROJECT, Tool};
use jsc_scheduler::Scope;
use jsc_scheduler::cli::runs::{list::Query, log::log, why::why};
use std::process::ExitCode;

const ALL: Flag = Flag::switch("all", "Include every project on this machine.");
const NUMBER: Flag =
    Flag::value("number", "N", "How many runs to list; 50 by default, 0 for all.").short('n');
const JOB: Flag = Flag::value("command", "NAME", "Select the runs of this job.");
const STATE: Flag =
    Flag::value("state", "STATE", "Select the runs in this state. Separate several with commas.")
        .offering(&[
            "running",
            "ok",
            "failed",
            "timed-out",
            "limited",
            "stopped",
            "suspended",
            "lost",
        ]);
const FAILING: Flag =
    Flag::switch("failing", "Select the runs that failed, timed out or were lost.");
const REVIEW: Flag = Flag::value(
    "review",
    "REVIEW",
    "Select the runs whose result is open, merged or dropped. Separate several with commas.",
)
.offering(&["open", "merged", "dropped"]);
const FOR: Flag = Flag::value("for", "KEY", "Select the runs for this item.");
const SINCE: Flag = Flag::value(
    "since",
    "TIME",
    "Select the runs that started, or were resumed, at or after TIME.",
);
const LOG: Flag = Flag::value(
    "log",
    "RUN",
    "Print a run's log. RUN is a task's id, a run's number or id, or last.",
);
const FOLLOW: Flag =
    Flag::switch("follow", "With --log, keep printing until the run ends.").short('f');
const WHY: Flag =
    Flag::value("why", "NAME", "Say why a job did or did not start, from the journal.");

static TOOL: Tool = Tool {
    name: "jsc-runs",
    about: "List runs, newest first; print a run's log; or say why a job did not start.",
    usage: "[-C REPO | --all] [OPTIONS]",
    operands: Operands::None,
    flags: &[&[PROJECT, ALL, NUMBER, JOB, STATE, FAILING, REVIEW, FOR, SINCE, LOG, FOLLOW, WHY]],
};

fn main() -> ExitCode {
    TOOL.run(|args| {
        [[PROJECT, ALL], [LOG, WHY], [ALL, WHY]]
            .iter()
            .try_for_each(|pair| args.at_most_one(pair))?;
        args.needs(&FOLLOW, &LOG)?;
        let query = Query {
            scope: Scope::new(args.has(&ALL), args.path(&PROJECT)),
            most: args.get(&NUMBER)?.unwrap_or(50),
            job: args.text(&JOB)?,
            states: args.list(&STATE)?,
            failing: args.has(&FAILING),
            reviews: args.list(&REVIEW)?,
            key: args.text(&FOR)?,
            since: args.time(&SINCE)?,
        };
        match (args.text(&LOG)?, args.text(&WHY)?) {
            (Some(run), _) => log(&query.scope, &run, args.has(&FOLLOW)),
            (_, Some(name)) => why(args.path(&PROJECT).as_deref(), &name),
            _ => query.run(),
        }
    })
}
