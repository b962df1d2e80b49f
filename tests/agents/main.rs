//! The tools with the real Claude Code, Codex, OpenCode, gh, npm, cron and systemd. `make test-agents` runs
//! these, in namespaces of their own; anywhere else they refuse.

// What a test prints is shown only if it fails.
#![allow(clippy::print_stderr)]

// The other test binary uses the rest of it.
#[allow(dead_code, unused_imports)]
#[path = "../cli/support/mod.rs"]
mod support;

/// Makes the tests `NAME::claude` and `NAME::codex` of each `fn NAME(agent: Agent)`.
macro_rules! with_each_agent {
    ($($name:ident),+ $(,)?) => {$(
        mod $name {
            #[test]
            fn claude() {
                super::$name(crate::harness::Agent::Claude);
            }

            #[test]
            fn codex() {
                super::$name(crate::harness::Agent::Codex);
            }
        }
    )+};
}

mod brakes;
mod clocks;
mod confined;
mod failures;
mod follow;
mod forge;
mod forge_rules;
mod fork;
mod harness;
mod network;
mod npm;
mod opinion;
mod pause;
mod permissions;
mod queue;
mod rehearsal;
mod relay;
mod review;
mod revival;
mod runner;
mod runs;
mod sandbox;
mod sessions;
mod skill;
mod spending;
mod verified;
