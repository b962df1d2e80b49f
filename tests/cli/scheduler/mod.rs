//! The tools that act on a schedule, with real git and a stand-in for the agent.

mod once;
