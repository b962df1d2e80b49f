//! Names made from content, and from chance.

use sha2::{Digest, Sha256};

/// SHA-256, in hex.
pub(crate) fn hex(bytes: impl AsRef<[u8]>) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

/// 128 bits of it: short enough for a file name, and too long to collide.
pub(crate) fn short(bytes: impl AsRef<[u8]>) -> String {
    hex(bytes)[..32].into()
}

pub(crate) fn random_uuid() -> String {
    uuid::Uuid::new_v4().to_string()
}
