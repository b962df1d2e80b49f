//! The flags of `jsc-set` that are not rows of the table of settings, and how they change the settings.

use crate::store::settings::{parse, table};
use crate::store::{RecurrenceSetting, Settings, settings::slot::Set};
use jsc_base::{Args, Flag, Result, Span, flags::PROJECT};
use jsc_filters::sources::Cron;
use jsc_filters::wire::Agent;

pub(crate) const ON: Flag =
    Flag::switch("on", "Switch the job on, and show what will run unattended.");
pub(crate) const OFF: Flag = Flag::switch(
    "off",
    "Switch the job off, or every job if there is no JOB. Runs in flight continue.",
);
pub(crate) const EVERY: Flag = Flag::value(
    "every",
    "INTERVAL",
    "Run at this interval instead of the skill's schedule. With the value work, run whenever the check finds work.",
);
pub(crate) const CRON: Flag = Flag::value(
    "cron",
    "EXPR",
    "Run at the times of this five-field cron expression instead of the skill's schedule.",
);
pub(crate) const ADOPT: Flag = Flag::value(
    "adopt",
    "OLD",
    "Take over the settings and history of the project that was at the path OLD, or with JOB, of the job that was named OLD.",
);
pub(crate) const GLOBAL: Flag = Flag::switch(
    "global",
    "Make the settings the defaults of every project on this machine. Budgets then limit the machine's total.",
);
pub(crate) const PIN: Flag = Flag::switch(
    "pin",
    "With --on, hold the job once its skill's folder changes, until the next --on.",
);
pub(crate) const NO_PIN: Flag = Flag::switch("no-pin", "Remove the job's pin.");
const RUNS_PER_DAY: Flag = Flag::value(
    "runs-per-day",
    "N",
    "Allow at most N attempts in 24 hours. A job that has only a check gets 100 by default.",
);
const USD_PER_DAY: Flag = Flag::value(
    "usd-per-day",
    "N",
    "Start nothing more once the attempts of the last 24 hours have cost N dollars.",
);
const MAX_RUNNING: Flag =
    Flag::value("max-running", "N", "Allow at most N runs in flight on this machine.");
pub(crate) const NO_BRAKE: Flag = Flag::switch(
    "no-brake",
    "Do not wait after failures, after runs that made no progress, or for a failing base.",
);
pub(crate) const BRAKE: Flag = Flag::switch("brake", "Undo --no-brake.");
pub(crate) const FOLLOW: Flag = Flag::switch(
    "follow",
    "Hand an open result back to its run when it conflicts or breaks, a check on its pull request fails, or a writer comments.",
);
pub(crate) const NO_FOLLOW: Flag = Flag::switch("no-follow", "Undo --follow.");
pub(crate) const SHARE: Flag = Flag::switch(
    "share",
    "Share the project's schedule, caps and items with every clone that does the same, through a ref on origin.",
);
pub(crate) const SHARE_REF: Flag = Flag::value(
    "share-ref",
    "REF",
    "With --share, the ref to share through. The default is refs/jsc/runs.",
);
pub(crate) const NO_SHARE: Flag =
    Flag::switch("no-share", "Stop sharing. This machine's claims lapse at their deadlines.");

const fn setting(name: &str) -> Flag {
    Flag::among(table::FLAGS, name)
}

/// The flags of `jsc-set`, in the groups of its help.
pub const FLAGS: &[&[Flag]] = &[
    &[
        ON.heading("Everyday"),
        OFF,
        EVERY,
        CRON,
        setting("window"),
        setting("agent"),
        setting("model"),
        setting("setup"),
        setting("verify"),
        setting("publish"),
        setting("notify"),
    ],
    &[
        setting("agents").heading("The agent"),
        setting("fallback"),
        setting("effort"),
        setting("max-runtime"),
        setting("retries"),
        setting("runner"),
    ],
    &[
        setting("permissions").heading("What a run may do"),
        setting("allow"),
        setting("disallow"),
        setting("sandbox"),
        setting("expose"),
        setting("reach"),
        PIN,
        NO_PIN,
    ],
    &[
        setting("base").heading("The work and its review"),
        setting("checkout"),
        setting("teardown"),
        setting("fix-rounds"),
        setting("reviewer"),
        setting("protect"),
        setting("tests"),
        setting("pr-with"),
        FOLLOW,
        NO_FOLLOW,
        setting("notify-on"),
    ],
    &[
        setting("reserve").heading("Limits"),
        setting("max-open"),
        MAX_RUNNING,
        RUNS_PER_DAY,
        USD_PER_DAY,
        setting("usd-per-run"),
        NO_BRAKE,
        BRAKE,
    ],
    &[SHARE.heading("Other clones and projects"), SHARE_REF, NO_SHARE, ADOPT, GLOBAL, PROJECT],
];

/// Whether `args` has a flag besides those that say whose settings are meant.
pub(super) fn changes_anything(args: &Args) -> bool {
    FLAGS.concat().iter().any(|flag| args.has(flag) && ![GLOBAL, PROJECT].contains(flag))
}

pub(crate) fn apply(
    args: &Args,
    settings: &mut Settings,
    agent_in_force: impl Fn(&Settings) -> Agent,
) -> Result<()> {
    settings.recurrence.set(args, &EVERY, |text| match text {
        "work" => Ok(RecurrenceSetting::Work),
        _ => Span::interval(text).map(RecurrenceSetting::Every),
    })?;
    settings.recurrence.set(args, &CRON, |text| {
        text.parse::<Cron>().map(|_| RecurrenceSetting::Cron(text.trim().into()))
    })?;
    settings.apply(args)?;
    settings.budget.runs_per_day.set(args, &RUNS_PER_DAY, parse::count)?;
    settings.budget.usd_per_day.set(args, &USD_PER_DAY, parse::dollars)?;
    settings.budget.max_running.set(args, &MAX_RUNNING, parse::count)?;
    if args.has(&BRAKE) || args.has(&NO_BRAKE) {
        settings.brake = Some(args.has(&BRAKE));
    }
    if args.has(&FOLLOW) || args.has(&NO_FOLLOW) {
        settings.follow = Some(args.has(&FOLLOW));
    }
    if args.has(&NO_PIN) {
        settings.pin = None;
    }
    let agent = agent_in_force(settings);
    let mut model = settings.models.remove(&agent);
    model.set(args, &table::MODEL, parse::model)?;
    settings.models.extend(model.map(|model| (agent, model)));
    Ok(())
}

#[test]
fn every_setting_is_in_one_group() {
    for flag in table::FLAGS {
        let listed = FLAGS.concat().iter().filter(|it| it.to_string() == flag.to_string()).count();
        assert_eq!(listed, 1, "{flag}");
    }
}
