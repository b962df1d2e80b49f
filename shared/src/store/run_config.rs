//! The settings that a run starts with. Their fields come from the table of picks.

use super::picks::Publish;
pub(crate) use super::picks::table::RunConfig;

impl RunConfig {
    /// Whether jsc verifies the work, and publishes it in the agent's place.
    pub(crate) fn is_gated(&self) -> bool {
        self.verify.is_some()
    }

    /// How far the agent itself may take its work.
    pub(crate) fn agent_publish(&self) -> Publish {
        if self.is_gated() { self.publish.min(Publish::Commit) } else { self.publish }
    }
}
