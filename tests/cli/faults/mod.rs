//! Tools that are killed at any moment, and a disk that fails under them.

mod blow;
mod disk;
mod halfway;
mod kills;
mod processes;
mod scenes;
mod stage;
