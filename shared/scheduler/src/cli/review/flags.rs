//! The flags of `jsc-review`.

use jsc_base::{Flag, flags::PROJECT};
use jsc_filters::report::COLOR;

pub(super) const ALL: Flag = Flag::switch("all", "Include every project on this machine.");
pub(super) const INTERACTIVE: Flag =
    Flag::switch("interactive", "Step through what waits, and decide each with one key.")
        .short('i');
pub(super) const JSON: Flag = Flag::switch("json", "Print the list as the document of jsc-runs.");
pub(super) const NUMBERS: Flag =
    Flag::switch("numbers", "Print only the number of each run in the list.");
pub(super) const FETCH: Flag =
    Flag::switch("fetch", "First ask origin and the forge what has been merged or closed.");
pub(super) const PATCH: Flag = Flag::switch("patch", "With show, add the patch.").short('p');
pub(super) const SQUASH: Flag =
    Flag::switch("squash", "With merge or -i, make one commit of each run.");
pub(super) const NO_VERIFY: Flag = Flag::switch(
    "no-verify",
    "With merge or undo, neither run the verify command, nor refuse a secret or a protected path.",
);
pub(super) const PUSH: Flag = Flag::switch("push", "With merge or undo, push the base afterwards.");
pub(super) const PASSED: Flag =
    Flag::switch("passed", "With merge, take every open result that passed and has no mark.");
pub(super) const DRY_RUN: Flag =
    Flag::switch("dry-run", "With merge, make and verify the merges, and move nothing.");
pub(super) const REASON: Flag =
    Flag::value("reason", "TEXT", "With drop, retry or undo, tell the job's later runs why.");
pub(super) const WAIT: Flag = Flag::switch(
    "wait",
    "With reply or update, wait until the runs end, and exit 1 if one failed.",
);
pub(super) const PRINT: Flag =
    Flag::switch("print", "With open, print the command instead of running it.");

/// The flags of `jsc-review`.
pub const FLAGS: &[Flag] = &[
    INTERACTIVE,
    PROJECT,
    ALL,
    JSON,
    NUMBERS,
    FETCH,
    COLOR,
    PATCH,
    SQUASH,
    NO_VERIFY,
    PUSH,
    PASSED,
    DRY_RUN,
    REASON,
    WAIT,
    PRINT,
];
