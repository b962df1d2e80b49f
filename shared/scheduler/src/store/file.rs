//! Versioned JSON files. One that is damaged or newer is named, and left as it is.

use jsc_base::{Document, Limit, Result, atomic, read_regular, show, text::clip};
use jsc_filters::wire::{Code, Problem};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use std::path::Path;

pub(crate) const SIZE: Limit = Limit::mib(64);

/// The `version` key of a file whose newest format is `N`. Any format from 1 to `N` is read, and `N`
/// is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(into = "u64", try_from = "u64")]
pub(crate) struct Version<const N: u64>;

impl<const N: u64> From<Version<N>> for u64 {
    fn from(_: Version<N>) -> u64 {
        N
    }
}

impl<const N: u64> TryFrom<u64> for Version<N> {
    type Error = &'static str;

    fn try_from(number: u64) -> Result<Self, Self::Error> {
        (1..=N).contains(&number).then_some(Version).ok_or("unknown version")
    }
}

/// A kind of state file.
pub(crate) trait Stored: DeserializeOwned {
    /// The newest format.
    const FORMAT: u64;

    /// Rewrites a file of an earlier format, if it lacks more than keys that have defaults.
    fn upgrade(bytes: &[u8], _version: u64) -> serde_json::Result<Vec<u8>> {
        Ok(bytes.into())
    }
}

/// For serde's `skip_serializing_if`, to leave out a field that reads back as its default.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// The format that a file says it has.
fn version_of(bytes: &[u8]) -> Option<u64> {
    #[derive(Deserialize)]
    struct Header {
        version: u64,
    }
    // jsc writes the version first, which saves a pass over the file.
    match bytes.strip_prefix(br#"{"version":"#) {
        Some([digit @ b'0'..=b'9', b',', ..]) => Some(u64::from(digit - b'0')),
        _ => serde_json::from_slice(bytes).ok().map(|Header { version }| version),
    }
}

/// The contents of a state file, or the problem that names it as damaged.
pub(crate) type Loaded<T> = Result<T, Problem>;

/// Reads a state file, or returns `None` if there is none. `fix` says what to do about a damaged one.
pub(crate) fn load<T: Stored>(path: &Path, fix: &str) -> Loaded<Option<T>> {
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

pub(crate) fn parse<T: Stored>(bytes: &[u8], fix: &str) -> Result<T, String> {
    let newest = T::FORMAT;
    let read = match version_of(bytes) {
        Some(version) if version > newest => {
            return Err(format!(
                "it is of format {version}, newer than this jsc reads ({newest}): upgrade jsc"
            ));
        }
        Some(version) if version < newest => {
            T::upgrade(bytes, version).and_then(|it| serde_json::from_slice(&it))
        }
        _ => serde_json::from_slice(bytes),
    };
    read.map_err(|error| format!("it is damaged ({}): {fix}", clip(&error.to_string(), 120)))
}

pub(crate) fn bytes(value: &impl Serialize) -> Result<Vec<u8>> {
    Ok((Document::of(value)?.0 + "\n").into_bytes())
}

pub(crate) fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    atomic::write(path, &bytes(value)?)
}

/// A job's name or a session's id as a file's name. It can come from anywhere, so nothing
/// but letters, digits and dashes gets through.
pub(crate) fn file_name(name: &str) -> String {
    let safe = |c: char| if c.is_ascii_alphanumeric() || c == '-' { c } else { '+' };
    name.chars().take(200).map(safe).collect()
}
