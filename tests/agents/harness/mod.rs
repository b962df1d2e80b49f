//! A project, a real agent, and a scripted model for it to talk to.
//!
//! ```text
//! let world = World::new(agent);
//! world.command("tidy", "{every: 1d}");
//! world.mock.script([Reply::shell("git commit --allow-empty -m Tidy")]);
//! world.tick().success();
//! world.last_run_has(json!({"state": "ok"}));
//! assert!(world.mock.last().holds(&body("tidy")));
//! ```

mod forge;
mod http;
mod isolation;
mod mock;
mod protocol;
mod terminal;
mod world;

pub use forge::{Check, Fault, Forge, Method, PrState, Rule};
pub use isolation::{isolated_sandbox, provide};
pub use mock::{Call, Mock, Reply, Used};
pub use terminal::Terminal;
pub use world::{Agent, World, body};
