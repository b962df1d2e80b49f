//! Versioned JSON files. One that is damaged or newer is named, and left as it is.

use crate::base::atomic;
use crate::base::exit::Result;
use crate::base::input::{Limit, read_regular};
use crate::base::json::Document;
use crate::base::places::show;
use crate::base::text::clip;
use crate::wire::problem::{Code, Problem};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::path::Path;

pub(crate) const SIZE: Limit = Limit::mib(64);
const CURRENT: u64 = 1;

/// The `version` of every file. Only the current one can be read, or written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "u64", try_from = "u64")]
pub(crate) struct Version;

impl From<Version> for u64 {
    fn from(_: Version) -> u64 {
        CURRENT
    }
}

impl TryFrom<u64> for Version {
    type Error = &'static str;

    fn try_from(number: u64) -> std::result::Result<Version, &'static str> {
        if number == CURRENT { Ok(Version) } else { Err("unknown version") }
    }
}

pub(crate) type Loaded<T> = std::result::Result<T, Problem>;

/// `None` if there is no such file. `fix` says what to do about a damaged one.
pub(crate) fn load<T: DeserializeOwned>(path: &Path, fix: &str) -> Loaded<Option<T>> {
    let parsed = match read_regular(path, SIZE) {
        Ok(bytes) => parse(&bytes, fix),
        Err(error) if error.is_missing() => return Ok(None),
        Err(error) => Err(format!("it cannot be read: {error}")),
    };
    parsed.map(Some).map_err(|why| damage(path, why))
}

pub(crate) fn damage(path: &Path, why: impl Into<String>) -> Problem {
    Problem::new(Code::DamagedState, why, show(path))
}

pub(crate) fn parse<T: DeserializeOwned>(
    bytes: &[u8],
    fix: &str,
) -> std::result::Result<T, String> {
    #[derive(Deserialize)]
    struct Header {
        version: u64,
    }
    serde_json::from_slice(bytes).map_err(|error| match serde_json::from_slice(bytes) {
        Ok(Header { version }) if version > CURRENT => {
            format!("it is of format {version}, newer than this jsc reads ({CURRENT}): upgrade jsc")
        }
        _ => format!("it is damaged ({}): {fix}", clip(&error.to_string(), 120)),
    })
}

pub(crate) fn bytes(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok((Document::of(value)?.0 + "\n").into_bytes())
}

pub(crate) fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    atomic::write(path, &bytes(value)?)
}

/// A command's name or a session's id as a file's name. It can come from anywhere, so nothing
/// but letters, digits and dashes gets through.
pub(crate) fn file_name(name: &str) -> String {
    name.chars()
        .take(200)
        .map(|c| if c.is_ascii_alphanumeric() || c == '-' { c } else { '+' })
        .collect()
}
