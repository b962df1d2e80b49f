//! The settings that a run starts with.

use super::picks::{Permissions, Publish};
use crate::wire::schedule::Agent;
use serde::{Deserialize, Serialize};

/// The settings that a run started with. Later edits of its skill do not change them.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct RunConfig {
    pub agent: Agent,
    pub model: Option<String>,
    pub publish: Publish,
    pub permissions: Permissions,
    pub allow: Vec<String>,
    pub runner: Option<String>,
    pub max_runtime_seconds: i64,
    /// The branch that takes the default branch's place.
    #[serde(default)]
    pub base: Option<String>,
    pub setup: Option<String>,
    pub verify: Option<String>,
    #[serde(default)]
    pub fix_rounds: u32,
    /// The git pathspecs of the paths that the run may not change.
    #[serde(default)]
    pub protect: Vec<String>,
    /// The git pathspecs of the tests. If there are none, the default ones apply.
    #[serde(default)]
    pub tests: Vec<String>,
    pub pr_with: Option<String>,
    pub usd_per_run: Option<f64>,
    pub effort: Option<String>,
}

impl RunConfig {
    /// Takes over the current picks that a resume follows.
    pub(crate) fn refresh(&mut self, current: RunConfig) {
        self.permissions = current.permissions;
        self.allow = current.allow;
        self.max_runtime_seconds = current.max_runtime_seconds;
        self.pr_with = current.pr_with;
        self.usd_per_run = current.usd_per_run;
        if self.agent == current.agent {
            self.effort = current.effort;
        }
        if self.runner.is_some() && current.runner.is_some() {
            self.runner = current.runner;
        }
    }

    /// Whether jsc verifies the work, and publishes it in the agent's place.
    pub(crate) fn is_gated(&self) -> bool {
        self.verify.is_some()
    }

    /// How far the agent itself may take its work.
    pub(crate) fn agent_publish(&self) -> Publish {
        if self.is_gated() { self.publish.min(Publish::Commit) } else { self.publish }
    }
}
