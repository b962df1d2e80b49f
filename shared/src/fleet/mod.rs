//! Everything at work on this machine: sessions, pause, the gate, revival and handoff.

mod census;
mod checkpoint;
pub(crate) mod control;
pub(crate) mod gate;
mod handoff;
mod members;
mod parts;
mod pause;
pub(crate) mod revival;
pub(crate) mod sessions;
mod stop;
