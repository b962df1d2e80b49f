//! What a run is told beside its text.

use super::answer::{QUESTION, UNFINISHED};
use crate::store::{Confinement, Prompt, Publish, Record, RunConfig};
use jsc_base::text;
use serde_json::Value;

/// Returns the briefing of a run. Its `for` key comes from a check and `earlier_results` from
/// other runs, so both are data.
pub(crate) fn of(record: &Record, earlier_results: &str) -> Prompt {
    let key = record.key.as_ref().map(|key| Value::from(text::clip(key, 500)));
    let key = key.map(|key| format!("This run is for the item {key}."));
    Prompt {
        instructions: standing_rules(&record.config),
        data: [key.as_deref().unwrap_or_default(), earlier_results].join("\n").trim().into(),
    }
}

/// Tells an agent whose network is closed what it can reach, so that it spends nothing on the rest.
pub(crate) fn network_rule(confinement: &Confinement, config: &RunConfig) -> Option<String> {
    if confinement.reaches_all() || !super::is_confined(config, confinement.mode) {
        return None;
    }
    let named = String::from_iter(confinement.reach.iter().map(|host| format!(", {host}")));
    Some(format!(
        "\nYour commands can reach only the package registries{named} and servers that they start. \
         If you need another host, do not look for a way round, but name it in your last message."
    ))
}

/// Tells an agent that it is unattended, how to ask, and what its work has to pass.
pub(crate) fn standing_rules(config: &RunConfig) -> String {
    let mut rules = format!(
        "This is a scheduled run, and nobody is watching. {} Your last message is what a person will read later, so say in it what you did. \
         If you cannot go on without a decision, end that message with a line that begins `{QUESTION}` and stop. \
         If you have not done all of the task, end it with a line that begins `{UNFINISHED}` and says what is missing.",
        how_far(config.agent_publish())
    );
    if config.publishes_for_itself() {
        return rules;
    }
    if let Some(line) = &config.verify {
        rules += &format!(
            "\nWhen you have finished, your commits are verified in a fresh checkout with this shell command, which you may run yourself:\n    {line}\nA test that fails without your change counts for your work."
        );
    }
    if config.publish >= Publish::Branch {
        rules += "\nYour work is published for you, even if your task says to push or to open a pull request.";
    }
    if !config.protect.is_empty() {
        rules += &format!("\nDo not change these protected paths: {}", config.protect.join(", "));
    }
    rules
}

fn how_far(publish: Publish) -> &'static str {
    match publish {
        Publish::Nothing => "Leave your changes uncommitted; do not commit or push.",
        Publish::Commit => "Commit your work on the current branch; do not push it.",
        Publish::Branch => {
            "Commit your work and push the current branch; do not open a pull request."
        }
        Publish::Pr => {
            "Commit your work, push the current branch and open a pull request; do not merge it."
        }
        Publish::Merge => {
            "Commit your work, push the current branch, open a pull request, and merge it once its checks pass."
        }
    }
}
