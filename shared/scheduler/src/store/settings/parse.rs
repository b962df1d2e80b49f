//! Parsers for the values of settings.

use super::slot::Parsed;
use crate::store::EventKind;
use jsc_base::text::is_blank;
use jsc_filters::sources::schedule::row::{MOST_AGENTS, check_pathspec};
use jsc_filters::wire::Agent;

fn number(text: &str, is_allowed: impl Fn(&u32) -> bool, expected: &str) -> Parsed<u32> {
    text.parse().ok().filter(is_allowed).ok_or_else(|| format!("it must be {expected}"))
}

pub(super) fn up_to(most: u32) -> impl Fn(&str) -> Parsed<u32> {
    move |text| number(text, |count| *count <= most, &format!("a whole number from 0 to {most}"))
}

pub(crate) fn count(text: &str) -> Parsed<u32> {
    number(text, |count| *count > 0, "a whole number above 0")
}

pub(super) fn agent(text: &str) -> Parsed<Agent> {
    if text == "claude" { Ok(Agent::ClaudeCode) } else { text.parse() }
}

pub(super) fn cap(text: &str) -> Parsed<u32> {
    number(text, |cap| (1..=MOST_AGENTS).contains(cap), "from 1 to 99")
}

pub(super) fn percent(text: &str) -> Parsed<u32> {
    up_to(99)(text.trim_end_matches('%').trim())
}

pub(crate) fn dollars(text: &str) -> Parsed<f64> {
    let usd = text.strip_prefix('$').unwrap_or(text).parse().ok();
    usd.filter(|usd: &f64| usd.is_finite() && *usd > 0.0)
        .ok_or_else(|| "it must be a number above 0".into())
}

pub(super) fn filled(text: &str) -> Parsed<String> {
    if text.trim().is_empty() { Err("it is blank".into()) } else { Ok(text.trim().into()) }
}

pub(super) fn pathspec(text: &str) -> Parsed<String> {
    filled(text).and_then(|text| check_pathspec(&text).map(|()| text))
}

pub(crate) fn model(text: &str) -> Parsed<String> {
    if text.starts_with('-') || text.contains(is_blank) {
        return Err("a model's id must be one word".into());
    }
    filled(text)
}

pub(super) fn effort(text: &str) -> Parsed<String> {
    if !text.bytes().all(|b| b.is_ascii_alphabetic()) {
        return Err("it must be one word, such as low or high".into());
    }
    filled(&text.to_lowercase())
}

pub(super) fn events(text: &str) -> Parsed<Vec<EventKind>> {
    text.split(',').map(|word| word.trim().to_lowercase().parse()).collect()
}

/// A path is stored as an absolute one.
pub(super) fn exposed(text: &str) -> Result<String, String> {
    text.trim().parse::<jsc_sandbox::Exposed>().map(|it| it.to_string())
}

pub(super) fn reach(text: &str) -> Parsed<String> {
    text.trim().parse::<jsc_sandbox::Reach>().map(|reach| reach.to_string())
}
