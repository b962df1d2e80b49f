//! The settings of a series of kills, and the choices that follow from its seed.

use std::hash::{DefaultHasher, Hash, Hasher};

pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// From 0 to 1.
pub fn chance(of: impl Hash) -> f64 {
    let mut hasher = DefaultHasher::new();
    (setting("JSC_TEST_SEED", 1), of).hash(&mut hasher);
    hasher.finish() as f64 / u64::MAX as f64
}
