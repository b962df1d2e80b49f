//! Works out what became of each run's result.

pub(crate) mod describe;
