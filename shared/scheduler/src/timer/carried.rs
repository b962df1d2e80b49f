//! Compares the shell's environment with the clock's.

use jsc_base::Environment;
use jsc_base::places::var;
use jsc_base::secrets::holds_secret;
use jsc_base::variables::{affects_runs, carried};

/// Whether a value can be written into a crontab line or a unit file.
pub(super) fn is_writable(value: &str) -> bool {
    !value.contains(|c: char| c.is_control() || c == char::REPLACEMENT_CHARACTER)
}

/// Returns the shell's settings that may be written into the clock's configuration.
pub(super) fn settings() -> impl Iterator<Item = (&'static str, String)> {
    let set = carried().filter_map(|name| Some((name, var(name)?)));
    set.filter(|(name, value)| is_writable(value) && !holds_secret(name, value))
}

/// Returns a note that names the variables which matter to runs, and which this shell has but the
/// clock lacks or sets differently. A variable that `$JSC_HOME/env` sets is as the user wants it.
pub(crate) fn left_behind(clock: &Environment) -> Option<String> {
    let names = std::env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    let differs = |name: &String| var(name).is_some_and(|value| clock.get(name) != Some(value));
    let mut names: Vec<_> = names
        .filter(|name| affects_runs(name) && !clock.is_from_file(name) && differs(name))
        .collect();
    if names.is_empty() {
        return None;
    }
    names.sort();
    Some(format!(
        "runs under the clock will not have this shell's {}: put what they need in $JSC_HOME/env",
        names.join(", ")
    ))
}
