//! An agent and perhaps one of its models, written as `AGENT[:MODEL]`.

use super::parse;
use jsc_filters::wire::Agent;
use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct AgentChoice {
    pub agent: Agent,
    pub model: Option<String>,
}

impl FromStr for AgentChoice {
    type Err = String;

    /// A model's id may itself hold a colon.
    fn from_str(text: &str) -> Result<AgentChoice, String> {
        let text = text.trim();
        let Some((agent, model)) = text.split_once(':') else {
            return Ok(AgentChoice { agent: parse::agent(text)?, model: None });
        };
        if model.is_empty() {
            return Err("name a model after the colon, or leave the colon out".into());
        }
        Ok(AgentChoice { agent: parse::agent(agent)?, model: Some(parse::model(model)?) })
    }
}

impl fmt::Display for AgentChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.model {
            Some(model) => write!(f, "{}:{model}", self.agent),
            None => write!(f, "{}", self.agent),
        }
    }
}

impl From<AgentChoice> for String {
    fn from(choice: AgentChoice) -> String {
        choice.to_string()
    }
}

impl TryFrom<String> for AgentChoice {
    type Error = String;

    fn try_from(text: String) -> Result<AgentChoice, String> {
        text.parse()
    }
}

#[test]
fn an_agent_is_read_with_or_without_a_model() {
    for (text, expected) in [
        ("codex", Some("codex")),
        (" claude:opus ", Some("claude-code:opus")),
        ("codex:gpt-oss:20b", Some("codex:gpt-oss:20b")),
        ("codex:", None),
        (":opus", None),
        ("codex:--help", None),
        ("codex:two words", None),
        ("opus", None),
    ] {
        let read = text.parse::<AgentChoice>().ok().map(String::from);
        assert_eq!(read.as_deref(), expected, "{text}");
    }
}
