//! Records which `for` keys have had their run. Each key has its own file, which is never pruned,
//! so a lookup costs the same however many there are.

use super::{Loaded, Stored, Version, file, paths};
use jsc_base::{Result, atomic, digest};
use serde::{Deserialize, Serialize};
use std::path::Path;

#[derive(Serialize, Deserialize)]
struct Used {
    version: Version<{ Used::FORMAT }>,
    run: String,
}

impl Stored for Used {
    const FORMAT: u64 = 1;
}

/// Returns the name under which a key is stored. It is a digest, because a key comes from a check
/// and may hold any text.
pub(crate) fn hash(job: &str, key: &str) -> String {
    digest::short(format!("{job}\0{key}"))
}

pub(super) fn run_for(state: &Path, hash: &str) -> Loaded<Option<String>> {
    let used: Option<Used> =
        file::load(&paths::keys(state).join(hash), "remove it, and its item runs again")?;
    Ok(used.map(|used| used.run))
}

pub(super) fn use_up(state: &Path, hash: &str, run: &str) -> Result<()> {
    file::save(&paths::keys(state).join(hash), &Used { version: Version, run: run.into() })
}

/// Frees a key, if it is this run that has used it.
pub(crate) fn release(state: &Path, hash: &str, run: &str) -> Result<()> {
    if run_for(state, hash)?.as_deref() != Some(run) {
        return Ok(());
    }
    atomic::remove(&paths::keys(state).join(hash))
}
