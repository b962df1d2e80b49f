//! Time zones, resolved only when needed and without indexing the whole zone database, which
//! costs more than a run of most tools.

use super::input::{Limit, read_regular};
use super::places::var;
use jiff::tz::{TimeZone, TimeZoneDatabase};
use std::{path::Path, sync::OnceLock};

/// The zone that people on this machine read clocks in.
pub(crate) fn local() -> &'static TimeZone {
    static LOCAL: OnceLock<TimeZone> = OnceLock::new();
    LOCAL.get_or_init(|| {
        let direct = match std::env::var("TZ") {
            Ok(name) => named(&name),
            Err(_) => from_file("local", Path::new("/etc/localtime")),
        };
        direct.unwrap_or_else(TimeZone::system)
    })
}

/// An IANA zone: the system's copy, else the one built in.
pub(crate) fn named(name: &str) -> Option<TimeZone> {
    let plain = |c: char| c.is_ascii_alphanumeric() || "/_+-".contains(c);
    if !name.starts_with(|c: char| c.is_ascii_alphabetic()) || !name.chars().all(plain) {
        return None;
    }
    let folder = var("TZDIR").unwrap_or_else(|| "/usr/share/zoneinfo".into());
    from_file(name, &Path::new(&folder).join(name))
        .or_else(|| TimeZoneDatabase::bundled().get(name).ok())
}

fn from_file(name: &str, path: &Path) -> Option<TimeZone> {
    TimeZone::tzif(name, &read_regular(path, Limit::mib(1)).ok()?).ok()
}
