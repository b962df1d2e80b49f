//! What every test stands on.
//!
//! ```text
//! let sandbox = Sandbox::new();
//! sandbox.write("jsc/assistant/tasks/backup", "fail_count=3");
//! sandbox.sh("jsc-tasks --failing").success().json_has(json!({"tasks": [{"file": "backup"}]}));
//! ```

mod checks;
pub mod fixtures;
mod forge;
mod process;
mod project;
mod sandbox;
pub mod terminal;
mod toolbox;

pub use checks::{Checks, has, mentions, mismatch};
pub use forge::PR_URL;
pub use process::{is_alive, wait_until};
pub use project::{DAY, HOUR, MINUTE, Project};
pub use sandbox::{NOW, Sandbox};
pub use serde_json::{Value, json};
pub use toolbox::tools;
