//! The settings that a run starts with. Their fields come from the table of settings.

pub(crate) use super::settings::table::RunConfig;
use super::{Permissions, Publish};

impl RunConfig {
    /// Whether this is a runner with no verify command. Otherwise jsc commits and publishes the work.
    pub(crate) fn publishes_for_itself(&self) -> bool {
        self.runner.is_some() && self.verify.is_none()
    }

    /// The commands that judge a commit.
    pub(crate) fn commands(&self) -> [Option<String>; 2] {
        [self.setup.clone(), self.verify.clone()]
    }

    /// The settings of the reviewer's call. It has none of the rights that the author was given.
    pub(crate) fn of_reviewer(&self) -> Option<RunConfig> {
        let reviewer = self.reviewer.clone()?;
        Some(RunConfig {
            agent: reviewer.agent,
            model: reviewer.model,
            effort: self.effort.clone().filter(|_| reviewer.agent == self.agent),
            runner: None,
            publish: Publish::Nothing,
            permissions: Permissions::Edit,
            allow: Vec::new(),
            ..self.clone()
        })
    }

    /// How far the agent itself may take its work.
    pub(crate) fn agent_publish(&self) -> Publish {
        if self.publishes_for_itself() { self.publish } else { self.publish.min(Publish::Commit) }
    }
}
