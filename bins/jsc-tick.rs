use jsc_base::{CHECK_TIMEOUT, Flag, Operands, PROJECT, Tool};
use jsc_scheduler::Scope;
use jsc_scheduler::cli::tick::{Tick, rehearse::rehearse};
use jsc_scheduler::timer::{crontab, units::Clock};
use std::process::ExitCode;

const ALL: Flag = Flag::switch("all", "Include every project that has a job switched on.");
const JSON: Flag = Flag::switch("json", "Print each project's decisions as JSON.");
const VERBOSE: Flag = Flag::switch(
    "verbose",
    "Print the decisions as a table, even if the output is not a terminal.",
)
.short('v');
const WAIT: Flag = Flag::switch(
    "wait",
    "Wait until the runs and the tasks that follow them end, and exit 1 if one failed.",
);
const FOR: Flag = Flag::value(
    "for",
    "SPAN",
    "Keep running this long if a job with check-every is on, and repeat its check at that interval.",
);
const LOOP: Flag = Flag::switch(
    "loop",
    "Run forever and tick every minute. Use this where there is no cron, as in a container.",
);
const INSTALL: Flag = Flag::switch(
    "install",
    "Add a line for jsc-tick to your crontab, with this shell's PATH, time zone and other settings.",
);
const UNINSTALL: Flag =
    Flag::switch("uninstall", "Remove the line for jsc-tick from your crontab.");
const PRINT: Flag =
    Flag::value("print", "CLOCK", "Print the configuration for cron, systemd or launchd.")
        .offering(&["cron", "systemd", "launchd"]);
const REHEARSE: Flag = Flag::switch(
    "rehearse",
    "Say whether each job that is on would work when started by cron. It runs checks, and starts nothing.",
);

static TOOL: Tool = Tool {
    name: "jsc-tick",
    about: "Start what is due: one pass of jsc-schedule | jsc-plan | jsc-start.",
    usage: "[-C REPO | --all] [OPTIONS]",
    operands: Operands::None,
    flags: &[&[
        PROJECT,
        ALL,
        JSON,
        VERBOSE,
        WAIT,
        FOR,
        LOOP,
        CHECK_TIMEOUT,
        INSTALL,
        UNINSTALL,
        PRINT,
        REHEARSE,
    ]],
};

fn main() -> ExitCode {
    TOOL.run(|args| {
        args.at_most_one(&[PROJECT, ALL])?;
        args.at_most_one(&[FOR, LOOP, INSTALL, UNINSTALL, PRINT, REHEARSE])?;
        let tick = Tick {
            scope: Scope::new(args.has(&ALL), args.path(&PROJECT)),
            json: args.has(&JSON),
            verbose: args.has(&VERBOSE),
            wait: args.has(&WAIT),
            stay: args.get(&FOR)?,
            forever: args.has(&LOOP),
            check_timeout: args.get(&CHECK_TIMEOUT)?,
        };
        match args.get::<Clock>(&PRINT)? {
            Some(clock) => clock.print(),
            None if args.has(&INSTALL) => crontab::install(),
            None if args.has(&UNINSTALL) => crontab::uninstall(),
            None if args.has(&REHEARSE) => rehearse(&tick.scope, tick.check_timeout),
            None => tick.run(),
        }
    })
}
