//! The name of every file and folder that jsc keeps. `docs/state.md` says what each holds.
//!
//! A process that needs several locks takes them in this order, and never the other way round:
//!
//! 1. The locks that say whose turn it is: `revival_lock`, `follow_ups_lock`, `notify_lock`, one
//!    in `checks`, and `try_base_lock`, `try_merge_lock`, `review_lock` and a run's `run_review_lock`. After those comes
//!    `turn_lock`, which a supervisor takes under its attempt's lock, and which nobody waits for under others.
//! 2. `claims_lock`, then `fetch_lock`. Only these may be held while waiting for the remote.
//! 3. The project's `lock`, then the machine's.
//! 4. An attempt's lock, then that of an unfinished checkout, then a store of objects'.
//! 5. `git_lock` or `results_lock`. Their holders take no other.

use std::path::{Path, PathBuf};

/// Defines one function for each name, which joins it to the folder that holds it.
macro_rules! names {
    ($folder:ident: $($function:ident = $name:literal),+ $(,)?) => {
        $(pub(crate) fn $function($folder: &Path) -> PathBuf {
            $folder.join($name)
        })+
    };
}

// These two exist both in `$JSC_HOME` and in each project's folder.
names!(folder: settings = "picks.json", lock = "lock");

names!(home:
    projects = "projects",
    limits = "limits",
    fleet = "fleet",
    scheduler = "scheduler",
);

names!(state:
    ledger = "ledger.json",
    repository = "repository",
    share = "share.json",
    queue = "queue.json",
    keys = "for",
    runs = "runs",
    checkouts = "worktrees",
    opened = "open",
    aside = "aside",
    object_stores = "objects",
    old_sandboxes = "sandboxes",
    old_caches = "caches",
    no_sandbox = "no-sandbox.json",
    patience = "patience",
    results = "results.jsonl",
    changed = "changed",
    events = "events",
    dropped = "dropped",
    asked = "asked",
    briefs = "briefs",
    journals = "journal",
    gaps = "gaps.jsonl",
    seen = "seen.json",
    ticked = "ticked",
    merging = "merging.json",
    checks = "checks",
    default_branch = "default-branch",
    fetch_error = "fetch-error",
    claims = "claims",
    claim_commits = "claim-commits",
    git_lock = "git.lock",
    fetch_lock = "fetch.lock",
    try_base_lock = "try-base.lock",
    claims_lock = "claims.lock",
    follow_ups_lock = "follow-ups.lock",
    review_lock = "review.lock",
    turn_lock = "update.lock",
    try_merge_lock = "try-merge.lock",
    tried_set = "tried-set",
    verified_set = "verified-set",
    passes = "passes",
    results_lock = "results.lock",
    notify_lock = "notify.lock",
);

names!(run:
    record = "record.json",
    log = "log",
    spare = "spare",
    recheck_lock = "recheck.lock",
    context = "context",
    verify_output = "verify-output",
    pr_with_output = "pr-with.out",
    run_review_lock = "review.lock",
    reservation = "reserved",
);

names!(fleet:
    pause = "pause.json",
    pause_spare = "pause.spare",
    revival = "revival.json",
    revival_lock = "revival.lock",
    held_runs = "held-runs",
    held_sessions = "held-sessions",
);

/// The `$JSC_HOME` that holds a project's folder.
pub(crate) fn home_of(state: &Path) -> &Path {
    state.ancestors().nth(2).unwrap_or(state)
}
